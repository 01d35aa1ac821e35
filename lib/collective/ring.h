/* The order of a clique's GPUs that keeps neighbours on fast links. */
#ifndef ROTA_COLLECTIVE_RING_H
#define ROTA_COLLECTIVE_RING_H

#include "topology/clique_key.h"
#include "topology/strengths.h"

/*
 * Reorders @key, whose ids ascend. From the lowest it follows the strongest link to a member that
 * has no rank yet; with a tie or no link, it takes the lowest.
 */
void rota_ring_follow_links(struct rota_clique_key *key, const struct rota_strengths *strengths);

#endif
