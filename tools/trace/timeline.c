#include "tools/trace/timeline.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/intern.h"
#include "collective/kinds.h"

enum {
	ANY_SEAT = UINT16_MAX
};

static bool has_node(const struct rota_trace_event *event)
{
	return event->kind <= ROTA_TRACE_BATCH;
}

const struct rota_plan_partition *rota_moment_partition(const struct rota_timeline *timeline,
							const struct rota_moment *moment)
{
	const struct rota_plan *plan = rota_moment_plan(timeline, moment);
	const struct rota_board *board = timeline->recording->board;

	for (uint32_t i = 0; plan && has_node(&moment->event) && i < plan->partitions.count; i++)
		if (!memcmp(&board->devices[timeline->lanes.items[moment->lane].seat],
			    (struct rota_device_id[]){ rota_plan_device(plan, i) },
			    sizeof(struct rota_device_id)))
			return rota_plan_partition(plan, i);
	return NULL;
}

const struct rota_plan_node *rota_moment_node(const struct rota_timeline *timeline,
					      const struct rota_moment *moment)
{
	const struct rota_plan_partition *partition = rota_moment_partition(timeline, moment);

	if (!partition || moment->event.node >= partition->nodes.count)
		return NULL;
	return (const struct rota_plan_node *)rota_plan_items(rota_moment_plan(timeline, moment),
							      partition->nodes) +
	       moment->event.node;
}

const char *rota_moment_name(const struct rota_timeline *timeline, const struct rota_moment *moment)
{
	const struct rota_plan *plan = rota_moment_plan(timeline, moment);
	const struct rota_plan_partition *partition = rota_moment_partition(timeline, moment);
	const struct rota_plan_detail *details =
		partition ? rota_plan_items(plan, partition->details) : NULL;

	return rota_plan_text(plan, details ? details[moment->event.node].name : plan->name);
}

/* A member's process can write anything in its lane. */
static bool makes_sense(const struct rota_timeline *timeline, const struct rota_moment *moment)
{
	const struct rota_trace_event *event = &moment->event;

	if (event->kind >= ROTA_TRACE_END || event->plan >= ROTA_MAX_GRAPHS || moment->ns < 0)
		return false;
	if (has_node(event))
		return timeline->lanes.items[moment->lane].seat < ROTA_MAX_DEVICES &&
		       rota_moment_node(timeline, moment);
	if (event->kind == ROTA_TRACE_CALL || event->kind == ROTA_TRACE_RETURN)
		return rota_collective_kind_in((uint8_t)event->node) <
		       (int)ROTA_COLLECTIVE_KIND_END;
	return (event->kind != ROTA_TRACE_SUBMIT && event->kind != ROTA_TRACE_FINISH) ||
	       rota_moment_plan(timeline, moment);
}

/* Backwards, since each ends where a later one begins. One that never ended lasts to the end. */
static void find_ends(struct rota_moment *moments, size_t count, int64_t last_ns)
{
	int64_t next_ns = last_ns, pause_ns = last_ns, wake_ns = last_ns;

	for (struct rota_moment *moment = moments + count; moment-- > moments;) {
		const uint8_t kind = moment->event.kind;

		if (kind == ROTA_TRACE_NODE)
			moment->end_ns = next_ns;
		if (kind == ROTA_TRACE_ROW || kind == ROTA_TRACE_BATCH)
			moment->end_ns = pause_ns;
		if (kind == ROTA_TRACE_SLEEP)
			moment->end_ns = wake_ns;
		if (kind == ROTA_TRACE_NODE || kind == ROTA_TRACE_PAUSE)
			next_ns = moment->ns;
		pause_ns = kind == ROTA_TRACE_PAUSE ? moment->ns : pause_ns;
		wake_ns = kind == ROTA_TRACE_WAKE ? moment->ns : wake_ns;
	}
}

static bool add_lane(struct rota_timeline *timeline, const struct rota_trace_lane *lane)
{
	struct rota_lane_view view = { lane->seat % ROTA_MAX_SEATS, .pid = lane->pid };

	view.name = rota_seat_text(timeline->recording->board, view.seat);
	if (view.seat >= timeline->recording->board->device_count) /* it may have left its seat */
		snprintf(view.name.text, sizeof(view.name.text), "client %d", view.pid);
	return rota_array_push(&timeline->lanes, view);
}

