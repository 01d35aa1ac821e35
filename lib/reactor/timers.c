#include "reactor/timers.h"

static struct rota_timer *at(const struct rota_timers *timers, size_t position)
{
	return timers->heap.items[position - 1];
}

static void put(struct rota_timers *timers, size_t position, struct rota_timer *timer)
{
	timers->heap.items[position - 1] = timer;
	timer->position = (uint32_t)position;
}

/* Fills the hole at @position with @timer, moving the hole up or down to where that belongs. */
static void settle(struct rota_timers *timers, size_t position, struct rota_timer *timer)
{
	size_t count = timers->heap.count;

	while (position > 1 && timer->deadline_ns < at(timers, position / 2)->deadline_ns) {
		put(timers, position, at(timers, position / 2));
		position /= 2;
	}
	for (size_t child = 2 * position; child <= count; child = 2 * position) {
		if (child < count &&
		    at(timers, child + 1)->deadline_ns < at(timers, child)->deadline_ns)
			child++;
		if (timer->deadline_ns <= at(timers, child)->deadline_ns)
			break;
		put(timers, position, at(timers, child));
		position = child;
	}
	put(timers, position, timer);
}

static bool is_set(const struct rota_timers *timers, const struct rota_timer *timer)
{
	return timer->position > 0 && timer->position <= timers->heap.count &&
	       at(timers, timer->position) == timer;
}

bool rota_timers_set(struct rota_timers *timers, struct rota_timer *timer, int64_t deadline_ns)
{
	if (!is_set(timers, timer)) {
		if (!rota_array_push(&timers->heap, timer))
			return false;
		timer->position = (uint32_t)timers->heap.count;
	}
	timer->deadline_ns = deadline_ns;
	settle(timers, timer->position, timer);
	return true;
}

void rota_timers_cancel(struct rota_timers *timers, struct rota_timer *timer)
{
	struct rota_timer *last;

	if (!is_set(timers, timer))
		return;
	last = at(timers, timers->heap.count);
	timers->heap.count--;
	if (last != timer)
		settle(timers, timer->position, last);
	timer->position = 0;
}

bool rota_timers_expire(struct rota_timers *timers, int64_t now_ns)
{
	/* Bounded, since a callback may set its timer to a time that has passed. */
	size_t limit = timers->heap.count;
	size_t fired = 0;

	for (; fired < limit && rota_timers_earliest_ns(timers) <= now_ns; fired++) {
		struct rota_timer *timer = at(timers, 1);

		rota_timers_cancel(timers, timer);
		timer->expired(timer);
	}
	return fired > 0;
}
