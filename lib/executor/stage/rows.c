/* A row's life: from its node becoming ready, to its outputs reaching the step. */
#include "base/spec.h"
#include "executor/device_queue.h"
#include "executor/loop.h"
#include "executor/spread.h"
#include "executor/stage/shards.h"

static bool add_spare_row(struct rota_stage *stage)
{
	struct rota_stages *stages = stage->all;
	const size_t port_count = stage->config.input_count + stage->config.output_count;
	struct rota_stage_row *row = rota_stages_allocate(
		stages, sizeof(*row) + port_count * sizeof(struct rota_tensor *));

	if (!row || !rota_array_push(&stages->rows, row))
		return false;
	row->stage = stage;
	row->ticket = ROTA_ROW_TICKET | (uint32_t)(stages->rows.count - 1);
	row->inputs = (void *)(row + 1);
	row->outputs = row->inputs + stage->config.input_count;
	row->shown.inputs = (const struct rota_tensor *const *)row->inputs;
	row->shown.outputs = row->outputs;
	row->shown.calls = &rota_stage_calls;
	rota_list_init(&row->in_stay);
	rota_list_append(&stage->spare_rows, &row->place);
	return true;
}

struct rota_stage_row *rota_row_new(struct rota_stage *stage)
{
	if (rota_list_empty(&stage->spare_rows) && !add_spare_row(stage))
		return NULL;

	struct rota_stage_row *row = rota_row_at(stage->spare_rows.previous);

	rota_list_remove(&row->place);
	row->runs_alone = false;
	row->failure.code = ROTA_OK;
	return row;
}

static void drop_tensors(struct rota_tensor **tensors, unsigned count)
{
	for (unsigned i = 0; i < count; i++) {
		if (tensors[i])
			rota_value_drop(rota_value_of(tensors[i]));
		tensors[i] = NULL;
	}
}

void rota_row_clear(struct rota_stage_row *row)
{
	drop_tensors(row->inputs, row->stage->config.input_count + row->stage->config.output_count);
}

/* Its state is freed later, since this may be the minder's thread. */
static void end_stay_if_over(struct rota_stay *stay)
{
	struct rota_stages *stages = stay->stage->all;

	if (stay->step || !rota_list_empty(&stay->rows))
		return;
	rota_list_append(stay->state && stay->stage->ops->forget ? &stages->forgotten
								 : &stages->spare_stays,
			 &stay->place);
}

void rota_row_free(struct rota_stage_row *row)
{
	struct rota_stage *stage = row->stage;

	if (row->state == ROTA_ROW_QUEUED)
		rota_stage_dequeue(stage, row);
	rota_row_clear(row);
	row->state = ROTA_ROW_SPARE;
	rota_list_append(&stage->spare_rows, &row->place);
	rota_list_remove(&row->in_stay);
	rota_record_add(stage->record, held, -1);
	end_stay_if_over(row->stay);
}

static struct rota_stay *find_stay(struct rota_step *step, struct rota_stage *stage)
{
	struct rota_stages *stages = stage->all;
	struct rota_stay *stay;

	rota_list_for_each(place, &step->stays) {
		stay = rota_container_of(place, struct rota_stay, place);
		if (stay->stage == stage)
			return stay;
	}
	if (rota_list_empty(&stages->spare_stays)) {
		stay = rota_stages_allocate(stages, sizeof(*stay));
		if (!stay)
			return NULL;
	} else {
		stay = rota_container_of(stages->spare_stays.previous, struct rota_stay, place);
		rota_list_remove(&stay->place);
	}
	*stay = (struct rota_stay){ .stage = stage, .step = step, .number = ++stages->stays_begun };
	rota_list_init(&stay->rows);
	rota_list_append(&step->stays, &stay->place);
	return stay;
}

