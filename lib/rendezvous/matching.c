/* Matching messages with receipts, and every way in which a receipt can end without one. */
#include "base/spec.h"
#include "rendezvous/rendezvous.h"

static struct rota_receipt *receipt_at(struct rota_list *place)
{
	return rota_container_of(place, struct rota_receipt, place);
}

static bool is_cancelled(const struct rota_receipt *receipt)
{
	return receipt->cancellation && atomic_load(&receipt->cancellation->cancelled);
}

static ROTA_ALWAYS_INLINE void settle(struct rota_receipt *receipt, enum rota_receipt_state state)
{
	receipt->state = state;
	if (receipt->callback)
		rota_list_append(&receipt->key->rendezvous->finished, &receipt->place);
}

void rota_receipt_complete(struct rota_receipt *receipt, enum rota_receipt_state state)
{
	rota_list_remove(&receipt->place);
	if (receipt->cancellation)
		rota_list_remove(&receipt->cancellation_place);
	if (receipt->callback)
		receipt->key->rendezvous->callbacks_waiting--;
	settle(receipt, state);
}

void rota_key_deliver(struct rota_key *key, struct rota_value *message)
{
	while (!rota_list_empty(&key->receipts)) {
		struct rota_receipt *receipt = receipt_at(key->receipts.next);

		/* Another thread's rota_cancel() may have returned since the rank last attended. */
		if (rota_unlikely(is_cancelled(receipt))) {
			rota_receipt_complete(receipt, ROTA_RECEIPT_CANCELLED);
			continue;
		}
		receipt->message = message;
		rota_receipt_complete(receipt, ROTA_RECEIPT_DELIVERED);
		return;
	}
	rota_value_enqueue(&key->messages, message);
}

int rota_rendezvous_accept(struct rota_rendezvous *rendezvous, const struct rota_link *from,
			   struct rota_value *message, struct rota_error *err)
{
	const struct rota_rendezvous_peer *peer = &rendezvous->peers[from->peer.seat];
	const uint32_t number = message->envelope.target;
	const struct rota_tensor *tensor = &message->tensor;

	if (rota_unlikely(number >= peer->keys.count || !peer->keys.items[number] ||
			  (tensor->spec.dtype && !rota_tensor_is_whole(tensor)))) {
		rota_value_drop(message);
		return rota_fail(err, ROTA_INTERNAL, "a message has no key, or the wrong size");
	}
	rota_key_deliver(peer->keys.items[number], message);
	return ROTA_OK;
}

static enum rota_receipt_state state_at_once(struct rota_receipt *receipt)
{
	struct rota_key *key = receipt->key;
	const struct rota_rendezvous *rendezvous = key->rendezvous;

	if (rota_unlikely(rendezvous->endpoint->failure.code))
		return ROTA_RECEIPT_FAILED;
	if (rota_unlikely(key->destination != rendezvous->endpoint->self.seat))
		return ROTA_RECEIPT_MISPLACED;
	receipt->message = rota_value_dequeue(&key->messages);
	if (receipt->message)
		return ROTA_RECEIPT_DELIVERED;
	if (is_cancelled(receipt))
		return ROTA_RECEIPT_CANCELLED;
	return rendezvous->peers[key->source].gone ? ROTA_RECEIPT_SOURCE_GONE
						   : ROTA_RECEIPT_WAITING;
}

void rota_receipt_post(struct rota_receipt *receipt, struct rota_key *key,
		       const struct rota_receive_options *options)
{
	key->references++;
	receipt->key = key;
	receipt->side = options ? options->side : (struct rota_side){ 0 };
	receipt->cancellation = options ? options->cancellation : NULL;
	receipt->state = state_at_once(receipt);
	if (receipt->state != ROTA_RECEIPT_WAITING) {
		settle(receipt, receipt->state);
		return;
	}
	receipt->number = key->rendezvous->receipts_queued++;
	rota_list_append(&key->receipts, &receipt->place);
	if (receipt->cancellation)
		rota_list_append(&receipt->cancellation->receipts, &receipt->cancellation_place);
	if (receipt->callback)
		key->rendezvous->callbacks_waiting++;
}

