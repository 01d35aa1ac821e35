/* Which loop each node runs in. An Enter runs outside the loop that it feeds, an Exit inside. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "graph/ir.h"

struct place_text {
	char text[ROTA_GRAPH_MAX_NAME_BYTES + 16];
};

static struct place_text place_text(const struct rota_ir *ir, uint32_t frame)
{
	struct place_text place = { "outside loops" };

	if (frame != ROTA_IR_ROOT)
		snprintf(place.text, sizeof(place.text), "in loop '%s'",
			 rota_ir_frame_name(ir, frame));
	return place;
}

static int fail_mixed(const struct rota_ir *ir, const struct rota_ir_node *a,
		      const struct rota_ir_node *b)
{
	bool is_const = rota_ir_is_free_constant(a) || rota_ir_is_free_constant(b);

	return rota_fail(
		ir->err, ROTA_INVALID_ARGUMENT,
		"its inputs come from different frames: '%s' is %s, but '%s' is %s; a value "
		"goes into a loop through an Enter and out through an Exit%s",
		rota_ir_name(ir, a), place_text(ir, rota_ir_output_frame(ir, a)).text,
		rota_ir_name(ir, b), place_text(ir, rota_ir_output_frame(ir, b)).text,
		is_const ? ", and a Const joins one by a control input from inside" : "");
}

/* The input whose frame is the node's, or NULL. */
static const struct rota_ir_node *leading_input(const struct rota_ir *ir,
						const struct rota_ir_node *node)
{
	uint32_t count =
		node->def.op == ROTA_OP_MERGE ? node->def.data_count : node->def.input_count;

	for (uint32_t i = 0; i < count; i++)
		if (!rota_ir_is_back_edge(ir, node, i))
			return rota_ir_source(ir, node, i);
	return NULL;
}

static int check_inputs(const struct rota_ir *ir, const struct rota_ir_node *node, bool back_edges)
{
	for (uint32_t i = 0; i < node->def.input_count; i++) {
		const struct rota_ir_node *source = rota_ir_source(ir, node, i);

		if (rota_ir_is_back_edge(ir, node, i) == back_edges &&
		    rota_ir_output_frame(ir, source) != node->frame)
			return fail_mixed(ir, leading_input(ir, node), source);
	}
	return ROTA_OK;
}

static int open_frame(struct rota_ir *ir, uint32_t enter)
{
	const struct rota_ir_node *node = rota_ir_node(ir, enter);
	struct rota_ir_frame frame = {
		.parent = node->frame,
		.depth = rota_ir_frame(ir, node->frame)->depth + 1,
		.first_enter = enter,
		.loop_cond = ROTA_PLAN_NONE,
	};

	if (frame.depth > ROTA_MAX_LOOP_DEPTH)
		return rota_fail(ir->err, ROTA_INVALID_ARGUMENT,
				 "loop '%s' is nested deeper than the limit of %d",
				 rota_graph_text(ir->graph, node->def.operand),
				 ROTA_MAX_LOOP_DEPTH);
	return rota_array_push(&ir->frames, frame) ? ROTA_OK : rota_fail_memory(ir->err);
}

/* Adds the Enter at @index to the ring of its frame, which is *@number unless it is the first. */
static int join_frame(struct rota_ir *ir, uint32_t index, uint32_t *number)
{
	struct rota_ir_node *node = rota_ir_node(ir, index);

	if (*number == ROTA_IR_ROOT) {
		node->entered = *number = (uint32_t)ir->frames.count;
		return open_frame(ir, index);
	}

	struct rota_ir_frame *frame = rota_ir_frame(ir, *number);
	struct rota_ir_node *first = rota_ir_node(ir, frame->first_enter);

	if (frame->parent != node->frame)
		return rota_fail(ir->err, ROTA_INVALID_ARGUMENT,
				 "loop '%s' has two parents: this Enter is %s, but '%s' is %s",
				 rota_ir_frame_name(ir, *number), place_text(ir, node->frame).text,
				 rota_ir_name(ir, first), place_text(ir, frame->parent).text);
	node->entered = *number;
	node->next_member = first->next_member;
	first->next_member = index;
	frame->first_enter = ROTA_LESSER(frame->first_enter, index);
	return ROTA_OK;
}

/* TensorFlow adds such a LoopCond to a loop for its gradient, with the same value. */
static bool is_counter(const struct rota_ir *ir, uint32_t index)
{
	return strstr(rota_ir_name(ir, rota_ir_node(ir, index)), "LoopCounter");
}

