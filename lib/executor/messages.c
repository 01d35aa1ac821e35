/* Taking in messages: checking each, finding or beginning its step, and acting on it. */
#include <stdlib.h>

#include "base/clock.h"
#include "base/spec.h"
#include "executor/loop.h"
#include "executor/stage/shards.h"

enum {
	MESSAGES_PER_POLL = 16,
	MESSAGES_AFTER_HEAVY = 1024,
};

static bool is_node(const struct rota_program *program, uint32_t index, enum rota_op op)
{
	return index < program->partition->nodes.count && program->nodes[index].op == op;
}

static bool suits_recv(const struct rota_program *program, bool from_client,
		       const struct rota_value *value)
{
	const struct rota_plan_node *node = &program->nodes[value->envelope.target];
	const struct rota_tensor *tensor = &value->tensor;

	if (from_client != (node->recv.partition == ROTA_PLAN_CLIENT))
		return false;
	if (value->envelope.flags & ROTA_FLAG_DEAD)
		return program->partition->control_flow && !tensor->spec.dtype;
	if (node->spec == ROTA_PLAN_NONE)
		return !tensor->spec.dtype;
	return rota_tensor_fits(&program->specs[node->spec], tensor);
}

/* Whether acting on the message is safe, whatever state its step is in. */
static bool makes_sense(const struct rota_executor *executor, const struct rota_link *from,
			const struct rota_value *value)
{
	const struct rota_envelope *envelope = &value->envelope;
	const struct rota_program *program =
		envelope->plan < ROTA_MAX_GRAPHS ? executor->programs[envelope->plan] : NULL;
	bool from_client = rota_executor_is_client(executor, from->peer.seat);

	if (!program || envelope->step.request >= ROTA_MAX_REQUESTS ||
	    envelope->step.seat >= ROTA_MAX_SEATS ||
	    !rota_executor_is_client(executor, envelope->step.seat) ||
	    (from_client && envelope->step.seat != from->peer.seat) ||
	    envelope->step.incarnation == ROTA_NO_ERA)
		return false;
	switch (envelope->kind) {
	case ROTA_MESSAGE_EDGE:
		return is_node(program, envelope->target, ROTA_OP_RECV) &&
		       suits_recv(program, from_client, value);
	case ROTA_MESSAGE_COLLECTIVE:
		return !from_client && envelope->target < program->partition->nodes.count &&
		       rota_op_is_collective(program->nodes[envelope->target].op);
	case ROTA_MESSAGE_ABORT:
		return true;
	case ROTA_MESSAGE_LOOP_CREDIT:
		return !from_client;
	case ROTA_MESSAGE_START:
	case ROTA_MESSAGE_STREAM_CREDIT:
		return from_client;
	default:
		return false;
	}
}

static ROTA_COLD bool make_room_for_request(struct rota_link *client, uint16_t number)
{
	if (!client->context)
		client->context = calloc(1, sizeof(struct rota_guest));

	struct rota_guest *guest = rota_guest_of(client);

	while (guest && guest->requests.count <= number)
		if (!rota_array_push(&guest->requests, (struct rota_guest_request){ 0 }))
			return false;
	return guest != NULL;
}

/* The step that a message is about, begun if need be. NULL if it has ended. */
static struct rota_step *step_for(struct rota_executor *executor, struct rota_link *client,
				  const struct rota_envelope *envelope)
{
	const struct rota_step_id id = envelope->step;
	struct rota_program *program = executor->programs[envelope->plan];
	struct rota_error err;

	if (rota_unlikely(!client->context ||
			  id.request >= rota_guest_of(client)->requests.count) &&
	    !make_room_for_request(client, id.request)) {
		(void)rota_fail_memory(&err);
		rota_endpoint_blame(executor->endpoint, client, &err);
		return NULL;
	}

	struct rota_guest_request *request = &rota_guest_of(client)->requests.items[id.request];
	struct rota_step *step = request->step;

	if (id.sequence <= request->sequence)
		return step && id.sequence == request->sequence && step->program == program ? step
											    : NULL;
	if (rota_unlikely(step)) /* the client has given up on it */
		rota_step_abort(step, NULL);
	request->sequence = id.sequence;
	if (envelope->kind == ROTA_MESSAGE_ABORT || rota_seat_cancelled(client->seat, id.request)) {
		rota_step_refuse(executor, program, client, id, NULL);
		return NULL;
	}
	request->step = rota_step_begin(executor, program, client, id);
	if (!request->step) {
		(void)rota_fail_memory(&err);
		rota_step_refuse(executor, program, client, id, &err);
	}
	return request->step;
}

static int set_urgency(struct rota_step *step, const struct rota_tensor *tensor,
		       struct rota_error *err)
{
	struct rota_urgency urgency;

	if (tensor->size_bytes != sizeof(urgency) || step->turn.urgency.deadline_ns != ROTA_NEVER)
		return ROTA_OK;
	memcpy(&urgency, tensor->data, sizeof(urgency));
	rota_run_queue_rate(&step->executor->queue, &step->turn, urgency);
	if (urgency.deadline_ns == ROTA_NEVER)
		return ROTA_OK;
	/* A short step would be over before the timer is looked at. */
	if (urgency.deadline_ns <= rota_now_ns())
		return rota_fail(err, ROTA_DEADLINE_EXCEEDED,
				 "the request's deadline has passed before it could start");
	return rota_reactor_set_timer(step->executor->endpoint->reactor, &step->expiry,
				      urgency.deadline_ns, err);
}

