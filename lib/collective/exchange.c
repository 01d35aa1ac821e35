/* Choosing an exchange's method, taking it through its stages, and checking that members agree. */
#include "collective/methods.h"

enum {
	LEAST_SHARE_BYTES = 1 << 10, /* that is worth two messages to each of many members */
	LEAST_FAR_SHARE_BYTES = 16 << 10,
};

struct rota_route rota_route_of(const struct rota_exchange *exchange, unsigned rank)
{
	const uint32_t if_root = rank == exchange->root ? ROTA_EVERY_RANK : ROTA_NO_RANK;

	switch (rota_collective_kind_in(exchange->envelope.flags)) {
	case ROTA_REDUCE:
		return (struct rota_route){ .from = if_root, .to = exchange->root };
	case ROTA_BROADCAST:
		return (struct rota_route){ .from = exchange->root, .to = if_root };
	case ROTA_PERMUTE:
		for (unsigned from = 0; from < exchange->clique->size; from++)
			if (exchange->destinations[from] == rank)
				return (struct rota_route){ from, exchange->destinations[rank] };
		return (struct rota_route){ ROTA_NO_RANK, exchange->destinations[rank] };
	default:
		return (struct rota_route){ ROTA_EVERY_RANK, ROTA_EVERY_RANK };
	}
}

static bool should_split(const struct rota_exchange *exchange)
{
	const unsigned others = exchange->clique->size - 1;

	if (exchange->block_bytes <= ROTA_INLINE_BYTES || !exchange->def->reduces ||
	    exchange->def->scatters || (exchange->def->rooted && others == 1))
		return false;
	if (!exchange->clique->spans_hosts)
		return exchange->block_bytes * others > ROTA_MOST_UNSPLIT_BYTES;
	/* Between two, as much would cross the network either way. */
	return others > 1 && exchange->block_bytes * others > ROTA_MOST_UNSPLIT_FAR_BYTES;
}

/* In the other kinds, no two members of a host send or need the same data. */
static bool should_go_in_tiers(const struct rota_exchange *exchange)
{
	return exchange->clique->teams.are_hosts &&
	       (exchange->def->reduces ? rota_exchange_has_subtotals(exchange)
				       : exchange->def->uniform);
}

static struct rota_subtotalling subtotalling_of(const struct rota_exchange *exchange)
{
	return (struct rota_subtotalling){ exchange->spec->dtype,
					   rota_reduction_in(exchange->envelope.flags),
					   exchange->clique->size };
}

void rota_exchange_subtotal(const struct rota_exchange *exchange, void *out,
			    const void *const *inputs, size_t size_bytes)
{
	if (size_bytes)
		rota_reduce_to_subtotal(subtotalling_of(exchange), out, inputs,
					rota_team_of(exchange->clique, exchange->clique->rank).size,
					rota_element_count(exchange, size_bytes));
}

void rota_exchange_total(const struct rota_exchange *exchange, void *out,
			 const void *const *subtotals, size_t size_bytes)
{
	rota_reduce_subtotals(subtotalling_of(exchange), out, subtotals,
			      exchange->clique->teams.count,
			      rota_element_count(exchange, size_bytes));
}

void rota_exchange_plan_pieces(struct rota_exchange *exchange, unsigned pieces_per_round)
{
	const size_t most_bytes = rota_most_piece_bytes(exchange->clique);
	size_t share_bytes = rota_divide_up(exchange->block_bytes, pieces_per_round);

	if (exchange->clique->spans_hosts)
		share_bytes = ROTA_GREATER(share_bytes, LEAST_FAR_SHARE_BYTES);
	else if (exchange->clique->teams.count)
		share_bytes = ROTA_GREATER(share_bytes, LEAST_SHARE_BYTES);
	exchange->rounds = rota_divide_up(share_bytes, most_bytes);
	exchange->piece_bytes =
		rota_divide_up(share_bytes, exchange->rounds * ROTA_LINE_BYTES) * ROTA_LINE_BYTES;
}

int rota_exchange_begin_rounds(struct rota_exchange *exchange, struct rota_error *err)
{
	if (rota_unlikely(should_go_in_tiers(exchange))) {
		rota_tiers_begin(exchange);
		return ROTA_OK;
	}
	exchange->sent = exchange->taken = exchange->gathered = 0;
	exchange->splits = should_split(exchange);
	return exchange->splits ? rota_split_begin(exchange, err)
				: rota_direct_begin(exchange, err);
}

int rota_exchange_begin(struct rota_exchange *exchange, struct rota_error *err)
{
	const uint8_t flags = exchange->envelope.flags;
	int rc;

	exchange->def = &rota_collective_defs[rota_collective_kind_in(flags)];
	exchange->held.first = NULL;
	exchange->route = (struct rota_route){ ROTA_EVERY_RANK, ROTA_EVERY_RANK };
	if (rota_likely(exchange->spec))
		exchange->route = rota_route_of(exchange, exchange->clique->rank);
	if (exchange->clique->teams.count) {
		rc = rota_relay_begin(exchange, err);
	} else {
		rc = rota_exchange_begin_rounds(exchange, err);
		rota_exchange_enter(exchange, ROTA_STAGE_OPENING);
	}
	/* Only now, while the messages are on their way. */
	if (exchange->spec && exchange->def->reduces)
		exchange->reduce = rota_reduce_for(exchange->spec->dtype, rota_reduction_in(flags));
	return rc;
}

