/* The keys of a Stage: what code it is, its ports, and how its rows are batched. */
#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>

#include "base/scalar.h"
#include "graph/loader.h"
#include "stage/kinds.h"

enum {
	MOST_DELAY_US = 60 * 1000 * 1000
};

_Static_assert(ROTA_KEY_PYTHON - ROTA_KEY_PLUGIN == ROTA_STAGE_PYTHON, "a key for each kind");

static int add_text(struct rota_graph *graph, const char *text, size_t size_bytes, uint32_t *offset,
		    struct rota_error *err)
{
	const uint32_t number = rota_intern_add(&graph->stage_texts, text, size_bytes);

	if (number == ROTA_INTERN_NONE)
		return rota_fail_memory(err);
	*offset = graph->stage_texts.keys.items[number].offset;
	return ROTA_OK;
}

static int add_port(struct rota_graph *graph, rota_graph_ports *all, struct rota_graph_span *own,
		    const char *name, const struct rota_spec *spec, struct rota_error *err)
{
	struct rota_graph_port port = { .spec = *spec };
	int rc = rota_graph_check_spec(spec, err);

	if (!rc && (!*name || strlen(name) > ROTA_GRAPH_MAX_NAME_BYTES))
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "a name has 1 to %d bytes",
				 ROTA_GRAPH_MAX_NAME_BYTES);
	if (!rc)
		rc = add_text(graph, name, strlen(name), &port.name, err);
	if (rc)
		return rc;
	if (own->count == ROTA_MAX_STAGE_PORTS)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "a stage has at most %d inputs, and as many outputs",
				 ROTA_MAX_STAGE_PORTS);
	if (!own->count)
		own->first = (uint32_t)all->count;
	for (uint32_t i = 0; i < own->count; i++)
		if (all->items[own->first + i].name == port.name)
			return rota_fail(err, ROTA_INVALID_ARGUMENT, "duplicate name '%.100s'",
					 name);
	if (!rota_array_push(all, port))
		return rota_fail_memory(err);
	own->count++;
	return ROTA_OK;
}

static int add_output(struct rota_draft *draft, const char *name, const struct rota_spec *spec,
		      struct rota_error *err)
{
	return add_port(draft->graph, &draft->graph->stage_outputs, &draft->stage.outputs, name,
			spec, err);
}

static int read_outputs(struct rota_draft *draft, struct rota_loader *loader,
			const struct rota_item *list)
{
	int rc = rota_loader_expect(loader, list, ROTA_ITEM_LIST, "outputs");

	for (const struct rota_item *item = list + 1; !rc && item < rota_item_next(list);
	     item = rota_item_next(item)) {
		struct rota_port port;

		rc = rota_loader_port(loader, item, "outputs", &port);
		if (!rc)
			rc = add_output(draft, port.name, &port.spec, loader->err);
		rc = rota_graph_blame(ROTA_OP_SEND, port.name, rc, loader->err);
	}
	return rc;
}

static int read_options(struct rota_draft *draft, struct rota_loader *loader,
			const struct rota_item *mapping)
{
	ROTA_ARRAY(char) all = { 0 };
	int rc = rota_loader_expect(loader, mapping, ROTA_ITEM_MAPPING, "options");

	for (uint32_t i = 0; !rc && i < mapping->size; i++) {
		const struct rota_item *item = &mapping[1 + i];
		const char *text;

		rc = rota_loader_text(loader, item, "options", &text);
		if (!rc && !rota_array_reserve(&all, (size_t)item->size + 1))
			rc = rota_fail_memory(loader->err);
		if (!rc)
			all.count = (size_t)(stpcpy(all.items + all.count, text) + 1 - all.items);
	}
	draft->stage.terms.option_count = mapping->size / 2;
	if (!rc && all.count)
		rc = add_text(draft->graph, all.items, all.count, &draft->stage.terms.options,
			      loader->err);
	free(all.items);
	return rc;
}

static int add_replica(struct rota_draft *draft, const char *text, struct rota_error *err)
{
	struct rota_graph *graph = draft->graph;
	struct rota_graph_span *own = &draft->stage.replicas;
	struct rota_graph_node node = { 0 };
	int rc = rota_draft_set_device(&node, text, err);

	if (rc)
		return rc;
	if (!node.has_device || node.device.type == ROTA_DEVICE_SYSTEM)
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "'%.100s' is no CPU or GPU", text);
	if (own->count == ROTA_MAX_GRAPHS)
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "the limit is %d", ROTA_MAX_GRAPHS);
	if (!own->count)
		own->first = (uint32_t)graph->replicas.count;
	for (uint32_t i = 0; i < own->count; i++)
		if (!memcmp(&graph->replicas.items[own->first + i], &node.device,
			    sizeof(node.device)))
			return rota_fail(err, ROTA_INVALID_ARGUMENT, "%.100s is listed twice",
					 text);
	if (!rota_array_push(&graph->replicas, node.device))
		return rota_fail_memory(err);
	own->count++;
	return ROTA_OK;
}

