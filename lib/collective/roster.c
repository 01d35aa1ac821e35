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

static struct rota_device_set group_of(const struct rota_board *board, unsigned seat)
{
	struct rota_device_set group = { 0 }, before;

	rota_device_set_add(&group, seat);
	do {
		before = group;
		for (unsigned i = 0; i < board->clique_count; i++)
			if (rota_device_sets_overlap(&group, &board->cliques[i].members))
				rota_device_set_unite(&group, &board->cliques[i].members);
	} while (!rota_device_sets_equal(&group, &before));
	return group;
}

void rota_roster_choose_sequencers(struct rota_board *board)
{
	unsigned memberships[ROTA_MAX_DEVICES] = { 0 };

	for (unsigned i = 0; i < board->clique_count; i++)
		for (unsigned seat = 0; seat < board->device_count; seat++)
			memberships[seat] += rota_device_set_has(&board->cliques[i].members, seat);
	for (unsigned seat = 0; seat < board->device_count; seat++) {
		const struct rota_device_set group = group_of(board, seat);
		unsigned best = seat;

		for (unsigned other = board->device_count; other--;)
			if (rota_device_set_has(&group, other) &&
			    memberships[other] >= memberships[best])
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
