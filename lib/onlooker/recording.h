/* A tracer's side of transport/trace.h: switching a running job's recording on and off. */
#ifndef ROTA_ONLOOKER_RECORDING_H
#define ROTA_ONLOOKER_RECORDING_H

#include "onlooker/processes.h"
#include "transport/board.h"
#include "transport/trace.h"

enum {
	ROTA_DEFAULT_TRACE_EVENTS = 1 << 18, /* for each member, unless there are many */
	ROTA_MAX_TRACE_EVENTS = 1 << 24,
};

/* The same instant by both clocks. */
struct rota_trace_instant {
	uint64_t ticks;
	int64_t ns;
};

/* It keeps the board and the plans, so it can be read after the job has ended. */
struct rota_recording {
	struct rota_job_address job;
	struct rota_board *board;
	const struct rota_plan *plans[ROTA_MAX_GRAPHS];
	int fd;
	struct rota_trace_head *head;
	struct rota_trace_instant began;
	struct rota_trace_instant ended;
};

/*
 * With room for @events from each member, or the default if that is 0. Close it even if this fails.
 * Returns ROTA_ALREADY_EXISTS if another process is tracing the job.
 */
int rota_recording_start(struct rota_recording *recording, const struct rota_job_address *job,
			 size_t events, struct rota_error *err);

/* Whether a member has filled its lane, or the job has ended. */
bool rota_recording_is_over(const struct rota_recording *recording);

void rota_recording_stop(struct rota_recording *recording);

/* How many members have taken a lane. */
uint32_t rota_recording_lane_count(const struct rota_recording *recording);

/* A struct rota_trace_lane; none if its member could not make it. Close the window. */
struct rota_window rota_recording_lane(const struct rota_recording *recording, uint32_t number);

/* Since it began. It must have stopped. */
int64_t rota_recording_ns(const struct rota_recording *recording, uint64_t ticks);

void rota_recording_close(struct rota_recording *recording);

#endif
