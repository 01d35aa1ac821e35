/* Making, submitting, cancelling and freeing requests. */
#include <stdlib.h>

#include "base/clock.h"
#include "base/spec.h"
#include "client/client.h"

/* Workers keep a time limit themselves. One that has not said so by then is the one to blame. */
#define TIME_TO_ANSWER_NS (2 * ROTA_MS)

static int add_request(struct rota_client *client, struct rota_error *err)
{
	const struct rota_endpoint *endpoint = client->endpoint;
	size_t value_count = 2 * (size_t)client->most_inputs + client->most_outputs;

	if (client->requests.count == ROTA_MAX_REQUESTS)
		return rota_fail(err, ROTA_RESOURCE_EXHAUSTED,
				 "this client holds %d requests, which is the limit",
				 ROTA_MAX_REQUESTS);

	struct rota_request *request =
		calloc(1, sizeof(*request) + value_count * sizeof(struct rota_value *) +
				  endpoint->board->device_count);

	if (!request || !rota_array_push(&client->requests, request)) {
		free(request);
		return rota_fail_memory(err);
	}
	request->inputs = (void *)(request + 1);
	request->outputs = request->inputs + client->most_inputs;
	request->downloads = request->outputs + client->most_outputs;
	request->uncredited = (void *)(request->inputs + value_count);
	request->id = (struct rota_step_id){ .seat = (uint16_t)endpoint->self.seat,
					     .request = (uint16_t)(client->requests.count - 1) };
	client->spare_requests = request;
	return ROTA_OK;
}

int rota_request_new(struct rota_model *model, struct rota_request **out, struct rota_error *err)
{
	struct rota_client *client = model->client;
	int rc = rota_endpoint_check(client->endpoint, err);

	/* Requests that were freed while they ran may have finished since. */
	while (!rc && !client->spare_requests && rota_client_receive(client))
		continue;
	if (!rc && !client->spare_requests)
		rc = add_request(client, err);
	if (rc)
		return rc;
	*out = client->spare_requests;
	client->spare_requests = (*out)->next_spare;
	(*out)->model = model;
	(*out)->priority = 0;
	(*out)->time_limit_ns = 0;
	return ROTA_OK;
}

static int check_not_running(struct rota_request *request, struct rota_error *err)
{
	int rc = rota_endpoint_check(request->model->client->endpoint, err);

	if (!rc && request->state == ROTA_REQUEST_RUNNING)
		return rota_fail(err, ROTA_FAILED_PRECONDITION, "the request is still running");
	return rc;
}

static int find_input(struct rota_request *request, unsigned index, const struct rota_port **port,
		      struct rota_error *err)
{
	const struct rota_signature *signature = &request->model->signature;

	if (index >= signature->input_count)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "graph '%s' has %u inputs, so none is %u", signature->name,
				 signature->input_count, index);
	*port = &signature->inputs[index];
	return check_not_running(request, err);
}

/* A stage may keep an input, or still be reading that of a request that was cancelled. */
static bool is_held_by_stage(const struct rota_model *model, const struct rota_value *input)
{
	if (!model->plan->stages.count || input->references == 1)
		return false;
	input->store->hooks->collect(input->store);
	return input->references > 1;
}

/* Keeps the memory that it had if the size is the same, so a steady caller allocates nothing. */
static int make_input(struct rota_request *request, unsigned index, const struct rota_spec *spec,
		      size_t size_bytes, bool on_gpu, struct rota_error *err)
{
	const struct rota_spec *wanted = &request->model->signature.inputs[index].spec;
	const struct rota_client *client = request->model->client;
	struct rota_store *store = &client->endpoint->store;
	struct rota_value *old = request->inputs[index];

	if (!rota_spec_matches(wanted, spec))
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "the graph takes %s, not %s",
				 rota_spec_text(wanted).text, rota_spec_text(spec).text);
	if (old && old->tensor.size_bytes == size_bytes && !is_held_by_stage(request->model, old) &&
	    on_gpu == (client->uses_gpu && rota_device_memory_holds(client->endpoint, old))) {
		old->tensor.spec = *spec;
		return ROTA_OK;
	}

	struct rota_value *value =
		on_gpu ? rota_device_memory_make(client->endpoint, true, spec, size_bytes, err)
		       : rota_value_make(store, &store->arena.heap, spec, size_bytes, err);

	if (!value)
		return ROTA_RESOURCE_EXHAUSTED;
	if (old)
		rota_value_drop(old);
	request->inputs[index] = value;
	return ROTA_OK;
}

