/* Running a batch: making its outputs, calling the stage, and handing out what came of it. */
#include "base/spec.h"
#include "executor/device_queue.h"
#include "executor/stage/shards.h"

/* Long enough for messages to have piled up; and for a neighbour to be better off asleep. */
#define HEAVY_NS (2 * ROTA_US)
#define LONG_NS (200 * ROTA_US)

typedef int stage_fn(void *stage, struct rota_batch *batch, struct rota_error *err);

static struct rota_stage_batch *make_batch(struct rota_stage *stage)
{
	struct rota_stage_batch *batch = rota_stages_allocate(
		stage->all, sizeof(*batch) + stage->terms->max_batch * sizeof(struct rota_row *));
	struct rota_stage_row *stack = batch && stage->terms->stacks ? rota_row_new(stage) : NULL;

	if (!batch || (stage->terms->stacks && !stack))
		return NULL;
	batch->stage = stage;
	batch->shown.calls = &rota_stage_calls;
	if (stack) {
		*stack = (struct rota_stage_row){
			.shown = { stack->shown.inputs, stack->outputs,
				   .calls = &rota_stage_calls },
			.stage = stage,
			.batch = batch,
			.inputs = stack->inputs,
			.outputs = stack->outputs,
		};
		batch->stack = &stack->shown;
	}
	return batch;
}

struct rota_stage_batch *rota_batch_new(struct rota_stage *stage)
{
	struct rota_stage_batch *batch = stage->spare_batches ?: make_batch(stage);
	struct rota_error err;

	if (!batch) {
		(void)rota_fail_memory(&err);
		rota_endpoint_fail(stage->all->executor->endpoint, &err);
		return NULL;
	}
	stage->spare_batches = batch->next;
	batch->count = 0;
	batch->began_ns = rota_now_ns();
	return batch;
}

void rota_batch_add(struct rota_stage_batch *batch, struct rota_stage_row *row)
{
	rota_stage_dequeue(batch->stage, row);
	row->state = ROTA_ROW_RUNNING;
	row->batch = batch;
	batch->rows[batch->count++] = &row->shown;
}

bool rota_batch_is_abandoned(const struct rota_stage_batch *batch)
{
	for (unsigned i = 0; i < batch->count; i++)
		if (!atomic_load_explicit(&rota_row_of(batch->rows[i])->stay->abandoned,
					  memory_order_relaxed))
			return false;
	return true;
}

static bool is_stacked(const struct rota_stage_batch *batch)
{
	return batch->stack && batch->count > 1;
}

static int make_known_outputs(struct rota_stage_row *row, struct rota_error *err)
{
	int rc = ROTA_OK;

	for (unsigned i = 0; !rc && i < row->stage->config.output_count; i++) {
		const struct rota_spec spec = rota_row_wanted(row, i);

		if (spec.dtype != ROTA_BYTES && rota_spec_is_fixed(&spec))
			rc = rota_row_make_output(row, i, &spec, 0, err);
	}
	return rc;
}

static int prepare(struct rota_stage_batch *batch, struct rota_error *err)
{
	int rc = is_stacked(batch) ? rota_batch_stack(batch, err) : ROTA_OK;

	batch->shown.rows = is_stacked(batch) ? &batch->stack : batch->rows;
	batch->shown.row_count = is_stacked(batch) ? 1 : batch->count;
	batch->shown.context = NULL;
	for (unsigned i = 0; !rc && i < batch->shown.row_count; i++)
		rc = make_known_outputs(rota_row_of(batch->shown.rows[i]), err);
	return rc;
}

static void trace_call(const struct rota_stage_batch *batch, struct rota_tracing *tracing)
{
	const struct rota_stage_row *row = NULL;

	for (unsigned i = 0; i < batch->count; i++) {
		row = rota_row_of(batch->rows[i]);
		if (row->stay->step)
			rota_trace(tracing, .kind = ROTA_TRACE_ROW,
				   ROTA_TRACE_STEP(row->stay->step->envelope.step,
						   row->program->number),
				   .node = row->firing.node, .tag = row->firing.iteration->tag,
				   .amount = (uint32_t)row->shown.iteration);
	}
	if (row)
		rota_trace(tracing, .kind = ROTA_TRACE_BATCH, .plan = (uint8_t)row->program->number,
			   .node = row->firing.node, .amount = batch->count);
}

static int call(struct rota_stage_batch *batch, stage_fn *function, struct rota_error *err)
{
	struct rota_stage *stage = batch->stage;
	struct rota_executor *executor = stage->all->executor;
	const struct rota_stage_row *first = rota_row_of(batch->rows[0]);
	_Atomic bool *on_all_cores = &executor->endpoint->seat->on_all_cores;
	const bool is_wide = stage->config.core_count > 1 && stage->last_batch_ns > LONG_NS;
	int rc = executor->device_queue ? rota_device_queue_lend(executor->device_queue, err)
					: ROTA_OK;

	if (rc)
		return rc;
	*err->message = '\0';
	rota_outbox_flush(&executor->endpoint->outbox);
	rota_pulse_set(executor->pulse, position,
		       rota_position_of(first->program->number, first->firing.node));
	rota_pulse_set(executor->pulse, is_running_nodes, true);
	if (is_wide)
		atomic_store_explicit(on_all_cores, true, memory_order_relaxed);
	if (rota_unlikely(executor->endpoint->tracing.next))
		trace_call(batch, &executor->endpoint->tracing);
	stage->all->running = batch;
	rota_minder_begin_call(&stage->all->minder);
	rc = function(stage->object, &batch->shown, err);
	rota_minder_take(&stage->all->minder);
	stage->all->running = NULL;
	rota_trace(&executor->endpoint->tracing, .kind = ROTA_TRACE_PAUSE);
	if (is_wide)
		atomic_store_explicit(on_all_cores, false, memory_order_relaxed);
	rota_pulse_set(executor->pulse, is_running_nodes, false);
	return rc == ROTA_STAGE_LATER && stage->ops->resume ? rc : rota_stage_adopt_error(rc, err);
}

