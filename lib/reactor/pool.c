#include "reactor/pool.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/thread.h"

#define IDLE_LIFE_NS ROTA_SECOND

struct helper {
	struct rota_pool *pool;
	struct rota_list idle_link;
	pthread_cond_t woken;
	struct rota_task *task; /* NULL while idle */
};

void rota_pool_init(struct rota_pool *pool, int bell_fd)
{
	*pool = (struct rota_pool){
		.bell_fd = bell_fd,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.deserted = PTHREAD_COND_INITIALIZER,
	};
	rota_list_init(&pool->idle);
}

void rota_pool_deinit(struct rota_pool *pool)
{
	pthread_mutex_lock(&pool->lock);
	pool->closing = true;
	rota_list_for_each(link, &pool->idle)
		pthread_cond_signal(&rota_container_of(link, struct helper, idle_link)->woken);
	while (pool->threads > 0)
		pthread_cond_wait(&pool->deserted, &pool->lock);
	pthread_mutex_unlock(&pool->lock);
	if (pool->any_left)
		pthread_join(pool->last_to_leave, NULL);
	pthread_cond_destroy(&pool->deserted);
	pthread_mutex_destroy(&pool->lock);
}

static void publish(struct rota_pool *pool, struct rota_task *task)
{
	struct rota_task *newest = atomic_load_explicit(&pool->finished, memory_order_relaxed);

	/* FINISH. From here the task may be freed. */
	do
		task->next = newest;
	while (!atomic_compare_exchange_weak_explicit(&pool->finished, &newest, task,
						      memory_order_release, memory_order_relaxed));
	if (!newest)
		eventfd_write(pool->bell_fd, 1);
}

bool rota_pool_complete(struct rota_pool *pool)
{
	/* Pairs with FINISH: `done` sees all that `work` wrote. */
	struct rota_task *newest =
		atomic_exchange_explicit(&pool->finished, NULL, memory_order_acquire);
	struct rota_task *oldest = NULL;
	struct rota_task *next;

	for (struct rota_task *task = newest; task; task = next) {
		next = task->next;
		task->next = oldest;
		oldest = task;
	}
	for (struct rota_task *task = oldest; task; task = next) {
		next = task->next;
		task->done(task);
	}
	return newest != NULL;
}

static void become_idle(struct helper *helper)
{
	struct rota_pool *pool = helper->pool;

	pthread_mutex_lock(&pool->lock);
	helper->task = NULL;
	rota_list_append(&pool->idle, &helper->idle_link);
	pthread_mutex_unlock(&pool->lock);
}

/* NULL when it is time to leave. */
static struct rota_task *await_task(struct helper *helper)
{
	struct rota_pool *pool = helper->pool;
	int64_t deadline_ns = rota_now_ns() + IDLE_LIFE_NS;
	struct timespec deadline = { deadline_ns / ROTA_SECOND, deadline_ns % ROTA_SECOND };
	struct rota_task *task;
	int rc = 0;

	pthread_mutex_lock(&pool->lock);
	while (!helper->task && !pool->closing && rc != ETIMEDOUT)
		rc = pthread_cond_clockwait(&helper->woken, &pool->lock, CLOCK_MONOTONIC,
					    &deadline);
	task = helper->task;
	rota_list_remove(&helper->idle_link);
	pthread_mutex_unlock(&pool->lock);
	return task;
}

static void leave(struct rota_pool *pool)
{
	pthread_t previous;
	bool has_previous;

	pthread_mutex_lock(&pool->lock);
	previous = pool->last_to_leave;
	has_previous = pool->any_left;
	pool->last_to_leave = pthread_self();
	pool->any_left = true;
	if (--pool->threads == 0)
		pthread_cond_signal(&pool->deserted);
	pthread_mutex_unlock(&pool->lock);
	if (has_previous)
		pthread_join(previous, NULL);
}

static void *serve(void *argument)
{
	struct helper *helper = argument;
	struct rota_pool *pool = helper->pool;

	pthread_setname_np(pthread_self(), "rota-pool");
	for (struct rota_task *task = helper->task; task; task = await_task(helper)) {
		task->work(task);
		/* First, so that a `done` that starts another task finds this thread. */
		become_idle(helper);
		publish(pool, task);
	}
	pthread_cond_destroy(&helper->woken);
	free(helper);
	leave(pool);
	return NULL;
}

static int spawn(struct rota_pool *pool, struct rota_task *task, struct rota_error *err)
{
	struct helper *helper = malloc(sizeof(*helper));
	pthread_t thread;
	int rc;

	if (!helper)
		return rota_fail_memory(err);
	*helper = (struct helper){ .pool = pool, .woken = PTHREAD_COND_INITIALIZER, .task = task };
	rc = rota_thread_start(&thread, serve, helper);
	if (rc) {
		free(helper);
		return rota_fail_errno(err, rc, "start a thread beside the %u that are busy",
				       pool->threads);
	}
	pool->threads++;
	return ROTA_OK;
}

static void hand_over(struct rota_pool *pool, struct rota_task *task)
{
	struct helper *helper = rota_container_of(pool->idle.previous, struct helper, idle_link);

	rota_list_remove(&helper->idle_link);
	helper->task = task;
	pthread_cond_signal(&helper->woken);
}

int rota_pool_start(struct rota_pool *pool, struct rota_task *task, struct rota_error *err)
{
	int rc = ROTA_OK;

	pthread_mutex_lock(&pool->lock);
	if (rota_list_empty(&pool->idle))
		rc = spawn(pool, task, err);
	else
		hand_over(pool, task);
	pthread_mutex_unlock(&pool->lock);
	return rc;
}
