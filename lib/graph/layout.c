/* Writes the plan: gives each array its place, then fills the segment. */
#include <string.h>
#include <unistd.h>

#include "base/digest.h"
#include "base/error.h"
#include "graph/ir.h"

enum {
	ALIGNMENT = 64
};

struct layout {
	const struct rota_ir *ir;
	uint64_t size_bytes;	/* of what has a place so far */
	struct rota_plan *plan; /* NULL while measuring */
};

static struct rota_plan_array reserve(struct layout *layout, size_t count, size_t item_bytes,
				      size_t alignment)
{
	struct rota_plan_array array = { (layout->size_bytes + alignment - 1) & -alignment, count };

	layout->size_bytes = array.offset + count * item_bytes;
	return array;
}

#define reserve_array(layout, count, type) reserve(layout, count, sizeof(type), ALIGNMENT)

static void *items(const struct layout *layout, struct rota_plan_array array)
{
	return (char *)layout->plan + array.offset;
}

/* Sets an item of @array, unless the plan is only being measured. */
static void store(const struct layout *layout, struct rota_plan_array array, size_t index,
		  const void *item, size_t item_bytes)
{
	if (layout->plan)
		memcpy((char *)items(layout, array) + index * item_bytes, item, item_bytes);
}

static size_t clique_size(const struct rota_ir *ir, uint32_t clique)
{
	return ir->cliques.keys.items[clique].size_bytes / sizeof(uint32_t);
}

static void arrange_partition(struct layout *layout, struct rota_plan_array all, uint32_t index)
{
	const struct rota_ir_tally *tally = &layout->ir->tallies[index];
	struct rota_plan_partition partition = {
		.device_type = layout->ir->devices[index].type,
		.device_index = layout->ir->devices[index].index,
		.device_host = layout->ir->devices[index].host,
		.slot_count = rota_ir_share(layout->ir, ROTA_IR_ROOT, index)->slot_count,
		.control_flow = tally->control_flow,
		.needs_start = tally->needs_start,
	};

	partition.nodes = reserve_array(layout, tally->nodes, struct rota_plan_node);
	partition.pending = reserve_array(layout, tally->nodes, uint32_t);
	partition.edges = reserve_array(layout, tally->edges, struct rota_plan_edge);
	partition.roots = reserve_array(layout, tally->roots, uint32_t);
	partition.frames = reserve_array(layout, tally->frames, struct rota_plan_frame);
	partition.details = reserve_array(layout, tally->nodes, struct rota_plan_detail);
	store(layout, all, index, &partition, sizeof(partition));
}

static struct rota_plan_array reserve_words(struct layout *layout, size_t count)
{
	return reserve(layout, count, sizeof(uint32_t), sizeof(uint32_t));
}

static struct rota_plan_array arrange_set(struct layout *layout,
					  const struct rota_partition_set *set)
{
	struct rota_plan_array array = reserve_words(layout, rota_partition_set_count(set));

	for (uint32_t partition = 0, stored = 0; stored < array.count; partition++)
		if (rota_partition_set_has(set, partition))
			store(layout, array, stored++, &partition, sizeof(partition));
	return array;
}

static void arrange_frame(struct layout *layout, const struct rota_ir_share *share)
{
	const struct rota_ir *ir = layout->ir;
	struct rota_plan_frame frame = {
		.name = rota_ir_text_offset(ir, rota_ir_first_enter(ir, share->frame)->operand),
		.number = share->frame,
		.first_node = share->first_node,
		.node_count = share->node_count,
		.slot_count = share->slot_count,
		.enter_count = share->enter_count,
		.next_count = share->next_count,
		.parallel_iterations = rota_ir_parallel_iterations(ir, share->frame),
		.parent =
			rota_ir_share(ir, rota_ir_frame(ir, share->frame)->parent, share->partition)
				->index,
	};

	frame.exits = reserve_words(layout, share->exit_count);
	frame.senders = arrange_set(layout, &share->senders);
	frame.receivers = arrange_set(layout, &share->receivers);
	if (layout->plan)
		store(layout, rota_plan_partition(layout->plan, share->partition)->frames,
		      share->index, &frame, sizeof(frame));
}

static void arrange_instance(struct layout *layout, struct rota_plan_array all, uint32_t index)
{
	const struct rota_ir *ir = layout->ir;
	const struct rota_ir_instance *from = &ir->instances.items[index];
	const struct rota_ir_node *member = rota_ir_node(ir, from->first_member);
	struct rota_plan_instance instance = {
		.name = rota_ir_text_offset(ir, member->def.operand),
		.clique = from->clique,
		.nodes = reserve_words(layout, clique_size(ir, from->clique)),
		.root = member->def.route.root,
	};

	if (member->def.op == ROTA_OP_PERMUTE) {
		struct rota_groups destinations;

		rota_ir_destinations(ir, member, &destinations);
		instance.destinations = reserve_words(layout, destinations.count);
		store(layout, instance.destinations, 0, destinations.numbers,
		      destinations.count * sizeof(uint32_t));
	}
	store(layout, all, index, &instance, sizeof(instance));
}