/* Strings are read here, since a stage will trust their lengths. */
static int check_inputs(const struct rota_stage *stage, struct rota_value *const *inputs,
			struct rota_error *err)
{
	for (unsigned i = 0; i < stage->config.input_count; i++) {
		const struct rota_tensor *tensor = &inputs[i]->tensor;
		const struct rota_spec *wanted = &stage->config.inputs[i];

		if (!rota_spec_matches(wanted, &tensor->spec))
			return rota_fail(err, ROTA_INVALID_ARGUMENT, "its input %u is %s, not %s",
					 i, rota_spec_text(wanted).text,
					 rota_spec_text(&tensor->spec).text);
		if (tensor->spec.dtype == ROTA_BYTES && rota_tensor_check(tensor, err))
			return rota_never_ok(err->code);
	}
	return ROTA_OK;
}

static struct rota_stage_row *begin_row(struct rota_step *step, struct rota_stage *stage,
					struct rota_firing firing)
{
	const struct rota_loop *loop = firing.iteration->loop;
	struct rota_stay *stay = find_stay(step, stage);
	struct rota_stage_row *row = stay ? rota_row_new(stage) : NULL;

	if (!row)
		return NULL;
	row->stay = stay;
	row->program = step->program;
	row->firing = firing;
	row->urgency = step->turn.urgency;
	row->is_in_loop = loop != NULL;
	row->shown.state = stage->terms->stacks ? NULL : &stay->state;
	row->shown.step = stay->number;
	row->shown.iteration = loop ? firing.iteration->tag - loop->id : 0;
	rota_list_append(&stay->rows, &row->in_stay);
	rota_record_add(stage->record, held, 1);
	return row;
}

int rota_step_enter_stage(struct rota_step *step, struct rota_firing firing, bool dead,
			  struct rota_error *err)
{
	const struct rota_plan_node *node = &step->program->nodes[firing.node];
	struct rota_stage *stage = step->program->bindings[firing.node].stage;
	struct rota_value **inputs = &firing.iteration->slots[node->first_slot];

	/* Its state must see the iterations in order. */
	if (!dead && !stage->terms->stacks && !rota_iteration_is_oldest(firing.iteration))
		return rota_step_hold(step, firing, err);
	if (!dead && check_inputs(stage, inputs, err))
		return rota_never_ok(err->code);
	for (unsigned i = 0; dead && i < node->input_count; i++)
		rota_drop_if_any(rota_take_slot(&inputs[i]));
	step->awaited++;
	if (dead && !stage->shard) {
		rota_step_complete(step, firing, NULL, true);
		return ROTA_OK;
	}

	struct rota_stage_row *row = begin_row(step, stage, firing);

	if (!row)
		return rota_fail_memory(err);
	step->awaited_locally++;
	for (unsigned i = 0; !dead && i < node->input_count; i++)
		row->inputs[i] = &rota_take_slot(&inputs[i])->tensor;
	row->size = stage->terms->stacks && !dead ? rota_row_measure(row) : -1;
	row->queued_ns = rota_now_ns();
	if (stage->shard) {
		rota_shard_vote(row, dead);
	} else {
		rota_stage_enqueue(stage, row);
		rota_stage_schedule(stage);
	}
	return ROTA_OK;
}

/* The copies of a sharded stage must keep the same queue, so there a row stays in it. */
static void abandon(struct rota_stage_row *row)
{
	struct rota_stage *stage = row->stage;

	if (row->state == ROTA_ROW_VOTING) {
		rota_sequencer_withdraw(&stage->all->executor->sequencer, row->vote);
	} else if (row->state == ROTA_ROW_QUEUED && !stage->shard) {
		rota_row_free(row);
		rota_stage_schedule(stage);
	}
}

void rota_step_leave_stages(struct rota_step *step)
{
	rota_list_for_each(place, &step->stays) {
		struct rota_stay *stay = rota_container_of(place, struct rota_stay, place);

		rota_list_for_each(item, &stay->rows)
			abandon(rota_container_of(item, struct rota_stage_row, in_stay));
		rota_list_remove(place);
		stay->step = NULL;
		atomic_store_explicit(&stay->abandoned, true, memory_order_relaxed);
		end_stay_if_over(stay);
	}
}

