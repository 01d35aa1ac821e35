/* Taking in what workers send: outputs, emitted values and outcomes. */
#include <stdio.h>

#include "base/clock.h"
#include "base/spec.h"
#include "client/client.h"

enum {
	MESSAGES_PER_POLL = 64,
	MOST_WORKERS_NAMED = 4,
};

void rota_request_clear_results(struct rota_request *request)
{
	const struct rota_model *model = request->model;

	for (unsigned i = 0; i < model->signature.output_count; i++) {
		if (request->outputs[i])
			rota_value_drop(request->outputs[i]);
		request->outputs[i] = NULL;
	}
	request->error.code = ROTA_OK;
	request->stopped_early = false;
	if (!model->signature.stream_count)
		return;
	rota_value_queue_clear(&request->emitted);
	request->emitted_count = 0;
	request->emitted_bytes = 0;
	request->owes_credit = false;
	memset(request->uncredited, 0, model->client->endpoint->board->device_count);
}

static bool suits(const struct rota_port *ports, unsigned count, const struct rota_value *value)
{
	return value->envelope.target < count &&
	       rota_tensor_fits(&ports[value->envelope.target].spec, &value->tensor);
}

static void note_emission(struct rota_request *request, const struct rota_link *from,
			  struct rota_value *value)
{
	rota_value_enqueue(&request->emitted, value);
	request->emitted_count++;
	request->emitted_bytes += value->tensor.size_bytes;
	request->owes_credit |= ++request->uncredited[from->peer.seat] >= ROTA_STREAM_WINDOW / 2;
	if (rota_unlikely(request->watched))
		rota_request_announce(request);
}

/* Workers that share no edge with the one that failed would otherwise run on. */
static void note_report(struct rota_request *request, const struct rota_value *value)
{
	if (!(value->envelope.flags & ROTA_FLAG_FAILED))
		return;
	request->stopped_early = true;
	if (!value->tensor.spec.dtype || request->error.code)
		return;
	(void)rota_value_error(value, &request->error);
	if (request->workers_left > 1)
		rota_request_cancel(request);
}

/* Callers take success to mean that every output is there. */
static void check_outputs(struct rota_request *request)
{
	const struct rota_signature *signature = &request->model->signature;

	for (unsigned i = 0; i < signature->output_count; i++)
		if (rota_unlikely(!request->outputs[i]))
			rota_error_set(&request->error, ROTA_INTERNAL,
				       "the workers have finished without sending output '%s'",
				       signature->outputs[i].name);
}

static void finish(struct rota_request *request)
{
	request->model->running--;
	rota_trace(&request->model->client->endpoint->tracing, .kind = ROTA_TRACE_FINISH,
		   ROTA_TRACE_STEP(request->id, request->model->number),
		   .amount = request->error.code ?: request->stopped_early * ROTA_CANCELLED);
	if (request->state == ROTA_REQUEST_ABANDONED) {
		rota_request_recycle(request);
		return;
	}
	request->state = ROTA_REQUEST_FINISHED;
	if (rota_unlikely(request->watched))
		rota_request_announce(request);
	if (rota_unlikely(request->stopped_early) && !request->error.code)
		rota_error_set(&request->error, ROTA_CANCELLED, "the request was cancelled");
	if (!request->error.code)
		check_outputs(request);
}

void rota_request_give_up(struct rota_request *request, const struct rota_error *cause)
{
	if (!request->error.code)
		(void)rota_fail_as(&request->error, cause);
	request->workers_left = 0;
	finish(request);
}

static struct rota_request *request_for(const struct rota_client *client, struct rota_step_id id)
{
	struct rota_request *request =
		id.request < client->requests.count ? client->requests.items[id.request] : NULL;

	return request && request->id.sequence == id.sequence && request->workers_left ? request
										       : NULL;
}

static ROTA_ALWAYS_INLINE int handle_message(void *context, struct rota_link *from,
					     struct rota_value *value, struct rota_error *err)
{
	const struct rota_client *client = context;
	const struct rota_envelope *envelope = &value->envelope;
	struct rota_request *request = request_for(client, envelope->step);
	const struct rota_signature *signature = request ? &request->model->signature : NULL;
	bool last = envelope->flags & ROTA_FLAG_LAST;

