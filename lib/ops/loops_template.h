/*
 * The loops of ops/loops.h, for the compiler to vectorise. One file for each level includes this,
 * having defined:
 *
 *   LOOPS, LEVEL    the name of the table to define, and its level
 *   TARGET          the attribute that allows the level's instructions
 *   FLOAT16_LANES, WIDEN_FLOAT16_VECTOR, NARROW_FLOAT16_VECTOR
 *                   if it has instructions that convert float16, which compilers do not find
 */
#include "base/compiler.h"
#include "ops/formulas.h"
#include "ops/loops.h"

#ifdef __clang__
/* Some formulas call libm, and sanitizers keep all of them scalar. */
#pragma clang diagnostic ignored "-Wpass-failed"
#endif

/* Says that no iteration depends on another. Unlike restrict, that is true in place as well. */
#define SIMD _Pragma("omp simd")
#define SIMD_TOTAL _Pragma("omp simd reduction(+ : total)")

#define NATIVE_TYPES(X) ROTA_INTEGER_TYPES(X) ROTA_NATIVE_FLOAT_TYPES(X)

#define UNALIGNED_TYPEDEF(T, dtype, element, value, W) \
	typedef element unaligned_##T __attribute__((aligned(1), may_alias));
ROTA_ELEMENT_TYPES(UNALIGNED_TYPEDEF)

/* The value of element @i of an array of T, and the place to store one. */
#define GET(T, array, i) rota_load_##T(((const unaligned_##T *)(array))[i])
#define AT(T, array, i) ((unaligned_##T *)(array))[i]

/* Conversions. */

/* Converts the whole vectors if the level has instructions for it; returns the elements done. */
static TARGET ROTA_ALWAYS_INLINE size_t convert_vectors(void *out, enum rota_dtype to,
							const void *x, enum rota_dtype from,
							size_t count)
{
	size_t done = 0;

#ifdef FLOAT16_LANES
	if (from == ROTA_FLOAT16 && to == ROTA_FLOAT32)
		for (; done + FLOAT16_LANES <= count; done += FLOAT16_LANES)
			WIDEN_FLOAT16_VECTOR((char *)out + done * 4, (const char *)x + done * 2);
	if (from == ROTA_FLOAT32 && to == ROTA_FLOAT16)
		for (; done + FLOAT16_LANES <= count; done += FLOAT16_LANES)
			NARROW_FLOAT16_VECTOR((char *)out + done * 2, (const char *)x + done * 4);
#else
	(void)out, (void)to, (void)x, (void)from, (void)count;
#endif
	return done;
}

#define DTYPE_CONSTANT(T, dtype, element, value, W) static const enum rota_dtype dtype_##T = dtype;
ROTA_ELEMENT_TYPES(DTYPE_CONSTANT)

