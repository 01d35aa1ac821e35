/*
 * The loop that runs a step's ready nodes. It is compiled twice: once with plain countdowns, and
 * once with dead values and iterations.
 */
#include "executor/loop.h"
#include "executor/spread.h"

enum {
	SLICE_NODES = 128
};

/* What running one node needs, beside the step. */
struct visit {
	struct rota_firing firing;
	const struct rota_plan_node *node;
	const struct rota_binding *binding;
	struct rota_value **inputs;
	bool dead;
};

static ROTA_ALWAYS_INLINE void drop_inputs(struct rota_value **inputs, unsigned count)
{
	for (unsigned i = 0; i < count; i++)
		rota_drop_if_any(rota_take_slot(&inputs[i]));
}

/* Takes over @value. */
static ROTA_ALWAYS_INLINE int finish_node(struct rota_step *step, struct rota_iteration *iteration,
					  const struct rota_plan_node *node,
					  struct rota_value *value, bool dead, bool control_flow,
					  struct rota_error *err)
{
	if (control_flow)
		rota_spread(step, iteration, node, (struct rota_yield){ value, .dead = dead });
	else
		rota_count_down(step, node, value);
	rota_drop_if_any(value);
	return control_flow ? rota_iteration_retire_node(step, iteration, err) : ROTA_OK;
}

int rota_step_complete(struct rota_step *step, struct rota_firing firing, struct rota_value *value,
		       bool dead, struct rota_error *err)
{
	const struct rota_plan_node *node = &step->program->nodes[firing.node];

	step->awaited--;
	if (step->program->partition->control_flow)
		return finish_node(step, firing.iteration, node, value, dead, true, err);
	return finish_node(step, firing.iteration, node, value, dead, false, err);
}

static ROTA_ALWAYS_INLINE bool is_sole_and_inline(const struct rota_value *value)
{
	return value->references == 1 && value->storage == ROTA_STORAGE_INLINE;
}

static ROTA_ALWAYS_INLINE int run_small(const struct rota_program *program, struct visit visit,
					unsigned count, struct rota_value **out,
					struct rota_error *err)
{
	const struct rota_binding *binding = visit.binding;
	struct rota_value **inputs = visit.inputs;
	const struct rota_tensor *tensors[2] = { &inputs[0]->tensor, &inputs[count - 1]->tensor };
	struct rota_value *value;

	if ((binding->reusable & 1) && is_sole_and_inline(inputs[0])) {
		value = rota_take_slot(&inputs[0]);
	} else if (count > 1 && (binding->reusable & 2) && is_sole_and_inline(inputs[1])) {
		value = rota_take_slot(&inputs[1]);
	} else {
		value = rota_value_new(program->store);
		if (rota_unlikely(!value))
			return rota_fail_memory(err);
		value->tensor.spec = program->specs[visit.node->spec];
		value->tensor.size_bytes = binding->small_bytes;
	}
	*out = value;

	int rc = binding->kernel.launch(&binding->kernel, tensors, &value->tensor, err);

	drop_inputs(inputs, count);
	return rc;
}

static ROTA_COLD int fail_dead_output(const struct rota_program *program,
				      const struct rota_plan_node *node, struct rota_error *err)
{
	const struct rota_plan_port *outputs =
		rota_plan_items(program->plan, program->plan->outputs);

	return rota_fail(err, ROTA_INVALID_ARGUMENT,
			 "output '%s' is dead: it comes from a branch that was not taken",
			 rota_plan_text(program->plan, outputs[node->send.target].name));
}

static ROTA_ALWAYS_INLINE int run_send(struct rota_step *step, struct visit visit,
				       struct rota_error *err)
{
	struct rota_value *value = visit.node->input_count ? *visit.inputs : NULL;
	struct rota_link *link = visit.binding->link;
	struct rota_envelope envelope = step->envelope;

	envelope.target = visit.node->send.target;
	envelope.tag = visit.firing.iteration->tag;
	envelope.flags = visit.dead ? ROTA_FLAG_DEAD : 0;
	step->unsent -= !visit.firing.iteration->loop;
	if (!link) {
		if (visit.dead)
			return fail_dead_output(step->program, visit.node, err);
		link = step->client;
		/* The report rides on the last output, so the client waits for one line only. */
		if (!step->ready.count && !step->awaited && !step->unsent)
			envelope.flags = ROTA_FLAG_LAST;
	}

	int rc = rota_link_give(link, &envelope, value, err);

