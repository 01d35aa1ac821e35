/* Loading the kernels, and launching ops on them or on cuBLAS. */
#ifndef ROTA_DEVICE_CUDA_LAUNCH_H
#define ROTA_DEVICE_CUDA_LAUNCH_H

#include "device/cuda/gpu.h"

int rota_cuda_kernels_open(struct rota_cuda_gpu *gpu, struct rota_error *err);

/* The stream must be idle. */
void rota_cuda_kernels_close(struct rota_cuda_gpu *gpu);

/* Puts it on the stream now, with the shapes that its node last had. */
int rota_cuda_launch_now(const struct rota_cuda_launch *launch, struct rota_error *err);

/* The device table's entry. */
int rota_cuda_prepare(struct rota_device *device, const struct rota_kernel_request *request,
		      struct rota_kernel *out, struct rota_error *err);

#endif
