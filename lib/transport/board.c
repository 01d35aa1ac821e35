#include "transport/board.h"

#include <stdio.h>

#include "base/error.h"

int rota_board_create(int *fd, struct rota_board **out, struct rota_error *err)
{
	const struct rota_segment_header header = {
		.magic = ROTA_BOARD_MAGIC,
		.version = ROTA_LAYOUT_VERSION,
		.size_bytes = sizeof(struct rota_board),
	};

	*fd = rota_segment_create_whole("rota-board", header, (void **)out);
	if (*fd < 0)
		return rota_fail_errno(err, -*fd, "cannot reserve %zu bytes of shared memory",
				       sizeof(struct rota_board));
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

	while (seat < board->device_count && (board->devices[seat].type != device.type ||
					      board->devices[seat].index != device.index))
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