static const struct rota_plan_node *result_of(const struct rota_stage_row *row, unsigned index)
{
	return &row->program->nodes[rota_row_results(row)[index].node];
}

struct rota_spec rota_row_wanted(const struct rota_stage_row *row, unsigned index)
{
	struct rota_spec spec = row->program->specs[result_of(row, index)->spec];

	if (row->size >= 0)
		spec.dims[0] = row->size;
	return spec;
}

static int check_spec(const struct rota_spec *wanted, const struct rota_spec *spec,
		      struct rota_error *err)
{
	if (rota_spec_matches(wanted, spec))
		return ROTA_OK;
	return rota_fail(err, ROTA_INVALID_ARGUMENT, "the graph expects %s, not %s",
			 rota_spec_text(wanted).text, rota_spec_text(spec).text);
}

static int make_output(struct rota_stage_row *row, unsigned index, const struct rota_spec *spec,
		       size_t size_bytes, struct rota_error *err)
{
	const struct rota_plan_node *result = result_of(row, index);
	const struct rota_spec wanted = rota_row_wanted(row, index);
	unsigned allocation = result->allocation;
	struct rota_tensor **output = &row->outputs[index];
	size_t measured_bytes;

	if (rota_spec_check(spec, &measured_bytes, err) || check_spec(&wanted, spec, err) ||
	    (row->stay && check_spec(&row->program->specs[result->spec], spec, err)))
		return rota_never_ok(err->code);
	if (spec->dtype != ROTA_BYTES)
		size_bytes = measured_bytes;
	if (*output && (*output)->size_bytes == size_bytes &&
	    rota_spec_matches(spec, &(*output)->spec))
		return ROTA_OK;
	if (!row->stay) /* only its parts go anywhere */
		allocation &= ROTA_ALLOCATION_ON_HOST;

	struct rota_value *value =
		rota_executor_make(row->stage->all->executor, allocation, spec, size_bytes, err);

	if (!value)
		return rota_never_ok(err->code);
	drop_tensors(output, 1);
	*output = &value->tensor;
	return ROTA_OK;
}

int rota_row_make_output(struct rota_stage_row *row, unsigned index, const struct rota_spec *spec,
			 size_t size_bytes, struct rota_error *err)
{
	const struct rota_stage_config *config = &row->stage->config;

	if (index >= config->output_count)
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "it has no output %u; its last is %u",
				 index, config->output_count - 1);

	int rc = make_output(row, index, spec, size_bytes, err);

	if (rc)
		rota_error_prefix(err, "output '%s': ", config->outputs[index].name);
	return rc;
}

static void fill_results(struct rota_stage_row *row)
{
	for (unsigned i = 0; i < row->stage->config.output_count; i++) {
		row->firing.iteration->slots[result_of(row, i)->first_slot] =
			rota_value_of(row->outputs[i]);
		row->outputs[i] = NULL;
	}
}

void rota_row_finish(struct rota_stage_row *row, bool dead)
{
	struct rota_step *step = row->stay->step;
	struct rota_error *failure = &row->failure;

	if (step && !dead && !failure->code && row->stage->config.on_device)
		(void)rota_device_queue_note_work(step->executor->device_queue, step, failure);
	if (step && !dead && !failure->code)
		fill_results(row);
	rota_row_free(row); /* and nothing takes it again before this returns */
	if (!step)
		return;
	step->awaited_locally--;
	if (failure->code) {
		rota_record_add(row->stage->record, failures, 1);
		rota_program_locate(step->program, row->firing.node, failure);
		rota_step_abort(step, failure);
	} else {
		rota_step_complete(step, row->firing, NULL, dead);
		rota_step_resume(step);
	}
}
