/*
 * Loops that span partitions. Each partition gets a shadow variable, which goes on exactly when
 * the real LoopCond is true, so all run the same iterations. Its Merge, the gate, starts that
 * iteration's Recvs and inner shadows. Those ignore deadness, so the shadow needs no first value.
 *
 *	outer gate ..> Enter -> Merge <- NextIteration <- Switch:1 <- LoopCond
 */
#include "base/error.h"
#include "graph/ir.h"

static bool spans_partitions(const struct rota_ir *ir, uint32_t frame)
{
	return frame != ROTA_IR_ROOT &&
	       rota_partition_set_count(&rota_ir_frame(ir, frame)->partitions) > 1;
}

static void find_partitions(const struct rota_ir *ir)
{
	for (uint32_t i = 0; i < ir->partition_count; i++)
		rota_partition_set_add(&rota_ir_frame(ir, ROTA_IR_ROOT)->partitions, i);
	for (uint32_t i = 0; i < ir->nodes.count; i++) {
		const struct rota_ir_node *node = rota_ir_node(ir, i);
		uint32_t frame = node->def.op == ROTA_OP_ENTER ? node->entered : node->frame;

		if (frame != ROTA_IR_ROOT)
			rota_partition_set_add(&rota_ir_frame(ir, frame)->partitions,
					       node->partition);
	}
	for (uint32_t i = (uint32_t)ir->frames.count; --i;) {
		const struct rota_ir_frame *frame = rota_ir_frame(ir, i);

		rota_partition_set_unite(&rota_ir_frame(ir, frame->parent)->partitions,
					 &frame->partitions);
	}
}

int rota_ir_share_frames(struct rota_ir *ir)
{
	find_partitions(ir);
	for (uint32_t number = 0; number < ir->frames.count; number++) {
		struct rota_ir_frame *frame = rota_ir_frame(ir, number);

		frame->first_share = (uint32_t)ir->shares.count;
		for (uint32_t i = 0; i < ir->partition_count; i++) {
			struct rota_ir_share share = { number, i, .gate = ROTA_PLAN_NONE };

			if (rota_partition_set_has(&frame->partitions, i) &&
			    !rota_array_push(&ir->shares, share))
				return rota_fail_memory(ir->err);
		}
	}
	return ROTA_OK;
}

/* Such a node's consumers would run in some iterations only, and leave other workers waiting. */
static bool feeds_some_iterations(const struct rota_ir_node *node)
{
	return node->def.op == ROTA_OP_NEXT_ITERATION ||
	       (node->def.op == ROTA_OP_ENTER && !node->def.attributes.constant);
}

static bool is_loop_variable(const struct rota_ir *ir, const struct rota_ir_node *node)
{
	if (node->def.op != ROTA_OP_MERGE || node->def.data_count != 2)
		return false;

	const struct rota_ir_node *a = rota_ir_source(ir, node, 0);
	const struct rota_ir_node *b = rota_ir_source(ir, node, 1);

	return feeds_some_iterations(a) && feeds_some_iterations(b) && a->def.op != b->def.op;
}

static int check_runs_every_iteration(const struct rota_ir *ir, const struct rota_ir_node *node)
{
	for (uint32_t i = is_loop_variable(ir, node) ? 2 : 0; i < node->def.input_count; i++) {
		const struct rota_ir_node *source = rota_ir_source(ir, node, i);

		if (feeds_some_iterations(source))
			return rota_fail(
				ir->err, ROTA_INVALID_ARGUMENT,
				"loop '%s' spans workers, so %s '%s' may feed only a Merge of one "
				"Enter and one NextIteration%s",
				rota_ir_frame_name(ir, node->frame), rota_ops[source->def.op].name,
				rota_ir_name(ir, source),
				source->def.op == ROTA_OP_ENTER
					? "; with 'constant: true' it would feed every iteration"
					: "");
	}
	return ROTA_OK;
}

