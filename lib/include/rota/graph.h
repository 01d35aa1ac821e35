/* Graphs, read from a file or built node by node. Nodes may come in any order. */
#ifndef ROTA_GRAPH_H
#define ROTA_GRAPH_H

#include <rota/status.h>
#include <rota/tensor.h>

#ifdef __cplusplus
extern "C" {
#endif

struct rota_graph;

/* One node, as the graph file would state it. Everything is copied. */
struct rota_node_def {
	const char *name;
	const char *op;
	const char *const *inputs;	 /* "node", "node:1" or "^node"; ends with NULL */
	const char *device;		 /* NULL: follow its neighbours */
	const struct rota_tensor *value; /* for Const */
	const char *const *attributes;	 /* key, value, key, value; ends with NULL */
};

/* A list for a node's inputs or attributes: ROTA_LIST("x", "w"). */
#define ROTA_LIST(...) ((const char *const[]){ __VA_ARGS__, NULL })

/**
 * Read a graph file. Errors begin "path:line:". A @path that ends in ".onnx" is a model, which
 * becomes the graph's one stage. Release *@out with rota_graph_free().
 */
ROTA_API int rota_graph_load(const char *path, struct rota_graph **out, struct rota_error *err);

/** The same, with @workers in place of the file's own 'workers'. 0 keeps the file's. */
ROTA_API int rota_graph_load_for_workers(const char *path, unsigned workers,
					 struct rota_graph **out, struct rota_error *err);

/** The same, given the file's contents. @path is for errors, the default name, and weights. */
ROTA_API int rota_graph_parse(const char *path, const char *text, size_t size_bytes,
			      unsigned workers, struct rota_graph **out, struct rota_error *err);

ROTA_API int rota_graph_new(const char *name, struct rota_graph **out, struct rota_error *err);
ROTA_API void rota_graph_free(struct rota_graph *graph);

/* A call that fails leaves the graph as it was. Names are resolved when a job compiles it. */
ROTA_API int rota_graph_add_input(struct rota_graph *graph, const char *name,
				  const struct rota_spec *spec, struct rota_error *err);
ROTA_API int rota_graph_add_node(struct rota_graph *graph, const struct rota_node_def *node,
				 struct rota_error *err);
ROTA_API int rota_graph_add_output(struct rota_graph *graph, const char *name, const char *source,
				   struct rota_error *err);

/**
 * Arrange the devices as @replicas of @partitions, for collectives that state 'over'. @devices has
 * their numbers, a row for each replica. If it is NULL, each is partition * replicas + replica.
 */
ROTA_API int rota_graph_assign_devices(struct rota_graph *graph, unsigned replicas,
				       unsigned partitions, const uint32_t *devices,
				       struct rota_error *err);

#ifdef __cplusplus
}
#endif
#endif
