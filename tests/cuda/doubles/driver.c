/* The driver's devices, contexts and errors. */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/cuda/doubles/double.h"

struct CUctx_st {
	int retain_count;
};

static struct CUctx_st contexts[DOUBLE_MAX_GPUS];
static _Thread_local CUcontext current;
static _Thread_local CUcontext pushed_aside[4];
static _Thread_local size_t depth;
static pid_t initialised_by;
static int gpu_count;
static atomic_int object_count;

void double_abort(const char *message)
{
	fprintf(stderr, "CUDA test double: %s\n", message);
	abort();
}

void *double_allocate(size_t size_bytes)
{
	void *memory = calloc(1, size_bytes);

	double_insist(memory, "out of memory");
	return memory;
}

int double_setting(const char *name, int fallback)
{
	const char *text = getenv(name);
	char line[16];

	if (text && text[0] == '/') {
		FILE *file = fopen(text, "re");

		text = file ? fgets(line, sizeof(line), file) : NULL;
		if (file)
			fclose(file);
	}
	return text ? (int)strtol(text, NULL, 10) : fallback;
}

int double_current_gpu(void)
{
	return current && current->retain_count ? (int)(current - contexts) : -1;
}

CUresult double_enter(void)
{
	return double_current_gpu() < 0 ? CUDA_ERROR_INVALID_CONTEXT : double_fault();
}

void double_count_objects(int change)
{
	object_count += change;
}

static const struct error {
	CUresult result;
	const char *name;
	const char *text;
} errors[] = {
#define ERROR(result, text)           \
	{                             \
		result, #result, text \
	}
	ERROR(CUDA_ERROR_ILLEGAL_ADDRESS, "a kernel or copy used a bad address"),
	ERROR(CUDA_ERROR_INVALID_CONTEXT, "no context is current"),
	ERROR(CUDA_ERROR_INVALID_DEVICE, "no such device"),
	ERROR(CUDA_ERROR_INVALID_VALUE, "bad argument"),
	ERROR(CUDA_ERROR_NOT_INITIALIZED, "not initialised in this process"),
	ERROR(CUDA_ERROR_OUT_OF_MEMORY, "out of device memory"),
};

static const struct error *find_error(CUresult result)
{
	for (size_t i = 0; i < ROTA_COUNT(errors); i++)
		if (errors[i].result == result)
			return &errors[i];
	return NULL;
}

CUresult cuGetErrorName(CUresult error, const char **pStr)
{
	const struct error *found = find_error(error);

	*pStr = found ? found->name : NULL;
	return found ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult error, const char **pStr)
{
	const struct error *found = find_error(error);

	*pStr = found ? found->text : NULL;
	return found ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuInit(unsigned Flags)
{
	if (Flags)
		return CUDA_ERROR_INVALID_VALUE;
	/* CUDA does not survive a fork. */
	if (initialised_by && initialised_by != getpid())
		return CUDA_ERROR_NOT_INITIALIZED;
	gpu_count = double_setting("ROTA_DOUBLE_GPUS", 1);
	double_insist(gpu_count <= DOUBLE_MAX_GPUS, "too many GPUs");
	if (gpu_count <= 0)
		return CUDA_ERROR_NO_DEVICE;
	initialised_by = getpid();
	return CUDA_SUCCESS;
}

static CUresult check_device(int device)
{
	if (initialised_by != getpid())
		return CUDA_ERROR_NOT_INITIALIZED;
	return device >= 0 && device < gpu_count ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetCount(int *count)
{
	*count = gpu_count;
	return check_device(0);
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
	*device = ordinal;
	return check_device(ordinal);
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev)
{
	snprintf(name, (size_t)len, "Test double");
	return check_device(dev);
}

CUresult cuDeviceGetPCIBusId(char *pciBusId, int len, CUdevice dev)
{
	snprintf(pciBusId, (size_t)len, "0000:%02X:00.0", 0xa0 + dev);
	return check_device(dev);
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice dev)
{
	for (int i = 0; i < (int)sizeof(uuid->bytes); i++)
		uuid->bytes[i] = (char)(i * 16 + dev);
	return check_device(dev);
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice dev)
{
	*bytes = double_memory_bytes();
	return check_device(dev);
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev)
{
	double_insist(attrib == CU_DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS ||
			      attrib == CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED,
		      "this attribute is not modelled");
	*pi = 1;
	return check_device(dev);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev)
{
	DOUBLE_TRY(check_device(dev));
	*pctx = &contexts[dev];
	contexts[dev].retain_count++;
	return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice dev)
{
	DOUBLE_TRY(check_device(dev));
	double_insist(contexts[dev].retain_count > 0, "a context was released too often");
	double_insist(--contexts[dev].retain_count || !object_count,
		      "a stream, module, handle or pinned buffer has leaked");
	return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext ctx)
{
	double_insist(depth < ROTA_COUNT(pushed_aside), "contexts are pushed and not popped");
	pushed_aside[depth++] = current;
	return cuCtxSetCurrent(ctx);
}

CUresult cuCtxPopCurrent(CUcontext *pctx)
{
	double_insist(depth, "a context was popped that this thread has not pushed");
	*pctx = current;
	return cuCtxSetCurrent(pushed_aside[--depth]);
}

CUresult cuCtxSetCurrent(CUcontext ctx)
{
	current = ctx;
	return check_device(0);
}
