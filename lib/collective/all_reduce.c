#include "collective/all_reduce.h"

#include <stdio.h>

#include "base/spec.h"

enum {
	/* What a rank may read from all the others for the sake of one exchange instead of two. */
	DIRECT_BYTES = 4 << 10,
	PIECE_BYTES = 32 << 10,
	ROUNDS_IN_FLIGHT = 3,
};

#define for_each_peer(peer, clique)                                \
	for (unsigned peer = 0; (peer) < (clique)->size; (peer)++) \
		if ((peer) != (clique)->rank)

struct piece {
	size_t offset;
	size_t size_bytes;
};

static const struct rota_envelope *address(struct rota_all_reduce *op, unsigned peer)
{
	if (op->targets)
		op->envelope.target = op->targets[peer];
	return &op->envelope;
}

static struct piece piece_of(const struct rota_all_reduce *op, size_t round, unsigned rank)
{
	size_t total = op->in->size_bytes;
	size_t offset = ROTA_LESSER((round * op->clique->size + rank) * op->piece_bytes, total);

	return (struct piece){ offset, ROTA_LESSER(op->piece_bytes, total - offset) };
}

static size_t divide_up(size_t total, size_t divisor)
{
	return (total + divisor - 1) / divisor;
}

/* Takes all the memory that it will need now, so that it cannot run out halfway. */
static int plan_rounds(struct rota_all_reduce *op, struct rota_error *err)
{
	const struct rota_clique *clique = op->clique;
	size_t share_bytes = divide_up(op->in->size_bytes, clique->size);

	op->rounds = divide_up(share_bytes, PIECE_BYTES);
	op->piece_bytes =
		divide_up(divide_up(share_bytes, op->rounds), ROTA_LINE_BYTES) * ROTA_LINE_BYTES;
	for (size_t i = ROTA_LESSER(op->rounds, ROUNDS_IN_FLIGHT) * (clique->size - 1); i--;) {
		struct rota_value *piece =
			rota_value_in_block(clique->store, &clique->store->arena.heap,
					    &op->in->spec, op->piece_bytes, err);

		if (!piece)
			return ROTA_RESOURCE_EXHAUSTED;
		rota_value_enqueue(&op->spare_pieces, piece);
	}
	return ROTA_OK;
}

static int lend_round(struct rota_all_reduce *op, struct rota_error *err)
{
	for_each_peer(peer, op->clique)
	{
		struct piece piece = piece_of(op, op->sent, peer);
		struct rota_value *copy = rota_value_dequeue(&op->spare_pieces);

		copy->tensor.size_bytes = piece.size_bytes;
		memcpy(copy->tensor.data, (const char *)op->in->data + piece.offset,
		       piece.size_bytes);

		int rc = rota_link_lend(op->clique->links[peer], address(op, peer), copy, err);

		rota_value_drop(copy);
		if (rc)
			return rc;
	}
	op->sent++;
	return ROTA_OK;
}

static int send_whole(struct rota_all_reduce *op, struct rota_error *err)
{
	for_each_peer(peer, op->clique)
	{
		struct rota_link *link = op->clique->links[peer];
		int rc = rota_unlikely(op->refusal)
				 ? rota_link_send_error(link, *address(op, peer), op->refusal, err)
				 : rota_link_send_copy(link, address(op, peer), op->in, err);

		if (rc)
			return rc;
	}
	return ROTA_OK;
}

static enum rota_reduction reduction_in(const struct rota_envelope *envelope)
{
	return (enum rota_reduction)((envelope->flags >> ROTA_FLAG_REDUCTION_SHIFT) %
				     ROTA_REDUCTION_END);
}

static int send_first(struct rota_all_reduce *op, struct rota_error *err)
{
	if (!op->in || op->in->size_bytes <= ROTA_INLINE_BYTES ||
	    op->in->size_bytes * (op->clique->size - 1) <= DIRECT_BYTES)
		return send_whole(op, err);

	int rc = plan_rounds(op, err);

	return rc ? rc : lend_round(op, err);
}

int rota_all_reduce_begin(struct rota_all_reduce *op, struct rota_error *err)
{
	op->rounds = op->sent = op->reduced = op->gathered = 0;
	op->agreed = op->done = false;
	op->spare_pieces.first = NULL;

	int rc = send_first(op, err);

	if (op->in)
		op->reduce = rota_reduce_for(op->in->spec.dtype, reduction_in(&op->envelope));
	return rc;
}

static bool has_heard_from_all(const struct rota_all_reduce *op)
{
	for_each_peer(peer, op->clique) if (!op->inboxes[peer].first) return false;
	return true;
}

static void drop_one_from_each(struct rota_all_reduce *op)
{
	for_each_peer(peer, op->clique) rota_value_drop(rota_value_dequeue(&op->inboxes[peer]));
}

struct rota_share_text rota_share_text(const struct rota_envelope *envelope,
				       const struct rota_spec *spec)
{
	struct rota_share_text out = { "a dead value" };

	if (spec && spec->dtype)
		snprintf(out.text, sizeof(out.text), "the %s of %s",
			 rota_reduction_names[reduction_in(envelope)], rota_spec_text(spec).text);
	return out;
}

static struct rota_seat_text name_of(const struct rota_clique *clique, unsigned peer)
{
	return rota_seat_text(clique->board, clique->links[peer]->peer.seat);
}

static ROTA_COLD int fail_disagreement(const struct rota_all_reduce *op, unsigned peer,
				       struct rota_error *err)
{
	const struct rota_value *theirs = op->inboxes[peer].first;