static int note_loop_cond(const struct rota_ir *ir, uint32_t index)
{
	uint32_t number = rota_ir_node(ir, index)->frame;
	struct rota_ir_frame *frame = rota_ir_frame(ir, number);

	if (frame->loop_cond == ROTA_PLAN_NONE || is_counter(ir, frame->loop_cond))
		frame->loop_cond = index;
	else if (number != ROTA_IR_ROOT && !is_counter(ir, index))
		return rota_fail(ir->err, ROTA_INVALID_ARGUMENT,
				 "loop '%s' has a LoopCond already, '%s'",
				 rota_ir_frame_name(ir, number),
				 rota_ir_name(ir, rota_ir_node(ir, frame->loop_cond)));
	return ROTA_OK;
}

static int check_op(struct rota_ir *ir, uint32_t index, uint32_t *frames_by_name)
{
	const struct rota_ir_node *node = rota_ir_node(ir, index);

	switch (node->def.op) {
	case ROTA_OP_ENTER:
		return join_frame(ir, index, &frames_by_name[node->def.operand]);
	case ROTA_OP_LOOP_COND:
		return note_loop_cond(ir, index);
	case ROTA_OP_EXIT:
	case ROTA_OP_NEXT_ITERATION:
		if (node->frame != ROTA_IR_ROOT)
			return ROTA_OK;
		return rota_fail(ir->err, ROTA_INVALID_ARGUMENT,
				 "%s belongs in a loop, but no Enter leads to '%s'",
				 rota_ops[node->def.op].name,
				 rota_ir_name(ir, rota_ir_source(ir, node, 0)));
	case ROTA_OP_SEND:
		if (node->frame == ROTA_IR_ROOT)
			return ROTA_OK;
		return rota_fail(
			ir->err, ROTA_INVALID_ARGUMENT,
			"'%s' is %s; take its last value from an Exit, or stream each with Emit",
			rota_ir_name(ir, rota_ir_source(ir, node, 0)),
			place_text(ir, node->frame).text);
	default:
		return ROTA_OK;
	}
}

static int assign_frame(struct rota_ir *ir, uint32_t index, uint32_t *frames_by_name)
{
	struct rota_ir_node *node = rota_ir_node(ir, index);
	const struct rota_ir_node *leader = leading_input(ir, node);

	if (!leader && node->def.input_count)
		return rota_fail(
			ir->err, ROTA_INVALID_ARGUMENT,
			"its inputs are all NextIterations; it needs a first value, from an Enter");
	node->frame = leader ? rota_ir_output_frame(ir, leader) : ROTA_IR_ROOT;

	int rc = check_inputs(ir, node, false);

	return rc ? rc : check_op(ir, index, frames_by_name);
}

/* What can be checked only once every node has a frame. */
static int check_later_nodes(const struct rota_ir *ir, const struct rota_ir_node *node)
{
	const struct rota_ir_node *member = rota_ir_node(ir, node->next_member);

	if (member->frame != node->frame)
		return rota_fail(ir->err, ROTA_INVALID_ARGUMENT,
				 "instance '%s' needs one frame, but this is %s, and '%s' is %s",
				 rota_graph_text(ir->graph, node->def.operand),
				 place_text(ir, node->frame).text, rota_ir_name(ir, member),
				 place_text(ir, member->frame).text);
	return node->def.op == ROTA_OP_MERGE ? check_inputs(ir, node, true) : ROTA_OK;
}

int rota_ir_find_frames(struct rota_ir *ir)
{
	const struct rota_ir_frame root = { .loop_cond = ROTA_PLAN_NONE };
	uint32_t *frames_by_name = calloc(ir->graph->names.keys.count, sizeof(*frames_by_name));
	int rc = ROTA_OK;

	if (!frames_by_name || !rota_array_push(&ir->frames, root))
		rc = rota_fail_memory(ir->err);
	for (size_t i = 0; !rc && i < ir->nodes.count; i++)
		rc = rota_ir_blame(ir, rota_ir_node(ir, ir->order[i]),
				   assign_frame(ir, ir->order[i], frames_by_name));
	for (uint32_t i = 0; !rc && i < ir->nodes.count; i++)
		rc = rota_ir_blame(ir, rota_ir_node(ir, i),
				   check_later_nodes(ir, rota_ir_node(ir, i)));
	free(frames_by_name);
	/* With the Enters in rings, this finds a loop that needs its own result. */
	return rc || !rota_ir_has_loops(ir) ? rc : rota_ir_sort(ir);
}