static void arrange_collectives(struct layout *layout, const struct rota_plan *head)
{
	const struct rota_ir *ir = layout->ir;

	for (uint32_t i = 0; i < head->cliques.count; i++) {
		struct rota_plan_clique clique = { reserve_words(layout, clique_size(ir, i)) };

		store(layout, head->cliques, i, &clique, sizeof(clique));
		store(layout, clique.partitions, 0, rota_intern_text(&ir->cliques, i),
		      clique.partitions.count * sizeof(uint32_t));
	}
	for (uint32_t i = 0; i < head->instances.count; i++)
		arrange_instance(layout, head->instances, i);
}

static void arrange_stage(struct layout *layout, struct rota_plan_array all, uint32_t index)
{
	const struct rota_ir *ir = layout->ir;
	const struct rota_ir_stage *from = &ir->stages.items[index];
	const struct rota_ir_node *node = rota_ir_node(ir, from->node);
	const struct rota_graph_stage *stated = rota_graph_stage(ir->graph, &node->def);
	struct rota_plan_stage stage = {
		.terms = stated->terms,
		.name = rota_ir_text_offset(ir, node->def.name),
		.partition = node->partition,
		.node = node->number,
	};

	stage.inputs = reserve_array(layout, node->def.data_count, struct rota_spec);
	stage.results = reserve_array(layout, stated->outputs.count, struct rota_plan_result);
	for (uint32_t i = 0; i < stage.inputs.count; i++) {
		const struct rota_spec spec = rota_ir_stage_input(ir, node, i);

		store(layout, stage.inputs, i, &spec, sizeof(spec));
	}
	for (uint32_t i = 0; i < stage.results.count; i++) {
		const struct rota_plan_result result = {
			rota_graph_stage_output(ir->graph, stated, i)->name,
			rota_ir_node(ir, from->first_result + i)->number,
		};

		store(layout, stage.results, i, &result, sizeof(result));
	}
	store(layout, all, index, &stage, sizeof(stage));
}

static void arrange_stages(struct layout *layout, struct rota_plan *head)
{
	const struct rota_ir *ir = layout->ir;
	const struct rota_intern *texts = &ir->graph->stage_texts;

	head->variant = ir->options.variant;
	head->stages = reserve_array(layout, ir->stages.count, struct rota_plan_stage);
	head->stage_text = reserve_array(layout, texts->text.count, char);
	if (texts->text.count)
		store(layout, head->stage_text, 0, texts->text.items, texts->text.count);
	for (uint32_t i = 0; i < ir->stages.count; i++)
		arrange_stage(layout, head->stages, i);
}

static void arrange_text(struct layout *layout, struct rota_plan *head)
{
	const struct rota_graph *graph = layout->ir->graph;
	const char *path = graph->path ? graph->path : "";

	head->name = rota_ir_text_offset(layout->ir, graph->name);
	head->path = (uint32_t)graph->names.text.count;
	head->text = reserve_array(layout, head->path + strlen(path) + 1, char);
	store(layout, head->text, 0, graph->names.text.items, head->path);
	if (layout->plan)
		memcpy((char *)items(layout, head->text) + head->path, path, strlen(path) + 1);
}

static bool holds_constant(const struct rota_ir *ir, size_t index)
{
	return !ir->options.outline && !ir->options.variant &&
	       !ir->constants.items[index].is_elsewhere;
}

