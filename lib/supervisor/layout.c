/* What a job consists of: its devices, where they run, and which of them need links. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "collective/roster.h"
#include "plan/neighbours.h"
#include "supervisor/supervisor.h"
#include "transport/waiting.h"

static int compare_devices(const void *left, const void *right)
{
	return rota_device_compare(*(const struct rota_device_id *)left,
				   *(const struct rota_device_id *)right);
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
	for (uint32_t seat = 0; seat < board->device_count; seat++)
		board->hosts.of_devices[seat] = (uint8_t)board->devices[seat].host;
	return ROTA_OK;
}

static void add_link(struct rota_board *board, unsigned seat, unsigned other)
{
	if (seat == other)
		return;
	rota_device_set_add(&board->workers[seat].talks, other);
	rota_device_set_add(&board->workers[other].talks, seat);
}

static void add_graph(struct rota_board *board, unsigned graph, const struct rota_plan *plan)
{
	unsigned seats[ROTA_MAX_DEVICES];
	bool talks[ROTA_MAX_DEVICES];

	atomic_store(&board->graphs[graph].era, ROTA_NO_ERA);
	for (uint32_t i = 0; i < plan->partitions.count; i++)
		seats[i] = rota_board_find(board, rota_plan_device(plan, i));
	for (uint32_t i = 0; i < plan->partitions.count; i++) {
		rota_device_set_add(&board->graphs[graph].needs, seats[i]);
		rota_plan_neighbours(plan, i, talks);
		for (uint32_t other = 0; other < plan->partitions.count; other++)
			if (talks[other])
				add_link(board, seats[i], seats[other]);
	}
}

static void use_gpu_clique(struct rota_supervisor *supervisor, unsigned graph, unsigned number)
{
	struct rota_formation *formation = &supervisor->recovery.formations[number];
	struct rota_board *board = supervisor->board;

	formation->graphs |= UINT64_C(1) << graph;
	formation->needs = board->cliques[number].members;
	rota_device_set_add(&formation->needs, rota_roster_sequencer(board, number));
	rota_device_set_unite(&board->graphs[graph].needs, &formation->needs);
}

static int add_gpu_cliques(struct rota_supervisor *supervisor, struct rota_error *err)
{
	struct rota_board *board = supervisor->board;

	for (unsigned graph = 0; graph < board->graph_count; graph++)
		if (rota_roster_add_plan(board, supervisor->plans[graph], err))
			return ROTA_INVALID_ARGUMENT;
	rota_roster_choose_sequencers(board, supervisor->plans);
	for (unsigned seat = 0; seat < board->device_count; seat++)
		add_link(board, seat, board->workers[seat].sequencer);
	for (unsigned graph = 0; graph < board->graph_count; graph++) {
		for (size_t i = 0; i < supervisor->plans[graph]->cliques.count; i++) {
			const unsigned number =
				rota_roster_find(board, supervisor->plans[graph], i);

			if (number < board->clique_count)
				use_gpu_clique(supervisor, graph, number);
		}
	}
	return ROTA_OK;
}

static int add_stages(struct rota_board *board, const struct rota_plan *const *plans,
		      struct rota_error *err)
{
	struct rota_clique_key key;
	size_t count = 0;

	for (unsigned graph = 0; graph < board->graph_count; graph++) {
		board->graphs[graph].first_stage = (uint32_t)count;
		count += plans[graph]->stages.count;
		for (size_t i = 0; i < plans[graph]->stages.count; i++)
			if (rota_roster_stage_key(board, plans[graph], i, &key))
				rota_device_set_add(&board->graphs[graph].needs,
						    board->workers[key.ids[0]].sequencer);
	}
	if (count <= ROTA_MAX_STAGES)
		return ROTA_OK;
	return rota_fail(
		err, ROTA_INVALID_ARGUMENT,
		"the graphs have %zu stages, with their copies and replicas; the limit is %d",
		count, ROTA_MAX_STAGES);
}

static int add_plans(struct rota_supervisor *supervisor, struct rota_error *err)
{
	const struct rota_plan **plans = supervisor->plans;
	struct rota_board *board = supervisor->board;
	int rc = ROTA_OK;

	board->graph_count = supervisor->shared.count - 1;
	for (unsigned i = 0; !rc && i < board->graph_count; i++) {
		board->graphs[i].plan_fd = supervisor->shared.items[i + 1];
		rc = rota_plan_map(supervisor->shared.items[i + 1], &plans[i], err);
		if (!rc)
			rc = add_devices(board, plans[i], err);
		for (unsigned j = 0; !rc && !plans[i]->variant && j < i; j++)
			if (strcmp(rota_plan_text(plans[i], plans[i]->name),
				   rota_plan_text(plans[j], plans[j]->name)) == 0)
				rc = rota_fail(err, ROTA_INVALID_ARGUMENT,
					       "two graphs are called '%s'",
					       rota_plan_text(plans[i], plans[i]->name));
	}
	for (unsigned i = 0; !rc && i < board->graph_count; i++)
		add_graph(board, i, plans[i]);
	if (!rc)
		rc = add_gpu_cliques(supervisor, err);
	return rc ? rc : add_stages(board, plans, err);
}

static void add_ranks(struct rota_supervisor *supervisor, unsigned count)
{
	const struct rota_launch *launch = supervisor->ranks.launch;
	struct rota_board *board = supervisor->board;

	board->has_ranks = true;
	board->device_count = ROTA_LESSER(count, ROTA_MAX_DEVICES);
	for (uint32_t i = 0; i < board->device_count; i++) {
		board->devices[i] = (struct rota_device_id){ ROTA_DEVICE_CPU, i, 0 };
		board->hosts.of_devices[i] = (uint8_t)(i * board->hosts.count / count);
	}
	if (launch)
		memcpy(board->name, launch->name, sizeof(board->name));
}

/* Each host's devices are in a row. */
static int place_own_devices(struct rota_supervisor *supervisor, struct rota_error *err)
{
	struct rota_board *board = supervisor->board;
	struct rota_spinning spinning;
	unsigned first = 0, count = 0;

	while (first < board->device_count && rota_board_is_far(board, first))
		first++;
	while (first + count < board->device_count && !rota_board_is_far(board, first + count))
		count++;

	/* Workers have at least one client. */
	int rc = rota_spinning_decide(count + !board->has_ranks, &spinning, err);

	if (rc)
		return rc;
	board->never_spin = !spinning.allowed;
	if (supervisor->ranks.launch)
		memcpy(&board->placements[first], supervisor->ranks.launch->placements,
		       count * sizeof(board->placements[0]));
	atomic_store(&board->seats_used, board->device_count);
	if (supervisor->ranks.launch || !count)
		return ROTA_OK;
	return rota_place_workers(&board->devices[first], count, &board->placements[first], err);
}

