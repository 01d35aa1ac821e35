/* What a job consists of: its devices, where they run, and which of them need links. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "collective/roster.h"
#include "executor/neighbours.h"
#include "supervisor/supervisor.h"
#include "transport/waiting.h"

static int compare_devices(const void *left, const void *right)
{
	const struct rota_device_id *a = left, *b = right;

	if (a->type != b->type)
		return a->type < b->type ? -1 : 1;
	return (a->index > b->index) - (a->index < b->index);
}

static int add_devices(struct rota_board *board, const struct rota_plan *plan,
		       struct rota_error *err)
{
	for (uint32_t i = 0; i < plan->partitions.count; i++) {
		if (rota_board_find(board, rota_plan_device(plan, i)) < board->device_count)
			continue;
		if (board->device_count == ROTA_MAX_DEVICES)
			return rota_fail(err, ROTA_INVALID_ARGUMENT,
					 "the graphs name more devices than the limit of %d",
					 ROTA_MAX_DEVICES);
		board->devices[board->device_count++] = rota_plan_device(plan, i);
	}
	qsort(board->devices, board->device_count, sizeof(board->devices[0]), compare_devices);
	return ROTA_OK;
}

static void add_links(struct rota_supervisor *supervisor, const struct rota_plan *plan)
{
	unsigned seats[ROTA_MAX_DEVICES];
	bool talks[ROTA_MAX_DEVICES];

	for (uint32_t i = 0; i < plan->partitions.count; i++)
		seats[i] = rota_board_find(supervisor->board, rota_plan_device(plan, i));
	for (uint32_t i = 0; i < plan->partitions.count; i++) {
		rota_plan_neighbours(plan, i, talks);
		for (uint32_t other = 0; other < plan->partitions.count; other++)
			supervisor->talks[seats[i]][seats[other]] |= talks[other];
	}
}

static void add_sequencer_links(struct rota_supervisor *supervisor,
				const struct rota_plan *const *plans, unsigned plan_count)
{
	struct rota_device_set members;
	unsigned sequencer =
		rota_roster_find_sequencer(supervisor->board, plans, plan_count, &members);

	for (unsigned seat = sequencer + 1; seat < supervisor->board->device_count; seat++)
		if (rota_device_set_has(&members, seat))
			supervisor->talks[seat][sequencer] = supervisor->talks[sequencer][seat] =
				true;
}

static int add_plans(struct rota_supervisor *supervisor, struct rota_error *err)
{
	const struct rota_plan *plans[ROTA_MAX_GRAPHS] = { 0 };
	unsigned count = supervisor->shared.count - 1;
	int rc = ROTA_OK;

	for (unsigned i = 0; !rc && i < count; i++) {
		rc = rota_plan_map(supervisor->shared.items[i + 1], &plans[i], err);
		if (!rc)
			rc = add_devices(supervisor->board, plans[i], err);
		for (unsigned j = 0; !rc && j < i; j++)
			if (strcmp(rota_plan_text(plans[i], plans[i]->name),
				   rota_plan_text(plans[j], plans[j]->name)) == 0)
				rc = rota_fail(err, ROTA_INVALID_ARGUMENT,
					       "two graphs are called '%s'",
					       rota_plan_text(plans[i], plans[i]->name));
	}
	if (!rc)
		add_sequencer_links(supervisor, plans, count);
	for (unsigned i = 0; i < count; i++) {
		if (!rc)
			add_links(supervisor, plans[i]);
		rota_segment_unmap_whole(plans[i]);
	}
	return rc;
}

static void add_ranks(struct rota_supervisor *supervisor, unsigned count)
{
	struct rota_board *board = supervisor->board;

	board->has_ranks = true;
	board->device_count = ROTA_LESSER(count, ROTA_MAX_DEVICES);
	for (uint32_t i = 0; i < board->device_count; i++) {
		board->devices[i] = (struct rota_device_id){ ROTA_DEVICE_CPU, i };
		for (uint32_t other = 0; other < board->device_count; other++)
			supervisor->talks[i][other] = other != i;
	}
}

/* Tiny rings make messages spill, which is only of use in tests. */
static int choose_ring_slots(struct rota_board *board, struct rota_error *err)
{
	const char *text = getenv("ROTA_RING_SLOTS");
	char *end = NULL;
	long slots = text && *text ? strtol(text, &end, 10) : ROTA_RING_SLOTS;

	if ((end && *end) || slots < 2 || slots > ROTA_RING_SLOTS)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "ROTA_RING_SLOTS is '%s'; expected 2 to %d", text,
				 ROTA_RING_SLOTS);
	board->ring_slots = (uint32_t)slots;
	return ROTA_OK;
}

int rota_supervisor_lay_out(struct rota_supervisor *supervisor, struct rota_fds *plans,
			    unsigned rank_count, struct rota_error *err)
{
	struct rota_fds *shared = &supervisor->shared;
	struct rota_spinning spinning;
	int rc = rota_board_create(&shared->items[0], &supervisor->board, err);

	if (rc)
		return rc;
	for (shared->count = 1; shared->count <= ROTA_LESSER(plans->count, ROTA_MAX_GRAPHS);
	     shared->count++)
		shared->items[shared->count] = plans->items[shared->count - 1];
	plans->count = 0;

	struct rota_board *board = supervisor->board;

	if (rank_count)
		add_ranks(supervisor, rank_count);
	else
		rc = add_plans(supervisor, err);
	if (!rc)
		rc = choose_ring_slots(board, err);
	if (!rc) /* workers have at least one client */
		rc = rota_spinning_decide(board->device_count + !rank_count, &spinning, err);
	if (rc)
		return rc;
	board->never_spin = !spinning.allowed;
	atomic_store(&board->seats_used, board->device_count);
	return rota_place_workers(board->devices, board->device_count, board->placements, err);
}
