/*
 * What the rank's files share.
 *
 * A rank takes no lock until its first asynchronous call has to wait. Then it gets a progress
 * thread, which works only while such calls are unfinished and no caller is blocking: a caller
 * that blocks makes progress itself.
 */
#ifndef ROTA_RANK_RANK_H
#define ROTA_RANK_RANK_H

#include <rota/rank.h>

#include "rank/group.h"
#include "rendezvous/rendezvous.h"

enum rota_sharing {
	ROTA_NOT_SHARED,
	ROTA_SHARED_BY_ONE,  /* so far */
	ROTA_SHARED_BY_MANY, /* so that a thread is blocked says nothing of the rank */
};

struct rota_rank {
	struct rota_endpoint *endpoint;
	unsigned blockers;
	bool calling_back;
	uint8_t busy_polls; /* wraps */
	bool wound_up;	    /* the endpoint's failure has reached every receipt */
	bool leaving;
	bool has_lost_peer;
	struct rota_groups groups;
	struct rota_receipt *spare_receipts; /* chained by their contexts */
	struct rota_rendezvous rendezvous;
	struct rota_guard guard;
	pthread_cond_t progress_wanted;
	pthread_t progress_thread;
	enum rota_sharing sharing;
	pthread_t sharer;
};

extern const struct rota_endpoint_events rota_rank_events;
void rota_rank_describe(struct rota_endpoint *endpoint, struct rota_edition *edition);

static inline struct rota_rank *rota_rank_of(const struct rota_rendezvous *rendezvous)
{
	return rota_container_of(rendezvous, struct rota_rank, rendezvous);
}

/* For the inline functions. */
void rota_rank_lock(struct rota_rank *rank);
void rota_rank_unlock(struct rota_rank *rank);
void rota_rank_call_back(struct rota_rank *rank);
ROTA_COLD void rota_rank_wind_up(struct rota_rank *rank);
int rota_rank_handle_other(struct rota_rank *rank, struct rota_link *from, struct rota_value *value,
			   struct rota_error *err);

/* Starts the progress thread, unless it has one. The caller is between enter and exit. */
int rota_rank_start_thread(struct rota_rank *rank, struct rota_error *err);
void rota_rank_stop_thread(struct rota_rank *rank);

/* Takes in what @link holds, until @key, which may be NULL, has a message. */
void rota_rank_drain(struct rota_rank *rank, struct rota_link *link, const struct rota_key *key);

/* Attends if need be, and returns the rank's failure. */
static ROTA_ALWAYS_INLINE int rota_rank_check(struct rota_rank *rank, struct rota_error *err)
{
	int rc = rota_endpoint_check(rank->endpoint, err);

	if (rota_unlikely(rc) && !rank->wound_up)
		rota_rank_wind_up(rank);
	return rc;
}

/* Every public call that touches the rank lies between these two, whatever the first returns. */
static ROTA_ALWAYS_INLINE int rota_rank_enter(struct rota_rank *rank, struct rota_error *err)
{
	if (rota_unlikely(rank->endpoint->waiter.guard))
		rota_rank_lock(rank);
	return rota_rank_check(rank, err);
}

static ROTA_ALWAYS_INLINE void rota_rank_exit(struct rota_rank *rank)
{
	rota_outbox_flush(&rank->endpoint->outbox);
	if (rota_unlikely(!rota_list_empty(&rank->rendezvous.finished)))
		rota_rank_call_back(rank);
	if (rota_unlikely(rank->endpoint->waiter.guard))
		rota_rank_unlock(rank);
}

static ROTA_ALWAYS_INLINE int rota_rank_handle(void *context, struct rota_link *from,
					       struct rota_value *value, struct rota_error *err)
{
	struct rota_rank *rank = context;

	if (value->envelope.kind == ROTA_MESSAGE_KEYED) {
		rota_trace(&rank->endpoint->tracing, .kind = ROTA_TRACE_RECEIVE,
			   .seat = (uint16_t)from->peer.seat, .sequence = from->in.position,
			   .amount = rota_trace_amount(value->tensor.size_bytes));
		return rota_rendezvous_accept(&rank->rendezvous, from, value, err);
	}
	if (value->envelope.kind != ROTA_MESSAGE_COLLECTIVE)
		return rota_rank_handle_other(rank, from, value, err);
	rota_groups_accept(&rank->groups, from->peer.seat, value);
	return ROTA_OK;
}

/* One look for news, or a pause if there is none. False once the wait's deadline has passed. */
static ROTA_ALWAYS_INLINE bool rota_rank_progress(struct rota_rank *rank, struct rota_wait *wait)
{
	struct rota_endpoint *endpoint = rank->endpoint;
	const uint32_t attention_seen = endpoint->attention_seen;
	/* One message at a time: the first is most likely the one that is wanted. */
	bool progressed =
		rota_rank_check(rank, NULL) || rota_endpoint_poll(endpoint, 1, rota_rank_handle);

	/* Attending may have ended the wait, and then nothing would end a sleep. */
	progressed |= endpoint->attention_seen != attention_seen;
	if (!progressed)
		rota_store_tidy(&endpoint->store);
	else if (rota_unlikely(endpoint->waiter.guard) && rank->blockers > 1)
		rota_endpoint_stir(endpoint);
	/* What a pause would do, for a rank that is kept from pausing. */
	if (progressed && rota_unlikely(++rank->busy_polls == 0)) {
		rota_groups_watch(endpoint, &(int64_t){ ROTA_NEVER });
		rota_outbox_flush(&endpoint->outbox);
		rota_bulletin_refresh(endpoint);
	}
	if (rota_unlikely(!rota_list_empty(&rank->rendezvous.finished)) && !rank->calling_back) {
		rota_rank_call_back(rank);
		progressed = true;
	}
	return rota_endpoint_go_on(endpoint, wait, progressed);
}

#endif
