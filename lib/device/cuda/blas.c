#include "device/cuda/blas.h"

#include <cublas_v2.h>
#include <limits.h>

/* What NVIDIA advises for Hopper, and more than earlier GPUs need. */
#define WORKSPACE_BYTES ((size_t)32 << 20)

#define CUBLAS_FUNCTIONS(X)      \
	X(cublasCreate)          \
	X(cublasDestroy)         \
	X(cublasGemmEx)          \
	X(cublasGetStatusName)   \
	X(cublasGetStatusString) \
	X(cublasSetMathMode)     \
	X(cublasSetStream)       \
	X(cublasSetWorkspace)

static struct {
	CUBLAS_FUNCTIONS(ROTA_LIBRARY_POINTER)
} cublas;

struct rota_library rota_cublas_library = {
	.title = "cuBLAS",
	.file = "libcublas.so." ROTA_QUOTE_EXPANDED(CUBLAS_VER_MAJOR),
	.symbols = (const char *const[]){ CUBLAS_FUNCTIONS(ROTA_LIBRARY_SYMBOL) NULL },
	.pointers = &cublas,
};

static const float float_factors[] = { 0, 1 };
static const double double_factors[] = { 0, 1 };

/* The factors are of the type that is computed in, not of the matrices' type. */
static const struct precision {
	cudaDataType type;
	cublasComputeType_t compute;
	const void *zero;
	const void *one;
} precisions[ROTA_DTYPE_END] = {
	[ROTA_FLOAT16] = { CUDA_R_16F, CUBLAS_COMPUTE_32F, &float_factors[0], &float_factors[1] },
	[ROTA_BFLOAT16] = { CUDA_R_16BF, CUBLAS_COMPUTE_32F, &float_factors[0], &float_factors[1] },
	[ROTA_FLOAT32] = { CUDA_R_32F, CUBLAS_COMPUTE_32F, &float_factors[0], &float_factors[1] },
	[ROTA_FLOAT64] = { CUDA_R_64F, CUBLAS_COMPUTE_64F, &double_factors[0], &double_factors[1] },
};

static int check(struct rota_error *err, cublasStatus_t status, const char *what)
{
	if (rota_likely(status == CUBLAS_STATUS_SUCCESS))
		return ROTA_OK;
	return rota_fail(
		err, status == CUBLAS_STATUS_ALLOC_FAILED ? ROTA_RESOURCE_EXHAUSTED : ROTA_INTERNAL,
		"%s: %s (%s)", what, cublas.cublasGetStatusString(status),
		cublas.cublasGetStatusName(status));
}

#define call(err, function, ...) check(err, cublas.function(__VA_ARGS__), #function)

/* Without one, cuBLAS allocates in every graph that captures it. Setting a stream unsets it. */
static int give_workspace(struct rota_cuda_gpu *gpu, struct rota_error *err)
{
	CUdeviceptr address;
	int rc = rota_cuda_call(err, cuMemAllocAsync, &address, WORKSPACE_BYTES, gpu->stream);

	if (rc)
		return rc;
	gpu->blas_workspace = address;
	return call(err, cublasSetWorkspace, gpu->blas, (void *)(uintptr_t)address,
		    WORKSPACE_BYTES);
}

int rota_cuda_blas_open(struct rota_cuda_gpu *gpu, struct rota_error *err)
{
	/* The default mode never uses TF32. The flag keeps partial sums of halves in float32. */
	const cublasMath_t mode =
		CUBLAS_DEFAULT_MATH | CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION;
	cublasHandle_t handle;
	int rc;

	if (gpu->blas)
		return ROTA_OK;
	rc = rota_library_load(&rota_cublas_library, err);
	if (!rc)
		rc = call(err, cublasCreate, &handle);
	if (rc)
		return rc;
	gpu->blas = handle;
	rc = call(err, cublasSetStream, handle, gpu->stream);
	if (!rc)
		rc = call(err, cublasSetMathMode, handle, mode);
	if (!rc)
		rc = give_workspace(gpu, err);
	if (rc)
		rota_cuda_blas_close(gpu);
	return rc;
}

void rota_cuda_blas_close(struct rota_cuda_gpu *gpu)
{
	if (gpu->blas)
		cublas.cublasDestroy(gpu->blas);
	if (gpu->blas_workspace)
		rota_cuda.cuMemFreeAsync(gpu->blas_workspace, gpu->stream);
	gpu->blas = NULL;
	gpu->blas_workspace = 0;
}

/* cuBLAS is column-major, so it sees every matrix transposed: ask it for C' = B' A'. */
static int multiply(cublasHandle_t handle, const struct rota_cuda_arguments *product, int rows,
		    int columns, int depth, struct rota_error *err)
{
	const struct precision *precision = &precisions[product->input_dtype];
	bool turn_a = product->attributes.transpose_a;
	bool turn_b = product->attributes.transpose_b;

	return call(err, cublasGemmEx, handle, turn_b ? CUBLAS_OP_T : CUBLAS_OP_N,
		    turn_a ? CUBLAS_OP_T : CUBLAS_OP_N, columns, rows, depth, precision->one,
		    product->inputs[1], precision->type, turn_b ? depth : columns,
		    product->inputs[0], precision->type, turn_a ? rows : depth, precision->zero,
		    product->output, precision->type, columns, precision->compute,
		    CUBLAS_GEMM_DEFAULT);
}

int rota_cuda_blas_multiply(struct rota_cuda_gpu *gpu, const struct rota_cuda_arguments *product,
			    struct rota_error *err)
{
	size_t rows = product->count / product->width;

	if (!product->depth)
		return rota_cuda_call(err, cuMemsetD8Async, rota_cuda_address(product->output), 0,
				      product->count * rota_dtype_sizes[product->input_dtype],
				      gpu->stream);
	if (rows > INT_MAX || product->width > INT_MAX || product->depth > INT_MAX)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "cuBLAS takes sizes up to %d, but got [%zu, %zu] by [%zu, %zu]",
				 INT_MAX, rows, product->depth, product->depth, product->width);
	return multiply(gpu->blas, product, (int)rows, (int)product->width, (int)product->depth,
			err);
}
