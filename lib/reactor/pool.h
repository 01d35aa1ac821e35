/*
 * Threads for work that blocks. There is no queue to wait in: a task goes to the thread that became
 * idle last, or to a new one. So the surplus stays idle, and leaves after a second.
 */
#ifndef ROTA_REACTOR_POOL_H
#define ROTA_REACTOR_POOL_H

#include <pthread.h>
#include <stdatomic.h>

#include "base/list.h"
#include "reactor/reactor.h"

struct rota_pool {
	/* Newest first. The threads push, and the reactor takes them all. */
	_Atomic(struct rota_task *) finished;
	int bell_fd; /* an eventfd, written when @finished stops being empty */

	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t deserted;
	struct rota_list idle;
	unsigned threads;
	bool closing;
	/* A thread that leaves joins the one that left before it; closing joins the last. */
	bool any_left;
	pthread_t last_to_leave;
};

/* Borrows @bell_fd. Starts no thread. */
void rota_pool_init(struct rota_pool *pool, int bell_fd);

/* Waits for every thread to end. */
void rota_pool_deinit(struct rota_pool *pool);

int rota_pool_start(struct rota_pool *pool, struct rota_task *task, struct rota_error *err);

/* Calls `done` for the tasks that have finished, in that order. Says whether there were any. */
bool rota_pool_complete(struct rota_pool *pool);

/* Relaxed: rota_pool_complete() does the acquiring. */
static inline bool rota_pool_has_finished(const struct rota_pool *pool)
{
	return atomic_load_explicit(&pool->finished, memory_order_relaxed) != NULL;
}

#endif
