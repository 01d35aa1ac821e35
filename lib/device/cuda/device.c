/* The CUDA back end's table: a context, one stream, memory, copies and marks. */
#include <stdlib.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "device/cuda/clique.h"
#include "device/cuda/gpu.h"
#include "device/cuda/launch.h"
#include "device/cuda/windows.h"

#define CHECK_INTERVAL_NS ROTA_MS
#define IDLE_PAUSE_NS (20 * ROTA_US)
#define MOST_PINNED_BYTES ((size_t)1 << 30)

/* A stream that has faulted never reaches its marks. */
static int check_health(struct rota_cuda_gpu *gpu, bool *idle, struct rota_error *err)
{
	CUresult result = rota_cuda.cuStreamQuery(gpu->stream);

	*idle = result == CUDA_SUCCESS;
	if (result && result != CUDA_ERROR_NOT_READY && !gpu->lost.code)
		rota_cuda_fail(&gpu->lost, result, "the GPU has failed");
	return gpu->lost.code ? rota_fail_as(err, &gpu->lost) : ROTA_OK;
}

static void pause_briefly(void)
{
	nanosleep(&(struct timespec){ .tv_nsec = IDLE_PAUSE_NS }, NULL);
}

int rota_cuda_wait_until_idle(struct rota_cuda_gpu *gpu, struct rota_error *err)
{
	for (;;) {
		bool idle;
		int rc = rota_cuda_flush(gpu, err);

		if (!rc)
			rc = check_health(gpu, &idle, err);
		if (rc || idle)
			return rc;
		if (gpu->device.while_blocked)
			gpu->device.while_blocked(gpu->device.context);
		pause_briefly();
	}
}

static int require(const struct rota_cuda_gpu *gpu, CUdevice_attribute attribute,
		   const char *feature, struct rota_error *err)
{
	int present = 0;
	int rc = rota_cuda_call(err, cuDeviceGetAttribute, &present, attribute, gpu->handle);

	if (!rc && !present)
		return rota_fail(err, ROTA_FAILED_PRECONDITION,
				 "this GPU or its driver lacks %s, which rota needs", feature);
	return rc;
}

static int open_stream(struct rota_cuda_gpu *gpu, unsigned index, struct rota_error *err)
{
	int rc = rota_cuda_find_device(index, &gpu->handle, err);

	if (!rc)
		rc = require(gpu, CU_DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS,
			     "64-bit stream memory operations", err);
	if (!rc)
		rc = require(gpu, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED,
			     "stream-ordered memory allocation", err);
	if (!rc)
		rc = rota_cuda_call(err, cuDevicePrimaryCtxRetain, &gpu->context, gpu->handle);
	if (!rc)
		rc = rota_cuda_call(err, cuCtxPushCurrent, gpu->context);
	if (!rc)
		rc = rota_cuda_call(err, cuStreamCreate, &gpu->stream, CU_STREAM_NON_BLOCKING);
	return rc;
}

static int open_marks(struct rota_cuda_gpu *gpu, struct rota_error *err)
{
	void *word;
	int rc = rota_cuda_call(err, cuMemHostAlloc, &word, sizeof(*gpu->mark_word),
				CU_MEMHOSTALLOC_DEVICEMAP);

	if (rc)
		return rc;
	gpu->mark_word = word;
	atomic_init(gpu->mark_word, 0);
	return rota_cuda_call(err, cuMemHostGetDevicePointer, &gpu->mark_address, word, 0);
}

/* Also undoes an open that failed part-way. Errors are ignored: a lost device gives many. */
static void cuda_close(struct rota_device *device)
{
	struct rota_cuda_gpu *gpu = rota_cuda_gpu_of(device);

	if (gpu->stream) {
		while (rota_cuda.cuStreamQuery(gpu->stream) == CUDA_ERROR_NOT_READY)
			pause_briefly();
		rota_cuda_kernels_close(gpu);
		rota_cuda.cuStreamDestroy(gpu->stream);
	}
	rota_cuda_staging_destroy(&gpu->staging);
	for (size_t i = 0; i < gpu->pinned.count; i++)
		rota_cuda.cuMemHostUnregister(gpu->pinned.items[i].memory);
	free(gpu->pinned.items);
	if (gpu->mark_word)
		rota_cuda.cuMemFreeHost((void *)gpu->mark_word);
	if (gpu->context) {
		rota_cuda.cuCtxPopCurrent(&(CUcontext){ NULL });
		rota_cuda.cuDevicePrimaryCtxRelease(gpu->handle);
	}
	free(gpu);
}