	if (request && envelope->kind == ROTA_MESSAGE_EDGE &&
	    suits(signature->outputs, signature->output_count, value) &&
	    !request->outputs[envelope->target]) {
		request->outputs[envelope->target] = value;
	} else if (request && envelope->kind == ROTA_MESSAGE_STREAM &&
		   suits(signature->streams, signature->stream_count, value)) {
		note_emission(request, from, value);
	} else if (request && envelope->kind == ROTA_MESSAGE_REPORT) {
		note_report(request, value);
		rota_value_drop(value);
	} else {
		const bool given_up = !request && envelope->step.sequence <= client->steps_begun;

		rota_value_drop(value);
		if (given_up && from->peer.seat < ROTA_MAX_DEVICES)
			rota_client_forgive(context, from->peer.seat);
		return given_up ? ROTA_OK
				: rota_fail(err, ROTA_INTERNAL,
					    "a message does not fit any request");
	}
	if (!last)
		return ROTA_OK;
	rota_device_set_remove(&request->unanswered, from->peer.seat);
	if (--request->workers_left == 0)
		finish(request);
	return ROTA_OK;
}

bool rota_client_receive(struct rota_client *client)
{
	return rota_endpoint_poll(client->endpoint, MESSAGES_PER_POLL, handle_message);
}

static void grant_credit(struct rota_request *request)
{
	struct rota_endpoint *endpoint = request->model->client->endpoint;
	struct rota_envelope envelope = { ROTA_MESSAGE_STREAM_CREDIT,
					  .plan = request->model->number, .step = request->id };
	struct rota_error err;

	request->owes_credit = false;
	for (uint32_t seat = 0; seat < endpoint->board->device_count; seat++) {
		envelope.target = request->uncredited[seat];
		request->uncredited[seat] = 0;
		if (envelope.target && request->state == ROTA_REQUEST_RUNNING &&
		    rota_link_send(endpoint->by_seat[seat], &envelope, NULL, &err))
			rota_endpoint_fail(endpoint, &err);
	}
	rota_outbox_flush(&endpoint->outbox);
}

static bool has_too_much_unread(const struct rota_request *request)
{
	return request->emitted_count >= ROTA_MAX_UNREAD_EMISSIONS ||
	       request->emitted_bytes >= (size_t)ROTA_MAX_UNREAD_EMISSION_GIB << 30;
}

/* An answer that has come by now still counts. */
static bool is_still_running(struct rota_request *request)
{
	while (request->state == ROTA_REQUEST_RUNNING &&
	       rota_client_receive(request->model->client))
		continue;
	return request->state == ROTA_REQUEST_RUNNING;
}

static ROTA_COLD void fail_with_endpoint(struct rota_request *request)
{
	if (is_still_running(request))
		rota_request_give_up(request, &request->model->client->endpoint->failure);
}

static void name_unanswered(const struct rota_request *request, struct rota_error *err)
{
	const struct rota_board *board = request->model->client->endpoint->board;
	char *end = err->message + strlen(err->message);
	unsigned named = 0;

	for (uint32_t seat = 0; seat < board->device_count && named < MOST_WORKERS_NAMED; seat++)
		if (rota_device_set_has(&request->unanswered, seat))
			end = stpcpy(stpcpy(end, named++ ? ", " : " "),
				     rota_seat_text(board, seat).text);
	if (request->workers_left > named)
		sprintf(end, " and %u more", request->workers_left - named);
}

/* The workers that are late end the step by themselves, when they next look at the time. */
static ROTA_COLD void fail_if_overdue(struct rota_request *request)
{
	struct rota_error overdue;

	if (rota_now_ns() < request->give_up_ns || !is_still_running(request))
		return;
	rota_error_set(&overdue, ROTA_DEADLINE_EXCEEDED,
		       "the request's deadline has passed, with no answer from");
	name_unanswered(request, &overdue);
	rota_request_note_arrears(request);
	if (request->error.code == ROTA_DEADLINE_EXCEEDED)
		request->error.code = ROTA_OK;
	rota_request_give_up(request, &overdue);
}

/* One look for news of a running request. Says whether there was any, of any request. */
static ROTA_ALWAYS_INLINE bool look(struct rota_request *request)
{
	struct rota_client *client = request->model->client;

	if (rota_unlikely(rota_endpoint_check(client->endpoint, NULL))) {
		fail_with_endpoint(request);
		return true;
	}
	rota_store_tidy(&client->endpoint->store);
	if (rota_unlikely(request->owes_credit) && !has_too_much_unread(request))
		grant_credit(request);
	if (rota_unlikely(request->give_up_ns != ROTA_NEVER))
		fail_if_overdue(request);
	return rota_endpoint_poll(client->endpoint, MESSAGES_PER_POLL, handle_message);
}

