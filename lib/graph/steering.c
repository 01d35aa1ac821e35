/*
 * Keeps loop counters and predicates on the host, unless they come from device data. On a GPU each
 * would cost a launch, and every predicate a wait for the whole stream.
 */
#include "base/error.h"
#include "graph/ir.h"
#include "graph/worklist.h"

struct steering {
	struct rota_ir *ir;
	struct rota_worklist changed;
	bool *from_device;
};

typedef void mark_fn(struct steering *steering, uint32_t index);

/* No copy may come between one of these and its Merge, so they are in the same memory. */
static bool feeds_loop(const struct rota_ir_node *node)
{
	return node->def.op == ROTA_OP_ENTER || node->def.op == ROTA_OP_NEXT_ITERATION;
}

static void mark_from_device(struct steering *steering, uint32_t index)
{
	if (!steering->from_device[index])
		rota_worklist_add(&steering->changed, index);
	steering->from_device[index] = true;
}

/* A scalar from another partition arrives in host memory. */
static void spread_from_device(struct steering *steering, uint32_t index)
{
	const struct rota_ir *ir = steering->ir;
	const struct rota_ir_node *node = rota_ir_node(ir, index);

	for (uint32_t i = ir->first_use[index]; i < ir->first_use[index + 1]; i++) {
		const struct rota_ir_use *use = &ir->uses[i];
		const struct rota_ir_node *user = rota_ir_node(ir, use->node);

		if (rota_ir_is_data_use(ir, use) && user->partition == node->partition &&
		    (user->def.op != ROTA_OP_SWITCH || use->position == 0))
			mark_from_device(steering, use->node);
	}
	for (uint32_t i = 0; node->def.op == ROTA_OP_MERGE && i < node->def.data_count; i++)
		if (feeds_loop(rota_ir_source(ir, node, i)))
			mark_from_device(steering, rota_ir_input(ir, node, i)->source);
}

static void mark_steering(struct steering *steering, uint32_t index)
{
	struct rota_ir_node *node = rota_ir_node(steering->ir, index);

	if (node->steers || steering->from_device[index])
		return;
	node->steers = true;
	rota_worklist_add(&steering->changed, index);
}

static void spread_steering(struct steering *steering, uint32_t index)
{
	const struct rota_ir *ir = steering->ir;
	const struct rota_ir_node *node = rota_ir_node(ir, index);

	for (uint32_t i = 0; i < node->def.data_count; i++)
		mark_steering(steering, rota_ir_input(ir, node, i)->source);
	for (uint32_t i = ir->first_use[index]; feeds_loop(node) && i < ir->first_use[index + 1];
	     i++)
		if (rota_ir_is_data_use(ir, &ir->uses[i]) &&
		    rota_ir_node(ir, ir->uses[i].node)->def.op == ROTA_OP_MERGE)
			mark_steering(steering, ir->uses[i].node);
}

static void settle(struct steering *steering, mark_fn *spread)
{
	while (steering->changed.count)
		spread(steering, rota_worklist_take(&steering->changed));
}

static bool makes_device_data(const struct rota_ir *ir, const struct rota_ir_node *node)
{
	if (node->def.op == ROTA_OP_RESULT &&
	    !rota_ir_stays_on_host(ir, node, &ir->specs.items[node->spec]))
		return rota_ir_is_gpu(ir, node->partition);
	return rota_ir_is_gpu(ir, node->partition) && node->spec != ROTA_PLAN_NONE &&
	       (ir->specs.items[node->spec].rank || rota_op_is_collective(node->def.op));
}

static void find_steering(struct steering *steering)
{
	const struct rota_ir *ir = steering->ir;

	for (uint32_t i = 0; i < ir->nodes.count; i++)
		if (makes_device_data(ir, rota_ir_node(ir, i)))
			mark_from_device(steering, i);
	settle(steering, spread_from_device);
	for (uint32_t i = 0; i < ir->nodes.count; i++) {
		const struct rota_ir_node *node = rota_ir_node(ir, i);

		if (node->def.op == ROTA_OP_SWITCH && node->def.data_count == 2)
			mark_steering(steering, rota_ir_input(ir, node, 1)->source);
	}
	settle(steering, spread_steering);
}

int rota_ir_find_steering(struct rota_ir *ir)
{
	struct steering steering = { ir, .from_device = calloc(ir->nodes.count + 1, sizeof(bool)) };
	bool has_memory =
		rota_worklist_init(&steering.changed, ir->nodes.count) && steering.from_device;

	if (has_memory)
		find_steering(&steering);
	rota_worklist_free(&steering.changed);
	free(steering.from_device);
	return has_memory ? ROTA_OK : rota_fail_memory(ir->err);
}
