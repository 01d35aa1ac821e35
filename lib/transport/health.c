#include "transport/health.h"

#include <stdio.h>

#include "base/error.h"

void rota_graph_record_take_down(struct rota_graph_record *graph, const struct rota_error *cause)
{
	const uint32_t count = atomic_load(&graph->cause_count) + 1;

	/* A reader that sees any of the new text then sees that the count has moved on. */
	atomic_thread_fence(memory_order_release);
	graph->causes[count % 2] = *cause;
	atomic_store(&graph->cause_count, count);
	atomic_store(&graph->era, ROTA_NO_ERA);
}

int rota_graph_record_cause(const struct rota_graph_record *graph, struct rota_error *err)
{
	struct rota_error cause;
	uint32_t count;

	do {
		count = atomic_load(&graph->cause_count);
		cause = graph->causes[count % 2];
		atomic_thread_fence(memory_order_acquire);
	} while (atomic_load(&graph->cause_count) != count);
	cause.message[ROTA_MESSAGE_BYTES - 1] = '\0';
	return rota_fail_as(err, &cause);
}

static const struct rota_plan_partition *find_partition(const struct rota_plan *plan,
							struct rota_device_id device)
{
	for (uint32_t i = 0; plan && i < plan->partitions.count; i++)
		if (rota_devices_equal(rota_plan_device(plan, i), device))
			return rota_plan_partition(plan, i);
	return NULL;
}

struct rota_position_text rota_position_text(rota_position position,
					     const struct rota_plan *const plans[ROTA_MAX_GRAPHS],
					     struct rota_device_id device)
{
	const uint64_t number = (position >> 32) - 1;
	const uint32_t index = (uint32_t)position;
	const struct rota_plan *plan = number < ROTA_MAX_GRAPHS ? plans[number] : NULL;
	const struct rota_plan_partition *partition = find_partition(plan, device);
	struct rota_position_text out = { "" };

	if (!partition || index >= partition->nodes.count)
		return out;

	const struct rota_plan_node *nodes = rota_plan_items(plan, partition->nodes);
	const struct rota_plan_detail *details = rota_plan_items(plan, partition->details);
	const char *op = rota_ops[nodes[index].op].name;
	const char *name = rota_plan_text(plan, details[index].name);

	if (details[index].line)
		snprintf(out.text, sizeof(out.text), "%s '%s' (%s:%u)", op, name,
			 rota_plan_text(plan, plan->path), details[index].line);
	else
		snprintf(out.text, sizeof(out.text), "%s '%s' (graph '%s')", op, name,
			 rota_plan_text(plan, plan->name));
	return out;
}
