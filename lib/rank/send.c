/* The rendezvous's public calls for keys and senders. */
#include "base/spec.h"
#include "rank/rank.h"

int rota_key_open(struct rota_rank *rank, const char *text, struct rota_key **out,
		  struct rota_error *err)
{
	/* It works after an abort too, so that the send or receive is what reports that. */
	(void)rota_rank_enter(rank, NULL);

	int rc = rota_rendezvous_key(&rank->rendezvous, text, out, err);

	rota_rank_exit(rank);
	return rc;
}

void rota_key_close(struct rota_key *key)
{
	if (!key)
		return;

	struct rota_rank *rank = rota_rank_of(key->rendezvous);

	(void)rota_rank_enter(rank, NULL);
	rota_key_drop(key);
	rota_rank_exit(rank);
}

/* @link is where it will be sent, if that is known. */
static int new_tensor(struct rota_rank *rank, struct rota_link *link, const struct rota_spec *spec,
		      struct rota_tensor **out, struct rota_error *err)
{
	struct rota_store *store = &rank->endpoint->store;
	struct rota_value *value = NULL;
	size_t size_bytes;
	int rc = rota_rank_enter(rank, err);

	if (!rc && spec->dtype == ROTA_BYTES)
		rc = rota_fail(err, ROTA_INVALID_ARGUMENT,
			       "bytes have no fixed size; use rota_send()");
	if (!rc)
		rc = rota_spec_check(spec, &size_bytes, err);
	if (!rc)
		value = link ? rota_link_make(link, spec, size_bytes, err)
			     : rota_value_make(store, &store->arena.heap, spec, size_bytes, err);
	if (value)
		*out = rota_value_hand_out(value);
	rota_rank_exit(rank);
	return rc || value ? rc : ROTA_RESOURCE_EXHAUSTED;
}

int rota_tensor_new(struct rota_rank *rank, const struct rota_spec *spec, struct rota_tensor **out,
		    struct rota_error *err)
{
	return new_tensor(rank, NULL, spec, out, err);
}

int rota_tensor_for(struct rota_key *key, const struct rota_spec *spec, struct rota_tensor **out,
		    struct rota_error *err)
{
	return new_tensor(rota_rank_of(key->rendezvous), key->outward, spec, out, err);
}

static ROTA_ALWAYS_INLINE int check_tensor(const struct rota_tensor *tensor, bool dead,
					   struct rota_error *err)
{
	if (rota_likely(tensor && tensor->data && tensor->spec.dtype != ROTA_BYTES &&
			rota_tensor_is_whole(tensor)))
		return ROTA_OK;
	if (tensor)
		return rota_tensor_check(tensor, err);
	return dead ? ROTA_OK
		    : rota_fail(err, ROTA_INVALID_ARGUMENT, "only a dead send may have no tensor");
}

/* One tensor may always be lent, however large. */
static __attribute__((noinline)) int check_limits(struct rota_link *link, size_t size_bytes,
						  struct rota_error *err)
{
	const size_t limit_bytes = (size_t)ROTA_MAX_UNRELEASED_GIB << 30;

	if (link->out.spilling && rota_ring_backlog(&link->out) >= ROTA_MAX_UNREAD_MESSAGES)
		return rota_fail(err, ROTA_RESOURCE_EXHAUSTED,
				 "rank %u has yet to take in %d messages, which is the limit",
				 link->peer.seat, ROTA_MAX_UNREAD_MESSAGES);
	if (size_bytes <= ROTA_INLINE_BYTES || link->loans.size_bytes + size_bytes <= limit_bytes)
		return ROTA_OK;
	rota_link_collect(link);
	if (!link->loans.count || link->loans.size_bytes + size_bytes <= limit_bytes)
		return ROTA_OK;
	return rota_fail(
		err, ROTA_RESOURCE_EXHAUSTED,
		"rank %u has yet to release %zu bytes; %zu more would pass the limit of %d GiB",
		link->peer.seat, link->loans.size_bytes, size_bytes, ROTA_MAX_UNRELEASED_GIB);
}

