/* Writes the plan: numbers the nodes, gives each array its place, then fills the segment. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/spec.h"
#include "graph/ir.h"

enum {
	ALIGNMENT = 64
};

/* Ready nodes go on a stack, so the most urgent are listed last. */
enum urgency {
	ORDINARY,
	COLLECTIVE, /* other workers will wait for it */
	SENDING,    /* another worker may be waiting already */
	URGENCY_END,
};

/* A node's place in its partition. */
struct position {
	uint32_t number;
	uint32_t first_slot;
	uint32_t first_edge;
	bool after_recv; /* it depends on a Recv of its partition, or is one */
};

struct tally {
	uint32_t nodes;
	uint32_t slots;
	uint32_t edges;
	uint32_t roots;
	bool fed;
	bool receives;
	bool works_unprompted;
};

struct layout {
	const struct rota_ir *ir;
	struct position *positions;
	struct tally tallies[ROTA_MAX_DEVICES];
	uint32_t feed_count;
	uint64_t size_bytes;	/* of what has a place so far */
	struct rota_plan *plan; /* NULL while measuring */
};

/* A Recv's link to its Send is no edge of the plan. */
static uint32_t pending_count(const struct rota_ir_node *node)
{
	return node->def.op == ROTA_OP_RECV ? 0 : node->def.input_count;
}

static uint32_t edge_count(const struct rota_ir *ir, uint32_t index)
{
	if (rota_ir_node(ir, index)->def.op == ROTA_OP_SEND)
		return 0;
	return ir->first_use[index + 1] - ir->first_use[index];
}

static bool is_root(const struct rota_ir_node *node)
{
	return node->def.op != ROTA_OP_RECV && !node->def.input_count;
}

static enum urgency urgency_of(const struct rota_ir_node *node)
{
	if (node->def.op == ROTA_OP_SEND || node->def.op == ROTA_OP_TO_HOST)
		return SENDING;
	return node->def.op == ROTA_OP_ALL_REDUCE ? COLLECTIVE : ORDINARY;
}

static void number_node(struct layout *layout, uint32_t index)
{
	const struct rota_ir *ir = layout->ir;
	const struct rota_ir_node *node = rota_ir_node(ir, index);
	struct tally *tally = &layout->tallies[node->partition];
	bool after_recv = node->def.op == ROTA_OP_RECV;

	if (after_recv && rota_ir_source(ir, node, 0)->partition == ROTA_PLAN_CLIENT) {
		tally->fed = true;
		layout->feed_count++;
	}
	for (uint32_t i = 0; i < pending_count(node); i++)
		after_recv |= layout->positions[rota_ir_input(ir, node, i)->source].after_recv;
	layout->positions[index] =
		(struct position){ tally->nodes++, tally->slots, tally->edges, after_recv };
	tally->slots += node->def.data_count;
	tally->edges += edge_count(ir, index);
	tally->roots += is_root(node);
	tally->receives |= after_recv;
	/* Sends count as work, or two workers could each wait for the other to begin the step. */
	tally->works_unprompted |=
		!after_recv && (rota_ir_computes(node) || node->def.op == ROTA_OP_SEND);
}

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

static uint32_t text_offset(const struct rota_ir *ir, uint32_t name)
{
	return ir->graph->names.keys.items[name].offset;
}

static size_t clique_size(const struct rota_ir *ir, uint32_t clique)
{
	return ir->cliques.keys.items[clique].size_bytes / sizeof(uint32_t);
}

static void arrange_partition(struct layout *layout, struct rota_plan_array all, uint32_t index)
{
	const struct tally *tally = &layout->tallies[index];
	struct rota_plan_partition partition = {
		.device_type = layout->ir->devices[index].type,
		.device_index = layout->ir->devices[index].index,
		.slot_count = tally->slots,
		.needs_start = !tally->fed && (!tally->receives || tally->works_unprompted),
	};

	partition.nodes = reserve_array(layout, tally->nodes, struct rota_plan_node);
	partition.pending = reserve_array(layout, tally->nodes, uint32_t);
	partition.edges = reserve_array(layout, tally->edges, struct rota_plan_edge);
	partition.roots = reserve_array(layout, tally->roots, uint32_t);
	partition.details = reserve_array(layout, tally->nodes, struct rota_plan_detail);
	store(layout, all, index, &partition, sizeof(partition));
}

static struct rota_plan_array reserve_ranks(struct layout *layout, uint32_t clique)
{
	return reserve(layout, clique_size(layout->ir, clique), sizeof(uint32_t), sizeof(uint32_t));
}