static int check_has_loop_cond(const struct rota_ir *ir, uint32_t number)
{
	const struct rota_ir_frame *frame = rota_ir_frame(ir, number);

	if (frame->loop_cond != ROTA_PLAN_NONE)
		return ROTA_OK;
	return rota_ir_blame(
		ir, rota_ir_node(ir, frame->first_enter),
		rota_fail(ir->err, ROTA_INVALID_ARGUMENT,
			  "loop '%s' spans workers, so it needs a LoopCond to tell them "
			  "when to stop",
			  rota_ir_frame_name(ir, number)));
}

/* A shadow's nodes take the name of its loop. */
static struct rota_ir_node shadow_node(const struct rota_ir *ir, const struct rota_ir_share *share,
				       enum rota_op op, uint8_t data_count)
{
	const struct rota_ir_frame *frame = rota_ir_frame(ir, share->frame);
	const struct rota_graph_node *enter = rota_ir_first_enter(ir, share->frame);

	return (struct rota_ir_node){
		.def = { .name = enter->operand,
			 .line = enter->line,
			 .input_count = data_count,
			 .data_count = data_count,
			 .op = (uint8_t)op },
		.partition = share->partition,
		.frame = share->frame,
		.spec = rota_ir_node(ir, frame->loop_cond)->spec,
	};
}

static bool add_shadow(struct rota_ir *ir, struct rota_ir_share *share)
{
	enum {
		ENTER,
		MERGE,
		SWITCH,
		NEXT
	};
	const struct rota_ir_frame *frame = rota_ir_frame(ir, share->frame);
	const uint32_t first = (uint32_t)ir->nodes.count;
	const struct rota_graph_edge start = {
		.source = rota_ir_share(ir, frame->parent, share->partition)->gate,
		.output = ROTA_GRAPH_CONTROL,
	};
	const struct rota_graph_edge values[] = { { .source = first + ENTER },
						  { .source = first + NEXT } };
	const struct rota_graph_edge conditions[] = { { .source = frame->loop_cond },
						      { .source = frame->loop_cond } };
	const struct rota_graph_edge taken = { .source = first + SWITCH, .output = 1 };
	struct rota_ir_node enter = shadow_node(ir, share, ROTA_OP_ENTER, 0);

	enter.def.input_count = frame->parent != ROTA_IR_ROOT;
	enter.def.attributes.parallel_iterations = rota_ir_parallel_iterations(ir, share->frame);
	enter.frame = frame->parent;
	enter.entered = share->frame;
	share->gate = first + MERGE;
	return rota_ir_append(ir, enter, &start) &&
	       rota_ir_append(ir, shadow_node(ir, share, ROTA_OP_MERGE, 2), values) &&
	       rota_ir_append(ir, shadow_node(ir, share, ROTA_OP_SWITCH, 2), conditions) &&
	       rota_ir_append(ir, shadow_node(ir, share, ROTA_OP_NEXT_ITERATION, 1), &taken);
}

int rota_ir_add_shadows(struct rota_ir *ir)
{
	int rc = ROTA_OK;

	for (uint32_t i = 0; !rc && i < ir->nodes.count; i++) {
		const struct rota_ir_node *node = rota_ir_node(ir, i);

		if (spans_partitions(ir, node->frame))
			rc = rota_ir_blame(ir, node, check_runs_every_iteration(ir, node));
	}
	for (size_t i = 0; !rc && i < ir->shares.count; i++) {
		struct rota_ir_share *share = &ir->shares.items[i];

		if (!spans_partitions(ir, share->frame))
			continue;
		rc = check_has_loop_cond(ir, share->frame);
		if (!rc && !add_shadow(ir, share))
			rc = rota_fail_memory(ir->err);
	}
	/* Only copies and shadows have been added since the last sort. */
	return rc || ir->nodes.count == ir->graph->nodes.count ? rc : rota_ir_sort(ir);
}
