/* Collectives between two ranks, beside MPI. */
#include "tools/bench/collective_work.h"
#include "tools/bench/floors.h"
#include "tools/bench/rows/pair.h"

static const char *exchange(const struct bench_call *call, enum rota_collective_kind kind)
{
	static const uint32_t swap[] = { 1, 0 };
	struct bench_rank *member = call->context;
	const struct rota_collective collective = {
		kind,
		call->in,
		kind == ROTA_BROADCAST ? call->in : call->out,
		call->count,
		ROTA_FLOAT32,
		ROTA_SUM,
		.destinations = swap,
	};

	return rota_collective_run(member->group, &collective, &member->err) ? member->err.message
									     : NULL;
}

#define ROTA_SIDE(name, kind)                                  \
	static const char *name(const struct bench_call *call) \
	{                                                      \
		return bench_collective(call, kind, exchange); \
	}                                                      \
	static int serve_##name(void)                          \
	{                                                      \
		return bench_serve_ranks(name);                \
	}

#define BOTH_SIDES(name, kind)                                         \
	ROTA_SIDE(name, kind)                                          \
	static const char *local_##name(const struct bench_call *call) \
	{                                                              \
		return bench_collective_locally(call, kind);           \
	}                                                              \
	static int serve_local_##name(void)                            \
	{                                                              \
		return bench_serve_on_both(local_##name);              \
	}

ROTA_SIDE(barrier, ROTA_BARRIER)
BOTH_SIDES(all_reduce, ROTA_ALL_REDUCE)
BOTH_SIDES(reduce, ROTA_REDUCE)
BOTH_SIDES(reduce_scatter, ROTA_REDUCE_SCATTER)
BOTH_SIDES(broadcast, ROTA_BROADCAST)
BOTH_SIDES(all_gather, ROTA_ALL_GATHER)
BOTH_SIDES(all_to_all, ROTA_ALL_TO_ALL)
BOTH_SIDES(permute, ROTA_PERMUTE)

const char *bench_all_reduce(const struct bench_call *call)
{
	return all_reduce(call);
}

#define ROW(kind)                                              \
	.name = #kind, .group = "collectives", .unit = "call", \
	.rota = { "rota", serve_##kind, 1 }, BENCH_BESIDE_MPI(#kind, 64)
#define ABOVE_RING .floor = { "ring", bench_serve_ring, 2 }
#define LARGE_ROW(kind) ROW(kind), BENCH_LARGE, .floor = { "local", serve_local_##kind, 1 }

const struct bench bench_collective_rows[] = {
	{ ROW(barrier), ABOVE_RING },  { ROW(all_reduce), BENCH_SMALL, ABOVE_RING },
	{ LARGE_ROW(all_reduce) },     { LARGE_ROW(reduce) },
	{ LARGE_ROW(reduce_scatter) }, { LARGE_ROW(broadcast) },
	{ LARGE_ROW(all_gather) },     { LARGE_ROW(all_to_all) },
	{ LARGE_ROW(permute) },	       { 0 },
};
