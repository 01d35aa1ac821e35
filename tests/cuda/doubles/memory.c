/*
 * Device memory and pinned memory. The GPU knows each by an address that is mapped without access,
 * so the host faults if it follows one. The bytes live on the heap, where sanitizers guard them.
 */
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/list.h"
#include "tests/cuda/doubles/double.h"

enum {
	JUNK = 0xa5,
	ALIGNMENT_BYTES = 256,
};

struct region {
	struct rota_list link;
	char *address;
	char *bytes;
	size_t size_bytes;
	bool pinned;
	bool registered; /* the bytes are the caller's */
};

struct transfer {
	void *host;
	CUdeviceptr device;
	size_t size_bytes;
	uint64_t value; /* or the address of a source on the device */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct rota_list regions = { &regions, &regions };
static atomic_size_t used_bytes;

static void insert_region(struct region *region)
{
	pthread_mutex_lock(&lock);
	rota_list_append(&regions, &region->link);
	pthread_mutex_unlock(&lock);
}

static struct region *add_region(size_t size_bytes, bool pinned)
{
	struct region *region = double_allocate(sizeof(*region));
	void *bytes = NULL;

	region->address = mmap(NULL, size_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	double_insist(region->address != MAP_FAILED &&
			      !posix_memalign(&bytes, ALIGNMENT_BYTES, size_bytes),
		      "out of memory");
	region->bytes = bytes;
	region->size_bytes = size_bytes;
	region->pinned = pinned;
	/* Not all of a large one, so that untouched pages stay free. */
	memset(region->bytes, JUNK, ROTA_LESSER(size_bytes, (size_t)1 << 20));
	insert_region(region);
	return region;
}

static void remove_region(struct region *region)
{
	pthread_mutex_lock(&lock);
	rota_list_remove(&region->link);
	pthread_mutex_unlock(&lock);
	if (!region->registered) {
		munmap(region->address, region->size_bytes);
		free(region->bytes);
	}
	free(region);
}

/* By the GPU's address or, for pinned memory, by the host's. */
static struct region *find_region(uintptr_t start, size_t size_bytes, bool on_host)
{
	struct region *found = NULL;

