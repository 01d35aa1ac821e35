/* Collective nodes on GPUs: a member's side of the sequencer's protocol. */
#include "executor/device_queue.h"
#include "executor/member.h"
#include "executor/spread.h"

int rota_step_vote(struct rota_step *step, struct rota_firing firing, struct rota_value *value,
		   bool dead, struct rota_error *err)
{
	struct rota_device_queue *queue = step->executor->device_queue;
	const struct rota_plan_node *node = &step->program->nodes[firing.node];
	/* Now, because a member that has voted must be able to launch. */
	struct rota_value *output =
		value ? rota_member_output(step, firing.node, value, err) : NULL;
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
	wait->vote.flags = rota_member_flags(step->program, firing.node);
	if (dead)
		wait->vote.flags |= ROTA_FLAG_DEAD;
	else
		vote.spec = *rota_member_spec(value, false);
	rota_sequencer_vote(&step->executor->sequencer, wait->vote, &vote);
	return ROTA_OK;
}

/* Its era is about to end, and the supervisor tells the client the cause, which this is not. */
static int give_up(const struct rota_device_wait *wait)
{
	if (wait->step)
		rota_step_forget(wait->step);
	return ROTA_OK;
}

static struct rota_collective call_of(const struct rota_device_wait *wait)
{
	const struct rota_program *program = wait->program;
	const struct rota_plan_node *node = &program->nodes[wait->firing.node];
	const struct rota_plan_instance *instance = rota_plan_instance(program->plan, node);
	const struct rota_tensor *input = &wait->input->tensor;
	const size_t block_bytes =
		rota_member_block_bytes(node, &program->cliques[instance->clique], wait->input);

	return (struct rota_collective){
		.kind = rota_op_kind(node->op),
		.in = input->data,
		.out = wait->output->tensor.data,
		.count = block_bytes / rota_dtype_sizes[input->spec.dtype],
		.dtype = input->spec.dtype,
		.reduction = rota_program_detail(program, wait->firing.node)->attributes.reduction,
		.root = instance->root,
		.destinations = rota_plan_items(program->plan, instance->destinations),
	};
}

/* Whether or not its step has ended, since the other members launch too. */
static int launch(struct rota_device_queue *queue, const struct rota_device_wait *wait,
		  struct rota_error *err)
{
	const struct rota_clique *clique = rota_program_clique(wait->program, wait->firing.node);
	const struct rota_collective call = call_of(wait);

	rota_pulse_set(queue->executor->pulse, position,
		       rota_position_of(wait->program->number, wait->firing.node));
	if (wait->is_void || rota_device_queue_launch(queue, clique, &call, err))
		return give_up(wait);
	return rota_device_queue_note_work(queue, wait->step, err);
}

int rota_device_queue_hear_verdict(struct rota_device_queue *queue,
				   const struct rota_value *verdict, struct rota_error *err)
{
	const struct rota_envelope *envelope = &verdict->envelope;
	struct rota_device_wait *wait =
		envelope->target < queue->waits.count ? queue->waits.items[envelope->target] : NULL;
	const bool go = !envelope->flags;
	struct rota_error failure;
	int rc = ROTA_OK;

	if (!wait || wait->kind != ROTA_WAIT_VERDICT || (go && wait->vote.flags & ROTA_FLAG_DEAD))
		return rota_fail(err, ROTA_INTERNAL, "a verdict does not fit any vote");
	if (envelope->flags & ROTA_FLAG_FAILED)
		rc = rota_value_error(verdict, &failure);
	if (go && wait->input) /* for a Barrier, the verdict is all there is to it */
		rc = launch(queue, wait, &failure);
	rota_device_wait_end(queue, wait, rc ? &failure : NULL);
	return ROTA_OK;
}
