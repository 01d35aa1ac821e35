#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "onlooker/reading.h"

static bool is_of_this_release(struct rota_window window)
{
	const struct rota_segment_header *header = window.base;

	return window.size_bytes == sizeof(struct rota_board) &&
	       header->magic == ROTA_BOARD_MAGIC && header->version == ROTA_LAYOUT_VERSION;
}

/* The supervisor fills in the header once it has the memory, and seats_used after the rest. */
static bool is_being_made(struct rota_window window)
{
	const struct rota_board *board = window.base;

	return window.size_bytes < sizeof(board->header) || !board->header.magic ||
	       (is_of_this_release(window) && !atomic_load(&board->seats_used));
}

int rota_board_look_at(pid_t supervisor, struct rota_window *out, struct rota_error *err)
{
	const int fd = rota_process_find_segment(supervisor, "rota-board");

	*out = rota_window_open(fd, 0, 0);
	if (fd >= 0)
		close(fd);
	else if (fd != -ENOENT && rota_process_state_of(supervisor) != ROTA_PROCESS_GONE)
		return rota_fail_errno(err, -fd, "cannot open its memory through /proc/%d/fd",
				       supervisor);
	if (is_being_made(*out))
		return rota_fail(err, ROTA_NOT_FOUND, "it is not running");
	if (!is_of_this_release(*out))
		return rota_fail(err, ROTA_FAILED_PRECONDITION,
				 "it is not of this release of rota, %s; run /proc/%d/exe status",
				 rota_version(), supervisor);
	if (!rota_process_shares_pids(supervisor))
		return rota_fail(err, ROTA_FAILED_PRECONDITION,
				 "it is in another PID namespace; run rota status there");
	return ROTA_OK;
}

static void read_hosts(const struct rota_board *board, struct rota_snapshot *snapshot)
{
	const uint32_t count = board->hosts.count;

	snapshot->host_count = ROTA_LESSER(count, ROTA_MAX_HOSTS);
	snapshot->host = board->hosts.index;
	for (unsigned host = 0; host < snapshot->host_count; host++)
		memcpy(snapshot->host_names[host], board->host_names[host],
		       ROTA_HOST_NAME_BYTES - 1);
}

static bool read_job(struct rota_reading *reading)
{
	const struct rota_board *board = reading->board;
	struct rota_snapshot *snapshot = reading->snapshot;
	const uint32_t graphs = board->graph_count, devices = board->device_count;
	const uint32_t seats = atomic_load(&board->seats_used);

	snapshot->supervisor_is_stopped =
		rota_process_state_of(snapshot->job.supervisor) == ROTA_PROCESS_STOPPED;
	snapshot->has_ranks = board->has_ranks;
	snapshot->graph_count = snapshot->has_ranks ? 0 : ROTA_LESSER(graphs, ROTA_MAX_GRAPHS);
	snapshot->device_count = ROTA_LESSER(devices, ROTA_MAX_DEVICES);
	snapshot->seat_count =
		ROTA_GREATER(ROTA_LESSER(seats, ROTA_MAX_SEATS), snapshot->device_count);
	read_hosts(board, snapshot);
	(void)rota_board_failure(board, &snapshot->failure);
	snapshot->members = calloc(snapshot->seat_count + 1, sizeof(snapshot->members[0]));
	if (!snapshot->members)
		return false;
	for (unsigned seat = 0; seat < snapshot->device_count; seat++) {
		const struct rota_device_id device = board->devices[seat];

		snapshot->members[seat].device =
			(struct rota_device_id){ device.type == ROTA_DEVICE_GPU ? ROTA_DEVICE_GPU
										: ROTA_DEVICE_CPU,
						 device.index, device.host % ROTA_MAX_HOSTS };
		snapshot->members[seat].host = board->hosts.of_devices[seat];
	}
	return true;
}

static bool fill_in(struct rota_snapshot *snapshot, const struct rota_board *board)
{
	struct rota_reading reading = { .snapshot = snapshot, .board = board };
	bool done = read_job(&reading) && rota_reading_add_graphs(&reading);

	if (done) {
		rota_reading_add_members(&reading);
		done = rota_reading_add_waits(&reading);
	}
	for (size_t i = 0; i < ROTA_COUNT(reading.plans); i++)
		rota_window_close(reading.plans[i]);
	for (size_t i = 0; i < ROTA_COUNT(reading.bulletins); i++)
		rota_window_close(reading.bulletins[i]);
	return done;
}

int rota_snapshot_take(const struct rota_job_address *job, struct rota_snapshot **out,
		       struct rota_error *err)
{
	struct rota_snapshot *snapshot = calloc(1, sizeof(*snapshot));
	struct rota_window board;

	if (!snapshot)
		return rota_fail_memory(err);
	snapshot->job = *job;

	int rc = rota_board_look_at(job->supervisor, &board, err);

	if (!rc && !fill_in(snapshot, board.base))
		rc = rota_fail_memory(err);
	rota_window_close(board);
	if (rc)
		rota_snapshot_free(snapshot);
	else
		*out = snapshot;
	return rc;
}

void rota_snapshot_free(struct rota_snapshot *snapshot)
{
	if (!snapshot)
		return;
	for (unsigned seat = 0; snapshot->members && seat < snapshot->seat_count; seat++)
		free(snapshot->members[seat].waits.items);
	free(snapshot->members);
	free(snapshot->cliques.items);
	free(snapshot);
}