static int check_outputs(const struct rota_stage_row *row, struct rota_error *err)
{
	const struct rota_stage_config *config = &row->stage->config;

	for (unsigned i = 0; i < config->output_count; i++) {
		const struct rota_tensor *output = row->outputs[i];

		if (!output)
			return rota_fail(err, ROTA_INTERNAL, "it has not made its output '%s'",
					 config->outputs[i].name);
		if (output->spec.dtype == ROTA_BYTES && rota_tensor_check(output, err)) {
			rota_error_prefix(err, "output '%s': ", config->outputs[i].name);
			return rota_never_ok(err->code);
		}
	}
	return ROTA_OK;
}

static int settle_stack(struct rota_stage_batch *batch, int rc, struct rota_error *err)
{
	struct rota_stage_row *stack = rota_row_of(batch->stack);

	if (!rc && stack->failure.code)
		rc = rota_fail_as(err, &stack->failure);
	if (!rc)
		rc = check_outputs(stack, err);
	if (!rc)
		rc = rota_batch_unstack(batch, err);
	stack->failure.code = ROTA_OK;
	rota_row_clear(stack);
	return rc;
}

/* To find the request at fault. Stacked rows have no state that this could spoil. */
static void try_again_alone(struct rota_stage_row *row)
{
	row->runs_alone = true;
	rota_stage_enqueue(row->stage, row);
}

static void conclude(struct rota_stage_batch *batch, int rc, struct rota_error *err)
{
	struct rota_stage *stage = batch->stage;
	struct rota_executor *executor = stage->all->executor;

	if (is_stacked(batch))
		rc = settle_stack(batch, rc, err);
	if (rc && executor->device_queue)
		rc = rota_device_queue_explain(executor->device_queue, rc, err);
	stage->last_batch_ns = rota_now_ns() - batch->began_ns;
	executor->was_heavy |= stage->last_batch_ns > HEAVY_NS;
	rota_record_add(stage->record, batches, 1);
	rota_record_add(stage->record, compute_ns, stage->last_batch_ns);
	for (unsigned i = 0; i < batch->count; i++) {
		struct rota_stage_row *row = rota_row_of(batch->rows[i]);

		if (rc && is_stacked(batch) && !stage->shard && row->stay->step) {
			try_again_alone(row);
			continue;
		}
		if (!row->failure.code)
			(void)(rc ? rota_fail_as(&row->failure, err)
				  : check_outputs(row, &row->failure));
		rota_record_add(stage->record, rows, 1);
		rota_record_add(stage->record, queue_ns, batch->began_ns - row->queued_ns);
		rota_row_finish(row, false);
	}
	batch->next = stage->spare_batches;
	stage->spare_batches = batch;
}

void rota_batch_run(struct rota_stage_batch *batch)
{
	struct rota_stage *stage = batch->stage;
	struct rota_error err;
	int rc = prepare(batch, &err);

	if (stage->shard)
		rota_shard_begin_batch(batch);
	if (!rc)
		rc = call(batch, stage->ops->run, &err);
	if (stage->shard)
		rota_shard_end_batch(batch);
	if (rc != ROTA_STAGE_LATER)
		conclude(batch, rc, &err);
}

static void resume_woken(struct rota_stages *stages)
{
	struct rota_stage_batch *next = atomic_exchange(&stages->woken, NULL);
	struct rota_error err;

	for (struct rota_stage_batch *batch; (batch = next);) {
		struct rota_stage *stage = batch->stage;

		next = batch->next;

		const int rc = call(batch, stage->ops->resume, &err);

		if (rc != ROTA_STAGE_LATER)
			conclude(batch, rc, &err);
		rota_stage_schedule(stage);
	}
}

static void forget_next(struct rota_stages *stages)
{
	struct rota_stay *stay = rota_container_of(stages->forgotten.next, struct rota_stay, place);

	rota_list_remove(&stay->place);
	rota_outbox_flush(&stages->executor->endpoint->outbox);
	rota_minder_begin_call(&stages->minder);
	stay->stage->ops->forget(stay->stage->object, stay->state);
	rota_minder_take(&stages->minder);
	rota_list_append(&stages->spare_stays, &stay->place);
}

bool rota_stages_poll(struct rota_stages *stages)
{
	const bool any_woken = atomic_load_explicit(&stages->woken, memory_order_relaxed) != NULL;
	const bool any_forgotten = !rota_list_empty(&stages->forgotten);

	if (any_woken)
		resume_woken(stages);
	while (!rota_list_empty(&stages->forgotten))
		forget_next(stages);
	rota_stages_tidy(stages);
	return any_woken || any_forgotten;
}
