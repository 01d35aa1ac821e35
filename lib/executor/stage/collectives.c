/* The collectives that a stage makes while it runs. See shards.h. */
#include "collective/call.h"
#include "executor/device_queue.h"
#include "executor/stage/shards.h"

static bool is_end(const struct rota_value *message)
{
	return message->envelope.flags & ROTA_FLAG_LAST;
}

int rota_stages_hear_peer(struct rota_executor *executor, const struct rota_link *from,
			  struct rota_value *message, struct rota_error *err)
{
	const struct rota_envelope *envelope = &message->envelope;
	const struct rota_program *program =
		envelope->plan < ROTA_MAX_GRAPHS ? executor->programs[envelope->plan] : NULL;
	const struct rota_stage *stage =
		program && envelope->target < program->partition->nodes.count &&
				program->nodes[envelope->target].op == ROTA_OP_STAGE
			? program->bindings[envelope->target].stage
			: NULL;
	unsigned rank = 0;

	if (stage && (envelope->tag != program->era || program->era == ROTA_NO_ERA)) {
		rota_value_drop(message);
		return ROTA_OK;
	}
	while (stage && rank < stage->clique->size && stage->clique->links[rank] != from)
		rank++;
	if (!stage || rank == stage->clique->size) {
		rota_value_drop(message);
		return rota_fail(err, ROTA_INTERNAL, "a message does not fit any stage");
	}

	struct rota_shard_peer *peer = &stage->shard->peers[rank];

	if (peer->ends_owed) {
		peer->ends_owed -= is_end(message);
		rota_value_drop(message);
	} else {
		rota_value_enqueue(&peer->backlog, message);
	}
	return ROTA_OK;
}

void rota_shard_begin_batch(struct rota_stage_batch *batch)
{
	struct rota_shard *shard = batch->stage->shard;

	batch->era = shard->program->era;
	shard->failure.code = ROTA_OK;
	shard->is_in_run = true;
}

static const uint32_t *nodes_of(const struct rota_shard *shard)
{
	const struct rota_plan *plan = shard->program->plan;

	return rota_plan_items(
		plan, rota_plan_instance(plan, &shard->program->nodes[shard->node])->nodes);
}

static void skip_to_end(struct rota_shard_peer *peer)
{
	peer->ends_owed++;
	for (struct rota_value *message;
	     peer->ends_owed && (message = rota_value_dequeue(&peer->backlog));) {
		peer->ends_owed -= is_end(message);
		rota_value_drop(message);
	}
}

void rota_shard_end_batch(struct rota_stage_batch *batch)
{
	const struct rota_clique *clique = batch->stage->clique;
	struct rota_shard *shard = batch->stage->shard;
	struct rota_envelope end = { ROTA_MESSAGE_STAGE_COLLECTIVE, ROTA_FLAG_LAST,
				     shard->program->number, .tag = batch->era };
	struct rota_error err;

	shard->is_in_run = false;
	for (unsigned rank = 0; rank < clique->size; rank++) {
		rota_value_queue_clear(&shard->inboxes[rank]);
		if (rank == clique->rank || batch->era != shard->program->era)
			continue;
		skip_to_end(&shard->peers[rank]);
		end.target = nodes_of(shard)[rank];
		if (shard->failure.code
			    ? rota_link_send_error(clique->links[rank], end, &shard->failure, &err)
			    : rota_link_send(clique->links[rank], &end, NULL, &err))
			rota_endpoint_blame(batch->stage->all->executor->endpoint,
					    clique->links[rank], &err);
	}
}

/* Once this fails, the clique's links may be gone. */
static int check_era(const struct rota_stage_batch *batch, struct rota_error *err)
{
	struct rota_endpoint *endpoint = batch->stage->all->executor->endpoint;
	const struct rota_program *program = batch->stage->shard->program;
	int rc = rota_endpoint_check(endpoint, err);

	if (rc || batch->era == program->era)
		return rc;
	return rota_graph_record_cause(&endpoint->board->graphs[program->number], err);
}

static int advance(const struct rota_stage *stage, struct rota_exchange *exchange,
		   struct rota_error *err)
{
	struct rota_shard *shard = stage->shard;

	for (unsigned rank = 0; rank < stage->clique->size; rank++) {
		struct rota_value_queue *backlog = &shard->peers[rank].backlog;

		while (backlog->first && !is_end(backlog->first))
			rota_value_enqueue(&shard->inboxes[rank], rota_value_dequeue(backlog));
	}

	int rc = rota_exchange_advance(exchange, err);

	if (rc || rota_exchange_is_done(exchange))
		return rc;

	const struct rota_value *end = shard->peers[rota_exchange_awaited(exchange)].backlog.first;

	if (!end)
		return ROTA_OK;
	if (end->envelope.flags & ROTA_FLAG_FAILED) /* it was let down by another */
		return rota_value_error(end, err);
	return rota_fail(
		err, ROTA_ABORTED, "%s has left the stage without making this %s",
		rota_seat_text(stage->clique->board,
			       rota_clique_seat(stage->clique, rota_exchange_awaited(exchange)))
			.text,
		exchange->def->name);
}

