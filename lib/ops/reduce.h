/* Element-wise reductions for collectives, in the widest vectors that this CPU has. */
#ifndef ROTA_OPS_REDUCE_H
#define ROTA_OPS_REDUCE_H

#include <stddef.h>

#include <rota/collective.h>

enum {
	ROTA_REDUCTION_END = ROTA_MEAN + 1
};

/* "sum", "product", "min", "max", "mean". */
extern const char *const rota_reduction_names[ROTA_REDUCTION_END];

/*
 * Folds @count elements of the @in_count (at least one) arrays @in, first to last, and stores
 * the result in each of the @out_count arrays @out. An output may be one of the inputs; arrays
 * do not overlap otherwise, and need no alignment. float16 and bfloat16 accumulate in float32,
 * integers wrap except in a mean, and min and max pass NaN on.
 */
typedef void rota_reduce_fn(void *const *out, unsigned out_count, const void *const *in,
			    unsigned in_count, size_t count);

/* NULL unless @dtype is a number and @reduction is valid. A table look-up. */
rota_reduce_fn *rota_reduce_for(enum rota_dtype dtype, enum rota_reduction reduction);

/*
 * A reduction in two steps: some of the arrays to a subtotal, and the subtotals to the result. What
 * accumulates in float32 has subtotals of that type.
 */
struct rota_subtotalling {
	enum rota_dtype dtype;
	enum rota_reduction reduction;
	unsigned array_count; /* in all */
};

/* An integer mean has none, since its sums may not wrap. */
bool rota_has_subtotals(enum rota_dtype dtype, enum rota_reduction reduction);
enum rota_dtype rota_subtotal_dtype(enum rota_dtype dtype);

void rota_reduce_to_subtotal(struct rota_subtotalling how, void *out, const void *const *in,
			     unsigned in_count, size_t count);
void rota_reduce_subtotals(struct rota_subtotalling how, void *out, const void *const *in,
			   unsigned in_count, size_t count);

#endif
