#include "tests/support/soak_client.h"

#include <stdlib.h>
#include <unistd.h>

#include "client/client.h"
#include "tests/support/random.h"
#include "tests/support/relay.h"

#define INPUT "inputs: [{name: x, dtype: int32, shape: [-1]}]\n"

enum {
	IN_FLIGHT = 6,
	TRIPS = 5,
};

static const char *const texts[SOAK_GRAPHS] = {
	[SOAK_RELAY] = "name: relay\n" INPUT "nodes:\n"
		       "  a: {Add: [x, 1], device: CPU:0}\n"
		       "  b: {Add: [a, 1], device: CPU:1}\n"
		       "  c: {Add: [b, 1], device: CPU:2}\n"
		       "  d: {Add: [c, 1], device: CPU:3}\n"
		       "outputs: {y: d}\n",
	[SOAK_SUM] =
		"name: sum\ndevices: [CPU:0, CPU:1, CPU:2]\n" INPUT "nodes: {s: {AllReduce: x}}\n"
		"outputs: {y: s@1}\n",
	[SOAK_LOOP] = "name: loop\ndevices: [CPU:2, CPU:3]\n" INPUT "nodes:\n"
		      "  w:\n"
		      "    init: {i: 0, v: x}\n"
		      "    while: {Less: [i, 5]}\n"
		      "    nodes: {seen: {Emit: v@1, device: CPU:3}}\n"
		      "    next: {i: {Add: [i, 1]}, v: {AllReduce: v}}\n"
		      "outputs: {y: w.v@0}\n",
	[SOAK_BYSTANDER] = "name: bystander\ndevice: CPU:0\n" INPUT "outputs: {y: {Neg: x}}\n",
};

struct flight {
	struct rota_request *request;
	enum soak_graph graph;
	int32_t first;
	size_t count;
	bool has_limit;
	bool is_cancelled;
};

static struct rota_error err;

struct test_job start_soak_job(const char *type, struct rota_job_options options)
{
	char *copies[SOAK_GRAPHS + 1] = { 0 };

	for (unsigned i = 0; i < SOAK_GRAPHS; i++) {
		copies[i] = strdup(texts[i]);
		require(copies[i]);
		for (char *place = copies[i]; (place = strstr(place, "CPU")); place++)
			place[0] = type[0];
	}

	struct test_job job = start_job_with((const char **)copies, options);

	for (unsigned i = 0; i < SOAK_GRAPHS; i++)
		free(copies[i]);
	return job;
}

static void check(const struct flight *flight, const struct rota_tensor *found, int32_t factor,
		  int32_t term)
{
	const struct rota_tensor expected = counting(flight->first, flight->count);
	int32_t *numbers = expected.data;

	for (size_t i = 0; i < flight->count; i++)
		numbers[i] = numbers[i] * factor + term;
	assert_same_tensor(found, expected);
}

/* Worker 0 is lost only if the machine is so busy that it seems stuck. */
static void check_loss(const struct test_job *job, enum soak_graph graph, int rc)
{
	assert_fails(rc, ROTA_UNAVAILABLE, "was killed");
	require(graph != SOAK_BYSTANDER || strstr(err.message, rota_seat_text(job->board, 0).text));
}

static void take_off(const struct test_job *job, struct flight *flight, struct soak_tally *tally,
		     uint64_t *seed)
{
	static const size_t counts[] = { 1, RELAY_SMALL, 100, 100, RELAY_LARGE, 10 * RELAY_LARGE };

	*flight = (struct flight){ .graph = random_below(seed, SOAK_GRAPHS) };
	flight->first = (int32_t)random_below(seed, 1 << 20);
	flight->count = counts[random_below(seed, ROTA_COUNT(counts))];
	flight->has_limit = random_below(seed, 8) == 0;
	flight->is_cancelled = random_below(seed, 16) == 0;

	const struct rota_tensor input = counting(flight->first, flight->count);
	struct rota_request *request = prepare_request(&job->client->models[flight->graph], &input);

	if (flight->has_limit)
		rota_request_set_time_limit(request, (1 + random_below(seed, 5000)) * ROTA_US);

	const int rc = rota_request_submit(request, &err);

	if (rc) {
		check_loss(job, flight->graph, rc);
		rota_request_free(request);
		tally->refusals++;
		return;
	}
	if (flight->is_cancelled)
		rota_request_cancel(request);
	flight->request = request;
}

/* Even a request that fails must have emitted only right values, in order. */
static int read_to_end(const struct flight *flight)
{
	struct rota_emission emission;
	int count = 0, rc;

	while (!(rc = rota_request_next(flight->request, PATIENCE_NS, &emission, &err)) &&
	       emission.tensor) {
		require(count < TRIPS);
		check(flight, emission.tensor, 1 << count++, 0);
		rota_tensor_release(emission.tensor);
	}
	if (!rota_request_poll(flight->request))
		ck_abort_msg("a request of graph %d hangs", flight->graph);
	require(rc || count == (flight->graph == SOAK_LOOP ? TRIPS : 0));
	return rc;
}

static void land(const struct test_job *job, struct flight *flight, struct soak_tally *tally)
{
	static const int32_t factors[SOAK_GRAPHS] = { 1, 3, 1 << TRIPS, -1 };
	const int rc = read_to_end(flight);

	require(rota_request_wait(flight->request, 0, NULL) == rc);
	require(!rc == !!rota_request_output(flight->request, 0));
	if (!rc) {
		check(flight, rota_request_output(flight->request, 0), factors[flight->graph],
		      flight->graph == SOAK_RELAY ? SOAK_WORKERS : 0);
		tally->answers[flight->graph]++;
	} else if (rc == ROTA_DEADLINE_EXCEEDED && flight->has_limit) {
		tally->timeouts++;
	} else if (rc == ROTA_CANCELLED && flight->is_cancelled) {
		tally->cancellations++;
	} else {
		check_loss(job, flight->graph, rc);
		tally->failures++;
	}
	rota_request_free(flight->request);
	flight->request = NULL;
}

pid_t start_soak_client(const struct test_job *job, struct soak_tally *tally, uint64_t seed)
{
	const pid_t child = start_child();

	if (child)
		return child;

	const struct test_job own = attach_to(job);
	struct flight flights[IN_FLIGHT] = { 0 };

	for (unsigned i = 0; !tally->must_stop; i = (i + 1) % IN_FLIGHT) {
		if (flights[i].request)
			land(&own, &flights[i], tally);
		take_off(&own, &flights[i], tally, &seed);
	}
	for (unsigned i = 0; i < IN_FLIGHT; i++)
		if (flights[i].request)
			land(&own, &flights[i], tally);
	rota_client_close(own.client);
	_exit(0);
}
