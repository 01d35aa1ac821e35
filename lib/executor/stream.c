/* Emit: values that go to the client while the step runs, in the order of their iterations. */
#include "executor/loop.h"
#include "executor/spread.h"

/* No earlier iteration is left, of its loop or of any around it. */
static bool may_emit(const struct rota_step *step, const struct rota_iteration *iteration)
{
	for (; iteration->loop; iteration = iteration->loop->parent)
		if (iteration != iteration->loop->oldest)
			return false;
	return step->stream_credit > 0;
}

int rota_step_emit(struct rota_step *step, struct rota_firing firing, struct rota_error *err)
{
	const struct rota_plan_node *node = &step->program->nodes[firing.node];
	struct rota_envelope envelope = step->envelope;

	step->awaited++;
	if (!may_emit(step, firing.iteration))
		return rota_array_push(&step->held_emits, firing) ? ROTA_OK : rota_fail_memory(err);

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

void rota_step_release_emits(struct rota_step *step)
{
	for (size_t i = step->held_emits.count; i--;) {
		struct rota_firing firing = step->held_emits.items[i];

		if (!may_emit(step, firing.iteration))
			continue;
		step->held_emits.items[i] = step->held_emits.items[--step->held_emits.count];
		step->awaited--;
		rota_step_push(step, firing.iteration, firing.node);
	}
}
