/* Only in a build with CUDA: the tests of CUDA graphs, and the run of kernels that they use. */
#ifndef ROTA_TESTS_CUDA_GRAPH_TESTS_H
#define ROTA_TESTS_CUDA_GRAPH_TESTS_H

#include "tests/cuda/rig.h"

/* y = -((x + x) x) for small square matrices on GPU:0: two of rota's kernels, and cuBLAS between.
 */
struct formula {
	struct rota_device *gpu;
	struct rota_kernel add, multiply, negate;
	struct rota_tensor scratch;
};

struct formula open_formula(bool is_fixed);
void close_formula(struct formula *formula);

/* The caller frees its data. */
struct rota_tensor formula_tensor(const struct formula *formula);

void queue_formula(struct formula *formula, const struct rota_tensor *x, struct rota_tensor *y);

uint64_t count_replays(const struct formula *formula);

/* Fills @x with @value, and checks what @y then holds. */
void check_formula(struct formula *formula, const struct rota_tensor *x, struct rota_tensor *y,
		   int value);

/* Checks it many times on a device of its own, and says how many of those were replays. */
uint64_t repeat_formula(bool is_fixed);

/* Those that run alike on the doubles and on hardware. */
TCase *graph_tests(void);

#endif
