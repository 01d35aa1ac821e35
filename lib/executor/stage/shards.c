#include "executor/stage/shards.h"

static const struct rota_plan_node *node_of(const struct rota_shard *shard)
{
	return &shard->program->nodes[shard->node];
}

bool rota_shard_init(struct rota_stage *stage, struct rota_program *program, uint32_t node)
{
	const size_t size = stage->clique->size;
	struct rota_shard *shard =
		rota_stages_allocate(stage->all, sizeof(*shard) + size * (sizeof(*shard->peers) +
									  sizeof(*shard->inboxes)));

	if (!shard)
		return false;
	shard->program = program;
	shard->node = node;
	shard->peers = (void *)(shard + 1);
	shard->inboxes = (void *)(shard->peers + size);
	stage->shard = shard;
	return true;
}

void rota_shard_vote(struct rota_stage_row *row, bool dead)
{
	const struct rota_step *step = row->stay->step;
	struct rota_vote vote = { .ticket = row->ticket };

	row->state = ROTA_ROW_VOTING;
	row->era = step->program->era;
	row->vote = step->envelope;
	row->vote.target = node_of(row->stage->shard)->collective.instance;
	row->vote.tag = row->firing.iteration->tag;
	row->vote.flags = rota_collective_flags(ROTA_BARRIER, ROTA_SUM);
	if (dead)
		row->vote.flags |= ROTA_FLAG_DEAD;
	else
		vote.spec = rota_barrier_spec;
	rota_sequencer_vote(&step->executor->sequencer, row->vote, &vote);
}

int rota_stages_hear_verdict(struct rota_stages *stages, const struct rota_value *verdict,
			     struct rota_error *err)
{
	const uint32_t index = verdict->envelope.target & ~ROTA_ROW_TICKET;
	const uint8_t flags = verdict->envelope.flags;
	struct rota_stage_row *row = index < stages->rows.count ? stages->rows.items[index] : NULL;

	if (!row || row->state != ROTA_ROW_VOTING || (!flags && row->vote.flags & ROTA_FLAG_DEAD))
		return rota_fail(err, ROTA_INTERNAL, "a verdict does not fit any vote");
	if (flags & ROTA_FLAG_FAILED)
		(void)rota_value_error(verdict, &row->failure);
	if (flags || row->era != row->program->era) {
		rota_row_finish(row, true);
	} else {
		rota_stage_enqueue(row->stage, row);
		rota_stage_schedule(row->stage);
	}
	return ROTA_OK;
}

void rota_shard_propose(struct rota_stage *stage, unsigned count, bool are_wanted)
{
	struct rota_shard *shard = stage->shard;

	shard->has_proposal = true;
	rota_sequencer_propose(&stage->all->executor->sequencer,
			       (struct rota_envelope){
				       .flags = are_wanted ? 0 : ROTA_FLAG_DEAD,
				       .plan = shard->program->number,
				       .target = node_of(shard)->collective.instance,
				       .step.incarnation = shard->program->era,
				       .tag = count,
			       });
}

static struct rota_stage *find_stage(const struct rota_stages *stages,
				     const struct rota_envelope *order)
{
	for (size_t i = 0; i < stages->loaded.count; i++) {
		const struct rota_shard *shard = stages->loaded.items[i]->shard;

		if (shard && shard->program->number == order->plan &&
		    node_of(shard)->collective.instance == order->target)
			return stages->loaded.items[i];
	}
	return NULL;
}

static bool has_queued(const struct rota_stage *stage, uint64_t count)
{
	rota_list_for_each(place, &stage->queue)
		if (--count == 0)
			return true;
	return false;
}

int rota_stages_hear_batch(struct rota_stages *stages, const struct rota_envelope *order,
			   struct rota_error *err)
{
	struct rota_stage *stage = find_stage(stages, order);
	const bool are_wanted = !(order->flags & ROTA_FLAG_DEAD);

	if (stage && order->step.incarnation != stage->shard->program->era)
		return ROTA_OK;
	if (!stage || !has_queued(stage, order->tag) ||
	    (are_wanted && order->tag > stage->terms->max_batch))
		return rota_fail(err, ROTA_INTERNAL, "a batch does not fit any stage's queue");

	struct rota_stage_batch *batch = are_wanted ? rota_batch_new(stage) : NULL;

	stage->shard->has_proposal = false;
	/* The steps of dropped rows have ended on the first copy, and so are about to here. */
	for (uint64_t i = 0; i < order->tag; i++) {
		if (batch)
			rota_batch_add(batch, rota_row_at(stage->queue.next));
		else
			rota_row_free(rota_row_at(stage->queue.next));
	}
	if (batch)
		rota_batch_run(batch);
	rota_stage_schedule(stage);
	return ROTA_OK;
}

void rota_stages_end_era(struct rota_stages *stages, const struct rota_program *program)
{
	for (size_t i = 0; i < stages->loaded.count; i++) {
		struct rota_stage *stage = stages->loaded.items[i];

		if (!stage->shard || stage->shard->program != program)
			continue;
		rota_list_for_each(place, &stage->queue)
			rota_row_free(rota_row_at(place));
		for (unsigned rank = 0; rank < stage->clique->size; rank++) {
			rota_value_queue_clear(&stage->shard->peers[rank].backlog);
			stage->shard->peers[rank].ends_owed = 0;
		}
		stage->shard->has_proposal = false;
		rota_stage_schedule(stage);
	}
}

void rota_stages_lose_sequencer(struct rota_stages *stages)
{
	for (size_t i = 0; i < stages->rows.count; i++)
		if (stages->rows.items[i]->state == ROTA_ROW_VOTING)
			rota_row_free(stages->rows.items[i]);
}
