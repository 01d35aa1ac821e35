/*
 * The driver counts an allocation's handles, descriptors and mappings, and frees it with the last.
 * So a handle is released as soon as it is mapped.
 *
 * Granting access and unmapping may wait for the stream, inside the driver, where nobody could
 * abort a collective that holds it up. So they wait for it here first.
 */
#include "device/cuda/windows.h"

#include <fcntl.h>
#include <unistd.h>

#include "device/cuda/gpu.h"

enum {
	WINDOWS_SHARE = 8 /* they are never freed, so they get this fraction of the GPU at most */
};

static CUmemLocation location_of(const struct rota_cuda_gpu *gpu)
{
	return (CUmemLocation){ .type = CU_MEM_LOCATION_TYPE_DEVICE, .id = gpu->handle };
}

/* Access is refused where the memory is on a GPU that this one cannot reach. */
static bool map_at(struct rota_cuda_gpu *gpu, CUdeviceptr address, size_t size_bytes,
		   CUmemGenericAllocationHandle handle)
{
	const CUmemAccessDesc access = { location_of(gpu), CU_MEM_ACCESS_FLAGS_PROT_READWRITE };

	if (rota_cuda_wait_until_idle(gpu, NULL) ||
	    rota_cuda.cuMemMap(address, size_bytes, 0, handle, 0))
		return false;
	if (rota_cuda.cuMemSetAccess(address, size_bytes, &access, 1) == CUDA_SUCCESS)
		return true;
	rota_cuda.cuMemUnmap(address, size_bytes);
	return false;
}

static bool map(struct rota_cuda_gpu *gpu, CUmemGenericAllocationHandle handle,
		struct rota_device_window *window)
{
	CUdeviceptr address;

	if (rota_cuda.cuMemAddressReserve(&address, window->size_bytes, 0, 0, 0))
		return false;
	if (!map_at(gpu, address, window->size_bytes, handle)) {
		rota_cuda.cuMemAddressFree(address, window->size_bytes);
		return false;
	}
	window->data = (void *)(uintptr_t)address;
	return true;
}

/* As large as all before it, so that there are few. 0 if there is no room for @least_bytes. */
static size_t next_size(const struct rota_cuda_gpu *gpu, const CUmemAllocationProp *properties,
			size_t least_bytes)
{
	size_t granule_bytes, total_bytes;

	if (rota_cuda.cuMemGetAllocationGranularity(&granule_bytes, properties,
						    CU_MEM_ALLOC_GRANULARITY_MINIMUM) ||
	    rota_cuda.cuDeviceTotalMem(&total_bytes, gpu->handle))
		return 0;

	const size_t needed = (least_bytes + granule_bytes - 1) / granule_bytes;
	const size_t made = gpu->window_bytes / granule_bytes;
	const size_t allowed = total_bytes / WINDOWS_SHARE / granule_bytes;

	if (made + needed > allowed)
		return 0;

	const size_t wanted = ROTA_GREATER(needed, made);

	return ROTA_LESSER(wanted, allowed - made) * granule_bytes;
}

static bool export_and_map(struct rota_cuda_gpu *gpu, CUmemGenericAllocationHandle handle,
			   struct rota_device_window *window)
{
	if (rota_cuda.cuMemExportToShareableHandle(&window->fd, handle,
						   CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0))
		return false;
	if (fcntl(window->fd, F_SETFD, FD_CLOEXEC) == 0 && map(gpu, handle, window))
		return true;
	close(window->fd);
	return false;
}

/* A lack of memory may pass. Any other refusal is final. */
bool rota_cuda_make_window(struct rota_device *device, size_t least_bytes,
			   struct rota_device_window *out)
{
	struct rota_cuda_gpu *gpu = rota_cuda_gpu_of(device);
	const CUmemAllocationProp properties = {
		.type = CU_MEM_ALLOCATION_TYPE_PINNED,
		.requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
		.location = location_of(gpu),
	};
	CUmemGenericAllocationHandle handle;

	out->size_bytes = gpu->refuses_to_export ? 0 : next_size(gpu, &properties, least_bytes);
	if (!out->size_bytes)
		return false;

	const CUresult result = rota_cuda.cuMemCreate(&handle, out->size_bytes, &properties, 0);

	if (result) {
		gpu->refuses_to_export = result != CUDA_ERROR_OUT_OF_MEMORY;
		return false;
	}
	gpu->refuses_to_export = !export_and_map(gpu, handle, out);
	rota_cuda.cuMemRelease(handle);
	if (gpu->refuses_to_export)
		return false;
	gpu->window_bytes += out->size_bytes;
	return true;
}

bool rota_cuda_map_window(struct rota_device *device, struct rota_device_window *window)
{
	CUmemGenericAllocationHandle handle;

	if (rota_cuda.cuMemImportFromShareableHandle(&handle, (void *)(intptr_t)window->fd,
						     CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR))
		return false;

	const bool mapped = map(rota_cuda_gpu_of(device), handle, window);

	rota_cuda.cuMemRelease(handle);
	return mapped;
}

/* Only a lost device refuses, and poll reports that. */
void rota_cuda_unmap_window(struct rota_device *device, const struct rota_device_window *window)
{
	(void)rota_cuda_wait_until_idle(rota_cuda_gpu_of(device), NULL);
	rota_cuda.cuMemUnmap(rota_cuda_address(window->data), window->size_bytes);
	rota_cuda.cuMemAddressFree(rota_cuda_address(window->data), window->size_bytes);
}
