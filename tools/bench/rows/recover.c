/* From the SIGKILL of a worker until its caller is told, and until it is answered again. */
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/compiler.h"
#include "base/process.h"
#include "tools/bench/bench.h"
#include "tools/bench/process.h"
#include "tools/bench/rows/session.h"

#define GIB ((size_t)1 << 30)

enum {
	ROWS = 1 << 14,
	COLUMNS = 1 << 13, /* so that a tensor of floats has half a GiB */
};

struct trial {
	struct bench_session session;
	struct rota_model *model;
	struct rota_request *ballast; /* NULL unless the victim is to hold a GiB */
	bool until_served;
	int64_t timed_ns;
};

/* The victim, CPU:1, makes one large tensor in its own memory and one in its arena. */
static int build_ballast(struct rota_graph **out, struct rota_error *err)
{
	static float zeros[COLUMNS];
	const struct rota_tensor row = { zeros, sizeof(zeros), { ROTA_FLOAT32, 1, { COLUMNS } } };
	const struct rota_node_def nodes[] = {
		{ "row", "Const", .value = &row, .device = "CPU:1" },
		{ "private", "Add", ROTA_LIST("x", "row"), .device = "CPU:1" },
		{ "shared", "Neg", .inputs = ROTA_LIST("private") },
	};
	int rc = rota_graph_new("ballast", out, err);

	if (!rc)
		rc = rota_graph_add_input(*out, "x",
					  &(struct rota_spec){ ROTA_FLOAT32, 2, { ROWS, 1 } }, err);
	for (size_t i = 0; !rc && i < ROTA_COUNT(nodes); i++)
		rc = rota_graph_add_node(*out, &nodes[i], err);
	return rc ? rc : rota_graph_add_output(*out, "y", "shared", err);
}

static int start_job(struct rota_job **out, struct rota_error *err)
{
	const struct bench_graph pipeline = { "Identity", 2, .workers = 2, .floats = 1 };
	struct rota_graph *graphs[2] = { 0 };
	/* Every restart is then as prompt as the first of a row always is. */
	const struct rota_job_options options = {
		.size = sizeof(options),
		.graphs = (const struct rota_graph *const *)graphs,
		.graph_count = 2,
		.max_restarts = INT_MAX,
		.restart_delay_ns = 1,
	};
	int rc = bench_graph_build(&pipeline, "timed", &graphs[0], err);

	if (!rc)
		rc = build_ballast(&graphs[1], err);
	if (!rc)
		rc = rota_job_start(&options, out, err);
	rota_graph_free(graphs[0]);
	rota_graph_free(graphs[1]);
	return rc;
}

static pid_t find_victim(void)
{
	struct bench_family job;
	char text[64];

	bench_list_descendants(getpid(), &job);
	for (size_t i = 0; i < job.count; i++) {
		const size_t size_bytes =
			rota_process_read(job.pids[i], "cmdline", text, sizeof(text));

		if (memmem(text, size_bytes, "CPU:1", sizeof("CPU:1")))
			return job.pids[i];
	}
	return 0;
}

static const char *load_ballast(struct trial *trial, pid_t victim)
{
	struct rota_error *err = &trial->session.err;
	char text[128];

	if (rota_request_submit(trial->ballast, err) || rota_request_wait(trial->ballast, 0, err))
		return err->message;
	/* So that the client has to let go of the victim's arena too. */
	rota_tensor_release(rota_request_take_output(trial->ballast, 0));
	rota_process_read(victim, "statm", text, sizeof(text));

	const size_t resident_pages = strtoul(text + strcspn(text, " "), NULL, 10);

	return resident_pages * (size_t)getpagesize() < GIB ? "the worker holds less than a GiB"
							    : NULL;
}

/*
 * A request may still be answered before the signal takes effect. On a loaded machine the caller
 * may not even run until the worker has been replaced; then that whole time counts.
 */