static void arrange_collectives(struct layout *layout, const struct rota_plan *head)
{
	const struct rota_ir *ir = layout->ir;

	for (uint32_t i = 0; i < head->cliques.count; i++) {
		struct rota_plan_clique clique = { reserve_ranks(layout, i) };

		store(layout, head->cliques, i, &clique, sizeof(clique));
		store(layout, clique.partitions, 0, rota_intern_text(&ir->cliques, i),
		      clique.partitions.count * sizeof(uint32_t));
	}
	for (uint32_t i = 0; i < head->instances.count; i++) {
		const struct rota_ir_instance *from = &ir->instances.items[i];
		struct rota_plan_instance instance = {
			.name = text_offset(ir, rota_ir_node(ir, from->first_member)->def.operand),
			.clique = from->clique,
			.nodes = reserve_ranks(layout, from->clique),
		};

		store(layout, head->instances, i, &instance, sizeof(instance));
	}
}

static void arrange_text(struct layout *layout, struct rota_plan *head)
{
	const struct rota_graph *graph = layout->ir->graph;
	const char *path = graph->path ? graph->path : "";

	head->name = text_offset(layout->ir, graph->name);
	head->path = (uint32_t)graph->names.text.count;
	head->text = reserve_array(layout, head->path + strlen(path) + 1, char);
	store(layout, head->text, 0, graph->names.text.items, head->path);
	if (layout->plan)
		memcpy((char *)items(layout, head->text) + head->path, path, strlen(path) + 1);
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
	head->feeds = reserve_array(layout, layout->feed_count, struct rota_plan_feed);
	head->cliques = reserve_array(layout, ir->cliques.keys.count, struct rota_plan_clique);
	head->instances = reserve_array(layout, ir->instances.count, struct rota_plan_instance);
	arrange_collectives(layout, head);
	for (uint32_t i = 0; i < ir->partition_count; i++)
		arrange_partition(layout, head->partitions, i);
	arrange_text(layout, head);
	for (size_t i = 0; i < ir->specs.count; i++)
		store(layout, head->specs, i, &ir->specs.items[i], sizeof(struct rota_spec));
	for (size_t i = 0; i < ir->constants.count; i++) {
		struct rota_plan_constant constant = { 0, ir->constants.items[i].size_bytes };

		if (!ir->options.outline)
			constant.offset = reserve_array(layout, constant.size_bytes, char).offset;
		store(layout, head->constants, i, &constant, sizeof(constant));
	}
}

static bool is_fixed(const struct rota_ir *ir, uint32_t spec)
{
	return spec != ROTA_PLAN_NONE && ir->specs.items[spec].dtype != ROTA_BYTES &&
	       rota_spec_is_fixed(&ir->specs.items[spec]);
}

static void write_operands(const struct layout *layout, const struct rota_ir_node *node,
			   struct rota_plan_node *out)
{
	switch (node->def.op) {
	case ROTA_OP_SEND:
		out->send.partition = rota_ir_destination(layout->ir, node);
		out->send.target = node->recv == ROTA_PLAN_NONE
					   ? node->def.operand
					   : layout->positions[node->recv].number;
		break;
	case ROTA_OP_RECV:
		out->recv.partition = rota_ir_source(layout->ir, node, 0)->partition;
		break;
	case ROTA_OP_CONST:
		out->constant.index = node->constant;
		break;
	case ROTA_OP_ALL_REDUCE:
		out->collective.instance = node->instance;
		out->collective.rank = node->rank;
		break;
	default:
		break;
	}
}

static void write_edges(const struct layout *layout, uint32_t index, struct rota_plan_edge *out)
{
	const struct rota_ir *ir = layout->ir;
	const struct rota_ir_use *uses = &ir->uses[ir->first_use[index]];

	for (enum urgency urgency = ORDINARY; urgency < URGENCY_END; urgency++) {
		for (uint32_t i = edge_count(ir, index); i--;) {
			const struct rota_ir_node *user = rota_ir_node(ir, uses[i].node);
			const struct position *at = &layout->positions[uses[i].node];

			if (urgency_of(user) != urgency)
				continue;
			out->node = at->number;
			out->slot = uses[i].position < user->def.data_count
					    ? at->first_slot + uses[i].position
					    : ROTA_PLAN_NONE;
			out++;
		}
	}
}