static int read_replicas(struct rota_draft *draft, struct rota_loader *loader,
			 const struct rota_item *list)
{
	int rc = ROTA_OK;

	if (list->kind != ROTA_ITEM_LIST || !list->size)
		return rota_loader_refuse(
			loader, list->line,
			"replicas: expected their devices, such as [GPU:0, GPU:1]");
	for (uint32_t i = 0; !rc && i < list->size; i++) {
		const char *text;

		rc = rota_loader_text(loader, &list[1 + i], "replicas", &text);
		if (!rc)
			rc = rota_draft_blame(ROTA_KEY_REPLICAS,
					      add_replica(draft, text, loader->err), loader->err);
	}
	return rc;
}

int rota_draft_read_stage(struct rota_draft *draft, enum rota_key key, struct rota_loader *loader,
			  const struct rota_item *item)
{
	draft->given |= rota_key_bit(key);
	if (key == ROTA_KEY_SHAPE)
		return rota_loader_shape(loader, item, &draft->shape);
	if (key == ROTA_KEY_OUTPUTS)
		return read_outputs(draft, loader, item);
	return key == ROTA_KEY_OPTIONS ? read_options(draft, loader, item)
				       : read_replicas(draft, loader, item);
}

static int parse_structure(struct rota_draft *draft, enum rota_key key, const char *text,
			   struct rota_error *err)
{
	struct rota_loader loader = { .graph = draft->graph, .err = err };
	int rc = rota_document_parse(text, strlen(text), &loader.document, &loader.line, err);

	if (rc)
		return rota_draft_blame(key, rc, err);
	rc = rota_draft_read_stage(draft, key, &loader, loader.document.items.items);
	rota_document_free(&loader.document);
	return rc;
}

static int parse_number(const char *text, uint32_t least, uint32_t most, uint32_t *out,
			struct rota_error *err)
{
	if (rota_scalar_parse(text, ROTA_UINT32, out, NULL) || *out < least || *out > most)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "expected a whole number from %u to %u, found '%.100s'", least,
				 most, text);
	return ROTA_OK;
}

static int set_scalar(struct rota_draft *draft, enum rota_key key, const char *text,
		      struct rota_error *err)
{
	struct rota_stage_terms *terms = &draft->stage.terms;

	switch (key) {
	case ROTA_KEY_BATCH:
		return parse_number(text, 1, ROTA_MAX_BATCH, &terms->max_batch, err);
	case ROTA_KEY_DELAY:
		return parse_number(text, 0, MOST_DELAY_US, &terms->delay_us, err);
	case ROTA_KEY_STACK:
		return rota_scalar_parse(text, ROTA_BOOL, &terms->stacks, err);
	case ROTA_KEY_MEMORY:
		terms->on_host = !strcmp(text, "host");
		if (terms->on_host || !strcmp(text, "device"))
			return ROTA_OK;
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "expected host or device, found '%.100s'", text);
	default:
		terms->kind = (uint8_t)(key - ROTA_KEY_PLUGIN);
		return add_text(draft->graph, text, strlen(text), &terms->source, err);
	}
}

int rota_draft_set_stage(struct rota_draft *draft, enum rota_key key, const char *text,
			 struct rota_error *err)
{
	if (key >= ROTA_KEY_SHAPE)
		return parse_structure(draft, key, text, err);
	draft->given |= rota_key_bit(key);
	return rota_draft_blame(key, set_scalar(draft, key, text, err), err);
}

/* Absolute, since the owner may change its folder before the workers start. */
static int find_folder(struct rota_draft *draft, struct rota_error *err)
{
	char *path = strdup(draft->graph->path ? draft->graph->path : "");
	char *folder = path ? realpath(dirname(path), NULL) : NULL;
	int rc = folder ? add_text(draft->graph, folder, strlen(folder), &draft->stage.terms.folder,
				   err)
			: rota_fail_errno(err, errno, "cannot find the graph's folder");

	free(folder);
	free(path);
	return rc;
}

struct description {
	struct rota_stage_ports ports;
	struct rota_draft *draft;
};

static int describe_input(struct rota_stage_ports *ports, const char *name,
			  const struct rota_spec *spec, struct rota_error *err)
{
	struct rota_draft *draft = rota_container_of(ports, struct description, ports)->draft;

	return rota_graph_blame(ROTA_OP_RECV, name,
				add_port(draft->graph, &draft->graph->stage_inputs,
					 &draft->stage.inputs, name, spec, err),
				err);
}

