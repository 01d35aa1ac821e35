/*
 * Device memory that passes between processes. An allocation is a memfd, so it lasts as the real
 * thing does: until its last handle, descriptor and mapping have gone, in whichever process.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/cuda/doubles/double.h"
#include "tests/cuda/doubles/refusal.h"

enum {
	GRANULE_BYTES = 2 << 20,
	SEALS = F_SEAL_GROW | F_SEAL_SHRINK,
	MOST_RESERVATIONS = 256,
};

struct allocation {
	int fd;
	size_t size_bytes;
	bool imported;
};

/* A free one has no address. */
static struct reservation {
	CUdeviceptr address;
	size_t size_bytes;
	void *bytes; /* NULL unless it is mapped */
	bool imported;
	bool accessible;
} reservations[MOST_RESERVATIONS];

static struct allocation *allocation_of(CUmemGenericAllocationHandle handle)
{
	return (struct allocation *)(uintptr_t)handle;
}

static struct reservation *find_reservation(CUdeviceptr address, size_t size_bytes)
{
	for (size_t i = 0; i < MOST_RESERVATIONS; i++)
		if (reservations[i].address == address && reservations[i].size_bytes == size_bytes)
			return &reservations[i];
	double_abort("only whole reservations are modelled, and a few of them");
}

static CUmemGenericAllocationHandle add_allocation(struct allocation allocation)
{
	struct allocation *copy = double_allocate(sizeof(*copy));

	*copy = allocation;
	double_count_objects(1);
	return (uintptr_t)copy;
}

static void check_location(CUmemLocation location)
{
	double_insist(location.type == CU_MEM_LOCATION_TYPE_DEVICE &&
			      location.id == double_current_gpu(),
		      "only the current GPU is modelled as a location");
}

CUresult cuMemGetAllocationGranularity(size_t *granularity, const CUmemAllocationProp *prop,
				       CUmemAllocationGranularity_flags option)
{
	(void)option;
	DOUBLE_TRY(double_enter());
	check_location(prop->location);
	*granularity = GRANULE_BYTES;
	return CUDA_SUCCESS;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size,
		     const CUmemAllocationProp *prop, unsigned long long flags)
{
	DOUBLE_TRY(double_enter());
	check_location(prop->location);
	double_insist(size && size % GRANULE_BYTES == 0 && !flags &&
			      prop->type == CU_MEM_ALLOCATION_TYPE_PINNED &&
			      prop->requestedHandleTypes ==
				      CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
		      "this allocation could not be exported");
	if (double_setting("ROTA_DOUBLE_REFUSES_TO_SHARE", 0) == DOUBLE_REFUSES_CREATION)
		return CUDA_ERROR_NOT_SUPPORTED;
	DOUBLE_TRY(double_take_memory(size));

	const int fd = memfd_create("double-window", MFD_CLOEXEC | MFD_ALLOW_SEALING);

	double_insist(fd >= 0 && !ftruncate(fd, (off_t)size) && !fcntl(fd, F_ADD_SEALS, SEALS),
		      "cannot make a memfd");
	*handle = add_allocation((struct allocation){ fd, size, false });
	return CUDA_SUCCESS;
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle)
{
	close(allocation_of(handle)->fd);
	free(allocation_of(handle));
	double_count_objects(-1);
	return double_enter();
}

CUresult cuMemExportToShareableHandle(void *shareableHandle, CUmemGenericAllocationHandle handle,
				      CUmemAllocationHandleType handleType,
				      unsigned long long flags)
{
	DOUBLE_TRY(double_enter());
	if (handleType != CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR || flags)
		return CUDA_ERROR_INVALID_VALUE;
	if (double_setting("ROTA_DOUBLE_REFUSES_TO_SHARE", 0) == DOUBLE_REFUSES_EXPORT)
		return CUDA_ERROR_NOT_PERMITTED;
	*(int *)shareableHandle = dup(allocation_of(handle)->fd);
	return CUDA_SUCCESS;
}

