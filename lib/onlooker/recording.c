#include "onlooker/recording.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "onlooker/reading.h"

#define MOST_DEFAULT_BYTES ((size_t)512 << 20) /* for the members that there are at the start */

enum {
	SPARE_LANES = 64 /* for members that come later */
};

static bool counter_is_trusted(void)
{
	FILE *file =
		fopen("/sys/devices/system/clocksource/clocksource0/current_clocksource", "re");
	char source[32] = "";

	if (file) {
		(void)!fgets(source, sizeof(source), file);
		fclose(file);
	}
	return !strcmp(source, "tsc\n") || !strcmp(source, "arch_sys_counter\n");
}

static struct rota_trace_instant now(const struct rota_recording *recording)
{
	return (struct rota_trace_instant){ rota_trace_ticks(recording->head->uses_counter),
					    rota_now_ns() };
}

/* An onlooker's descriptors are read-only. */
static int map_board(struct rota_recording *recording, struct rota_error *err)
{
	const pid_t supervisor = recording->job.supervisor;
	struct rota_window checked;
	char path[32];
	int rc = rota_board_look_at(supervisor, &checked, err);

	rota_window_close(checked);
	if (rc)
		return rc;

	const int found = rota_process_find_segment(supervisor, "rota-board");

	if (found < 0)
		return rota_fail(err, ROTA_NOT_FOUND, "it is not running");
	snprintf(path, sizeof(path), "/proc/self/fd/%d", found);

	const int fd = open(path, O_RDWR | O_CLOEXEC);

	rc = fd < 0 ? rota_fail_errno(err, errno, "cannot write to its board")
		    : rota_board_map(fd, &recording->board, err);
	if (fd >= 0)
		close(fd);
	close(found);
	return rc;
}

static int map_plans(struct rota_recording *recording, struct rota_error *err)
{
	const struct rota_board *board = recording->board;
	int rc = ROTA_OK;

	for (unsigned i = 0; !rc && i < ROTA_LESSER(board->graph_count, ROTA_MAX_GRAPHS); i++) {
		const int fd = rota_process_open_segment(recording->job.supervisor,
							 board->graphs[i].plan_fd, "rota-plan");

		if (fd < 0)
			return rota_fail_errno(err, -fd, "cannot open its plans");
		rc = rota_plan_map(fd, &recording->plans[i], err);
		close(fd);
	}
	return rc;
}

static uint32_t count_members(const struct rota_board *board)
{
	uint32_t count = 0;

	for (unsigned seat = 0; seat < ROTA_MAX_SEATS; seat++)
		count += atomic_load(&board->seats[seat].incarnation) != 0;
	return count;
}

/* So that a member has only to map the pages, and not to make and clear them. */
static int prepare_lanes(const struct rota_recording *recording, uint32_t count)
{
	const size_t size_bytes = count * recording->head->lane_bytes;
	void *lanes;
	int rc = rota_segment_reserve(recording->fd, ROTA_SHM_PAGE_BYTES, size_bytes);

	if (!rc)
		rc = rota_segment_map(recording->fd, ROTA_SHM_PAGE_BYTES, size_bytes, true, &lanes);
	if (rc)
		return rc;
	madvise(lanes, size_bytes, MADV_POPULATE_WRITE);
	rota_segment_unmap(lanes, size_bytes);
	return 0;
}