static int send_to_self(struct rota_key *key, const struct rota_envelope *envelope,
			const struct rota_tensor *tensor, struct rota_value *value,
			struct rota_error *err)
{
	static const struct rota_tensor nothing;
	struct rota_endpoint *endpoint = key->rendezvous->endpoint;

	if (key->source != endpoint->self.seat)
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "its source is rank %u, not rank %u",
				 key->source, endpoint->self.seat);
	if (value)
		value->references++;
	else
		value = rota_value_copy(&endpoint->store, &endpoint->store.arena.heap,
					tensor ? tensor : &nothing, err);
	if (!value)
		return ROTA_RESOURCE_EXHAUSTED;
	value->envelope = *envelope;
	rota_key_deliver(key, value);
	return ROTA_OK;
}

/* If @ours, the tensor is a value of this rank's store, and need not be copied. */
static ROTA_ALWAYS_INLINE int post(struct rota_key *key, const struct rota_tensor *tensor,
				   bool ours, const struct rota_send_options *options,
				   struct rota_error *err)
{
	struct rota_value *value = ours ? rota_value_of(tensor) : NULL;
	struct rota_envelope envelope = { .kind = ROTA_MESSAGE_KEYED };
	struct rota_tracing *tracing = &key->rendezvous->endpoint->tracing;
	struct rota_link *link = key->outward;

	if (options) {
		envelope.flags = options->dead ? ROTA_FLAG_DEAD : 0;
		envelope.side = options->side;
	}

	int rc = check_tensor(tensor, envelope.flags, err);
	size_t size_bytes = tensor ? tensor->size_bytes : 0;

	if (rc || !link)
		return rc ? rc : send_to_self(key, &envelope, tensor, value, err);
	if (rota_unlikely(key->rendezvous->peers[key->destination].gone))
		return rota_fail_rank_gone(key->rendezvous->endpoint, key->destination, err);
	if (link->out.spilling || size_bytes > ROTA_INLINE_BYTES)
		rc = check_limits(link, size_bytes, err);
	if (!rc && rota_unlikely(key->number == ROTA_KEY_UNDEFINED))
		rc = rota_key_define(key, err);
	if (rc)
		return rc;
	envelope.target = key->number;
	/* Claimed first, so that the event comes before the message and has its position. */
	if (rota_unlikely(tracing->next) && rota_ring_claim(&link->out) == 0)
		rota_trace(tracing, .kind = ROTA_TRACE_SEND, .seat = (uint16_t)link->peer.seat,
			   .sequence = link->out.position + ROTA_RING_STEP,
			   .amount = rota_trace_amount(size_bytes));
	return ours ? rota_link_give(link, &envelope, value, err)
		    : rota_link_send_copy(link, &envelope, tensor, err);
}

static ROTA_ALWAYS_INLINE int send_on(struct rota_key *key, const struct rota_tensor *tensor,
				      bool ours, const struct rota_send_options *options,
				      struct rota_error *err)
{
	struct rota_rank *rank = rota_rank_of(key->rendezvous);
	int rc = rota_rank_enter(rank, err);

	if (!rc) {
		rc = post(key, tensor, ours, options, err);
		if (rota_unlikely(rc))
			rota_key_blame(key->text, err);
	}
	if (!rc && ours)
		rota_value_take_back(rota_value_of(tensor));
	rota_rank_exit(rank);
	return rc;
}

int rota_send(struct rota_key *key, const struct rota_tensor *tensor,
	      const struct rota_send_options *options, struct rota_error *err)
{
	return send_on(key, tensor, false, options, err);
}

int rota_hand_over(struct rota_key *key, const struct rota_tensor *tensor,
		   const struct rota_send_options *options, struct rota_error *err)
{
	if (tensor && rota_value_of(tensor)->store == &key->rendezvous->endpoint->store)
		return send_on(key, tensor, true, options, err);

	int rc = rota_send(key, tensor, options, err);

	if (!rc)
		rota_tensor_release(tensor);
	return rc;
}
