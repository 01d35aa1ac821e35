/*
 * What each op does to one element, written once for the CPU's loops and for CUDA kernels.
 *
 * Each type T in the lists below has an element type, as tensors hold it, a value type to compute
 * in, and these functions:
 *
 *   all types   rota_load_T, rota_store_T          between element and value
 *               rota_equal_T
 *               rota_cast_W_to_T                   from a value of wide type W to an element
 *   numbers     rota_{add,sub,mul,mod,min,max,less,neg,relu}_T
 *   floats      rota_{div,gelu,gelu_tanh,silu,inverse_deviation}_T
 *
 * No input has undefined behaviour.
 */
#ifndef ROTA_OPS_FORMULAS_H
#define ROTA_OPS_FORMULAS_H

#include <stdbool.h>

#include <rota/tensor.h>

#include "base/float16.h"

/* X(T, dtype, element type, value type, W), where type W holds each of T's values exactly. */
#define ROTA_SIGNED_TYPES(X)                          \
	X(int8, ROTA_INT8, int8_t, int8_t, int32)     \
	X(int16, ROTA_INT16, int16_t, int16_t, int32) \
	X(int32, ROTA_INT32, int32_t, int32_t, int32) \
	X(int64, ROTA_INT64, int64_t, int64_t, int64)
#define ROTA_UNSIGNED_TYPES(X)                            \
	X(uint8, ROTA_UINT8, uint8_t, uint8_t, int32)     \
	X(uint16, ROTA_UINT16, uint16_t, uint16_t, int32) \
	X(uint32, ROTA_UINT32, uint32_t, uint32_t, int64) \
	X(uint64, ROTA_UINT64, uint64_t, uint64_t, uint64)
#define ROTA_HALF_TYPES(X)                                 \
	X(float16, ROTA_FLOAT16, uint16_t, float, float32) \
	X(bfloat16, ROTA_BFLOAT16, uint16_t, float, float32)
#define ROTA_NATIVE_FLOAT_TYPES(X)                      \
	X(float32, ROTA_FLOAT32, float, float, float32) \
	X(float64, ROTA_FLOAT64, double, double, float64)
#define ROTA_BOOL_TYPE(X) X(boolean, ROTA_BOOL, uint8_t, uint8_t, int32)

#define ROTA_INTEGER_TYPES(X) ROTA_SIGNED_TYPES(X) ROTA_UNSIGNED_TYPES(X)
#define ROTA_FLOAT_TYPES(X) ROTA_HALF_TYPES(X) ROTA_NATIVE_FLOAT_TYPES(X)
#define ROTA_NUMBER_TYPES(X) ROTA_INTEGER_TYPES(X) ROTA_FLOAT_TYPES(X)
#define ROTA_ELEMENT_TYPES(X) ROTA_BOOL_TYPE(X) ROTA_NUMBER_TYPES(X)

#define ROTA_TYPEDEFS(T, dtype, element, value, W) \
	typedef element rota_##T##_element;        \
	typedef value rota_##T##_value;
ROTA_ELEMENT_TYPES(ROTA_TYPEDEFS)

/* Each of these defines a function that returns @formula. */
#define ROTA_UNARY(result, name, type, formula) \
	ROTA_FORMULA result name(type x)        \
	{                                       \
		return (result)(formula);       \
	}
#define ROTA_BINARY(result, name, type, formula) \
	ROTA_FORMULA result name(type a, type b) \
	{                                        \
		return (result)(formula);        \
	}

/* Loads and stores. */

