/*
 * Reductions of any number of arrays, built from the loops for two. They go a chunk at a time, so
 * that the running result stays in cache, and store nothing until the chunk's inputs are read.
 */
#include "ops/reduce.h"

#include <stdalign.h>
#include <string.h>

#include <rota/job.h>

#include "base/compiler.h"
#include "ops/loops.h"

const char *const rota_reduction_names[ROTA_REDUCTION_END] = {
	[ROTA_SUM] = "sum", [ROTA_PRODUCT] = "product", [ROTA_MIN] = "min",
	[ROTA_MAX] = "max", [ROTA_MEAN] = "mean",
};

rota_reduce_fn *rota_reduce_for(enum rota_dtype dtype, enum rota_reduction reduction)
{
	if (!rota_dtype_is_number(dtype) || (unsigned)reduction >= ROTA_REDUCTION_END)
		return NULL;
	return rota_loops_best()->types[dtype].reduce[reduction];
}

static void combine(rota_reduce_fn *pair, void *result, const void *a, const void *b, size_t count)
{
	const void *in[] = { a, b };

	pair(&result, 1, in, 2, count);
}

/* Copies the part of @from at @offset to each output that is another array. */
static void spread(void *const *out, unsigned out_count, const void *from, size_t offset,
		   size_t size_bytes)
{
	for (unsigned i = 0; i < out_count; i++)
		if (out[i] != from)
			memcpy((char *)out[i] + offset, (const char *)from + offset, size_bytes);
}

void rota_reduce_by_pairs(void *const *out, unsigned out_count, const void *const *in,
			  unsigned in_count, size_t count, rota_reduce_fn *pair,
			  size_t element_bytes)
{
	alignas(64) uint64_t running[ROTA_CHUNK];

	if (in_count == 1 || out_count == 0) {
		spread(out, count ? out_count : 0, in[0], 0, count * element_bytes);
		return;
	}
	for (size_t done = 0; done < count; done += ROTA_CHUNK) {
		size_t length = ROTA_LESSER(count - done, ROTA_CHUNK);
		size_t offset = done * element_bytes;
		const void *so_far = (const char *)in[0] + offset;

		for (unsigned i = 1; i < in_count; i++) {
			void *result = i + 1 < in_count ? (char *)running : (char *)out[0] + offset;

			combine(pair, result, so_far, (const char *)in[i] + offset, length);
			so_far = result;
		}
		spread(out, out_count, out[0], offset, length * element_bytes);
	}
}

/* One chunk, from @offset in each input. */
static void fold_halves(float *running, const void *const *in, unsigned in_count, size_t offset,
			size_t length, rota_reduce_fn *pair, rota_unary_loop *widen)
{
	alignas(64) float next[ROTA_CHUNK];

	widen(running, (const char *)in[0] + offset, length);
	for (unsigned i = 1; i < in_count; i++) {
		widen(next, (const char *)in[i] + offset, length);
		combine(pair, running, running, next, length);
	}
}

void rota_reduce_halves(void *const *out, unsigned out_count, const void *const *in,
			unsigned in_count, size_t count, rota_reduce_fn *pair,
			struct rota_staging staging)
{
	alignas(64) float running[ROTA_CHUNK];

	for (size_t done = 0; done < count && out_count; done += ROTA_CHUNK) {
		size_t length = ROTA_LESSER(count - done, ROTA_CHUNK);
		size_t offset = done * sizeof(uint16_t);

		fold_halves(running, in, in_count, offset, length, pair, staging.widen);
		staging.narrow((char *)out[0] + offset, running, length);
		spread(out, out_count, out[0], offset, length * sizeof(uint16_t));
	}
}

bool rota_has_subtotals(enum rota_dtype dtype, enum rota_reduction reduction)
{
	return reduction != ROTA_MEAN || rota_dtype_is_float(dtype);
}

enum rota_dtype rota_subtotal_dtype(enum rota_dtype dtype)
{
	return rota_dtype_is_half(dtype) ? ROTA_FLOAT32 : dtype;
}

static rota_reduce_fn *fold_for(struct rota_subtotalling how)
{
	return rota_reduce_for(rota_subtotal_dtype(how.dtype),
			       how.reduction == ROTA_MEAN ? ROTA_SUM : how.reduction);
}

void rota_reduce_to_subtotal(struct rota_subtotalling how, void *out, const void *const *in,
			     unsigned in_count, size_t count)
{
	rota_unary_loop *widen = rota_loops_staging(rota_loops_best(), how.dtype).widen;
	rota_reduce_fn *fold = fold_for(how);

	if (!widen)
		fold(&out, 1, in, in_count, count);
	for (size_t done = 0; widen && done < count; done += ROTA_CHUNK)
		fold_halves((float *)out + done, in, in_count, done * sizeof(uint16_t),
			    ROTA_LESSER(count - done, ROTA_CHUNK), fold, widen);
}

static void divide(struct rota_subtotalling how, void *sums, size_t count)
{
	const struct rota_type_loops *loops = rota_loops_computing(rota_loops_best(), how.dtype);
	double divisor; /* room for either type */

	loops->cast_from[ROTA_WIDE_INT32](&divisor, &how.array_count, 1);
	loops->binary[ROTA_BINARY_INDEX(ROTA_OP_DIV)][ROTA_REPEAT_B](sums, sums, &divisor, count);
}

void rota_reduce_subtotals(struct rota_subtotalling how, void *out, const void *const *in,
			   unsigned in_count, size_t count)
{
	rota_unary_loop *narrow = rota_loops_staging(rota_loops_best(), how.dtype).narrow;
	rota_reduce_fn *fold = fold_for(how);
	alignas(64) float running[ROTA_CHUNK];
	const void *chunks[ROTA_MAX_DEVICES];

	for (size_t done = 0; done < count; done += ROTA_CHUNK) {
		const size_t length = ROTA_LESSER(count - done, ROTA_CHUNK);
		const size_t offset = done * rota_dtype_sizes[rota_subtotal_dtype(how.dtype)];
		char *result = (char *)out + done * rota_dtype_sizes[how.dtype];
		void *total = narrow ? (void *)running : result;

		for (unsigned i = 0; i < in_count; i++)
			chunks[i] = (const char *)in[i] + offset;
		fold(&total, 1, chunks, in_count, length);
		if (how.reduction == ROTA_MEAN)
			divide(how, total, length);
		if (narrow)
			narrow(result, running, length);
	}
}