static bool read_lane(struct rota_timeline *timeline, struct rota_window window)
{
	const struct rota_recording *recording = timeline->recording;
	const struct rota_trace_lane *lane = window.base;
	const size_t room = (window.size_bytes - sizeof(*lane)) / sizeof(lane->events[0]);
	const size_t first = timeline->moments.count;
	int64_t ns = 0;
	size_t i = 0;

	if (!add_lane(timeline, lane))
		return false;
	for (; i < room && __atomic_load_n(&lane->events[i].kind, __ATOMIC_ACQUIRE); i++) {
		struct rota_moment moment = { lane->events[i], .opening = ROTA_NO_MOMENT,
					      .cause = ROTA_NO_MOMENT,
					      .lane = (uint32_t)timeline->lanes.count - 1 };

		/* No two at one time, so that sorting keeps their order, and slices nest. */
		ns = ROTA_GREATER(rota_recording_ns(recording, moment.event.ticks), ns + 2);
		moment.ns = moment.end_ns = ns;
		if (makes_sense(timeline, &moment) && !rota_array_push(&timeline->moments, moment))
			return false;
	}
	if (i < room)
		ns = ROTA_GREATER(ns, recording->ended.ns - recording->began.ns);
	if (timeline->moments.count > first)
		find_ends(timeline->moments.items + first, timeline->moments.count - first, ns + 2);
	return true;
}

static int compare_moments(const void *left, const void *right)
{
	const struct rota_moment *a = left, *b = right;

	return (a->ns > b->ns) - (a->ns < b->ns);
}

/* What a later moment looks an earlier one up by. */
struct key {
	uint64_t tag;
	uint32_t sequence;
	uint32_t node;
	uint16_t seat;
	uint16_t place; /* the seat of the member that it concerns, or ANY_SEAT */
	uint16_t plan;
	uint16_t kind;
};

struct linking {
	struct rota_timeline *timeline;
	struct rota_intern keys;
	ROTA_ARRAY(uint32_t) latest; /* for each key */
	bool lacks_memory;
};

static void note(struct linking *linking, struct key key, const struct rota_moment *moment)
{
	const uint32_t number = rota_intern_add(&linking->keys, &key, sizeof(key));

	if (number == ROTA_INTERN_NONE ||
	    (number == linking->latest.count && !rota_array_push(&linking->latest, 0)))
		linking->lacks_memory = true;
	else
		linking->latest.items[number] =
			(uint32_t)(moment - linking->timeline->moments.items);
}

static uint32_t recall(const struct linking *linking, struct key key)
{
	const uint32_t number = rota_intern_find(&linking->keys, &key, sizeof(key));

	return number < linking->latest.count ? linking->latest.items[number] : ROTA_NO_MOMENT;
}

static struct key key_of(const struct rota_trace_event *event, enum rota_trace_kind kind,
			 uint32_t place, uint32_t node)
{
	const bool names_step = kind == ROTA_TRACE_SUBMIT || kind == ROTA_TRACE_FINISH;

	return (struct key){ names_step ? 0 : event->tag,
			     event->sequence,
			     node,
			     event->seat,
			     (uint16_t)place,
			     event->plan,
			     (uint16_t)kind };
}

static bool is_member(const struct rota_plan_node *node)
{
	return rota_op_is_collective(node->op) ||
	       (node->op == ROTA_OP_STAGE && node->collective.instance != ROTA_PLAN_NONE);
}

static void link_node(struct linking *linking, struct rota_moment *moment, uint32_t seat)
{
	const struct rota_trace_event *event = &moment->event;
	const struct rota_plan_node *node = rota_moment_node(linking->timeline, moment);
	const struct rota_plan *plan = rota_moment_plan(linking->timeline, moment);

	if (node->op == ROTA_OP_SEND && node->send.partition == ROTA_PLAN_CLIENT)
		note(linking, key_of(event, ROTA_TRACE_FINISH, ANY_SEAT, 0), moment);
	else if (node->op == ROTA_OP_SEND)
		note(linking,
		     key_of(event, ROTA_TRACE_SEND,
			    rota_board_find(linking->timeline->recording->board,
					    rota_plan_device(plan, node->send.partition)),
			    node->send.target),
		     moment);
	if (is_member(node))
		note(linking, key_of(event, ROTA_TRACE_CALL, ANY_SEAT, node->collective.instance),
		     moment);
	if (is_member(node) || node->op == ROTA_OP_STAGE)
		note(linking, key_of(event, ROTA_TRACE_NODE, seat, event->node), moment);
}

