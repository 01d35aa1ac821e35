/* `request` when its worker sleeps between requests, and when they come at their own pace. */
#include "tools/bench/bench.h"
#include "tools/bench/floors.h"
#include "tools/bench/rows/session.h"

enum {
	REQUEST_FLOATS = 4,
	WINDOW = 256,
};

/* Copies of one session, each with a request of its own. */
static struct bench_session slots[WINDOW];

static struct bench_call in_slot(const struct bench_call *call)
{
	struct bench_call copy = *call;

	copy.context = &slots[call->sequence % WINDOW];
	return copy;
}

static const char *send_request(const struct bench_call *call)
{
	const struct bench_call own = in_slot(call);

	return bench_session_submit(&own);
}

static const char *receive_answer(const struct bench_call *call, int64_t timeout_ns, bool *answered)
{
	const struct bench_call own = in_slot(call);
	struct rota_request *request = slots[call->sequence % WINDOW].request;

	*answered = timeout_ns > 0
			    ? rota_request_wait(request, timeout_ns, NULL) != ROTA_DEADLINE_EXCEEDED
			    : rota_request_poll(request);
	return *answered ? bench_session_collect(&own) : NULL;
}

static int serve_overlapping(struct bench_session *session)
{
	static const struct bench_flights flights = { WINDOW, send_request, receive_answer };
	const char *problem = bench_pin_apart();

	for (size_t i = 0; i < WINDOW && !problem; i++) {
		slots[i] = *session;
		if (bench_session_request(session, "timed", &slots[i].request, &slots[i].input))
			problem = session->err.message;
	}
	if (problem)
		return bench_give_up(problem);
	return bench_serve(&(struct bench_server){
		.work = bench_session_run, .flights = &flights, .context = session });
}

static int serve_requests(void)
{
	const struct bench_graph graph = { "Identity", 1, .workers = 1, .floats = REQUEST_FLOATS };

	return bench_with_session(&graph, serve_overlapping);
}

static const uint64_t rates[] = { 2000, 10000, 100000, 500000, 1000000, 2000000, 0 };

#define ROW(row_name, sample_count)                                                       \
	.name = row_name, .unit = "request", .min_bytes = REQUEST_FLOATS * sizeof(float), \
	.schedule = { .rounds = 9, .samples = sample_count, .units_per_sample = 1 },      \
	.rota = { "rota", serve_requests, 1 }
#define SPINNING .floor = { "two hops", bench_serve_ring, 1 }
#define PARKED .group = "parked", .parked = true

/* A floor that sleeps for each call cannot keep up with these rates, as a queue that batches can.
 */
const struct bench bench_load_rows[] = {
	{ ROW("request_parked", 300), PARKED, .floor = { "futexes", bench_serve_futexes, 1 } },
	{ ROW("load", 10000), .rates = rates, SPINNING },
	{ ROW("load_parked", 10000), .rates = rates, PARKED },
	{ 0 },
};
