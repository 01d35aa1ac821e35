/* What the host and the kernels agree on. C++ includes this too. */
#ifndef ROTA_DEVICE_CUDA_KERNELS_H
#define ROTA_DEVICE_CUDA_KERNELS_H

#include "ops/broadcast.h"
#include "ops/formulas.h"
#include "ops/op.h"

enum {
	ROTA_CUDA_BLOCK_THREADS = 128
};

/*
 * There is one kernel for each family and type, such as rota_binary_float32, and it branches on
 * the op. All threads branch alike, so that is cheap, and the driver has fewer kernels to compile.
 */
enum rota_cuda_family {
	ROTA_CUDA_UNARY,
	ROTA_CUDA_BINARY,
	ROTA_CUDA_CAST, /* by the type that it makes */
	ROTA_CUDA_NORM,
	ROTA_CUDA_MAT_MUL,
	ROTA_CUDA_BLOCKS,
	ROTA_CUDA_FAMILY_END,
};

/* Calls ROTA_CUDA_KERNEL(family, dtype, name), which the user defines, for every kernel. */
#define ROTA_CUDA_KERNELS                       \
	ROTA_NUMBER_TYPES(ROTA_CUDA_UNARY_OF)   \
	ROTA_ELEMENT_TYPES(ROTA_CUDA_BINARY_OF) \
	ROTA_ELEMENT_TYPES(ROTA_CUDA_CAST_OF)   \
	ROTA_ELEMENT_TYPES(ROTA_CUDA_BLOCKS_OF) \
	ROTA_FLOAT_TYPES(ROTA_CUDA_NORM_OF)     \
	ROTA_CUDA_MAT_MUL_OF(int32, ROTA_INT32) \
	ROTA_CUDA_MAT_MUL_OF(int64, ROTA_INT64)
#define ROTA_CUDA_UNARY_OF(T, dtype, ...) ROTA_CUDA_KERNEL(ROTA_CUDA_UNARY, dtype, rota_unary_##T)
#define ROTA_CUDA_BINARY_OF(T, dtype, ...) \
	ROTA_CUDA_KERNEL(ROTA_CUDA_BINARY, dtype, rota_binary_##T)
#define ROTA_CUDA_CAST_OF(T, dtype, ...) ROTA_CUDA_KERNEL(ROTA_CUDA_CAST, dtype, rota_cast_to_##T)
#define ROTA_CUDA_BLOCKS_OF(T, dtype, ...) \
	ROTA_CUDA_KERNEL(ROTA_CUDA_BLOCKS, dtype, rota_blocks_##T)
#define ROTA_CUDA_NORM_OF(T, dtype, ...) ROTA_CUDA_KERNEL(ROTA_CUDA_NORM, dtype, rota_norm_##T)
#define ROTA_CUDA_MAT_MUL_OF(T, dtype) ROTA_CUDA_KERNEL(ROTA_CUDA_MAT_MUL, dtype, rota_mat_mul_##T)

/* Every kernel's one parameter. Kernels stride over their work, so any number of blocks does. */
struct rota_cuda_arguments {
	const void *inputs[ROTA_OP_MAX_INPUTS];
	void *output;
	size_t count; /* the output's elements */
	size_t width; /* the size of its last axis, or of a run of ToBlocks or FromBlocks */
	size_t depth; /* MatMul's inner size, or the rows of runs in the input */
	enum rota_op op;
	enum rota_dtype input_dtype;
	struct rota_op_attributes attributes;
	struct rota_broadcast walk; /* of a binary op */
};

/* kernels.cu, as nvcc compiled it. */
extern const char rota_cuda_ptx[];

#endif
