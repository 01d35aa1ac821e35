/* Matrix products on OpenBLAS, which is loaded only for a graph that has one. */
#ifndef ROTA_DEVICE_CPU_BLAS_H
#define ROTA_DEVICE_CPU_BLAS_H

#include <stdbool.h>

#include <rota/tensor.h>

/* A dense, row-major matrix, or the transpose of one. */
struct rota_matrix {
	const void *data;
	bool transposed;
};

/* out[rows, columns] = a[rows, depth] b[depth, columns] */
struct rota_product {
	size_t rows;
	size_t columns;
	size_t depth;
	struct rota_matrix a;
	struct rota_matrix b;
	void *out;
};

/*
 * Loads the library if this is the first call, and starts no thread. That changes the environment
 * for a moment, so no other thread may be reading it.
 */
int rota_blas_load(struct rota_error *err);

/* Whether a product of these sizes is long enough to be worth waking other threads for. */
bool rota_blas_wants_threads(size_t rows, size_t columns, size_t depth);

/*
 * Stores the product, or with @accumulate adds it to the output. @dtype is float32 or float64,
 * and each size is from 1 to INT_MAX. Threads start when first wanted, with the caller's affinity.
 */
void rota_blas_multiply(const struct rota_product *product, enum rota_dtype dtype, bool accumulate,
			unsigned core_count);

#endif
