/* Inputs whose results every type holds exactly, however many ranks there are. */
#include <math.h>
#include <string.h>

#include "base/compiler.h"
#include "ops/loops.h"
#include "tools/bench/sweep/sweep.h"

/* In a reduction, two ranks count for each element, and the rest are neutral. */
static double operand(const struct rota_collective *call, unsigned rank, unsigned ranks, size_t at)
{
	static const double neutral[ROTA_REDUCTION_END] = { [ROTA_PRODUCT] = 1, [ROTA_MIN] = 99 };

	if (!rota_collective_defs[call->kind].reduces)
		return (double)((at + (size_t)7 * rank) % 101);
	if (rank == at % ranks)
		return (double)(2 + at % 11);
	return rank == (at + 1) % ranks ? 7 : neutral[call->reduction];
}

static double reduction_of(const struct rota_collective *call, unsigned ranks, size_t at)
{
	const double a = operand(call, at % ranks, ranks, at);

	if (ranks == 1)
		return a;

	const double b = operand(call, (at + 1) % ranks, ranks, at);
	const double mean =
		call->dtype == ROTA_FLOAT64 ? (a + b) / ranks : (float)(a + b) / (float)ranks;

	return (const double[]){ a + b, a * b, fmin(a, b), fmax(a, b), mean }[call->reduction];
}

static double result(const struct rota_collective *call, unsigned rank, unsigned ranks, size_t at)
{
	const struct rota_collective_def *def = &rota_collective_defs[call->kind];
	const size_t in_block = at % call->count + (def->scatters ? rank * call->count : 0);

	if (def->reduces)
		return reduction_of(call, ranks, in_block);
	if (def->gathers)
		return operand(call, (unsigned)(at / call->count), ranks, in_block);
	return operand(call, def->rooted ? call->root : (rank + ranks - 1) % ranks, ranks, at);
}

/* Writes up to ROTA_CHUNK elements, from the one at @first on. */
static void make_chunk(const struct rota_collective *call, unsigned rank, unsigned ranks,
		       __typeof__(operand) *value, void *out, size_t first, size_t count)
{
	double values[ROTA_CHUNK];

	for (size_t i = 0; i < count; i++)
		values[i] = value(call, rank, ranks, first + i);
	rota_loops_best()->types[call->dtype].cast_from[ROTA_WIDE_FLOAT64](out, values, count);
}

void bench_sweep_fill(const struct rota_collective *call, unsigned rank, unsigned ranks)
{
	const size_t count = call->count * (rota_collective_defs[call->kind].scatters ? ranks : 1);

	for (size_t at = 0; at < count; at += ROTA_CHUNK)
		make_chunk(call, rank, ranks, operand,
			   (char *)call->in + at * rota_dtype_bytes(call->dtype), at,
			   ROTA_LESSER(count - at, ROTA_CHUNK));
}

size_t bench_sweep_count_wrong(const struct rota_collective *call, unsigned rank, unsigned ranks)
{
	const size_t count = call->count * (rota_collective_defs[call->kind].gathers ? ranks : 1);
	const size_t step = rota_dtype_bytes(call->dtype);
	char expected[ROTA_CHUNK * sizeof(double)];
	size_t wrong = 0;

	if (call->kind == ROTA_REDUCE && rank != call->root)
		return 0;
	for (size_t at = 0; at < count; at++) {
		if (at % ROTA_CHUNK == 0)
			make_chunk(call, rank, ranks, result, expected, at,
				   ROTA_LESSER(count - at, ROTA_CHUNK));
		wrong += memcmp((char *)call->out + at * step, expected + at % ROTA_CHUNK * step,
				step) != 0;
	}
	return wrong;
}
