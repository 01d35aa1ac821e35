#include "collective/clique.h"

static void divide_by_host(struct rota_clique *clique, const unsigned *seats)
{
	struct rota_teams *teams = &clique->teams;
	uint16_t numbers_plus_one[ROTA_MAX_HOSTS] = { 0 };

	teams->count = 0;
	for (unsigned rank = 0; rank < clique->size; rank++) {
		uint16_t *known = &numbers_plus_one[rota_board_host_of(clique->board, seats[rank])];

		if (!*known)
			*known = ++teams->count;
		teams->of_rank[rank] = (uint8_t)(*known - 1);
	}
}

static void divide_by_root(struct rota_clique *clique)
{
	unsigned size = 3;

	while (size * size < clique->size)
		size++;
	for (unsigned rank = 0; rank < clique->size; rank++)
		clique->teams.of_rank[rank] = (uint8_t)(rank / size);
	clique->teams.count = (uint16_t)((clique->size + size - 1) / size);
}

static void list_ranks(struct rota_teams *teams, unsigned size)
{
	uint16_t place = 0;

	for (unsigned team = 0; team < teams->count; team++) {
		teams->starts[team] = place;
		for (unsigned rank = 0; rank < size; rank++) {
			if (teams->of_rank[rank] != team)
				continue;
			teams->places[rank] = (uint8_t)place;
			teams->ranks[place++] = (uint8_t)rank;
		}
	}
	teams->starts[teams->count] = place;
}

void rota_clique_form_teams(struct rota_clique *clique, const unsigned *seats)
{
	struct rota_teams *teams = &clique->teams;

	divide_by_host(clique, seats);
	clique->spans_hosts = teams->count > 1;
	teams->are_hosts = clique->spans_hosts && teams->count < clique->size;
	if (!teams->are_hosts && clique->size > ROTA_FEW_MEMBERS)
		divide_by_root(clique);
	else if (!teams->are_hosts)
		teams->count = 0;
	list_ranks(teams, clique->size);
}
