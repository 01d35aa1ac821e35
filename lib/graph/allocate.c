/* An output's allocation attributes are the union of what its producer and consumers ask for. */
#include "graph/ir.h"

static unsigned producer_needs(const struct rota_ir *ir, const struct rota_ir_node *node)
{
	switch (node->def.op) {
	case ROTA_OP_ALL_REDUCE:
		return ROTA_ALLOCATION_NETWORK;
	case ROTA_OP_TO_HOST:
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

static unsigned consumer_needs(const struct rota_ir *ir, const struct rota_ir_node *node)
{
	switch (node->def.op) {
	case ROTA_OP_SEND:
		return ROTA_ALLOCATION_SHARED |
		       (rota_ir_is_gpu(ir, rota_ir_destination(ir, node)) ? ROTA_ALLOCATION_DMA
									  : 0);
	case ROTA_OP_TO_DEVICE:
		return ROTA_ALLOCATION_DMA;
	case ROTA_OP_IDENTITY: /* its output is its input's memory */
		return node->allocation;
	default:
		return 0;
	}
}

int rota_ir_allocate(struct rota_ir *ir)
{
	for (size_t at = ir->nodes.count; at--;) {
		struct rota_ir_node *node = rota_ir_node(ir, ir->order[at]);

		if (node->partition == ROTA_PLAN_CLIENT)
			continue;
		node->allocation |= (uint8_t)producer_needs(ir, node);
		for (uint32_t i = 0; i < node->def.data_count; i++)
			rota_ir_source(ir, node, i)->allocation |=
				(uint8_t)consumer_needs(ir, node);
	}
	return ROTA_OK;
}
