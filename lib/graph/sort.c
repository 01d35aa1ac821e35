/*
 * Topological order, by a depth-first search over inputs. The nodes of an instance count as one,
 * since none finishes before all have started: crossed collectives are then a cycle, not a hang.
 * So do the Enters of a loop, which cannot end without them all. Back edges are not followed.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "graph/ir.h"

enum state {
	UNSEEN,
	ON_STACK,
	SORTED,
};

struct visit {
	uint32_t entry;	   /* the node that an edge led to */
	uint32_t member;   /* the node of its instance whose inputs are being followed */
	uint32_t position; /* the next of those inputs */
};

struct search {
	struct rota_ir *ir;
	uint8_t *states;
	struct visit *stack;
	uint32_t depth;
	uint32_t sorted_count;
};

static void set_state(struct search *search, uint32_t entry, enum state state)
{
	uint32_t member = entry;

	do {
		search->states[member] = (uint8_t)state;
		if (state == SORTED)
			search->ir->order[search->sorted_count++] = member;
		member = rota_ir_node(search->ir, member)->next_member;
	} while (member != entry);
}

static void push(struct search *search, uint32_t index)
{
	set_state(search, index, ON_STACK);
	search->stack[search->depth++] = (struct visit){ index, index, 0 };
}

static bool same_operation(const struct rota_ir *ir, uint32_t a, uint32_t b)
{
	const struct rota_ir_node *first = rota_ir_node(ir, a);
	const struct rota_ir_node *second = rota_ir_node(ir, b);

	return a == b ||
	       (first->next_member != a && second->next_member != b &&
		first->def.op == second->def.op && first->def.operand == second->def.operand);
}

/* Appends a step of the cycle: data reaches @member, and leaves from @entry. */
static void describe_step(const struct rota_ir *ir, uint32_t member, uint32_t entry, char *text,
			  size_t size_bytes)
{
	const struct rota_ir_node *node = rota_ir_node(ir, member);
	size_t length = strlen(text);

	if (member == entry)
		snprintf(text + length, size_bytes - length, "%s -> ", rota_ir_name(ir, node));
	else
		snprintf(text + length, size_bytes - length, "%s -> (%s '%s') -> %s -> ",
			 rota_ir_name(ir, node),
			 node->def.op == ROTA_OP_ENTER ? "loop" : "instance",
			 rota_graph_text(ir->graph, node->def.operand),
			 rota_ir_name(ir, rota_ir_node(ir, entry)));
}

/* The node on top of the stack has @source, which is further down, as an input. */
static int fail_cycle(const struct search *search, uint32_t source)
{
	enum {
		SHOWN_STEPS = 12
	};
	const struct rota_ir *ir = search->ir;
	const struct rota_ir_node *top = rota_ir_node(ir, search->stack[search->depth - 1].member);
	char text[ROTA_MESSAGE_BYTES] = "";
	uint32_t steps = 0;
	bool closed = false;

	while (!closed) {
		const struct visit *visit = &search->stack[search->depth - ++steps];

		closed = same_operation(ir, visit->entry, source);
		if (steps <= SHOWN_STEPS)
			describe_step(ir, visit->member, closed ? source : visit->entry, text,
				      sizeof(text));
	}
	if (steps > SHOWN_STEPS)
		snprintf(text + strlen(text), sizeof(text) - strlen(text), "(%u more) -> ",
			 steps - SHOWN_STEPS);
	return rota_ir_blame(ir, top,
			     rota_fail(ir->err, ROTA_INVALID_ARGUMENT,
				       "a cycle, in which each waits for the one before: %s%s",
				       text, rota_ir_name(ir, top)));
}

static int sort_from(struct search *search, uint32_t start)
{
	push(search, start);
	while (search->depth) {
		struct visit *visit = &search->stack[search->depth - 1];
		const struct rota_ir_node *node = rota_ir_node(search->ir, visit->member);

		if (visit->position < node->def.input_count) {
			uint32_t source = rota_ir_input(search->ir, node, visit->position)->source;

			if (rota_ir_is_back_edge(search->ir, node, visit->position++))
				continue;
			if (search->states[source] == ON_STACK)
				return fail_cycle(search, source);
			if (search->states[source] == UNSEEN)
				push(search, source);
		} else if (node->next_member != visit->entry) {
			visit->member = node->next_member;
			visit->position = 0;
		} else {
			set_state(search, visit->entry, SORTED);
			search->depth--;
		}
	}
	return ROTA_OK;
}

/* A counting sort of the edges by source, filled from the back. */
static void index_uses(struct rota_ir *ir)
{
	for (uint32_t index = 0; index < ir->nodes.count; index++)
		for (uint32_t i = 0; i < rota_ir_node(ir, index)->def.input_count; i++)
			ir->first_use[rota_ir_input(ir, rota_ir_node(ir, index), i)->source]++;
	for (size_t i = 0; i < ir->nodes.count; i++)
		ir->first_use[i + 1] += ir->first_use[i];
	for (uint32_t index = (uint32_t)ir->nodes.count; index--;) {
		const struct rota_ir_node *node = rota_ir_node(ir, index);

		for (uint32_t i = node->def.input_count; i--;)
			ir->uses[--ir->first_use[rota_ir_input(ir, node, i)->source]] =
				(struct rota_ir_use){ index, i };
	}
}

int rota_ir_sort(struct rota_ir *ir)
{
	size_t count = ir->nodes.count;
	struct search search = {
		.ir = ir,
		.states = calloc(count + 1, sizeof(*search.states)),
		.stack = calloc(count + 1, sizeof(*search.stack)),
	};
	int rc = ROTA_OK;

	free(ir->order);
	free(ir->first_use);
	free(ir->uses);
	ir->order = calloc(count + 1, sizeof(*ir->order));
	ir->first_use = calloc(count + 1, sizeof(*ir->first_use));
	ir->uses = calloc(ir->edges.count + 1, sizeof(*ir->uses));
	if (!search.states || !search.stack || !ir->order || !ir->first_use || !ir->uses)
		rc = rota_fail_memory(ir->err);
	for (uint32_t i = 0; !rc && i < count; i++)
		if (search.states[i] == UNSEEN)
			rc = sort_from(&search, i);
	if (!rc)
		index_uses(ir);
	free(search.states);
	free(search.stack);
	return rc;
}