	step->reported = !rc && envelope.flags == ROTA_FLAG_LAST;
	drop_inputs(visit.inputs, visit.node->input_count);
	return rc;
}

static int complete_recv(struct rota_step *step, struct rota_firing firing,
			 struct rota_value *value, struct rota_error *err)
{
	bool dead = value->envelope.flags & ROTA_FLAG_DEAD;

	if (!value->tensor.spec.dtype) {
		rota_value_drop(value);
		value = NULL;
	}
	return rota_step_complete(step, firing, value, dead, err);
}

/* In a loop, the message and the iteration that wants it may come in either order. */
static int run_recv(struct rota_step *step, struct rota_firing firing, struct rota_error *err)
{
	struct rota_entry *entry =
		rota_table_probe(&step->table, firing.node, firing.iteration->tag);

	if (!entry)
		return rota_fail_memory(err);
	step->awaited++;
	if (entry->kind)
		return complete_recv(step, firing, rota_table_remove(&step->table, entry), err);
	rota_table_fill(&step->table, entry, ROTA_ENTRY_ITERATION, firing.iteration);
	return ROTA_OK;
}

int rota_step_receive(struct rota_step *step, struct rota_value *value, struct rota_error *err)
{
	struct rota_firing firing = { step->root, value->envelope.target };
	struct rota_entry *entry = NULL;

	if (firing.node < step->program->root.plan.node_count) {
		if (rota_likely(!step->root->pending[firing.node])) {
			step->root->pending[firing.node] = ROTA_PENDING_FIRED;
			return complete_recv(step, firing, value, err);
		}
	} else {
		entry = rota_table_probe(&step->table, firing.node, value->envelope.tag);
		if (!entry) {
			rota_value_drop(value);
			return rota_fail_memory(err);
		}
	}
	if (entry && entry->kind == ROTA_ENTRY_ITERATION) {
		firing.iteration = rota_table_remove(&step->table, entry);
		return complete_recv(step, firing, value, err);
	}
	if (entry && !entry->kind) {
		rota_table_fill(&step->table, entry, ROTA_ENTRY_VALUE, value);
		return ROTA_OK;
	}
	rota_value_drop(value);
	return rota_fail(err, ROTA_INTERNAL, "its value has arrived twice");
}

static ROTA_ALWAYS_INLINE void run_switch(struct rota_step *step, struct visit visit)
{
	struct rota_value *value = visit.inputs[0];
	bool taken = *(const uint8_t *)visit.inputs[1]->tensor.data;

	rota_spread(step, visit.firing.iteration, visit.node,
		    (struct rota_yield){ taken ? NULL : value, .second = taken ? value : NULL });
	drop_inputs(visit.inputs, 2);
}

static ROTA_ALWAYS_INLINE int run_merge(struct rota_step *step, struct visit visit,
					struct rota_error *err)
{
	static const struct rota_spec index_spec = { .dtype = ROTA_INT32 };
	struct rota_yield yield = { 0 };
	int32_t index = 0;

	while (index < visit.node->input_count && !visit.inputs[index])
		index++;
	yield.dead = index == visit.node->input_count;
	if (!yield.dead && visit.binding->yields_index) {
		const struct rota_tensor tensor = { &index, sizeof(index), index_spec };

		yield.second = rota_value_copy(step->program->store, NULL, &tensor, err);
		if (!yield.second)
			return ROTA_RESOURCE_EXHAUSTED;
	}
	/* Any other live input stays in its slot until the iteration ends. */
	yield.first = yield.dead ? NULL : rota_take_slot(&visit.inputs[index]);
	rota_spread(step, visit.firing.iteration, visit.node, yield);
	rota_drop_if_any(yield.first);
	rota_drop_if_any(yield.second);
	return ROTA_OK;
}

/* The node's one input, or NULL if the node is dead. */
static ROTA_ALWAYS_INLINE struct rota_value *take_if_live(struct visit visit)
{
	if (visit.dead)
		drop_inputs(visit.inputs, 1);
	return rota_take_slot(visit.inputs);
}

/* The nodes that spread their own outputs. */
static ROTA_ALWAYS_INLINE int run_control(struct rota_step *step, struct visit visit,
					  struct rota_error *err)
{
	struct rota_iteration *iteration = visit.firing.iteration;
	int rc = ROTA_OK;

