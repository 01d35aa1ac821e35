/* What a job costs while it has no requests, and how soon it answers the first. */
#include <unistd.h>

#include "base/clock.h"
#include "tools/bench/bench.h"
#include "tools/bench/floors.h"
#include "tools/bench/process.h"
#include "tools/bench/rows/session.h"

enum {
	IDLE_WORKERS = 4,
	NAPS_PER_SECOND = 10,
};

static const char *nap_beside(const struct bench_call *call)
{
	bench_sleep_ns(ROTA_SECOND / NAPS_PER_SECOND);
	return bench_cpu_time_ns(call->context) < 0 ? "a process of the job has gone" : NULL;
}

static int64_t cpu_time_ns(void *context)
{
	return bench_cpu_time_ns(context);
}

/* One request comes first, so that the job is idle after work and has a client attached. */
static int watch_job(struct bench_session *session)
{
	const struct bench_call call = { .context = session };
	const char *problem = bench_session_run(&call);
	struct bench_family job;

	if (problem)
		return bench_give_up(problem);
	bench_list_descendants(getpid(), &job);
	if (job.count <= IDLE_WORKERS)
		return bench_give_up("cannot find the supervisor and its workers");
	return bench_serve(&(struct bench_server){
		.work = nap_beside, .context = &job, .clock_ns = cpu_time_ns });
}

static int serve_idle(void)
{
	const struct bench_graph graph = { "Identity", IDLE_WORKERS, IDLE_WORKERS, .floats = 1 };

	return bench_with_session(&graph, watch_job);
}

/* The client spins, as the futex's waker does, so that only the worker's waking is timed. */
static const char *spin_on_request(const struct bench_call *call)
{
	const struct bench_session *session = call->context;
	const char *problem = bench_session_submit(call);

	if (problem)
		return problem;
	while (!rota_request_poll(session->request))
		continue;
	return bench_session_collect(call);
}

/* Left alone, the kernel may wake the worker on the client's CPU, which is another measurement. */
static int wake_from_other_cpu(struct bench_session *session)
{
	const char *problem = bench_pin_apart();

	if (problem)
		return bench_give_up(problem);
	return bench_serve(&(struct bench_server){ .work = spin_on_request, .context = session });
}

static int serve_wake(void)
{
	const struct bench_graph graph = { "Identity", 1, .workers = 1, .floats = 1 };

	return bench_with_session(&graph, wake_from_other_cpu);
}

static const struct bench_target almost_no_cpu = {
	"under 0.1% of a core: 1 ms of CPU a second",
	{ { BENCH_P50, .ns = 1e6 } },
};

static const struct bench_target near_a_futex = {
	"within 1.5x a futex",
	{ { BENCH_P50, .floors = 1.5 } },
};

const struct bench bench_idle_rows[] = {
	{
		.name = "idle",
		.unit = "second",
		.no_cpu_cost = true,
		.schedule = { .rounds = 1, .samples = 1, .units_per_sample = 1 },
		.rota = { "rota", serve_idle, 1.0 / NAPS_PER_SECOND },
		.target = &almost_no_cpu,
	},
	{
		.name = "wake",
		.group = "idle",
		.unit = "request",
		.min_bytes = sizeof(float),
		.schedule = { .rounds = 11,
			      .samples = 10,
			      .units_per_sample = 1,
			      .pause_ns = 5 * ROTA_MS },
		.rota = { "rota", serve_wake, 1 },
		.floor = { "futex", bench_serve_futex, 1 },
		.target = &near_a_futex,
	},
	{ 0 },
};
