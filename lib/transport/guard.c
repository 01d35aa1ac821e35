#include "transport/guard.h"

#include <time.h>

void rota_guard_init(struct rota_guard *guard)
{
	pthread_condattr_t monotonic;

	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&guard->woken, &monotonic);
	pthread_condattr_destroy(&monotonic);
	pthread_cond_init(&guard->entered, NULL);
	pthread_mutex_init(&guard->lock, NULL);
}

void rota_guard_enter(struct rota_guard *guard)
{
	if (pthread_mutex_trylock(&guard->lock) == 0)
		return;
	atomic_fetch_add(&guard->callers, 1);
	pthread_mutex_lock(&guard->lock);
	atomic_fetch_sub(&guard->callers, 1);
	pthread_cond_broadcast(&guard->entered);
}

bool rota_guard_give_way(struct rota_guard *guard)
{
	if (!atomic_load_explicit(&guard->callers, memory_order_relaxed))
		return false;
	pthread_cond_wait(&guard->entered, &guard->lock);
	return true;
}
