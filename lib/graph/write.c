/* Writes the plan's nodes, edges and ports. */
#include <string.h>

#include "base/compiler.h"
#include "base/spec.h"
#include "graph/ir.h"

/* Ready nodes go on a stack, so the most urgent are listed last. */
enum urgency {
	ORDINARY,
	COLLECTIVE, /* other workers will wait for it */
	SENDING,    /* another worker may be waiting already */
	URGENCY_END,
};

static void *items(struct rota_plan *plan, struct rota_plan_array array)
{
	return (char *)plan + array.offset;
}

static void store_word(struct rota_plan *plan, struct rota_plan_array array, size_t index,
		       uint32_t word)
{
	uint32_t *words = items(plan, array);

	words[index] = word;
}

static uint32_t pending_count(const struct rota_ir_node *node)
{
	const struct rota_graph_node *def = &node->def;

	if (def->op == ROTA_OP_MERGE)
		return def->input_count - def->data_count +
		       ((uint32_t)def->data_count << ROTA_PENDING_BITS);
	/* A Recv's link to its Send is no edge of the plan. */
	return def->input_count - (def->op == ROTA_OP_RECV);
}

static enum urgency urgency_of(const struct rota_ir_node *node)
{
	if (node->def.op == ROTA_OP_SEND || node->def.op == ROTA_OP_TO_HOST ||
	    node->def.op == ROTA_OP_TO_PEER)
		return SENDING;
	return rota_op_is_collective(node->def.op) ? COLLECTIVE : ORDINARY;
}

static bool is_fixed(const struct rota_ir *ir, uint32_t spec)
{
	return spec != ROTA_PLAN_NONE && ir->specs.items[spec].dtype != ROTA_BYTES &&
	       rota_spec_is_fixed(&ir->specs.items[spec]);
}

static struct rota_plan_port port_of(const struct rota_ir *ir, uint32_t index)
{
	return (struct rota_plan_port){ rota_ir_text_offset(ir, ir->graph->nodes.items[index].name),
					rota_ir_node(ir, index)->spec };
}

static void write_operands(const struct rota_ir *ir, const struct rota_ir_node *node,
			   struct rota_plan_node *out)
{
	switch (node->def.op) {
	case ROTA_OP_SEND:
		out->send.partition = rota_ir_destination(ir, node);
		out->send.target = node->recv == ROTA_PLAN_NONE
					   ? node->def.operand
					   : rota_ir_node(ir, node->recv)->number;
		break;
	case ROTA_OP_RECV:
		out->recv.partition = rota_ir_source(ir, node, 0)->partition;
		break;
	case ROTA_OP_CONST:
		out->constant.index = node->constant;
		break;
	case ROTA_OP_ALL_REDUCE ... ROTA_OP_BARRIER:
		out->collective.instance = node->instance;
		out->collective.rank = node->rank;
		break;
	case ROTA_OP_STAGE:
		out->collective.instance =
			rota_graph_node_is_member(&node->def) ? node->instance : ROTA_PLAN_NONE;
		out->collective.rank = node->rank;
		out->stage = node->stage;
		break;
	case ROTA_OP_ENTER:
		out->enter.frame = rota_ir_share(ir, node->entered, node->partition)->index;
		out->enter.constant = node->def.attributes.constant;
		break;
	case ROTA_OP_EXIT:
		out->exit.index = node->exit;
		break;
	case ROTA_OP_EMIT:
		out->emit.stream = node->stream;
		break;
	default:
		break;
	}
}

/* Names the node at @index in its instance, frame or stream. */
static void list_node(const struct rota_ir *ir, uint32_t index, struct rota_plan *plan)
{
	const struct rota_ir_node *node = rota_ir_node(ir, index);

	if (rota_graph_node_is_member(&node->def)) {
		const struct rota_plan_instance *instances = items(plan, plan->instances);

		store_word(plan, instances[node->instance].nodes, node->rank, node->number);
	} else if (node->def.op == ROTA_OP_EXIT) {
		const struct rota_plan_frame *frames =
			items(plan, rota_plan_partition(plan, node->partition)->frames);

		store_word(plan,
			   frames[rota_ir_share(ir, node->frame, node->partition)->index].exits,
			   node->exit, node->number);
	} else if (node->def.op == ROTA_OP_EMIT) {
		struct rota_plan_port *streams = items(plan, plan->streams);

		streams[node->stream] = port_of(ir, index);
	}
}

static struct rota_plan_edge edge_of(const struct rota_ir *ir, const struct rota_ir_use *use)
{
	const struct rota_ir_node *user = rota_ir_node(ir, use->node);

