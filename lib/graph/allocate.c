/* An output's allocation attributes are the union of what its producer and consumers ask for. */
#include "base/error.h"
#include "graph/ir.h"
#include "graph/worklist.h"

static unsigned producer_needs(const struct rota_ir *ir, const struct rota_ir_node *node)
{
	if (rota_op_is_collective(node->def.op))
		return ROTA_ALLOCATION_NETWORK;
	switch (node->def.op) {
	case ROTA_OP_TO_HOST:
	case ROTA_OP_TO_PEER:
		return ROTA_ALLOCATION_DMA;
	case ROTA_OP_RECV:
		return node->spec != ROTA_PLAN_NONE &&
				       rota_ir_is_gpu(ir, rota_ir_source(ir, node, 0)->partition)
			       ? ROTA_ALLOCATION_DMA
			       : 0;
	default:
		return 0;
	}
}

static unsigned consumer_needs(const struct rota_ir *ir, const struct rota_ir_node *node,
			       uint32_t position)
{
	switch (node->def.op) {
	case ROTA_OP_SEND:
		return ROTA_ALLOCATION_SHARED |
		       (rota_ir_is_gpu(ir, rota_ir_destination(ir, node)) ? ROTA_ALLOCATION_DMA
									  : 0);
	case ROTA_OP_TO_DEVICE:
		return ROTA_ALLOCATION_DMA;
	case ROTA_OP_TO_PEER:
		return ROTA_ALLOCATION_WINDOW;
	/* The output of each of the rest is its input's memory. */
	case ROTA_OP_EMIT:
		return ROTA_ALLOCATION_SHARED | node->allocation;
	case ROTA_OP_SWITCH:
		return position == 0 ? node->allocation : 0;
	case ROTA_OP_IDENTITY:
	case ROTA_OP_MERGE:
	case ROTA_OP_ENTER:
	case ROTA_OP_EXIT:
	case ROTA_OP_NEXT_ITERATION:
	case ROTA_OP_LOOP_COND:
		return node->allocation;
	default:
		return 0;
	}
}

static void ask_producers(const struct rota_ir *ir, const struct rota_ir_node *node,
			  struct rota_worklist *changed)
{
	for (uint32_t i = 0; i < node->def.data_count; i++) {
		const struct rota_graph_edge *edge = rota_ir_input(ir, node, i);
		struct rota_ir_node *producer = rota_ir_node(ir, edge->source);
		unsigned more = consumer_needs(ir, node, i) & ~(unsigned)producer->allocation;

		if (more && !rota_ir_carries_index(ir, edge)) {
			producer->allocation |= (uint8_t)more;
			rota_worklist_add(changed, edge->source);
		}
	}
}

int rota_ir_allocate(struct rota_ir *ir)
{
	struct rota_worklist changed;
	bool listed = rota_worklist_init(&changed, ir->nodes.count);

	for (size_t i = 0; listed && i < ir->nodes.count; i++) {
		struct rota_ir_node *node = rota_ir_node(ir, ir->order[i]);

		if (node->partition == ROTA_PLAN_CLIENT)
			continue;
		node->allocation |= (uint8_t)producer_needs(ir, node);
		rota_worklist_add(&changed, ir->order[i]);
	}
	while (changed.count)
		ask_producers(ir, rota_ir_node(ir, rota_worklist_take(&changed)), &changed);
	rota_worklist_free(&changed);
	return listed ? ROTA_OK : rota_fail_memory(ir->err);
}
