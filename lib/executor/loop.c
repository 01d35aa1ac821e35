#include "executor/loop.h"

#include <stdlib.h>

#include "executor/spread.h"

#define EXITED UINT64_MAX

enum continuation {
	CONTINUED_DEAD = 1 << 0,
	CONTINUED_LIVE = 1 << 1,
};

static const char *name_of(const struct rota_step *step, const struct rota_loop *loop)
{
	return rota_plan_text(step->program->plan, loop->frame->plan.name);
}

static bool spans_partitions(const struct rota_frame *frame)
{
	return frame->plan.senders.count || frame->plan.receivers.count;
}

static uint64_t instance_id(uint64_t parent_tag, uint32_t frame_number)
{
	uint64_t id = parent_tag;

	for (int round = 0; round < 2; round++) {
		id = (id ^ (id >> 31)) * UINT64_C(0xbf58476d1ce4e5b9) + frame_number + 1;
		id = (id ^ (id >> 29)) * UINT64_C(0x94d049bb133111eb);
	}
	return id ^ (id >> 32);
}

static struct rota_loop *take_loop(struct rota_frame *frame)
{
	const struct rota_plan_frame *plan = &frame->plan;
	size_t kept_count = frame->constants.count + plan->enter_count + plan->next_count;
	size_t word_count = plan->exits.count + plan->receivers.count;
	struct rota_loop *loop = frame->spare_loops;

	if (loop)
		frame->spare_loops = loop->next;
	else
		loop = malloc(sizeof(*loop) + kept_count * sizeof(struct rota_kept_output) +
			      word_count * sizeof(uint64_t));
	if (!loop)
		return NULL;

	struct rota_kept_output *kept = (void *)(loop + 1);
	uint64_t *words = (void *)(kept + kept_count);

	*loop = (struct rota_loop){
		.frame = frame,
		.credited = plan->receivers.count ? 0 : UINT64_MAX / 2,
		.enters_left = plan->enter_count,
		.constants = kept,
		.held = kept + kept_count - plan->next_count,
		.exits = words,
		.credits = words + plan->exits.count,
	};
	memset(words, 0, word_count * sizeof(uint64_t));
	return loop;
}

static void drop_kept(struct rota_kept_output *kept, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		rota_drop_if_any(kept[i].value);
}

