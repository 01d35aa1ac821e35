/* Creating and destroying a worker's stages. */
#include <sched.h>
#include <stdlib.h>

#include "executor/device_queue.h"
#include "executor/stage/shards.h"
#include "stage/kinds.h"

void *rota_stages_allocate(struct rota_stages *stages, size_t size_bytes)
{
	void *memory = rota_array_reserve(&stages->memory, 1) ? calloc(1, size_bytes) : NULL;

	if (memory)
		stages->memory.items[stages->memory.count++] = memory;
	return memory;
}

/*
 * What cannot wait for a slow stage. No node runs, and verdicts are left for the scheduler. The
 * worker counts as alive for as long as anybody waits for the batch.
 */
static void tend(struct rota_minder *minder)
{
	struct rota_stages *stages = rota_container_of(minder, struct rota_stages, minder);
	struct rota_executor *executor = stages->executor;

	if (executor->device_queue)
		rota_device_queue_mind(executor->device_queue);
	if (rota_endpoint_check(executor->endpoint, NULL))
		return;
	executor->was_heavy = true;
	rota_executor_receive(executor);
	rota_reactor_stand_in(executor->endpoint->reactor);
	rota_outbox_flush(&executor->endpoint->outbox);
	if (stages->running && !rota_batch_is_abandoned(stages->running))
		rota_pulse_beat(executor->pulse);
	rota_bulletin_refresh(executor->endpoint);
}

static void end_delay(struct rota_timer *timer)
{
	rota_stage_schedule(rota_container_of(timer, struct rota_stage, delay));
}

static bool describe_ports(struct rota_stage *stage, const struct rota_program *program,
			   const struct rota_plan_stage *planned)
{
	const struct rota_plan *plan = program->plan;
	const struct rota_plan_result *results = rota_plan_items(plan, planned->results);
	const char *text = rota_plan_items(plan, plan->stage_text);
	struct rota_port *outputs =
		rota_stages_allocate(stage->all, planned->results.count * sizeof(*outputs));

	for (size_t i = 0; outputs && i < planned->results.count; i++) {
		outputs[i] =
			(struct rota_port){ text + results[i].name,
					    program->specs[program->nodes[results[i].node].spec] };
		if (planned->terms.stacks)
			outputs[i].spec.dims[0] = ROTA_ANY_SIZE;
	}
	stage->config.inputs = rota_plan_items(plan, planned->inputs);
	stage->config.input_count = (unsigned)planned->inputs.count;
	stage->config.outputs = outputs;
	stage->config.output_count = (unsigned)planned->results.count;
	return outputs != NULL;
}

static int configure(struct rota_stage *stage, const struct rota_program *program,
		     const struct rota_plan_stage *planned, struct rota_error *err)
{
	const struct rota_executor *executor = stage->all->executor;
	const struct rota_endpoint *endpoint = executor->endpoint;
	const struct rota_plan *plan = program->plan;
	struct rota_stage_config *config = &stage->config;

	if (!rota_stage_config_init(config, rota_plan_text(plan, planned->name), &planned->terms,
				    rota_plan_items(plan, plan->stage_text)) ||
	    !describe_ports(stage, program, planned))
		return rota_fail_memory(err);
	config->max_batch = planned->terms.max_batch;
	config->stacks = planned->terms.stacks;
	config->takes_lists = !config->stacks && config->max_batch > 1;
	config->core_count = endpoint->board->placements[endpoint->self.seat].core_count;
	config->rank = stage->clique->rank;
	config->size = stage->clique->size;
	if (!executor->device_queue)
		return ROTA_OK;
	config->gpu = (int)program->partition->device_index;
	config->on_device = !planned->terms.on_host;
	return executor->device->ops->lend_queue(executor->device, &config->stream, err);
}

static bool join_clique(struct rota_stage *stage, struct rota_program *program, uint32_t node)
{
	const struct rota_endpoint *endpoint = stage->all->executor->endpoint;
	static struct rota_link *no_links[1];

	if (program->nodes[node].collective.instance != ROTA_PLAN_NONE) {
		stage->clique =
			&program->cliques[rota_plan_instance(program->plan, &program->nodes[node])
						  ->clique];
		return stage->clique->size == 1 || rota_shard_init(stage, program, node);
	}
	stage->clique = rota_stages_allocate(stage->all, sizeof(*stage->clique));
	if (stage->clique)
		*stage->clique = (struct rota_clique){ .size = 1,
						       .links = no_links,
						       .store = program->store,
						       .board = endpoint->board,
						       .seat = endpoint->self.seat };
	return stage->clique != NULL;
}

