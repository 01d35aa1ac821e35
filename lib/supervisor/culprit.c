/*
 * Which launched rank failed first. That need not be the first to be reaped: its peers fail as soon
 * as it stops answering, and may exit while it is still printing a traceback or freeing memory.
 */
#include <inttypes.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "collective/kinds.h"
#include "supervisor/hosts.h"
#include "transport/bulletin.h"

static bool has_aborted(const struct rota_supervisor *supervisor, uint32_t seat)
{
	return atomic_load(&supervisor->board->failure_plus_one) == seat + 1;
}

/* The earliest that its peers can have missed it. */
static int64_t departure_ns(const struct rota_supervisor *supervisor, uint32_t seat)
{
	const int64_t left_ns = atomic_load(&supervisor->board->seats[seat].left_ns);

	if (has_aborted(supervisor, seat))
		return 0;
	return left_ns ?: supervisor->ranks.processes[seat].gone_ns ?: ROTA_NEVER;
}

/* Of ranks that talk by other means, only this is known: losing a peer is seldom a crash. */
static bool precedes(const struct rota_supervisor *supervisor, uint32_t seat, int status,
		     uint32_t other)
{
	const bool crashed = WIFSIGNALED(status);

	if (!supervisor->assembled &&
	    crashed != WIFSIGNALED(supervisor->ranks.processes[other].status))
		return crashed;
	return departure_ns(supervisor, seat) < departure_ns(supervisor, other);
}

uint32_t rota_culprit_find(const struct rota_supervisor *supervisor)
{
	uint32_t culprit = ROTA_ANY_SEAT;

	for (uint32_t seat = 0; seat < supervisor->board->device_count; seat++) {
		const int status = supervisor->ranks.processes[seat].status;

		if (status &&
		    (culprit == ROTA_ANY_SEAT || precedes(supervisor, seat, status, culprit)))
			culprit = seat;
	}
	return culprit;
}

bool rota_culprit_is_in_doubt(const struct rota_supervisor *supervisor, uint32_t culprit)
{
	for (uint32_t seat = 0; seat < supervisor->board->device_count; seat++) {
		const struct rota_rank_process *rank = &supervisor->ranks.processes[seat];

		if (rank->runs_afar && precedes(supervisor, seat, 0, culprit))
			return true;
		if (rank->child.pid &&
		    precedes(supervisor, seat, rota_child_peek_status(&rank->child), culprit))
			return true;
	}
	return false;
}

/* False if it has begun none. */
static bool read_last_call(const struct rota_member *member, struct rota_call_record *out)
{
	return member &&
	       pread(member->fds.items[0], out, sizeof(*out),
		     (off_t)(rota_bulletin_offset(member->seat) +
			     offsetof(struct rota_bulletin, last_call))) == sizeof(*out) &&
	       out->number;
}

static void print_last_call(const struct rota_member *member, char *text, size_t size_bytes)
{
	struct rota_call_record call;

	if (!read_last_call(member, &call))
		return;

	const struct rota_envelope envelope = { .flags = (uint8_t)call.flags,
						.call.route = call.root };
	/* A barrier has no type, which would read as a dead value. */
	const struct rota_spec spec = { rota_dtype_valid(call.dtype) ? call.dtype : ROTA_UINT8,
					1,
					{ call.count } };

	snprintf(text, size_bytes, " %s %s, call %" PRIu64 " of a group of %u",
		 call.is_running ? "in" : "after", rota_call_text(&envelope, &spec).text,
		 call.number, call.group_size);
}

void rota_culprit_describe(const struct rota_supervisor *supervisor, uint32_t culprit,
			   struct rota_error *out)
{
	const struct rota_board *board = supervisor->board;
	const struct rota_launch *launch = supervisor->ranks.launch;
	char name[sizeof(struct rota_host_text) + 48],
		place[sizeof(struct rota_share_text) + 64] = "";
	struct rota_error end, cause = { 0 };

	if (rota_board_is_far(board, culprit)) {
		*out = supervisor->federation->seats[culprit].cause;
		return;
	}
	snprintf(name, sizeof(name), "rank %u (pid %d)%s%s",
		 launch->first_rank + culprit % launch->rank_count,
		 atomic_load(&board->seats[culprit].launched_pid), board->hosts.count ? " on " : "",
		 board->hosts.count ? rota_host_text(board, board->hosts.index).text : "");
	rota_child_describe_end(name, supervisor->ranks.processes[culprit].status, &end);
	print_last_call(supervisor->seated[culprit], place, sizeof(place));
	if (has_aborted(supervisor, culprit) && rota_board_failure(supervisor->board, &cause))
		rota_error_prefix(&cause, "; it had aborted the job: ");
	rota_error_set(out, (int)end.code, "%s%s%s", end.message, place, cause.message);
}