static int make_room(struct rota_request *request, unsigned index, const struct rota_spec *spec,
		     bool on_gpu, void **data, struct rota_error *err)
{
	const struct rota_port *port;
	size_t size_bytes;
	int rc = find_input(request, index, &port, err);

	if (rc)
		return rc;
	if (!spec)
		spec = &port->spec;
	if (spec->dtype == ROTA_BYTES)
		rc = rota_fail(err, ROTA_INVALID_ARGUMENT,
			       "bytes have no fixed size; use rota_request_copy_input()");
	else
		rc = rota_spec_check(spec, &size_bytes, err);
	if (!rc)
		rc = make_input(request, index, spec, size_bytes, on_gpu, err);
	if (rc)
		rota_error_prefix(err, "input '%s': ", port->name);
	else
		*data = request->inputs[index]->tensor.data;
	return rc;
}

int rota_request_input(struct rota_request *request, unsigned index, const struct rota_spec *spec,
		       void **data, struct rota_error *err)
{
	return make_room(request, index, spec, false, data, err);
}

int rota_request_gpu_input(struct rota_request *request, unsigned index,
			   const struct rota_spec *spec, void **data, struct rota_error *err)
{
	int rc = rota_client_check_gpu(request->model->client, err);

	return rc ? rc : make_room(request, index, spec, true, data, err);
}

int rota_request_copy_input(struct rota_request *request, unsigned index,
			    const struct rota_tensor *tensor, struct rota_error *err)
{
	const struct rota_port *port;
	int rc = find_input(request, index, &port, err);

	if (rc)
		return rc;
	rc = rota_tensor_check(tensor, err);
	if (!rc)
		rc = make_input(request, index, &tensor->spec, tensor->size_bytes, false, err);
	if (rc)
		rota_error_prefix(err, "input '%s': ", port->name);
	else if (tensor->size_bytes)
		memmove(request->inputs[index]->tensor.data, tensor->data, tensor->size_bytes);
	return rc;
}

void rota_request_set_priority(struct rota_request *request, int priority)
{
	request->priority = priority;
}

void rota_request_set_time_limit(struct rota_request *request, int64_t limit_ns)
{
	request->time_limit_ns = limit_ns;
}

/* For any thread: a submit may be choosing another variant. */
static const struct rota_model *model_of(const struct rota_request *request)
{
	return __atomic_load_n(&request->model, __ATOMIC_SEQ_CST);
}

static _Atomic uint64_t *cancellation_word(const struct rota_request *request)
{
	return &model_of(request)->client->endpoint->seat->cancelled[request->id.request / 64];
}

static uint64_t cancellation_bit(const struct rota_request *request)
{
	return UINT64_C(1) << request->id.request % 64;
}

/* A worker on another host cannot see the bit. */
static void tell_of_cancellation(const struct rota_request *request, const struct rota_model *model,
				 struct rota_link *worker)
{
	if (worker->span)
		rota_span_send_aside(worker->span, &(struct rota_envelope){ ROTA_MESSAGE_ABORT,
									    .plan = model->number,
									    .step = request->id });
	else
		rota_link_nudge(worker);
}

void rota_request_cancel(struct rota_request *request)
{
	struct rota_client *client = model_of(request)->client;
	const uint64_t bit = cancellation_bit(request);

	if (rota_endpoint_is_inherited(client->endpoint))
		return;
	pthread_mutex_lock(&client->links_lock);

	const bool is_new = !(atomic_fetch_or(cancellation_word(request), bit) & bit);
	const struct rota_model *model = model_of(request);

	if (is_new && model->era != ROTA_NO_ERA)
		for (size_t i = 0; i < model->plan->partitions.count; i++)
			tell_of_cancellation(request, model, model->links[i]);
	pthread_mutex_unlock(&client->links_lock);
}

/* Other hosts are told of a cancellation once, by the step's id. So none may come in between. */
static void number_step(struct rota_request *request)
{
	struct rota_client *client = request->model->client;
	const struct rota_endpoint *endpoint = client->endpoint;

	if (rota_unlikely(endpoint->envoy))
		pthread_mutex_lock(&client->links_lock);
	/* Written only when it must be: the workers keep this line in their caches. */
	if (rota_seat_cancelled(endpoint->seat, request->id.request))
		atomic_fetch_and(cancellation_word(request), ~cancellation_bit(request));
	request->id.sequence = ++client->steps_begun;
	request->id.incarnation =
		rota_step_incarnation(endpoint->self.incarnation, request->model->era);
	if (rota_unlikely(endpoint->envoy))
		pthread_mutex_unlock(&client->links_lock);
}

