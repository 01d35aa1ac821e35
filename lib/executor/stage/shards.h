/*
 * A stage with copies on several devices, which must run the same batches in the same order.
 *
 * Each copy votes for a row as for a GPU collective, and queues it when the verdict comes, so all
 * have one queue. The first copy decides when a batch runs, and of how many rows, by proposing it
 * to the sequencer, which tells them all. That also orders it among other stages and collectives.
 *
 * Within a batch the copies make their collectives in order, and each ends with a message that says
 * so. A copy that fails, or returns early, therefore holds up no other.
 */
#ifndef ROTA_EXECUTOR_STAGE_SHARDS_H
#define ROTA_EXECUTOR_STAGE_SHARDS_H

#include "executor/stage/stages.h"

struct rota_shard_peer {
	struct rota_value_queue backlog;
	unsigned ends_owed; /* batches that have ended here, and not yet there */
};

struct rota_shard {
	struct rota_program *program;
	uint32_t node;
	bool has_proposal;
	bool is_in_run;
	const struct rota_exchange *exchange; /* that it is waiting in, or NULL */
	struct rota_error failure;     /* that has left the copies out of step, in this batch */
	struct rota_shard_peer *peers; /* by rank, like the next */
	struct rota_value_queue *inboxes;
};

/* shards.c */

bool rota_shard_init(struct rota_stage *stage, struct rota_program *program, uint32_t node);
void rota_shard_vote(struct rota_stage_row *row, bool dead);

/* Unless they are wanted, the rows are dropped and not run. */
void rota_shard_propose(struct rota_stage *stage, unsigned count, bool are_wanted);

/* Each acts on a message from the sequencer, and fails if that makes no sense. */
int rota_stages_hear_verdict(struct rota_stages *stages, const struct rota_value *verdict,
			     struct rota_error *err);
int rota_stages_hear_batch(struct rota_stages *stages, const struct rota_envelope *order,
			   struct rota_error *err);

/* After the steps of @program's era have been forgotten. */
void rota_stages_end_era(struct rota_stages *stages, const struct rota_program *program);
void rota_stages_lose_sequencer(struct rota_stages *stages);

static inline bool rota_shard_may_propose(const struct rota_stage *stage)
{
	return stage->clique->rank == 0 && !stage->shard->has_proposal;
}

/* collectives.c */

void rota_shard_begin_batch(struct rota_stage_batch *batch);
void rota_shard_end_batch(struct rota_stage_batch *batch);

/* For any stage, with copies or not. */
int rota_shard_collective(struct rota_stage_batch *batch, const struct rota_collective *call,
			  struct rota_error *err);

/* Takes over a message from another copy. */
int rota_stages_hear_peer(struct rota_executor *executor, const struct rota_link *from,
			  struct rota_value *message, struct rota_error *err);

#endif
