/*
 * A value that is taken from one of its devices must be the same on all. It may differ if it
 * depends on a shard, or on a collective that gives each rank its own result, other than through
 * one that gives all the same. A forgotten AllReduce would otherwise give one device's share as if
 * it were the whole.
 *
 * Values differ between partitions or between replicas, and a collective over one of those leaves
 * the other as it was. With no assignment, every device is a partition.
 */
#include <stdlib.h>

#include "graph/short/lowering.h"

struct search {
	const struct rota_graph *graph;
	enum rota_grouping between; /* partitions or replicas */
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

static const struct rota_graph_weight *shard_of(const struct rota_graph *graph,
						const struct rota_graph_node *node)
{
	if (node->from_file && graph->weights.items[node->operand].slice.shard_count)
		return &graph->weights.items[node->operand];
	return NULL;
}

/* Whether @node is a collective or a stage whose members differ in the way that is being searched
 * for. */
static bool spans(const struct search *search, const struct rota_graph_node *node)
{
	const enum rota_grouping other =
		search->between == ROTA_OVER_REPLICAS ? ROTA_OVER_PARTITIONS : ROTA_OVER_REPLICAS;

	return rota_graph_node_is_member(node) && node->route.over != other;
}

static bool is_uniform(const struct rota_graph_node *node)
{
	return node->op == ROTA_OP_ALL_REDUCE || node->op == ROTA_OP_ALL_GATHER ||
	       node->op == ROTA_OP_BROADCAST;
}

static bool sets_apart(const struct search *search, const struct rota_graph_node *node)
{
	if (spans(search, node))
		return !is_uniform(node) || node->route.over == ROTA_OVER_IDS;
	return search->between == ROTA_OVER_PARTITIONS && shard_of(search->graph, node);
}

/* Groups each have a result of their own, unless they are replicas with all their partitions. */
static bool evens_out(const struct search *search, const struct rota_graph_node *node)
{
	return spans(search, node) &&
	       (!node->route.groups ||
		(node->route.over == ROTA_OVER_BOTH && search->between == ROTA_OVER_PARTITIONS));
}

/* Why the copies of the node at @index may differ, or NULL. */
static const struct rota_graph_node *find_cause(struct search *search, uint32_t index)
{
	const struct rota_graph *graph = search->graph;

	for (visit(search, index); search->count;) {
		const struct rota_graph_node *node =
			&graph->nodes.items[search->stack[--search->count]];

		if (sets_apart(search, node))
			return node;
		for (uint32_t i = 0; !evens_out(search, node) && i < node->data_count; i++)
			visit(search,
			      rota_graph_source(graph, &graph->edges.items[node->first_input + i]));
	}
	return NULL;
}

static int check(struct rota_lowering *lowering, struct search *search,
		 const struct rota_assumption *assumption)
{
	const struct rota_graph *graph = lowering->graph;
	const struct rota_graph_node *cause =
		find_cause(search, graph->meanings.items[assumption->name].node);

	if (!cause)
		return ROTA_OK;
	if (!cause->from_file)
		return rota_term_refuse(lowering->syntax, assumption->user,
					"one value is needed here, but each device has its own, "
					"from the %s on line %u; "
					"combine them with an AllGather, or choose one with name@0",
					rota_ops[cause->op].name, cause->line);
	return rota_term_refuse(
		lowering->syntax, assumption->user,
		"one value is needed here, but each device has its own, from its shard "
		"of '%.200s'; combine them with an AllReduce, or choose one with name@0",
		rota_intern_text(&graph->weight_names, shard_of(graph, cause)->tensor));
}

static int check_between(struct rota_lowering *lowering, enum rota_grouping between)
{
	const struct rota_graph *graph = lowering->graph;
	struct search search = {
		.graph = graph,
		.between = between,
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

int rota_lower_check_shards(struct rota_lowering *lowering)
{
	int rc = check_between(lowering, ROTA_OVER_PARTITIONS);

	if (!rc && lowering->graph->assignment.replicas > 1)
		rc = check_between(lowering, ROTA_OVER_REPLICAS);
	return rc;
}
