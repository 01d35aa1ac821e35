/* The timers that are set, as a binary heap with the earliest first. */
#ifndef ROTA_REACTOR_TIMERS_H
#define ROTA_REACTOR_TIMERS_H

#include "base/array.h"
#include "base/clock.h"
#include "reactor/reactor.h"

/* A zeroed one is empty. A timer's position is its index plus one, or 0 when it is not set. */
struct rota_timers {
	ROTA_ARRAY(struct rota_timer *) heap;
};

/* False if memory ran out, which moving a timer never causes. */
bool rota_timers_set(struct rota_timers *timers, struct rota_timer *timer, int64_t deadline_ns);
void rota_timers_cancel(struct rota_timers *timers, struct rota_timer *timer);

/* Runs the timers that are due at @now_ns, and says whether there were any. */
bool rota_timers_expire(struct rota_timers *timers, int64_t now_ns);

static inline int64_t rota_timers_earliest_ns(const struct rota_timers *timers)
{
	return timers->heap.count ? timers->heap.items[0]->deadline_ns : ROTA_NEVER;
}

#endif
