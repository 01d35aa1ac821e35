/*
 * A value that is taken from one of its devices must be the same on all. It may differ if it
 * depends on a shard, other than through an AllReduce. A forgotten AllReduce would otherwise give
 * one device's share as if it were the whole.
 */
#include <stdlib.h>

#include "graph/short/lowering.h"

struct search {
	const struct rota_graph *graph;
	bool *seen; /* a node that is on the stack, or is known to be the same everywhere */
	uint32_t *stack;
	size_t count;
};

static void visit(struct search *search, uint32_t index)
{
	if (!search->seen[index])
		search->stack[search->count++] = index;
	search->seen[index] = true;
}

/* A shard that the node at @index depends on, or NULL. */
static const struct rota_graph_weight *find_shard(struct search *search, uint32_t index)
{
	const struct rota_graph *graph = search->graph;

	for (visit(search, index); search->count;) {
		const struct rota_graph_node *node =
			&graph->nodes.items[search->stack[--search->count]];

		if (node->from_file && graph->weights.items[node->operand].slice.shard_count)
			return &graph->weights.items[node->operand];
		for (uint32_t i = 0; node->op != ROTA_OP_ALL_REDUCE && i < node->data_count; i++)
			visit(search,
			      rota_graph_source(graph, &graph->edges.items[node->first_input + i]));
	}
	return NULL;
}

static int check(struct rota_lowering *lowering, struct search *search,
		 const struct rota_assumption *assumption)
{
	const struct rota_graph *graph = lowering->graph;
	const struct rota_graph_weight *shard =
		find_shard(search, graph->meanings.items[assumption->name].node);

	if (!shard)
		return ROTA_OK;
	return rota_term_refuse(
		lowering->syntax, assumption->user,
		"one value is needed here, but each device has its own, from its shard "
		"of '%.200s'; combine them with an AllReduce, or choose one with name@0",
		rota_intern_text(&graph->weight_names, shard->tensor));
}

int rota_lower_check_shards(struct rota_lowering *lowering)
{
	const struct rota_graph *graph = lowering->graph;
	struct search search = {
		.graph = graph,
		.seen = calloc(graph->nodes.count + 1, sizeof(*search.seen)),
		.stack = calloc(graph->nodes.count + 1, sizeof(*search.stack)),
	};
	int rc = search.seen && search.stack ? ROTA_OK : rota_fail_memory(lowering->err);

	for (size_t i = 0; !rc && i < lowering->picks.count; i++)
		search.seen[graph->meanings.items[lowering->picks.items[i]].node] = true;
	for (size_t i = 0; !rc && i < lowering->assumptions.count; i++)
		rc = check(lowering, &search, &lowering->assumptions.items[i]);
	free(search.seen);
	free(search.stack);
	return rc;
}
