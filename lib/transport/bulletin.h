/*
 * A member's bulletin: what it waits for, and how far it has got on each link. It is for
 * onlookers such as rota status; no other member reads it.
 *
 * The member writes an edition before it sleeps, and a few times a second while it is busy. The
 * bulletin lies in the member's memory, in the page of its own seat, which no link uses.
 */
#ifndef ROTA_TRANSPORT_BULLETIN_H
#define ROTA_TRANSPORT_BULLETIN_H

#include "transport/board.h"
#include "transport/message.h"

struct rota_endpoint;

enum {
	ROTA_BULLETIN_WAITS = 32,
	ROTA_BULLETIN_LOOPS = 4,
	ROTA_BULLETIN_KEY_BYTES = 256,
	ROTA_BULLETIN_REFRESH_MS = 100,
};

enum rota_wait_kind {
	/* A worker's, in a step. */
	ROTA_AWAITS_VALUE,
	ROTA_AWAITS_COLLECTIVE,
	ROTA_AWAITS_VOTES,  /* on a GPU collective; it cannot know who has voted */
	ROTA_AWAITS_CREDIT, /* to begin an iteration */
	ROTA_AWAITS_READER, /* of a stream */
	ROTA_AWAITS_DEVICE,
	ROTA_AWAITS_STAGE,
	/* A client's. */
	ROTA_AWAITS_ANSWER,
	/* A rank's. */
	ROTA_AWAITS_CALL,
	ROTA_AWAITS_KEY,
	ROTA_AWAITS_END,
};

struct rota_iteration_record {
	uint64_t number;
	uint32_t loop; /* its name, in the plan's text */
	uint32_t unused;
};

struct rota_wait_record {
	/* These three tell one wait from another. */
	uint32_t kind;		       /* enum rota_wait_kind */
	uint64_t number;	       /* of a node, a group's call, or a rank's receive */
	struct rota_envelope envelope; /* the plan, step and tag; or the call */
	int64_t since_ns;	       /* when an edition first had it */
	struct rota_device_set awaited;
	uint8_t awaits_client; /* the step's */
	uint8_t in_background; /* no caller is blocked on it */
	uint8_t loop_count;
	union {
		struct rota_iteration_record loops[ROTA_BULLETIN_LOOPS]; /* innermost first */
		struct {
			struct rota_device_set group;
			struct rota_spec spec;
		} call;
		char key[ROTA_BULLETIN_KEY_BYTES];
	};
};

struct rota_edition {
	int64_t written_ns;
	uint32_t steps; /* in progress; or a client's requests, or a rank's collectives */
	uint32_t ready_steps;
	uint32_t wait_count;
	uint8_t has_more_waits;
	uint8_t in_background; /* only a progress thread is in rota */
	struct rota_wait_record waits[ROTA_BULLETIN_WAITS];
};

/* The positions of a link's rings of messages. */
struct rota_tally {
	_Atomic uint32_t peer_incarnation;
	_Atomic uint32_t written;
	_Atomic uint32_t read;
};

/*
 * The collective that a rank last worked on, for the supervisor to read if the rank dies. Unlike an
 * edition it is never out of date: it costs a few stores to a line that nobody else touches.
 */
struct rota_call_record {
	uint64_t number; /* in its group, from 1; 0 if there has been none */
	uint64_t root;	 /* or the digest of a permutation */
	int64_t count;
	uint16_t dtype;
	uint16_t flags; /* of its envelope */
	uint16_t group_size;
	uint16_t is_running;
};

struct rota_bulletin {
	_Atomic uint32_t incarnation;
	_Atomic uint32_t edition_count;
	_Atomic uint32_t is_current; /* it has not woken since the last edition */
	struct rota_edition
		editions[2]; /* written in turn, so that no reader waits for the writer */
	struct rota_tally tallies[ROTA_MAX_SEATS];
	alignas(ROTA_SHM_APART) struct rota_call_record last_call;
};

_Static_assert(sizeof(struct rota_bulletin) <= ROTA_SHM_PAGE_BYTES, "a bulletin fits in its page");

/* The member's side. */
struct rota_publisher {
	struct rota_bulletin *bulletin;
	int64_t written_ns;
	int64_t rests_until_ns; /* after an edition that took long to write */
};

static inline uint64_t rota_bulletin_offset(unsigned seat)
{
	return seat * ROTA_SHM_PAGE_BYTES;
}

/* Once the endpoint has a seat. */
int rota_bulletin_open(struct rota_endpoint *endpoint, struct rota_error *err);

/* Writes an edition, or brings *@wake_ns forward to when it will. */
void rota_bulletin_before_sleep(struct rota_endpoint *endpoint, int64_t *wake_ns);
void rota_bulletin_after_sleep(struct rota_endpoint *endpoint);

/* For a member that is busy to call now and then. Writes an edition if the last is old. */
void rota_bulletin_refresh(struct rota_endpoint *endpoint);

/* Another wait, with all else zeroed. NULL if the edition is full. */
struct rota_wait_record *rota_edition_add(struct rota_edition *edition, enum rota_wait_kind kind,
					  uint64_t number);

/* For an onlooker, who must still check the copy. False if it got no whole one in a few tries. */
bool rota_bulletin_read(const struct rota_bulletin *bulletin, struct rota_edition *out,
			bool *is_current);

#endif
