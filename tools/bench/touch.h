/*
 * Writing a buffer before a call and reading it after, as a model does its activations. A buffer
 * that nobody touches stays in the reader's cache and flatters the result.
 */
#ifndef ROTA_BENCH_TOUCH_H
#define ROTA_BENCH_TOUCH_H

#include "tools/bench/serve.h"

#define BENCH_WRONG_ANSWER "the answer is wrong"

/* What @side writes in this call. It differs between calls and sides, and its sums are exact. */
static inline float bench_stamp(const struct bench_call *call, unsigned side)
{
	return (float)(2 * (call->sequence & 0xffff) + side + 1);
}

/* Stores this side's stamp in each cache line. */
void bench_produce(const struct bench_call *call, float *data);

/* Reads each cache line. Returns a problem unless all hold @expected. */
const char *bench_consume(const struct bench_call *call, const float *data, float expected);

/* Like bench_consume(), for the sum of both sides' stamps. */
const char *bench_consume_sum(const struct bench_call *call, const float *data);

/* Adds @in to @out, which it must not overlap, with the widest vectors that the CPU has. */
void bench_add(float *out, const float *in, size_t count);

#endif
