/* Puts ToBlocks before a collective, or FromBlocks after it, unless its blocks are whole anyway. */
#include "base/error.h"
#include "collective/kinds.h"
#include "graph/ir.h"
#include "ops/collectives.h"

/* Whether any member of @node's instance may have more than one row before @axis. */
static bool is_inner(const struct rota_ir *ir, const struct rota_ir_node *node, int axis,
		     bool of_input)
{
	const struct rota_ir_node *member = node;

	do {
		const struct rota_spec *spec = of_input ? rota_ir_input_spec(ir, member, 0)
							: &ir->specs.items[member->spec];

		for (uint32_t i = 0; i < rota_axis_in(spec, axis); i++)
			if (spec->dims[i] != 1)
				return true;
		member = rota_ir_node(ir, member->next_member);
	} while (member != node);
	return false;
}

/* Adds a kernel that takes over one axis of the collective at @index. It is then the last node. */
static int add_kernel(struct rota_ir *ir, uint32_t index, enum rota_op op,
		      struct rota_graph_edge input)
{
	struct rota_ir_node *node = rota_ir_node(ir, index);
	struct rota_ir_node kernel = *node;

	kernel.def.op = (uint8_t)op;
	kernel.def.input_count = 1;
	if (op == ROTA_OP_TO_BLOCKS)
		node->def.attributes.scatter_axis = kernel.def.attributes.gather_axis = 0;
	else
		node->def.attributes.gather_axis = kernel.def.attributes.scatter_axis = 0;
	return rota_ir_append(ir, kernel, &input) ? ROTA_OK : rota_fail_memory(ir->err);
}

static int add_to_blocks(struct rota_ir *ir, uint32_t index)
{
	const uint32_t kernel = (uint32_t)ir->nodes.count;
	int rc = add_kernel(ir, index, ROTA_OP_TO_BLOCKS,
			    *rota_ir_input(ir, rota_ir_node(ir, index), 0));

	if (rc)
		return rc;
	rota_ir_input(ir, rota_ir_node(ir, index), 0)->source = kernel;
	rota_ir_input(ir, rota_ir_node(ir, index), 0)->output = 0;
	return rota_ir_infer_node(ir, kernel);
}

/* The kernel has the spec that the collective had. */
static int add_from_blocks(struct rota_ir *ir, uint32_t index)
{
	const uint32_t kernel = (uint32_t)ir->nodes.count;
	int rc =
		add_kernel(ir, index, ROTA_OP_FROM_BLOCKS,
			   (struct rota_graph_edge){ index, 0, rota_ir_node(ir, index)->def.line });

	if (rc)
		return rc;
	for (uint32_t at = ir->first_use[index]; at < ir->first_use[index + 1]; at++) {
		const struct rota_ir_use *use = &ir->uses[at];

		if (rota_ir_is_data_use(ir, use))
			rota_ir_input(ir, rota_ir_node(ir, use->node), use->position)->source =
				kernel;
	}
	return rota_ir_infer_node(ir, index);
}

/* All members of an instance get the same kernels, so that their shapes still agree. */
static int add_kernels(struct rota_ir *ir, bool before)
{
	int rc = ROTA_OK;

	for (size_t i = 0; !rc && i < ir->instances.count; i++) {
		const uint32_t first = ir->instances.items[i].first_member;
		const struct rota_ir_node *node = rota_ir_node(ir, first);
		const struct rota_op_attributes *attributes = &node->def.attributes;
		const struct rota_collective_def *def =
			node->def.data_count && rota_op_is_collective(node->def.op)
				? &rota_collective_defs[rota_op_kind(node->def.op)]
				: NULL;
		uint32_t index = first;

		if (!def || !(before ? def->scatters : def->gathers) ||
		    attributes->clique_size == 1 ||
		    !is_inner(ir, node, before ? attributes->scatter_axis : attributes->gather_axis,
			      before))
			continue;
		do {
			rc = before ? add_to_blocks(ir, index) : add_from_blocks(ir, index);
			index = rota_ir_node(ir, index)->next_member;
		} while (!rc && index != first);
	}
	return rc;
}

int rota_ir_turn_axes(struct rota_ir *ir)
{
	const size_t count = ir->nodes.count;
	/* These first, while the uses still name every consumer. */
	int rc = add_kernels(ir, false);

	if (!rc)
		rc = add_kernels(ir, true);
	return rc || ir->nodes.count == count ? rc : rota_ir_sort(ir);
}
