/*
 * Takes out of loops the work that changes no result: it is paid for in every iteration, and
 * loops as TensorFlow builds them have a third of their nodes in it.
 */
#include "graph/ir.h"

static bool has_data_from(const struct rota_ir *ir, const struct rota_ir_node *node,
			  uint32_t source)
{
	for (uint32_t i = 0; i < node->def.data_count; i++)
		if (rota_ir_input(ir, node, i)->source == source)
			return true;
	return false;
}

/* Whether each consumer of the Const at @index waits for its control input, and dies with it. */
static bool has_needless_pivot(const struct rota_ir *ir, uint32_t index)
{
	const struct rota_ir_node *node = rota_ir_node(ir, index);

	if (node->def.op != ROTA_OP_CONST || node->def.input_count != 1)
		return false;
	for (uint32_t i = ir->first_use[index]; i < ir->first_use[index + 1]; i++) {
		const struct rota_ir_node *user = rota_ir_node(ir, ir->uses[i].node);

		if (user->def.op < ROTA_OP_FIRST_KERNEL ||
		    !has_data_from(ir, user, rota_ir_input(ir, node, 0)->source))
			return false;
	}
	return true;
}

/* A Merge can tell an Enter from what only passes its value on. */
static bool only_forwards(const struct rota_ir *ir, uint32_t index)
{
	const struct rota_ir_node *node = rota_ir_node(ir, index);

	if ((node->def.op != ROTA_OP_IDENTITY && node->def.op != ROTA_OP_LOOP_COND) ||
	    node->def.input_count != 1 || rota_ir_source(ir, node, 0)->def.op == ROTA_OP_ENTER ||
	    rota_ir_source(ir, node, 0)->def.op == ROTA_OP_NEXT_ITERATION)
		return false;
	for (uint32_t i = ir->first_use[index]; i < ir->first_use[index + 1]; i++)
		if (!rota_ir_is_data_use(ir, &ir->uses[i]) &&
		    rota_ir_node(ir, ir->uses[i].node)->def.input_count)
			return false;
	return true;
}

/* Like an input of the graph, it then has no place in any partition. */
static void bypass(const struct rota_ir *ir, uint32_t index)
{
	struct rota_ir_node *node = rota_ir_node(ir, index);

	for (uint32_t i = ir->first_use[index]; i < ir->first_use[index + 1]; i++)
		*rota_ir_input(ir, rota_ir_node(ir, ir->uses[i].node), ir->uses[i].position) =
			*rota_ir_input(ir, node, 0);
	node->def.input_count = node->def.data_count = 0;
	node->partition = ROTA_PLAN_CLIENT;
}

int rota_ir_simplify(struct rota_ir *ir)
{
	if (!rota_ir_has_loops(ir))
		return ROTA_OK;
	for (uint32_t i = 0; i < ir->nodes.count; i++)
		if (rota_ir_node(ir, i)->frame != ROTA_IR_ROOT && has_needless_pivot(ir, i))
			rota_ir_node(ir, i)->def.input_count = 0;
	/* In order, so that a line of them leads back to its start. */
	for (size_t at = 0; at < ir->nodes.count; at++)
		if (rota_ir_node(ir, ir->order[at])->frame != ROTA_IR_ROOT &&
		    only_forwards(ir, ir->order[at]))
			bypass(ir, ir->order[at]);
	return rota_ir_sort(ir);
}