static int describe_output(struct rota_stage_ports *ports, const char *name,
			   const struct rota_spec *spec, struct rota_error *err)
{
	struct rota_draft *draft = rota_container_of(ports, struct description, ports)->draft;

	return rota_graph_blame(ROTA_OP_SEND, name, add_output(draft, name, spec, err), err);
}

static int ask_for_ports(struct rota_draft *draft, struct rota_error *err)
{
	const struct rota_graph *graph = draft->graph;
	struct description description = { { describe_input, describe_output }, draft };
	const struct rota_stage_ops *ops = NULL;
	struct rota_stage_config config;
	struct rota_error cause = { 0 };
	int rc = rota_stage_config_init(&config, rota_graph_text(graph, draft->node.name),
					&draft->stage.terms, graph->stage_texts.text.items)
			 ? ROTA_OK
			 : rota_fail_memory(&cause);

	if (!rc)
		rc = rota_stage_find_ops(draft->stage.terms.kind, &config, &ops, &cause);
	if (!rc && ops->describe)
		rc = ops->describe(&config, &description.ports, &cause);
	free((void *)config.options);
	return rota_stage_adopt_error(rc, &cause) ? rota_fail_as(err, &cause) : ROTA_OK;
}

/* Describing adds to the text that the config points into, so that must not move meanwhile. */
static int describe(struct rota_draft *draft, struct rota_error *err)
{
	enum {
		ROOM_FOR_NAMES = 2 * ROTA_MAX_STAGE_PORTS * 2 * (ROTA_GRAPH_MAX_NAME_BYTES + 1)
	};

	return rota_array_reserve(&draft->graph->stage_texts.text, ROOM_FOR_NAMES)
		       ? ask_for_ports(draft, err)
		       : rota_fail_memory(err);
}

static int settle_ports(struct rota_draft *draft, struct rota_error *err)
{
	const struct rota_graph_stage *stage = &draft->stage;
	const bool has_shape = rota_draft_has(draft, ROTA_KEY_SHAPE);
	int rc = ROTA_OK;

	draft->shape.dtype = draft->node.attributes.dtype;
	if (has_shape != (draft->shape.dtype != 0) || (has_shape && stage->outputs.count))
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "give either 'dtype' and 'shape', for one output, or 'outputs'");
	if (has_shape)
		rc = add_output(draft, "output", &draft->shape, err);
	else if (!stage->outputs.count)
		rc = describe(draft, err);
	if (!rc && !stage->outputs.count)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "this stage does not describe itself; state its 'outputs', or the "
				 "'dtype' and 'shape' of its only one");
	if (!rc && stage->inputs.count && stage->inputs.count != draft->data_count)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "this stage takes %u input%s, but has %u", stage->inputs.count,
				 stage->inputs.count == 1 ? "" : "s", draft->data_count);
	return rc;
}

static int check_keys(const struct rota_draft *draft, struct rota_error *err)
{
	const struct rota_graph_node *node = &draft->node;

	if (rota_draft_has(draft, ROTA_KEY_PLUGIN) + rota_draft_has(draft, ROTA_KEY_ONNX) +
		    rota_draft_has(draft, ROTA_KEY_PYTHON) !=
	    1)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "Stage needs one of 'python', 'onnx' and 'plugin'");
	if (draft->data_count > ROTA_MAX_STAGE_PORTS)
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "Stage takes at most %d inputs",
				 ROTA_MAX_STAGE_PORTS);
	if (draft->stage.terms.delay_us && draft->stage.terms.max_batch == 1)
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "'delay_us' needs a 'batch' to fill");
	if (draft->stage.replicas.count && (node->has_device || node->operand != ROTA_GRAPH_NONE))
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "'replicas' places a stage, so it takes no 'device', 'devices' or "
				 "'instance'");
	if (node->operand != ROTA_GRAPH_NONE || rota_graph_node_states_ranks(node))
		return rota_draft_settle_collective(draft, err);
	return ROTA_OK;
}

int rota_draft_settle_stage(struct rota_draft *draft, struct rota_error *err)
{
	struct rota_stage_terms *terms = &draft->stage.terms;
	struct rota_graph *graph = draft->graph;

	terms->max_batch = ROTA_GREATER(terms->max_batch, 1);
	if (!rota_draft_has(draft, ROTA_KEY_STACK))
		terms->stacks = terms->max_batch > 1;
	if (graph->stages.count == ROTA_MAX_STAGES)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "the graph is past the limit of %d stages", ROTA_MAX_STAGES);

	int rc = check_keys(draft, err);

	if (!rc)
		rc = find_folder(draft, err);
	if (!rc)
		rc = settle_ports(draft, err);
	if (rc)
		return rc;
	draft->node.data_count = (uint8_t)draft->data_count;
	draft->node.stage = (uint16_t)graph->stages.count;
	return rota_array_push(&graph->stages, draft->stage) ? ROTA_OK : rota_fail_memory(err);
}