int rota_cuda_open_queue(unsigned index, struct rota_device **out, struct rota_error *err)
{
	struct rota_cuda_gpu *gpu;
	unsigned count;
	int rc = rota_cuda_start(&count, err);

	if (rc)
		return rc;
	if (index >= count)
		return rota_fail(err, ROTA_FAILED_PRECONDITION,
				 "there is no GPU:%u: the NVIDIA driver finds %u", index, count);
	gpu = calloc(1, sizeof(*gpu));
	if (!gpu)
		return rota_fail_memory(err);
	gpu->device.ops = &rota_cuda_ops;
	rc = open_stream(gpu, index, err);
	if (!rc)
		rc = open_marks(gpu, err);
	if (!rc)
		rc = rota_cuda_staging_init(&gpu->staging, err);
	if (rc) {
		cuda_close(&gpu->device);
		return rc;
	}
	*out = &gpu->device;
	return ROTA_OK;
}

static int cuda_open(const struct rota_device_config *config, struct rota_device **out,
		     struct rota_error *err)
{
	struct rota_device *device;
	int rc = rota_cuda_cliques_set_defaults(config->spans_hosts, err);

	if (!rc)
		rc = rota_cuda_open_queue(config->index, &device, err);
	if (rc)
		return rc;
	rc = rota_cuda_kernels_open(rota_cuda_gpu_of(device), err);
	if (rc)
		cuda_close(device);
	else
		*out = device;
	return rc;
}

/* In stream order, so that freeing neither waits for queued work nor pulls memory from under it. */
static void *cuda_allocate(struct rota_device *device, size_t size_bytes)
{
	CUdeviceptr address;

	if (rota_cuda.cuMemAllocAsync(&address, size_bytes ? size_bytes : 1,
				      rota_cuda_gpu_of(device)->stream))
		return NULL;
	return (void *)(uintptr_t)address;
}

static void cuda_free(struct rota_device *device, void *memory)
{
	/* Only a lost device refuses, and poll reports that. */
	rota_cuda_flush(rota_cuda_gpu_of(device), NULL);
	if (memory)
		rota_cuda.cuMemFreeAsync(rota_cuda_address(memory),
					 rota_cuda_gpu_of(device)->stream);
}

/* That the driver takes a memfd's pages is not documented, so one refusal is final. */
static bool cuda_pin(struct rota_device *device, void *memory, size_t size_bytes)
{
	struct rota_cuda_gpu *gpu = rota_cuda_gpu_of(device);

	if (gpu->refuses_to_pin || gpu->pinned_bytes + size_bytes > MOST_PINNED_BYTES ||
	    !rota_array_reserve(&gpu->pinned, 1))
		return false;
	gpu->refuses_to_pin = rota_cuda.cuMemHostRegister(memory, size_bytes, 0) != CUDA_SUCCESS;
	if (gpu->refuses_to_pin)
		return false;
	gpu->pinned.items[gpu->pinned.count++] = (struct rota_cuda_pin){ memory, size_bytes };
	gpu->pinned_bytes += size_bytes;
	return true;
}

/* Unregistering may wait for the stream, inside the driver. */
static void cuda_unpin(struct rota_device *device, void *memory)
{
	struct rota_cuda_gpu *gpu = rota_cuda_gpu_of(device);
	struct rota_cuda_pin *pin = gpu->pinned.items;

	while (pin->memory != memory)
		pin++;
	(void)rota_cuda_wait_until_idle(gpu, NULL);
	rota_cuda.cuMemHostUnregister(memory);
	gpu->pinned_bytes -= pin->size_bytes;
	*pin = gpu->pinned.items[--gpu->pinned.count];
}

