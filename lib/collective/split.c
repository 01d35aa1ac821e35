/*
 * Large reductions. Each round has a piece for each member: the others lend it their copies of its
 * piece, and it writes the result over them and gives them back. Each line of a copy thus crosses
 * between two caches once each way, and no member reads more than twice the tensor.
 *
 * Every member lends round n, reduces n - 1 and gathers n - 2, in that order, so each inbox holds
 * what is needed next at its front, and a message is sent a whole round before it is needed.
 */
#include "collective/methods.h"

static struct rota_piece piece_of(const struct rota_exchange *exchange, size_t round, unsigned rank)
{
	return rota_piece_at(exchange, round * exchange->clique->size + rank);
}

/* A tensor of moderate size has no piece for some of many members. */
static bool takes_part(const struct rota_exchange *exchange, size_t round, unsigned rank)
{
	return piece_of(exchange, round, rank).size_bytes || rota_round_opens(exchange, round);
}

bool rota_split_needs(const struct rota_exchange *exchange, unsigned rank)
{
	if (exchange->stage == ROTA_STAGE_REDUCING)
		return takes_part(exchange, exchange->taken, exchange->clique->rank);
	return takes_part(exchange, exchange->gathered, rank);
}

static int lend_piece(struct rota_exchange *exchange, unsigned peer, struct rota_error *err)
{
	const struct rota_piece piece = piece_of(exchange, exchange->sent, peer);
	struct rota_store *store = exchange->clique->store;
	struct rota_value *copy =
		rota_value_dequeue(&exchange->held)
			?: rota_value_in_block(store, &store->arena.heap, exchange->spec,
					       exchange->piece_bytes, err);

	if (!copy)
		return ROTA_RESOURCE_EXHAUSTED;
	copy->tensor.size_bytes = piece.size_bytes;
	memcpy(copy->tensor.data, exchange->in + piece.offset, piece.size_bytes);

	int rc = rota_link_lend(exchange->clique->links[peer],
				rota_exchange_address(exchange, peer), copy, err);

	rota_value_drop(copy);
	return rc;
}

static int lend_round(struct rota_exchange *exchange, struct rota_error *err)
{
	int rc = ROTA_OK;

	rota_for_each_peer(peer, exchange->clique)
		if (!rc && takes_part(exchange, exchange->sent, peer))
			rc = lend_piece(exchange, peer, err);
	exchange->sent++;
	return rc;
}

static bool wants_result(const struct rota_exchange *exchange, unsigned rank)
{
	return rota_route_has(exchange->route.to, rank);
}

static int reduce_piece(struct rota_exchange *exchange, struct rota_piece piece,
			struct rota_error *err)
{
	const struct rota_clique *clique = exchange->clique;
	const void *in[ROTA_MAX_DEVICES];
	void *out[ROTA_MAX_DEVICES];
	unsigned out_count = 0;
	int rc = ROTA_OK;

	in[clique->rank] = exchange->in + piece.offset;
	if (wants_result(exchange, clique->rank))
		out[out_count++] = exchange->out + piece.offset;
	rota_for_each_peer(peer, clique) {
		const struct rota_value *theirs = exchange->inboxes[peer].first;

		if (theirs->tensor.size_bytes != piece.size_bytes ||
		    theirs->envelope.flags != exchange->envelope.flags ||
		    theirs->storage != ROTA_STORAGE_BORROWED)
			return rota_exchange_fail_unexpected(exchange, peer, err);
		in[peer] = theirs->tensor.data;
		if (wants_result(exchange, peer))
			out[out_count++] = theirs->tensor.data;
	}
	exchange->reduce(out, out_count, in, clique->size,
			 rota_element_count(exchange, piece.size_bytes));
	rota_for_each_peer(peer, clique) {
		rc = rc ? rc
			: rota_link_send_back(clique->links[peer],
					      rota_exchange_address(exchange, peer),
					      exchange->inboxes[peer].first, err);
		rota_exchange_drop(exchange, peer);
	}
	return rc;
}

static int reduce_round(struct rota_exchange *exchange, struct rota_error *err)
{
	const size_t round = exchange->taken++;

	if (!takes_part(exchange, round, exchange->clique->rank))
		return ROTA_OK;
	return reduce_piece(exchange, piece_of(exchange, round, exchange->clique->rank), err);
}

static int gather_round(struct rota_exchange *exchange, struct rota_error *err)
{
	rota_for_each_peer(peer, exchange->clique) {
		const struct rota_piece piece = piece_of(exchange, exchange->gathered, peer);
		const struct rota_value *result = exchange->inboxes[peer].first;

		if (!takes_part(exchange, exchange->gathered, peer))
			continue;

		/* From another host it is a copy, which the next round cannot lend. */
		const bool is_own = result->storage == ROTA_STORAGE_BLOCK;

		if ((!is_own && !exchange->clique->links[peer]->span) ||
		    result->tensor.size_bytes != piece.size_bytes)
			return rota_exchange_fail_unexpected(exchange, peer, err);
		if (wants_result(exchange, exchange->clique->rank))
			memcpy(exchange->out + piece.offset, result->tensor.data, piece.size_bytes);
		if (is_own)
			rota_value_enqueue(&exchange->held,
					   rota_value_dequeue(&exchange->inboxes[peer]));
		else
			rota_exchange_drop(exchange, peer);
	}
	exchange->gathered++;
	return ROTA_OK;
}

int rota_split_begin(struct rota_exchange *exchange, struct rota_error *err)
{
	rota_exchange_plan_pieces(exchange, exchange->clique->size);
	rota_exchange_enter(exchange, ROTA_STAGE_REDUCING);
	return lend_round(exchange, err);
}

static int lend_ahead(struct rota_exchange *exchange, struct rota_error *err)
{
	if (exchange->sent == exchange->rounds || exchange->sent == exchange->taken + 2)
		return ROTA_OK;
	return lend_round(exchange, err);
}

int rota_split_advance(struct rota_exchange *exchange, struct rota_error *err)
{
	const bool gathers = exchange->stage == ROTA_STAGE_GATHERING;
	int rc = gathers ? gather_round(exchange, err) : lend_ahead(exchange, err);

	if (!rc && !gathers)
		rc = reduce_round(exchange, err);
	if (rc)
		return rc;
	if (exchange->gathered == exchange->rounds) {
		rota_exchange_enter(exchange, ROTA_STAGE_DONE);
	} else if (exchange->gathered + 1 < exchange->taken ||
		   exchange->taken == exchange->rounds) {
		rota_exchange_enter(exchange, ROTA_STAGE_GATHERING);
	} else {
		rota_exchange_enter(exchange, ROTA_STAGE_REDUCING);
		rc = lend_ahead(exchange, err);
	}
	return rc;
}
