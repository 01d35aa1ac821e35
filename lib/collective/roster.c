#include "collective/roster.h"

#include "base/error.h"

/* A device's seat is its global id. False unless they are two or more GPUs. */
static bool find_key(const struct rota_board *board, const struct rota_plan *plan, size_t index,
		     struct rota_clique_key *key)
{
	const struct rota_plan_clique *cliques = rota_plan_items(plan, plan->cliques);
	const struct rota_plan_array all = cliques[index].partitions;
	const uint32_t *partitions = rota_plan_items(plan, all);

	for (key->size = 0; key->size < all.count; key->size++)
		key->ids[key->size] =
			rota_board_find(board, rota_plan_device(plan, partitions[key->size]));
	return all.count > 1 && rota_plan_device(plan, partitions[0]).type == ROTA_DEVICE_GPU;
}

unsigned rota_roster_find(const struct rota_board *board, const struct rota_plan *plan,
			  size_t index)
{
	struct rota_clique_key key;
	unsigned number = 0;

	if (!find_key(board, plan, index, &key))
		return board->clique_count;
	while (number < board->clique_count &&
	       !rota_clique_keys_equal(&board->cliques[number].key, &key))
		number++;
	return number;
}

int rota_roster_add_plan(struct rota_board *board, const struct rota_plan *plan,
			 struct rota_error *err)
{
	struct rota_clique_key key = { 0 };

	for (size_t i = 0; i < plan->cliques.count; i++) {
		if (!find_key(board, plan, i, &key) ||
		    rota_roster_find(board, plan, i) < board->clique_count)
			continue;
		if (board->clique_count == ROTA_MAX_GPU_CLIQUES)
			return rota_fail(
				err, ROTA_INVALID_ARGUMENT,
				"the graphs have more cliques of GPUs than the limit of %d",
				ROTA_MAX_GPU_CLIQUES);

		struct rota_clique_record *record = &board->cliques[board->clique_count++];

		record->key = key;
		for (uint32_t rank = 0; rank < key.size; rank++)
			rota_device_set_add(&record->members, key.ids[rank]);
	}
	return ROTA_OK;
}

/* Cliques that overlap, directly or through others, are a group. It goes by one of its seats. */
struct grouping {
	unsigned groups[ROTA_MAX_DEVICES];
	unsigned memberships[ROTA_MAX_DEVICES];
};

static void add_to_groups(const struct rota_board *board, struct grouping *grouping,
			  const struct rota_clique_key *key)
{
	for (uint32_t rank = 0; rank < key->size; rank++) {
		const unsigned old = grouping->groups[key->ids[rank]];

		grouping->memberships[key->ids[rank]]++;
		for (unsigned seat = 0; seat < board->device_count; seat++)
			if (grouping->groups[seat] == old)
				grouping->groups[seat] = grouping->groups[key->ids[0]];
	}
}

bool rota_roster_stage_key(const struct rota_board *board, const struct rota_plan *plan,
			   size_t index, struct rota_clique_key *key)
{
	const struct rota_plan_node *node = rota_plan_stage_node(plan, index);

	if (node->collective.instance == ROTA_PLAN_NONE || node->collective.rank)
		return false;
	(void)find_key(board, plan, rota_plan_instance(plan, node)->clique, key);
	return key->size > 1;
}

void rota_roster_choose_sequencers(struct rota_board *board, const struct rota_plan *const *plans)
{
	struct grouping grouping = { 0 };
	struct rota_clique_key key;

	for (unsigned seat = 0; seat < board->device_count; seat++)
		grouping.groups[seat] = seat;
	for (unsigned i = 0; i < board->clique_count; i++)
		add_to_groups(board, &grouping, &board->cliques[i].key);
	for (unsigned graph = 0; graph < board->graph_count; graph++)
		for (size_t i = 0; i < plans[graph]->stages.count; i++)
			if (rota_roster_stage_key(board, plans[graph], i, &key))
				add_to_groups(board, &grouping, &key);
	for (unsigned seat = 0; seat < board->device_count; seat++) {
		unsigned best = seat;

		for (unsigned other = board->device_count; other--;)
			if (grouping.groups[other] == grouping.groups[seat] &&
			    grouping.memberships[other] >= grouping.memberships[best])
				best = other;
		board->workers[seat].sequencer = best;
	}
}

unsigned rota_roster_sequencer(const struct rota_board *board, unsigned number)
{
	unsigned seat = 0;

	while (!rota_device_set_has(&board->cliques[number].members, seat))
		seat++;
	return board->workers[seat].sequencer;
}
