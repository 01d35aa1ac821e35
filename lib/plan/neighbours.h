/* Which partitions of a plan talk to each other, and so need a link. */
#ifndef ROTA_PLAN_NEIGHBOURS_H
#define ROTA_PLAN_NEIGHBOURS_H

#include <rota/job.h>

#include "plan/plan.h"

/* Sets @talks[p] for each other partition p that @partition shares an edge or a clique with. */
void rota_plan_neighbours(const struct rota_plan *plan, uint32_t partition,
			  bool talks[ROTA_MAX_DEVICES]);

/* The rank of @partition in @clique, or ROTA_PLAN_NONE. */
uint32_t rota_plan_rank(const struct rota_plan *plan, const struct rota_plan_clique *clique,
			uint32_t partition);

#endif
