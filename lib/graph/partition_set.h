/* A set of partitions. A zeroed one is empty. */
#ifndef ROTA_GRAPH_PARTITION_SET_H
#define ROTA_GRAPH_PARTITION_SET_H

#include <stdint.h>

#include <rota/job.h>

enum {
	ROTA_PARTITION_SET_WORDS = ROTA_MAX_DEVICES / 64
};

struct rota_partition_set {
	uint64_t words[ROTA_PARTITION_SET_WORDS];
};

static inline void rota_partition_set_add(struct rota_partition_set *set, uint32_t partition)
{
	set->words[partition / 64] |= UINT64_C(1) << partition % 64;
}

static inline bool rota_partition_set_has(const struct rota_partition_set *set, uint32_t partition)
{
	return set->words[partition / 64] >> partition % 64 & 1;
}

static inline void rota_partition_set_unite(struct rota_partition_set *set,
					    const struct rota_partition_set *other)
{
	for (unsigned i = 0; i < ROTA_PARTITION_SET_WORDS; i++)
		set->words[i] |= other->words[i];
}

/* How many members are less than @limit. */
static inline uint32_t rota_partition_set_rank(const struct rota_partition_set *set, uint32_t limit)
{
	int count = 0;

	for (unsigned i = 0; i < limit / 64; i++)
		count += __builtin_popcountll(set->words[i]);
	if (limit % 64)
		count += __builtin_popcountll(set->words[limit / 64] << (64 - limit % 64));
	return (uint32_t)count;
}

static inline uint32_t rota_partition_set_count(const struct rota_partition_set *set)
{
	return rota_partition_set_rank(set, ROTA_MAX_DEVICES);
}

#endif