static const char *time_recovery(const struct bench_call *call, struct trial *trial, pid_t victim)
{
	struct rota_error *err = &trial->session.err;
	const int64_t killed_ns = rota_now_ns();
	const char *problem;

	kill(victim, SIGKILL);
	while (!(problem = bench_session_run(call)) && kill(victim, 0) == 0)
		continue;

	const int64_t told_ns = rota_now_ns();

	if (problem && !strstr(problem, "CPU:1 was killed by signal 9"))
		return problem;
	problem = rota_model_wait_ready(trial->model, 0, err) ? err->message
							      : bench_session_run(call);
	trial->timed_ns += (trial->until_served ? rota_now_ns() : told_ns) - killed_ns;
	return problem;
}

static const char *kill_and_recover(const struct bench_call *call)
{
	struct trial *trial = rota_container_of(call->context, struct trial, session);
	const pid_t victim = find_victim();
	const char *problem = victim ? bench_session_run(call) : "cannot find the worker";

	if (!problem && trial->ballast)
		problem = load_ballast(trial, victim);
	if (!problem)
		problem = time_recovery(call, trial, victim);
	while (!problem && kill(victim, 0) == 0)
		bench_sleep_ns(ROTA_MS);
	return problem;
}

static int64_t timed_ns(void *context)
{
	return rota_container_of(context, struct trial, session)->timed_ns;
}

static int attach(struct trial *trial, const struct rota_job *job, bool has_ballast)
{
	struct bench_session *session = &trial->session;
	float *column;
	int rc = rota_client_open(rota_job_name(job), &session->client, &session->err);

	if (!rc)
		rc = rota_client_model(session->client, "timed", &trial->model, &session->err);
	if (!rc)
		rc = bench_session_request(session, "timed", &session->request, &session->input);
	if (!rc && has_ballast)
		rc = bench_session_request(session, "ballast", &trial->ballast, &column);
	return rc;
}

static int serve_trial(bool until_served, bool has_ballast)
{
	struct trial trial = { .session.floats = 1, .until_served = until_served };
	const struct bench_server server = { .work = kill_and_recover,
					     .context = &trial.session,
					     .clock_ns = timed_ns };
	struct rota_job *job = NULL;
	const int status = start_job(&job, &trial.session.err) || attach(&trial, job, has_ballast)
				   ? bench_give_up(trial.session.err.message)
				   : bench_serve(&server);

	rota_client_close(trial.session.client);
	rota_job_stop(job);
	return status;
}

static int serve_told(void)
{
	return serve_trial(false, false);
}

static int serve_told_with_ballast(void)
{
	return serve_trial(false, true);
}

static int serve_resumed(void)
{
	return serve_trial(true, false);
}

static int serve_resumed_with_ballast(void)
{
	return serve_trial(true, true);
}

static const struct bench_target told_promptly = {
	"callers told in 5 ms",
	{ { BENCH_P50, .ns = 5e6 }, { BENCH_P99, .ns = 5e6 } },
};

static const struct bench_target resumed_promptly = {
	"serving again in 50 ms",
	{ { BENCH_P50, .ns = 50e6 }, { BENCH_P99, .ns = 50e6 } },
};

#define ROW(row_name, serve, bytes, round_count, sample_count, row_target)                    \
	{                                                                                     \
		.name = (row_name), .group = "recover", .unit = "death", .no_cpu_cost = true, \
		.min_bytes = (bytes),                                                         \
		.schedule = { .rounds = (round_count),                                        \
			      .samples = (sample_count),                                      \
			      .units_per_sample = 1 },                                        \
		.rota = { "rota", serve, 1, .fixed_bytes = sizeof(float) },                   \
		.target = (row_target),                                                       \
	}

const struct bench bench_recover_rows[] = {
	ROW("recover", serve_told, 0, 5, 20, &told_promptly),
	ROW("recover_gib", serve_told_with_ballast, GIB, 1, 3, &told_promptly),
	ROW("resume", serve_resumed, 0, 5, 20, &resumed_promptly),
	ROW("resume_gib", serve_resumed_with_ballast, GIB, 1, 3, &resumed_promptly),
	{ 0 },
};