	return (struct rota_plan_edge){
		.node = user->number,
		.output = rota_ir_input(ir, user, use->position)->output == 1,
		.to_merge = user->def.op == ROTA_OP_MERGE,
		.slot = rota_ir_is_data_use(ir, use) ? user->first_slot + use->position
						     : ROTA_PLAN_NONE,
	};
}

static void write_edges(const struct rota_ir *ir, uint32_t index, struct rota_plan_edge *out)
{
	const struct rota_ir_use *uses = &ir->uses[ir->first_use[index]];

	for (enum urgency urgency = ORDINARY; urgency < URGENCY_END; urgency++)
		for (uint32_t i = rota_ir_edge_count(ir, index); i--;)
			if (urgency_of(rota_ir_node(ir, uses[i].node)) == urgency)
				*out++ = edge_of(ir, &uses[i]);
}

static void write_node(const struct rota_ir *ir, uint32_t index, struct rota_plan *plan)
{
	const struct rota_ir_node *node = rota_ir_node(ir, index);
	const struct rota_plan_partition *partition = rota_plan_partition(plan, node->partition);
	struct rota_plan_detail *detail =
		(struct rota_plan_detail *)items(plan, partition->details) + node->number;
	struct rota_plan_node *out =
		(struct rota_plan_node *)items(plan, partition->nodes) + node->number;

	*detail = (struct rota_plan_detail){
		.name = rota_ir_text_offset(ir, node->def.name),
		.line = node->def.line,
		.attributes = node->def.attributes,
	};
	*out = (struct rota_plan_node){
		.op = node->def.op,
		.input_count = rota_ir_slot_count(node),
		.allocation = node->allocation,
		.flags = is_fixed(ir, node->spec) ? ROTA_NODE_FIXED : 0,
		.first_slot = node->first_slot,
		.first_edge = node->first_edge,
		.edge_count = rota_ir_edge_count(ir, index),
		.spec = node->spec,
	};
	memset(detail->input_specs, 0xff, sizeof(detail->input_specs)); /* ROTA_PLAN_NONE */
	for (uint32_t i = 0; i < node->def.data_count && i < ROTA_OP_MAX_INPUTS; i++) {
		detail->input_specs[i] = rota_ir_edge_spec(ir, rota_ir_input(ir, node, i));
		if (!is_fixed(ir, detail->input_specs[i]))
			out->flags &= (uint8_t)~ROTA_NODE_FIXED;
	}
	write_operands(ir, node, out);
	store_word(plan, partition->pending, node->number, pending_count(node));
	write_edges(ir, index,
		    (struct rota_plan_edge *)items(plan, partition->edges) + node->first_edge);
}

static void write_ports(const struct rota_ir *ir, struct rota_plan *plan)
{
	struct rota_plan_port *inputs = items(plan, plan->inputs);
	struct rota_plan_port *outputs = items(plan, plan->outputs);
	struct rota_plan_feed *feed = items(plan, plan->feeds);

	for (uint32_t i = 0; i < ir->graph->inputs.count; i++) {
		uint32_t index = ir->graph->inputs.items[i].node;

		inputs[i] = port_of(ir, index);
		for (uint32_t use = ir->first_use[index]; use < ir->first_use[index + 1]; use++) {
			const struct rota_ir_node *recv = rota_ir_node(ir, ir->uses[use].node);

			*feed++ = (struct rota_plan_feed){ i, recv->partition, recv->number };
		}
	}
	for (uint32_t i = 0; i < ir->graph->outputs.count; i++)
		outputs[i] = port_of(ir, ir->graph->outputs.items[i]);
}

void rota_ir_write_nodes(const struct rota_ir *ir, struct rota_plan *plan)
{
	uint32_t roots_written[ROTA_MAX_DEVICES] = { 0 };

	for (uint32_t i = 0; i < ir->nodes.count; i++) {
		const struct rota_ir_node *node = rota_ir_node(ir, i);

		if (node->partition == ROTA_PLAN_CLIENT)
			continue;
		write_node(ir, i, plan);
		list_node(ir, i, plan);
		if (!rota_ir_is_root(node))
			continue;

		/* Nodes come in file order and roots fill from the back, so the first is popped
		 * first. */
		struct rota_plan_array roots = rota_plan_partition(plan, node->partition)->roots;

		store_word(plan, roots, roots.count - ++roots_written[node->partition],
			   node->number);
	}
	write_ports(ir, plan);
}
