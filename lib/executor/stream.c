/*
 * Nodes that run in the order of their iterations: Emits, whose values go to the client while the
 * step runs, and stages with state. One that is ready before its turn is held, and readied again.
 */
#include "executor/loop.h"
#include "executor/spread.h"

static bool may_run(const struct rota_step *step, struct rota_firing firing)
{
	return rota_iteration_is_oldest(firing.iteration) &&
	       (step->stream_credit || step->program->nodes[firing.node].op != ROTA_OP_EMIT);
}

int rota_step_hold(struct rota_step *step, struct rota_firing firing, struct rota_error *err)
{
	step->awaited++;
	return rota_array_push(&step->held, firing) ? ROTA_OK : rota_fail_memory(err);
}

int rota_step_emit(struct rota_step *step, struct rota_firing firing, struct rota_error *err)
{
	const struct rota_plan_node *node = &step->program->nodes[firing.node];
	struct rota_envelope envelope = step->envelope;

	if (!may_run(step, firing))
		return rota_step_hold(step, firing, err);
	step->awaited++;

	struct rota_value *value = rota_take_slot(&firing.iteration->slots[node->first_slot]);

	envelope.kind = ROTA_MESSAGE_STREAM;
	envelope.target = node->emit.stream;
	step->stream_credit--;

	int rc = rota_link_send(step->client, &envelope, value, err);

	if (rc) {
		rota_value_drop(value);
		return rc;
	}
	rota_step_complete(step, firing, value, false);
	return ROTA_OK;
}

void rota_step_release_held(struct rota_step *step)
{
	for (size_t i = step->held.count; i--;) {
		struct rota_firing firing = step->held.items[i];

		if (!may_run(step, firing))
			continue;
		step->held.items[i] = step->held.items[--step->held.count];
		step->awaited--;
		rota_step_push(step, firing.iteration, firing.node);
	}
}
