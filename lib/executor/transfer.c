/* Send and Recv: the ends of edges that cross to another worker, or to the client. */
#include "executor/spread.h"

static ROTA_COLD int fail_dead_output(const struct rota_program *program,
				      const struct rota_plan_node *node, struct rota_error *err)
{
	const struct rota_plan_port *outputs =
		rota_plan_items(program->plan, program->plan->outputs);

	return rota_fail(err, ROTA_INVALID_ARGUMENT,
			 "output '%s' is dead: it comes from a branch that was not taken",
			 rota_plan_text(program->plan, outputs[node->send.target].name));
}

int rota_step_send(struct rota_step *step, struct rota_firing firing, bool dead,
		   struct rota_error *err)
{
	const struct rota_plan_node *node = &step->program->nodes[firing.node];
	struct rota_link *link = step->program->bindings[firing.node].link;
	struct rota_envelope envelope = step->envelope;

	envelope.target = node->send.target;
	envelope.tag = firing.iteration->tag;
	envelope.flags = dead ? ROTA_FLAG_DEAD : 0;
	step->unsent -= !firing.iteration->loop;
	if (!link) {
		if (dead)
			return fail_dead_output(step->program, node, err);
		link = step->client;
		/* The report rides on the last output, so the client waits for one line only. */
		if (!rota_step_has_work(step) && !step->awaited && !step->unsent)
			envelope.flags = ROTA_FLAG_LAST;
	}

	struct rota_value *value =
		node->input_count ? rota_take_slot(&firing.iteration->slots[node->first_slot])
				  : NULL;
	int rc = rota_link_give(link, &envelope, value, err);

	step->reported = !rc && envelope.flags == ROTA_FLAG_LAST;
	rota_drop_if_any(value);
	return rc;
}

static int complete_recv(struct rota_step *step, struct rota_firing firing,
			 struct rota_value *value)
{
	bool dead = value->envelope.flags & ROTA_FLAG_DEAD;

	if (!value->tensor.spec.dtype) {
		rota_value_drop(value);
		value = NULL;
	}
	rota_step_complete(step, firing, value, dead);
	return ROTA_OK;
}

/* In a loop, the message and the iteration that wants it may come in either order. */
int rota_step_await_value(struct rota_step *step, struct rota_firing firing, struct rota_error *err)
{
	struct rota_entry *entry =
		rota_table_probe(&step->table, firing.node, firing.iteration->tag);

	if (!entry)
		return rota_fail_memory(err);
	step->awaited++;
	if (entry->kind)
		return complete_recv(step, firing, rota_table_remove(&step->table, entry));
	rota_table_fill(&step->table, entry, ROTA_ENTRY_ITERATION, firing.iteration);
	return ROTA_OK;
}

int rota_step_receive(struct rota_step *step, struct rota_value *value, struct rota_error *err)
{
	struct rota_firing firing = { step->root, value->envelope.target };
	struct rota_entry *entry = NULL;

	if (firing.node < step->program->root.plan.node_count) {
		if (rota_likely(!step->root->pending[firing.node])) {
			step->root->pending[firing.node] = ROTA_PENDING_FIRED;
			return complete_recv(step, firing, value);
		}
	} else {
		entry = rota_table_probe(&step->table, firing.node, value->envelope.tag);
		if (!entry) {
			rota_value_drop(value);
			return rota_fail_memory(err);
		}
	}
	if (entry && entry->kind == ROTA_ENTRY_ITERATION) {
		firing.iteration = rota_table_remove(&step->table, entry);
		return complete_recv(step, firing, value);
	}
	if (entry && !entry->kind) {
		rota_table_fill(&step->table, entry, ROTA_ENTRY_VALUE, value);
		return ROTA_OK;
	}
	rota_value_drop(value);
	return rota_fail(err, ROTA_INTERNAL, "its value has arrived twice");
}
