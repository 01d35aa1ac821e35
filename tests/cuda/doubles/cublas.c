/* cuBLAS: a column-major GEMM by its definition, which refuses any loss of precision. */
#include <cublas_v2.h>
#include <stdlib.h>

#include "base/float16.h"
#include "tests/cuda/doubles/double.h"

struct cublasContext {
	CUstream stream;
	cublasMath_t mode;
	void *workspace;
	size_t workspace_bytes;
};

struct matrix {
	const void *data;
	int leading;
	bool transposed;
};

struct gemm {
	struct matrix a, b, c;
	int m, n, k;
	cudaDataType type;
};

static size_t element_bytes(cudaDataType type)
{
	if (type == CUDA_R_64F)
		return sizeof(double);
	return type == CUDA_R_32F ? sizeof(float) : sizeof(uint16_t);
}

static size_t index_of(const struct matrix *matrix, int row, int column)
{
	return matrix->transposed ? (size_t)row * (size_t)matrix->leading + (size_t)column
				  : (size_t)column * (size_t)matrix->leading + (size_t)row;
}

static double load(const struct matrix *matrix, cudaDataType type, int row, int column)
{
	size_t i = index_of(matrix, row, column);

	switch (type) {
	case CUDA_R_16F:
		return rota_float16_to_float(((const uint16_t *)matrix->data)[i]);
	case CUDA_R_16BF:
		return rota_bfloat16_to_float(((const uint16_t *)matrix->data)[i]);
	case CUDA_R_32F:
		return ((const float *)matrix->data)[i];
	default:
		return ((const double *)matrix->data)[i];
	}
}

static void store(void *data, cudaDataType type, size_t i, double value)
{
	switch (type) {
	case CUDA_R_16F:
		((uint16_t *)data)[i] = rota_float16_from_double(value);
		break;
	case CUDA_R_16BF:
		((uint16_t *)data)[i] = rota_bfloat16_from_double(value);
		break;
	case CUDA_R_32F:
		((float *)data)[i] = (float)value;
		break;
	default:
		((double *)data)[i] = value;
	}
}

static bool resolve(struct matrix *matrix, cudaDataType type, int rows, int columns)
{
	size_t count = index_of(matrix, rows - 1, columns - 1) + 1;

	matrix->data = double_resolve(matrix->data, count * element_bytes(type));
	return matrix->data;
}

static CUresult multiply(void *arguments)
{
	struct gemm *gemm = arguments;

	if (!resolve(&gemm->a, gemm->type, gemm->m, gemm->k) ||
	    !resolve(&gemm->b, gemm->type, gemm->k, gemm->n) ||
	    !resolve(&gemm->c, gemm->type, gemm->m, gemm->n))
		return CUDA_ERROR_ILLEGAL_ADDRESS;
	for (int column = 0; column < gemm->n; column++) {
		for (int row = 0; row < gemm->m; row++) {
			double sum = 0;

			for (int i = 0; i < gemm->k; i++)
				sum += load(&gemm->a, gemm->type, row, i) *
				       load(&gemm->b, gemm->type, i, column);
			store((void *)gemm->c.data, gemm->type, index_of(&gemm->c, row, column),
			      sum);
		}
	}
	return CUDA_SUCCESS;
}

static bool is_factor(const void *factor, cublasComputeType_t compute, double expected)
{
	if (compute == CUBLAS_COMPUTE_64F)
		return *(const double *)factor == expected;
	return *(const float *)factor == expected;
}

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t transa,
			    cublasOperation_t transb, int m, int n, int k, const void *alpha,
			    const void *A, cudaDataType Atype, int lda, const void *B,
			    cudaDataType Btype, int ldb, const void *beta, void *C,
			    cudaDataType Ctype, int ldc, cublasComputeType_t computeType,
			    cublasGemmAlgo_t algo)
{
	struct gemm gemm = {
		.a = { A, lda, transa != CUBLAS_OP_N },
		.b = { B, ldb, transb != CUBLAS_OP_N },
		.c = { C, ldc, false },
		.m = m,
		.n = n,
		.k = k,
		.type = Atype,
	};

	if (m < 1 || n < 1 || k < 1 || lda < (gemm.a.transposed ? k : m) ||
	    ldb < (gemm.b.transposed ? n : k) || ldc < m)
		return CUBLAS_STATUS_INVALID_VALUE;
	if (Btype != Atype || Ctype != Atype || algo != CUBLAS_GEMM_DEFAULT ||
	    computeType != (Atype == CUDA_R_64F ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F))
		return CUBLAS_STATUS_NOT_SUPPORTED;
	double_insist(handle->mode == CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION,
		      "this math mode may lose precision");
	double_insist(is_factor(alpha, computeType, 1) && is_factor(beta, computeType, 0),
		      "only a plain product is modelled");
	double_insist(C != A && C != B, "a product cannot be made in place");
	double_insist(handle->workspace
			      ? double_resolve(handle->workspace, handle->workspace_bytes) != NULL
			      : !double_is_capturing(),
		      "the workspace has gone, or each graph would allocate its own");
	if (double_launch(handle->stream, multiply, &gemm, sizeof(gemm)))
		return CUBLAS_STATUS_EXECUTION_FAILED;
	return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasCreate(cublasHandle_t *handle)
{
	if (double_enter())
		return CUBLAS_STATUS_NOT_INITIALIZED;
	*handle = double_allocate(sizeof(**handle));
	double_count_objects(1);
	return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle)
{
	free(handle);
	double_count_objects(-1);
	return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t streamId)
{
	handle->stream = streamId;
	handle->workspace = NULL;
	return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void *workspace,
				  size_t workspaceSizeInBytes)
{
	if ((uintptr_t)workspace % 256)
		return CUBLAS_STATUS_INVALID_VALUE;
	handle->workspace = workspace;
	handle->workspace_bytes = workspaceSizeInBytes;
	return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode)
{
	handle->mode = mode;
	return CUBLAS_STATUS_SUCCESS;
}

const char *cublasGetStatusName(cublasStatus_t status)
{
	return status == CUBLAS_STATUS_EXECUTION_FAILED ? "CUBLAS_STATUS_EXECUTION_FAILED"
							: "CUBLAS_STATUS_OTHER";
}

const char *cublasGetStatusString(cublasStatus_t status)
{
	return status == CUBLAS_STATUS_EXECUTION_FAILED ? "the launch failed"
							: "the call was refused";
}
