/* Who is in a job's GPU cliques. Every process works out the same answers from the plans. */
#ifndef ROTA_COLLECTIVE_ROSTER_H
#define ROTA_COLLECTIVE_ROSTER_H

#include "executor/plan.h"
#include "transport/board.h"
#include "transport/device_set.h"

/* Adds the members of clique @index to @set if they are two or more GPUs, and says whether. */
bool rota_roster_add_clique(struct rota_device_set *set, const struct rota_board *board,
			    const struct rota_plan *plan, size_t index);

/*
 * Sets *@members to the workers of all such cliques. Returns the seat of the lowest, which is
 * their sequencer, or the number of devices if there are none.
 */
unsigned rota_roster_find_sequencer(const struct rota_board *board,
				    const struct rota_plan *const *plans, unsigned plan_count,
				    struct rota_device_set *members);

#endif
