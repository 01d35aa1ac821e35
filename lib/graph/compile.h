/* From a graph to a plan. */
#ifndef ROTA_GRAPH_COMPILE_H
#define ROTA_GRAPH_COMPILE_H

#include <stdbool.h>

#include <rota/graph.h>

#include "topology/strengths.h"

struct rota_compile_options {
	bool cpu;	     /* place GPU:n on CPU:n */
	bool outline;	     /* leave out the constants' data: the plan can be shown, but not run */
	unsigned variant;    /* chooses a replica of each stage that has them */
	unsigned host_count; /* 0 for as many as the graph names */
	unsigned host;	     /* whose weights are read */
	/* All the graphs of the job, whose devices Configure and SYSTEM:0 take into account. */
	const struct rota_graph *const *job_graphs;
	unsigned job_graph_count;
	rota_survey_fn *survey; /* called if a ring of GPUs needs an order; NULL for no links */
};

/*
 * Checks, places and partitions @graph, reads its weights, and yields the descriptor of a sealed
 * segment that holds the plan. Needs no device. Time and memory are linear in the graph.
 */
int rota_plan_compile(const struct rota_graph *graph, const struct rota_compile_options *options,
		      int *plan_fd, struct rota_error *err);

/* How many plans it takes to use the replicas of every stage evenly. Past the limit, any more. */
unsigned rota_graph_variant_count(const struct rota_graph *graph);

#endif