/* From S to T, where W is the wide type of S. */
#define CAST_LOOP(name, S, W, T)                                                    \
	static TARGET void name(void *out, const void *x, size_t count)             \
	{                                                                           \
		size_t done = convert_vectors(out, dtype_##T, x, dtype_##S, count); \
                                                                                    \
		SIMD for (size_t i = done; i < count; i++) AT(T, out, i) =          \
			rota_cast_##W##_to_##T(GET(S, x, i));                       \
	}
#define CAST_LOOPS(T, dtype, element, value, W)          \
	CAST_LOOP(widen_##T, T, W, W)                    \
	CAST_LOOP(T##_from_int32, int32, int32, T)       \
	CAST_LOOP(T##_from_int64, int64, int64, T)       \
	CAST_LOOP(T##_from_uint64, uint64, uint64, T)    \
	CAST_LOOP(T##_from_float32, float32, float32, T) \
	CAST_LOOP(T##_from_float64, float64, float64, T)
ROTA_ELEMENT_TYPES(CAST_LOOPS)

/* Element-wise ops. */

#define UNARY_LOOP(op, T)                                                   \
	static TARGET void op##_##T(void *out, const void *x, size_t count) \
	{                                                                   \
		SIMD for (size_t i = 0; i < count; i++) AT(T, out, i) =     \
			rota_##op##_##T(GET(T, x, i));                      \
	}

/* One for each enum rota_repeat, with results of type R. */
#define BINARY_LOOPS(op, T, R)                                                                     \
	static TARGET void op##_##T(void *out, const void *a, const void *b, size_t count)         \
	{                                                                                          \
		SIMD for (size_t i = 0; i < count; i++) AT(R, out, i) =                            \
			rota_##op##_##T(GET(T, a, i), GET(T, b, i));                               \
	}                                                                                          \
	static TARGET void op##_##T##_one_a(void *out, const void *a, const void *b, size_t count) \
	{                                                                                          \
		rota_##T##_value repeated = GET(T, a, 0);                                          \
                                                                                                   \
		SIMD for (size_t i = 0; i < count; i++) AT(R, out, i) =                            \
			rota_##op##_##T(repeated, GET(T, b, i));                                   \
	}                                                                                          \
	static TARGET void op##_##T##_one_b(void *out, const void *a, const void *b, size_t count) \
	{                                                                                          \
		rota_##T##_value repeated = GET(T, b, 0);                                          \
                                                                                                   \
		SIMD for (size_t i = 0; i < count; i++) AT(R, out, i) =                            \
			rota_##op##_##T(GET(T, a, i), repeated);                                   \
	}

#define NUMBER_LOOPS(T, dtype, element, value, W) \
	UNARY_LOOP(neg, T)                        \
	UNARY_LOOP(relu, T)                       \
	BINARY_LOOPS(add, T, T)                   \
	BINARY_LOOPS(sub, T, T)                   \
	BINARY_LOOPS(mul, T, T)                   \
	BINARY_LOOPS(mod, T, T)                   \
	BINARY_LOOPS(less, T, boolean)            \
	BINARY_LOOPS(equal, T, boolean)
NATIVE_TYPES(NUMBER_LOOPS)
BINARY_LOOPS(equal, boolean, boolean)

#define FLOAT_LOOPS(T, dtype, element, value, W) \
	UNARY_LOOP(gelu, T)                      \
	UNARY_LOOP(gelu_tanh, T)                 \
	UNARY_LOOP(silu, T)                      \
	BINARY_LOOPS(div, T, T)
ROTA_NATIVE_FLOAT_TYPES(FLOAT_LOOPS)

/* Norms. */

#define NORM_LOOPS(T, dtype, element, value, W)                                                \
	static TARGET double sum_##T(const void *x, size_t count)                              \
	{                                                                                      \
		value total = 0;                                                               \
                                                                                               \
		SIMD_TOTAL                                                                     \
		for (size_t i = 0; i < count; i++)                                             \
			total += GET(T, x, i);                                                 \
		return total;                                                                  \
	}                                                                                      \
	static TARGET double sum_squares_##T(const void *x, double mean, size_t count)         \
	{                                                                                      \
		value centre = (value)mean;                                                    \
		value total = 0;                                                               \
                                                                                               \
		SIMD_TOTAL                                                                     \
		for (size_t i = 0; i < count; i++)                                             \
			total += (GET(T, x, i) - centre) * (GET(T, x, i) - centre);            \
		return total;                                                                  \
	}                                                                                      \
	static TARGET void normalize_##T(void *out, const void *x, const void *scale,          \
					 const void *bias, double mean, double variance,       \
					 double epsilon, size_t count)                         \
	{                                                                                      \
		value centre = (value)mean;                                                    \
		value factor = rota_inverse_deviation_##T((value)variance, (value)epsilon);    \
                                                                                               \
		if (!bias) {                                                                   \
			SIMD for (size_t i = 0; i < count; i++) AT(T, out, i) =                \
				(GET(T, x, i) - centre) * factor * GET(T, scale, i);           \
			return;                                                                \
		}                                                                              \
		SIMD for (size_t i = 0; i < count; i++) AT(T, out, i) =                        \
			(GET(T, x, i) - centre) * factor * GET(T, scale, i) + GET(T, bias, i); \
	}
ROTA_NATIVE_FLOAT_TYPES(NORM_LOOPS)

/* Integer matrix products. They go by unsigned types, which wrap and give the same bits. */

#define PRODUCT_LOOPS(T)                                                                          \
	static TARGET void add_scaled_##T(void *out, const void *factor, const void *x,           \
					  size_t count)                                           \
	{                                                                                         \
		rota_##T##_value repeated = GET(T, factor, 0);                                    \
                                                                                                  \
		SIMD for (size_t i = 0; i < count; i++) AT(T, out, i) += repeated * GET(T, x, i); \
	}                                                                                         \
	static TARGET void add_dot_##T(void *out, const void *x, const void *y, size_t count)     \
	{                                                                                         \
		rota_##T##_value total = 0;                                                       \
                                                                                                  \
		SIMD_TOTAL                                                                        \
		for (size_t i = 0; i < count; i++)                                                \
			total += GET(T, x, i) * GET(T, y, i);                                     \
		AT(T, out, 0) += total;                                                           \
	}
PRODUCT_LOOPS(uint32)
PRODUCT_LOOPS(uint64)

/* Reductions. Two inputs with one or two outputs take a single pass. */

#define REDUCE_LOOP(op, T)                                                                     \
	static TARGET void reduce_##op##_##T(void *const *out, unsigned out_count,             \
					     const void *const *in, unsigned in_count,         \
					     size_t count)                                     \
	{                                                                                      \
		if (rota_unlikely(in_count != 2 || out_count - 1 > 1)) {                       \
			rota_reduce_by_pairs(out, out_count, in, in_count, count,              \
					     reduce_##op##_##T, sizeof(unaligned_##T));        \
			return;                                                                \
		}                                                                              \
		const void *a = in[0];                                                         \
		const void *b = in[1];                                                         \
		void *first = out[0];                                                          \
		void *last = out[out_count - 1];                                               \
                                                                                               \
		if (out_count == 1) {                                                          \
			SIMD for (size_t i = 0; i < count; i++) AT(T, first, i) =              \
				rota_##op##_##T(GET(T, a, i), GET(T, b, i));                   \
			return;                                                                \
		}                                                                              \
		SIMD for (size_t i = 0; i < count; i++)                                        \
		{                                                                              \
			rota_##T##_value result = rota_##op##_##T(GET(T, a, i), GET(T, b, i)); \
                                                                                               \
			AT(T, first, i) = result;                                              \
			AT(T, last, i) = result;                                               \
		}                                                                              \
	}
#define REDUCE_LOOPS(T, dtype, element, value, W) \
	REDUCE_LOOP(add, T)                       \
	REDUCE_LOOP(mul, T)                       \
	REDUCE_LOOP(min, T)                       \
	REDUCE_LOOP(max, T)
NATIVE_TYPES(REDUCE_LOOPS)

#define HALF_REDUCE_LOOP(op, T)                                                                    \
	static void reduce_##op##_##T(void *const *out, unsigned out_count, const void *const *in, \
				      unsigned in_count, size_t count)                             \
	{                                                                                          \
		rota_reduce_halves(out, out_count, in, in_count, count, reduce_##op##_float32,     \
				   (struct rota_staging){ widen_##T, T##_from_float32 });          \
	}
#define HALF_REDUCE_LOOPS(T, dtype, element, value, W) \
	HALF_REDUCE_LOOP(add, T)                       \
	HALF_REDUCE_LOOP(mul, T)                       \
	HALF_REDUCE_LOOP(min, T)                       \
	HALF_REDUCE_LOOP(max, T)
ROTA_HALF_TYPES(HALF_REDUCE_LOOPS)

/* The total is of a type that holds any sum of integers exactly. */
#define MEAN_LOOP(T, total_type)                                                                   \
	static TARGET void reduce_mean_##T(void *const *out, unsigned out_count,                   \
					   const void *const *in, unsigned in_count, size_t count) \
	{                                                                                          \
		total_type totals[ROTA_CHUNK];                                                     \
                                                                                                   \
		for (size_t done = 0; done < count; done += ROTA_CHUNK) {                          \
			const size_t length = ROTA_LESSER(count - done, ROTA_CHUNK);               \
                                                                                                   \
			SIMD for (size_t i = 0; i < length; i++) totals[i] =                       \
				GET(T, in[0], done + i);                                           \
			for (unsigned k = 1; k < in_count; k++) {                                  \
				const void *next = in[k];                                          \
                                                                                                   \
				SIMD for (size_t i = 0; i < length; i++) totals[i] +=              \
					GET(T, next, done + i);                                    \
			}                                                                          \
			for (unsigned k = 0; k < out_count; k++) {                                 \
				void *result = out[k];                                             \
                                                                                                   \
				SIMD for (size_t i = 0; i < length; i++) AT(T, result, done + i) = \
					rota_store_##T((rota_##T##_value)(totals[i] /              \
									  (total_type)in_count));  \
			}                                                                          \
		}                                                                                  \
	}
MEAN_LOOP(int8, float)
MEAN_LOOP(uint8, float)
MEAN_LOOP(int16, double)
MEAN_LOOP(uint16, double)
MEAN_LOOP(int32, double)
MEAN_LOOP(uint32, double)
MEAN_LOOP(int64, __int128)
MEAN_LOOP(uint64, __int128)
MEAN_LOOP(float16, float)
MEAN_LOOP(bfloat16, float)
MEAN_LOOP(float32, float)
MEAN_LOOP(float64, double)

/* The table. */

#define WIDE_int32 ROTA_WIDE_INT32
#define WIDE_int64 ROTA_WIDE_INT64
#define WIDE_uint64 ROTA_WIDE_UINT64
#define WIDE_float32 ROTA_WIDE_FLOAT32
#define WIDE_float64 ROTA_WIDE_FLOAT64

#define CAST_ENTRIES(T, dtype, element, value, W)                           \
	.types[dtype].wide = WIDE_##W, .types[dtype].widen = widen_##T,     \
	.types[dtype].cast_from = { [ROTA_WIDE_INT32] = T##_from_int32,     \
				    [ROTA_WIDE_INT64] = T##_from_int64,     \
				    [ROTA_WIDE_UINT64] = T##_from_uint64,   \
				    [ROTA_WIDE_FLOAT32] = T##_from_float32, \
				    [ROTA_WIDE_FLOAT64] = T##_from_float64 },
#define REDUCE_ENTRIES(T, dtype, element, value, W)               \
	.types[dtype].reduce = { [ROTA_SUM] = reduce_add_##T,     \
				 [ROTA_PRODUCT] = reduce_mul_##T, \
				 [ROTA_MIN] = reduce_min_##T,     \
				 [ROTA_MAX] = reduce_max_##T,     \
				 [ROTA_MEAN] = reduce_mean_##T },
#define BINARY_ENTRIES(dtype, op, loop)                                                 \
	.types[dtype].binary[ROTA_BINARY_INDEX(op)] = { [ROTA_REPEAT_NONE] = (loop),    \
							[ROTA_REPEAT_A] = loop##_one_a, \
							[ROTA_REPEAT_B] = loop##_one_b }
#define NUMBER_ENTRIES(T, dtype, element, value, W)                                               \
	.types[dtype].unary[ROTA_UNARY_NEG] = neg_##T,                                            \
	.types[dtype].unary[ROTA_UNARY_RELU] = relu_##T,                                          \
	BINARY_ENTRIES(dtype, ROTA_OP_ADD, add_##T), BINARY_ENTRIES(dtype, ROTA_OP_SUB, sub_##T), \
	BINARY_ENTRIES(dtype, ROTA_OP_MUL, mul_##T), BINARY_ENTRIES(dtype, ROTA_OP_MOD, mod_##T), \
	BINARY_ENTRIES(dtype, ROTA_OP_LESS, less_##T),                                            \
	BINARY_ENTRIES(dtype, ROTA_OP_EQUAL, equal_##T),
#define FLOAT_ENTRIES(T, dtype, element, value, W)                 \
	.types[dtype].unary[ROTA_UNARY_GELU] = gelu_##T,           \
	.types[dtype].unary[ROTA_UNARY_GELU_TANH] = gelu_tanh_##T, \
	.types[dtype].unary[ROTA_UNARY_SILU] = silu_##T,           \
	.types[dtype].norm = { .sum = sum_##T,                     \
			       .sum_squares = sum_squares_##T,     \
			       .normalize = normalize_##T },       \
	BINARY_ENTRIES(dtype, ROTA_OP_DIV, div_##T),

/* clang-format off */
const struct rota_loops LOOPS = {
	.level = LEVEL,
	ROTA_ELEMENT_TYPES(CAST_ENTRIES)
	ROTA_NUMBER_TYPES(REDUCE_ENTRIES)
	NATIVE_TYPES(NUMBER_ENTRIES)
	ROTA_NATIVE_FLOAT_TYPES(FLOAT_ENTRIES)
	BINARY_ENTRIES(ROTA_BOOL, ROTA_OP_EQUAL, equal_boolean),
	.types[ROTA_INT32].add_scaled = add_scaled_uint32,
	.types[ROTA_INT32].add_dot = add_dot_uint32,
	.types[ROTA_INT64].add_scaled = add_scaled_uint64,
	.types[ROTA_INT64].add_dot = add_dot_uint64,
};
/* clang-format on */
