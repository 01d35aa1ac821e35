/*
 * Loops: the instances of frames, and their iterations.
 *
 * An instance's id is a hash of its parent iteration's tag and its frame, and an iteration's tag
 * is that id plus its number, so workers agree on both without talking. A worker begins an
 * iteration only while it has fewer than parallel_iterations unfinished, and is no further than
 * that ahead of any worker that the loop sends to. So a loop runs in constant memory.
 */
#ifndef ROTA_EXECUTOR_LOOP_H
#define ROTA_EXECUTOR_LOOP_H

#include "executor/step.h"

/* The output of a constant Enter, or of a NextIteration whose iteration may not begin yet. */
struct rota_kept_output {
	const struct rota_plan_node *node;
	struct rota_value *value; /* NULL if it is dead */
};

struct rota_loop {
	struct rota_frame *frame;
	struct rota_iteration *parent;
	struct rota_loop *next;	 /* among the parent's, or the spare ones */
	struct rota_loop **link; /* what points to it among the parent's */
	uint64_t id;
	struct rota_iteration *oldest; /* NULL if all that have begun have finished */
	struct rota_iteration *newest;
	uint64_t begun;
	uint64_t finished;
	uint64_t credited; /* every receiver has finished this many */
	uint32_t enters_left;
	uint32_t uncredited; /* finished, but the senders have not been told */
	uint32_t constant_count;
	uint32_t held_count;
	bool is_due;
	struct rota_loop *next_due;
	/* These lie after it. */
	struct rota_kept_output *constants;
	struct rota_kept_output *held;
	uint64_t *exits;   /* for each, how many had begun when it was last dead; or all ones */
	uint64_t *credits; /* for each receiver */
};

/* Each takes over @value, the node's input, which is NULL if the node is dead. */
int rota_loop_enter(struct rota_step *step, struct rota_iteration *parent,
		    const struct rota_plan_node *node, struct rota_value *value,
		    struct rota_error *err);
int rota_loop_exit(struct rota_step *step, struct rota_iteration *iteration,
		   const struct rota_plan_node *node, struct rota_value *value,
		   struct rota_error *err);
int rota_loop_continue(struct rota_step *step, struct rota_iteration *iteration,
		       const struct rota_plan_node *node, struct rota_value *value,
		       struct rota_error *err);

/*
 * Finishes the iterations that are over in the step's first due loop, and begins those that were
 * held. It waits until no node is ready, so that it never delays a message to another worker.
 */
int rota_loop_advance(struct rota_step *step, struct rota_error *err);

static ROTA_ALWAYS_INLINE void rota_loop_make_due(struct rota_step *step, struct rota_loop *loop)
{
	if (loop->is_due)
		return;
	loop->is_due = true;
	loop->next_due = step->due_loops;
	step->due_loops = loop;
}

/* No earlier iteration is left, of its loop or of any around it. */
static inline bool rota_iteration_is_oldest(const struct rota_iteration *iteration)
{
	for (; iteration->loop; iteration = iteration->loop->parent)
		if (iteration != iteration->loop->oldest)
			return false;
	return true;
}

/* A node of @iteration is done, or a loop inside it. */
static ROTA_ALWAYS_INLINE void rota_iteration_retire(struct rota_step *step,
						     struct rota_iteration *iteration)
{
	if (--iteration->outstanding == 0 && iteration->loop)
		rota_loop_make_due(step, iteration->loop);
}

void rota_loop_credit(struct rota_step *step, const struct rota_link *from,
		      const struct rota_envelope *envelope);

/* With nothing ready or awaited locally: fails if a loop on this worker alone can never end. */
int rota_loops_check_stuck(const struct rota_step *step, const struct rota_iteration *iteration,
			   struct rota_error *err);

/* Frees the loops inside @iteration, as they stand. */
void rota_loops_discard(struct rota_step *step, struct rota_iteration *iteration);

#endif
