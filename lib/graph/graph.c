#include "graph/graph.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/scalar.h"
#include "base/spec.h"
#include "graph/printable.h"

int rota_graph_blame(enum rota_op op, const char *name, int rc, struct rota_error *err)
{
	const char *kind = op == ROTA_OP_RECV ? "input" : op == ROTA_OP_SEND ? "output" : "node";

	if (!rc)
		return ROTA_OK;
	if (name && *name)
		rota_error_prefix(err, "%s '%.*s': ", kind, ROTA_GRAPH_MAX_NAME_BYTES, name);
	rota_error_make_printable(err);
	return rc;
}

int rota_graph_locate(const char *path, uint32_t line, int rc, struct rota_error *err)
{
	if (rc && path && line) {
		rota_error_prefix(err, "%s:%u: ", path, line);
		rota_error_make_printable(err);
	}
	return rc;
}

int rota_graph_name(struct rota_graph *graph, const char *text, size_t length, uint32_t *out,
		    struct rota_error *err)
{
	if (!length)
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "a name is missing or empty");
	if (length > ROTA_GRAPH_MAX_NAME_BYTES)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "a name has %zu bytes; the limit is %d", length,
				 ROTA_GRAPH_MAX_NAME_BYTES);
	for (size_t i = 0; i < length; i++)
		if (rota_char_is_control(text[i]))
			return rota_fail(err, ROTA_INVALID_ARGUMENT,
					 "a name holds the control character 0x%02x", text[i]);
	if (!rota_array_reserve(&graph->meanings, 1))
		return rota_fail_memory(err);
	*out = rota_intern_add(&graph->names, text, length);
	if (*out == ROTA_INTERN_NONE)
		return rota_fail_memory(err);
	if (*out == graph->meanings.count)
		graph->meanings.items[graph->meanings.count++] =
			(struct rota_graph_meaning){ ROTA_GRAPH_NONE, ROTA_GRAPH_NONE };
	return ROTA_OK;
}

int rota_graph_parse_edge(struct rota_graph *graph, const char *text, uint32_t line,
			  struct rota_graph_edge *out, struct rota_error *err)
{
	bool control = *text == '^';
	const char *name = text + control;
	const char *colon = strchrnul(name, ':');
	uint16_t output = 0;

	if (*colon && (control || rota_scalar_parse(colon + 1, ROTA_UINT16, &output, NULL)))
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "'%.300s' is not of the form node, node:1 or ^node", text);
	out->output = control ? ROTA_GRAPH_CONTROL : output;
	out->line = line;
	return rota_graph_name(graph, name, (size_t)(colon - name), &out->source, err);
}

static int check_name(const struct rota_graph *graph, const struct rota_graph_node *node,
		      uint32_t holder, struct rota_error *err)
{
	const char *name = rota_graph_text(graph, node->name);

	if (node->op != ROTA_OP_SEND && (*name == '^' || strchr(name, ':')))
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "a name cannot begin with '^' or hold ':'");
	if (holder == ROTA_GRAPH_NONE)
		return ROTA_OK;
	if (!graph->nodes.items[holder].line)
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "duplicate name");
	return rota_fail(err, ROTA_INVALID_ARGUMENT, "duplicate name; the first is on line %u",
			 graph->nodes.items[holder].line);
}

int rota_graph_append(struct rota_graph *graph, struct rota_graph_node node,
		      const struct rota_graph_edge *inputs, struct rota_error *err)
{
	struct rota_graph_meaning *meaning = &graph->meanings.items[node.name];
	uint32_t *holder = node.op == ROTA_OP_SEND ? &meaning->output : &meaning->node;
	int rc = check_name(graph, &node, *holder, err);

	if (rc)
		return rc;
	if (graph->nodes.count == ROTA_GRAPH_MAX_NODES ||
	    graph->edges.count + node.input_count > ROTA_GRAPH_MAX_EDGES)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "the graph is past the limit of %d nodes or %d edges",
				 ROTA_GRAPH_MAX_NODES, ROTA_GRAPH_MAX_EDGES);
	node.first_input = (uint32_t)graph->edges.count;
	if (!rota_array_reserve(&graph->edges, node.input_count) ||
	    !rota_array_push(&graph->nodes, node))
		return rota_fail_memory(err);
	for (uint32_t i = 0; i < node.input_count; i++)
		graph->edges.items[graph->edges.count++] = inputs[i];
	*holder = (uint32_t)graph->nodes.count - 1;
	return ROTA_OK;
}

