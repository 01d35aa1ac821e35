/*
 * Three members with a link between each two, and no supervisor. Any process can act for any of
 * them. Nothing here waits, and every message is checked to be whole and the next in order.
 */
#ifndef ROTA_TESTS_SHM_TRIO_H
#define ROTA_TESTS_SHM_TRIO_H

#include "transport/link.h"

enum role {
	VICTIM,
	SURVIVOR,
	BYSTANDER,
	ROLES
};

enum {
	TRIO_RING_SLOTS = 20,
	SMALL_BYTES = 200, /* inline, over several cache lines */
	LARGE_BYTES = 1000,
};

struct member {
	struct rota_identity self;
	struct rota_store store;
	struct rota_outbox outbox;
	struct rota_link *links[ROLES]; /* NULL for itself */
	uint32_t sleeps;
	bool asleep;
	uint64_t sent[ROLES];
	uint64_t received[ROLES];
};

extern struct member trio[ROLES];

void trio_open(void);
void trio_close(void);

/* Sends @count messages and rings. */
void trio_send(enum role from, enum role to, unsigned count, size_t size_bytes);

/* Takes and drops up to @limit messages, and says how many there were. */
unsigned trio_receive(enum role to, enum role from, unsigned limit);

/* Arms its doorbell and looks at its rings. It is then asleep, or has found a message. */
void trio_doze(enum role role);

/* Asserts that it has been woken if it sleeps with a message unread. Then it reads them all. */
void trio_catch_up(enum role role);

/* Returns the blocks that it has kept, and takes back those that were returned to it. */
void trio_settle(enum role role);

#endif
