/* What a clique is known by: its members' global device ids, in the order of their ranks. */
#ifndef ROTA_TOPOLOGY_CLIQUE_KEY_H
#define ROTA_TOPOLOGY_CLIQUE_KEY_H

#include <stdint.h>
#include <string.h>

#include <rota/job.h>

struct rota_clique_key {
	uint32_t size;
	uint32_t ids[ROTA_MAX_DEVICES];
};

struct rota_clique_key_text {
	char text[160];
};

/* Such as "2,0,1". A long one ends with "...". */
struct rota_clique_key_text rota_clique_key_text(const struct rota_clique_key *key);

/* The rank of @id, or the key's size if it is no member. */
uint32_t rota_clique_key_find(const struct rota_clique_key *key, uint32_t id);

/* Gives @id the next rank, unless it has one already. */
int rota_clique_key_add(struct rota_clique_key *key, uint32_t id, struct rota_error *err);

static inline bool rota_clique_keys_equal(const struct rota_clique_key *a,
					  const struct rota_clique_key *b)
{
	return a->size == b->size && !memcmp(a->ids, b->ids, a->size * sizeof(a->ids[0]));
}

#endif
