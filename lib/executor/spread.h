/* Passing a node's outputs along its edges, and readying the nodes that then have all they need. */
#ifndef ROTA_EXECUTOR_SPREAD_H
#define ROTA_EXECUTOR_SPREAD_H

#include "executor/step.h"

/* What a node yields. A data edge whose value is NULL is dead. */
struct rota_yield {
	struct rota_value *first;
	struct rota_value *second;
	bool has_second; /* it is a Switch or a Merge */
	bool dead;	 /* its control edges are */
	bool ends_merge; /* it is an ordinary Enter: if it is dead, no back edge will follow */
};

static ROTA_ALWAYS_INLINE void rota_step_push(struct rota_step *step,
					      struct rota_iteration *iteration, uint32_t node)
{
	step->ready.items[step->ready.count++] = (struct rota_firing){ iteration, node };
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

/* Of a node that is ready, and is no Merge. */
static ROTA_ALWAYS_INLINE bool rota_is_dead(const struct rota_iteration *iteration, uint32_t node)
{
	/* The whole word: a load of just one byte would stall behind the store that made it ready.
	 */
	return ((const volatile uint32_t *)iteration->pending)[node - iteration->first_node] &
	       ROTA_PENDING_DEAD;
}

static ROTA_ALWAYS_INLINE bool rota_edge_fires(struct rota_iteration *iteration,
					       struct rota_plan_edge edge, bool dead,
					       bool ends_merge, bool control_flow)
{
	if (!control_flow)
		return --iteration->pending[edge.node] == 0;

	uint32_t *pending = &iteration->pending[edge.node - iteration->first_node];

	if (edge.to_merge)
		return rota_merge_notes(pending, edge.slot != ROTA_PLAN_NONE, dead, ends_merge);
	*pending = (*pending - 1) | (dead ? ROTA_PENDING_DEAD : 0);
	return !(*pending & ROTA_PENDING_COUNT);
}

/* Turns one reference to @value, which may be NULL, into @count of them. */
static ROTA_ALWAYS_INLINE void rota_share_out(struct rota_value *value, size_t count)
{
	if (!value || count == 1)
		return;
	if (count)
		value->references += count - 1;
	else
		rota_value_drop(value);
}

/*
 * Takes over the yield's values, and passes them into @iteration. Of the nodes that become ready,
 * it pushes all but the last, which it returns (or ROTA_PLAN_NONE) and does not count as
 * outstanding: the caller runs that one next, in place of the node that has just finished.
 */
static ROTA_ALWAYS_INLINE uint32_t rota_pass_on(struct rota_step *step,
						struct rota_iteration *iteration,
						const struct rota_plan_node *node,
						struct rota_yield yield, bool control_flow)
{
	const struct rota_plan_edge *at = &step->program->edges[node->first_edge];
	size_t first_uses = 0, second_uses = 0;
	uint32_t last = ROTA_PLAN_NONE;

	for (uint32_t left = node->edge_count; left; left--, at++) {
		const struct rota_plan_edge edge = *at;
		bool dead = yield.dead;

		if (edge.slot != ROTA_PLAN_NONE) {
			bool is_second = yield.has_second && edge.output;
			struct rota_value *value = is_second ? yield.second : yield.first;

			iteration->slots[edge.slot] = value;
			first_uses += !is_second;
			second_uses += is_second;
			dead = !value;
		}
		if (!rota_edge_fires(iteration, edge, dead, yield.ends_merge, control_flow))
			continue;
		if (last != ROTA_PLAN_NONE) {
			iteration->outstanding += control_flow;
			rota_step_push(step, iteration, last);
		}
		last = edge.node;
	}
	rota_share_out(yield.first, first_uses);
	if (yield.has_second)
		rota_share_out(yield.second, second_uses);
	return last;
}

/* Likewise with control flow, but pushes every node that becomes ready. */
static ROTA_ALWAYS_INLINE void rota_spread(struct rota_step *step, struct rota_iteration *iteration,
					   const struct rota_plan_node *node,
					   struct rota_yield yield)
{
	uint32_t last = rota_pass_on(step, iteration, node, yield, true);

	if (last != ROTA_PLAN_NONE) {
		iteration->outstanding++; /* NOLINT(clang-analyzer-core.NullDereference) */
		rota_step_push(step, iteration, last);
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
