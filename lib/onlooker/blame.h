/* Following a snapshot's waits to the member that they all come down to. */
#ifndef ROTA_ONLOOKER_BLAME_H
#define ROTA_ONLOOKER_BLAME_H

#include "base/clock.h"
#include "onlooker/snapshot.h"

/* A shorter wait for a member that is running is taken for ordinary work. */
#define ROTA_LONG_WAIT_NS ROTA_SECOND

enum rota_blame_kind {
	ROTA_BLAME_NOBODY,
	ROTA_BLAME_HALTED,   /* the last of the chain cannot run: see its state */
	ROTA_BLAME_BUSY,     /* it can, and is doing something else */
	ROTA_BLAME_DEADLOCK, /* it is also earlier in the chain */
};

/* Each seat of the chain waits for the next. */
struct rota_blame {
	enum rota_blame_kind kind;
	int64_t lasted_ns; /* the wait of the first, if there is a second */
	unsigned length;
	uint16_t chain[ROTA_MAX_SEATS + 1];
};

void rota_snapshot_blame(const struct rota_snapshot *snapshot, struct rota_blame *out);

#endif
