/*
 * Which host each of a graph's devices is on. Names say so, except in a graph with 'workers': there
 * the devices that it counts are dealt to the hosts in equal runs, so one file suits any number.
 */
#ifndef ROTA_GRAPH_SPREAD_H
#define ROTA_GRAPH_SPREAD_H

#include "graph/compile.h"
#include "graph/graph.h"

/* The job's, or else as many as @graph names. */
uint32_t rota_graph_host_count(const struct rota_graph *graph,
			       const struct rota_compile_options *options);

/* What a device that @graph names comes to. */
struct rota_device_id rota_graph_spread_device(const struct rota_graph *graph,
					       const struct rota_compile_options *options,
					       struct rota_device_id device);

/* Refuses a host that the job lacks, and workers that cannot be shared equally. */
int rota_graph_check_hosts(const struct rota_graph *graph,
			   const struct rota_compile_options *options, struct rota_error *err);

/* Replaces each device with what it comes to, and sets the graph's host widths. */
void rota_graph_spread(struct rota_graph *graph, const struct rota_compile_options *options);

/* What numbers a device in an 'assignment' or a 'ring_order', and orders ranks. */
static inline uint32_t rota_graph_global_id(const struct rota_graph *graph,
					    struct rota_device_id device)
{
	return device.host * graph->host_widths[device.type == ROTA_DEVICE_GPU] + device.index;
}

#endif
