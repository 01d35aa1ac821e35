/*
 * The lock that lets several threads use one endpoint. Each holds it, except while it pauses.
 *
 * A thread that waits may have work for long without a pause, and a mutex favours whoever had it
 * last. So between polls that thread gives way to any whose call has yet to begin.
 */
#ifndef ROTA_TRANSPORT_GUARD_H
#define ROTA_TRANSPORT_GUARD_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

struct rota_guard {
	pthread_mutex_t lock;
	_Atomic unsigned callers; /* that are queued to enter; it falls only under the lock */
	pthread_cond_t entered;
	pthread_cond_t woken; /* on CLOCK_MONOTONIC; for those that wait behind the sleeper */
	bool has_sleeper;
};

void rota_guard_init(struct rota_guard *guard);

/* Takes the lock, at the start of a call. */
void rota_guard_enter(struct rota_guard *guard);

/* Lets go of the lock until a caller has had it, if one is queued, and says whether it did. */
bool rota_guard_give_way(struct rota_guard *guard);

#endif
