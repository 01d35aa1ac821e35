/* What in a graph depends on its job's hosts: Configure nodes, and the device SYSTEM:0. */
#ifndef ROTA_GRAPH_CONFIGURE_H
#define ROTA_GRAPH_CONFIGURE_H

#include "graph/compile.h"
#include "graph/graph.h"
#include "topology/hosts.h"

/*
 * Replaces each Configure with a node on each host, which yields that host's row of the table of
 * global device ids, and the nodes that gather the rows. The table has the GPUs of @devices, or
 * its CPUs if it has none.
 */
int rota_graph_expand_configure(struct rota_graph *graph, const rota_device_list *devices,
				struct rota_error *err);

/*
 * Yields a copy of @graph in which that is done, its devices are spread over the hosts, and
 * SYSTEM:0 is its host's first worker; or NULL, if none of that is needed. A host's devices are
 * those that the job's graphs name, or else CPU:0. Free the copy even after a failure.
 */
int rota_graph_configure(const struct rota_graph *graph, const struct rota_compile_options *options,
			 struct rota_graph **out, struct rota_error *err);

#endif
