/*
 * The thread that minds a worker while its scheduler is in a stage.
 *
 * The scheduler holds the lock except while user code runs. The minder looks every tick, and takes
 * the lock if one call has lasted from one look to the next. So a quick stage pays for an unlock
 * and a lock, and no wake-up. After a few ticks with no call the minder sleeps, until the next.
 */
#ifndef ROTA_EXECUTOR_STAGE_MINDER_H
#define ROTA_EXECUTOR_STAGE_MINDER_H

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include <rota/status.h>

struct rota_minder {
	pthread_mutex_t lock;
	_Atomic uint64_t calls; /* that the scheduler has begun */
	_Atomic bool sleeps;
	_Atomic bool stops;
	bool has_thread;
	pthread_t thread;
	sem_t wake;
	void (*tend)(struct rota_minder *minder); /* under the lock */
};

/* The caller then holds the lock, and calls rota_minder_stop(), even if this fails. */
int rota_minder_start(struct rota_minder *minder, void (*tend)(struct rota_minder *minder),
		      struct rota_error *err);
void rota_minder_stop(struct rota_minder *minder);

static inline void rota_minder_take(struct rota_minder *minder)
{
	pthread_mutex_lock(&minder->lock);
}

/* The minder sets its flag and then tries the lock, so one of the two sees the other. */
static inline void rota_minder_let_go(struct rota_minder *minder)
{
	pthread_mutex_unlock(&minder->lock);
	if (atomic_load(&minder->sleeps) && atomic_exchange(&minder->sleeps, false))
		sem_post(&minder->wake);
}

/* Lets go for a new call. */
static inline void rota_minder_begin_call(struct rota_minder *minder)
{
	atomic_store_explicit(&minder->calls,
			      atomic_load_explicit(&minder->calls, memory_order_relaxed) + 1,
			      memory_order_relaxed);
	rota_minder_let_go(minder);
}

#endif
