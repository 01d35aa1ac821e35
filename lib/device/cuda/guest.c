/*
 * The back end as a guest in the user's process. Each call, from whichever thread, pushes the
 * primary context, finishes its work, and pops it.
 */
#include "device/cuda/gpu.h"

static void enter(struct rota_device *device)
{
	rota_cuda.cuCtxPushCurrent(rota_cuda_gpu_of(device)->context);
}

static void leave(void)
{
	rota_cuda.cuCtxPopCurrent(&(CUcontext){ NULL });
}

static int guest_open(const struct rota_device_config *config, struct rota_device **out,
		      struct rota_error *err)
{
	int rc = rota_cuda_open_queue(config->index, out, err);

	if (rc)
		return rc;
	(*out)->ops = &rota_cuda_guest_ops;
	leave();
	return ROTA_OK;
}

static void guest_close(struct rota_device *device)
{
	enter(device);
	rota_cuda_ops.close(device); /* which leaves */
}

/* Other streams may use the memory only once this one has reached its allocation. */
static void *guest_allocate(struct rota_device *device, size_t size_bytes)
{
	enter(device);

	void *memory = rota_cuda_ops.allocate(device, size_bytes);

	if (rota_cuda_wait_until_idle(rota_cuda_gpu_of(device), NULL))
		memory = NULL;
	leave();
	return memory;
}

static void guest_free(struct rota_device *device, void *memory)
{
	enter(device);
	rota_cuda_ops.free(device, memory);
	leave();
}

static int guest_copy(struct rota_device *device, enum rota_copy direction, void *to,
		      const void *from, size_t size_bytes, struct rota_error *err)
{
	struct rota_cuda_gpu *gpu = rota_cuda_gpu_of(device);

	enter(device);

	int rc = rota_cuda_ops.copy(device, direction, to, from, size_bytes, err);
	int lost = rota_cuda_wait_until_idle(gpu, rc ? NULL : err);

	if (!lost)
		rota_cuda_staging_retire(&gpu->staging, UINT64_MAX);
	leave();
	return rc ? rc : lost;
}

static bool guest_make_window(struct rota_device *device, size_t least_bytes,
			      struct rota_device_window *out)
{
	enter(device);

	const bool made = rota_cuda_ops.make_window(device, least_bytes, out);

	leave();
	return made;
}

static bool guest_map_window(struct rota_device *device, struct rota_device_window *window)
{
	enter(device);

	const bool mapped = rota_cuda_ops.map_window(device, window);

	leave();
	return mapped;
}

static void guest_unmap_window(struct rota_device *device, const struct rota_device_window *window)
{
	enter(device);
	rota_cuda_ops.unmap_window(device, window);
	leave();
}

const struct rota_device_ops rota_cuda_guest_ops = {
	.name = "cuda",
	.open = guest_open,
	.close = guest_close,
	.allocate = guest_allocate,
	.free = guest_free,
	.copy = guest_copy,
	.make_window = guest_make_window,
	.map_window = guest_map_window,
	.unmap_window = guest_unmap_window,
};
