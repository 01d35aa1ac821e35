/*
 * float16 and bfloat16, held as their bits. Narrowing rounds once, to nearest even, and keeps NaN
 * a NaN. The code has no loops or tables, so that compilers vectorise it, and nvcc takes it too.
 */
#ifndef ROTA_BASE_FLOAT16_H
#define ROTA_BASE_FLOAT16_H

#include <math.h>
#include <stdint.h>
#include <string.h>

/* Marks a function that both CPU loops and CUDA kernels inline. */
#ifdef __CUDACC__
#define ROTA_FORMULA static inline __host__ __device__
#else
#define ROTA_FORMULA static inline __attribute__((always_inline))
#endif

#define ROTA_FLOAT_SIGN 0x80000000U
#define ROTA_FLOAT_INFINITY 0x7f800000U
/* The bits of the float 2^exponent. */
#define ROTA_FLOAT_POWER(exponent) ((uint32_t)((exponent) + 127) << 23)
/* How far float's exponent bias is above float16's, in place. */
#define ROTA_FLOAT16_REBIAS ((127U - 15U) << 23)

ROTA_FORMULA uint32_t rota_float_to_bits(float value)
{
	uint32_t bits;

	memcpy(&bits, &value, sizeof(bits));
	return bits;
}

ROTA_FORMULA float rota_float_from_bits(uint32_t bits)
{
	float value;

	memcpy(&value, &bits, sizeof(value));
	return value;
}

/* @bits without its last @count bits, rounded to nearest even. */
ROTA_FORMULA uint32_t rota_round_off_bits(uint32_t bits, unsigned count)
{
	return (bits + (1U << (count - 1)) - 1 + ((bits >> count) & 1)) >> count;
}

/*
 * Rounds toward zero and sets the last bit if anything was lost. Rounding that to a narrower
 * type gives what rounding @value itself would, which rounding to nearest twice does not.
 */
ROTA_FORMULA float rota_float_round_to_odd(double value)
{
	float nearest = (float)value;
	uint32_t overshot = fabs((double)nearest) > fabs(value);
	uint32_t inexact = (double)nearest != value;

	return rota_float_from_bits((rota_float_to_bits(nearest) - overshot) | inexact);
}

ROTA_FORMULA float rota_float16_to_float(uint16_t half)
{
	int32_t magnitude = half & 0x7fff;
	uint32_t shifted = (uint32_t)magnitude << 13;
	uint32_t bits = shifted + ROTA_FLOAT16_REBIAS;
	uint32_t subnormal = rota_float_to_bits((float)magnitude / (float)(1 << 24));

	bits = magnitude < 0x0400 ? subnormal : bits;
	bits = magnitude >= 0x7c00 ? shifted | ROTA_FLOAT_INFINITY : bits;
	return rota_float_from_bits(bits | (((uint32_t)half << 16) & ROTA_FLOAT_SIGN));
}

ROTA_FORMULA uint16_t rota_float16_from_float(float value)
{
	uint32_t bits = rota_float_to_bits(value);
	uint32_t magnitude = bits & ~ROTA_FLOAT_SIGN;
	uint32_t half = rota_round_off_bits(magnitude - ROTA_FLOAT16_REBIAS, 13);
	/* Floats just above 0.5 are as far apart as float16's subnormals, so the sum rounds. */
	uint32_t subnormal = rota_float_to_bits(fabsf(value) + 0.5F) - ROTA_FLOAT_POWER(-1);

	half = magnitude < ROTA_FLOAT_POWER(-14) ? subnormal : half;
	half = magnitude >= ROTA_FLOAT_POWER(16) ? 0x7c00 : half;
	half = magnitude > ROTA_FLOAT_INFINITY ? 0x7e00 | ((magnitude >> 13) & 0x3ff) : half;
	return (uint16_t)(half | ((bits & ROTA_FLOAT_SIGN) >> 16));
}

ROTA_FORMULA uint16_t rota_float16_from_double(double value)
{
	return rota_float16_from_float(rota_float_round_to_odd(value));
}

ROTA_FORMULA float rota_bfloat16_to_float(uint16_t half)
{
	return rota_float_from_bits((uint32_t)half << 16);
}

ROTA_FORMULA uint16_t rota_bfloat16_from_float(float value)
{
	uint32_t bits = rota_float_to_bits(value);
	uint32_t quiet_nan = (bits >> 16) | 0x40;

	return (uint16_t)(isnan(value) ? quiet_nan : rota_round_off_bits(bits, 16));
}

ROTA_FORMULA uint16_t rota_bfloat16_from_double(double value)
{
	return rota_bfloat16_from_float(rota_float_round_to_odd(value));
}

#endif
