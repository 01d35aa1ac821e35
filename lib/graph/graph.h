/*
 * A graph as its author stated it. Each node has been checked alone; names are not yet resolved.
 *
 * The graph's ports are nodes too: an input is a Recv with no device, and an output is a Send.
 */
#ifndef ROTA_GRAPH_GRAPH_H
#define ROTA_GRAPH_GRAPH_H

#include <rota/graph.h>

#include "base/array.h"
#include "base/intern.h"
#include "collective/assignment.h"
#include "graph/slice.h"
#include "ops/op.h"
#include "plan/stage_terms.h"
#include "topology/device_id.h"

#define ROTA_GRAPH_NONE UINT32_MAX
#define ROTA_GRAPH_CONTROL UINT32_MAX /* in place of an output's index */

enum {
	ROTA_GRAPH_MAX_NODES = 1 << 22, /* with inputs and outputs */
	ROTA_GRAPH_MAX_EDGES = 1 << 24,
	ROTA_GRAPH_MAX_NAME_BYTES = 255,
};

struct rota_graph_edge {
	uint32_t source; /* a name; the compiler makes it a node */
	uint32_t output;
	uint32_t line;
};

/* What all the nodes of an instance state alike, besides their op and attributes. */
struct rota_graph_route {
	uint16_t root;
	int16_t shift;
	uint16_t over; /* enum rota_grouping */
	/* Among the graph's lists, counted from 1. */
	uint16_t groups;
	uint16_t ring_order;
	uint16_t destinations;
};

struct rota_graph_node {
	uint32_t name;
	uint32_t line;
	uint32_t first_input; /* in the edges: its data inputs, then its control inputs */
	uint32_t input_count;
	uint8_t data_count;
	uint8_t op;
	bool has_device;
	bool from_file; /* a Const that is a weight, not a literal */
	struct rota_device_id device;
	/* The index of its literal, weight, input or output; or its instance's or frame's name. */
	uint32_t operand;
	struct rota_op_attributes attributes;
	struct rota_graph_route route;
	uint32_t rank_plus_one; /* 0 unless a collective states its rank */
	uint16_t stage;		/* among the graph's, for a Stage and its Results */
};

struct rota_graph_span {
	uint32_t first;
	uint32_t count;
};

struct rota_graph_port {
	uint32_t name; /* an offset in the text of the stages */
	struct rota_spec spec;
};

typedef ROTA_ARRAY(struct rota_graph_port) rota_graph_ports;

/* The copies of a sharded stage have one between them. */
struct rota_graph_stage {
	struct rota_stage_terms terms;
	struct rota_graph_span inputs; /* none, unless it has described them */
	struct rota_graph_span outputs;
	struct rota_graph_span replicas;
};

struct rota_graph_input {
	uint32_t node;
	struct rota_spec spec;
};

struct rota_graph_literal {
	struct rota_spec spec;
	size_t offset; /* in the literal data */
	size_t size_bytes;
};

struct rota_graph_weight {
	uint32_t path;	 /* in the weight names */
	uint32_t tensor; /* likewise */
	struct rota_slice slice;
};

/* What a name stands for: nodes, or ROTA_GRAPH_NONE. Outputs have a name space of their own. */
struct rota_graph_meaning {
	uint32_t node;
	uint32_t output;
};

struct rota_graph {
	uint32_t name;
	char *path; /* of its file; NULL for a built graph */
	struct rota_intern names;
	ROTA_ARRAY(struct rota_graph_meaning) meanings; /* one for each name */
	ROTA_ARRAY(struct rota_graph_node) nodes;
	ROTA_ARRAY(struct rota_graph_edge) edges;
	ROTA_ARRAY(struct rota_graph_input) inputs;
	ROTA_ARRAY(uint32_t) outputs; /* their nodes */
	ROTA_ARRAY(struct rota_graph_literal) literals;
	ROTA_ARRAY(char) literal_data;
	ROTA_ARRAY(struct rota_graph_weight) weights;
	struct rota_intern weight_names;
	struct rota_intern lists; /* struct rota_groups */
	struct rota_assignment assignment;
	ROTA_ARRAY(struct rota_graph_stage) stages;
	rota_graph_ports stage_inputs;
	rota_graph_ports stage_outputs;
	struct rota_intern stage_texts;
	ROTA_ARRAY(struct rota_device_id) replicas;
	/* For CPUs and for GPUs; see spread.h. */
	uint32_t workers[2];	 /* that 'devices: TYPE' stands for; 0 if it is not used */
	uint32_t host_widths[2]; /* how many global ids each host has, once it has been spread */
};

