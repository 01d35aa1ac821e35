/* Messages and collectives between two ranks, beside MPI. */
#include <stdio.h>
#include <stdlib.h>

#include <rota/rota.h>

#include "base/clock.h"
#include "tools/bench/floors.h"
#include "tools/bench/peers.h"
#include "tools/bench/process.h"
#include "tools/bench/touch.h"

enum {
	SMALL_BYTES = 256
};

struct member {
	const char *job;
	struct rota_rank *rank;
	struct rota_key *from[2]; /* by the side that sends */
	struct rota_error err;
};

static struct rota_spec spec_of(const struct bench_call *call)
{
	return (struct rota_spec){ ROTA_FLOAT32, 1, { (int64_t)call->count } };
}

static const char *send_copy(const struct bench_call *call)
{
	struct member *member = call->context;
	const struct rota_tensor tensor = { call->in, call->count * sizeof(float), spec_of(call) };

	bench_produce(call, call->in);
	if (rota_send(member->from[call->side], &tensor, NULL, &member->err))
		return member->err.message;
	return NULL;
}

static const char *send_new(const struct bench_call *call, bool touched)
{
	struct member *member = call->context;
	const struct rota_spec spec = spec_of(call);
	struct rota_tensor *tensor;

	if (rota_tensor_for(member->from[call->side], &spec, &tensor, &member->err))
		return member->err.message;
	if (touched)
		bench_produce(call, tensor->data);
	if (rota_hand_over(member->from[call->side], tensor, NULL, &member->err) == ROTA_OK)
		return NULL;
	rota_tensor_release(tensor);
	return member->err.message;
}

static const char *receive(const struct bench_call *call, bool touched)
{
	struct member *member = call->context;
	struct rota_delivery delivery;
	const char *problem = NULL;

	if (rota_receive(member->from[!call->side], NULL, &delivery, &member->err))
		return member->err.message;
	if (delivery.tensor->size_bytes != call->count * sizeof(float))
		problem = BENCH_WRONG_ANSWER;
	else if (touched)
		problem =
			bench_consume(call, delivery.tensor->data, bench_stamp(call, !call->side));
	rota_tensor_release(delivery.tensor);
	return problem;
}

static const char *round_trip(const struct bench_call *call, bool copied, bool touched)
{
	const char *problem = NULL;

	for (unsigned turn = 0; turn < 2 && !problem; turn++) {
		if (call->side != turn)
			problem = receive(call, touched);
		else
			problem = copied ? send_copy(call) : send_new(call, touched);
	}
	return problem;
}

static const char *exchange_copies(const struct bench_call *call)
{
	return round_trip(call, true, true);
}

static const char *exchange_in_place(const struct bench_call *call)
{
	return round_trip(call, false, true);
}

/* Only the call that checks every element touches the data. */
static const char *exchange_untouched(const struct bench_call *call)
{
	return round_trip(call, false, call->stride == 1);
}

static const char *all_reduce(const struct bench_call *call)
{
	struct member *member = call->context;

	bench_produce(call, call->in);
	if (rota_all_reduce(rota_rank_group(member->rank), call->in, call->out, call->count,
			    ROTA_FLOAT32, ROTA_SUM, &member->err))
		return member->err.message;
	return bench_consume_sum(call, call->out);
}

static int open_key(struct member *member, unsigned sender)
{
	static const char *const devices[] = { "/device:CPU:0", "/device:CPU:1" };
	const struct rota_key_parts parts = {
		.source = devices[sender],
		.incarnation = 1,
		.destination = devices[!sender],
		.name = "message",
	};
	char text[128];

	rota_key_format(text, sizeof(text), &parts);
	return rota_key_open(member->rank, text, &member->from[sender], &member->err);
}

static int serve_rank(struct bench_server *server)
{
	struct member *member = server->context;
	int status;

	if (rota_rank_join(member->job, server->side, 30 * ROTA_SECOND, &member->rank,
			   &member->err))
		return bench_give_up(member->err.message);
	if (open_key(member, 0) || open_key(member, 1))
		status = bench_give_up(member->err.message);
	else
		status = bench_serve(server);
	rota_rank_leave(member->rank);
	return status;
}

static int serve_job(bench_work *work)
{
	const struct rota_job_options options = { .size = sizeof(options), .rank_count = 2 };
	struct member member = { 0 };
	struct rota_job *job;
	int status;

	if (rota_job_start(&options, &job, &member.err))
		return bench_give_up(member.err.message);
	member.job = rota_job_name(job);
	status = bench_serve_pair(serve_rank, work, &member);
	rota_job_stop(job);
	return status;
}

static int serve_copies(void)
{
	return serve_job(exchange_copies);
}

static int serve_in_place(void)
{
	return serve_job(exchange_in_place);
}

static int serve_untouched(void)
{
	return serve_job(exchange_untouched);
}

static int serve_all_reduce(void)
{
	return serve_job(all_reduce);
}

static const struct bench_target half_of_mpi = {
	"half of MPI's cost above the floor",
	{ { BENCH_P50, .floors = 0.5, .peers = 0.5 } },
};

static const struct bench_target any_size = {
	"the same at any size, within 25%",
	{ { BENCH_P50, .floors = 1.25 } },
};

#define SMALL .min_bytes = 1, .max_bytes = SMALL_BYTES
#define LARGE .min_bytes = SMALL_BYTES + 1, .max_bytes = BENCH_MAX_BYTES
#define BESIDE_MPI(work, units)                                                                  \
	.schedule = { .rounds = 15, .samples = 64, .units_per_sample = units, .shrinks = true }, \
	.peers = bench_mpi_peers, .peer_work = work, .target = &half_of_mpi

const struct bench bench_rank_rows[] = {
	{
		.name = "message",
		.unit = "message",
		SMALL,
		.rota = { "rota", serve_copies, 2 },
		.floor = { "ring", bench_serve_ring, 2 },
		BESIDE_MPI("round_trip", 128),
	},
	{
		.name = "message",
		.unit = "message",
		LARGE,
		.rota = { "rota", serve_in_place, 2 },
		.floor = { "local", bench_serve_touch, 1 },
		BESIDE_MPI("round_trip", 128),
	},
	{
		.name = "message_copy",
		.group = "message",
		.unit = "message",
		LARGE,
		.rota = { "rota", serve_copies, 2 },
		.floor = { "local", bench_serve_touch, 1 },
		BESIDE_MPI("round_trip", 128),
	},
	{
		.name = "hand_over",
		.group = "message",
		.unit = "message",
		LARGE,
		.schedule = { .rounds = 9, .samples = 32, .units_per_sample = 128 },
		.rota = { "rota", serve_untouched, 2 },
		.floor = { "at 4 KiB", serve_untouched, 2, .fixed_bytes = 4096 },
		.target = &any_size,
	},
	{
		.name = "all_reduce",
		.unit = "call",
		SMALL,
		.rota = { "rota", serve_all_reduce, 1 },
		.floor = { "ring", bench_serve_ring, 2 },
		BESIDE_MPI("all_reduce", 64),
	},
	{
		.name = "all_reduce",
		.unit = "call",
		LARGE,
		.rota = { "rota", serve_all_reduce, 1 },
		.floor = { "local", bench_serve_local_sum, 1 },
		BESIDE_MPI("all_reduce", 64),
	},
	{ 0 },
};
