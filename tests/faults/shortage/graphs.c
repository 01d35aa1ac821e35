/* A job of graphs: start, attach, requests, a collective, stages, a stream, a restart. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "client/client.h"
#include "tests/faults/shortage/lives.h"
#include "tests/stage/staging.h"
#include "tests/support/relay.h"

enum {
	WORKERS = 2,
	BURST = 6, /* of requests at once, which the rings have no room for */
};

static const char doubling_text[] = "name: doubling\nworkers: 2\ndevices: CPU\n"
				    "inputs: [{name: x, dtype: int32, shape: [-1]}]\n"
				    "outputs: {y: {AllReduce: x}}\n";

#define STAGE(input, job) "Stage: " input ", batch: 4, " INT_VECTOR ", " DOES(job)

static const char staged_text[] =
	"name: staged\ninputs: [{name: x, " INT_VECTOR "}]\nnodes:\n"
	" twice: {device: CPU:0, " STAGE("x", "double") "}\n"
							" sum: {devices: [CPU:0, CPU:1], " STAGE(
								"twice",
								"sum") "}\n"
								       "outputs: {y: sum@1}\n";

void prepare_stages(void)
{
	open_panel();
}

static bool parse(const char *text, struct rota_graph **out)
{
	return succeeds(rota_graph_parse("g.yaml", text, strlen(text), 0, out, &err));
}

static struct rota_job *start(void)
{
	struct rota_graph *graphs[4] = { 0 };
	const struct rota_job_options options = { .size = sizeof(options),
						  .graphs = (const struct rota_graph **)graphs,
						  .graph_count = ROTA_COUNT(graphs),
						  .max_restarts = 100,
						  .restart_delay_ns = 10 * ROTA_MS };
	struct rota_job *job = NULL;
	char path[4096];

	snprintf(path, sizeof(path), "%s/docs/examples/growth.yaml", getenv("ROTA_SOURCE"));
	if (parse(relay_text(WORKERS), &graphs[0]) && parse(doubling_text, &graphs[1]) &&
	    parse(staged_text, &graphs[2]) && succeeds(rota_graph_load(path, &graphs[3], &err)))
		(void)succeeds(rota_job_start(&options, &job, &err));
	for (size_t i = 0; i < ROTA_COUNT(graphs); i++)
		rota_graph_free(graphs[i]);
	return job;
}

static struct rota_request *submit(const struct test_job *job, const char *model,
				   struct rota_tensor input)
{
	struct rota_request *request;

	if (!succeeds(rota_request_new(model_of(job, model), &request, &err)))
		return NULL;
	rota_request_set_time_limit(request, 10 * PATIENCE_NS);
	if (succeeds(rota_request_copy_input(request, 0, &input, &err)) &&
	    succeeds(rota_request_submit(request, &err)))
		return request;
	rota_request_free(request);
	return NULL;
}

static bool finishes(struct rota_request *request)
{
	return request && succeeds(rota_request_wait(request, 0, &err));
}

static void relay(const struct test_job *job)
{
	const size_t counts[] = { RELAY_SMALL, RELAY_LARGE };
	struct rota_request *requests[BURST];

	for (int32_t i = 0; i < BURST; i++)
		requests[i] = submit(job, "relay", counting(i, counts[i % 2]));
	for (int32_t i = 0; i < BURST; i++) {
		if (finishes(requests[i]))
			assert_output(requests[i], 0, counting(i + WORKERS, counts[i % 2]));
		rota_request_free(requests[i]);
	}
}

static void multiply(const struct test_job *job, const char *model, int32_t factor)
{
	struct rota_request *request = submit(job, model, counting(0, RELAY_LARGE));

	if (finishes(request)) {
		const struct rota_tensor products = counting(0, RELAY_LARGE);

		for (int32_t i = 0; i < RELAY_LARGE; i++)
			((int32_t *)products.data)[i] *= factor;
		assert_output(request, 0, products);
	}
	rota_request_free(request);
}

static void stream(const struct test_job *job)
{
	static const int32_t sums[] = { 4, 10, 22 };
	struct rota_request *request = submit(job, "growth", SCALAR(ROTA_INT32, int32_t, 20));
	struct rota_emission emission;

	for (size_t i = 0; request && succeeds(rota_request_next(request, 0, &emission, &err));
	     i++) {
		require(!emission.tensor == (i == ROTA_COUNT(sums)));
		if (!emission.tensor) {
			assert_output(request, 0, SCALAR(ROTA_INT32, int32_t, 22));
			break;
		}
		assert_same_tensor(emission.tensor, SCALAR(ROTA_INT32, int32_t, sums[i]));
		rota_tensor_release(emission.tensor);
	}
	rota_request_free(request);
}

static bool is_ready(const struct test_job *job)
{
	return succeeds(rota_model_wait_ready(model_of(job, "relay"), 0, &err));
}

static void serve(const struct test_job *job)
{
	relay(job);
	multiply(job, "doubling", 2);
	multiply(job, "staged", 4);
	stream(job);
}

static void be_client(struct rota_job *started)
{
	struct test_job job = { .job = started };

	if (!succeeds(rota_client_open(rota_job_name(started), &job.client, &err)))
		return;
	job.board = job.client->endpoint->board;
	serve(&job);
	/* Only while the board is sure to name a process of this job. */
	if (!script->began_ns) {
		const uint32_t era = job.board->graphs[0].era;

		kill(job.board->seats[1].pid, SIGKILL);
		await(job.board->graphs[0].era != era || job.board->failure_plus_one);
	}
	if (is_ready(&job))
		relay(&job);
	rota_client_close(job.client);
}

static void audit_descriptors(const struct test_job *job, struct baseline *baseline)
{
	const pid_t pids[] = { job->supervisor, worker_pid(job, 0), worker_pid(job, 1) };

	for (size_t i = 0; i < ROTA_COUNT(pids); i++) {
		if (!baseline->is_known)
			baseline->descriptors[i] = count_descriptors(pids[i], "");
		await(count_descriptors(pids[i], "") <= baseline->descriptors[i]);
	}
}

static bool serves_again(struct rota_job *started)
{
	struct test_job job = { .job = started };
	bool serves = succeeds(rota_client_open(rota_job_name(started), &job.client, &err));

	if (!serves)
		return false;
	serves = is_ready(&job);
	if (serves)
		serve(&job);
	serves = serves && !job.client->endpoint->board->failure_plus_one;
	rota_client_close(job.client);
	return serves;
}

void live_as_graphs(struct baseline *baseline)
{
	setenv("ROTA_RING_SLOTS", "2", true);
	role = ROLE_OWNER;

	struct rota_job *started = start();

	role = ROLE_CLIENT;
	if (started)
		be_client(started);
	role = ROLE_BYSTANDER;
	script->is_over = true;
	/* Only a shortage in the supervisor may end the job. */
	if (started && serves_again(started)) {
		struct test_job job = adopt_job(started);

		await_recovery(&job);
		run_relays(&job, 2);
		audit_buffers(&job);
		audit_descriptors(&job, baseline);
		rota_client_close(job.client);
	} else if (started) {
		require(script->shortage.role == ROLE_SUPERVISOR);
	}
	rota_job_stop(started);
}
