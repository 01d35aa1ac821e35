#include "collective/ring.h"

#include <string.h>

static uint32_t strength(const struct rota_strengths *strengths, uint32_t from, uint32_t to)
{
	return from < ROTA_MAX_GPUS && to < ROTA_MAX_GPUS ? strengths->between[from][to] : 0;
}

void rota_ring_follow_links(struct rota_clique_key *key, const struct rota_strengths *strengths)
{
	uint32_t *ids = key->ids;

	for (uint32_t rank = 1; rank < key->size; rank++) {
		uint32_t best = rank;

		for (uint32_t other = rank + 1; other < key->size; other++)
			if (strength(strengths, ids[rank - 1], ids[other]) >
			    strength(strengths, ids[rank - 1], ids[best]))
				best = other;

		const uint32_t next = ids[best];

		/* Those without a rank still ascend. */
		memmove(&ids[rank + 1], &ids[rank], (best - rank) * sizeof(*ids));
		ids[rank] = next;
	}
}