	pthread_mutex_lock(&lock);
	rota_list_for_each(link, &regions) {
		struct region *region = rota_container_of(link, struct region, link);
		uintptr_t offset = start - (uintptr_t)(on_host ? region->bytes : region->address);

		if (offset < region->size_bytes && size_bytes <= region->size_bytes - offset &&
		    (on_host ? region->pinned : region->address != NULL))
			found = region;
	}
	pthread_mutex_unlock(&lock);
	return found;
}

static void *resolve(CUdeviceptr address, size_t size_bytes)
{
	const struct region *region = find_region(address, size_bytes, false);

	return region ? region->bytes + (address - (uintptr_t)region->address) : NULL;
}

void *double_resolve(const void *device_memory, size_t size_bytes)
{
	return resolve((uintptr_t)device_memory, size_bytes);
}

void double_grant_access(CUdeviceptr address, void *bytes, size_t size_bytes)
{
	struct region *region = double_allocate(sizeof(*region));

	*region = (struct region){ .address = (char *)(uintptr_t)address,
				   .bytes = bytes,
				   .size_bytes = size_bytes,
				   .registered = true };
	insert_region(region);
}

void double_revoke_access(CUdeviceptr address)
{
	remove_region(find_region(address, 0, false));
}

CUresult double_take_memory(size_t size_bytes)
{
	if (size_bytes > double_memory_bytes() - used_bytes)
		return CUDA_ERROR_OUT_OF_MEMORY;
	used_bytes += size_bytes;
	return CUDA_SUCCESS;
}

CUresult cuMemAllocAsync(CUdeviceptr *dptr, size_t bytesize, CUstream hStream)
{
	DOUBLE_TRY(double_enter());
	if (!bytesize || !hStream)
		return CUDA_ERROR_INVALID_VALUE;
	DOUBLE_TRY(double_take_memory(bytesize));
	*dptr = (uintptr_t)add_region(bytesize, false)->address;
	return CUDA_SUCCESS;
}

static CUresult release(void *arguments)
{
	CUdeviceptr address = *(const CUdeviceptr *)arguments;
	struct region *region = find_region(address, 0, false);

	double_insist(region && !region->pinned && !region->registered &&
			      address == (uintptr_t)region->address,
		      "freed what is not device memory");
	remove_region(region);
	return CUDA_SUCCESS;
}

CUresult cuMemFreeAsync(CUdeviceptr dptr, CUstream hStream)
{
	const struct region *region = find_region(dptr, 0, false);

	/* Later allocations on the stream may use it at once. */
	used_bytes -= region ? region->size_bytes : 0;
	return double_enqueue(hStream, release, &dptr, sizeof(dptr));
}

CUresult cuMemHostAlloc(void **pp, size_t bytesize, unsigned Flags)
{
	DOUBLE_TRY(double_enter());
	double_insist(!(Flags & ~CU_MEMHOSTALLOC_DEVICEMAP), "these flags are not modelled");
	*pp = add_region(bytesize, true)->bytes;
	double_count_objects(1);
	return CUDA_SUCCESS;
}

CUresult cuMemFreeHost(void *p)
{
	struct region *region = find_region((uintptr_t)p, 0, true);

	if (!region)
		return CUDA_ERROR_INVALID_VALUE;
	double_insist(double_idle(), "pinned memory was freed while the stream was busy");
	remove_region(region);
	double_count_objects(-1);
	return double_enter();
}

CUresult cuMemHostRegister(void *p, size_t bytesize, unsigned Flags)
{
	DOUBLE_TRY(double_enter());
	double_insist(!Flags && ((uintptr_t)p | bytesize) % 4096 == 0,
		      "only whole pages are modelled");
	if (double_setting("ROTA_DOUBLE_REFUSES_TO_PIN", 0))
		return CUDA_ERROR_NOT_SUPPORTED;
	double_insist(!find_region((uintptr_t)p, 1, true), "memory was registered twice");

	struct region *region = double_allocate(sizeof(*region));

	*region = (struct region){
		.bytes = p, .size_bytes = bytesize, .pinned = true, .registered = true
	};
	insert_region(region);
	double_count_objects(1);
	return CUDA_SUCCESS;
}

CUresult cuMemHostUnregister(void *p)
{
	return cuMemFreeHost(p);
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr *pdptr, void *p, unsigned Flags)
{
	const struct region *region = find_region((uintptr_t)p, 0, true);

	DOUBLE_TRY(double_enter());
	if (!region || Flags)
		return CUDA_ERROR_INVALID_VALUE;
	*pdptr = (uintptr_t)(region->address + ((char *)p - region->bytes));
	return CUDA_SUCCESS;
}

#define TRANSFER_WORK(name, statement)                                          \
	static CUresult name(void *arguments)                                   \
	{                                                                       \
		const struct transfer *transfer = arguments;                    \
		void *device = resolve(transfer->device, transfer->size_bytes); \
                                                                                \
		if (!device)                                                    \
			return CUDA_ERROR_ILLEGAL_ADDRESS;                      \
		statement;                                                      \
		return CUDA_SUCCESS;                                            \
	}
TRANSFER_WORK(copy_to_device, memcpy(device, transfer->host, transfer->size_bytes))
TRANSFER_WORK(copy_to_host, memcpy(transfer->host, device, transfer->size_bytes))
TRANSFER_WORK(fill, memset(device, (int)transfer->value, transfer->size_bytes))
TRANSFER_WORK(write_word, atomic_store((_Atomic uint64_t *)device, transfer->value))

static void check_host_side(const void *host, size_t size_bytes)
{
	const struct region *region = find_region((uintptr_t)host, size_bytes, true);

	double_insist(region, "a copy with memory that is not pinned may block");
	double_insist(size_bytes <= (size_t)double_setting("ROTA_DOUBLE_MOST_HOST_BYTES", INT_MAX),
		      "a large tensor went through the host");
	double_insist(region->registered ||
			      size_bytes <= (size_t)double_setting("ROTA_DOUBLE_MOST_STAGED_BYTES",
								   INT_MAX),
		      "a large tensor went through the staging ring");
}

static CUresult enqueue_transfer(CUstream stream, double_work_fn *work, struct transfer transfer)
{
	if (transfer.host)
		check_host_side(transfer.host, transfer.size_bytes);
	return double_enqueue(stream, work, &transfer, sizeof(transfer));
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount,
			   CUstream hStream)
{
	return enqueue_transfer(hStream, copy_to_device,
				(struct transfer){ (void *)srcHost, dstDevice, ByteCount, 0 });
}

CUresult cuMemcpyDtoHAsync(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount, CUstream hStream)
{
	return enqueue_transfer(hStream, copy_to_host,
				(struct transfer){ dstHost, srcDevice, ByteCount, 0 });
}

static CUresult copy_on_device(void *arguments)
{
	struct transfer *transfer = arguments;

	while (double_setting("ROTA_DOUBLE_HOLDS_COPIES", 0))
		usleep(1000);
	transfer->host = resolve(transfer->value, transfer->size_bytes);
	return transfer->host ? copy_to_device(transfer) : CUDA_ERROR_ILLEGAL_ADDRESS;
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount,
			   CUstream hStream)
{
	return enqueue_transfer(hStream, copy_on_device,
				(struct transfer){ NULL, dstDevice, ByteCount, srcDevice });
}

CUresult cuMemsetD8Async(CUdeviceptr dstDevice, unsigned char uc, size_t N, CUstream hStream)
{
	return enqueue_transfer(hStream, fill, (struct transfer){ NULL, dstDevice, N, uc });
}

CUresult cuStreamWriteValue64(CUstream stream, CUdeviceptr addr, cuuint64_t value, unsigned flags)
{
	double_insist(flags == CU_STREAM_WRITE_VALUE_DEFAULT, "the word could pass earlier writes");
	if (addr % sizeof(value))
		return CUDA_ERROR_INVALID_VALUE;
	return enqueue_transfer(stream, write_word,
				(struct transfer){ NULL, addr, sizeof(value), value });
}
