/* A call's life: admission, the submit, its results, and its end. */
#include "tools/serve/call.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "client/loop.h"

enum {
	CLIENT_WENT_AWAY = 499 /* as nginx logs it */
};

static struct call *call_of(struct http_exchange *exchange)
{
	return rota_container_of(exchange, struct call, exchange);
}

static uint64_t beyond_allowance(uint64_t size_bytes)
{
	return size_bytes > CALL_ALLOWANCE_BYTES ? size_bytes - CALL_ALLOWANCE_BYTES : 0;
}

static void hold(struct call *call, uint64_t size_bytes)
{
	call->server->held_bytes +=
		beyond_allowance(size_bytes) - beyond_allowance(call->held_bytes);
	call->held_bytes = size_bytes;
}

int call_charge(struct call *call, uint64_t size_bytes, struct rota_error *err)
{
	const struct server *server = call->server;
	const uint64_t limit_bytes = server->options->max_memory_bytes;
	const uint64_t others_bytes = server->held_bytes - beyond_allowance(call->held_bytes);
	const uint64_t wanted_bytes = beyond_allowance(call->held_bytes + size_bytes);

	if (others_bytes + wanted_bytes <= limit_bytes) {
		hold(call, call->held_bytes + size_bytes);
		return ROTA_OK;
	}
	call->refusal = wanted_bytes > limit_bytes ? 413 : 429;
	return rota_fail(err, ROTA_RESOURCE_EXHAUSTED,
			 "the request needs %" PRIu64
			 " bytes of memory, and the server has %" PRIu64 " of %" PRIu64
			 " free; see --max-memory",
			 wanted_bytes, limit_bytes - others_bytes, limit_bytes);
}

void call_refund(struct call *call, uint64_t size_bytes)
{
	hold(call, call->held_bytes - size_bytes);
}

int call_check_size(struct call *call, const char *what, uint64_t size_bytes,
		    struct rota_error *err)
{
	const uint64_t limit_bytes = call->server->options->http.body_bytes;

	if (size_bytes <= limit_bytes)
		return ROTA_OK;
	call->refusal = 413;
	return rota_fail(err, ROTA_INVALID_ARGUMENT, "%s is over %" PRIu64 " bytes; see --max-body",
			 what, limit_bytes);
}

static int status_for(enum rota_code code)
{
	switch (code) {
	case ROTA_INVALID_ARGUMENT:
	case ROTA_FAILED_PRECONDITION:
		return 400;
	case ROTA_UNIMPLEMENTED:
		return 501;
	case ROTA_RESOURCE_EXHAUSTED:
	case ROTA_UNAVAILABLE:
		return 503;
	case ROTA_DEADLINE_EXCEEDED:
		return 504;
	default:
		return 500;
	}
}

static void note_answer(struct call *call, int status)
{
	call->answered = true;
	count_answer(&call->model->counts, status, rota_now_ns() - call->began_ns);
}

void call_fail(struct call *call, const struct rota_error *cause)
{
	const int status = call->refusal ? call->refusal : status_for(cause->code);

	if (call->answered)
		return;
	call_send_error(call, status, cause->message);
	note_answer(call, status);
}

void call_free(struct call *call)
{
	for (unsigned i = 0; i < call->model->signature->input_count; i++)
		free(call->inputs[i].strings.items);
	for (unsigned i = 0; i < call->output_count; i++)
		region_release(call->outputs[i].slice.region);
	rota_request_free(call->request);
	body_free(&call->body);
	hold(call, 0);
	rota_list_remove(&call->place);
	call->server->call_count--;
	call->model->counts.in_progress--;
	free(call->id);
	free(call);
}

static void finish(struct call *call, int rc, struct rota_error *err)
{
	call->running = false;
	if (!call->exchange.connection)
		call_free(call);
	else if (rc || call->answered || call_send_outputs(call, err))
		call_fail(call, err);
	else
		note_answer(call, 200);
}

