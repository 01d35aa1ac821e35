/* Passing a node's outputs along its edges, and readying the nodes that then have all they need. */
#ifndef ROTA_EXECUTOR_SPREAD_H
#define ROTA_EXECUTOR_SPREAD_H

#include "executor/step.h"

/* What a node yields. A data edge whose value is NULL is dead. */
struct rota_yield {
	struct rota_value *first;
	struct rota_value *second;
	bool dead;	 /* its control edges are */
	bool ends_merge; /* it is an ordinary Enter: if it is dead, no back edge will follow */
};

static ROTA_ALWAYS_INLINE void rota_step_push(struct rota_step *step,
					      struct rota_iteration *iteration, uint32_t node)
{
	step->ready.items[step->ready.count++] = (struct rota_firing){ iteration, node };
}

/* Without control flow: plain countdowns. The caller keeps its reference. */
static ROTA_ALWAYS_INLINE void
rota_count_down(struct rota_step *step, const struct rota_plan_node *node, struct rota_value *value)
{
	const struct rota_plan_edge *edge = &step->program->edges[node->first_edge];
	struct rota_iteration *root = step->root;

	for (const struct rota_plan_edge *end = edge + node->edge_count; edge < end; edge++) {
		uint32_t target = edge->node;

		if (value && edge->slot != ROTA_PLAN_NONE) {
			root->slots[edge->slot] = value;
			value->references++;
		}
		if (--root->pending[target] == 0)
			rota_step_push(step, root, target);
	}
}

/* Whether the Merge fires now: it has every control input, and a live value or only dead ones. */
static ROTA_ALWAYS_INLINE bool rota_merge_notes(uint32_t *pending, bool is_data, bool dead,
						bool ends_merge)
{
	uint32_t word = *pending;

	if (!is_data)
		word--;
	else if (!dead)
		word |= ROTA_PENDING_MERGE_LIVE;
	else if (ends_merge)
		word &= ~ROTA_PENDING_MERGE_INPUTS;
	else if (word & ROTA_PENDING_MERGE_INPUTS)
		word -= ROTA_PENDING_MERGE_INPUT;

	bool fires = !(word & (ROTA_PENDING_FIRED | ROTA_PENDING_COUNT)) &&
		     ((word & ROTA_PENDING_MERGE_LIVE) || !(word & ROTA_PENDING_MERGE_INPUTS));

	*pending = fires ? word | ROTA_PENDING_FIRED : word;
	return fires;
}

/* With control flow, into @iteration. The caller keeps its references. */
static ROTA_ALWAYS_INLINE void rota_spread(struct rota_step *step, struct rota_iteration *iteration,
					   const struct rota_plan_node *node,
					   struct rota_yield yield)
{
	const struct rota_plan_edge *at = &step->program->edges[node->first_edge];

	for (const struct rota_plan_edge *end = at + node->edge_count; at < end; at++) {
		const struct rota_plan_edge edge = *at;
		uint32_t *pending = &iteration->pending[edge.node - iteration->first_node];
		struct rota_value *value = edge.output ? yield.second : yield.first;
		bool is_data = edge.slot != ROTA_PLAN_NONE;
		bool dead = is_data ? !value : yield.dead;
		bool fires;

		if (is_data && value) {
			iteration->slots[edge.slot] = value;
			value->references++;
		}
		if (edge.to_merge) {
			fires = rota_merge_notes(pending, is_data, dead, yield.ends_merge);
		} else {
			*pending = (*pending - 1) | (dead ? ROTA_PENDING_DEAD : 0);
			fires = !(*pending & ROTA_PENDING_COUNT);
		}
		if (fires) {
			iteration->outstanding++;
			rota_step_push(step, iteration, edge.node);
		}
	}
}

static ROTA_ALWAYS_INLINE struct rota_value *rota_take_slot(struct rota_value **slot)
{
	struct rota_value *value = *slot;

	*slot = NULL;
	return value;
}

static ROTA_ALWAYS_INLINE void rota_drop_if_any(struct rota_value *value)
{
	if (value)
		rota_value_drop(value);
}

#endif