/* An urgency goes to every worker, and first, so that each knows it before it runs a node. */
static int send_starts(const struct rota_request *request, struct rota_envelope *envelope,
		       int64_t deadline_ns, struct rota_error *err)
{
	const struct rota_model *model = request->model;
	struct rota_urgency urgency = { request->priority, deadline_ns };
	bool urgent = urgency.priority || urgency.deadline_ns != ROTA_NEVER;
	int rc = ROTA_OK;

	envelope->kind = ROTA_MESSAGE_START;
	for (uint32_t i = 0; !rc && i < model->plan->partitions.count; i++) {
		if (!urgent && !rota_plan_partition(model->plan, i)->needs_start)
			continue;

		const struct rota_tensor body = { &urgency,
						  sizeof(urgency),
						  { .dtype = ROTA_BYTES } };

		rc = rota_link_send_copy(model->links[i], envelope, urgent ? &body : NULL, err);
	}
	return rc;
}

static int send_step(const struct rota_request *request, int64_t deadline_ns,
		     struct rota_error *err)
{
	const struct rota_model *model = request->model;
	const struct rota_plan_feed *feeds = rota_plan_items(model->plan, model->plan->feeds);
	struct rota_envelope envelope = { .plan = model->number, .step = request->id };
	int rc = send_starts(request, &envelope, deadline_ns, err);

	envelope.kind = ROTA_MESSAGE_EDGE;
	for (size_t i = 0; !rc && i < model->plan->feeds.count; i++) {
		envelope.target = feeds[i].node;
		if (rota_unlikely(model->client->uses_gpu))
			rc = rota_request_feed(request, &feeds[i], &envelope, err);
		else
			rc = rota_link_send(model->links[feeds[i].partition], &envelope,
					    request->inputs[feeds[i].input], err);
	}
	return rc;
}

int rota_request_submit(struct rota_request *request, struct rota_error *err)
{
	struct rota_model *model = request->model;
	struct rota_endpoint *endpoint = model->client->endpoint;
	struct rota_error failure;
	int rc = check_not_running(request, err);

	for (unsigned i = 0; !rc && i < model->signature.input_count; i++)
		if (!request->inputs[i])
			rc = rota_fail(err, ROTA_FAILED_PRECONDITION, "input '%s' has not been set",
				       model->signature.inputs[i].name);
	if (!rc && rota_unlikely(model->era == ROTA_NO_ERA))
		rc = rota_model_check_ready(model->first, err);
	if (!rc && model->first->variant_count > 1) {
		rota_request_choose_variant(request);
		model = request->model;
	}
	if (!rc && rota_unlikely(model->client->has_arrears))
		rc = rota_model_check_arrears(model, err);
	if (!rc && rota_unlikely(model->client->uses_gpu))
		rc = rota_request_download_inputs(request, err);
	if (rc)
		return rc;

	const int64_t deadline_ns = rota_deadline_after(request->time_limit_ns);

	number_step(request);
	rota_trace(&endpoint->tracing, .kind = ROTA_TRACE_SUBMIT,
		   ROTA_TRACE_STEP(request->id, model->number));
	/* Half a step cannot be taken back, so the client is then of no more use. */
	if (rota_unlikely(send_step(request, deadline_ns, &failure)))
		rota_endpoint_fail(endpoint, &failure);
	/* All this while the messages are on their way. */
	if (rota_unlikely(model->client->uses_gpu))
		rota_request_drop_downloads(request);
	rota_request_clear_results(request);
	request->state = ROTA_REQUEST_RUNNING;
	model->running++;
	request->workers_left = (uint32_t)model->plan->partitions.count;
	request->unanswered = model->workers;
	request->give_up_ns =
		ROTA_LESSER(deadline_ns, ROTA_NEVER - TIME_TO_ANSWER_NS) + TIME_TO_ANSWER_NS;
	if (rota_likely(!model->client->has_backlog))
		rota_outbox_flush(&endpoint->outbox);
	return rota_endpoint_check(endpoint, err);
}

void rota_request_recycle(struct rota_request *request)
{
	struct rota_client *client = request->model->client;

	rota_request_clear_results(request);
	request->state = ROTA_REQUEST_NEW;
	request->next_spare = client->spare_requests;
	client->spare_requests = request;
}

void rota_request_free(struct rota_request *request)
{
	/* After a fork it is left for rota_client_close(). */
	if (!request || rota_endpoint_is_inherited(request->model->client->endpoint))
		return;
	if (rota_unlikely(request->watched))
		rota_request_unwatch(request);
	for (unsigned i = 0; i < request->model->signature.input_count; i++) {
		if (request->inputs[i])
			rota_value_drop(request->inputs[i]);
		request->inputs[i] = NULL;
	}
	if (request->state != ROTA_REQUEST_RUNNING) {
		rota_request_recycle(request);
		return;
	}
	rota_request_cancel(request);
	request->state = ROTA_REQUEST_ABANDONED;
}
