#include "tools/bench/touch.h"

#include <string.h>

#include "base/compiler.h"

static uint32_t bits_of(float value)
{
	uint32_t bits;

	memcpy(&bits, &value, sizeof(bits));
	return bits;
}

void bench_produce(const struct bench_call *call, float *data)
{
	const float stamp = bench_stamp(call, call->side);

#pragma GCC unroll 4
	for (size_t i = 0; i < call->count; i += call->stride)
		data[i] = stamp;
}

const char *bench_consume(const struct bench_call *call, const float *data, float expected)
{
	uint32_t difference = 0;

#pragma GCC unroll 4
	for (size_t i = 0; i < call->count; i += call->stride)
		difference |= bits_of(data[i]) ^ bits_of(expected);
	return difference ? BENCH_WRONG_ANSWER : NULL;
}

const char *bench_consume_sum(const struct bench_call *call, const float *data)
{
	return bench_consume(call, data, bench_stamp(call, 0) + bench_stamp(call, 1));
}

static ROTA_ALWAYS_INLINE void add(float *restrict out, const float *restrict in, size_t count)
{
#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++)
		out[i] += in[i];
}

#ifdef __x86_64__
__attribute__((target("avx512f"))) static void add_avx512(float *out, const float *in, size_t count)
{
	add(out, in, count);
}

__attribute__((target("avx2"))) static void add_avx2(float *out, const float *in, size_t count)
{
	add(out, in, count);
}
#endif

void bench_add(float *out, const float *in, size_t count)
{
#ifdef __x86_64__
	if (__builtin_cpu_supports("avx512f"))
		add_avx512(out, in, count);
	else if (__builtin_cpu_supports("avx2"))
		add_avx2(out, in, count);
	else
#endif
		add(out, in, count);
}