/* Runs twice: to measure the plan, then to record in it where everything is. */
static void arrange(struct layout *layout, struct rota_plan *head)
{
	const struct rota_ir *ir = layout->ir;

	layout->size_bytes = sizeof(*head);
	head->partitions = reserve_array(layout, ir->partition_count, struct rota_plan_partition);
	head->specs = reserve_array(layout, ir->specs.count, struct rota_spec);
	head->constants = reserve_array(layout, ir->constants.count, struct rota_plan_constant);
	head->inputs = reserve_array(layout, ir->graph->inputs.count, struct rota_plan_port);
	head->outputs = reserve_array(layout, ir->graph->outputs.count, struct rota_plan_port);
	head->streams = reserve_array(layout, ir->stream_count, struct rota_plan_port);
	head->feeds = reserve_array(layout, ir->feed_count, struct rota_plan_feed);
	head->cliques = reserve_array(layout, ir->cliques.keys.count, struct rota_plan_clique);
	head->instances = reserve_array(layout, ir->instances.count, struct rota_plan_instance);
	arrange_collectives(layout, head);
	for (uint32_t i = 0; i < ir->partition_count; i++)
		arrange_partition(layout, head->partitions, i);
	for (size_t i = ir->partition_count; i < ir->shares.count; i++)
		arrange_frame(layout, &ir->shares.items[i]);
	arrange_stages(layout, head);
	arrange_text(layout, head);
	for (size_t i = 0; i < ir->specs.count; i++)
		store(layout, head->specs, i, &ir->specs.items[i], sizeof(struct rota_spec));
	for (size_t i = 0; i < ir->constants.count; i++) {
		struct rota_plan_constant constant = { 0, ir->constants.items[i].size_bytes };

		if (holds_constant(ir, i))
			constant.offset = reserve_array(layout, constant.size_bytes, char).offset;
		store(layout, head->constants, i, &constant, sizeof(constant));
	}
}

static uint64_t digest_range(uint64_t digest, const struct rota_plan *plan, uint64_t start,
			     uint64_t end)
{
	return rota_digest_bytes(digest, (const char *)plan + start, end - start);
}

static uint64_t digest_stage(uint64_t digest, const struct rota_plan *plan, size_t index)
{
	const struct rota_stage_terms *terms = &rota_plan_stage(plan, index)->terms;
	const char *text = rota_plan_items(plan, plan->stage_text), *option = text + terms->options;

	for (uint32_t i = 0; i < 2 * terms->option_count; i++, option += strlen(option) + 1)
		digest = rota_digest_bytes(digest, option, strlen(option));
	digest = rota_digest_bytes(digest, text + terms->source, strlen(text + terms->source));
	return rota_digest_word(digest, (uint64_t)terms->max_batch << 32 | terms->delay_us);
}

/* Of all but what may differ between hosts: where the files are, and which weights it holds. */
static uint64_t digest_of(const struct rota_plan *plan, const struct rota_graph *graph)
{
	uint64_t digest = digest_range(0, plan, plan->partitions.offset, plan->constants.offset);

	digest = digest_range(digest, plan, plan->inputs.offset, plan->stages.offset);
	digest = digest_range(digest, plan, plan->text.offset, plan->text.offset + plan->path);
	for (size_t i = 0; i < plan->stages.count; i++)
		digest = digest_stage(digest, plan, i);
	for (size_t i = 0; i < graph->weights.count; i++) {
		const char *tensor =
			rota_intern_text(&graph->weight_names, graph->weights.items[i].tensor);

		digest = rota_digest_bytes(digest, tensor, strlen(tensor));
	}
	return rota_digest_bytes(digest, graph->literal_data.items, graph->literal_data.count);
}

static int write_plan(struct layout *layout)
{
	const struct rota_ir *ir = layout->ir;
	const struct rota_plan_constant *constants;
	int rc = ROTA_OK;

	arrange(layout, layout->plan);
	rota_ir_write_nodes(ir, layout->plan);
	constants = items(layout, layout->plan->constants);
	if (ir->options.host_count > 1)
		layout->plan->digest = digest_of(layout->plan, ir->graph);
	for (size_t i = 0; !rc && i < ir->constants.count; i++)
		if (holds_constant(ir, i))
			rc = rota_ir_read_constant(ir, &ir->constants.items[i],
						   (char *)layout->plan + constants[i].offset);
	return rc;
}

static int create_plan(struct layout *layout, int *plan_fd)
{
	struct rota_segment_header header = { .magic = ROTA_PLAN_MAGIC,
					      .version = ROTA_PLAN_VERSION,
					      .size_bytes = layout->size_bytes };
	struct rota_error *err = layout->ir->err;
	void *base;
	int fd = rota_segment_create_whole("rota-plan", header, &base);
	int rc;

	if (fd < 0)
		return rota_fail_errno(err, -fd, "cannot make a plan of %zu bytes in shared memory",
				       (size_t)header.size_bytes);
	layout->plan = base;
	rc = write_plan(layout);
	rota_segment_unmap_whole(base);
	if (!rc) {
		int sealed = rota_segment_seal(fd);

		rc = sealed ? rota_fail_errno(err, -sealed, "cannot seal the plan") : ROTA_OK;
	}
	if (rc)
		close(fd);
	else
		*plan_fd = fd;
	return rc;
}

int rota_ir_lay_out(const struct rota_ir *ir, int *plan_fd)
{
	struct layout layout = { .ir = ir };
	struct rota_plan head;

	arrange(&layout, &head);
	return create_plan(&layout, plan_fd);
}
