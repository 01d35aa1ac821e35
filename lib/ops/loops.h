/*
 * The CPU's inner loops: ops/formulas.h over dense arrays, compiled once for each level of vector
 * instructions. Arrays need no alignment. An output may be an input, but may not overlap one
 * otherwise.
 *
 * float16 and bfloat16 have conversions and reductions only. For the rest, callers widen a chunk
 * to float32, work on that and narrow the result, which keeps the code small.
 */
#ifndef ROTA_OPS_LOOPS_H
#define ROTA_OPS_LOOPS_H

#include "base/spec.h"
#include "ops/op.h"
#include "ops/reduce.h"

enum rota_vector_level {
	ROTA_VECTOR_BASELINE, /* SSE2, or NEON */
	ROTA_VECTOR_AVX2,     /* with FMA and F16C */
	ROTA_VECTOR_AVX512,
	ROTA_VECTOR_LEVEL_END,
};

enum rota_unary {
	ROTA_UNARY_NEG,
	ROTA_UNARY_RELU,
	ROTA_UNARY_GELU,
	ROTA_UNARY_GELU_TANH,
	ROTA_UNARY_SILU,
	ROTA_UNARY_END,
};

/* Which input of a binary loop is one element, repeated. */
enum rota_repeat {
	ROTA_REPEAT_NONE,
	ROTA_REPEAT_A,
	ROTA_REPEAT_B,
	ROTA_REPEAT_END,
};

/* The types that casts go through. */
enum rota_wide {
	ROTA_WIDE_INT32,
	ROTA_WIDE_INT64,
	ROTA_WIDE_UINT64,
	ROTA_WIDE_FLOAT32,
	ROTA_WIDE_FLOAT64,
	ROTA_WIDE_END,
};

enum {
	/* Elements in a chunk of intermediate values. A few chunks fit the first-level cache. */
	ROTA_CHUNK = 512
};

#define ROTA_BINARY_INDEX(op) ((op)-ROTA_OP_ADD)

typedef void rota_unary_loop(void *out, const void *x, size_t count);
typedef void rota_binary_loop(void *out, const void *a, const void *b, size_t count);

struct rota_norm_loops {
	double (*sum)(const void *x, size_t count);
	double (*sum_squares)(const void *x, double mean, size_t count); /* of x - mean */
	/* (x - mean) / sqrt(variance + epsilon) * scale + bias, where @bias may be NULL. */
	void (*normalize)(void *out, const void *x, const void *scale, const void *bias,
			  double mean, double variance, double epsilon, size_t count);
};

/* What one type has; the rest is NULL. */
struct rota_type_loops {
	rota_unary_loop *unary[ROTA_UNARY_END];
	rota_binary_loop *binary[ROTA_BINARY_INDEX(ROTA_OP_EQUAL) + 1][ROTA_REPEAT_END];
	rota_reduce_fn *reduce[ROTA_REDUCTION_END];
	enum rota_wide wide; /* holds each value of this type exactly */
	rota_unary_loop *widen;
	rota_unary_loop *cast_from[ROTA_WIDE_END];
	struct rota_norm_loops norm;
	/* For integer matrix products, which BLAS lacks: out += factor * x, and out += x . y */
	void (*add_scaled)(void *out, const void *factor, const void *x, size_t count);
	void (*add_dot)(void *out, const void *x, const void *y, size_t count);
};

struct rota_loops {
	enum rota_vector_level level;
	struct rota_type_loops types[ROTA_DTYPE_END];
};

extern const struct rota_loops rota_baseline_loops;
extern const struct rota_loops rota_avx2_loops;	  /* x86-64 only */
extern const struct rota_loops rota_avx512_loops; /* x86-64 only */

/* NULL if this CPU cannot run them. */
const struct rota_loops *rota_loops_at(enum rota_vector_level level);

/* The widest that this CPU can run. */
const struct rota_loops *rota_loops_best(void);

static inline bool rota_dtype_is_half(enum rota_dtype dtype)
{
	return dtype == ROTA_FLOAT16 || dtype == ROTA_BFLOAT16;
}

/* The loops that do @dtype's arithmetic. */
static inline const struct rota_type_loops *rota_loops_computing(const struct rota_loops *loops,
								 enum rota_dtype dtype)
{
	return &loops->types[rota_dtype_is_half(dtype) ? ROTA_FLOAT32 : dtype];
}

/* How a type gets to and from the one that it computes in. Both are NULL if that is itself. */
struct rota_staging {
	rota_unary_loop *widen;
	rota_unary_loop *narrow;
};

static inline struct rota_staging rota_loops_staging(const struct rota_loops *loops,
						     enum rota_dtype dtype)
{
	const struct rota_type_loops *type = &loops->types[dtype];

	if (!rota_dtype_is_half(dtype))
		return (struct rota_staging){ 0 };
	return (struct rota_staging){ type->widen, type->cast_from[ROTA_WIDE_FLOAT32] };
}

/* Any reduction, from a @pair that need only take two inputs and one output. */
void rota_reduce_by_pairs(void *const *out, unsigned out_count, const void *const *in,
			  unsigned in_count, size_t count, rota_reduce_fn *pair,
			  size_t element_bytes);

/* The same for float16 and bfloat16, from float32's @pair. */
void rota_reduce_halves(void *const *out, unsigned out_count, const void *const *in,
			unsigned in_count, size_t count, rota_reduce_fn *pair,
			struct rota_staging staging);

#endif
