/*
 * Reductions of any number of arrays, built from the loops for two. They go a chunk at a time, so
 * that the running result stays in cache, and store nothing until the chunk's inputs are read.
 */
#include "ops/reduce.h"

#include <stdalign.h>
#include <string.h>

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

void rota_reduce_halves(void *const *out, unsigned out_count, const void *const *in,
			unsigned in_count, size_t count, rota_reduce_fn *pair,
			struct rota_staging staging)
{
	alignas(64) float running[ROTA_CHUNK];
	alignas(64) float next[ROTA_CHUNK];

	for (size_t done = 0; done < count && out_count; done += ROTA_CHUNK) {
		size_t length = ROTA_LESSER(count - done, ROTA_CHUNK);
		size_t offset = done * sizeof(uint16_t);

		staging.widen(running, (const char *)in[0] + offset, length);
		for (unsigned i = 1; i < in_count; i++) {
			staging.widen(next, (const char *)in[i] + offset, length);
			combine(pair, running, running, next, length);
		}
		staging.narrow((char *)out[0] + offset, running, length);
		spread(out, out_count, out[0], offset, length * sizeof(uint16_t));
	}
}
