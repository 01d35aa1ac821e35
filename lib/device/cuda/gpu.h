/* The state of one GPU, shared by the parts of the CUDA back end. A process opens one GPU. */
#ifndef ROTA_DEVICE_CUDA_GPU_H
#define ROTA_DEVICE_CUDA_GPU_H

#include <stdatomic.h>

#include "base/array.h"
#include "base/spec.h"
#include "device/cuda/driver.h"
#include "device/cuda/graphs.h"
#include "device/cuda/kernels.h"
#include "device/cuda/staging.h"
#include "device/device.h"

struct rota_cuda_pin {
	void *memory;
	size_t size_bytes;
};

struct rota_cuda_gpu {
	struct rota_device device;
	CUdevice handle;
	CUcontext context; /* the primary one, which cuBLAS and NCCL use too */
	CUstream stream;   /* call rota_cuda_flush() before putting work on it */

	/* Marks are a counter in pinned memory, which the stream writes and the host reads. */
	_Atomic uint64_t *mark_word;
	CUdeviceptr mark_address; /* the same word, as the GPU sees it */
	uint64_t last_mark;	  /* queued */
	int64_t next_check_ns;	  /* when poll next asks whether the GPU is alive */
	struct rota_cuda_staging staging;
	ROTA_ARRAY(struct rota_cuda_pin) pinned;
	size_t pinned_bytes;
	bool refuses_to_pin;
	size_t window_bytes; /* of those that it has made */
	bool refuses_to_export;

	CUmodule module;
	CUfunction functions[ROTA_CUDA_FAMILY_END][ROTA_DTYPE_END];
	struct cublasContext *blas;   /* NULL until a MatMul needs it */
	struct rota_cuda_node *nodes; /* every prepared kernel's state */
	CUdeviceptr blas_workspace;
	struct rota_cuda_graphs graphs;

	struct rota_error lost; /* why the device is lost; its code is ROTA_OK until then */
};

/* Opens all but the kernels, and pushes its context, which closing pops. */
int rota_cuda_open_queue(unsigned index, struct rota_device **out, struct rota_error *err);

/* Unlike cuStreamSynchronize, this lets its user abort a collective that cannot end. */
int rota_cuda_wait_until_idle(struct rota_cuda_gpu *gpu, struct rota_error *err);

static inline struct rota_cuda_gpu *rota_cuda_gpu_of(struct rota_device *device)
{
	return rota_container_of(device, struct rota_cuda_gpu, device);
}

static inline CUdeviceptr rota_cuda_address(const void *device_memory)
{
	return (CUdeviceptr)(uintptr_t)device_memory;
}

#endif
