/*
 * Finding workers that are stuck. A few times within the limit, the supervisor compares each one's
 * pulse with what it was, and wakes those whose loop has not turned, so that an idle one answers.
 *
 * Only time in which the supervisor was itself running counts. If it was stopped or frozen, the
 * workers may have been too.
 */
#include <stdio.h>

#include "base/clock.h"
#include "base/error.h"
#include "supervisor/supervisor.h"

#define LEAST_LATENESS_NS (50 * ROTA_MS)
#define TIME_TO_START_NS (600 * ROTA_SECOND) /* beyond the limit: it may have a model to load */

enum {
	LOOKS_PER_LIMIT = 16,
	/* What may be waiting for another worker gets longer, so that the one at fault goes first.
	 */
	LIMITS_FOR_WAITING = 2,
};

struct look {
	struct rota_supervisor *supervisor;
	struct rota_worker *worker;
	const struct rota_pulse *pulse;
	int64_t passed_ns;
	int64_t limit_ns;
};

/* A @sign of 0 means that nothing is expected. */
static bool is_silent(const struct look *look, struct rota_silence *silence, uint64_t sign,
		      int64_t limit_ns)
{
	silence->lasted_ns =
		sign && sign == silence->sign ? silence->lasted_ns + look->passed_ns : 0;
	silence->sign = sign;
	return silence->lasted_ns > limit_ns;
}

static void condemn(const struct look *look, int64_t limit_ns, const char *symptom,
		    const char *preposition, rota_position position)
{
	const struct rota_board *board = look->supervisor->board;
	const uint32_t seat = look->worker->member->seat;
	const struct rota_position_text place =
		rota_position_text(position, look->supervisor->plans, board->devices[seat]);
	struct rota_error cause;

	rota_error_set(&cause, ROTA_UNAVAILABLE, "%s %s for %g s%s%s, and was killed",
		       rota_seat_text(board, seat).text, symptom, (double)limit_ns / ROTA_SECOND,
		       *place.text ? preposition : "", place.text);
	rota_worker_lose(look->worker, &cause);
}

static void look_at_start(const struct look *look)
{
	struct rota_worker *worker = look->worker;
	const int64_t start_limit_ns = look->limit_ns + TIME_TO_START_NS;

	if (is_silent(look, &worker->stop, rota_child_is_stopped(&worker->child), look->limit_ns))
		condemn(look, look->limit_ns, "was stopped in its start", "", 0);
	else if (is_silent(look, &worker->loop, UINT64_MAX, start_limit_ns))
		condemn(look, start_limit_ns, "was starting", "", 0);
}

/* While an abort is under way, the device may be waiting for it. */
static void look_at_device(const struct look *look)
{
	const struct rota_pulse *pulse = look->pulse;
	const uint64_t abort = rota_pulse_get(pulse, awaited_abort);
	const uint64_t mark = abort ? 0 : rota_pulse_get(pulse, awaited_mark);
	const int64_t long_limit_ns = LIMITS_FOR_WAITING * look->limit_ns;
	const int64_t limit_ns =
		rota_pulse_get(pulse, device_in_collective) ? long_limit_ns : look->limit_ns;

	if (is_silent(look, &look->worker->abort, abort, long_limit_ns))
		condemn(look, long_limit_ns, "was aborting a clique", "", 0);
	else if (is_silent(look, &look->worker->device, mark, limit_ns))
		condemn(look, limit_ns, "had its GPU stuck", " at ",
			rota_pulse_get(pulse, device_position));
}

static void look_at_work(const struct look *look)
{
	struct rota_worker *worker = look->worker;
	const struct rota_pulse *pulse = look->pulse;

	if (is_silent(look, &worker->loop, rota_pulse_get(pulse, turns) + 1, look->limit_ns))
		condemn(look, look->limit_ns,
			rota_child_is_stopped(&worker->child) ? "was stopped" : "was stuck",
			rota_pulse_get(pulse, is_running_nodes) ? " at " : " after ",
			rota_pulse_get(pulse, position));
	else if (worker->loop.lasted_ns)
		rota_member_nudge(worker->member);
	if (!worker->is_lost)
		look_at_device(look);
}

static int64_t period_of(const struct rota_recovery *recovery)
{
	return recovery->policy.stuck_limit_ns / LOOKS_PER_LIMIT;
}

static void look_at_all(struct rota_timer *timer)
{
	struct rota_supervisor *supervisor =
		rota_container_of(timer, struct rota_supervisor, recovery.watchdog);
	struct rota_recovery *recovery = &supervisor->recovery;
	const int64_t period_ns = period_of(recovery),
		      gap_ns = rota_now_ns() - recovery->watched_ns;
	struct look look = {
		.supervisor = supervisor,
		.passed_ns = gap_ns - period_ns > LEAST_LATENESS_NS ? 0 : period_ns,
		.limit_ns = recovery->policy.stuck_limit_ns,
	};
	struct rota_error err;

	for (uint32_t seat = 0; seat < supervisor->board->device_count; seat++) {
		look.worker = recovery->posts[seat].worker;
		look.pulse = &supervisor->board->workers[seat].pulse;
		if (look.worker && !look.worker->is_lost)
			(look.worker->is_ready ? look_at_work : look_at_start)(&look);
	}
	if (rota_watchdog_start(supervisor, &err))
		rota_supervisor_fail(supervisor, &err);
}

int rota_watchdog_start(struct rota_supervisor *supervisor, struct rota_error *err)
{
	struct rota_recovery *recovery = &supervisor->recovery;

	if (recovery->policy.stuck_limit_ns == ROTA_NEVER)
		return ROTA_OK;
	recovery->watched_ns = rota_now_ns();
	recovery->watchdog.expired = look_at_all;
	return rota_reactor_set_timer(supervisor->reactor, &recovery->watchdog,
				      recovery->watched_ns + period_of(recovery), err);
}
