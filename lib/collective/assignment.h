/* Devices as replicas of partitions, and the groups that a collective makes of them. */
#ifndef ROTA_COLLECTIVE_ASSIGNMENT_H
#define ROTA_COLLECTIVE_ASSIGNMENT_H

#include "topology/clique_key.h"

/* A zeroed one is no assignment. */
struct rota_assignment {
	uint32_t replicas;
	uint32_t partitions;
	struct rota_clique_key devices; /* by flat id: replica * partitions + partition */
};

/* What the numbers of a group stand for. */
enum rota_grouping {
	ROTA_OVER_NOTHING,
	ROTA_OVER_REPLICAS,   /* in the member's own partition */
	ROTA_OVER_PARTITIONS, /* of its own replica */
	ROTA_OVER_BOTH,	      /* replicas, each with all its partitions */
	ROTA_OVER_IDS,	      /* flat ids */
	ROTA_GROUPING_END,
};

extern const char *const rota_grouping_names[ROTA_GROUPING_END];

/* Lists of numbers, one after another. */
struct rota_groups {
	uint32_t count; /* of numbers */
	uint32_t numbers[ROTA_MAX_DEVICES];
	uint8_t group_of[ROTA_MAX_DEVICES];
};

/* @ids has a row for each replica. If it is NULL, each id is partition * replicas + replica. */
int rota_assignment_init(struct rota_assignment *out, uint32_t replicas, uint32_t partitions,
			 const uint32_t *ids, struct rota_error *err);

int rota_assignment_find(const struct rota_assignment *assignment, uint32_t id, uint32_t *flat_id,
			 struct rota_error *err);

/* The clique of the device @id: the one of @groups that holds it, or everyone if they are empty. */
int rota_assignment_clique(const struct rota_assignment *assignment, enum rota_grouping over,
			   const struct rota_groups *groups, uint32_t id,
			   struct rota_clique_key *out, struct rota_error *err);

#endif