int rota_graph_add_literal(struct rota_graph *graph, const struct rota_tensor *value,
			   uint32_t *operand, struct rota_error *err)
{
	struct rota_graph_literal literal = { value->spec, graph->literal_data.count,
					      value->size_bytes };
	int rc = rota_tensor_check(value, err);

	if (rc)
		return rc;
	if (!rota_array_reserve(&graph->literal_data, value->size_bytes) ||
	    !rota_array_push(&graph->literals, literal))
		return rota_fail_memory(err);
	if (value->size_bytes)
		memcpy(graph->literal_data.items + literal.offset, value->data, value->size_bytes);
	graph->literal_data.count += value->size_bytes;
	*operand = (uint32_t)graph->literals.count - 1;
	return ROTA_OK;
}

int rota_graph_check_spec(const struct rota_spec *spec, struct rota_error *err)
{
	struct rota_spec least = *spec;
	size_t size_bytes;

	for (uint32_t i = 0; i < least.rank && i < ROTA_MAX_RANK; i++) {
		if (least.dims[i] < ROTA_ANY_SIZE)
			return rota_fail(
				err, ROTA_INVALID_ARGUMENT,
				"%s has a negative size; only -1, for any size, is allowed",
				rota_spec_text(spec).text);
		if (least.dims[i] == ROTA_ANY_SIZE)
			least.dims[i] = 1;
	}
	return rota_spec_check(&least, &size_bytes, err);
}

int rota_graph_append_input(struct rota_graph *graph, const char *name,
			    const struct rota_spec *spec, uint32_t line, struct rota_error *err)
{
	struct rota_graph_input input = { (uint32_t)graph->nodes.count, *spec };
	struct rota_graph_node node = {
		.line = line,
		.op = ROTA_OP_RECV,
		.operand = (uint32_t)graph->inputs.count,
	};
	int rc = rota_graph_name(graph, name, strlen(name), &node.name, err);

	if (!rc)
		rc = rota_graph_check_spec(spec, err);
	if (!rc && !rota_array_reserve(&graph->inputs, 1))
		rc = rota_fail_memory(err);
	if (!rc)
		rc = rota_graph_append(graph, node, NULL, err);
	if (!rc)
		graph->inputs.items[graph->inputs.count++] = input;
	return rc;
}

int rota_graph_append_output(struct rota_graph *graph, const char *name, const char *source,
			     uint32_t line, struct rota_error *err)
{
	struct rota_graph_edge edge;
	struct rota_graph_node node = {
		.line = line,
		.input_count = 1,
		.data_count = 1,
		.op = ROTA_OP_SEND,
		.operand = (uint32_t)graph->outputs.count,
	};
	int rc = rota_graph_name(graph, name, strlen(name), &node.name, err);

	if (!rc)
		rc = rota_graph_parse_edge(graph, source, line, &edge, err);
	if (!rc && edge.output == ROTA_GRAPH_CONTROL)
		rc = rota_fail(err, ROTA_INVALID_ARGUMENT,
			       "'%s' is a control edge, which carries no value", source);
	if (!rc && !rota_array_reserve(&graph->outputs, 1))
		rc = rota_fail_memory(err);
	if (!rc)
		rc = rota_graph_append(graph, node, &edge, err);
	if (!rc)
		graph->outputs.items[graph->outputs.count++] = (uint32_t)graph->nodes.count - 1;
	return rc;
}

int rota_graph_add_input(struct rota_graph *graph, const char *name, const struct rota_spec *spec,
			 struct rota_error *err)
{
	if (!name || !spec)
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "an input needs a name and a spec");
	return rota_graph_blame(ROTA_OP_RECV, name,
				rota_graph_append_input(graph, name, spec, 0, err), err);
}

