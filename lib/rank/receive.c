/* The rendezvous's public calls for receivers. */
#include <stdlib.h>

#include "rank/rank.h"

static bool is_cancelled(const struct rota_receive_options *options)
{
	return options && options->cancellation && atomic_load(&options->cancellation->cancelled);
}

static void take_in(struct rota_rank *rank, const struct rota_key *key)
{
	struct rota_link *link = rank->endpoint->by_seat[key->source];

	if (link && !rank->wound_up)
		rota_rank_drain(rank, link, key);
}

/* A message that is still in its ring counts as queued, even for a receive that will not wait. */
static ROTA_ALWAYS_INLINE void post(struct rota_rank *rank, struct rota_receipt *receipt,
				    struct rota_key *key,
				    const struct rota_receive_options *options)
{
	if (options && (options->timeout_ns > 0 || is_cancelled(options)))
		take_in(rank, key);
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

/* Sets *@index to a key that has a message or a fault, or failing that to one that has hope. */
static bool find_settled(const struct rota_rank *rank, struct rota_key *const *keys, unsigned count,
			 unsigned *index)
{
	bool has_hope = false;

	*index = 0;
	for (unsigned i = 0; i < count; i++) {
		if (keys[i]->messages.first || keys[i]->destination != rota_rank_index(rank)) {
			*index = i;
			return true;
		}
		if (!has_hope && !rank->rendezvous.peers[keys[i]->source].gone) {
			*index = i;
			has_hope = true;
		}
	}
	return !has_hope || rank->wound_up;
}

int rota_receive_any(struct rota_key *const *keys, unsigned count,
		     const struct rota_receive_options *options, unsigned *index,
		     struct rota_delivery *out, struct rota_error *err)
{
	if (!count)
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "there are no keys to receive on");

	struct rota_rank *rank = rota_rank_of(keys[0]->rendezvous);
	struct rota_wait wait =
		ROTA_WAIT_UNTIL(rota_deadline_after(options ? options->timeout_ns : 0));
	struct rota_receipt receipt = { .callback = NULL };

	for (unsigned i = 1; i < count; i++)
		if (keys[i]->rendezvous != keys[0]->rendezvous)
			return rota_fail(err, ROTA_INVALID_ARGUMENT,
					 "the keys are not all of one rank");
	(void)rota_rank_enter(rank, NULL);
	for (unsigned i = 0; i < count; i++)
		take_in(rank, keys[i]);
	rank->blockers++;
	for (bool in_time = true; !find_settled(rank, keys, count, index) && in_time;)
		in_time = !is_cancelled(options) && rota_rank_progress(rank, &wait);
	rank->blockers--;
	rota_receipt_post(&receipt, keys[*index], options);
	if (receipt.state == ROTA_RECEIPT_WAITING)
		rota_receipt_complete(&receipt, ROTA_RECEIPT_TIMED_OUT);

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
