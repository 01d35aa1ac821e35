/*
 * The loop that runs a step's ready nodes. It is compiled with plain countdowns, and again with
 * dead values and iterations; and each of those once more to be traced, so that they need not ask.
 *
 * The last node that a node makes ready runs next, without passing through the stack. Such a run
 * of nodes counts as one in its iteration's outstanding work, until it ends or awaits something.
 */
#include "executor/loop.h"
#include "executor/spread.h"
#include "executor/stage/stages.h"

enum {
	SLICE_NODES = 256
};

/* In place of the next node of a run. ROTA_PLAN_NONE is for one that has simply ended. */
#define AWAITING (ROTA_PLAN_NONE - 1)
#define FAILED (ROTA_PLAN_NONE - 2)

struct slice {
	const struct rota_plan_node *nodes;
	const struct rota_binding *bindings;
	unsigned nodes_left;
	uint32_t index; /* of the last node that ran */
	bool is_traced;
};

/* One node being run. */
struct visit {
	struct rota_step *step;
	struct rota_iteration *iteration;
	uint32_t index;
	const struct rota_plan_node *node;
	const struct rota_binding *binding;
	struct rota_value **inputs;
	bool dead;
	bool control_flow;
	struct rota_error *err;
};

static ROTA_ALWAYS_INLINE void drop_inputs(struct rota_value **inputs, unsigned count)
{
	for (unsigned i = 0; i < count; i++)
		rota_drop_if_any(rota_take_slot(&inputs[i]));
}

static ROTA_ALWAYS_INLINE uint32_t yield(struct visit visit, struct rota_yield what)
{
	return rota_pass_on(visit.step, visit.iteration, visit.node, what, visit.control_flow);
}

static ROTA_ALWAYS_INLINE uint32_t yield_value(struct visit visit, struct rota_value *value)
{
	return yield(visit, (struct rota_yield){ .first = value });
}

static ROTA_ALWAYS_INLINE uint32_t yield_unless(int rc, struct visit visit,
						struct rota_value *value)
{
	if (rota_likely(!rc))
		return yield_value(visit, value);
	rota_drop_if_any(value);
	return FAILED;
}

/* For the nodes that finish by rota_step_complete(), which they may have called already. */
static ROTA_ALWAYS_INLINE uint32_t awaiting_unless(int rc)
{
	return rc ? FAILED : AWAITING;
}

static void trace_node(const struct rota_step *step, enum rota_trace_kind kind,
		       const struct rota_iteration *iteration, uint32_t node)
{
	rota_trace(step->program->tracing, .kind = kind,
		   ROTA_TRACE_STEP(step->envelope.step, step->envelope.plan), .node = node,
		   .tag = iteration->tag,
		   .amount =
			   iteration->loop ? (uint32_t)(iteration->tag - iteration->loop->id) : 0);
}

void rota_step_complete(struct rota_step *step, struct rota_firing firing, struct rota_value *value,
			bool dead)
{
	const struct rota_plan_node *node = &step->program->nodes[firing.node];
	const struct rota_yield what = { value, .dead = dead };
	bool control_flow = step->program->partition->control_flow;
	uint32_t next = control_flow ? rota_pass_on(step, firing.iteration, node, what, true)
				     : rota_pass_on(step, firing.iteration, node, what, false);

	if (rota_unlikely(step->program->tracing->next))
		trace_node(step, ROTA_TRACE_COMPLETE, firing.iteration, firing.node);
	step->awaited--;
	if (next != ROTA_PLAN_NONE)
		rota_step_push(step, firing.iteration, next);
	else if (control_flow)
		rota_iteration_retire(step, firing.iteration);
}

static ROTA_ALWAYS_INLINE struct rota_value *new_small_output(struct visit visit)
{
	const struct rota_program *program = visit.step->program;
	struct rota_value *value = rota_value_new(program->store);

	if (rota_unlikely(!value)) {
		(void)rota_fail_memory(visit.err);
		return NULL;
	}
	value->tensor.spec = program->specs[visit.node->spec];
	value->tensor.size_bytes = visit.binding->small_bytes;
	return value;
}

static ROTA_ALWAYS_INLINE uint32_t run_small(struct visit visit, unsigned count,
					     struct slice *slice)
{
	const struct rota_binding *binding = visit.binding;
	struct rota_value *first = visit.inputs[0], *second = visit.inputs[count - 1];
	const struct rota_tensor *tensors[2];
	struct rota_value *value;

