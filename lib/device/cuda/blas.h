/* MatMul for floats, on cuBLAS. */
#ifndef ROTA_DEVICE_CUDA_BLAS_H
#define ROTA_DEVICE_CUDA_BLAS_H

#include "device/cuda/gpu.h"

extern struct rota_library rota_cublas_library;

/* Loads cuBLAS and gives @gpu a handle, unless it has one. */
int rota_cuda_blas_open(struct rota_cuda_gpu *gpu, struct rota_error *err);
void rota_cuda_blas_close(struct rota_cuda_gpu *gpu);

int rota_cuda_blas_multiply(struct rota_cuda_gpu *gpu, const struct rota_cuda_arguments *product,
			    struct rota_error *err);

#endif
