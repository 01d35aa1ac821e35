/*
 * The one waiting policy: spin, yield or sleep.
 *
 * A member spins only while no other that is awake is on its CPU. If one is, it yields, since
 * that one may have the answer. It sleeps when its budget runs out, or at once if spinning would
 * only take time from others. The budget grows to cover waits that turn out short.
 */
#ifndef ROTA_TRANSPORT_WAITING_H
#define ROTA_TRANSPORT_WAITING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <rota/status.h>

#include "transport/guard.h"

struct rota_endpoint;

enum {
	ROTA_POLLS_PER_RELAX = 16 /* that take about as long as rota_relax() */
};

struct rota_waiter {
	size_t polls_between_pauses; /* 0 unless it had its CPU to itself at the last pause */
	struct rota_guard *guard;    /* NULL while there is one thread */
	const char *cold;	     /* the part of a block that is still to be warmed */
	size_t cold_bytes;
	bool has_callers; /* over sockets: they have no seats, and may be waiting for its CPU */
	bool may_move;	  /* to another of its CPUs: its thread is rota's, not the user's */
	int64_t settled_until_ns;
	int64_t budget_ns;
	int64_t contended_until_ns; /* something else has lately kept it off its CPU */
	int64_t contention_ns;	    /* how long that was last expected to go on */
	int64_t silent_since_ns;    /* or 0; see rota_endpoint_note_silence() */
	uint32_t next_seat;	    /* where to look for company */
	uint32_t sleeps;
	/* If set, each thread calls it before sleeping. It may bring the time to wake forward. */
	void (*before_sleep)(struct rota_endpoint *endpoint, int64_t *wake_ns);
};

/* One wait, which starts as ROTA_WAIT_UNTIL(deadline). */
struct rota_wait {
	int64_t deadline_ns;
	size_t polled;
	int64_t began_ns;
	int64_t paused_ns;
};

#define ROTA_WAIT_UNTIL(deadline) ((struct rota_wait){ .deadline_ns = (deadline) })

struct rota_spinning {
	bool allowed;
	char reason[96]; /* if it is not */
};

/* Whether a job of @process_count may spin at all, by $ROTA_WAIT and the cgroup's CPU quota. */
int rota_spinning_decide(unsigned process_count, struct rota_spinning *out, struct rota_error *err);

void rota_waiter_init(struct rota_waiter *waiter);

/* For rota_endpoint_go_on(). */
void rota_endpoint_warm(struct rota_endpoint *endpoint);
bool rota_endpoint_pause(struct rota_endpoint *endpoint, struct rota_wait *wait);

/*
 * For a caller that gives up without news. One that never gets as far as sleeping would not hear
 * that the supervisor has gone, so this has it attend now and then.
 */
void rota_endpoint_note_silence(struct rota_endpoint *endpoint, int64_t now_ns);

/* Makes threads that sleep on a guarded endpoint look again at what they wait for. */
void rota_endpoint_stir(struct rota_endpoint *endpoint);

#endif
