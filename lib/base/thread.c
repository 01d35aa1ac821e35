#include "base/thread.h"

#include <signal.h>

int rota_thread_start(pthread_t *out, void *(*work)(void *item), void *item)
{
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);

	int rc = pthread_create(out, NULL, work, item);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return rc;
}

bool rota_run_aside(void *(*work)(void *item), void *item)
{
	pthread_t thread;

	if (rota_thread_start(&thread, work, item))
		return false;
	pthread_detach(thread);
	return true;
}
