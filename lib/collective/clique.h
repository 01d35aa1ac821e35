/* The members of a collective, as one of them sees them, and the teams that they fall into. */
#ifndef ROTA_COLLECTIVE_CLIQUE_H
#define ROTA_COLLECTIVE_CLIQUE_H

#include "transport/link.h"

enum {
	ROTA_FEW_MEMBERS =
		8 /* that each tell every other, unless some share one of several hosts */
};

/* Teams are in the order of their leaders, each of which is its team's lowest rank. */
struct rota_teams {
	uint16_t count; /* 0 if there are none */
	bool are_hosts;
	uint8_t of_rank[ROTA_MAX_DEVICES];
	uint8_t ranks[ROTA_MAX_DEVICES];  /* team by team */
	uint8_t places[ROTA_MAX_DEVICES]; /* of each rank in that list */
	uint16_t starts[ROTA_MAX_DEVICES + 1];
};

_Static_assert(ROTA_MAX_DEVICES - 1 <= UINT8_MAX, "a rank fits in a byte");

struct rota_clique {
	unsigned size;
	unsigned rank;
	struct rota_link **links; /* by rank; NULL at its own */
	struct rota_store *store;
	const struct rota_board *board;
	unsigned seat;
	struct rota_device_clique *on_device; /* for GPUs, which exchange without the links */
	bool spans_hosts;
	struct rota_teams teams;
};

struct rota_team {
	const uint8_t *ranks; /* the leader first */
	unsigned size;
};

/* Sets spans_hosts and the teams, alike on every member, from each rank's seat. */
void rota_clique_form_teams(struct rota_clique *clique, const unsigned *seats);

static inline struct rota_team rota_team_at(const struct rota_clique *clique, unsigned number)
{
	const uint16_t *start = &clique->teams.starts[number];

	return (struct rota_team){ &clique->teams.ranks[start[0]], start[1] - start[0] };
}

static inline struct rota_team rota_team_of(const struct rota_clique *clique, unsigned rank)
{
	return rota_team_at(clique, clique->teams.of_rank[rank]);
}

static inline bool rota_is_teammate(const struct rota_clique *clique, unsigned rank)
{
	return clique->teams.of_rank[rank] == clique->teams.of_rank[clique->rank];
}

static inline unsigned rota_clique_seat(const struct rota_clique *clique, unsigned rank)
{
	return rank == clique->rank ? clique->seat : clique->links[rank]->peer.seat;
}

#endif