bool rota_exchange_needs(const struct rota_exchange *exchange, unsigned rank)
{
	if (rank == exchange->clique->rank)
		return false;
	switch (exchange->stage) {
	case ROTA_STAGE_OPENING:
		return true;
	case ROTA_STAGE_DIRECT:
		return rota_direct_needs(exchange, rank);
	case ROTA_STAGE_REDUCING:
	case ROTA_STAGE_GATHERING:
		return rota_split_needs(exchange, rank);
	case ROTA_STAGE_TIERS:
		return rota_tiers_needs(exchange, rank);
	case ROTA_STAGE_DONE:
		return false;
	default:
		return rota_relay_needs(exchange, rank);
	}
}

struct rota_device_set rota_exchange_awaited_seats(const struct rota_exchange *exchange)
{
	struct rota_device_set seats = { 0 };

	for (unsigned rank = exchange->heard; rank < exchange->clique->size; rank++)
		if (!exchange->inboxes[rank].first && rota_exchange_needs(exchange, rank))
			rota_device_set_add(&seats, rota_clique_seat(exchange->clique, rank));
	return seats;
}

static bool has_heard(struct rota_exchange *exchange)
{
	for (; exchange->heard < exchange->clique->size; exchange->heard++)
		if (!exchange->inboxes[exchange->heard].first &&
		    rota_exchange_needs(exchange, exchange->heard))
			return false;
	return true;
}

static struct rota_seat_text name_of(const struct rota_clique *clique, unsigned rank)
{
	return rota_seat_text(clique->board, rota_clique_seat(clique, rank));
}

static ROTA_COLD int fail_disagreement(const struct rota_exchange *exchange, unsigned peer,
				       struct rota_error *err)
{
	const struct rota_clique *clique = exchange->clique;
	const struct rota_value *theirs = exchange->inboxes[peer].first;
	__typeof__(rota_share_text) *describe =
		clique->board->has_ranks || exchange->envelope.kind == ROTA_MESSAGE_STAGE_COLLECTIVE
			? rota_call_text
			: rota_share_text;

	if (theirs->envelope.flags & ROTA_FLAG_FAILED)
		return rota_value_error(theirs, err);
	return rota_fail(err, ROTA_INVALID_ARGUMENT, "%s has %s, but %s has %s",
			 name_of(clique, clique->rank).text,
			 describe(&exchange->envelope, exchange->spec).text,
			 name_of(clique, peer).text,
			 describe(&theirs->envelope, &theirs->tensor.spec).text);
}

int rota_exchange_compare(const struct rota_exchange *exchange, unsigned peer,
			  struct rota_error *err)
{
	const struct rota_value *theirs = exchange->inboxes[peer].first;

	if (rota_likely(theirs->envelope.flags == exchange->envelope.flags &&
			!memcmp(&theirs->envelope.call, &exchange->envelope.call,
				sizeof(theirs->envelope.call)) &&
			(exchange->spec ? rota_spec_matches(exchange->spec, &theirs->tensor.spec)
					: !theirs->tensor.spec.dtype)))
		return ROTA_OK;
	return fail_disagreement(exchange, peer, err);
}

int rota_exchange_fail_unexpected(const struct rota_exchange *exchange, unsigned peer,
				  struct rota_error *err)
{
	return rota_fail(err, ROTA_INTERNAL, "%s: %s sent a piece that does not fit",
			 exchange->def->name, name_of(exchange->clique, peer).text);
}

/* The messages that open are those of the first round too. */
static int finish_opening(struct rota_exchange *exchange, struct rota_error *err)
{
	int rc = rota_unlikely(exchange->refusal) ? rota_fail_as(err, exchange->refusal) : ROTA_OK;

	rota_for_each_peer(peer, exchange->clique)
		rc = rc ? rc : rota_exchange_compare(exchange, peer, err);
	if (rota_unlikely(rc)) {
		rota_for_each_peer(peer, exchange->clique)
			rota_exchange_drop(exchange, peer);
		rota_exchange_enter(exchange, ROTA_STAGE_DONE);
		return rc;
	}
	return exchange->splits ? rota_split_advance(exchange, err)
				: rota_direct_advance(exchange, err);
}

int rota_exchange_advance(struct rota_exchange *exchange, struct rota_error *err)
{
	int rc = ROTA_OK;

	while (!rc && !rota_exchange_is_done(exchange) && has_heard(exchange)) {
		if (exchange->stage == ROTA_STAGE_OPENING)
			rc = finish_opening(exchange, err);
		else if (exchange->stage == ROTA_STAGE_DIRECT)
			rc = rota_direct_advance(exchange, err);
		else if (exchange->stage >= ROTA_STAGE_REDUCING)
			rc = rota_split_advance(exchange, err);
		else if (exchange->stage == ROTA_STAGE_TIERS)
			rc = rota_tiers_advance(exchange, err);
		else
			rc = rota_relay_advance(exchange, err);
	}
	return rc;
}
