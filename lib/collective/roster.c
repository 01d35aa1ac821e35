#include "collective/roster.h"

bool rota_roster_add_clique(struct rota_device_set *set, const struct rota_board *board,
			    const struct rota_plan *plan, size_t index)
{
	const struct rota_plan_clique *cliques = rota_plan_items(plan, plan->cliques);
	const struct rota_plan_array all = cliques[index].partitions;
	const uint32_t *partitions = rota_plan_items(plan, all);

	if (all.count < 2 || rota_plan_device(plan, partitions[0]).type != ROTA_DEVICE_GPU)
		return false;
	for (size_t rank = 0; rank < all.count; rank++)
		rota_device_set_add(
			set, rota_board_find(board, rota_plan_device(plan, partitions[rank])));
	return true;
}

unsigned rota_roster_find_sequencer(const struct rota_board *board,
				    const struct rota_plan *const *plans, unsigned plan_count,
				    struct rota_device_set *members)
{
	unsigned seat = 0;

	*members = (struct rota_device_set){ 0 };
	for (unsigned i = 0; i < plan_count; i++)
		for (size_t clique = 0; clique < plans[i]->cliques.count; clique++)
			rota_roster_add_clique(members, board, plans[i], clique);
	while (seat < board->device_count && !rota_device_set_has(members, seat))
		seat++;
	return seat;
}
