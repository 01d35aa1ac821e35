/*
 * Moves control nodes to where they cost least, whatever device they name. A Switch or an Exit
 * goes to its value, so that only what is wanted travels. An Enter or a NextIteration goes to its
 * consumers, each partition getting a copy: a constant then travels once, not in every iteration.
 */
#include <stdlib.h>

#include "base/error.h"
#include "graph/ir.h"

struct copier {
	struct rota_ir *ir;
	struct rota_intern copies; /* struct copy, in the order that their nodes were added */
	uint32_t first_copy;
};

struct copy {
	uint32_t original;
	uint32_t partition;
};

static bool goes_to_consumers(const struct rota_ir_node *node)
{
	return node->def.op == ROTA_OP_ENTER || node->def.op == ROTA_OP_NEXT_ITERATION;
}

static void follow_producer(const struct rota_ir *ir, struct rota_ir_node *node)
{
	if (node->def.op != ROTA_OP_SWITCH && node->def.op != ROTA_OP_EXIT &&
	    node->def.op != ROTA_OP_SEND)
		return;

	const struct rota_ir_node *producer = rota_ir_source(ir, node, 0);

	if (producer->partition != ROTA_PLAN_CLIENT && !goes_to_consumers(producer) &&
	    !rota_ir_is_free_constant(producer))
		node->partition = producer->partition;
}

/* Its first data consumer, or else its first of any kind, or else its loop's LoopCond. */
static uint32_t find_leader(const struct rota_ir *ir, uint32_t index)
{
	const struct rota_ir_use *first = &ir->uses[ir->first_use[index]];
	const struct rota_ir_use *end = &ir->uses[ir->first_use[index + 1]];

	for (const struct rota_ir_use *use = first; use < end; use++)
		if (rota_ir_is_data_use(ir, use))
			return use->node;
	if (first < end)
		return first->node;
	return rota_ir_frame(ir, rota_ir_output_frame(ir, rota_ir_node(ir, index)))->loop_cond;
}

static void follow_consumer(const struct rota_ir *ir, uint32_t index)
{
	struct rota_ir_node *node = rota_ir_node(ir, index);
	uint32_t leader = goes_to_consumers(node) ? find_leader(ir, index) : ROTA_PLAN_NONE;

	if (leader != ROTA_PLAN_NONE)
		node->partition = rota_ir_node(ir, leader)->partition;
}

static bool add_copy(struct rota_ir *ir, struct copy copy)
{
	struct rota_ir_node node = *rota_ir_node(ir, copy.original);

	node.partition = copy.partition;
	/* So that an Enter that disagrees with its loop is reported once. */
	if (node.def.op == ROTA_OP_ENTER)
		node.def.attributes.parallel_iterations =
			rota_ir_parallel_iterations(ir, node.entered);
	return rota_array_reserve(&ir->edges, node.def.input_count) &&
	       rota_ir_append(ir, node, rota_ir_input(ir, &node, 0));
}

/* The Enter or NextIteration at @index, or its copy, on @partition. ROTA_PLAN_NONE if no memory. */
static uint32_t find_copy(struct copier *copier, uint32_t index, uint32_t partition)
{
	struct rota_ir *ir = copier->ir;
	struct copy copy = { ir->graph->meanings.items[rota_ir_node(ir, index)->def.name].node,
			     partition };

	if (rota_ir_node(ir, copy.original)->partition == partition)
		return copy.original;

	uint32_t number = rota_intern_add(&copier->copies, &copy, sizeof(copy));

	if (number == ROTA_INTERN_NONE ||
	    (copier->first_copy + number == ir->nodes.count && !add_copy(ir, copy)))
		return ROTA_PLAN_NONE;
	return copier->first_copy + number;
}

static bool use_local_copies(struct copier *copier, uint32_t index)
{
	const struct rota_ir *ir = copier->ir;
	const struct rota_ir_node node = *rota_ir_node(ir, index);

	for (uint32_t i = 0; i < node.def.input_count; i++) {
		uint32_t source = rota_ir_input(ir, &node, i)->source;

		if (goes_to_consumers(rota_ir_node(ir, source)))
			source = find_copy(copier, source, node.partition);
		if (source == ROTA_PLAN_NONE)
			return false;
		rota_ir_input(ir, &node, i)->source = source;
	}
	return true;
}

int rota_ir_colocate(struct rota_ir *ir)
{
	struct copier copier = { .ir = ir, .first_copy = (uint32_t)ir->nodes.count };
	bool copied = true;

	for (size_t i = 0; i < ir->nodes.count; i++)
		follow_producer(ir, rota_ir_node(ir, ir->order[i]));
	if (!rota_ir_has_loops(ir))
		return ROTA_OK;
	for (size_t i = ir->nodes.count; i--;)
		follow_consumer(ir, ir->order[i]);
	/* This reaches the copies too, whose inputs may be the Enters of an outer loop. */
	for (uint32_t i = 0; copied && i < ir->nodes.count; i++)
		copied = use_local_copies(&copier, i);
	rota_intern_free(&copier.copies);
	return copied ? ROTA_OK : rota_fail_memory(ir->err);
}
