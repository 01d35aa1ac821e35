/* An urgent request to a worker that has more work of low priority than it can do. */
#include "tools/bench/bench.h"
#include "tools/bench/rows/session.h"

enum {
	BACKGROUND_REQUESTS = 4,
	BACKGROUND_KERNELS = 8,
};

static struct rota_request *background[BACKGROUND_REQUESTS];

/* The time includes topping the load up, which the floor does not have to do. */
static const char *request_under_load(const struct bench_call *call)
{
	struct bench_session *session = call->context;
	const char *problem = bench_session_submit(call);

	for (unsigned i = 0; i < BACKGROUND_REQUESTS && !problem; i++)
		if (rota_request_poll(background[i]) &&
		    (rota_request_wait(background[i], 0, &session->err) ||
		     rota_request_submit(background[i], &session->err)))
			problem = session->err.message;
	return problem ? problem : bench_session_collect(call);
}

static int serve_with_load(struct bench_session *session)
{
	const char *problem = bench_pin_apart();
	float *input;

	for (unsigned i = 0; i < BACKGROUND_REQUESTS && !problem; i++) {
		if (bench_session_request(session, "background", &background[i], &input))
			return bench_give_up(session->err.message);
		*input = 0;
		if (rota_request_submit(background[i], &session->err))
			problem = session->err.message;
	}
	if (problem)
		return bench_give_up(problem);
	rota_request_set_priority(session->request, 1);
	return bench_serve(
		&(struct bench_server){ .work = request_under_load, .context = session });
}

static int serve_without_load(struct bench_session *session)
{
	const char *problem = bench_pin_apart();

	rota_request_set_priority(session->request, 1);
	return problem ? bench_give_up(problem) : bench_session_serve(session);
}

static int serve_loaded(void)
{
	const struct bench_graph load = { "Identity", 1, 1, 1, .kernels = BACKGROUND_KERNELS };
	const struct bench_graph graph = { "Identity", 1, 1, 1, .background = &load };

	return bench_with_session(&graph, serve_with_load);
}

static int serve_one_kernel(void)
{
	const struct bench_graph graph = { "Identity", 1, 1, 1, .kernels = 1 };

	return bench_with_session(&graph, serve_without_load);
}

static const struct bench_target one_kernel_late = {
	"p99 within an unloaded request's plus one kernel",
	{ { BENCH_P99, .floors = 1 } },
};

const struct bench bench_priority_rows[] = {
	{
		.name = "priority",
		.unit = "request",
		.min_bytes = sizeof(float),
		.no_cpu_cost = true,
		.schedule = { .rounds = 21, .samples = 500, .units_per_sample = 1 },
		.rota = { "rota", serve_loaded, 1 },
		.floor = { "one kernel", serve_one_kernel, 1 },
		.target = &one_kernel_late,
	},
	{ 0 },
};