static struct rota_stage *new_stage(struct rota_stages *stages, struct rota_program *program,
				    const struct rota_plan_stage *planned)
{
	struct rota_executor *executor = stages->executor;
	struct rota_stage *stage = rota_stages_allocate(stages, sizeof(*stage));

	if (!stage || !rota_executor_add_turn(executor) || !rota_array_push(&stages->loaded, stage))
		return NULL;
	stage->all = stages;
	stage->terms = &planned->terms;
	stage->delay.expired = end_delay;
	rota_list_init(&stage->queue);
	rota_list_init(&stage->by_age);
	rota_list_init(&stage->spare_rows);
	rota_turn_init(&executor->queue, &stage->turn);
	stage->turn.is_stage = true;
	return join_clique(stage, program, planned->node) ? stage : NULL;
}

static int create(struct rota_stage *stage, struct rota_error *err)
{
	int rc = rota_stage_find_ops(stage->terms->kind, &stage->config, &stage->ops, err);

	if (!rc)
		*err->message = '\0';
	if (!rc && stage->ops->create)
		rc = rota_stage_adopt_error(stage->ops->create(&stage->config, &stage->object, err),
					    err);
	stage->owns_object = !rc;
	return rc;
}

static int load(struct rota_stages *stages, struct rota_program *program, size_t index,
		struct rota_error *err)
{
	const struct rota_executor *executor = stages->executor;
	const struct rota_plan_stage *planned = rota_plan_stage(program->plan, index);
	const unsigned owner =
		rota_plan_stage_owner(executor->endpoint->plans, program->number, index);
	const struct rota_program *first = executor->programs[owner];
	struct rota_stage *loaded =
		first->bindings[rota_plan_stage(first->plan, index)->node].stage;
	struct rota_stage *stage =
		loaded && !loaded->shard ? loaded : new_stage(stages, program, planned);

	if (!stage)
		return rota_fail_memory(err);
	program->bindings[planned->node].stage = stage;
	if (stage == loaded)
		return ROTA_OK;
	stage->record = rota_board_stage(executor->endpoint->board, owner, index);
	atomic_store(&stage->record->held, 0);

	int rc = configure(stage, program, planned, err);

	if (rc || !loaded)
		return rc ? rc : create(stage, err);
	stage->ops = loaded->ops;
	stage->object = loaded->object;
	return ROTA_OK;
}

static int open_stages(struct rota_executor *executor, struct rota_error *err)
{
	struct rota_stages *stages = calloc(1, sizeof(*stages));

	if (!stages)
		return rota_fail_memory(err);
	executor->stages = stages;
	stages->executor = executor;
	stages->scheduler = pthread_self();
	rota_list_init(&stages->forgotten);
	rota_list_init(&stages->spare_stays);
	return rota_minder_start(&stages->minder, tend, err);
}

static int load_program(struct rota_executor *executor, struct rota_program *program,
			struct rota_error *err)
{
	int rc = ROTA_OK;

	for (size_t i = 0; !rc && i < program->plan->stages.count; i++) {
		const struct rota_plan_stage *planned = rota_plan_stage(program->plan, i);

		if (rota_plan_partition(program->plan, planned->partition) != program->partition)
			continue;
		rc = executor->stages ? ROTA_OK : open_stages(executor, err);
		if (!rc)
			rc = load(executor->stages, program, i, err);
		if (rc)
			rota_program_locate(program, planned->node, err);
	}
	return rc;
}

int rota_stages_load(struct rota_executor *executor, struct rota_error *err)
{
	int rc = ROTA_OK;

	for (unsigned i = 0; !rc && i < ROTA_MAX_GRAPHS; i++)
		if (executor->programs[i])
			rc = load_program(executor, executor->programs[i], err);
	return rc;
}

/* Every step has ended. The values that rows hold go with the store. */
void rota_stages_unload(struct rota_executor *executor)
{
	struct rota_stages *stages = executor->stages;

	if (!stages)
		return;
	rota_minder_stop(&stages->minder);
	for (size_t i = 0; i < stages->rows.count; i++)
		if (stages->rows.items[i]->state == ROTA_ROW_VOTING ||
		    stages->rows.items[i]->state == ROTA_ROW_QUEUED)
			rota_row_free(stages->rows.items[i]);
	rota_list_for_each(place, &stages->forgotten) {
		const struct rota_stay *stay = rota_container_of(place, struct rota_stay, place);

		stay->stage->ops->forget(stay->stage->object, stay->state);
	}
	for (size_t i = stages->loaded.count; i--;) {
		struct rota_stage *stage = stages->loaded.items[i];

		rota_reactor_cancel_timer(executor->endpoint->reactor, &stage->delay);
		if (stage->owns_object && stage->ops->destroy)
			stage->ops->destroy(stage->object);
		free((void *)stage->config.options);
	}
	while (atomic_load(&stages->wakers))
		sched_yield();
	rota_stages_free_keepsakes(stages);
	for (size_t i = 0; i < stages->memory.count; i++)
		free(stages->memory.items[i]);
	free(stages->memory.items);
	free(stages->rows.items);
	free(stages->loaded.items);
	free(stages);
	executor->stages = NULL;
}
