/* The rendezvous's public calls for receivers. */
#include <stdlib.h>

#include "rank/rank.h"

/* A message that is still in its ring counts as queued, even for a receive that will not wait. */
static ROTA_ALWAYS_INLINE void post(struct rota_rank *rank, struct rota_receipt *receipt,
				    struct rota_key *key,
				    const struct rota_receive_options *options)
{
	struct rota_link *link = rank->endpoint->by_seat[key->source];

	if (options && link && !rank->wound_up &&
	    (options->timeout_ns > 0 ||
	     (options->cancellation && atomic_load(&options->cancellation->cancelled))))
		rota_rank_drain(rank, link, key);
	rota_receipt_post(receipt, key, options);
}

int rota_receive(struct rota_key *key, const struct rota_receive_options *options,
		 struct rota_delivery *out, struct rota_error *err)
{
	struct rota_rank *rank = rota_rank_of(key->rendezvous);
	struct rota_wait wait =
		ROTA_WAIT_UNTIL(rota_deadline_after(options ? options->timeout_ns : 0));
	struct rota_receipt receipt;

	receipt.callback = NULL;
	(void)rota_rank_enter(rank, NULL);
	post(rank, &receipt, key, options);
	rank->blockers++;
	while (receipt.state == ROTA_RECEIPT_WAITING)
		if (!rota_rank_progress(rank, &wait) && receipt.state == ROTA_RECEIPT_WAITING)
			rota_receipt_complete(&receipt, ROTA_RECEIPT_TIMED_OUT);
	rank->blockers--;

	int rc = rota_receipt_redeem(&receipt, out, err);

	rota_rank_exit(rank);
	return rc;
}

static struct rota_receipt *new_receipt(struct rota_rank *rank, struct rota_error *err)
{
	struct rota_receipt *receipt = rank->spare_receipts;

	if (receipt)
		rank->spare_receipts = receipt->context;
	else if (!(receipt = malloc(sizeof(*receipt))))
		(void)rota_fail_memory(err);
	return receipt;
}

void rota_receive_async(struct rota_key *key, const struct rota_receive_options *options,
			rota_receive_callback *callback, void *context)
{
	struct rota_rank *rank = rota_rank_of(key->rendezvous);
	struct rota_receipt *receipt = NULL;
	struct rota_error err;
	bool may_wait = rota_rank_enter(rank, NULL) == ROTA_OK && !key->messages.first;

	if (!may_wait || rota_rank_start_thread(rank, &err) == ROTA_OK)
		receipt = new_receipt(rank, &err);
	if (receipt) {
		receipt->callback = callback;
		receipt->context = context;
		post(rank, receipt, key, options);
	}
	rota_rank_exit(rank);
	if (!receipt)
		callback(context, &err, NULL);
}

int rota_cancellation_new(struct rota_rank *rank, struct rota_cancellation **out,
			  struct rota_error *err)
{
	struct rota_cancellation *cancellation = calloc(1, sizeof(*cancellation));

	if (!cancellation)
		return rota_fail_memory(err);
	cancellation->rendezvous = &rank->rendezvous;
	rota_list_init(&cancellation->receipts);
	(void)rota_rank_enter(rank, NULL);
	rota_list_append(&rank->rendezvous.cancellations, &cancellation->place);
	rota_rank_exit(rank);
	*out = cancellation;
	return ROTA_OK;
}

void rota_cancel(struct rota_cancellation *cancellation)
{
	struct rota_rendezvous *rendezvous = cancellation->rendezvous;

	if (atomic_exchange(&cancellation->cancelled, true))
		return;
	cancellation->next_cancelled = atomic_load(&rendezvous->newly_cancelled);
	while (!atomic_compare_exchange_weak(&rendezvous->newly_cancelled,
					     &cancellation->next_cancelled, cancellation))
		continue;
	rota_endpoint_nudge(rendezvous->endpoint);
}

void rota_cancellation_free(struct rota_cancellation *cancellation)
{
	if (!cancellation)
		return;

	struct rota_rank *rank = rota_rank_of(cancellation->rendezvous);

	(void)rota_rank_enter(rank, NULL);
	rota_rendezvous_apply_cancellations(&rank->rendezvous);
	rota_list_for_each(place, &cancellation->receipts)
		rota_container_of(place, struct rota_receipt, cancellation_place)->cancellation =
			NULL;
	rota_list_remove(&cancellation->place);
	free(cancellation);
	rota_rank_exit(rank);
}
