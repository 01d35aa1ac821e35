#include "tools/bench/graph/client.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/spec.h"
#include "graph/literal.h"
#include "tools/bench/summary.h"
#include "tools/command.h"

enum {
	MAX_WINDOW = 32,
	WINDOW_BYTES = 256 << 20, /* of inputs */
	TRIAL_REQUESTS = 201,
};

#define TRIAL_NS (50 * ROTA_MS)

struct flight {
	struct rota_request *request;
	uint64_t digest; /* of what it has emitted */
};

struct client {
	const struct bench_options *options;
	struct bench_acquaintance known;
	struct rota_job *job;
	struct rota_client *handle;
	const struct rota_signature *signature;
	struct flight flights[MAX_WINDOW];
	size_t window;
	struct rota_error err;
};

static uint64_t mix(uint64_t digest, uint64_t word)
{
	digest = (digest ^ word) * UINT64_C(0x9e3779b97f4a7c15);
	return digest ^ digest >> 32;
}

/* These are added up, since two streams may interleave in any way. */
static uint64_t digest_of(const struct rota_tensor *tensor, unsigned port)
{
	const char *bytes = tensor->data;
	uint64_t digest = mix(port, tensor->size_bytes), word;
	size_t at = 0;

	for (; at + sizeof(word) <= tensor->size_bytes; at += sizeof(word)) {
		memcpy(&word, bytes + at, sizeof(word));
		digest = mix(digest, word);
	}
	for (; at < tensor->size_bytes; at++)
		digest = mix(digest, (unsigned char)bytes[at]);
	return digest;
}

static struct flight *flight_of(const struct bench_call *call)
{
	struct client *client = call->context;

	return &client->flights[call->sequence % client->window];
}

static uint64_t digest_answer(const struct client *client, const struct flight *flight)
{
	const struct rota_signature *signature = client->signature;
	uint64_t digest = flight->digest;

	for (unsigned i = 0; i < signature->output_count; i++)
		digest += digest_of(rota_request_output(flight->request, i),
				    signature->stream_count + i);
	return digest;
}

static const char *check_answer(const struct bench_call *call)
{
	const struct client *client = call->context;

	if (client->options->no_check ||
	    digest_answer(client, flight_of(call)) == client->known.digest)
		return NULL;
	return "an answer differs from the first; if the graph's answers vary, use --no-check";
}

static const char *send_request(const struct bench_call *call)
{
	struct client *client = call->context;
	struct flight *flight = flight_of(call);

	flight->digest = 0;
	return rota_request_submit(flight->request, &client->err) ? client->err.message : NULL;
}

static const char *receive_answer(const struct bench_call *call, int64_t timeout_ns, bool *answered)
{
	struct client *client = call->context;
	struct flight *flight = flight_of(call);
	struct rota_emission emission;

	*answered = false;
	if (timeout_ns == 0 && !rota_request_poll(flight->request))
		return NULL;

	/* Most waits of an open loop time out, and wording that would take longer than a request.
	 */
	const int rc = rota_request_next(flight->request, timeout_ns, &emission, NULL);

	if (rc && !rota_request_poll(flight->request))
		return NULL;
	if (rc)
		return rota_request_wait(flight->request, 0, &client->err) ? client->err.message
									   : NULL;
	*answered = !emission.tensor;
	if (emission.tensor)
		flight->digest += digest_of(emission.tensor, emission.stream);
	rota_tensor_release(emission.tensor);
	return NULL;
}

static const char *run_request(const struct bench_call *call)
{
	const char *problem = send_request(call);

	for (bool answered = false; !problem && !answered;)
		problem = receive_answer(call, ROTA_NEVER, &answered);
	return problem;
}

/* All ones, and a size of 1 where any will do. The caller frees @out->data. */
static int make_up(const struct rota_port *port, struct rota_tensor *out, struct rota_error *err)
{
	const enum rota_dtype dtype = port->spec.dtype;
	const char *text = dtype == ROTA_BYTES ? "\"1\"" : dtype == ROTA_BOOL ? "true" : "1";
	struct rota_tensor one;
	int rc = rota_literal_parse(text, &(struct rota_spec){ .dtype = dtype }, &one, err);

	if (rc)
		return rc;
	out->spec = port->spec;
	for (uint32_t i = 0; i < out->spec.rank; i++)
		if (out->spec.dims[i] == ROTA_ANY_SIZE)
			out->spec.dims[i] = 1;
	out->size_bytes = rota_spec_count(&out->spec) * one.size_bytes;
	out->data = malloc(out->size_bytes + 1);
	for (size_t at = 0; out->data && at < out->size_bytes; at += one.size_bytes)
		memcpy((char *)out->data + at, one.data, one.size_bytes);
	free(one.data);
	return out->data ? ROTA_OK : rota_fail_memory(err);
}

