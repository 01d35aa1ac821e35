#include "transport/disposal.h"

#include <sys/stat.h>

#include "base/thread.h"

enum {
	LARGE_BYTES = 4 << 20,
	STAT_BLOCK_BYTES = 512,
};

static bool is_large(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 && status.st_blocks >= LARGE_BYTES / STAT_BLOCK_BYTES;
}

void rota_dispose(int memory_fd, void *(*release)(void *item), void *item)
{
	if (!is_large(memory_fd) || !rota_run_aside(release, item))
		release(item);
}
