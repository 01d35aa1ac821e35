/*
 * The compiler's working copy of a graph, and the passes that rewrite it. compile.c lists them in
 * order. A node keeps its index for life: the graph's come first, in file order, then added ones.
 */
#ifndef ROTA_GRAPH_IR_H
#define ROTA_GRAPH_IR_H

#include <rota/job.h>

#include "executor/compile.h"
#include "executor/plan.h"
#include "graph/graph.h"
#include "graph/safetensors.h"

/*
 * A Recv that the compiler adds has one control input, from its Send or from the graph's input.
 * That keeps the graph connected; it is the only kind of edge that crosses partitions in the end.
 */
struct rota_ir_node {
	struct rota_graph_node def;
	uint32_t partition;   /* ROTA_PLAN_CLIENT for an input; ROTA_PLAN_NONE until placed */
	uint32_t spec;	      /* of its output, or a Send's input; or ROTA_PLAN_NONE */
	uint32_t next_member; /* a ring through the nodes of its instance; else the node itself */
	union {
		uint32_t constant;
		uint32_t recv; /* of a Send; ROTA_PLAN_NONE for an output */
		struct {
			uint32_t instance;
			uint32_t rank;
		};
	};
	uint8_t allocation; /* enum rota_allocation */
};

/* An edge, seen from its source. */
struct rota_ir_use {
	uint32_t node;
	uint32_t position; /* among that node's inputs */
};

struct rota_ir_constant {
	uint32_t node;	/* the first that states it */
	uint32_t slice; /* for a weight */
	uint64_t size_bytes;
};

struct rota_ir_instance {
	uint32_t first_member; /* in file order */
	uint32_t clique;
};

struct rota_ir {
	const struct rota_graph *graph;
	struct rota_compile_options options;
	struct rota_error *err;

	ROTA_ARRAY(struct rota_ir_node) nodes;
	ROTA_ARRAY(struct rota_graph_edge) edges;
	uint32_t *order;	  /* the nodes, each after its inputs */
	uint32_t *first_use;	  /* for each node, and one more */
	struct rota_ir_use *uses; /* each node's are in the order of their consumers */

	struct rota_device_id devices[ROTA_MAX_DEVICES]; /* of each partition */
	uint32_t partition_count;
	struct rota_intern spec_numbers;
	ROTA_ARRAY(struct rota_spec) specs;
	ROTA_ARRAY(struct rota_ir_instance) instances;
	struct rota_intern cliques; /* each is an array of uint32_t partitions */

	ROTA_ARRAY(struct rota_ir_constant) constants;
	struct rota_safetensors **files; /* by weight name; opened when first needed */
	struct rota_intern slices;	 /* each is a struct rota_safetensors_slice */
	ROTA_ARRAY(uint32_t) slice_constants;
};

/* Copies the graph, and points each edge at its node. */
int rota_ir_resolve(struct rota_ir *ir);

/* Links the collective nodes that are one operation. */
int rota_ir_group_instances(struct rota_ir *ir);

/* Sets order and the uses, and refuses a cycle. Run it again after adding nodes or edges. */
int rota_ir_sort(struct rota_ir *ir);

/* Gives each node a device, and each device a partition. */
int rota_ir_place(struct rota_ir *ir);

/* Gives each node its spec, and each Const its constant. */
int rota_ir_infer(struct rota_ir *ir);

/* Checks that the nodes of each instance agree, and gives them a clique and ranks. */
int rota_ir_form_cliques(struct rota_ir *ir);

/* Adds the nodes that move values between partitions, and to and from a GPU's memory. */
int rota_ir_partition(struct rota_ir *ir);

/* Works out how each output's memory will be used. */
int rota_ir_allocate(struct rota_ir *ir);

/* Writes the plan into a new sealed segment. */
int rota_ir_lay_out(const struct rota_ir *ir, int *plan_fd);

/* Finds the data of the Const at @index, sets its constant, and yields its spec. */
int rota_ir_add_constant(struct rota_ir *ir, uint32_t index, struct rota_spec *spec);
int rota_ir_read_constant(const struct rota_ir *ir, const struct rota_ir_constant *constant,
			  void *out);

/* Puts the place and name of @node before the message of a failure. Returns @rc. */
int rota_ir_blame(const struct rota_ir *ir, const struct rota_ir_node *node, int rc);

static inline struct rota_ir_node *rota_ir_node(const struct rota_ir *ir, uint32_t index)
{
	return &ir->nodes.items[index];
}

static inline struct rota_graph_edge *
rota_ir_input(const struct rota_ir *ir, const struct rota_ir_node *node, uint32_t position)
{
	return &ir->edges.items[node->def.first_input + position];
}

static inline struct rota_ir_node *
rota_ir_source(const struct rota_ir *ir, const struct rota_ir_node *node, uint32_t position)
{
	return rota_ir_node(ir, rota_ir_input(ir, node, position)->source);
}

/* The spec of what travels on @edge, or ROTA_PLAN_NONE. */
static inline uint32_t rota_ir_edge_spec(const struct rota_ir *ir,
					 const struct rota_graph_edge *edge)
{
	return edge->output == ROTA_GRAPH_CONTROL ? ROTA_PLAN_NONE
						  : rota_ir_node(ir, edge->source)->spec;
}

static inline const char *rota_ir_name(const struct rota_ir *ir, const struct rota_ir_node *node)
{
	return rota_graph_text(ir->graph, node->def.name);
}

/* @partition may be ROTA_PLAN_CLIENT. */
static inline bool rota_ir_is_gpu(const struct rota_ir *ir, uint32_t partition)
{
	return partition < ir->partition_count && ir->devices[partition].type == ROTA_DEVICE_GPU;
}

/* Whether @node works on its inputs' data, which must therefore be in its device's memory. */
static inline bool rota_ir_computes(const struct rota_ir_node *node)
{
	return node->def.op >= ROTA_OP_FIRST_KERNEL || node->def.op == ROTA_OP_ALL_REDUCE;
}

/* Where the Send @node delivers. */
static inline uint32_t rota_ir_destination(const struct rota_ir *ir,
					   const struct rota_ir_node *node)
{
	return node->recv == ROTA_PLAN_NONE ? ROTA_PLAN_CLIENT
					    : rota_ir_node(ir, node->recv)->partition;
}

#endif
