#include "transport/disposal.h"

#include <pthread.h>
#include <signal.h>
#include <sys/stat.h>

enum {
	LARGE_BYTES = 4 << 20,
	STAT_BLOCK_BYTES = 512,
};

static bool is_large(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 && status.st_blocks >= LARGE_BYTES / STAT_BLOCK_BYTES;
}

bool rota_run_aside(void *(*work)(void *item), void *item)
{
	pthread_attr_t attributes;
	pthread_t thread;
	sigset_t all;

	if (pthread_attr_init(&attributes))
		return false;
	sigfillset(&all);

	const bool started = !pthread_attr_setsigmask_np(&attributes, &all) &&
			     !pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED) &&
			     !pthread_create(&thread, &attributes, work, item);

	pthread_attr_destroy(&attributes);
	return started;
}

void rota_dispose(int memory_fd, void *(*release)(void *item), void *item)
{
	if (!is_large(memory_fd) || !rota_run_aside(release, item))
		release(item);
}
