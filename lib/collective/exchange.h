/*
 * One collective over links, for workers and ranks alike. It never waits: its user puts what
 * arrives in the inboxes, and calls it again.
 *
 * It opens in a way that depends only on where the members are, with messages that describe the
 * whole operation. So all members notice a disagreement, and none is left with a message that it
 * does not expect. Members that are in teams go through leaders (relay.c); a few tell each other.
 *
 * Data rides on the opening if it can. The rest follows in rounds of pieces that stay in cache:
 * straight to whoever needs them (direct.c), or for a large reduction, to the one member that
 * reduces that part for all (split.c), or through one member of each host (tiers.c).
 */
#ifndef ROTA_COLLECTIVE_EXCHANGE_H
#define ROTA_COLLECTIVE_EXCHANGE_H

#include "collective/clique.h"
#include "collective/kinds.h"

#define ROTA_EVERY_RANK (ROTA_NO_RANK - 1)

/* Whose messages it needs next. */
enum rota_exchange_stage {
	ROTA_STAGE_OPENING,   /* everyone's */
	ROTA_STAGE_TEAM,      /* a leader, its team's */
	ROTA_STAGE_LEADERS,   /* a leader, the other leaders' */
	ROTA_STAGE_VERDICT,   /* its leader's */
	ROTA_STAGE_TIERS,     /* those that its next part needs */
	ROTA_STAGE_DIRECT,    /* its partners' */
	ROTA_STAGE_REDUCING,  /* everyone's, if it has a piece in this round */
	ROTA_STAGE_GATHERING, /* those of the members that have one */
	ROTA_STAGE_DONE,
};

/* Whom one member's data comes from and goes to: a rank, ROTA_EVERY_RANK or ROTA_NO_RANK. */
struct rota_route {
	uint32_t from;
	uint32_t to;
};

/* How far a member has got in tiers.c. */
struct rota_tier {
	size_t beat;
	unsigned phase;
	unsigned owner;
};

struct rota_exchange {
	/* The user sets these. */
	const struct rota_clique *clique;
	struct rota_value_queue *inboxes; /* by rank */
	struct rota_envelope
		envelope;	 /* with rota_collective_flags(); equal on all but for target */
	const uint32_t *targets; /* by rank, or NULL */
	const struct rota_spec *spec; /* equal on all; NULL if it is dead, or there is a refusal */
	const char *in;
	char *out;
	size_t block_bytes; /* 0 if there is no spec */
	uint32_t root;
	const uint32_t *destinations;
	const struct rota_error *refusal; /* why this member cannot take part, or NULL */
	/* The rest is its own. */
	const struct rota_collective_def *def;
	struct rota_route route;
	rota_reduce_fn *reduce;
	enum rota_exchange_stage stage;
	unsigned heard; /* it has all that this stage needs from lower ranks */
	bool splits;
	size_t piece_bytes;
	size_t rounds, sent, taken, gathered;
	/* Spare pieces; a leader's bundle, or its team's failure; or what it passes itself. */
	struct rota_value_queue held;
	struct rota_tier tier;
};

/* Sends the first messages. After a failure the members are out of step. */
int rota_exchange_begin(struct rota_exchange *exchange, struct rota_error *err);

/*
 * Does what the inboxes allow. A failure that leaves it done is one that every member has, and
 * leaves them in step.
 */
int rota_exchange_advance(struct rota_exchange *exchange, struct rota_error *err);

/* Whether it needs a message from @rank to get any further, be that here yet or not. */
bool rota_exchange_needs(const struct rota_exchange *exchange, unsigned rank);

/* The lowest rank that it waits for, after rota_exchange_advance() has left it unfinished. */
static inline unsigned rota_exchange_awaited(const struct rota_exchange *exchange)
{
	return exchange->heard;
}

/* The seats of all that it waits for. */
struct rota_device_set rota_exchange_awaited_seats(const struct rota_exchange *exchange);

static inline bool rota_exchange_is_done(const struct rota_exchange *exchange)
{
	return exchange->stage == ROTA_STAGE_DONE;
}

/* Whether it is done or not. The inboxes stay as they are. */
static inline void rota_exchange_end(struct rota_exchange *exchange)
{
	rota_value_queue_clear(&exchange->held);
}

#endif
