#include "shm/segment.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#define LEAST_CHECKED_BYTES ((uint64_t)16 << 20)

int rota_segment_create(const char *label)
{
	int fd = memfd_create(label, MFD_CLOEXEC | MFD_ALLOW_SEALING);

	if (fd < 0)
		return -errno;
	if (fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK)) {
		int rc = -errno;

		close(fd);
		return rc;
	}
	return fd;
}

/*
 * The kernel refuses malloc() more than the machine has, but takes a file's pages one by one until
 * it has to kill some process for them. Other shared memory cannot be evicted to make room.
 */
static bool can_never_fit(uint64_t size_bytes)
{
	struct sysinfo machine;

	return size_bytes >= LEAST_CHECKED_BYTES && sysinfo(&machine) == 0 &&
	       size_bytes / machine.mem_unit + machine.sharedram >
		       machine.totalram + machine.totalswap;
}

int rota_segment_reserve(int fd, uint64_t offset, uint64_t size_bytes)
{
	struct rlimit limit;

	/* Past `ulimit -f` the kernel would answer with SIGXFSZ. */
	if (!getrlimit(RLIMIT_FSIZE, &limit) && offset + size_bytes > limit.rlim_cur)
		return -EFBIG;
	if (can_never_fit(size_bytes))
		return -ENOMEM;
	while (fallocate(fd, 0, (off_t)offset, (off_t)size_bytes))
		if (errno != EINTR)
			return -errno;
	return 0;
}

void rota_segment_discard(int fd, uint64_t offset, uint64_t size_bytes)
{
	(void)fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset,
			(off_t)size_bytes);
}

int rota_segment_seal(int fd)
{
	/* Not F_SEAL_WRITE: that fails if another thread's fork has copied the writer's mapping. */
	return fcntl(fd, F_ADD_SEALS, F_SEAL_GROW | F_SEAL_FUTURE_WRITE | F_SEAL_SEAL) ? -errno : 0;
}

int rota_segment_size(int fd, uint64_t *size_bytes)
{
	struct stat status;

	if (fstat(fd, &status))
		return -errno;
	*size_bytes = (uint64_t)status.st_size;
	return 0;
}

int rota_segment_map(int fd, uint64_t offset, size_t size_bytes, bool writable, void **out)
{
	void *base = mmap(NULL, size_bytes, writable ? PROT_READ | PROT_WRITE : PROT_READ,
			  MAP_SHARED, fd, (off_t)offset);

	if (base == MAP_FAILED)
		return -errno;
	*out = base;
	return 0;
}

void rota_segment_unmap(const void *base, size_t size_bytes)
{
	if (base)
		munmap((void *)base, size_bytes);
}

int rota_segment_create_whole(const char *label, struct rota_segment_header header, void **out)
{
	int fd = rota_segment_create(label);
	int rc;

	if (fd < 0)
		return fd;
	rc = rota_segment_reserve(fd, 0, header.size_bytes);
	if (!rc)
		rc = rota_segment_map(fd, 0, header.size_bytes, true, out);
	if (rc) {
		close(fd);
		return rc;
	}
	*(struct rota_segment_header *)*out = header;
	return fd;
}

int rota_segment_map_whole(int fd, uint64_t magic, uint32_t version, bool writable, void **out)
{
	struct rota_segment_header header;
	uint64_t size_bytes = 0;
	int rc = rota_segment_size(fd, &size_bytes);

	if (rc)
		return rc;

	const ssize_t got = pread(fd, &header, sizeof(header), 0);

	if (got < 0)
		return -errno;
	if (got != sizeof(header) || header.magic != magic || header.version != version ||
	    header.size_bytes != size_bytes)
		return -EPROTO;
	return rota_segment_map(fd, 0, size_bytes, writable, out);
}

void rota_segment_unmap_whole(const void *base)
{
	if (base)
		rota_segment_unmap(base, ((const struct rota_segment_header *)base)->size_bytes);
}