	switch (visit.binding->action) {
	case ROTA_ACTION_SWITCH:
		run_switch(step, visit);
		break;
	case ROTA_ACTION_MERGE:
		rc = run_merge(step, visit, err);
		break;
	case ROTA_ACTION_ENTER:
		rc = rota_loop_enter(step, iteration, visit.node,
				     visit.node->input_count ? take_if_live(visit) : NULL, err);
		break;
	case ROTA_ACTION_EXIT:
		rc = rota_loop_exit(step, iteration, visit.node, take_if_live(visit), err);
		break;
	default:
		rc = rota_loop_continue(step, iteration, visit.node, take_if_live(visit), err);
		break;
	}
	return rc ? rc : rota_iteration_retire_node(step, iteration, err);
}

static ROTA_ALWAYS_INLINE int run_node(struct rota_step *step, struct visit visit,
				       bool control_flow, bool *heavy, struct rota_error *err)
{
	struct rota_iteration *iteration = visit.firing.iteration;
	struct rota_value *value = NULL;
	int rc = ROTA_OK;

	if (visit.dead && visit.binding->action < ROTA_ACTION_SEND) {
		drop_inputs(visit.inputs, visit.node->input_count);
		return finish_node(step, iteration, visit.node, NULL, true, true, err);
	}
	switch (visit.binding->action) {
	case ROTA_ACTION_SMALL_UNARY:
		rc = run_small(step->program, visit, 1, &value, err);
		break;
	case ROTA_ACTION_SMALL_BINARY:
		rc = run_small(step->program, visit, 2, &value, err);
		break;
	case ROTA_ACTION_KERNEL: {
		struct rota_value *output = NULL;

		rc = rota_step_compute(step, visit.firing.node, visit.inputs, &output, heavy, err);
		drop_inputs(visit.inputs, visit.node->input_count);
		value = output;
		break;
	}
	case ROTA_ACTION_CONST:
		value = visit.binding->constant;
		value->references++;
		break;
	case ROTA_ACTION_FORWARD:
		value = visit.node->input_count ? rota_take_slot(visit.inputs) : NULL;
		break;
	case ROTA_ACTION_TRIGGER:
		break;
	case ROTA_ACTION_SEND:
		rc = run_send(step, visit, err);
		break;
	case ROTA_ACTION_RECV:
		return run_recv(step, visit.firing, err);
	case ROTA_ACTION_ALL_REDUCE:
		*heavy = true;
		return rota_step_reduce(step, visit.firing, take_if_live(visit), err);
	case ROTA_ACTION_ON_DEVICE:
		*heavy = true;
		return rota_step_run_on_device(step, visit.firing, err);
	case ROTA_ACTION_REDUCE_ON_DEVICE:
		*heavy = true;
		return rota_step_reduce_on_device(step, visit.firing, take_if_live(visit), err);
	case ROTA_ACTION_EMIT:
		return rota_step_emit(step, visit.firing, err);
	default:
		if (!control_flow)
			__builtin_unreachable();
		return run_control(step, visit, err);
	}
	if (rota_likely(!rc))
		return finish_node(step, iteration, visit.node, value, false, control_flow, err);
	rota_drop_if_any(value);
	return rc;
}

static ROTA_ALWAYS_INLINE void run_slice(struct rota_step *step, bool control_flow)
{
	const struct rota_plan_node *nodes = step->program->nodes;
	const struct rota_binding *bindings = step->program->bindings;
	struct rota_error err;
	bool heavy = false;

	for (unsigned left = SLICE_NODES; left && step->ready.count && !heavy; left--) {
		const struct rota_firing *top = &step->ready.items[--step->ready.count];
		struct rota_iteration *iteration = control_flow ? top->iteration : step->root;
		const uint32_t index = top->node;
		const struct visit visit = {
			.firing = { iteration, index },
			.node = &nodes[index],
			.binding = &bindings[index],
			.inputs = &iteration->slots[nodes[index].first_slot],
			.dead = control_flow && (iteration->pending[index - iteration->first_node] &
						 ROTA_PENDING_DEAD),
		};

		if (rota_unlikely(run_node(step, visit, control_flow, &heavy, &err))) {
			rota_program_locate(step->program, index, &err);
			rota_step_abort(step, &err);
			return;
		}
	}
	if (!step->ready.count)
		rota_step_rest(step);
}

void rota_step_run(struct rota_step *step)
{
	if (step->program->partition->control_flow)
		run_slice(step, true);
	else
		run_slice(step, false);
}
