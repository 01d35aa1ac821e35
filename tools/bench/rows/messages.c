/* Messages between two ranks, beside MPI. */
#include "tools/bench/floors.h"
#include "tools/bench/rows/pair.h"
#include "tools/bench/touch.h"

static struct rota_spec spec_of(const struct bench_call *call)
{
	return (struct rota_spec){ ROTA_FLOAT32, 1, { (int64_t)call->count } };
}

static const char *send_copy(const struct bench_call *call)
{
	struct bench_rank *member = call->context;
	const struct rota_tensor tensor = { call->in, call->count * sizeof(float), spec_of(call) };

	bench_produce(call, call->in);
	if (rota_send(member->from[call->side], &tensor, NULL, &member->err))
		return member->err.message;
	return NULL;
}

static const char *send_new(const struct bench_call *call, bool touched)
{
	struct bench_rank *member = call->context;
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
	struct bench_rank *member = call->context;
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
const char *bench_exchange_untouched(const struct bench_call *call)
{
	return round_trip(call, false, call->stride == 1);
}

static int serve_copies(void)
{
	return bench_serve_ranks(exchange_copies);
}

static int serve_in_place(void)
{
	return bench_serve_ranks(exchange_in_place);
}

static int serve_untouched(void)
{
	return bench_serve_ranks(bench_exchange_untouched);
}

static const struct bench_target any_size = {
	"the same at any size, within 25%",
	{ { BENCH_P50, .floors = 1.25 } },
};

const struct bench bench_message_rows[] = {
	{
		.name = "message",
		.unit = "message",
		BENCH_SMALL,
		.rota = { "rota", serve_copies, 2 },
		.floor = { "ring", bench_serve_ring, 2 },
		BENCH_BESIDE_MPI("round_trip", 128),
	},
	{
		.name = "message",
		.unit = "message",
		BENCH_LARGE,
		.rota = { "rota", serve_in_place, 2 },
		.floor = { "local", bench_serve_touch, 1 },
		BENCH_BESIDE_MPI("round_trip", 128),
	},
	{
		.name = "message_parked",
		.group = "parked",
		.unit = "message",
		.min_bytes = 8,
		.parked = true,
		.schedule = { .rounds = 15, .samples = 100, .units_per_sample = 2 },
		.rota = { "rota", serve_copies, 2 },
		.floor = { "futex", bench_serve_futexes, 2 },
	},
	{
		.name = "message_copy",
		.group = "message",
		.unit = "message",
		BENCH_LARGE,
		.rota = { "rota", serve_copies, 2 },
		.floor = { "local", bench_serve_touch, 1 },
		BENCH_BESIDE_MPI("round_trip", 128),
	},
	{
		.name = "hand_over",
		.group = "message",
		.unit = "message",
		BENCH_LARGE,
		.schedule = { .rounds = 9, .samples = 32, .units_per_sample = 128 },
		.rota = { "rota", serve_untouched, 2 },
		.floor = { "at 4 KiB", serve_untouched, 2, .fixed_bytes = 4096 },
		.target = &any_size,
	},
	{ 0 },
};