static int make_segment(struct rota_recording *recording, size_t events, struct rota_error *err)
{
	const struct rota_segment_header header = { ROTA_TRACE_MAGIC, ROTA_LAYOUT_VERSION,
						    .size_bytes = ROTA_SHM_PAGE_BYTES };
	const uint32_t members = count_members(recording->board) + 1;
	const size_t lane_bytes =
		events ? sizeof(struct rota_trace_lane) + events * sizeof(struct rota_trace_event)
		       : ROTA_LESSER(ROTA_DEFAULT_TRACE_EVENTS * sizeof(struct rota_trace_event),
				     MOST_DEFAULT_BYTES / members);
	void *base;

	recording->fd = rota_segment_create_whole("rota-trace", header, &base);
	if (recording->fd < 0)
		return rota_fail_errno(err, -recording->fd, "cannot make memory for a trace");

	struct rota_trace_head *head = recording->head = base;

	head->name = rota_trace_name(getpid(), recording->fd, (uint16_t)rota_now_ns());
	head->lane_bytes = (lane_bytes + ROTA_SHM_PAGE_BYTES - 1) & -ROTA_SHM_PAGE_BYTES;
	head->lane_count = members + SPARE_LANES;
	head->reserved_count = members;
	head->uses_counter = counter_is_trusted();

	const int rc = prepare_lanes(recording, members);

	return rc ? rota_fail_errno(err, -rc, "cannot reserve %zu bytes for a trace",
				    (size_t)(members * head->lane_bytes))
		  : ROTA_OK;
}

/* No doorbell is rung: a member that sleeps attends before it does anything else. */
static void draw_attention(struct rota_board *board)
{
	for (unsigned seat = 0; seat < ROTA_MAX_SEATS; seat++)
		if (atomic_load(&board->seats[seat].incarnation))
			rota_seat_draw_attention(&board->seats[seat]);
}

static bool is_tracing(uint64_t name)
{
	const int fd = name ? rota_process_find_segment(rota_tracer_pid(name), "rota-trace") : -1;

	if (fd >= 0)
		close(fd);
	return fd >= 0;
}

int rota_recording_start(struct rota_recording *recording, const struct rota_job_address *job,
			 size_t events, struct rota_error *err)
{
	*recording = (struct rota_recording){ .job = *job, .fd = -1 };

	int rc = map_board(recording, err);

	if (!rc)
		rc = map_plans(recording, err);
	if (!rc)
		rc = make_segment(recording, events, err);
	if (rc)
		return rc;

	uint64_t other = atomic_load(&recording->board->tracer);

	recording->began = now(recording);
	if (is_tracing(other) || !atomic_compare_exchange_strong(&recording->board->tracer, &other,
								 recording->head->name))
		return rota_fail(err, ROTA_ALREADY_EXISTS, "process %d is tracing it already",
				 rota_tracer_pid(other));
	draw_attention(recording->board);
	return ROTA_OK;
}

bool rota_recording_is_over(const struct rota_recording *recording)
{
	return atomic_load(&recording->head->has_full_lane) ||
	       rota_process_state_of(recording->job.supervisor) == ROTA_PROCESS_GONE;
}

void rota_recording_stop(struct rota_recording *recording)
{
	uint64_t name = recording->head ? recording->head->name : 0;

	if (!name || !atomic_compare_exchange_strong(&recording->board->tracer, &name, 0))
		return;
	recording->ended = now(recording);
	draw_attention(recording->board);
}

uint32_t rota_recording_lane_count(const struct rota_recording *recording)
{
	return ROTA_LESSER(atomic_load(&recording->head->lanes_taken), recording->head->lane_count);
}

struct rota_window rota_recording_lane(const struct rota_recording *recording, uint32_t number)
{
	return rota_window_open(recording->fd, rota_trace_lane_offset(recording->head, number),
				recording->head->lane_bytes);
}

int64_t rota_recording_ns(const struct rota_recording *recording, uint64_t ticks)
{
	const struct rota_trace_instant began = recording->began, ended = recording->ended;

	return (int64_t)((double)(int64_t)(ticks - began.ticks) * (double)(ended.ns - began.ns) /
			 (double)ROTA_GREATER(ended.ticks - began.ticks, 1));
}

void rota_recording_close(struct rota_recording *recording)
{
	rota_recording_stop(recording);
	rota_segment_unmap_whole(recording->head);
	rota_segment_unmap_whole(recording->board);
	for (unsigned i = 0; i < ROTA_MAX_GRAPHS; i++)
		rota_segment_unmap_whole(recording->plans[i]);
	if (recording->fd >= 0)
		close(recording->fd);
}
