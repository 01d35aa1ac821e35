/* AllReduce nodes on GPUs: a member's side of the sequencer's protocol. */
#include "executor/device_queue.h"
#include "executor/spread.h"

static enum rota_reduction reduction_of(const struct rota_program *program, uint32_t node)
{
	return rota_program_detail(program, node)->attributes.reduction;
}

int rota_step_reduce_on_device(struct rota_step *step, struct rota_firing firing,
			       struct rota_value *value, struct rota_error *err)
{
	struct rota_device_queue *queue = step->executor->device_queue;
	const struct rota_plan_node *node = &step->program->nodes[firing.node];
	/* Now, because a member that has voted must be able to launch. */
	struct rota_value *output =
		value ? rota_output_for(step, node, &value, 1, &value->tensor.spec, err) : NULL;
	struct rota_device_wait *wait =
		output || !value ? rota_device_wait_new(queue, ROTA_WAIT_VERDICT, step, err) : NULL;

	if (!wait) {
		rota_drop_if_any(value);
		rota_drop_if_any(output);
		return rota_device_queue_explain(queue, rota_never_ok(err->code), err);
	}

	struct rota_vote vote = { .ticket = wait->ticket };

	wait->program = step->program;
	wait->firing = firing;
	wait->input = value;
	wait->output = output;
	wait->vote = step->envelope;
	wait->vote.target = node->collective.instance;
	wait->vote.tag = firing.iteration->tag;
	wait->vote.flags =
		rota_collective_flags(ROTA_ALL_REDUCE, reduction_of(step->program, firing.node));
	if (value)
		vote.spec = value->tensor.spec;
	else
		wait->vote.flags |= ROTA_FLAG_DEAD;
	rota_sequencer_vote(&queue->sequencer, wait->vote, &vote);
	return ROTA_OK;
}

/* Its era is about to end, and the supervisor tells the client the cause, which this is not. */
static int give_up(const struct rota_device_wait *wait)
{
	if (wait->step)
		rota_step_forget(wait->step);
	return ROTA_OK;
}

/* Whether or not its step has ended, since the other members launch too. */
static int launch(struct rota_device_queue *queue, const struct rota_device_wait *wait,
		  struct rota_error *err)
{
	const uint32_t node = wait->firing.node;
	struct rota_device_clique *clique = rota_program_clique(wait->program, node)->on_device;

	if (!clique || wait->is_void)
		return give_up(wait);
	/* The call may wait for members that have not been woken. */
	rota_outbox_flush(&queue->executor->endpoint->outbox);

	int rc = queue->device->ops->all_reduce(queue->device, clique, &wait->input->tensor,
						&wait->output->tensor,
						reduction_of(wait->program, node), err);

	if (!rc)
		return rota_device_queue_note_collective(queue, wait, err);
	(void)rota_device_queue_explain(queue, rc, err);
	if (!queue->executor->endpoint->failure.code)
		rota_gpu_cliques_break(&queue->cliques, clique, err);
	return give_up(wait);
}

int rota_device_queue_hear(struct rota_device_queue *queue, uint32_t seat,
			   struct rota_value *message, struct rota_error *err)
{
	const struct rota_envelope envelope = message->envelope;
	struct rota_error failure;
	int rc = ROTA_OK;

	message->sender = seat;
	if (envelope.kind != ROTA_MESSAGE_VERDICT)
		return rota_sequencer_hear(&queue->sequencer, message, err);
	if (envelope.flags & ROTA_FLAG_FAILED)
		rc = rota_value_error(message, &failure);
	rota_value_drop(message);

	struct rota_device_wait *wait =
		envelope.target < queue->waits.count ? queue->waits.items[envelope.target] : NULL;
	const bool go = !envelope.flags;

	if (seat != queue->sequencer.seat || !wait || wait->kind != ROTA_WAIT_VERDICT ||
	    (go && !wait->input))
		return rota_fail(err, ROTA_INTERNAL, "a verdict does not fit any vote");
	if (go)
		rc = launch(queue, wait, &failure);
	rota_device_wait_end(queue, wait, rc ? &failure : NULL);
	return ROTA_OK;
}