static void free_loop(struct rota_step *step, struct rota_loop *loop)
{
	struct rota_entry *entry = rota_table_find(&step->table, ROTA_PLAN_NONE, loop->id);

	if (entry)
		rota_table_remove(&step->table, entry);
	*loop->link = loop->next;
	if (loop->next)
		loop->next->link = loop->link;
	if (spans_partitions(loop->frame))
		step->awaited--;
	else
		step->local_loops -= !loop->enters_left;
	drop_kept(loop->constants, loop->constant_count);
	drop_kept(loop->held, loop->held_count);
	loop->next = loop->frame->spare_loops;
	loop->frame->spare_loops = loop;
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than the loops nest, which the compiler limits */
void rota_loops_discard(struct rota_step *step, struct rota_iteration *iteration)
{
	while (iteration->inner_loops) {
		struct rota_loop *loop = iteration->inner_loops;

		while (loop->oldest) {
			struct rota_iteration *oldest = loop->oldest;

			loop->oldest = oldest->next;
			rota_loops_discard(step, oldest);
			rota_iteration_free(step, loop->frame, oldest);
		}
		free_loop(step, loop);
	}
}

/* Takes over @value. */
static ROTA_ALWAYS_INLINE void feed(struct rota_step *step, struct rota_iteration *iteration,
				    const struct rota_plan_node *node, struct rota_value *value,
				    bool ends_merge)
{
	rota_spread(step, iteration, node,
		    (struct rota_yield){ value, .dead = !value, .ends_merge = ends_merge });
}

static ROTA_ALWAYS_INLINE void feed_constant(struct rota_step *step,
					     struct rota_iteration *iteration,
					     struct rota_kept_output constant)
{
	if (constant.value)
		constant.value->references++;
	feed(step, iteration, constant.node, constant.value, false);
}

static int begin_iteration(struct rota_step *step, struct rota_loop *loop, struct rota_error *err)
{
	struct rota_iteration *iteration = rota_iteration_new(step, loop->frame);

	if (!iteration)
		return rota_fail_memory(err);
	iteration->loop = loop;
	iteration->tag = loop->id + loop->begun++;
	*(loop->oldest ? &loop->newest->next : &loop->oldest) = iteration;
	loop->newest = iteration;
	for (uint32_t i = 0; i < loop->constant_count; i++)
		feed_constant(step, iteration, loop->constants[i]);
	return ROTA_OK;
}

static int begin_loop(struct rota_step *step, struct rota_iteration *parent,
		      struct rota_frame *frame, struct rota_entry *entry, struct rota_error *err)
{
	struct rota_loop *loop = take_loop(frame);

	if (!loop)
		return rota_fail_memory(err);
	for (size_t i = 0; i < frame->constants.count; i++) {
		uint32_t index = frame->constants.items[i];
		struct rota_value *value = step->program->bindings[index].constant;

		value->references++;
		loop->constants[loop->constant_count++] =
			(struct rota_kept_output){ &step->program->nodes[index], value };
	}
	loop->parent = parent;
	loop->id = entry->tag;
	loop->link = &parent->inner_loops;
	loop->next = parent->inner_loops;
	if (loop->next)
		loop->next->link = &loop->next;
	parent->inner_loops = loop;
	parent->outstanding++;
	/* It may need only credit, for which no node waits. */
	step->awaited += spans_partitions(frame);
	step->turn.looping = true;
	rota_table_fill(&step->table, entry, ROTA_ENTRY_LOOP, loop);
	return begin_iteration(step, loop, err);
}

/* The instance of @frame in @parent, begun if need be. A parent may have thousands of loops. */
static int find_loop(struct rota_step *step, struct rota_iteration *parent,
		     struct rota_frame *frame, struct rota_loop **out, struct rota_error *err)
{
	*out = parent->inner_loops;
	if (*out && (*out)->frame == frame)
		return ROTA_OK;

	struct rota_entry *entry = rota_table_probe(&step->table, ROTA_PLAN_NONE,
						    instance_id(parent->tag, frame->plan.number));

	if (!entry)
		return rota_fail_memory(err);

	int rc = entry->kind ? ROTA_OK : begin_loop(step, parent, frame, entry, err);

	*out = entry->item;
	return rc;
}

int rota_loop_enter(struct rota_step *step, struct rota_iteration *parent,
		    const struct rota_plan_node *node, struct rota_value *value,
		    struct rota_error *err)
{
	struct rota_frame *frame = &step->program->frames[node->enter.frame];
	struct rota_loop *loop;
	int rc = find_loop(step, parent, frame, &loop, err);

	if (rc) {
		rota_drop_if_any(value);
		return rc;
	}
	/* The first iteration stays until every Enter has run, and so do all that follow it. */
	if (node->enter.constant) {
		loop->constants[loop->constant_count++] = (struct rota_kept_output){ node, value };
		for (struct rota_iteration *each = loop->oldest; each; each = each->next)
			feed_constant(step, each, (struct rota_kept_output){ node, value });
	} else {
		feed(step, loop->oldest, node, value, true);
	}
	if (--loop->enters_left == 0) {
		step->local_loops += !spans_partitions(frame);
		rota_loop_make_due(step, loop);
	}
	return ROTA_OK;
}

int rota_loop_exit(struct rota_step *step, struct rota_iteration *iteration,
		   const struct rota_plan_node *node, struct rota_value *value,
		   struct rota_error *err)
{
	struct rota_loop *loop = iteration->loop;
	uint64_t *state = &loop->exits[node->exit.index];
	bool again = *state == EXITED;

	if (!value) {
		if (!again && iteration == loop->newest)
			*state = loop->begun;
		return ROTA_OK;
	}
	*state = EXITED;
	if (!again) {
		feed(step, loop->parent, node, value, false);
		return ROTA_OK;
	}
	rota_value_drop(value);
	return rota_fail(err, ROTA_INVALID_ARGUMENT, "it is live in two iterations of loop '%s'",
			 name_of(step, loop));
}

static bool may_begin_iteration(const struct rota_loop *loop)
{
	return loop->begun - loop->finished < loop->frame->plan.parallel_iterations &&
	       loop->begun < loop->credited + loop->frame->plan.parallel_iterations;
}

int rota_loop_continue(struct rota_step *step, struct rota_iteration *iteration,
		       const struct rota_plan_node *node, struct rota_value *value,
		       struct rota_error *err)
{
	struct rota_loop *loop = iteration->loop;
	struct rota_iteration *next = iteration->next;
	int rc = ROTA_OK;

	iteration->continuations |= value ? CONTINUED_LIVE : CONTINUED_DEAD;
	/* Part of the next iteration would never run, and other workers would wait for it. */
	if (iteration->continuations == (CONTINUED_LIVE | CONTINUED_DEAD) &&
	    spans_partitions(loop->frame))
		rc = rota_fail(err, ROTA_INVALID_ARGUMENT,
			       "the step can never finish: loop '%s' spans workers, and only some "
			       "of its variables go on to the next iteration",
			       name_of(step, loop));
	if (!value)
		return rc;
	if (!rc && !next) {
		if (loop->held_count || !may_begin_iteration(loop)) {
			loop->held[loop->held_count++] = (struct rota_kept_output){ node, value };
			return ROTA_OK;
		}
		rc = begin_iteration(step, loop, err);
		next = loop->newest;
	}
	if (rc)
		rota_value_drop(value);
	else
		feed(step, next, node, value, false);
	return rc;
}

static int release_held(struct rota_step *step, struct rota_loop *loop, struct rota_error *err)
{
	int rc = begin_iteration(step, loop, err);

	if (rc)
		return rc;
	for (uint32_t i = 0; i < loop->held_count; i++)
		feed(step, loop->newest, loop->held[i].node, loop->held[i].value, false);
	loop->held_count = 0;
	return ROTA_OK;
}

/* Half a window at a time: the senders then seldom wait, and never for good. */
static int give_credit(struct rota_step *step, struct rota_loop *loop, struct rota_error *err)
{
	const struct rota_plan_frame *plan = &loop->frame->plan;
	const uint32_t *senders = rota_plan_items(step->program->plan, plan->senders);
	int rc = ROTA_OK;

	if (!plan->senders.count || ++loop->uncredited < (plan->parallel_iterations + 1) / 2)
		return ROTA_OK;

	struct rota_envelope envelope = step->envelope;

	envelope.kind = ROTA_MESSAGE_LOOP_CREDIT;
	envelope.target = loop->uncredited;
	envelope.tag = loop->id;
	loop->uncredited = 0;
	for (size_t i = 0; !rc && i < plan->senders.count; i++)
		rc = rota_link_send(step->program->links[senders[i]], &envelope, NULL, err);
	return rc;
}

static int finish_iterations(struct rota_step *step, struct rota_loop *loop, struct rota_error *err)
{
	int rc = ROTA_OK;

	while (!rc) {
		struct rota_iteration *oldest = loop->oldest;

		if (loop->held_count && may_begin_iteration(loop)) {
			rc = release_held(step, loop, err);
		} else if (oldest && !oldest->outstanding && !loop->enters_left) {
			loop->oldest = oldest->next;
			loop->finished++;
			rota_iteration_free(step, loop->frame, oldest);
			rc = give_credit(step, loop, err);
		} else {
			break;
		}
	}
	return rc;
}

static int end_loop(struct rota_step *step, struct rota_loop *loop, struct rota_error *err)
{
	const struct rota_program *program = step->program;
	const uint32_t *exits = rota_plan_items(program->plan, loop->frame->plan.exits);

	for (size_t i = 0; i < loop->frame->plan.exits.count; i++) {
		const struct rota_plan_node *node = &program->nodes[exits[i]];

		if (loop->exits[i] == loop->begun) {
			feed(step, loop->parent, node, NULL, false);
		} else if (loop->exits[i] != EXITED && node->edge_count &&
			   program->plan->partitions.count > 1) {
			/* A worker on its own just ends, and names any output that is missing. */
			return rota_fail(
				err, ROTA_INVALID_ARGUMENT,
				"the step can never finish: loop '%s' ended without running Exit "
				"'%s'",
				name_of(step, loop),
				rota_plan_text(program->plan,
					       rota_program_detail(program, exits[i])->name));
		}
	}
	rota_iteration_retire(step, loop->parent);
	free_loop(step, loop);
	return ROTA_OK;
}

int rota_loop_advance(struct rota_step *step, struct rota_error *err)
{
	struct rota_loop *loop = step->due_loops;

	step->due_loops = loop->next_due;
	loop->is_due = false;

	int rc = finish_iterations(step, loop, err);

	if (!rc && !loop->oldest && !loop->held_count)
		rc = end_loop(step, loop, err);
	if (step->held.count)
		rota_step_release_held(step);
	return rc;
}

void rota_loop_credit(struct rota_step *step, const struct rota_link *from,
		      const struct rota_envelope *envelope)
{
	const struct rota_entry *entry =
		rota_table_find(&step->table, ROTA_PLAN_NONE, envelope->tag);

	if (!entry) /* it has ended here */
		return;

	struct rota_loop *loop = entry->item;
	const struct rota_plan_array all = loop->frame->plan.receivers;
	const uint32_t *receivers = rota_plan_items(step->program->plan, all);

	loop->credited = UINT64_MAX;
	for (size_t i = 0; i < all.count; i++) {
		if (step->program->links[receivers[i]] == from)
			loop->credits[i] += envelope->target;
		loop->credited = ROTA_LESSER(loop->credited, loop->credits[i]);
	}
	if (loop->held_count)
		rota_loop_make_due(step, loop);
}

/* NOLINTNEXTLINE(misc-no-recursion): as above */
int rota_loops_check_stuck(const struct rota_step *step, const struct rota_iteration *iteration,
			   struct rota_error *err)
{
	int rc = ROTA_OK;

	for (const struct rota_loop *loop = iteration->inner_loops; loop && !rc;
	     loop = loop->next) {
		if (!spans_partitions(loop->frame) && !loop->enters_left)
			return rota_fail(
				err, ROTA_INVALID_ARGUMENT,
				"the step can never finish: inside loop '%s', only some of "
				"another loop's Enters run",
				name_of(step, loop));
		/* In later iterations an Emit may just be waiting for its turn. */
		if (spans_partitions(loop->frame) && loop->oldest)
			rc = rota_loops_check_stuck(step, loop->oldest, err);
	}
	return rc;
}
