/* A recording's events in one order, each linked to what opened it and what caused it. */
#ifndef ROTA_TOOLS_TRACE_TIMELINE_H
#define ROTA_TOOLS_TRACE_TIMELINE_H

#include <stdio.h>

#include "onlooker/recording.h"

#define ROTA_NO_MOMENT UINT32_MAX

struct rota_moment {
	struct rota_trace_event event;
	int64_t ns;
	int64_t end_ns;	  /* of a node, a row, a batch or a sleep; else the same */
	uint32_t opening; /* in its own lane: the submit, node or call that this ends */
	uint32_t cause; /* in any: the send that it got, or the last member to begin its collective
			 */
	uint32_t lane;
};

struct rota_lane_view {
	uint32_t seat;
	int pid;
	struct rota_seat_text name;
};

struct rota_timeline {
	const struct rota_recording *recording;
	ROTA_ARRAY(struct rota_moment) moments;
	ROTA_ARRAY(struct rota_lane_view) lanes;
};

/* Free it even if this fails. */
int rota_timeline_read(struct rota_timeline *timeline, const struct rota_recording *recording,
		       struct rota_error *err);
void rota_timeline_free(struct rota_timeline *timeline);

/* The partition of a worker's moment, and so its node; NULL for one that has none. */
const struct rota_plan_partition *rota_moment_partition(const struct rota_timeline *timeline,
							const struct rota_moment *moment);
const struct rota_plan_node *rota_moment_node(const struct rota_timeline *timeline,
					      const struct rota_moment *moment);

/* The name of its node, or of its graph if it has none. */
const char *rota_moment_name(const struct rota_timeline *timeline,
			     const struct rota_moment *moment);

/* In the Trace Event Format, which Perfetto opens. */
void rota_timeline_print_json(const struct rota_timeline *timeline, FILE *stream);

int rota_timeline_print_summary(const struct rota_timeline *timeline, FILE *stream,
				struct rota_error *err);

static inline const struct rota_plan *rota_moment_plan(const struct rota_timeline *timeline,
						       const struct rota_moment *moment)
{
	return timeline->recording->plans[moment->event.plan];
}

#endif
