#include "tests/support/job.h"

#include <signal.h>

#include "base/spec.h"
#include "client/client.h"

/* A ring that has spilled keeps the chunk that it is writing, and perhaps the one before. */
#define CHUNK_BYTES ((uint64_t)64 << 10)
#define CHUNKS_PER_LINK 4

struct rota_graph *graph_from(const char *text)
{
	struct rota_graph *graph = NULL;
	struct rota_error err;

	assert_ok(rota_graph_parse("g.yaml", text, strlen(text), 0, &graph, &err));
	return graph;
}

struct test_job attach_to(const struct test_job *job)
{
	struct test_job other = *job;
	struct rota_error err;

	assert_ok(rota_client_open(rota_job_name(job->job), &other.client, &err));
	other.model = &other.client->models[0];
	other.board = other.client->endpoint->board;
	return other;
}

struct test_job adopt_job(struct rota_job *started)
{
	struct test_job job = attach_to(&(struct test_job){ .job = started });

	job.supervisor = (pid_t)process_number(worker_pid(&job, 0), "status", "PPid:");
	return job;
}

struct test_job start_job_of(const struct rota_graph *const *graphs, unsigned count)
{
	const struct rota_job_options options = {
		.size = sizeof(options), .graphs = graphs, .graph_count = count, .cpu = true
	};
	struct rota_job *job = NULL;
	struct rota_error err;

	assert_ok(rota_job_start(&options, &job, &err));
	return adopt_job(job);
}

int try_start_job(const char *const *texts, struct rota_job_options options, struct rota_job **out,
		  struct rota_error *err)
{
	struct rota_graph *graphs[ROTA_MAX_GRAPHS];

	options.size = sizeof(options);
	options.graphs = (const struct rota_graph **)graphs;
	for (options.graph_count = 0; texts[options.graph_count]; options.graph_count++)
		graphs[options.graph_count] = graph_from(texts[options.graph_count]);

	int rc = rota_job_start(&options, out, err);

	for (unsigned i = 0; i < options.graph_count; i++)
		rota_graph_free(graphs[i]);
	return rc;
}

struct test_job start_job_with(const char *const *texts, struct rota_job_options options)
{
	struct rota_job *job = NULL;
	struct rota_error err;

	assert_ok(try_start_job(texts, options, &job, &err));
	return adopt_job(job);
}

struct rota_model *model_of(const struct test_job *job, const char *name)
{
	struct rota_model *model = NULL;
	struct rota_error err;

	assert_ok(rota_client_model(job->client, name, &model, &err));
	return model;
}

struct test_job start_job(const char *text)
{
	return start_job_with(TEXTS(text), OPTIONS(.cpu = true));
}

pid_t worker_pid(const struct test_job *job, unsigned seat)
{
	ck_assert_uint_lt(seat, job->board->device_count);
	return job->board->seats[seat].pid;
}

void pause_worker(const struct test_job *job, unsigned seat)
{
	await(rota_doorbell_armed(&job->board->seats[seat].bell));
	stop_process(worker_pid(job, seat));
}

void resume_worker(const struct test_job *job, unsigned seat)
{
	require(kill(worker_pid(job, seat), SIGCONT) == 0);
}

static bool has_no_era_before(const struct rota_board *board, unsigned seat, uint32_t newest)
{
	for (unsigned graph = 0; graph < board->graph_count; graph++)
		if (rota_device_set_has(&board->graphs[graph].needs, seat) &&
		    board->graphs[graph].era <= newest)
			return false;
	return true;
}

void kill_worker(const struct test_job *job, unsigned seat)
{
	const struct rota_board *board = job->board;
	uint32_t newest = 0;

	for (unsigned graph = 0; graph < board->graph_count; graph++)
		if (board->graphs[graph].era != ROTA_NO_ERA)
			newest = ROTA_GREATER(newest, (uint32_t)board->graphs[graph].era);
	require(kill(worker_pid(job, seat), SIGKILL) == 0);
	await(has_no_era_before(board, seat, newest));
}

unsigned restarts_of(const struct test_job *job, unsigned seat)
{
	return job->board->workers[seat].restarts;
}