static int add_hosts(struct rota_supervisor *supervisor, const struct rota_packet *request,
		     struct rota_error *err)
{
	struct rota_board *board = supervisor->board;

	if (request->start.host_count < 2)
		return ROTA_OK;
	board->hosts.count = ROTA_LESSER(request->start.host_count, ROTA_MAX_HOSTS);
	board->hosts.index = request->start.host_index;

	int rc = rota_segment_reserve(supervisor->shared.items[0],
				      offsetof(struct rota_board, host_names),
				      sizeof(board->host_names));

	return rc ? rota_fail_errno(err, -rc, "cannot reserve shared memory") : ROTA_OK;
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
			    const struct rota_packet *request, struct rota_error *err)
{
	const unsigned rank_count = request->start.rank_count;
	struct rota_fds *shared = &supervisor->shared;
	int rc = rota_board_create(ROTA_LESSER(rank_count, ROTA_MAX_DEVICES), &shared->items[0],
				   &supervisor->board, err);

	if (rc)
		return rc;
	for (shared->count = 1; shared->count <= ROTA_LESSER(plans->count, ROTA_MAX_GRAPHS);
	     shared->count++)
		shared->items[shared->count] = plans->items[shared->count - 1];
	plans->count = 0;
	rc = add_hosts(supervisor, request, err);
	if (!rc && rank_count)
		add_ranks(supervisor, rank_count);
	else if (!rc)
		rc = add_plans(supervisor, err);
	if (!rc)
		rc = choose_ring_slots(supervisor->board, err);
	return rc ? rc : place_own_devices(supervisor, err);
}
