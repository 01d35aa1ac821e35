/*
 * Messages to and from the sequencer. A verdict may launch work on the device or call a stage, so
 * it waits in order for the worker's own loop, whichever loop or thread has read it.
 */
#include "executor/device_queue.h"
#include "executor/stage/shards.h"

static bool is_order(const struct rota_value *message)
{
	return message->envelope.kind == ROTA_MESSAGE_VERDICT ||
	       message->envelope.kind == ROTA_MESSAGE_BATCH;
}

int rota_executor_hear(struct rota_executor *executor, uint32_t seat, struct rota_value *message,
		       struct rota_error *err)
{
	message->sender = seat;
	if (!is_order(message) || seat != executor->sequencer.seat)
		return rota_sequencer_hear(&executor->sequencer, message, err);
	rota_value_enqueue(&executor->sequencer.inbox, message);
	return ROTA_OK;
}

static int obey(struct rota_executor *executor, struct rota_value *message, struct rota_error *err)
{
	const struct rota_envelope *envelope = &message->envelope;
	const bool is_batch = envelope->kind == ROTA_MESSAGE_BATCH;
	const bool is_for_stage = is_batch || envelope->target & ROTA_ROW_TICKET;

	if (is_for_stage ? !executor->stages : !executor->device_queue)
		return rota_fail(err, ROTA_INTERNAL, "a verdict does not fit any vote");
	if (is_batch)
		return rota_stages_hear_batch(executor->stages, envelope, err);
	return is_for_stage ? rota_stages_hear_verdict(executor->stages, message, err)
			    : rota_device_queue_hear_verdict(executor->device_queue, message, err);
}

void rota_executor_obey(struct rota_executor *executor)
{
	struct rota_error err;

	for (struct rota_value *message;
	     (message = rota_value_dequeue(&executor->sequencer.inbox));) {
		const bool is_batch = message->envelope.kind == ROTA_MESSAGE_BATCH;
		int rc;

		if (is_order(message)) {
			rc = obey(executor, message, &err);
			rota_value_drop(message);
		} else {
			rc = rota_sequencer_hear(&executor->sequencer, message, &err);
		}
		if (rc)
			rota_endpoint_fail(executor->endpoint, &err);
		if (is_batch) /* its steps go on before the next */
			return;
	}
}

void rota_executor_lose_worker(struct rota_executor *executor, uint32_t seat)
{
	rota_sequencer_lose_member(&executor->sequencer, seat);
	if (seat != executor->sequencer.seat)
		return;
	rota_value_queue_clear(&executor->sequencer.inbox);
	if (executor->device_queue)
		rota_device_queue_lose_sequencer(executor->device_queue);
	if (executor->stages)
		rota_stages_lose_sequencer(executor->stages);
}
