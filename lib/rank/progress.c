/* The progress thread, the lock that comes with it, and running callbacks outside that lock. */
#include "base/thread.h"
#include "rank/rank.h"

void rota_rank_lock(struct rota_rank *rank)
{
	/* A forked child has no progress thread, which may have held the lock. */
	if (rota_endpoint_is_inherited(rank->endpoint)) {
		rank->endpoint->waiter.guard = NULL;
		rank->calling_back = false;
		return;
	}
	rota_guard_enter(&rank->guard);
	if (rank->sharing == ROTA_SHARED_BY_ONE && !pthread_equal(pthread_self(), rank->sharer)) {
		rank->sharing = ROTA_SHARED_BY_MANY;
		rank->groups.blocking = NULL;
	}
}

static bool has_unfinished_calls(const struct rota_rank *rank)
{
	return rank->rendezvous.callbacks_waiting || rank->groups.unfinished;
}

void rota_rank_unlock(struct rota_rank *rank)
{
	if (rank->blockers)
		rota_endpoint_stir(rank->endpoint);
	else if (has_unfinished_calls(rank))
		pthread_cond_signal(&rank->progress_wanted);
	pthread_mutex_unlock(&rank->guard.lock);
}

/* A callback that posts the next receive adds to the list, not to the stack. */
void rota_rank_call_back(struct rota_rank *rank)
{
	struct rota_list *finished = &rank->rendezvous.finished;

	if (rank->calling_back)
		return;
	rank->calling_back = true;
	while (!rota_list_empty(finished)) {
		struct rota_receipt *receipt =
			rota_container_of(finished->next, struct rota_receipt, place);
		rota_receive_callback *callback = receipt->callback;
		void *context = receipt->context;
		struct rota_delivery delivery;
		struct rota_error err;
		int rc = rota_receipt_redeem(receipt, &delivery, &err);

		rota_list_remove(&receipt->place);
		receipt->context = rank->spare_receipts;
		rank->spare_receipts = receipt;
		rota_outbox_flush(&rank->endpoint->outbox);
		if (rank->endpoint->waiter.guard)
			rota_rank_unlock(rank);
		callback(context, rc ? &err : NULL, rc ? NULL : &delivery);
		if (rank->endpoint->waiter.guard) /* which the callback may have brought about */
			rota_rank_lock(rank);
	}
	rank->calling_back = false;
}

static void *make_progress(void *context)
{
	struct rota_rank *rank = context;
	struct rota_wait wait = ROTA_WAIT_UNTIL(ROTA_NEVER);

	pthread_mutex_lock(&rank->guard.lock);
	while (!rank->leaving) {
		if (!rank->blockers && has_unfinished_calls(rank)) {
			rota_rank_progress(rank, &wait);
			continue;
		}
		rota_outbox_flush(&rank->endpoint->outbox);
		pthread_cond_wait(&rank->progress_wanted, &rank->guard.lock);
		wait = ROTA_WAIT_UNTIL(ROTA_NEVER);
	}
	pthread_mutex_unlock(&rank->guard.lock);
	return NULL;
}

int rota_rank_start_thread(struct rota_rank *rank, struct rota_error *err)
{
	if (rank->endpoint->waiter.guard)
		return ROTA_OK;
	rota_guard_init(&rank->guard);
	pthread_cond_init(&rank->progress_wanted, NULL);
	pthread_mutex_lock(&rank->guard.lock);

	int rc = rota_thread_start(&rank->progress_thread, make_progress, rank);

	if (rc) {
		pthread_mutex_unlock(&rank->guard.lock);
		return rota_fail_errno(err, rc, "cannot start the rank's progress thread");
	}
	rank->endpoint->waiter.guard = &rank->guard;
	return ROTA_OK;
}

int rota_rank_share(struct rota_rank *rank, struct rota_error *err)
{
	int rc = rota_rank_enter(rank, err);

	if (!rc)
		rc = rota_rank_start_thread(rank, err);
	if (!rc && rank->sharing == ROTA_NOT_SHARED) {
		rank->sharing = ROTA_SHARED_BY_ONE;
		rank->sharer = pthread_self();
	}
	rota_rank_exit(rank);
	return rc;
}

void rota_rank_stop_thread(struct rota_rank *rank)
{
	if (!rank->endpoint->waiter.guard)
		return;
	rank->leaving = true;
	rota_endpoint_stir(rank->endpoint);
	pthread_cond_signal(&rank->progress_wanted);
	pthread_mutex_unlock(&rank->guard.lock);
	pthread_join(rank->progress_thread, NULL);
	rank->endpoint->waiter.guard = NULL;
}