void rota_request_look(struct rota_request *request)
{
	look(request);
}

bool rota_request_poll(struct rota_request *request)
{
	struct rota_endpoint *endpoint = request->model->client->endpoint;

	if (request->state != ROTA_REQUEST_RUNNING)
		return request->state == ROTA_REQUEST_FINISHED;
	if (look(request))
		endpoint->waiter.silent_since_ns = 0;
	else
		rota_endpoint_note_silence(endpoint, rota_now_ns());
	return request->state == ROTA_REQUEST_FINISHED;
}

static int outcome_of(const struct rota_request *request, struct rota_error *err)
{
	if (request->state == ROTA_REQUEST_NEW)
		return rota_fail(err, ROTA_FAILED_PRECONDITION,
				 "the request has not been submitted");
	return request->error.code ? rota_fail_as(err, &request->error) : ROTA_OK;
}

static ROTA_COLD int fail_timeout(int64_t timeout_ns, struct rota_error *err)
{
	return rota_fail(err, ROTA_DEADLINE_EXCEEDED, "the request is still running after %g ms",
			 (double)timeout_ns / ROTA_MS);
}

/* A wait that ends at the request's own limit goes round once more, for look() to give up. */
static ROTA_ALWAYS_INLINE bool go_on(const struct rota_request *request, struct rota_wait *wait,
				     bool progressed)
{
	return rota_endpoint_go_on(request->model->client->endpoint, wait, progressed) ||
	       wait->deadline_ns == request->give_up_ns;
}

static struct rota_wait begin_wait(const struct rota_request *request, int64_t timeout_ns)
{
	const int64_t deadline_ns = rota_deadline_after(timeout_ns);

	return ROTA_WAIT_UNTIL(ROTA_LESSER(deadline_ns, request->give_up_ns));
}

int rota_request_wait(struct rota_request *request, int64_t timeout_ns, struct rota_error *err)
{
	struct rota_wait wait = begin_wait(request, timeout_ns);

	while (request->state == ROTA_REQUEST_RUNNING) {
		if (rota_unlikely(request->owes_credit) && has_too_much_unread(request))
			return rota_fail(err, ROTA_RESOURCE_EXHAUSTED,
					 "%zu emitted values, of %zu bytes, are unread; read them "
					 "with rota_request_next()",
					 request->emitted_count, request->emitted_bytes);

		bool progressed = look(request);

		if (request->state == ROTA_REQUEST_RUNNING && !go_on(request, &wait, progressed))
			return fail_timeout(timeout_ns, err);
	}
	return outcome_of(request, err);
}

int rota_request_next(struct rota_request *request, int64_t timeout_ns, struct rota_emission *out,
		      struct rota_error *err)
{
	struct rota_wait wait = begin_wait(request, timeout_ns);

	*out = (struct rota_emission){ 0 };
	while (!request->emitted.first && request->state == ROTA_REQUEST_RUNNING) {
		bool progressed = look(request);

		if (!request->emitted.first && request->state == ROTA_REQUEST_RUNNING &&
		    !go_on(request, &wait, progressed))
			return fail_timeout(timeout_ns, err);
	}

	struct rota_value *value = rota_value_dequeue(&request->emitted);

	if (!value)
		return outcome_of(request, err);
	request->emitted_count--;
	request->emitted_bytes -= value->tensor.size_bytes;
	*out = (struct rota_emission){ rota_value_hand_out(value), value->envelope.target };
	return ROTA_OK;
}

struct rota_value **rota_request_output_place(const struct rota_request *request, unsigned index)
{
	bool has_it = request->state == ROTA_REQUEST_FINISHED && !request->error.code &&
		      index < request->model->signature.output_count && request->outputs[index];

	return has_it ? &request->outputs[index] : NULL;
}

static struct rota_value **output_place(const struct rota_request *request, unsigned index)
{
	return rota_is_kept_on_gpu(request->model->kept_on_gpu, index)
		       ? NULL
		       : rota_request_output_place(request, index);
}

const struct rota_tensor *rota_request_output(const struct rota_request *request, unsigned index)
{
	struct rota_value **place = output_place(request, index);

	return place ? &(*place)->tensor : NULL;
}

const struct rota_tensor *rota_request_take_output(struct rota_request *request, unsigned index)
{
	struct rota_value **place = output_place(request, index);
	const struct rota_tensor *tensor = place ? rota_value_hand_out(*place) : NULL;

	if (place)
		*place = NULL;
	return tensor;
}
