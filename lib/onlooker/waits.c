/* Reading the members' bulletins. */
#include "base/clock.h"
#include "base/compiler.h"
#include "onlooker/reading.h"

/* A member that is awake, and has not kept its bulletin this fresh, is doing something else. */
#define FRESH_NS (3 * ROTA_MS * ROTA_BULLETIN_REFRESH_MS)

static bool makes_sense(const struct rota_snapshot *snapshot, const struct rota_wait_record *wait)
{
	const struct rota_envelope *envelope = &wait->envelope;

	if (snapshot->has_ranks)
		return (wait->kind == ROTA_AWAITS_CALL || wait->kind == ROTA_AWAITS_KEY) &&
		       !wait->awaits_client && !wait->loop_count;
	return wait->kind < ROTA_AWAITS_CALL && wait->loop_count <= ROTA_BULLETIN_LOOPS &&
	       envelope->plan < snapshot->graph_count &&
	       envelope->step.seat >= snapshot->device_count &&
	       envelope->step.seat < snapshot->seat_count;
}

static void read_place(const struct rota_reading *reading, const struct rota_member_view *member,
		       struct rota_wait_view *wait)
{
	const struct rota_wait_record *record = &wait->record;
	const unsigned graph = record->envelope.plan;

	wait->graph = &reading->snapshot->graphs[graph];
	wait->node = rota_reading_node(reading, graph, member->device, record->number);
	for (unsigned i = 0; i < record->loop_count; i++) {
		struct rota_iteration_view *loop = &wait->loops[record->loop_count - 1 - i];

		loop->number = record->loops[i].number;
		rota_plan_copy_text(reading->plans[graph], record->loops[i].loop, loop->loop,
				    sizeof(loop->loop));
	}
}

static bool add_wait(const struct rota_reading *reading, struct rota_member_view *member,
		     const struct rota_wait_record *record, int64_t until_ns)
{
	struct rota_wait_view wait = { .record = *record };

	/* For a busy member, only what two editions have had is more than a passing wait. */
	if (!makes_sense(reading->snapshot, record) || record->since_ns < 0 ||
	    record->since_ns >= until_ns)
		return true;
	wait.lasted_ns = until_ns - record->since_ns;
	wait.record.awaited = rota_reading_devices(reading, record->awaited);
	if (rota_wait_has_step(&wait))
		read_place(reading, member, &wait);
	else if (record->kind == ROTA_AWAITS_CALL)
		wait.record.call.group = rota_reading_devices(reading, record->call.group);
	else
		wait.record.key[sizeof(wait.record.key) - 1] = '\0';
	return rota_array_push(&member->waits, wait);
}

static bool read_edition(const struct rota_reading *reading, struct rota_member_view *member)
{
	const struct rota_bulletin *bulletin = reading->bulletins[member->seat].base;
	struct rota_edition edition;
	bool is_current;

	if (!bulletin || member->state == ROTA_MEMBER_LEFT ||
	    !rota_bulletin_read(bulletin, &edition, &is_current))
		return true;

	const int64_t now_ns = rota_now_ns();

	member->is_current = is_current;
	if (is_current && !edition.in_background && member->state == ROTA_MEMBER_RUNNING)
		member->state = ROTA_MEMBER_ASLEEP;
	if (!is_current && (edition.written_ns < now_ns - FRESH_NS || edition.written_ns > now_ns))
		return true;
	member->has_counts = true;
	member->steps = edition.steps;
	member->ready_steps = edition.ready_steps;
	/* Only a worker, which never leaves rota, is sure to take back a wait that has ended. */
	if (!is_current && !rota_seat_is_worker(reading->snapshot, member->seat))
		return true;
	for (uint32_t i = 0; i < edition.wait_count && i < ROTA_BULLETIN_WAITS; i++)
		if (!add_wait(reading, member, &edition.waits[i],
			      is_current ? now_ns : edition.written_ns))
			return false;
	member->has_more_waits = edition.has_more_waits && member->waits.count;
	return true;
}

static bool has_voted(const struct rota_member_view *member, const struct rota_wait_view *vote)
{
	for (size_t i = 0; i < member->waits.count; i++) {
		const struct rota_wait_view *wait = &member->waits.items[i];

		if (wait->record.kind == ROTA_AWAITS_VOTES && rota_waits_share_step(wait, vote) &&
		    wait->record.envelope.target == vote->record.envelope.target &&
		    wait->record.envelope.tag == vote->record.envelope.tag)
			return true;
	}
	return false;
}

/* One that is stopped may be the sequencer, and so be awaited all the same. */
static void excuse_voters(const struct rota_snapshot *snapshot, struct rota_wait_view *vote)
{
	for (unsigned seat = 0; seat < snapshot->device_count; seat++)
		if (snapshot->members[seat].state == ROTA_MEMBER_ASLEEP &&
		    has_voted(&snapshot->members[seat], vote))
			rota_device_set_remove(&vote->record.awaited, seat);
}

bool rota_reading_add_waits(struct rota_reading *reading)
{
	const struct rota_snapshot *snapshot = reading->snapshot;

	for (unsigned seat = 0; seat < snapshot->seat_count; seat++)
		if (!read_edition(reading, &snapshot->members[seat]))
			return false;
	for (unsigned seat = 0; seat < snapshot->device_count; seat++)
		for (size_t i = 0; i < snapshot->members[seat].waits.count; i++)
			if (snapshot->members[seat].waits.items[i].record.kind == ROTA_AWAITS_VOTES)
				excuse_voters(snapshot, &snapshot->members[seat].waits.items[i]);
	return true;
}
