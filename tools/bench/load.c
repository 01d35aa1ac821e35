#include "tools/bench/load.h"

#include <math.h>
#include <stdlib.h>
#include <sys/prctl.h>

#include "base/clock.h"
#include "base/compiler.h"

struct loop {
	const struct bench_server *server;
	const struct bench_flights *flights;
	struct bench_call *call;
	uint32_t first_sequence;
	int64_t start_ns;
	int64_t *ns; /* for each call: when it is due, and once it is answered its latency */
	size_t count, sent, answered;
};

void bench_plan_arrivals(const struct bench_batch *batch, uint32_t seed, int64_t *out_ns)
{
	unsigned short random[3] = { 0x330e, seed & 0xffff, seed >> 16 };
	const double gap_ns = (double)ROTA_SECOND / (double)batch->rate;
	double due_ns = 0;

	for (size_t i = 0; i < batch->samples; i++) {
		due_ns += batch->poisson ? -log1p(-erand48(random)) * gap_ns : gap_ns;
		out_ns[i] = llround(due_ns);
	}
}

/* For calls that do not overlap, where sending is the whole of the work. */
static const char *receive_nothing(const struct bench_call *call, int64_t timeout_ns,
				   bool *answered)
{
	(void)call, (void)timeout_ns;
	*answered = true;
	return NULL;
}

static int64_t until_next_send_ns(const struct loop *loop)
{
	if (loop->sent == loop->count || loop->sent - loop->answered == loop->flights->window)
		return ROTA_NEVER;

	const int64_t left_ns = loop->start_ns + loop->ns[loop->sent] - rota_now_ns();

	return ROTA_GREATER(left_ns, 0);
}

static const char *record_answer(struct loop *loop)
{
	int64_t *ns = &loop->ns[loop->answered++];

	*ns = rota_now_ns() - loop->start_ns - *ns;
	return loop->server->check ? loop->server->check(loop->call) : NULL;
}

/* An answer that has come is taken first, or sending would add to its time. */
static const char *step(struct loop *loop)
{
	const int64_t left_ns = until_next_send_ns(loop);

	if (loop->answered < loop->sent) {
		bool answered = false;
		const char *problem;

		loop->call->sequence = loop->first_sequence + loop->answered;
		problem = loop->flights->receive(loop->call, left_ns, &answered);
		if (problem || answered)
			return problem ? problem : record_answer(loop);
	}
	if (left_ns > 0)
		return NULL;
	loop->call->sequence = loop->first_sequence + loop->sent++;
	return loop->flights->send(loop->call);
}

const char *bench_offer_load(const struct bench_server *server, struct bench_call *call,
			     const struct bench_batch *batch, int64_t *out_ns)
{
	const struct bench_flights one_at_a_time = { 1, server->work, receive_nothing };
	struct loop loop = {
		.server = server,
		.flights = server->flights ? server->flights : &one_at_a_time,
		.call = call,
		.first_sequence = call->sequence + 1,
		.ns = out_ns,
		.count = batch->samples,
	};
	const char *problem = NULL;

	/* By default, a wait that sleeps until the next send would end 50 us after it. */
	prctl(PR_SET_TIMERSLACK, 1);
	bench_plan_arrivals(batch, call->sequence, out_ns);
	loop.start_ns = rota_now_ns();
	while (!problem && loop.answered < loop.count)
		problem = step(&loop);
	return problem;
}