#define ROTA_PLAIN_ACCESS(T, dtype, element, value, W) \
	ROTA_UNARY(value, rota_load_##T, element, x)   \
	ROTA_UNARY(element, rota_store_##T, value, x)
ROTA_INTEGER_TYPES(ROTA_PLAIN_ACCESS)
ROTA_NATIVE_FLOAT_TYPES(ROTA_PLAIN_ACCESS)

#define ROTA_HALF_ACCESS(T, dtype, element, value, W)                     \
	ROTA_UNARY(value, rota_load_##T, element, rota_##T##_to_float(x)) \
	ROTA_UNARY(element, rota_store_##T, value, rota_##T##_from_float(x))
ROTA_HALF_TYPES(ROTA_HALF_ACCESS)

ROTA_UNARY(uint8_t, rota_load_boolean, uint8_t, x != 0)
ROTA_UNARY(uint8_t, rota_store_boolean, uint8_t, x)

/* Activations. The float forms call nothing, so that they vectorise. */

/* e^x for x <= 0, to 2e-7; 0 where that is nearly subnormal. */
ROTA_FORMULA float rota_decay_float(float x)
{
	const float lowest = -87.0F;
	/* Adding this rounds to an integer, and leaves it in the sum's low bits. */
	const float shifter = 1.5F * (float)(1 << 23);
	float bounded = x < lowest ? lowest : x;
	float shifted = bounded * (float)M_LOG2E + shifter;
	float n = shifted - shifter;
	/* x = n ln 2 + r. The first part of ln 2 is short enough for its product to be exact. */
	float r = bounded - n * (355.0F / 512) - n * (float)(M_LN2 - 355.0 / 512);
	float power = rota_float_from_bits((rota_float_to_bits(shifted) + 127) << 23);
	/* A minimax fit of (e^r - 1 - r) / r^2 for |r| <= ln 2 / 2. */
	float fit = 0.00139013026F;

	fit = fit * r + 0.00836316776F;
	fit = fit * r + 0.0416668542F;
	fit = fit * r + 0.166665778F;
	fit = fit * r + 0.5F;
	return x < lowest ? 0.0F : ((fit * r + 1.0F) * r + 1.0F) * power;
}

ROTA_UNARY(double, rota_decay_double, double, exp(x))

/* The standard normal distribution function. */
ROTA_FORMULA float rota_normal_cdf_float(float x)
{
	float t = 1.0F / (1.0F + 0.3125F * fabsf(x));
	/* A minimax fit of cdf(-|x|) e^(x^2 / 2) / t for |x| <= 13.3, to a relative 2e-7. */
	float fit = 0.0351438075F;
	float tail;

	fit = fit * t - 0.135000139F;
	fit = fit * t + 0.138907492F;
	fit = fit * t - 0.00311852875F;
	fit = fit * t + 0.104617611F;
	fit = fit * t + 0.109923907F;
	fit = fit * t + 0.124860667F;
	fit = fit * t + 0.12466529F;
	tail = fit * t * rota_decay_float(-0.5F * x * x);
	return x < 0 ? tail : 1.0F - tail;
}

ROTA_UNARY(double, rota_normal_cdf_double, double, 0.5 * erfc(-M_SQRT1_2 * x))

/* @suffix is that of libm's functions for the type. */
#define ROTA_REAL_HELPERS(real, suffix)                                          \
	ROTA_FORMULA real rota_sigmoid_##real(real x)                            \
	{                                                                        \
		real decay = rota_decay_##real(-fabs##suffix(x));                \
                                                                                 \
		return (x < 0 ? decay : (real)1) / (1 + decay);                  \
	}                                                                        \
	/* @a times the gate @b, where a shut gate stops even minus infinity. */ \
	ROTA_BINARY(real, rota_gate_##real, real, b == 0 ? (real)-0.0 : a * b)   \
	ROTA_UNARY(real, rota_root_##real, real, sqrt##suffix(x))                \
	ROTA_FORMULA real rota_floor_mod_##real(real a, real b)                  \
	{                                                                        \
		real rest = fmod##suffix(a, b);                                  \
                                                                                 \
		if (rest == 0)                                                   \
			return copysign##suffix((real)0, b);                     \
		return (rest < 0) != (b < 0) ? rest + b : rest;                  \
	}
ROTA_REAL_HELPERS(float, f)
ROTA_REAL_HELPERS(double, )

/* (1 + tanh(u)) / 2 is sigmoid(2u), which does not cancel. Gelu's 2u is x (LINEAR + CUBIC x^2). */
#define ROTA_GELU_LINEAR (M_SQRT2 * M_2_SQRTPI)
#define ROTA_GELU_CUBIC (ROTA_GELU_LINEAR * 0.044715)

/* Arithmetic. */

#define ROTA_EQUALITY(T, dtype, element, value, W) ROTA_BINARY(bool, rota_equal_##T, value, a == b)
ROTA_ELEMENT_TYPES(ROTA_EQUALITY)

#define ROTA_ORDER(T, dtype, element, value, W)        \
	ROTA_BINARY(bool, rota_less_##T, value, a < b) \
	ROTA_UNARY(value, rota_relu_##T, value, rota_less_##T(x, 0) ? (value)0 : x)
ROTA_NUMBER_TYPES(ROTA_ORDER)

#define ROTA_FLOAT_ARITHMETIC(T, dtype, element, value, W)                                        \
	ROTA_BINARY(value, rota_add_##T, value, a + b)                                            \
	ROTA_BINARY(value, rota_sub_##T, value, a - b)                                            \
	ROTA_BINARY(value, rota_mul_##T, value, (a) * (b))                                        \
	ROTA_BINARY(value, rota_div_##T, value, a / b)                                            \
	ROTA_BINARY(value, rota_mod_##T, value, rota_floor_mod_##value(a, b))                     \
	ROTA_BINARY(value, rota_min_##T, value, ((b < a) | (bool)isnan(b)) ? b : a)               \
	ROTA_BINARY(value, rota_max_##T, value, ((b > a) | (bool)isnan(b)) ? b : a)               \
	ROTA_UNARY(value, rota_neg_##T, value, -x)                                                \
	ROTA_UNARY(value, rota_silu_##T, value, rota_gate_##value(x, rota_sigmoid_##value(x)))    \
	ROTA_UNARY(value, rota_gelu_##T, value, rota_gate_##value(x, rota_normal_cdf_##value(x))) \
	ROTA_FORMULA value rota_gelu_tanh_##T(value x)                                            \
	{                                                                                         \
		value slope = (value)ROTA_GELU_LINEAR + (value)ROTA_GELU_CUBIC * x * x;           \
                                                                                                  \
		return rota_gate_##value(x, rota_sigmoid_##value(x * slope));                     \
	}                                                                                         \
	/* What a norm scales a row by, from its mean square @a and epsilon @b. */                \
	ROTA_BINARY(value, rota_inverse_deviation_##T, value, 1 / rota_root_##value(a + b))
ROTA_FLOAT_TYPES(ROTA_FLOAT_ARITHMETIC)

/* Unsigned arithmetic wraps, and compilers narrow it to the type's own width. */
#define ROTA_INTEGER_ARITHMETIC(T, dtype, element, value, W)                   \
	ROTA_BINARY(value, rota_add_##T, value, (uint64_t)a + (uint64_t)b)     \
	ROTA_BINARY(value, rota_sub_##T, value, (uint64_t)a - (uint64_t)b)     \
	ROTA_BINARY(value, rota_mul_##T, value, (uint64_t)(a) * (uint64_t)(b)) \
	ROTA_BINARY(value, rota_min_##T, value, b < a ? b : a)                 \
	ROTA_BINARY(value, rota_max_##T, value, b > a ? b : a)                 \
	ROTA_UNARY(value, rota_neg_##T, value, 0 - (uint64_t)x)
ROTA_INTEGER_TYPES(ROTA_INTEGER_ARITHMETIC)

/* Mod by 0 gives 0, and is for the caller to report. C's % traps on the lowest value by -1. */
#define ROTA_SIGNED_MOD(T, dtype, element, value, W)                                  \
	ROTA_FORMULA value rota_mod_##T(value a, value b)                             \
	{                                                                             \
		value rest = (value)(b == 0 || b == -1 ? 0 : a % b);                  \
                                                                                      \
		return (value)(rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest); \
	}
ROTA_SIGNED_TYPES(ROTA_SIGNED_MOD)

#define ROTA_UNSIGNED_MOD(T, dtype, element, value, W) \
	ROTA_BINARY(value, rota_mod_##T, value, b == 0 ? 0 : a % b)
ROTA_UNSIGNED_TYPES(ROTA_UNSIGNED_MOD)

/* Casts. From S to T is rota_cast_W_to_T(rota_load_S(x)), with the W that S's list gives. */

#define ROTA_CASTS_FROM_INTEGERS(T, element, formula)                 \
	ROTA_UNARY(element, rota_cast_int32_to_##T, int32_t, formula) \
	ROTA_UNARY(element, rota_cast_int64_to_##T, int64_t, formula) \
	ROTA_UNARY(element, rota_cast_uint64_to_##T, uint64_t, formula)
#define ROTA_CASTS_FROM_FLOATS(T, element, formula)                   \
	ROTA_UNARY(element, rota_cast_float32_to_##T, float, formula) \
	ROTA_UNARY(element, rota_cast_float64_to_##T, double, formula)

ROTA_CASTS_FROM_INTEGERS(boolean, uint8_t, x != 0)
ROTA_CASTS_FROM_FLOATS(boolean, uint8_t, x != 0)

#define ROTA_CASTS_TO_NATIVE_FLOAT(T, dtype, element, value, W) \
	ROTA_CASTS_FROM_INTEGERS(T, element, x)                 \
	ROTA_CASTS_FROM_FLOATS(T, element, x)
ROTA_NATIVE_FLOAT_TYPES(ROTA_CASTS_TO_NATIVE_FLOAT)

/* Truncates and saturates. A @highest that @real cannot hold rounds up, which is still right. */
#define ROTA_SATURATING_CAST(name, real, integer, lowest, highest)            \
	ROTA_FORMULA integer name(real x)                                     \
	{                                                                     \
		real raised = x > (real)(lowest) ? x : (real)(lowest);        \
		real inside = x < (real)(highest) ? raised : (real)0;         \
		integer truncated = (integer)inside;                          \
                                                                              \
		return x >= (real)(highest) ? (integer)(highest) : truncated; \
	}
#define ROTA_CASTS_TO_INTEGER(T, element, lowest, highest)                              \
	ROTA_CASTS_FROM_INTEGERS(T, element, x)                                         \
	ROTA_SATURATING_CAST(rota_cast_float32_to_##T, float, element, lowest, highest) \
	ROTA_SATURATING_CAST(rota_cast_float64_to_##T, double, element, lowest, highest)
ROTA_CASTS_TO_INTEGER(int8, int8_t, INT8_MIN, INT8_MAX)
ROTA_CASTS_TO_INTEGER(int16, int16_t, INT16_MIN, INT16_MAX)
ROTA_CASTS_TO_INTEGER(int32, int32_t, INT32_MIN, INT32_MAX)
ROTA_CASTS_TO_INTEGER(int64, int64_t, INT64_MIN, INT64_MAX)
ROTA_CASTS_TO_INTEGER(uint8, uint8_t, 0, UINT8_MAX)
ROTA_CASTS_TO_INTEGER(uint16, uint16_t, 0, UINT16_MAX)
ROTA_CASTS_TO_INTEGER(uint32, uint32_t, 0, UINT32_MAX)
ROTA_CASTS_TO_INTEGER(uint64, uint64_t, 0, UINT64_MAX)

/* As rota_float_round_to_odd(): the bits that a double would round off become one sticky bit. */
ROTA_FORMULA double rota_double_round_to_odd(uint64_t x)
{
	const uint64_t lost = (1U << 11) - 1;

	return (double)(x >> 53 ? (x | ((x & lost) + lost)) & ~lost : x);
}

#define ROTA_CASTS_TO_HALF(T, dtype, element, value, W)                                  \
	ROTA_UNARY(element, rota_cast_float32_to_##T, float, rota_##T##_from_float(x))   \
	ROTA_UNARY(element, rota_cast_float64_to_##T, double, rota_##T##_from_double(x)) \
	ROTA_UNARY(element, rota_cast_int32_to_##T, int32_t, rota_##T##_from_double(x))  \
	ROTA_UNARY(element, rota_cast_uint64_to_##T, uint64_t,                           \
		   rota_##T##_from_double(rota_double_round_to_odd(x)))                  \
	ROTA_UNARY(element, rota_cast_int64_to_##T, int64_t,                             \
		   rota_cast_uint64_to_##T(x < 0 ? 0 - (uint64_t)x : (uint64_t)x) |      \
			   (x < 0 ? 0x8000 : 0))
ROTA_HALF_TYPES(ROTA_CASTS_TO_HALF)

#endif