/* A request that is not watched earns its loops no credit, so they pause too. */
void call_take_result(struct call *call)
{
	struct rota_emission emission;
	struct rota_error err;
	int rc = rota_request_next(call->request, 0, &emission, &err);

	if (!emission.tensor) {
		finish(call, rc, &err);
		return;
	}
	call->paused = call->streams && !call->answered && !call_send_emission(call, &emission);
	rota_tensor_release(emission.tensor);
	if (!call->paused)
		rota_request_watch(call->request, call);
}

static struct iovec room_for_body(struct http_exchange *exchange)
{
	return body_room(&call_of(exchange)->body);
}

static void take_body(struct http_exchange *exchange, const char *data, size_t size_bytes)
{
	struct rota_error err;

	if (body_take(call_of(exchange), data, size_bytes, &err))
		call_fail(call_of(exchange), &err);
}

static void submit(struct http_exchange *exchange)
{
	struct call *call = call_of(exchange);
	struct rota_error err;

	if (body_end(call, &err) || call_finish_inputs(call, &err) ||
	    rota_request_submit(call->request, &err)) {
		call_fail(call, &err);
		return;
	}
	call->running = true;
	rota_request_watch(call->request, call);
}

static void resume(struct http_exchange *exchange)
{
	struct call *call = call_of(exchange);

	if (call->paused)
		rota_request_watch(call->request, call);
	call->paused = false;
}

static void end(struct http_exchange *exchange)
{
	struct call *call = call_of(exchange);

	if (!call->answered)
		note_answer(call, CLIENT_WENT_AWAY);
	if (!call->running) {
		call_free(call);
		return;
	}
	rota_request_cancel(call->request);
	resume(exchange);
}

static struct call *make_call(const struct visit *visit)
{
	static const struct http_events events = { room_for_body, take_body, submit, resume, end };
	const struct rota_signature *signature = visit->model->signature;
	struct call *call =
		calloc(1, sizeof(*call) + signature->input_count * sizeof(call->inputs[0]) +
				  signature->output_count * sizeof(call->outputs[0]));

	if (!call)
		return NULL;
	call->exchange.events = &events;
	call->server = visit->server;
	call->model = visit->model;
	call->outputs = (void *)(call->inputs + signature->input_count);
	call->began_ns = rota_now_ns();
	rota_list_append(&call->server->calls, &call->place);
	call->server->call_count++;
	call->model->counts.in_progress++;
	return call;
}

/*
 * A call that times out ends without its workers. While one is stuck, the inputs of such calls pile
 * up outside the budget. Twice the budget leaves room for the rounding of blocks.
 */
static int check_workers_keep_up(const struct server *server, struct rota_error *err)
{
	const struct serve_options *options = server->options;
	const uint64_t most_bytes =
		options->max_memory_bytes + options->max_requests * CALL_ALLOWANCE_BYTES;

	if (!rota_client_holds_more_than(server->client, 2 * most_bytes))
		return ROTA_OK;
	return rota_fail(err, ROTA_UNAVAILABLE,
			 "a worker has yet to let go of requests that timed out; see rota status");
}

void call_begin(const struct visit *visit, const struct dialect *dialect, bool streams)
{
	const struct server *server = visit->server;
	struct call *call =
		server->call_count < server->options->max_requests ? make_call(visit) : NULL;
	struct rota_error err;

	if (!call) {
		http_refuse(visit->connection, 429,
			    "the server has %u requests in progress; see --max-requests",
			    server->call_count);
		count_answer(&visit->model->counts, 429, 0);
		return;
	}
	call->dialect = dialect;
	call->streams = streams;
	http_attach(visit->connection, &call->exchange);
	if (check_workers_keep_up(server, &err) ||
	    rota_request_new(call->model->model, &call->request, &err) ||
	    body_begin(call, visit->head, &err))
		call_fail(call, &err);
}