/* Blocks only when the staging ring is full. */
static int cuda_copy(struct rota_device *device, enum rota_copy direction, void *to,
		     const void *from, size_t size_bytes, struct rota_error *err)
{
	struct rota_cuda_gpu *gpu = rota_cuda_gpu_of(device);
	struct rota_cuda_transfer transfer = {
		.direction = direction,
		.to = to,
		.from = from,
		.size_bytes = size_bytes,
		.mark = gpu->last_mark + 1,
	};
	int rc = rota_cuda_flush(gpu, err);

	if (rc)
		return rc;
	if (direction == ROTA_COPY_TO_PINNED)
		return rota_cuda_call(err, cuMemcpyDtoHAsync, to, rota_cuda_address(from),
				      size_bytes, gpu->stream);
	if (direction == ROTA_COPY_FROM_PINNED)
		return rota_cuda_call(err, cuMemcpyHtoDAsync, rota_cuda_address(to), from,
				      size_bytes, gpu->stream);
	if (direction == ROTA_COPY_ON_DEVICE)
		return rota_cuda_call(err, cuMemcpyDtoDAsync, rota_cuda_address(to),
				      rota_cuda_address(from), size_bytes, gpu->stream);
	while (!rc && transfer.size_bytes) {
		if (rota_cuda_staging_full(&gpu->staging)) {
			rc = rota_cuda_wait_until_idle(gpu, err);
			if (rc)
				break;
			rota_cuda_staging_retire(&gpu->staging, transfer.mark);
		}
		rc = rota_cuda_staging_queue(&gpu->staging, gpu->stream, &transfer, err);
	}
	return rc;
}

static int cuda_lend_queue(struct rota_device *device, void **stream, struct rota_error *err)
{
	*stream = rota_cuda_gpu_of(device)->stream;
	return rota_cuda_flush(rota_cuda_gpu_of(device), err);
}

static void cuda_adopt_thread(struct rota_device *device)
{
	rota_cuda.cuCtxSetCurrent(rota_cuda_gpu_of(device)->context);
}

static int cuda_mark(struct rota_device *device, uint64_t *mark, struct rota_error *err)
{
	struct rota_cuda_gpu *gpu = rota_cuda_gpu_of(device);
	int rc = rota_cuda_flush(gpu, err);

	if (!rc)
		rc = rota_cuda_call(err, cuStreamWriteValue64, gpu->stream, gpu->mark_address,
				    gpu->last_mark + 1, CU_STREAM_WRITE_VALUE_DEFAULT);
	if (!rc)
		*mark = ++gpu->last_mark;
	return rc;
}

static int cuda_poll(struct rota_device *device, uint64_t *reached, struct rota_error *err)
{
	struct rota_cuda_gpu *gpu = rota_cuda_gpu_of(device);
	int64_t now_ns;
	bool idle;

	if (rota_unlikely(gpu->lost.code))
		return rota_fail_as(err, &gpu->lost);
	/* Pairs with the fence that the stream makes before it writes: earlier copies are seen. */
	*reached = atomic_load_explicit(gpu->mark_word, memory_order_acquire);
	rota_cuda_staging_retire(&gpu->staging, *reached);
	if (*reached == gpu->last_mark)
		return ROTA_OK;
	now_ns = rota_now_ns();
	if (now_ns < gpu->next_check_ns)
		return ROTA_OK;
	gpu->next_check_ns = now_ns + CHECK_INTERVAL_NS;
	return check_health(gpu, &idle, err);
}

/* Runs on a thread of the driver's. */
static void CUDA_CB wake(void *eventfd)
{
	eventfd_write((int)(intptr_t)eventfd, 1);
}

static int cuda_wake_when_done(struct rota_device *device, int eventfd, struct rota_error *err)
{
	struct rota_cuda_gpu *gpu = rota_cuda_gpu_of(device);
	void *argument = (void *)(intptr_t)eventfd;
	int rc = rota_cuda_flush(gpu, err);

	return rc ? rc : rota_cuda_call(err, cuLaunchHostFunc, gpu->stream, wake, argument);
}

const struct rota_device_ops rota_cuda_ops = {
	.name = "cuda",
	.host_memory = false,
	.open = cuda_open,
	.close = cuda_close,
	.allocate = cuda_allocate,
	.free = cuda_free,
	.prepare = rota_cuda_prepare,
	.pin = cuda_pin,
	.unpin = cuda_unpin,
	.copy = cuda_copy,
	.make_window = rota_cuda_make_window,
	.map_window = rota_cuda_map_window,
	.unmap_window = rota_cuda_unmap_window,
	.lend_queue = cuda_lend_queue,
	.adopt_thread = cuda_adopt_thread,
	.mark = cuda_mark,
	.poll = cuda_poll,
	.wake_when_done = cuda_wake_when_done,
	.clique_id = rota_cuda_clique_id,
	.clique_open = rota_cuda_clique_open,
	.clique_check = rota_cuda_clique_check,
	.clique_close = rota_cuda_clique_close,
	.can_reduce = rota_cuda_can_reduce,
	.collective = rota_cuda_collective,
};