	if ((binding->reusable & 1) && first->references == 1)
		value = first;
	else if (count > 1 && (binding->reusable & 2) && second->references == 1)
		value = second;
	else if (rota_unlikely(!(value = new_small_output(visit))))
		return FAILED;
	for (unsigned i = 0; i < count; i++)
		tensors[i] = &rota_take_slot(&visit.inputs[i])->tensor;

	int rc = binding->kernel.launch(&binding->kernel, tensors, &value->tensor, visit.err);

	if (first != value)
		rota_value_drop(first);
	if (count > 1 && second != value)
		rota_value_drop(second);
	/* Such nodes need no slot and no count: the value stays in hand. */
	for (tensors[0] = &value->tensor;
	     !slice->is_traced && binding->feeds_next && !rc && slice->nodes_left > 1;) {
		binding++;
		visit.node++;
		slice->index++;
		slice->nodes_left--;
		rc = binding->kernel.launch(&binding->kernel, tensors, &value->tensor, visit.err);
	}
	return yield_unless(rc, visit, value);
}

static ROTA_ALWAYS_INLINE uint32_t run_kernel(struct visit visit, struct slice *slice)
{
	struct rota_value *value = NULL;
	bool heavy = false;
	int rc =
		rota_step_compute(visit.step, visit.index, visit.inputs, &value, &heavy, visit.err);

	drop_inputs(visit.inputs, visit.node->input_count);
	if (heavy) {
		slice->nodes_left = 1;
		visit.step->executor->was_heavy = true;
	}
	return yield_unless(rc, visit, value);
}

static ROTA_ALWAYS_INLINE uint32_t run_switch(struct visit visit)
{
	struct rota_value *value = rota_take_slot(&visit.inputs[0]);
	struct rota_value *predicate = rota_take_slot(&visit.inputs[1]);
	bool taken = *(const uint8_t *)predicate->tensor.data;

	rota_value_drop(predicate);
	if (taken)
		return yield(visit, (struct rota_yield){ .second = value, .has_second = true });
	return yield(visit, (struct rota_yield){ .first = value, .has_second = true });
}

/* Any other live input stays in its slot until the iteration ends. */
static ROTA_ALWAYS_INLINE uint32_t run_merge(struct visit visit)
{
	int32_t index = 0;

	while (!visit.inputs[index])
		if (++index == visit.node->input_count)
			return yield(visit, (struct rota_yield){ .dead = true });
	if (rota_likely(!visit.binding->yields_index))
		return yield_value(visit, rota_take_slot(&visit.inputs[index]));

	const struct rota_tensor tensor = { &(int32_t){ index },
					    sizeof(index),
					    { .dtype = ROTA_INT32 } };
	struct rota_value *second =
		rota_value_copy(visit.step->program->store, NULL, &tensor, visit.err);

	if (!second)
		return FAILED;
	return yield(visit, (struct rota_yield){ rota_take_slot(&visit.inputs[index]), second,
						 .has_second = true });
}

/* The node's one input, or NULL if the node is dead or has none. */
static ROTA_ALWAYS_INLINE struct rota_value *take_if_live(struct visit visit)
{
	if (!visit.node->input_count)
		return NULL;
	if (visit.dead)
		drop_inputs(visit.inputs, 1);
	return rota_take_slot(visit.inputs);
}

/* For the nodes that yield into another iteration. */
static ROTA_ALWAYS_INLINE uint32_t cross(struct visit visit, __typeof__(rota_loop_enter) *action)
{
	if (!visit.control_flow)
		__builtin_unreachable();
	return action(visit.step, visit.iteration, visit.node, take_if_live(visit), visit.err)
		       ? FAILED
		       : ROTA_PLAN_NONE;
}

