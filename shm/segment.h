/*
 * Segments: shared memory in a memfd, which has no name and goes with its last holder.
 *
 * A segment can never shrink, and its pages are reserved before they are used, so a lack of
 * memory is an error from a call here and never a SIGBUS later. Like all of shm/, these return
 * 0 or a negative errno.
 */
#ifndef ROTA_SHM_SEGMENT_H
#define ROTA_SHM_SEGMENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Words with different writers stay this far apart: CPUs fetch cache lines in pairs. */
#define ROTA_SHM_APART 128

/* Offsets of mappings are multiples of this, the largest page size that Linux uses. */
#define ROTA_SHM_PAGE_BYTES ((size_t)64 << 10)

/* The start of a segment that is mapped whole. */
struct rota_segment_header {
	uint64_t magic;
	uint32_t version;
	uint32_t unused;
	uint64_t size_bytes;
};

/* An empty segment. Returns its descriptor, which closes on exec. @label shows in /proc. */
int rota_segment_create(const char *label);

/* Backs a range with memory, growing the segment if need be. Leaves its contents alone. */
int rota_segment_reserve(int fd, uint64_t offset, uint64_t size_bytes);

/* Gives a range's memory back. Reserve it again before using it. */
void rota_segment_discard(int fd, uint64_t offset, uint64_t size_bytes);

/* Makes the segment read-only for ever. No writable mapping may remain. */
int rota_segment_seal(int fd);

int rota_segment_size(int fd, uint64_t *size_bytes);

int rota_segment_map(int fd, uint64_t offset, size_t size_bytes, bool writable, void **out);
void rota_segment_unmap(const void *base, size_t size_bytes);

/*
 * Creates, reserves and maps a segment that starts with @header, and returns its descriptor.
 * The rest is zero.
 */
int rota_segment_create_whole(const char *label, struct rota_segment_header header, void **out);

/* Maps such a segment. -EPROTO if its magic, version or size is not right. */
int rota_segment_map_whole(int fd, uint64_t magic, uint32_t version, bool writable, void **out);
void rota_segment_unmap_whole(const void *base);

#endif
