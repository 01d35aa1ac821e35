#include "transport/board.h"

#include <stdio.h>
#include <unistd.h>

#include "base/error.h"

/* Ranks touch only their own failures and seats. The rest would take a tenth of a launch. */
static int reserve(int fd, unsigned rank_count)
{
	const size_t supervisors = offsetof(struct rota_board, failures[ROTA_BOARD_SUPERVISOR]);
	const size_t failures_end =
		offsetof(struct rota_board, failures) + rank_count * sizeof(struct rota_error);
	const size_t seats_end =
		offsetof(struct rota_board, seats) + rank_count * sizeof(struct rota_seat);

	if (!rank_count)
		return rota_segment_reserve(fd, 0, sizeof(struct rota_board));

	int rc = rota_segment_reserve(fd, sizeof(struct rota_board) - 1, 1); /* for its size */

	if (!rc)
		rc = rota_segment_reserve(fd, 0, failures_end);
	return rc ? rc : rota_segment_reserve(fd, supervisors, seats_end - supervisors);
}

int rota_board_create(unsigned rank_count, int *fd, struct rota_board **out, struct rota_error *err)
{
	const int segment = rota_segment_create("rota-board");
	int rc = segment < 0 ? segment : reserve(segment, rank_count);

	if (!rc)
		rc = rota_segment_map(segment, 0, sizeof(**out), true, (void **)out);
	if (rc && segment >= 0)
		close(segment);
	if (rc)
		return rota_fail_errno(err, -rc, "cannot reserve %zu bytes of shared memory",
				       sizeof(**out));
	(*out)->header = (struct rota_segment_header){
		.magic = ROTA_BOARD_MAGIC,
		.version = ROTA_LAYOUT_VERSION,
		.size_bytes = sizeof(**out),
	};
	*fd = segment;
	return ROTA_OK;
}

int rota_board_map(int fd, struct rota_board **out, struct rota_error *err)
{
	int rc = rota_segment_map_whole(fd, ROTA_BOARD_MAGIC, ROTA_LAYOUT_VERSION, true,
					(void **)out);

	return rc ? rota_fail_errno(err, -rc, "cannot map the job's shared memory") : ROTA_OK;
}

void rota_board_fail(struct rota_board *board, unsigned author, const struct rota_error *failure)
{
	uint32_t nobody = 0;

	if (atomic_load(&board->failure_plus_one))
		return;
	/* Written whole before it can win, so an author that dies here blocks no other. */
	rota_error_set(&board->failures[author], (int)failure->code, "%s", failure->message);
	atomic_compare_exchange_strong(&board->failure_plus_one, &nobody, author + 1);
}

int rota_board_failure(const struct rota_board *board, struct rota_error *err)
{
	uint32_t author = atomic_load(&board->failure_plus_one) - 1;

	if (author > ROTA_BOARD_SUPERVISOR)
		return ROTA_OK;
	return rota_fail(err, rota_never_ok(board->failures[author].code), "%.*s",
			 ROTA_MESSAGE_BYTES - 1, board->failures[author].message);
}

unsigned rota_board_find(const struct rota_board *board, struct rota_device_id device)
{
	unsigned seat = 0;

	while (seat < board->device_count && !rota_devices_equal(board->devices[seat], device))
		seat++;
	return seat;
}

bool rota_board_talks(const struct rota_board *board, unsigned seat, unsigned other)
{
	if (seat >= board->device_count || other >= board->device_count)
		return seat < board->device_count || other < board->device_count;
	if (board->has_ranks)
		return seat != other;
	return rota_device_set_has(&board->workers[seat].talks, other);
}

struct rota_seat_text rota_seat_text(const struct rota_board *board, unsigned seat)
{
	struct rota_seat_text out;

	if (seat >= board->device_count)
		snprintf(out.text, sizeof(out.text), "client %d",
			 atomic_load(&board->seats[seat].pid));
	else if (board->has_ranks)
		snprintf(out.text, sizeof(out.text), "rank %u", seat);
	else
		snprintf(out.text, sizeof(out.text), "worker %s",
			 rota_device_text(board->devices[seat]).text);
	return out;
}

struct rota_host_text rota_host_text(const struct rota_board *board, unsigned host)
{
	struct rota_host_text out;

	snprintf(out.text, sizeof(out.text), "host %u (%.*s)", host, ROTA_HOST_NAME_BYTES - 1,
		 board->host_names[host]);
	return out;
}