/* Returns the next node of the run. */
static ROTA_ALWAYS_INLINE uint32_t run_node(struct visit visit, struct slice *slice)
{
	const struct rota_firing firing = { visit.iteration, visit.index };
	const enum rota_action action = visit.binding->action;
	struct rota_step *step = visit.step;

	if (visit.dead && action < ROTA_ACTION_SEND) {
		drop_inputs(visit.inputs, visit.node->input_count);
		return yield(visit, (struct rota_yield){ .dead = true });
	}
	if (action == ROTA_ACTION_SMALL_UNARY)
		return run_small(visit, 1, slice);
	switch (action) {
	case ROTA_ACTION_SMALL_BINARY:
		return run_small(visit, 2, slice);
	case ROTA_ACTION_KERNEL:
		return run_kernel(visit, slice);
	case ROTA_ACTION_CONST:
		visit.binding->constant->references++;
		return yield_value(visit, visit.binding->constant);
	case ROTA_ACTION_FORWARD:
	case ROTA_ACTION_TRIGGER:
		return yield_value(visit,
				   visit.node->input_count ? rota_take_slot(visit.inputs) : NULL);
	case ROTA_ACTION_SEND:
		return rota_step_send(step, firing, visit.dead, visit.err) ? FAILED
									   : ROTA_PLAN_NONE;
	case ROTA_ACTION_RECV:
		return awaiting_unless(rota_step_await_value(step, firing, visit.err));
	case ROTA_ACTION_COLLECTIVE:
		slice->nodes_left = 1;
		return awaiting_unless(rota_step_exchange(step, firing, take_if_live(visit),
							  visit.dead, visit.err));
	case ROTA_ACTION_ON_DEVICE:
		slice->nodes_left = 1;
		return awaiting_unless(rota_step_run_on_device(step, firing, visit.err));
	case ROTA_ACTION_COLLECTIVE_ON_DEVICE:
		slice->nodes_left = 1;
		return awaiting_unless(
			rota_step_vote(step, firing, take_if_live(visit), visit.dead, visit.err));
	case ROTA_ACTION_STAGE:
		return awaiting_unless(rota_step_enter_stage(step, firing, visit.dead, visit.err));
	case ROTA_ACTION_EMIT:
		return awaiting_unless(rota_step_emit(step, firing, visit.err));
	case ROTA_ACTION_SWITCH:
		return visit.control_flow ? run_switch(visit) : FAILED;
	case ROTA_ACTION_MERGE:
		return visit.control_flow ? run_merge(visit) : FAILED;
	case ROTA_ACTION_ENTER:
		return cross(visit, rota_loop_enter);
	case ROTA_ACTION_EXIT:
		return cross(visit, rota_loop_exit);
	case ROTA_ACTION_NEXT_ITERATION:
		return cross(visit, rota_loop_continue);
	default:
		__builtin_unreachable();
	}
}

/* Runs the node on top of the stack, and those that follow from it. False if one fails. */
static ROTA_ALWAYS_INLINE bool run_from_top(struct rota_step *step, struct slice *slice,
					    bool control_flow, struct rota_error *err)
{
	const struct rota_firing *top = &step->ready.items[--step->ready.count];
	struct rota_iteration *iteration = top->iteration;
	uint32_t next = top->node;

	do {
		const struct visit visit = {
			.step = step,
			.iteration = iteration,
			.index = next,
			.node = &slice->nodes[next],
			.binding = &slice->bindings[next],
			.inputs = &iteration->slots[slice->nodes[next].first_slot],
			.dead = control_flow && rota_is_dead(iteration, next),
			.control_flow = control_flow,
			.err = err,
		};

		slice->index = next;
		if (slice->is_traced)
			trace_node(step, ROTA_TRACE_NODE, iteration, next);
		next = run_node(visit, slice);
	} while (--slice->nodes_left && next < FAILED);
	if (next < FAILED)
		rota_step_push(step, iteration, next);
	else if (control_flow && next == ROTA_PLAN_NONE)
		rota_iteration_retire(step, iteration);
	return next != FAILED;
}

static ROTA_ALWAYS_INLINE void run_slice(struct rota_step *step, bool control_flow, bool is_traced)
{
	struct slice slice = { step->program->nodes, step->program->bindings,
			       .nodes_left = SLICE_NODES, .is_traced = is_traced };
	struct rota_error err;

	for (;;) {
		if (step->ready.count) {
			if (rota_unlikely(!run_from_top(step, &slice, control_flow, &err))) {
				rota_program_locate(step->program, slice.index, &err);
				break;
			}
			if (!slice.nodes_left && rota_step_has_work(step))
				return;
		} else if (!control_flow || !step->due_loops) {
			rota_step_rest(step);
			return;
		} else if (rota_unlikely(rota_loop_advance(step, &err))) {
			break;
		}
	}
	rota_step_abort(step, &err);
}

static __attribute__((noinline)) void run_countdowns(struct rota_step *step)
{
	run_slice(step, false, false);
}

static __attribute__((noinline)) void run_control_flow(struct rota_step *step)
{
	run_slice(step, true, false);
}

static __attribute__((noinline)) void run_traced(struct rota_step *step)
{
	struct rota_tracing *tracing = step->program->tracing;

	if (step->program->partition->control_flow)
		run_slice(step, true, true);
	else
		run_slice(step, false, true);
	rota_trace(tracing, .kind = ROTA_TRACE_PAUSE);
}

void rota_step_run(struct rota_step *step)
{
	if (rota_unlikely(step->program->tracing->next))
		run_traced(step);
	else if (step->program->partition->control_flow)
		run_control_flow(step);
	else
		run_countdowns(step);
}