static int act_on_notice(struct rota_step *step, const struct rota_link *from,
			 const struct rota_value *value, struct rota_error *err)
{
	if (value->envelope.kind == ROTA_MESSAGE_START)
		return set_urgency(step, &value->tensor, err);
	if (value->envelope.kind == ROTA_MESSAGE_LOOP_CREDIT) {
		rota_loop_credit(step, from, &value->envelope);
	} else {
		step->stream_credit += value->envelope.target;
		rota_step_release_held(step);
	}
	return ROTA_OK;
}

static void act_on(struct rota_step *step, const struct rota_link *from, struct rota_value *value)
{
	const uint32_t target = value->envelope.target;
	const uint8_t kind = value->envelope.kind;
	struct rota_error err;
	int rc;

	if (kind == ROTA_MESSAGE_EDGE || kind == ROTA_MESSAGE_COLLECTIVE) {
		rc = kind == ROTA_MESSAGE_EDGE ? rota_step_receive(step, value, &err)
					       : rota_step_gather(step, from, value, &err);
		if (rc)
			rota_program_locate(step->program, target, &err);
	} else {
		rc = kind == ROTA_MESSAGE_ABORT ? ROTA_OK : act_on_notice(step, from, value, &err);
		rota_value_drop(value);
	}
	if (rc || kind == ROTA_MESSAGE_ABORT)
		rota_step_abort(step, rc ? &err : NULL);
	else
		rota_step_resume(step);
}

/* Others can hear of a client or an era first. What the board has left behind is stale. */
static ROTA_COLD bool is_early(const struct rota_executor *executor,
			       const struct rota_envelope *envelope)
{
	const struct rota_endpoint *endpoint = executor->endpoint;
	const struct rota_step_id id = envelope->step;

	/* First, since the board holds all that is within its horizon. */
	if (endpoint->board->hosts.index &&
	    id.incarnation > atomic_load(&endpoint->board->hosts.horizon))
		return true;

	const uint32_t client = atomic_load(&endpoint->board->seats[id.seat].incarnation);
	const uint32_t era = atomic_load(&endpoint->board->graphs[envelope->plan].era);

	return client && id.incarnation == rota_step_incarnation(client, era) &&
	       (endpoint->introduced[id.seat] != client ||
		executor->programs[envelope->plan]->era != era);
}

static bool is_current(const struct rota_executor *executor, const struct rota_link *client,
		       const struct rota_envelope *envelope)
{
	return client && !client->shut &&
	       envelope->step.incarnation ==
		       rota_step_incarnation(client->peer.incarnation,
					     executor->programs[envelope->plan]->era);
}

static void route(struct rota_executor *executor, const struct rota_link *from,
		  struct rota_value *value)
{
	struct rota_link *client = executor->endpoint->by_seat[value->envelope.step.seat];
	struct rota_step *step = NULL;

	if (rota_likely(is_current(executor, client, &value->envelope))) {
		step = step_for(executor, client, &value->envelope);
	} else if (is_early(executor, &value->envelope)) {
		value->sender = from->peer.seat;
		rota_value_enqueue(&executor->early, value);
		return;
	}
	if (step)
		act_on(step, from, value);
	else
		rota_value_drop(value);
}

/* The messages of the sequencer, and between the copies of a stage, outlive their steps. */
static int handle_other(struct rota_executor *executor, const struct rota_link *from,
			struct rota_value *value, struct rota_error *err)
{
	if (rota_executor_is_client(executor, from->peer.seat)) {
		rota_value_drop(value);
		return rota_fail(err, ROTA_INTERNAL, "a message does not fit the plan");
	}
	if (value->envelope.kind == ROTA_MESSAGE_STAGE_COLLECTIVE)
		return rota_stages_hear_peer(executor, from, value, err);
	return rota_executor_hear(executor, from->peer.seat, value, err);
}

static int handle_message(void *context, struct rota_link *from, struct rota_value *value,
			  struct rota_error *err)
{
	if (rota_unlikely(!makes_sense(context, from, value)))
		return handle_other(context, from, value, err);
	route(context, from, value);
	return ROTA_OK;
}

/*
 * A worker that is keeping up acts on each message before it looks for the next, since the look
 * may be a cache miss. After a long kernel it reads them all, to find the most urgent.
 */
bool rota_executor_receive(struct rota_executor *executor)
{
	unsigned limit = executor->queue.heap.count ? MESSAGES_PER_POLL : 1;

	if (executor->was_heavy) {
		if (executor->endpoint->envoy)
			rota_envoy_hurry(executor->endpoint->envoy);
		executor->was_heavy = false;
		limit = MESSAGES_AFTER_HEAVY;
	}
	return rota_endpoint_poll(executor->endpoint, limit, handle_message);
}

void rota_executor_route_early_messages(struct rota_executor *executor)
{
	struct rota_value_queue early = executor->early;

	executor->early = (struct rota_value_queue){ 0 };
	for (struct rota_value *value; (value = rota_value_dequeue(&early));) {
		const struct rota_link *from = executor->endpoint->by_seat[value->sender];

		if (from)
			route(executor, from, value);
		else
			rota_value_drop(value);
	}
}
