/* The CUDA driver: the functions that rota calls, and their errors as rota's. */
#ifndef ROTA_DEVICE_CUDA_DRIVER_H
#define ROTA_DEVICE_CUDA_DRIVER_H

#include <cuda.h>

#include "base/error.h"
#include "base/library.h"

#define ROTA_CUDA_FUNCTIONS(X)       \
	ROTA_CUDA_SHARING(X)         \
	X(cuCtxSetCurrent)           \
	X(cuDeviceGet)               \
	X(cuDeviceGetAttribute)      \
	X(cuDeviceGetCount)          \
	X(cuDeviceGetName)           \
	X(cuDeviceGetPCIBusId)       \
	X(cuDeviceGetUuid)           \
	X(cuDevicePrimaryCtxRelease) \
	X(cuDevicePrimaryCtxRetain)  \
	X(cuDeviceTotalMem)          \
	X(cuGetErrorName)            \
	X(cuGetErrorString)          \
	X(cuGraphDestroy)            \
	X(cuGraphExecDestroy)        \
	X(cuGraphInstantiate)        \
	X(cuGraphLaunch)             \
	X(cuInit)                    \
	X(cuLaunchHostFunc)          \
	X(cuLaunchKernel)            \
	X(cuMemAllocAsync)           \
	X(cuMemFreeAsync)            \
	X(cuMemFreeHost)             \
	X(cuMemHostAlloc)            \
	X(cuMemHostGetDevicePointer) \
	X(cuMemHostRegister)         \
	X(cuMemHostUnregister)       \
	X(cuMemcpyDtoHAsync)         \
	X(cuMemcpyHtoDAsync)         \
	X(cuMemsetD8Async)           \
	X(cuModuleGetFunction)       \
	X(cuModuleLoadDataEx)        \
	X(cuModuleUnload)            \
	X(cuStreamBeginCapture)      \
	X(cuStreamCreate)            \
	X(cuStreamDestroy)           \
	X(cuStreamEndCapture)        \
	X(cuStreamQuery)             \
	X(cuStreamWriteValue64)

/* For device memory that passes between processes. */
#define ROTA_CUDA_SHARING(X)              \
	X(cuCtxPopCurrent)                \
	X(cuCtxPushCurrent)               \
	X(cuMemAddressFree)               \
	X(cuMemAddressReserve)            \
	X(cuMemCreate)                    \
	X(cuMemExportToShareableHandle)   \
	X(cuMemGetAllocationGranularity)  \
	X(cuMemImportFromShareableHandle) \
	X(cuMemMap)                       \
	X(cuMemRelease)                   \
	X(cuMemSetAccess)                 \
	X(cuMemUnmap)                     \
	X(cuMemcpyDtoDAsync)

struct rota_cuda_driver {
	ROTA_CUDA_FUNCTIONS(ROTA_LIBRARY_POINTER)
};

extern struct rota_cuda_driver rota_cuda;
extern struct rota_library rota_cuda_library;

/* Reads $ROTA_WORKERS_PER_GPU, with which each GPU is counted that many times. */
int rota_cuda_workers_per_gpu(unsigned *out, struct rota_error *err);

/* Loads and initialises the driver. Fails unless there is a GPU. */
int rota_cuda_start(unsigned *gpu_count, struct rota_error *err);

/* The driver's device for GPU:@index, which must be below that count. */
int rota_cuda_find_device(unsigned index, CUdevice *out, struct rota_error *err);

ROTA_COLD int rota_cuda_fail(struct rota_error *err, CUresult result, const char *what);

static inline int rota_cuda_check(struct rota_error *err, CUresult result, const char *what)
{
	return rota_likely(!result) ? ROTA_OK : rota_never_ok(rota_cuda_fail(err, result, what));
}

/* Calls the driver, and gives a rota code. */
#define rota_cuda_call(err, function, ...) \
	rota_cuda_check(err, rota_cuda.function(__VA_ARGS__), #function)

#endif