void await_recovery(const struct test_job *job)
{
	struct rota_error err;

	for (unsigned graph = 0; graph < job->board->graph_count; graph++)
		if (rota_model_wait_ready(&job->client->models[graph], PATIENCE_NS, &err))
			ck_assert_msg(job->board->graphs[graph].down_for_good, "%s", err.message);
}

static bool holds_nothing(const struct test_job *job, unsigned seat)
{
	const struct rota_usage *usage = &job->board->seats[seat].usage;
	const uint64_t held_bytes = usage->held_bytes;

	return !usage->lent_bytes && held_bytes % CHUNK_BYTES == 0 &&
	       held_bytes <= CHUNK_BYTES * CHUNKS_PER_LINK * (job->board->seats_used - 1);
}

/* Returned loans wake nobody, so each worker is made to count again. */
static bool all_is_returned(const struct test_job *job)
{
	struct rota_endpoint *endpoint = job->client->endpoint;
	bool returned = true;

	for (unsigned seat = 0; seat < job->board->device_count; seat++) {
		const struct rota_seat *worker = &job->board->seats[seat];
		const uint64_t sleeps = worker->usage.sleeps;

		if (job->board->workers[seat].state == ROTA_WORKER_DOWN_FOR_GOOD)
			continue;
		await(rota_endpoint_check(endpoint, NULL) == ROTA_OK && endpoint->by_seat[seat]);
		rota_link_nudge(endpoint->by_seat[seat]);
		await(worker->usage.sleeps != sleeps);
		returned &= holds_nothing(job, seat);
	}
	while (rota_client_receive(job->client))
		continue;
	rota_endpoint_settle(endpoint);
	return returned && holds_nothing(job, endpoint->self.seat);
}

void audit_buffers(const struct test_job *job)
{
	await(all_is_returned(job));
}

void stop_job(struct test_job *job)
{
	const unsigned count = job->board->device_count;
	pid_t workers[ROTA_MAX_DEVICES];

	for (unsigned seat = 0; seat < count; seat++)
		workers[seat] = job->board->seats[seat].pid;
	rota_client_close(job->client);
	rota_job_stop(job->job);
	await(has_exited(job->supervisor));
	for (unsigned seat = 0; seat < count; seat++)
		await(has_exited(workers[seat]));
	*job = (struct test_job){ 0 };
}

void finish_job(struct test_job *job)
{
	audit_buffers(job);
	stop_job(job);
}

struct rota_request *prepare_request(struct rota_model *model, const struct rota_tensor *inputs)
{
	struct rota_request *request = NULL;
	struct rota_error err;

	assert_ok(rota_request_new(model, &request, &err));
	for (unsigned i = 0; i < rota_model_signature(model)->input_count; i++)
		assert_ok(rota_request_copy_input(request, i, &inputs[i], &err));
	return request;
}

struct rota_request *submit_request(struct rota_model *model, const struct rota_tensor *inputs)
{
	struct rota_request *request = prepare_request(model, inputs);
	struct rota_error err;

	assert_ok(rota_request_submit(request, &err));
	return request;
}

struct rota_request *run_request(struct rota_model *model, const struct rota_tensor *inputs)
{
	struct rota_request *request = submit_request(model, inputs);
	struct rota_error err;

	assert_ok(rota_request_wait(request, PATIENCE_NS, &err));
	return request;
}

void check_same_tensor(const struct rota_tensor *found, struct rota_tensor expected,
		       const char *file, int line)
{
	if (!found)
		_ck_assert_failed(file, line, "", "there is no tensor");
	if (!rota_spec_matches(&expected.spec, &found->spec) ||
	    found->size_bytes != expected.size_bytes)
		_ck_assert_failed(file, line, "", "found %s in %zu bytes; expected %s in %zu",
				  rota_spec_text(&found->spec).text, found->size_bytes,
				  rota_spec_text(&expected.spec).text, expected.size_bytes);
	if (!expected.size_bytes || memcmp(found->data, expected.data, expected.size_bytes) == 0)
		return;

	const unsigned char *ours = found->data, *theirs = expected.data;
	size_t at = 0;

	while (ours[at] == theirs[at])
		at++;
	_ck_assert_failed(file, line, "", "byte %zu of %s is %#x; expected %#x", at,
			  rota_spec_text(&found->spec).text, ours[at], theirs[at]);
}