static void link_sequel(struct linking *linking, struct rota_moment *moment, uint32_t seat)
{
	const struct rota_trace_event *event = &moment->event;
	const struct rota_plan_node *node = rota_moment_node(linking->timeline, moment);

	moment->opening = recall(linking, key_of(event, ROTA_TRACE_NODE, seat, event->node));
	if (node->op == ROTA_OP_RECV)
		moment->cause = recall(linking,
				       node->recv.partition == ROTA_PLAN_CLIENT
					       ? key_of(event, ROTA_TRACE_SUBMIT, ANY_SEAT, 0)
					       : key_of(event, ROTA_TRACE_SEND, seat, event->node));
	else if (is_member(node) && (node->op == ROTA_OP_STAGE) == (event->kind == ROTA_TRACE_ROW))
		moment->cause = recall(linking, key_of(event, ROTA_TRACE_CALL, ANY_SEAT,
						       node->collective.instance));
}

static void link_moment(struct linking *linking, struct rota_moment *moment)
{
	const uint32_t seat = linking->timeline->lanes.items[moment->lane].seat;
	const struct rota_trace_event *event = &moment->event;
	struct rota_trace_event mirrored = *event;

	switch (event->kind) {
	case ROTA_TRACE_NODE:
		link_node(linking, moment, seat);
		break;
	case ROTA_TRACE_COMPLETE:
	case ROTA_TRACE_ROW:
		link_sequel(linking, moment, seat);
		break;
	case ROTA_TRACE_SUBMIT:
		note(linking, key_of(event, ROTA_TRACE_SUBMIT, ANY_SEAT, 0), moment);
		break;
	case ROTA_TRACE_FINISH:
		moment->opening = recall(linking, key_of(event, ROTA_TRACE_SUBMIT, ANY_SEAT, 0));
		moment->cause = recall(linking, key_of(event, ROTA_TRACE_FINISH, ANY_SEAT, 0));
		break;
	case ROTA_TRACE_CALL:
		note(linking, key_of(event, ROTA_TRACE_CALL, seat, 0), moment);
		note(linking, key_of(event, ROTA_TRACE_CALL, ANY_SEAT, 0), moment);
		break;
	case ROTA_TRACE_RETURN:
		moment->opening = recall(linking, key_of(event, ROTA_TRACE_CALL, seat, 0));
		moment->cause = recall(linking, key_of(event, ROTA_TRACE_CALL, ANY_SEAT, 0));
		break;
	case ROTA_TRACE_SEND:
		note(linking, key_of(event, ROTA_TRACE_SEND, seat, 0), moment);
		break;
	case ROTA_TRACE_RECEIVE:
		mirrored.seat = (uint16_t)seat;
		moment->cause = recall(linking, key_of(&mirrored, ROTA_TRACE_SEND, event->seat, 0));
		break;
	default:
		break;
	}
}

int rota_timeline_read(struct rota_timeline *timeline, const struct rota_recording *recording,
		       struct rota_error *err)
{
	struct linking linking = { .timeline = timeline };

	*timeline = (struct rota_timeline){ .recording = recording };
	for (uint32_t i = 0; !linking.lacks_memory && i < rota_recording_lane_count(recording);
	     i++) {
		const struct rota_window window = rota_recording_lane(recording, i);

		linking.lacks_memory = window.base && !read_lane(timeline, window);
		rota_window_close(window);
	}
	if (timeline->moments.count)
		qsort(timeline->moments.items, timeline->moments.count, sizeof(struct rota_moment),
		      compare_moments);
	for (size_t i = 0; !linking.lacks_memory && i < timeline->moments.count; i++)
		link_moment(&linking, &timeline->moments.items[i]);
	rota_intern_free(&linking.keys);
	free(linking.latest.items);
	return linking.lacks_memory ? rota_fail_memory(err) : ROTA_OK;
}

void rota_timeline_free(struct rota_timeline *timeline)
{
	free(timeline->moments.items);
	free(timeline->lanes.items);
}
