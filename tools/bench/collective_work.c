#include "tools/bench/collective_work.h"

#include <string.h>

#include "tools/bench/touch.h"

const char *const bench_collective_names[ROTA_BARRIER + 1] = {
	[ROTA_ALL_REDUCE] = "all_reduce",
	[ROTA_REDUCE] = "reduce",
	[ROTA_REDUCE_SCATTER] = "reduce_scatter",
	[ROTA_BROADCAST] = "broadcast",
	[ROTA_ALL_GATHER] = "all_gather",
	[ROTA_ALL_TO_ALL] = "all_to_all",
	[ROTA_PERMUTE] = "permute",
	[ROTA_BARRIER] = "barrier",
};

static void produce(const struct bench_call *call, enum rota_collective_kind kind)
{
	if (kind == ROTA_BARRIER || (kind == ROTA_BROADCAST && call->side != 0))
		return;
	bench_produce(call, call->in);
	if (kind == ROTA_REDUCE_SCATTER || kind == ROTA_ALL_TO_ALL)
		bench_produce(call, call->in + call->count);
}

static const char *consume_both(const struct bench_call *call, float first, float second)
{
	return bench_consume(call, call->out, first)
		       ?: bench_consume(call, call->out + call->count, second);
}

const char *bench_collective(const struct bench_call *call, enum rota_collective_kind kind,
			     bench_exchange *exchange)
{
	produce(call, kind);

	const char *problem = exchange(call, kind);

	if (problem || kind == ROTA_BARRIER)
		return problem;
	switch (kind) {
	case ROTA_REDUCE:
		return call->side ? NULL : bench_consume_sum(call, call->out);
	case ROTA_BROADCAST:
		return call->side ? bench_consume(call, call->in, bench_stamp(call, 0)) : NULL;
	case ROTA_ALL_GATHER:
	case ROTA_ALL_TO_ALL:
		return consume_both(call, bench_stamp(call, 0), bench_stamp(call, 1));
	case ROTA_PERMUTE:
		return bench_consume(call, call->out, bench_stamp(call, !call->side));
	default:
		return bench_consume_sum(call, call->out);
	}
}

/* The context is the running total. */
static const char *add_locally(const struct bench_call *call)
{
	float *total = call->context;

	if (call->stride == 1) {
		memset(call->out, 0, call->count * sizeof(float));
		*total = 0;
	}
	bench_add(call->out, call->in, call->count);
	*total += bench_stamp(call, call->side);
	return bench_consume(call, call->out, *total);
}

const char *bench_collective_locally(const struct bench_call *call, enum rota_collective_kind kind)
{
	const size_t size_bytes = call->count * sizeof(float);
	const float stamp = bench_stamp(call, call->side);

	produce(call, kind == ROTA_BROADCAST ? ROTA_PERMUTE : kind);
	if (kind == ROTA_BROADCAST) /* which is in place */
		return bench_consume(call, call->in, stamp);
	if (kind <= ROTA_REDUCE_SCATTER)
		return add_locally(call);
	memcpy(call->out, call->in, size_bytes);
	if (kind == ROTA_PERMUTE)
		return bench_consume(call, call->out, stamp);
	memcpy(call->out + call->count, call->in + (kind == ROTA_ALL_TO_ALL ? call->count : 0),
	       size_bytes);
	return consume_both(call, stamp, stamp);
}
