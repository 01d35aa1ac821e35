#include "plan/neighbours.h"

#include <string.h>

uint32_t rota_plan_rank(const struct rota_plan *plan, const struct rota_plan_clique *clique,
			uint32_t partition)
{
	const uint32_t *members = rota_plan_items(plan, clique->partitions);

	for (uint32_t rank = 0; rank < clique->partitions.count; rank++)
		if (members[rank] == partition)
			return rank;
	return ROTA_PLAN_NONE;
}

void rota_plan_neighbours(const struct rota_plan *plan, uint32_t partition,
			  bool talks[ROTA_MAX_DEVICES])
{
	const struct rota_plan_array all = rota_plan_partition(plan, partition)->nodes;
	const struct rota_plan_node *nodes = rota_plan_items(plan, all);
	const struct rota_plan_clique *cliques = rota_plan_items(plan, plan->cliques);

	memset(talks, 0, ROTA_MAX_DEVICES * sizeof(*talks));
	for (const struct rota_plan_node *node = nodes; node < nodes + all.count; node++) {
		if (node->op == ROTA_OP_SEND && node->send.partition != ROTA_PLAN_CLIENT)
			talks[node->send.partition] = true;
		if (node->op == ROTA_OP_RECV && node->recv.partition != ROTA_PLAN_CLIENT)
			talks[node->recv.partition] = true;
	}
	for (size_t i = 0; i < plan->cliques.count; i++) {
		const uint32_t *members = rota_plan_items(plan, cliques[i].partitions);

		if (rota_plan_rank(plan, &cliques[i], partition) == ROTA_PLAN_NONE)
			continue;
		for (size_t rank = 0; rank < cliques[i].partitions.count; rank++)
			talks[members[rank]] = true;
	}
	talks[partition] = false;
}