CUresult cuMemImportFromShareableHandle(CUmemGenericAllocationHandle *handle, void *osHandle,
					CUmemAllocationHandleType shHandleType)
{
	const int fd = (int)(intptr_t)osHandle;
	struct stat status;

	DOUBLE_TRY(double_enter());
	double_insist(shHandleType == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR &&
			      !fstat(fd, &status) && (fcntl(fd, F_GET_SEALS) & SEALS) == SEALS,
		      "imported what was not exported");
	if (double_setting("ROTA_DOUBLE_REFUSES_TO_SHARE", 0) == DOUBLE_REFUSES_IMPORT)
		return CUDA_ERROR_NOT_SUPPORTED;
	*handle = add_allocation(
		(struct allocation){ fcntl(fd, F_DUPFD_CLOEXEC, 0), (size_t)status.st_size, true });
	return CUDA_SUCCESS;
}

CUresult cuMemAddressReserve(CUdeviceptr *ptr, size_t size, size_t alignment, CUdeviceptr addr,
			     unsigned long long flags)
{
	DOUBLE_TRY(double_enter());
	double_insist(!alignment && !addr && !flags, "only a plain reservation is modelled");

	void *address = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	double_insist(address != MAP_FAILED, "out of memory");
	*ptr = (uintptr_t)address;
	*find_reservation(0, 0) = (struct reservation){ .address = *ptr, .size_bytes = size };
	double_count_objects(1);
	return CUDA_SUCCESS;
}

CUresult cuMemAddressFree(CUdeviceptr ptr, size_t size)
{
	struct reservation *reservation = find_reservation(ptr, size);

	double_insist(!reservation->bytes, "addresses were freed while they were mapped");
	munmap((void *)(uintptr_t)ptr, size);
	*reservation = (struct reservation){ 0 };
	double_count_objects(-1);
	return double_enter();
}

CUresult cuMemMap(CUdeviceptr ptr, size_t size, size_t offset, CUmemGenericAllocationHandle handle,
		  unsigned long long flags)
{
	const struct allocation *allocation = allocation_of(handle);
	struct reservation *reservation = find_reservation(ptr, size);

	DOUBLE_TRY(double_enter());
	double_insist(!reservation->bytes && size == allocation->size_bytes && !offset && !flags,
		      "a mapping is of one whole allocation, at free addresses");
	reservation->bytes =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, allocation->fd, 0);
	double_insist(reservation->bytes != MAP_FAILED, "out of memory");
	reservation->imported = allocation->imported;
	return CUDA_SUCCESS;
}

CUresult cuMemSetAccess(CUdeviceptr ptr, size_t size, const CUmemAccessDesc *desc, size_t count)
{
	struct reservation *reservation = find_reservation(ptr, size);

	DOUBLE_TRY(double_enter());
	check_location(desc->location);
	double_insist(reservation->bytes && !reservation->accessible && count == 1 &&
			      desc->flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE,
		      "only full access to a fresh mapping is modelled");
	double_insist(double_idle(), "granting access may block: the stream is busy");
	if (reservation->imported &&
	    double_setting("ROTA_DOUBLE_REFUSES_TO_SHARE", 0) == DOUBLE_REFUSES_PEER_ACCESS)
		return CUDA_ERROR_INVALID_DEVICE;
	reservation->accessible = true;
	double_grant_access(ptr, reservation->bytes, size);
	return CUDA_SUCCESS;
}

CUresult cuMemUnmap(CUdeviceptr ptr, size_t size)
{
	struct reservation *reservation = find_reservation(ptr, size);

	double_insist(reservation->bytes, "unmapped what is not mapped");
	double_insist(double_idle(), "memory was unmapped while the stream was busy");
	if (reservation->accessible)
		double_revoke_access(ptr);
	munmap(reservation->bytes, size);
	*reservation = (struct reservation){ .address = ptr, .size_bytes = size };
	return double_enter();
}
