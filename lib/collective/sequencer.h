/*
 * One order for the collectives of GPU cliques that overlap, without which NCCL deadlocks, and
 * for the batches of sharded stages, which block in their collectives.
 *
 * A member whose collective is ready sends the sequencer a vote. Once every member has, the
 * sequencer sends each a verdict. Links keep order, so all members launch in the sequencer's.
 *
 * Every vote gets exactly one verdict, unless the sequencer is lost. A member may ask to withdraw
 * its vote, but keeps its buffers until then: if the collective has been ordered already, it
 * launches everywhere.
 */
#ifndef ROTA_COLLECTIVE_SEQUENCER_H
#define ROTA_COLLECTIVE_SEQUENCER_H

#include "base/table.h"
#include "transport/endpoint.h"

/* The tensor of a vote. Its envelope has the step, the tag, the reduction and the deadness. */
struct rota_vote {
	struct rota_spec spec; /* zeroed if it is dead */
	uint32_t ticket;       /* the member's; it comes back as the target of the verdict */
	uint32_t unused;
};

/* Every worker has one, to reach the sequencer by. Only the sequencer's holds votes. */
struct rota_sequencer {
	struct rota_endpoint *endpoint;
	unsigned seat;
	/* Verdicts; and what its worker sends itself, so that no call comes back into its caller.
	 */
	struct rota_value_queue inbox;
	struct rota_table ballots; /* each item is a chain of votes */
};

void rota_sequencer_init(struct rota_sequencer *sequencer, struct rota_endpoint *endpoint);
void rota_sequencer_deinit(struct rota_sequencer *sequencer);

/* The target of @envelope is the instance. If these cannot be sent, the endpoint fails. */
void rota_sequencer_vote(struct rota_sequencer *sequencer, struct rota_envelope envelope,
			 const struct rota_vote *vote);
void rota_sequencer_withdraw(struct rota_sequencer *sequencer, struct rota_envelope envelope);

/* Has every member of the instance sent @envelope as a ROTA_MESSAGE_BATCH, in its turn. */
void rota_sequencer_propose(struct rota_sequencer *sequencer, struct rota_envelope envelope);

/* Drops the votes of a member that has been lost. The others' steps end, and withdraw theirs. */
void rota_sequencer_lose_member(struct rota_sequencer *sequencer, uint32_t seat);

/* Takes over a vote, withdrawal or proposal, whose sender is set. Fails if it makes no sense. */
int rota_sequencer_hear(struct rota_sequencer *sequencer, struct rota_value *message,
			struct rota_error *err);

#endif
