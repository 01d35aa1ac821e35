/* A pass that replaces each configuration node, one that concerns every host, with other nodes. */
#ifndef ROTA_GRAPH_REWRITE_H
#define ROTA_GRAPH_REWRITE_H

#include "graph/graph.h"
#include "topology/hosts.h"

/* An edge that left a removed node. */
struct rota_rewrite_use {
	uint32_t output;   /* or ROTA_GRAPH_CONTROL */
	uint32_t consumer; /* a node's index, which holds until the pass ends */
	uint32_t position; /* among the consumer's inputs */
};

/* What an action is told of a node that has just been removed. */
struct rota_rewrite {
	struct rota_graph *graph;
	const rota_device_list *devices;
	struct rota_graph_node node;
	struct rota_device_name system; /* the host that it asked for, in full */
	rota_device_list hosts;
	ROTA_ARRAY(struct rota_graph_edge) predecessors; /* its control inputs */
	ROTA_ARRAY(struct rota_rewrite_use) uses;
	void *context;
	struct rota_error *err;
};

/* Appends nodes, one of which may take the removed node's name, and reconnects every use. */
typedef int rota_rewrite_fn(struct rota_rewrite *rewrite);

/*
 * Removes each node of @op that @graph has now, in order, and calls @action for it. Such a node
 * takes no data input. The first failure stops the pass, and nothing is undone.
 */
int rota_graph_rewrite(struct rota_graph *graph, enum rota_op op, const rota_device_list *devices,
		       rota_rewrite_fn *action, void *context, struct rota_error *err);

/* Feeds @use from @output of the node called @name. */
int rota_rewrite_connect(struct rota_rewrite *rewrite, struct rota_rewrite_use use, uint32_t name,
			 uint32_t output);

#endif