int rota_graph_add_output(struct rota_graph *graph, const char *name, const char *source,
			  struct rota_error *err)
{
	if (!name || !source)
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "an output needs a name and a source");
	return rota_graph_blame(ROTA_OP_SEND, name,
				rota_graph_append_output(graph, name, source, 0, err), err);
}

int rota_graph_assign_devices(struct rota_graph *graph, unsigned replicas, unsigned partitions,
			      const uint32_t *devices, struct rota_error *err)
{
	int rc = rota_assignment_init(&graph->assignment, replicas, partitions, devices, err);

	if (rc)
		rota_error_prefix(err, "assignment: ");
	return rc;
}

int rota_graph_new(const char *name, struct rota_graph **out, struct rota_error *err)
{
	struct rota_graph *graph = calloc(1, sizeof(*graph));
	int rc;

	if (!graph)
		return rota_fail_memory(err);
	rc = rota_graph_name(graph, name, name ? strlen(name) : 0, &graph->name, err);
	if (rc) {
		rota_error_prefix(err, "the graph's name: ");
		rota_graph_free(graph);
		return rc;
	}
	*out = graph;
	return ROTA_OK;
}

static bool copy_names(struct rota_intern *to, const struct rota_intern *from)
{
	for (uint32_t i = 0; i < from->keys.count; i++)
		if (rota_intern_add(to, rota_intern_text(from, i),
				    from->keys.items[i].size_bytes) != i)
			return false;
	return true;
}

#define COPY_ARRAY(to, from)                         \
	(!(from).count ||                            \
	 (rota_array_reserve(&(to), (from).count) && \
	  memcpy((to).items, (from).items, ((to).count = (from).count) * sizeof(*(from).items))))

int rota_graph_copy(const struct rota_graph *graph, struct rota_graph **out, struct rota_error *err)
{
	struct rota_graph *copy = calloc(1, sizeof(*copy));

	if (!copy)
		return rota_fail_memory(err);
	copy->name = graph->name;
	copy->assignment = graph->assignment;
	memcpy(copy->workers, graph->workers, sizeof(copy->workers));
	copy->path = graph->path ? strdup(graph->path) : NULL;
	if ((graph->path && !copy->path) || !copy_names(&copy->names, &graph->names) ||
	    !copy_names(&copy->weight_names, &graph->weight_names) ||
	    !copy_names(&copy->lists, &graph->lists) ||
	    !COPY_ARRAY(copy->meanings, graph->meanings) ||
	    !COPY_ARRAY(copy->nodes, graph->nodes) || !COPY_ARRAY(copy->edges, graph->edges) ||
	    !COPY_ARRAY(copy->inputs, graph->inputs) ||
	    !COPY_ARRAY(copy->outputs, graph->outputs) ||
	    !COPY_ARRAY(copy->literals, graph->literals) ||
	    !COPY_ARRAY(copy->literal_data, graph->literal_data) ||
	    !COPY_ARRAY(copy->weights, graph->weights) ||
	    !COPY_ARRAY(copy->stages, graph->stages) ||
	    !COPY_ARRAY(copy->stage_inputs, graph->stage_inputs) ||
	    !COPY_ARRAY(copy->stage_outputs, graph->stage_outputs) ||
	    !COPY_ARRAY(copy->replicas, graph->replicas) ||
	    !copy_names(&copy->stage_texts, &graph->stage_texts)) {
		rota_graph_free(copy);
		return rota_fail_memory(err);
	}
	*out = copy;
	return ROTA_OK;
}

void rota_graph_free(struct rota_graph *graph)
{
	if (!graph)
		return;
	free(graph->path);
	rota_intern_free(&graph->names);
	free(graph->meanings.items);
	free(graph->nodes.items);
	free(graph->edges.items);
	free(graph->inputs.items);
	free(graph->outputs.items);
	free(graph->literals.items);
	free(graph->literal_data.items);
	free(graph->weights.items);
	rota_intern_free(&graph->weight_names);
	rota_intern_free(&graph->lists);
	free(graph->stages.items);
	free(graph->stage_inputs.items);
	free(graph->stage_outputs.items);
	rota_intern_free(&graph->stage_texts);
	free(graph->replicas.items);
	free(graph);
}