int rota_fail_rank_gone(const struct rota_endpoint *endpoint, uint32_t seat, struct rota_error *err)
{
	return rota_fail(err, ROTA_UNAVAILABLE, "rank %u %s", seat,
			 atomic_load(&endpoint->board->seats[seat].left_ns)
				 ? "has left the job"
				 : "has died without leaving the job");
}

static ROTA_COLD int explain(const struct rota_receipt *receipt, struct rota_error *err)
{
	const struct rota_key *key = receipt->key;
	const struct rota_endpoint *endpoint = key->rendezvous->endpoint;
	int rc;

	if (receipt->state == ROTA_RECEIPT_FAILED)
		return rota_fail_as(err, &endpoint->failure);
	if (receipt->state == ROTA_RECEIPT_CANCELLED)
		rc = rota_fail(err, ROTA_CANCELLED, "the receive was cancelled");
	else if (receipt->state == ROTA_RECEIPT_SOURCE_GONE)
		rc = rota_fail_rank_gone(endpoint, key->source, err);
	else if (receipt->state == ROTA_RECEIPT_MISPLACED)
		rc = rota_fail(err, ROTA_INVALID_ARGUMENT,
			       "its destination is rank %u, not rank %u", key->destination,
			       endpoint->self.seat);
	else
		rc = rota_fail(err, ROTA_DEADLINE_EXCEEDED,
			       "rank %u has sent nothing on it in time", key->source);
	rota_key_blame(key->text, err);
	return rc;
}

int rota_receipt_redeem(struct rota_receipt *receipt, struct rota_delivery *out,
			struct rota_error *err)
{
	struct rota_value *message = receipt->message;
	int rc = ROTA_OK;

	if (rota_likely(receipt->state == ROTA_RECEIPT_DELIVERED)) {
		out->dead = message->envelope.flags & ROTA_FLAG_DEAD;
		out->sender = message->envelope.side;
		out->receiver = receipt->side;
		out->tensor = message->tensor.spec.dtype ? rota_value_hand_out(message) : NULL;
		if (!out->tensor)
			rota_value_drop(message);
	} else {
		rc = explain(receipt, err);
	}
	rota_key_drop(receipt->key);
	return rc;
}

void rota_rendezvous_apply_cancellations(struct rota_rendezvous *rendezvous)
{
	for (struct rota_cancellation *each = atomic_exchange(&rendezvous->newly_cancelled, NULL);
	     each; each = each->next_cancelled)
		rota_list_for_each(place, &each->receipts)
			rota_receipt_complete(
				rota_container_of(place, struct rota_receipt, cancellation_place),
				ROTA_RECEIPT_CANCELLED);
}

static void complete_all(struct rota_key *key, enum rota_receipt_state state)
{
	rota_list_for_each(place, &key->receipts)
		rota_receipt_complete(receipt_at(place), state);
}

void rota_rendezvous_lose_peer(struct rota_rendezvous *rendezvous, uint32_t seat)
{
	rendezvous->peers[seat].gone = true;
	rota_list_for_each(place, &rendezvous->keys) {
		struct rota_key *key = rota_container_of(place, struct rota_key, place);

		if (key->source == seat)
			complete_all(key, ROTA_RECEIPT_SOURCE_GONE);
	}
}

void rota_rendezvous_fail_all(struct rota_rendezvous *rendezvous)
{
	rota_list_for_each(place, &rendezvous->keys) {
		struct rota_key *key = rota_container_of(place, struct rota_key, place);

		complete_all(key, ROTA_RECEIPT_FAILED);
		rota_value_queue_clear(&key->messages);
		rota_key_collect(key);
	}
}
