/* Who is in a job's GPU cliques, and who orders their collectives and its sharded stages. */
#ifndef ROTA_COLLECTIVE_ROSTER_H
#define ROTA_COLLECTIVE_ROSTER_H

#include "transport/board.h"

/* For the supervisor: lists the cliques of two or more GPUs in @plan, unless the board has them. */
int rota_roster_add_plan(struct rota_board *board, const struct rota_plan *plan,
			 struct rota_error *err);

/*
 * Then gives each group of cliques that overlap, directly or through others, one sequencer. They
 * all need that worker, so it is the one that most of them have as a member anyway.
 */
void rota_roster_choose_sequencers(struct rota_board *board, const struct rota_plan *const *plans);

/* Whether stage @index of @plan is the first of several copies. If so, *@key has their seats. */
bool rota_roster_stage_key(const struct rota_board *board, const struct rota_plan *plan,
			   size_t index, struct rota_clique_key *key);

/* The board's number for clique @index of @plan; the board's count of cliques if it has none. */
unsigned rota_roster_find(const struct rota_board *board, const struct rota_plan *plan,
			  size_t index);

/* The seat of the sequencer of the board's clique @number. */
unsigned rota_roster_sequencer(const struct rota_board *board, unsigned number);

#endif