static inline const char *rota_graph_text(const struct rota_graph *graph, uint32_t name)
{
	return rota_intern_text(&graph->names, name);
}

/* The index of the node that @edge comes from, or ROTA_GRAPH_NONE. */
static inline uint32_t rota_graph_source(const struct rota_graph *graph,
					 const struct rota_graph_edge *edge)
{
	return graph->meanings.items[edge->source].node;
}

static inline bool rota_graph_node_is_input(const struct rota_graph_node *node)
{
	return node->op == ROTA_OP_RECV && !node->input_count;
}

static inline bool rota_graph_node_states_ranks(const struct rota_graph_node *node)
{
	return node->rank_plus_one || node->route.ring_order || node->route.over;
}

/* Whether @node belongs to an instance. */
static inline bool rota_graph_node_is_member(const struct rota_graph_node *node)
{
	return rota_op_is_collective(node->op) ||
	       (node->op == ROTA_OP_STAGE && node->operand != ROTA_GRAPH_NONE);
}

static inline const struct rota_graph_stage *rota_graph_stage(const struct rota_graph *graph,
							      const struct rota_graph_node *node)
{
	return &graph->stages.items[node->stage];
}

static inline const struct rota_graph_port *
rota_graph_stage_input(const struct rota_graph *graph, const struct rota_graph_stage *stage,
		       uint32_t index)
{
	return &graph->stage_inputs.items[stage->inputs.first + index];
}

static inline const struct rota_graph_port *
rota_graph_stage_output(const struct rota_graph *graph, const struct rota_graph_stage *stage,
			uint32_t index)
{
	return &graph->stage_outputs.items[stage->outputs.first + index];
}

static inline const char *rota_graph_stage_text(const struct rota_graph *graph, uint32_t offset)
{
	return graph->stage_texts.text.items + offset;
}

/* Checks the name @text, and yields its number. */
int rota_graph_name(struct rota_graph *graph, const char *text, size_t length, uint32_t *out,
		    struct rota_error *err);

/* Parses "node", "node:1" or "^node". */
int rota_graph_parse_edge(struct rota_graph *graph, const char *text, uint32_t line,
			  struct rota_graph_edge *out, struct rota_error *err);

/* Appends @node and its inputs, unless its name is taken. Changes nothing on failure. */
int rota_graph_append(struct rota_graph *graph, struct rota_graph_node node,
		      const struct rota_graph_edge *inputs, struct rota_error *err);

/* The public calls of the same purpose, for a port on @line of a file. */
int rota_graph_append_input(struct rota_graph *graph, const char *name,
			    const struct rota_spec *spec, uint32_t line, struct rota_error *err);
int rota_graph_append_output(struct rota_graph *graph, const char *name, const char *source,
			     uint32_t line, struct rota_error *err);

/* Checks and copies @value, and yields the operand of a Const that holds it. */
int rota_graph_add_literal(struct rota_graph *graph, const struct rota_tensor *value,
			   uint32_t *operand, struct rota_error *err);

int rota_graph_copy(const struct rota_graph *graph, struct rota_graph **out,
		    struct rota_error *err);

/* Checks a spec that may have dimensions of any size. */
int rota_graph_check_spec(const struct rota_spec *spec, struct rota_error *err);

/* Puts "node 'a': " before the message of a failure, or "input 'x': ", by @op. Returns @rc. */
int rota_graph_blame(enum rota_op op, const char *name, int rc, struct rota_error *err);

/* Puts "path:line: " before the message of a failure, if there are both. Returns @rc. */
int rota_graph_locate(const char *path, uint32_t line, int rc, struct rota_error *err);

#endif
