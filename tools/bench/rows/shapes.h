/* The made-up graphs that the benchmarks run. Each answers with its input, unless it reduces it. */
#ifndef ROTA_BENCH_ROWS_SHAPES_H
#define ROTA_BENCH_ROWS_SHAPES_H

#include <stdbool.h>

#include <rota/graph.h>

/* Nodes of one op, dealt to the workers in turn. The first reads the input; the last answers. */
struct bench_graph {
	const char *op; /* Identity, or Neg an even number of times */
	unsigned nodes;
	unsigned workers;
	unsigned floats; /* in the input; 1 is a scalar, and 0 any number */
	bool fan;	 /* each node reads the first, rather than the one before it */
	bool loop;	 /* one node, on the last worker, that a loop runs that many times */
	bool on_gpus;
	bool on_two_hosts; /* one worker on each of two_hosts.h */
	bool collective;   /* the op is one, and every worker has all the nodes */
	unsigned kernels;  /* of some tens of microseconds each, which the first node waits for */
	const struct bench_graph *background; /* a second graph for the job, or NULL */
};

int bench_graph_build(const struct bench_graph *shape, const char *name, struct rota_graph **out,
		      struct rota_error *err);

#endif
