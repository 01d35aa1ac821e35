#include "device/cuda/driver.h"

#include <stdlib.h>

enum {
	MOST_WORKERS_PER_GPU = 8
};

struct rota_cuda_driver rota_cuda;

struct rota_library rota_cuda_library = {
	.title = "the NVIDIA driver",
	.file = "libcuda.so.1",
	.symbols = (const char *const[]){ ROTA_CUDA_FUNCTIONS(ROTA_LIBRARY_SYMBOL) NULL },
	.pointers = &rota_cuda,
};

static int fail_with_code(struct rota_error *err, int code, CUresult result, const char *what)
{
	const char *name = NULL;
	const char *text = NULL;

	if (rota_cuda.cuGetErrorName(result, &name) || rota_cuda.cuGetErrorString(result, &text))
		return rota_fail(err, code, "%s: CUDA error %d", what, (int)result);
	return rota_fail(err, code, "%s: %s (%s)", what, text, name);
}

int rota_cuda_fail(struct rota_error *err, CUresult result, const char *what)
{
	int code = result == CUDA_ERROR_OUT_OF_MEMORY ? ROTA_RESOURCE_EXHAUSTED : ROTA_INTERNAL;

	return fail_with_code(err, code, result, what);
}

static int fail_without_gpu(struct rota_error *err)
{
	const char *visible = getenv("CUDA_VISIBLE_DEVICES");

	if (visible)
		return rota_fail(err, ROTA_FAILED_PRECONDITION,
				 "the NVIDIA driver finds no GPU with CUDA_VISIBLE_DEVICES='%s'",
				 visible);
	return rota_fail(err, ROTA_FAILED_PRECONDITION, "the NVIDIA driver finds no GPU");
}

int rota_cuda_workers_per_gpu(unsigned *out, struct rota_error *err)
{
	const char *text = getenv("ROTA_WORKERS_PER_GPU") ?: "1";
	char *end;
	const long count = strtol(text, &end, 10);

	if (*end || count < 1 || count > MOST_WORKERS_PER_GPU)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "ROTA_WORKERS_PER_GPU must be from 1 to %d, not '%s'",
				 MOST_WORKERS_PER_GPU, text);
	*out = (unsigned)count;
	return ROTA_OK;
}

int rota_cuda_start(unsigned *gpu_count, struct rota_error *err)
{
	unsigned workers_per_gpu = 1;
	int rc = rota_cuda_workers_per_gpu(&workers_per_gpu, err);
	CUresult result;
	int count = 0;

	if (!rc)
		rc = rota_library_load(&rota_cuda_library, err);
	if (rc)
		return rc;
	result = rota_cuda.cuInit(0);
	if (!result)
		result = rota_cuda.cuDeviceGetCount(&count);
	if (result == CUDA_ERROR_STUB_LIBRARY)
		return rota_fail(err, ROTA_FAILED_PRECONDITION,
				 "%s is the CUDA toolkit's stub library, not the NVIDIA driver",
				 rota_cuda_library.file);
	if (result && result != CUDA_ERROR_NO_DEVICE)
		return fail_with_code(err, ROTA_FAILED_PRECONDITION, result,
				      "cannot start the NVIDIA driver");
	if (count <= 0)
		return fail_without_gpu(err);
	*gpu_count = (unsigned)count * workers_per_gpu;
	return ROTA_OK;
}

int rota_cuda_find_device(unsigned index, CUdevice *out, struct rota_error *err)
{
	int count = 1;
	int rc = rota_cuda_call(err, cuDeviceGetCount, &count);

	return rc ? rc : rota_cuda_call(err, cuDeviceGet, out, (int)index % count);
}
