#include "executor/stage/minder.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/thread.h"

#define TICK_NS (10 * ROTA_MS)

enum {
	TICKS_BEFORE_SLEEP = 10
};

static void await_tick(struct rota_minder *minder)
{
	const int64_t until_ns = rota_now_ns() + TICK_NS;

	sem_clockwait(&minder->wake, CLOCK_MONOTONIC,
		      &(struct timespec){ until_ns / ROTA_SECOND, until_ns % ROTA_SECOND });
}

static void sleep_until_call(struct rota_minder *minder)
{
	atomic_store(&minder->sleeps, true);
	if (pthread_mutex_trylock(&minder->lock) == 0)
		pthread_mutex_unlock(&minder->lock);
	else if (!atomic_load(&minder->stops))
		sem_wait(&minder->wake);
	atomic_store(&minder->sleeps, false);
}

static void *mind(void *item)
{
	struct rota_minder *minder = item;
	uint64_t seen = 0;

	for (unsigned quiet_ticks = TICKS_BEFORE_SLEEP; !atomic_load(&minder->stops);) {
		const uint64_t calls = atomic_load_explicit(&minder->calls, memory_order_relaxed);

		if (calls != seen) {
			seen = calls;
			quiet_ticks = 0;
		} else if (pthread_mutex_trylock(&minder->lock) == 0) {
			minder->tend(minder);
			pthread_mutex_unlock(&minder->lock);
		} else if (++quiet_ticks > TICKS_BEFORE_SLEEP) {
			sleep_until_call(minder);
			quiet_ticks = 0;
			continue;
		}
		await_tick(minder);
	}
	return NULL;
}

int rota_minder_start(struct rota_minder *minder, void (*tend)(struct rota_minder *minder),
		      struct rota_error *err)
{
	minder->tend = tend;
	pthread_mutex_init(&minder->lock, NULL);
	sem_init(&minder->wake, 0, 0);
	rota_minder_take(minder);

	const int rc = rota_thread_start(&minder->thread, mind, minder);

	minder->has_thread = !rc;
	return rc ? rota_fail_errno(err, rc, "cannot start the thread that minds its stages")
		  : ROTA_OK;
}

void rota_minder_stop(struct rota_minder *minder)
{
	atomic_store(&minder->stops, true);
	sem_post(&minder->wake);
	if (minder->has_thread)
		pthread_join(minder->thread, NULL);
	pthread_mutex_unlock(&minder->lock);
}