static void write_node(struct layout *layout, uint32_t index)
{
	const struct rota_ir *ir = layout->ir;
	const struct rota_ir_node *node = rota_ir_node(ir, index);
	const struct position *at = &layout->positions[index];
	const struct rota_plan_partition *partition =
		rota_plan_partition(layout->plan, node->partition);
	uint32_t pending = pending_count(node);
	struct rota_plan_detail detail = {
		.name = text_offset(ir, node->def.name),
		.line = node->def.line,
		.attributes = node->def.attributes,
	};
	struct rota_plan_node out = {
		.op = node->def.op,
		.input_count = node->def.data_count,
		.allocation = node->allocation,
		.flags = is_fixed(ir, node->spec) ? ROTA_NODE_FIXED : 0,
		.first_slot = at->first_slot,
		.first_edge = at->first_edge,
		.edge_count = edge_count(ir, index),
		.spec = node->spec,
	};

	memset(detail.input_specs, 0xff, sizeof(detail.input_specs)); /* ROTA_PLAN_NONE */
	for (uint32_t i = 0; i < out.input_count; i++) {
		detail.input_specs[i] = rota_ir_edge_spec(ir, rota_ir_input(ir, node, i));
		if (!is_fixed(ir, detail.input_specs[i]))
			out.flags &= (uint8_t)~ROTA_NODE_FIXED;
	}
	write_operands(layout, node, &out);
	store(layout, partition->nodes, at->number, &out, sizeof(out));
	store(layout, partition->details, at->number, &detail, sizeof(detail));
	store(layout, partition->pending, at->number, &pending, sizeof(pending));
	write_edges(layout, index,
		    (struct rota_plan_edge *)items(layout, partition->edges) + at->first_edge);
	/* Nodes come in file order and roots fill from the back, so the first is popped first. */
	if (is_root(node))
		store(layout, partition->roots, --layout->tallies[node->partition].roots,
		      &at->number, sizeof(at->number));
	if (out.op == ROTA_OP_ALL_REDUCE) {
		const struct rota_plan_instance *instances = items(layout, layout->plan->instances);

		store(layout, instances[node->instance].nodes, node->rank, &at->number,
		      sizeof(at->number));
	}
}

static struct rota_plan_port port_of(const struct rota_ir *ir, uint32_t index)
{
	return (struct rota_plan_port){ text_offset(ir, ir->graph->nodes.items[index].name),
					rota_ir_node(ir, index)->spec };
}

static void write_ports(const struct layout *layout)
{
	const struct rota_ir *ir = layout->ir;
	struct rota_plan_port *inputs = items(layout, layout->plan->inputs);
	struct rota_plan_port *outputs = items(layout, layout->plan->outputs);
	struct rota_plan_feed *feed = items(layout, layout->plan->feeds);

	for (uint32_t i = 0; i < ir->graph->inputs.count; i++) {
		uint32_t index = ir->graph->inputs.items[i].node;

		inputs[i] = port_of(ir, index);
		for (uint32_t use = ir->first_use[index]; use < ir->first_use[index + 1]; use++) {
			uint32_t recv = ir->uses[use].node;

			*feed++ = (struct rota_plan_feed){ i, rota_ir_node(ir, recv)->partition,
							   layout->positions[recv].number };
		}
	}
	for (uint32_t i = 0; i < ir->graph->outputs.count; i++)
		outputs[i] = port_of(ir, ir->graph->outputs.items[i]);
}

static int write_plan(struct layout *layout)
{
	const struct rota_ir *ir = layout->ir;
	const struct rota_plan_constant *constants;
	int rc = ROTA_OK;

	arrange(layout, layout->plan);
	for (uint32_t i = 0; i < ir->nodes.count; i++)
		if (rota_ir_node(ir, i)->partition != ROTA_PLAN_CLIENT)
			write_node(layout, i);
	write_ports(layout);
	constants = items(layout, layout->plan->constants);
	for (size_t i = 0; !rc && !ir->options.outline && i < ir->constants.count; i++)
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
	int rc;

	layout.positions = calloc(ir->nodes.count + 1, sizeof(*layout.positions));
	if (!layout.positions)
		return rota_fail_memory(ir->err);
	for (size_t i = 0; i < ir->nodes.count; i++)
		if (rota_ir_node(ir, ir->order[i])->partition != ROTA_PLAN_CLIENT)
			number_node(&layout, ir->order[i]);
	arrange(&layout, &head);
	rc = create_plan(&layout, plan_fd);
	free(layout.positions);
	return rc;
}
