/*
 * All-reduce over links, for workers and ranks alike. It never waits: its user puts what arrives
 * in the inboxes, and calls it again.
 *
 * Every rank first sends one message to every other, which describes the whole operation, so all
 * of them notice a disagreement and none is left with a message that it does not expect.
 *
 * A small tensor is that message. A large one goes in rounds, with a piece for each rank: the
 * others lend it their copies of its piece, and it writes the result over them and gives them
 * back. Each line of a copy thus crosses between two caches once each way.
 */
#ifndef ROTA_COLLECTIVE_ALL_REDUCE_H
#define ROTA_COLLECTIVE_ALL_REDUCE_H

#include "base/spec.h"
#include "ops/reduce.h"
#include "transport/link.h"

struct rota_clique {
	unsigned size;
	unsigned rank;
	struct rota_link **links; /* by rank; NULL at its own */
	struct rota_store *store;
	const struct rota_board *board;
	struct rota_device_clique *on_device; /* for GPUs, which reduce without the links */
};

struct rota_all_reduce {
	/* The user sets these. */
	const struct rota_clique *clique;
	struct rota_value_queue *inboxes; /* by rank */
	struct rota_envelope envelope;	  /* for what it sends, with the reduction in its flags */
	const uint32_t *targets;	  /* by rank, or NULL */
	const struct rota_tensor *in;	  /* NULL if it is dead, or there is a refusal */
	void *out;			  /* may be the input's data */
	const struct rota_error *refusal; /* why this rank cannot take part, or NULL */
	/* The rest is its own. */
	rota_reduce_fn *reduce;
	size_t piece_bytes;
	size_t rounds; /* 0 for a small tensor */
	size_t sent, reduced, gathered;
	struct rota_value_queue spare_pieces;
	bool agreed;
	bool done;
};

static inline uint8_t rota_reduction_flags(enum rota_reduction reduction)
{
	return (uint8_t)(reduction << ROTA_FLAG_REDUCTION_SHIFT);
}

struct rota_share_text {
	char text[sizeof(struct rota_spec_text) + 32];
};

/* What one rank brings, such as "the sum of float32[2]". Without a type it is dead. */
struct rota_share_text rota_share_text(const struct rota_envelope *envelope,
				       const struct rota_spec *spec);

/* Sends the first messages. After a failure the ranks are out of step. */
int rota_all_reduce_begin(struct rota_all_reduce *op, struct rota_error *err);

/*
 * Does what the inboxes allow. A failure that sets op->done is one that every rank has, and
 * leaves them in step.
 */
int rota_all_reduce_advance(struct rota_all_reduce *op, struct rota_error *err);

/* Whether it is done or not. The inboxes stay as they are. */
static inline void rota_all_reduce_end(struct rota_all_reduce *op)
{
	rota_value_queue_clear(&op->spare_pieces);
}

#endif
