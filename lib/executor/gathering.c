/*
 * Collective nodes on the CPU. Each firing has its own inboxes, found by node and iteration, so
 * workers may reach the collectives of different steps in any order.
 */
#include <stdlib.h>

#include "executor/member.h"
#include "executor/spread.h"

struct rota_gathering {
	struct rota_exchange exchange;
	struct rota_firing firing; /* with no iteration until the node is ready here */
	struct rota_value *input;
	struct rota_value *output;
	struct rota_gathering *next_spare;
	struct rota_value_queue inboxes[]; /* enough for any clique of the plan */
};

static struct rota_gathering *new_gathering(struct rota_program *program, uint32_t index)
{
	const struct rota_plan *plan = program->plan;
	const struct rota_plan_instance *instance =
		rota_plan_instance(plan, &program->nodes[index]);
	struct rota_gathering *gathering = program->spare_gatherings;

	if (gathering)
		program->spare_gatherings = gathering->next_spare;
	else
		gathering = calloc(1, sizeof(*gathering) + plan->partitions.count *
								   sizeof(gathering->inboxes[0]));
	if (!gathering)
		return NULL;
	gathering->exchange.clique = &program->cliques[instance->clique];
	gathering->exchange.targets = rota_plan_items(plan, instance->nodes);
	gathering->exchange.root = instance->root;
	gathering->exchange.destinations = rota_plan_items(plan, instance->destinations);
	gathering->exchange.inboxes = gathering->inboxes;
	gathering->firing = (struct rota_firing){ .node = index };
	return gathering;
}

static struct rota_gathering *find_gathering(struct rota_step *step, uint32_t index, uint64_t tag)
{
	struct rota_entry *entry = rota_table_probe(&step->table, index, tag);

	if (!entry || entry->kind)
		return entry ? entry->item : NULL;

	struct rota_gathering *gathering = new_gathering(step->program, index);

	if (gathering)
		rota_table_fill(&step->table, entry, ROTA_ENTRY_GATHERING, gathering);
	return gathering;
}

void rota_gathering_free(struct rota_program *program, struct rota_gathering *gathering)
{
	rota_exchange_end(&gathering->exchange);
	for (unsigned rank = 0; rank < gathering->exchange.clique->size; rank++)
		rota_value_queue_clear(&gathering->inboxes[rank]);
	rota_drop_if_any(rota_take_slot(&gathering->input));
	rota_drop_if_any(rota_take_slot(&gathering->output));
	gathering->next_spare = program->spare_gatherings;
	program->spare_gatherings = gathering;
}

const struct rota_exchange *rota_gathering_exchange(const struct rota_gathering *gathering,
						    struct rota_firing *firing)
{
	*firing = gathering->firing;
	return &gathering->exchange;
}

void rota_gathering_free_spares(struct rota_program *program)
{
	while (program->spare_gatherings) {
		struct rota_gathering *gathering = program->spare_gatherings;

		program->spare_gatherings = gathering->next_spare;
		free(gathering);
	}
}

static int advance(struct rota_step *step, struct rota_gathering *gathering, struct rota_error *err)
{
	const struct rota_firing firing = gathering->firing;
	int rc = rota_exchange_advance(&gathering->exchange, err);

	if (rc || !rota_exchange_is_done(&gathering->exchange))
		return rc;

	struct rota_value *output = rota_take_slot(&gathering->output);
	const bool dead = !gathering->exchange.spec;

	rota_table_remove(&step->table,
			  rota_table_find(&step->table, firing.node, firing.iteration->tag));
	rota_gathering_free(step->program, gathering);
	rota_step_complete(step, firing, output, dead);
	return ROTA_OK;
}

int rota_step_exchange(struct rota_step *step, struct rota_firing firing, struct rota_value *value,
		       bool dead, struct rota_error *err)
{
	const struct rota_program *program = step->program;
	struct rota_gathering *gathering = find_gathering(step, firing.node, firing.iteration->tag);

	if (!gathering) {
		rota_drop_if_any(value);
		return rota_fail_memory(err);
	}

	struct rota_exchange *exchange = &gathering->exchange;

	step->awaited++;
	gathering->firing = firing;
	gathering->input = value;
	exchange->spec = rota_member_spec(value, dead);
	exchange->block_bytes = 0;
	exchange->envelope = step->envelope;
	exchange->envelope.kind = ROTA_MESSAGE_COLLECTIVE;
	exchange->envelope.tag = firing.iteration->tag;
	exchange->envelope.flags = rota_member_flags(program, firing.node);
	if (value) {
		gathering->output = rota_member_output(step, firing.node, value, err);
		if (!gathering->output)
			return rota_never_ok(err->code);
		exchange->in = value->tensor.data;
		exchange->out = gathering->output->tensor.data;
		exchange->block_bytes = rota_member_block_bytes(&program->nodes[firing.node],
								exchange->clique, value);
	}

	int rc = rota_exchange_begin(exchange, err);

	return rc ? rc : advance(step, gathering, err);
}

int rota_step_gather(struct rota_step *step, const struct rota_link *from, struct rota_value *value,
		     struct rota_error *err)
{
	uint32_t index = value->envelope.target;
	struct rota_gathering *gathering = find_gathering(step, index, value->envelope.tag);
	unsigned rank = 0;

	while (gathering && rank < gathering->exchange.clique->size &&
	       gathering->exchange.clique->links[rank] != from)
		rank++;
	if (!gathering || rank == gathering->exchange.clique->size) {
		rota_value_drop(value);
		return gathering
			       ? rota_fail(err, ROTA_INTERNAL, "a message from outside its clique")
			       : rota_fail_memory(err);
	}
	rota_value_enqueue(&gathering->inboxes[rank], value);
	return gathering->firing.iteration ? advance(step, gathering, err) : ROTA_OK;
}
