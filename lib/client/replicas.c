/* Choosing among the variants of a graph whose stages have replicas, and reading stages' meters. */
#include <stdio.h>
#include <stdlib.h>

#include "client/client.h"

static uint64_t read_meter(const _Atomic uint64_t *meter)
{
	return atomic_load_explicit(meter, memory_order_relaxed);
}

bool rota_model_bind_stages(struct rota_model *model)
{
	const struct rota_endpoint *endpoint = model->client->endpoint;
	const size_t count = model->plan->stages.count;

	model->first = model - model->plan->variant;
	model->first->variant_count++;
	/* So that clients with one request each do not all begin at the same replica. */
	model->first->last_variant = endpoint->self.seat % model->first->variant_count;
	model->stages = calloc(count + 1, sizeof(struct rota_stage_record *));
	for (size_t i = 0; model->stages && i < count; i++)
		model->stages[i] = rota_board_stage(
			endpoint->board, rota_plan_stage_owner(endpoint->plans, model->number, i),
			i);
	return model->stages != NULL;
}

/* The rows that its stages hold tell of other clients, but not yet of what this has just sent. */
static uint64_t load_of(const struct rota_model *variant)
{
	uint64_t load = variant->running;

	for (unsigned seat = 0;
	     variant->client->has_arrears && seat < variant->client->endpoint->board->device_count;
	     seat++)
		if (rota_device_set_has(&variant->workers, seat))
			load += variant->client->arrears[seat].count;

	for (size_t i = 0; i < variant->plan->stages.count; i++)
		load += read_meter(&variant->stages[i]->held);
	return load;
}

/* A tie goes to the last choice, whose workers are awake and whose caches are warm. */
void rota_request_choose_variant(struct rota_request *request)
{
	struct rota_model *first = request->model->first;
	const unsigned start = first->last_variant;
	uint64_t least = UINT64_MAX;

	for (unsigned i = 0; least && i < first->variant_count; i++) {
		const unsigned variant = (start + i) % first->variant_count;
		const uint64_t load =
			first[variant].era == ROTA_NO_ERA ? UINT64_MAX : load_of(&first[variant]);

		if (load < least) {
			least = load;
			first->last_variant = variant;
		}
	}
	/* Before its bit is cleared: whoever cancels it after that nudges the right workers. */
	__atomic_store_n(&request->model, &first[first->last_variant], __ATOMIC_SEQ_CST);
}

static void read_stage(const struct rota_model *variant, size_t index, struct rota_stage_meter *out)
{
	const struct rota_plan_stage *stage = rota_plan_stage(variant->plan, index);
	const struct rota_stage_record *record = variant->stages[index];

	*out = (struct rota_stage_meter){
		.name = rota_plan_text(variant->plan, stage->name),
		.rows = read_meter(&record->rows),
		.batches = read_meter(&record->batches),
		.failures = read_meter(&record->failures),
		.queue_ns = read_meter(&record->queue_ns),
		.compute_ns = read_meter(&record->compute_ns),
		.held = read_meter(&record->held),
	};
	snprintf(out->device, sizeof(out->device), "%s",
		 rota_device_text(rota_plan_device(variant->plan, stage->partition)).text);
}

bool rota_model_read_stage(const struct rota_model *model, unsigned index,
			   struct rota_stage_meter *out)
{
	struct rota_board *board = model->client->endpoint->board;

	for (size_t i = 0; i < model->plan->stages.count; i++) {
		for (const struct rota_model *variant = model;
		     variant < model + model->variant_count; variant++) {
			if (variant->stages[i] != rota_board_stage(board, variant->number, i) ||
			    index--)
				continue;
			read_stage(variant, i, out);
			return true;
		}
	}
	return false;
}