	if (theirs->envelope.flags & ROTA_FLAG_FAILED)
		return rota_value_error(theirs, err);
	return rota_fail(err, ROTA_INVALID_ARGUMENT, "all-reduce has %s here, but %s on %s",
			 rota_share_text(&op->envelope, op->in ? &op->in->spec : NULL).text,
			 rota_share_text(&theirs->envelope, &theirs->tensor.spec).text,
			 name_of(op->clique, peer).text);
}

static int check_agreement(const struct rota_all_reduce *op, struct rota_error *err)
{
	if (rota_unlikely(op->refusal))
		return rota_fail_as(err, op->refusal);
	for_each_peer(peer, op->clique)
	{
		const struct rota_value *theirs = op->inboxes[peer].first;

		if (theirs->envelope.flags != op->envelope.flags ||
		    (op->in ? !rota_spec_matches(&op->in->spec, &theirs->tensor.spec)
			    : theirs->tensor.spec.dtype != 0))
			return fail_disagreement(op, peer, err);
	}
	return ROTA_OK;
}

/* A peer that gives up halfway says why in place of its next message. */
static ROTA_COLD int fail_unexpected(const struct rota_all_reduce *op, unsigned peer,
				     struct rota_error *err)
{
	if (op->inboxes[peer].first->envelope.flags & ROTA_FLAG_FAILED)
		return rota_value_error(op->inboxes[peer].first, err);
	return rota_fail(err, ROTA_INTERNAL, "all-reduce: %s sent a piece that does not fit",
			 name_of(op->clique, peer).text);
}

/* Reduces a piece of the input with the first of each inbox; with @overwrite, into those too. */
static ROTA_ALWAYS_INLINE int reduce_piece(struct rota_all_reduce *op, struct piece piece,
					   bool overwrite, struct rota_error *err)
{
	const struct rota_clique *clique = op->clique;
	const void *in[ROTA_MAX_DEVICES];
	void *out[ROTA_MAX_DEVICES];
	unsigned out_count = 0;

	if (piece.size_bytes) {
		in[clique->rank] = (const char *)op->in->data + piece.offset;
		out[out_count++] = (char *)op->out + piece.offset;
	}
	for_each_peer(peer, clique)
	{
		const struct rota_value *theirs = op->inboxes[peer].first;

		if (theirs->tensor.size_bytes != piece.size_bytes ||
		    theirs->envelope.flags != op->envelope.flags ||
		    (overwrite && theirs->storage != ROTA_STORAGE_BORROWED))
			return fail_unexpected(op, peer, err);
		in[peer] = theirs->tensor.data;
		if (overwrite)
			out[out_count++] = theirs->tensor.data;
	}
	if (piece.size_bytes)
		op->reduce(out, out_count, in, clique->size,
			   piece.size_bytes >> __builtin_ctz(rota_dtype_sizes[op->in->spec.dtype]));
	return ROTA_OK;
}

static int reduce_round(struct rota_all_reduce *op, struct rota_error *err)
{
	int rc = reduce_piece(op, piece_of(op, op->reduced++, op->clique->rank), true, err);

	for_each_peer(peer, op->clique) if (!rc) rc = rota_link_send_back(
		op->clique->links[peer], address(op, peer), op->inboxes[peer].first, err);
	if (!rc)
		drop_one_from_each(op);
	return rc;
}

static int gather_round(struct rota_all_reduce *op, struct rota_error *err)
{
	for_each_peer(peer, op->clique)
	{
		struct piece piece = piece_of(op, op->gathered, peer);
		const struct rota_value *result = op->inboxes[peer].first;

		if (result->storage != ROTA_STORAGE_BLOCK ||
		    result->tensor.size_bytes != piece.size_bytes)
			return fail_unexpected(op, peer, err);
		memcpy((char *)op->out + piece.offset, result->tensor.data, piece.size_bytes);
		rota_value_enqueue(&op->spare_pieces, rota_value_dequeue(&op->inboxes[peer]));
	}
	op->done = ++op->gathered == op->rounds;
	return ROTA_OK;
}

/*
 * Every rank lends round n, reduces n - 1 and gathers n - 2, in that order, so each inbox holds
 * what is needed next at its front, and a message is sent a whole round before it is needed.
 */
static __attribute__((noinline)) int advance_rounds(struct rota_all_reduce *op,
						    struct rota_error *err)
{
	int rc = ROTA_OK;

	while (!rc && !op->done) {
		bool gathers = op->gathered + 1 < op->reduced || op->reduced == op->rounds;

		if (!gathers && op->sent < op->rounds && op->sent < op->reduced + 2)
			rc = lend_round(op, err);
		else if (!has_heard_from_all(op))
			break;
		else
			rc = gathers ? gather_round(op, err) : reduce_round(op, err);
	}
	return rc;
}

/* The last message of a peer that will join no later operation, or NULL. */
static ROTA_COLD const struct rota_value *find_farewell(const struct rota_all_reduce *op)
{
	for_each_peer(peer, op->clique)
	{
		if (op->inboxes[peer].first->envelope.flags & ROTA_FLAG_LAST)
			return op->inboxes[peer].first;
	}
	return NULL;
}

int rota_all_reduce_advance(struct rota_all_reduce *op, struct rota_error *err)
{
	if (op->agreed)
		return advance_rounds(op, err);
	if (!has_heard_from_all(op))
		return ROTA_OK;

	int rc = check_agreement(op, err);
	const struct rota_value *farewell = rc ? find_farewell(op) : NULL;

	if (farewell)
		return rota_value_error(farewell, err);
	if (!rc && op->rounds) {
		op->agreed = true;
		return advance_rounds(op, err);
	}
	if (!rc && op->in)
		rc = reduce_piece(op, (struct piece){ 0, op->in->size_bytes }, false, err);
	drop_one_from_each(op);
	op->done = true;
	return rc;
}
