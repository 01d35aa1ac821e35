/* A node without a device follows its first input that has one, or else its first consumer. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "graph/ir.h"

struct flood {
	struct rota_ir *ir;
	uint32_t *queue; /* the nodes that have a device, in the order that they got it */
	uint32_t count;
};

static bool follow(struct rota_ir_node *node, const struct rota_ir_node *leader)
{
	if (!leader->def.has_device)
		return false;
	node->def.has_device = true;
	node->def.device = leader->def.device;
	return true;
}

static bool follow_input(const struct rota_ir *ir, struct rota_ir_node *node)
{
	for (uint32_t i = 0; i < node->def.input_count; i++)
		if (follow(node, rota_ir_source(ir, node, i)))
			return true;
	return false;
}

/* The node at @index has a neighbour with a device. */
static void reach(struct flood *flood, uint32_t index)
{
	const struct rota_ir *ir = flood->ir;
	struct rota_ir_node *node = rota_ir_node(ir, index);

	if (node->def.has_device || rota_graph_node_is_input(&node->def))
		return;
	flood->queue[flood->count++] = index;
	if (follow_input(ir, node))
		return;
	for (uint32_t use = ir->first_use[index]; use < ir->first_use[index + 1]; use++)
		if (follow(node, rota_ir_node(ir, ir->uses[use].node)))
			return;
}

/* Devices flow downstream as far as they can, and only then spread both ways. */
static int spread_devices(struct rota_ir *ir)
{
	struct flood flood = { ir, calloc(ir->nodes.count + 1, sizeof(*flood.queue)), 0 };

	if (!flood.queue)
		return rota_fail_memory(ir->err);
	for (size_t i = 0; i < ir->nodes.count; i++) {
		struct rota_ir_node *node = rota_ir_node(ir, ir->order[i]);

		if (node->def.has_device || follow_input(ir, node))
			flood.queue[flood.count++] = ir->order[i];
	}
	for (uint32_t at = 0; at < flood.count; at++) {
		uint32_t index = flood.queue[at];
		const struct rota_ir_node *node = rota_ir_node(ir, index);

		for (uint32_t i = 0; i < node->def.input_count; i++)
			reach(&flood, rota_ir_input(ir, node, i)->source);
		for (uint32_t use = ir->first_use[index]; use < ir->first_use[index + 1]; use++)
			reach(&flood, ir->uses[use].node);
	}
	free(flood.queue);
	return ROTA_OK;
}

/* Where @device is, or belongs, among the sorted partitions. */
static uint32_t find_partition(const struct rota_ir *ir, struct rota_device_id device)
{
	uint32_t low = 0;

	for (uint32_t high = ir->partition_count; low < high;) {
		uint32_t middle = (low + high) / 2;

		if (rota_device_compare(ir->devices[middle], device) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static int add_partition(struct rota_ir *ir, struct rota_device_id device)
{
	uint32_t at = find_partition(ir, device);

	if (at < ir->partition_count && rota_devices_equal(ir->devices[at], device))
		return ROTA_OK;
	if (ir->partition_count == ROTA_MAX_DEVICES)
		return rota_fail(ir->err, ROTA_INVALID_ARGUMENT,
				 "%s is one more device than the limit of %d",
				 rota_device_text(device).text, ROTA_MAX_DEVICES);
	memmove(&ir->devices[at + 1], &ir->devices[at],
		(ir->partition_count++ - at) * sizeof(device));
	ir->devices[at] = device;
	return ROTA_OK;
}

int rota_ir_place(struct rota_ir *ir)
{
	const struct rota_device_id first_cpu = { ROTA_DEVICE_CPU, 0, 0 };
	int rc = spread_devices(ir);

	for (uint32_t i = 0; !rc && i < ir->nodes.count; i++) {
		struct rota_ir_node *node = rota_ir_node(ir, i);

		if (node->def.op == ROTA_OP_RESULT)
			node->def.device = rota_ir_source(ir, node, 0)->def.device;
		else if (!node->def.has_device)
			node->def.device = first_cpu;
		if (ir->options.cpu)
			node->def.device.type = ROTA_DEVICE_CPU;
		if (node->def.op != ROTA_OP_RECV && node->def.op != ROTA_OP_SEND)
			rc = rota_ir_blame(ir, node, add_partition(ir, node->def.device));
	}
	if (!rc && !ir->partition_count)
		rc = add_partition(ir, first_cpu);
	/* An output that is just an input gets the first partition: CPU:0 sorts first. */
	for (uint32_t i = 0; !rc && i < ir->nodes.count; i++) {
		struct rota_ir_node *node = rota_ir_node(ir, i);

		node->partition = rota_graph_node_is_input(&node->def)
					  ? ROTA_PLAN_CLIENT
					  : find_partition(ir, node->def.device);
	}
	return rc;
}
