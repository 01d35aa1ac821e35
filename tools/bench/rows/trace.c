/* What recording costs: a chain of scalar nodes, each of which is one event, traced and not. */
#include <stdlib.h>

#include "onlooker/recording.h"
#include "tools/bench/bench.h"
#include "tools/bench/rows/graph_sizes.h"
#include "tools/bench/rows/session.h"

enum {
	EVENTS = 1 << 20 /* so that a new recording is begun in very few samples */
};

static const struct bench_graph chain = { "Neg", BENCH_CHAIN_NODES, .workers = 1, .floats = 1 };
static struct rota_recording recording;

static const char *request_traced(const struct bench_call *call)
{
	struct bench_session *session = call->context;
	const struct rota_job_address job = recording.job;

	if (atomic_load(&recording.head->has_full_lane)) {
		rota_recording_close(&recording);
		if (rota_recording_start(&recording, &job, EVENTS, &session->err))
			return session->err.message;
	}
	return bench_session_run(call);
}

static int serve_recording(struct bench_session *session)
{
	rota_job_list jobs;
	int status;

	if (rota_jobs_find(session->job, &jobs, &session->err) || !jobs.count)
		return bench_give_up("its job cannot be found in /proc");
	if (rota_recording_start(&recording, &jobs.items[0], EVENTS, &session->err))
		status = bench_give_up(session->err.message);
	else
		status = bench_serve(
			&(struct bench_server){ .work = request_traced, .context = session });
	rota_recording_close(&recording);
	free(jobs.items);
	return status;
}

static int serve_traced(void)
{
	return bench_with_session(&chain, serve_recording);
}

static int serve_untraced(void)
{
	return bench_with_session(&chain, bench_session_serve);
}

static const struct bench_target cheap_events = {
	"under 30 ns an event",
	{ { BENCH_P50, .floors = 1, .ns = 30 } },
};

const struct bench bench_trace_rows[] = {
	{
		.name = "trace",
		.unit = "event",
		.min_bytes = sizeof(float),
		.no_cpu_cost = true,
		.schedule = { .rounds = 11, .samples = 50, .units_per_sample = BENCH_CHAIN_NODES },
		.rota = { "rota", serve_traced, BENCH_CHAIN_NODES },
		.floor = { "untraced", serve_untraced, BENCH_CHAIN_NODES },
		.target = &cheap_events,
	},
	{ 0 },
};
