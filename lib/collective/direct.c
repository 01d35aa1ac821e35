/*
 * Rounds in which each piece goes straight to the members that need it. Where data goes only one
 * way, an empty message goes the other, so that no member gets more than two rounds ahead.
 */
#include "collective/methods.h"

static bool is_partner(const struct rota_exchange *exchange, size_t round, unsigned peer)
{
	return rota_route_has(exchange->route.from, peer) ||
	       rota_route_has(exchange->route.to, peer) || rota_round_opens(exchange, round);
}

bool rota_direct_needs(const struct rota_exchange *exchange, unsigned rank)
{
	return is_partner(exchange, exchange->taken, rank);
}

static void copy_unless_there(void *to, const void *from, size_t size_bytes)
{
	if (to != from)
		memcpy(to, from, size_bytes);
}

void rota_direct_assemble(const struct rota_exchange *exchange, struct rota_route route,
			  const void *const *sources, char *out, struct rota_piece piece)
{
	const unsigned size = exchange->clique->size;

	if (exchange->def->reduces) {
		if (route.from != ROTA_NO_RANK)
			exchange->reduce((void *[]){ out + piece.offset }, 1, sources, size,
					 rota_element_count(exchange, piece.size_bytes));
	} else if (exchange->def->gathers) {
		for (unsigned rank = 0; rank < size; rank++)
			if (sources[rank]) /* NOLINT(clang-analyzer-core.uninitialized.Branch) */
				memcpy(out + rank * exchange->block_bytes + piece.offset,
				       sources[rank], piece.size_bytes);
	} else if (route.from == ROTA_NO_RANK) {
		memset(out + piece.offset, 0, piece.size_bytes);
	} else if (sources[route.from]) {
		memcpy(out + piece.offset, sources[route.from], piece.size_bytes);
	}
}

/* One copy, which all of them read. */
static int lend_to_all(struct rota_exchange *exchange, struct rota_piece piece,
		       struct rota_error *err)
{
	struct rota_store *store = exchange->clique->store;
	struct rota_value *copy =
		rota_value_make(store, &store->arena.heap, exchange->spec, piece.size_bytes, err);
	int rc = ROTA_OK;

	if (!copy)
		return ROTA_RESOURCE_EXHAUSTED;
	memcpy(copy->tensor.data, exchange->in + piece.offset, piece.size_bytes);
	rota_for_each_peer(peer, exchange->clique)
		rc = rc ? rc
			: rota_link_lend(exchange->clique->links[peer],
					 rota_exchange_address(exchange, peer), copy, err);
	rota_value_drop(copy);
	return rc;
}

static ROTA_ALWAYS_INLINE int send_to_each(struct rota_exchange *exchange, struct rota_piece piece,
					   struct rota_error *err)
{
	rota_for_each_peer(peer, exchange->clique) {
		int rc = ROTA_OK;

		if (piece.size_bytes && rota_route_has(exchange->route.to, peer))
			rc = rota_exchange_send(exchange, peer,
						exchange->in + rota_block_for(exchange, peer) +
							piece.offset,
						piece.size_bytes, err);
		else if (is_partner(exchange, exchange->sent, peer))
			rc = rota_exchange_send(exchange, peer, NULL, 0, err);
		if (rota_unlikely(rc))
			return rc;
	}
	return ROTA_OK;
}

static ROTA_ALWAYS_INLINE int send_round(struct rota_exchange *exchange, struct rota_error *err)
{
	const struct rota_clique *clique = exchange->clique;
	const struct rota_piece piece = rota_piece_at(exchange, exchange->sent);
	bool shared = piece.size_bytes > ROTA_INLINE_BYTES && clique->size > 2 &&
		      exchange->route.to == ROTA_EVERY_RANK && !exchange->def->scatters;
	int rc = shared ? lend_to_all(exchange, piece, err) : send_to_each(exchange, piece, err);

	exchange->sent++;
	/* Its own part, while the others' are on their way. */
	if (!exchange->def->reduces && piece.size_bytes &&
	    rota_route_has(exchange->route.from, clique->rank))
		copy_unless_there(
			exchange->out + piece.offset +
				exchange->def->gathers * (clique->rank * exchange->block_bytes),
			exchange->in + rota_block_for(exchange, clique->rank) + piece.offset,
			piece.size_bytes);
	return rc;
}

static ROTA_ALWAYS_INLINE int take_round(struct rota_exchange *exchange, struct rota_error *err)
{
	const struct rota_clique *clique = exchange->clique;
	const struct rota_piece piece = rota_piece_at(exchange, exchange->taken);
	const void *sources[ROTA_MAX_DEVICES];

	rota_for_each_peer(peer, clique) {
		const struct rota_value *theirs = exchange->inboxes[peer].first;

		if (!is_partner(exchange, exchange->taken, peer))
			continue;
		if (rota_unlikely(theirs->envelope.flags != exchange->envelope.flags ||
				  theirs->tensor.size_bytes !=
					  rota_route_has(exchange->route.from, peer) *
						  piece.size_bytes))
			return rota_exchange_fail_unexpected(exchange, peer, err);
		sources[peer] = theirs->tensor.data;
	}
	if (piece.size_bytes) {
		sources[clique->rank] = exchange->def->reduces
						? exchange->in +
							  rota_block_for(exchange, clique->rank) +
							  piece.offset
						: NULL;
		rota_direct_assemble(exchange, exchange->route, sources, exchange->out, piece);
	}
	rota_for_each_peer(peer, clique)
		if (is_partner(exchange, exchange->taken, peer))
			rota_exchange_drop(exchange, peer);
	exchange->taken++;
	return ROTA_OK;
}

int rota_direct_begin(struct rota_exchange *exchange, struct rota_error *err)
{
	exchange->rounds = 1;
	exchange->piece_bytes = exchange->block_bytes;
	if (exchange->block_bytes > rota_most_piece_bytes(exchange->clique))
		rota_exchange_plan_pieces(exchange, 1);
	rota_exchange_enter(exchange, ROTA_STAGE_DIRECT);
	return send_round(exchange, err);
}

int rota_direct_advance(struct rota_exchange *exchange, struct rota_error *err)
{
	int rc = exchange->sent < exchange->rounds ? send_round(exchange, err) : ROTA_OK;

	if (!rc)
		rc = take_round(exchange, err);
	if (!rc)
		rota_exchange_enter(exchange, exchange->taken == exchange->rounds
						      ? ROTA_STAGE_DONE
						      : ROTA_STAGE_DIRECT);
	return rc;
}