static int set_input(struct client *client, unsigned index, bool is_trial)
{
	const struct rota_port *port = &client->signature->inputs[index];
	const struct rota_inputs *inputs = &client->options->inputs;
	const bool given = rota_inputs_find(inputs, port->name);
	struct rota_tensor tensor;
	int rc = given ? rota_inputs_read(inputs, port, &tensor, &client->err)
		       : make_up(port, &tensor, &client->err);

	if (rc)
		return rc;
	if (is_trial && !given)
		fprintf(stderr, "rota bench: input '%s' is not given, so it is %s of ones\n",
			port->name, rota_spec_text(&tensor.spec).text);
	client->known.input_bytes += tensor.size_bytes;
	for (size_t i = 0; i < client->window && !rc; i++)
		rc = rota_request_copy_input(client->flights[i].request, index, &tensor,
					     &client->err);
	free(tensor.data);
	return rc;
}

static int attach(struct client *client)
{
	struct rota_model *model;
	int rc = rota_client_open(rota_job_name(client->job), &client->handle, &client->err);

	if (!rc)
		rc = rota_client_model(client->handle, NULL, &model, &client->err);
	if (!rc)
		client->signature = rota_model_signature(model);
	for (size_t i = 0; i < client->window && !rc; i++)
		rc = rota_request_new(model, &client->flights[i].request, &client->err);
	return rc;
}

/* Returns an exit status, having reported any failure. */
static int begin(struct client *client, bool is_trial)
{
	int rc = rota_start_job(&client->options->start, &client->job);

	if (rc)
		return rc;
	if (attach(client))
		return rota_command_report_as(ROTA_EXIT_FAILED, &client->err);
	rc = rota_inputs_check_names(&client->options->inputs, client->signature, &client->err);
	for (unsigned i = 0; i < client->signature->input_count && !rc; i++)
		rc = set_input(client, i, is_trial);
	return rc ? rota_command_report_as(ROTA_EXIT_USAGE, &client->err) : ROTA_EXIT_OK;
}

static int end(struct client *client, int status)
{
	rota_client_close(client->handle);
	rota_job_stop(client->job);
	return status;
}

static int try_requests(struct client *client)
{
	const struct bench_call call = { .context = client };
	const int64_t end_ns = rota_now_ns() + TRIAL_NS;
	double ns[TRIAL_REQUESTS], percentiles[BENCH_PERCENTILES];
	size_t count = 0;

	do {
		const int64_t start_ns = rota_now_ns();

		if (run_request(&call))
			return rota_command_report_as(ROTA_EXIT_FAILED, &client->err);
		ns[count++] = (double)(rota_now_ns() - start_ns);
	} while (count < TRIAL_REQUESTS && rota_now_ns() < end_ns);
	bench_find_percentiles(ns, count, percentiles);
	client->known.request_ns = (int64_t)percentiles[BENCH_P50];
	client->known.digest = digest_answer(client, flight_of(&call));
	BENCH_SET_TEXT(client->known.name, client->signature->name);
	return ROTA_EXIT_OK;
}

int bench_try_graph(const struct bench_options *options, struct bench_acquaintance *out)
{
	struct client client = { .options = options, .window = 1 };
	int status = begin(&client, true);

	if (status == ROTA_EXIT_OK)
		status = try_requests(&client);
	*out = client.known;
	return end(&client, status);
}

int bench_serve_graph(const struct bench_options *options, const struct bench_acquaintance *known,
		      bool open_loop)
{
	struct client client = { .options = options, .known.digest = known->digest, .window = 1 };

	/* A power of two, so that the flights stay in turn when the sequence wraps. */
	while (open_loop && client.window < MAX_WINDOW &&
	       2 * client.window * known->input_bytes <= WINDOW_BYTES)
		client.window *= 2;

	const struct bench_flights flights = { client.window, send_request, receive_answer };
	const struct bench_server server = {
		.work = run_request,
		.check = check_answer,
		.flights = &flights,
		.context = &client,
	};
	const int status = begin(&client, false);

	return end(&client, status ? status : bench_serve(&server));
}
