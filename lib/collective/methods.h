/* What the files of an exchange share. */
#ifndef ROTA_COLLECTIVE_METHODS_H
#define ROTA_COLLECTIVE_METHODS_H

#include "collective/exchange.h"

enum {
	/* What a member may read from all the others for the sake of one hop instead of two. */
	ROTA_MOST_UNSPLIT_BYTES = 4 << 10,
	ROTA_MOST_UNSPLIT_FAR_BYTES = 128 << 10,
};

/* A part of each block. */
struct rota_piece {
	size_t offset;
	size_t size_bytes;
};

static inline size_t rota_divide_up(size_t total, size_t divisor)
{
	return (total + divisor - 1) / divisor;
}

static inline unsigned rota_peer_from(const struct rota_clique *clique, unsigned rank)
{
	return rank + (rank == clique->rank);
}

#define rota_for_each_peer(peer, clique)                                         \
	for (unsigned peer = rota_peer_from(clique, 0); (peer) < (clique)->size; \
	     (peer) = rota_peer_from(clique, (peer) + 1))

static inline bool rota_route_has(uint32_t end, unsigned rank)
{
	return end == ROTA_EVERY_RANK || end == rank;
}

/*
 * All that a member takes in in one round should fit its second-level cache. But each message to
 * another host costs microseconds, which matters more.
 */
static inline size_t rota_most_piece_bytes(const struct rota_clique *clique)
{
	const size_t most_bytes = clique->spans_hosts ? 128 << 10 : 32 << 10;

	return clique->size <= 16 ? most_bytes : 16 * most_bytes / clique->size;
}

/* Whether @round is the opening too, in which every member hears from every other. */
static inline bool rota_round_opens(const struct rota_exchange *exchange, size_t round)
{
	return round == 0 && !exchange->clique->teams.count;
}

static inline struct rota_piece rota_piece_at(const struct rota_exchange *exchange, size_t index)
{
	size_t offset = ROTA_LESSER(index * exchange->piece_bytes, exchange->block_bytes);

	return (struct rota_piece){ offset, ROTA_LESSER(exchange->piece_bytes,
							exchange->block_bytes - offset) };
}

/* Where the block for @rank starts in an input. */
static inline size_t rota_block_for(const struct rota_exchange *exchange, unsigned rank)
{
	return exchange->def->scatters ? rank * exchange->block_bytes : 0;
}

static inline size_t rota_element_count(const struct rota_exchange *exchange, size_t size_bytes)
{
	return size_bytes >> __builtin_ctz(rota_dtype_sizes[exchange->spec->dtype]);
}

/* Whether each host reduces its own members' inputs first. */
static inline bool rota_exchange_has_subtotals(const struct rota_exchange *exchange)
{
	return exchange->clique->teams.are_hosts && exchange->spec && exchange->def->reduces &&
	       rota_has_subtotals(exchange->spec->dtype,
				  rota_reduction_in(exchange->envelope.flags));
}

/* The size of a subtotal of inputs of @size_bytes. */
static inline size_t rota_subtotal_bytes(const struct rota_exchange *exchange, size_t size_bytes)
{
	return rota_element_count(exchange, size_bytes) *
	       rota_dtype_sizes[rota_subtotal_dtype(exchange->spec->dtype)];
}

static inline void rota_exchange_enter(struct rota_exchange *exchange,
				       enum rota_exchange_stage stage)
{
	exchange->stage = stage;
	exchange->heard = 0;
}

static inline const struct rota_envelope *rota_exchange_address(struct rota_exchange *exchange,
								unsigned peer)
{
	if (exchange->targets)
		exchange->envelope.target = exchange->targets[peer];
	return &exchange->envelope;
}

/* Sends the description with a copy of some bytes, or the refusal. */
static ROTA_ALWAYS_INLINE int rota_exchange_send(struct rota_exchange *exchange, unsigned peer,
						 const void *data, size_t size_bytes,
						 struct rota_error *err)
{
	struct rota_link *link = exchange->clique->links[peer];
	const struct rota_envelope *envelope = rota_exchange_address(exchange, peer);

	if (rota_likely(exchange->spec))
		return rota_link_send_bytes(link, envelope, exchange->spec, data, size_bytes, err);
	if (exchange->refusal)
		return rota_link_send_error(link, *envelope, exchange->refusal, err);
	return rota_link_send_copy(link, envelope, NULL, err);
}

static inline void rota_exchange_drop(struct rota_exchange *exchange, unsigned peer)
{
	rota_value_drop(rota_value_dequeue(&exchange->inboxes[peer]));
}

/* exchange.c */

struct rota_route rota_route_of(const struct rota_exchange *exchange, unsigned rank);

/* Says how the first message from @peer differs, if it does. This member has no refusal. */
int rota_exchange_compare(const struct rota_exchange *exchange, unsigned peer,
			  struct rota_error *err);

/* Explains a first message from @peer that is not what was agreed. */
ROTA_COLD int rota_exchange_fail_unexpected(const struct rota_exchange *exchange, unsigned peer,
					    struct rota_error *err);

/* Reduces @size_bytes of the inputs of this member's team. */
void rota_exchange_subtotal(const struct rota_exchange *exchange, void *out,
			    const void *const *inputs, size_t size_bytes);

/* Makes @size_bytes of the result, from each team's subtotal. */
void rota_exchange_total(const struct rota_exchange *exchange, void *out,
			 const void *const *subtotals, size_t size_bytes);

/* Cuts a block into rounds of equal pieces. */
void rota_exchange_plan_pieces(struct rota_exchange *exchange, unsigned pieces_per_round);

/* Chooses a method, and sends its first round. */
int rota_exchange_begin_rounds(struct rota_exchange *exchange, struct rota_error *err);

/* The methods. Each advance does one stage, for which every message is here. */

int rota_relay_begin(struct rota_exchange *exchange, struct rota_error *err);
int rota_relay_advance(struct rota_exchange *exchange, struct rota_error *err);
bool rota_relay_needs(const struct rota_exchange *exchange, unsigned rank);

int rota_direct_begin(struct rota_exchange *exchange, struct rota_error *err);
int rota_direct_advance(struct rota_exchange *exchange, struct rota_error *err);
bool rota_direct_needs(const struct rota_exchange *exchange, unsigned rank);

/* Makes a piece of the output of the member with @route, from each source's that is not NULL. */
void rota_direct_assemble(const struct rota_exchange *exchange, struct rota_route route,
			  const void *const *sources, char *out, struct rota_piece piece);

int rota_split_begin(struct rota_exchange *exchange, struct rota_error *err);
int rota_split_advance(struct rota_exchange *exchange, struct rota_error *err);
bool rota_split_needs(const struct rota_exchange *exchange, unsigned rank);

void rota_tiers_begin(struct rota_exchange *exchange);
int rota_tiers_advance(struct rota_exchange *exchange, struct rota_error *err);
bool rota_tiers_needs(const struct rota_exchange *exchange, unsigned rank);

#endif