/* The worker's own loop, but that no node runs. */
static int await_exchange(const struct rota_stage_batch *batch, struct rota_exchange *exchange,
			  struct rota_error *err)
{
	struct rota_executor *executor = batch->stage->all->executor;
	struct rota_endpoint *endpoint = executor->endpoint;
	struct rota_wait wait = ROTA_WAIT_UNTIL(ROTA_NEVER);
	bool progressed = true;
	int rc;

	while (!(rc = check_era(batch, err))) {
		if (progressed)
			rc = advance(batch->stage, exchange, err);
		rota_outbox_flush(&endpoint->outbox);
		if (rc || rota_exchange_is_done(exchange))
			break;
		progressed = rota_executor_receive(executor);
		if (executor->device_queue)
			rota_device_queue_mind(executor->device_queue);
		rota_pulse_beat(executor->pulse);
		rota_endpoint_go_on(endpoint, &wait,
				    rota_reactor_poll(endpoint->reactor) || progressed);
	}
	return rc;
}

static int exchange_with_copies(struct rota_stage_batch *batch, struct rota_exchange *exchange,
				struct rota_error *err)
{
	struct rota_shard *shard = batch->stage->shard;

	if (!shard->is_in_run)
		return rota_fail(err, ROTA_FAILED_PRECONDITION,
				 "a stage makes collectives only before it first returns");
	if (shard->failure.code)
		return rota_fail_as(err, &shard->failure);
	exchange->inboxes = shard->inboxes;
	exchange->targets = nodes_of(shard);
	exchange->envelope.kind = ROTA_MESSAGE_STAGE_COLLECTIVE;
	exchange->envelope.plan = shard->program->number;
	exchange->envelope.tag = batch->era;

	int rc = check_era(batch, err);

	if (!rc)
		rc = rota_exchange_begin(exchange, err);
	shard->exchange = exchange;
	if (!rc)
		rc = await_exchange(batch, exchange, err);
	shard->exchange = NULL;
	if (rc && !rota_exchange_is_done(exchange))
		shard->failure = *err;
	return rc;
}

static int exchange_alone(struct rota_exchange *exchange, struct rota_error *err)
{
	exchange->inboxes = &(struct rota_value_queue){ 0 };

	int rc = rota_exchange_begin(exchange, err);

	return rc ? rc : rota_exchange_advance(exchange, err);
}

static int launch(struct rota_stage_batch *batch, const struct rota_collective *call,
		  size_t block_bytes, struct rota_error *err)
{
	const struct rota_stage *stage = batch->stage;
	struct rota_device_queue *queue = stage->all->executor->device_queue;
	struct rota_device *device = queue->device;

	if (!block_bytes || (!stage->shard && call->in == call->out))
		return ROTA_OK;
	if (!stage->shard)
		return device->ops->copy(device, ROTA_COPY_ON_DEVICE, call->out, call->in,
					 block_bytes, err);
	return rota_device_queue_launch(queue, stage->clique, call, err);
}

static void check_for_device(const struct rota_device *device, const struct rota_collective *call,
			     struct rota_call *stated)
{
	if (rota_collective_defs[call->kind].reduces && !device->ops->can_reduce(call->dtype))
		rota_error_set(&stated->refusal, ROTA_INVALID_ARGUMENT, "GPUs cannot reduce %s",
			       rota_dtype_name(call->dtype));
	else if ((call->kind == ROTA_ALL_TO_ALL || call->kind == ROTA_PERMUTE) && call->count &&
		 call->in == call->out)
		rota_error_set(&stated->refusal, ROTA_INVALID_ARGUMENT,
			       "on GPUs its buffers must be apart");
	else
		return;
	rota_call_refuse(stated, call->kind);
}

/*
 * On device memory the copies first exchange no data, only what they mean to do. So either all
 * launch the same collective or none does, unless one is lost; then the communicator must go.
 */
int rota_shard_collective(struct rota_stage_batch *batch, const struct rota_collective *call,
			  struct rota_error *err)
{
	const struct rota_stage *stage = batch->stage;
	struct rota_device_queue *queue =
		stage->config.on_device ? stage->all->executor->device_queue : NULL;
	struct rota_call stated = { .exchange.clique = stage->clique };
	struct rota_exchange *exchange = &stated.exchange;

	rota_call_state(&stated, call);
	if (queue && !exchange->refusal)
		check_for_device(queue->device, call, &stated);

	const size_t block_bytes = exchange->block_bytes;

	if (queue)
		exchange->block_bytes = 0;

	int rc = stage->shard ? exchange_with_copies(batch, exchange, err)
			      : exchange_alone(exchange, err);

	rota_exchange_end(exchange);
	if (queue && rc && stage->shard && batch->era != stage->shard->program->era &&
	    stage->clique->on_device)
		rota_gpu_cliques_break(&queue->cliques, stage->clique->on_device, err);
	return !rc && queue ? launch(batch, call, block_bytes, err) : rc;
}
