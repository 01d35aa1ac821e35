/*
 * The compiler's working copy of a graph, and the passes that rewrite it. compile.c lists them in
 * order. A node keeps its index for life: the graph's come first, in file order, then added ones.
 */
#ifndef ROTA_GRAPH_IR_H
#define ROTA_GRAPH_IR_H

#include <rota/job.h>

#include "graph/compile.h"
#include "graph/graph.h"
#include "graph/partition_set.h"
#include "graph/safetensors.h"
#include "plan/plan.h"

enum {
	ROTA_IR_ROOT = 0 /* the frame of the nodes outside loops */
};

/*
 * A Recv that the compiler adds has one control input, from its Send or from the graph's input.
 * That keeps the graph connected; it is the only kind of edge that crosses partitions in the end.
 * In a loop the Recv has a second, from its share's gate.
 */
struct rota_ir_node {
	struct rota_graph_node def;
	uint32_t partition;   /* ROTA_PLAN_CLIENT for an input; ROTA_PLAN_NONE until placed */
	uint32_t spec;	      /* of its output, or a Send's input; or ROTA_PLAN_NONE */
	uint32_t next_member; /* a ring through its instance, or its loop's Enters; else itself */
	uint32_t frame;	      /* that it runs in */
	union {
		uint32_t constant;
		uint32_t entered; /* the frame that an Enter feeds */
		uint32_t exit;	  /* among its share's */
		uint32_t stream;
		uint32_t recv; /* of a Send; ROTA_PLAN_NONE for an output */
		struct {
			uint32_t instance;
			uint32_t rank;
		};
	};
	uint32_t stage; /* of a Stage, among the plan's */
	/* Its place in its partition of the plan. */
	uint32_t number;
	uint32_t first_slot;
	uint32_t first_edge;
	uint8_t allocation; /* enum rota_allocation */
	bool steers;	    /* a scalar that a predicate needs, and that needs no device data */
};

/* A frame comes after its parent. */
struct rota_ir_frame {
	uint32_t parent;
	uint32_t depth;
	uint32_t first_enter; /* in file order */
	uint32_t loop_cond;   /* or ROTA_PLAN_NONE */
	uint32_t first_share;
	struct rota_partition_set partitions; /* of its nodes, and its inner loops' */
};

/* One partition's part of a frame. They are sorted by frame, then partition. */
struct rota_ir_share {
	uint32_t frame;
	uint32_t partition;
	uint32_t gate;	/* its shadow's Merge, or ROTA_PLAN_NONE */
	uint32_t index; /* in its partition's frames; ROTA_PLAN_NONE outside loops */
	uint32_t first_node;
	uint32_t first_edge;
	uint32_t node_count;
	uint32_t edge_count;
	uint32_t slot_count;
	uint32_t enter_count;
	uint32_t next_count;
	uint32_t exit_count;
	struct rota_partition_set senders;
	struct rota_partition_set receivers;
};

/* What one partition of the plan holds. */
struct rota_ir_tally {
	uint32_t nodes;
	uint32_t edges;
	uint32_t roots;
	uint32_t frames;
	bool control_flow;
	bool needs_start;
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
	bool is_elsewhere; /* only other hosts' workers use it, so the plan does not hold it */
};

struct rota_ir_instance {
	uint32_t first_member;
	uint32_t clique;
};

struct rota_ir_stage {
	uint32_t node;
	uint32_t first_result;
};

struct rota_ir {
	const struct rota_graph *graph;
	struct rota_compile_options options;
	struct rota_error *err;

	ROTA_ARRAY(struct rota_ir_node) nodes;
	ROTA_ARRAY(struct rota_graph_edge) edges;
	uint32_t *order;	  /* the nodes, each after its inputs, back edges apart */
	uint32_t *first_use;	  /* for each node, and one more */
	struct rota_ir_use *uses; /* each node's are in the order of their consumers */

	struct rota_device_id devices[ROTA_MAX_DEVICES]; /* of each partition */
	uint32_t partition_count;
	struct rota_intern spec_numbers;
	ROTA_ARRAY(struct rota_spec) specs;
	uint32_t index_spec; /* of a Merge's second output */
	ROTA_ARRAY(struct rota_ir_instance) instances;
	ROTA_ARRAY(struct rota_ir_stage) stages;
	struct rota_intern cliques; /* each is an array of uint32_t partitions */

	ROTA_ARRAY(struct rota_ir_frame) frames;
	ROTA_ARRAY(struct rota_ir_share) shares;
	struct rota_ir_tally tallies[ROTA_MAX_DEVICES];
	uint32_t feed_count;
	uint32_t stream_count;

	ROTA_ARRAY(struct rota_ir_constant) constants;
	struct rota_safetensors **files; /* by weight name; opened when first needed */
	struct rota_intern slices;	 /* each is a struct rota_safetensors_slice */
	ROTA_ARRAY(uint32_t) slice_constants;
};

/* Copies the graph, and points each edge at its node. */
int rota_ir_resolve(struct rota_ir *ir);

/* Gives each output of a stage a node, and each stage with replicas this variant's device. */
int rota_ir_add_results(struct rota_ir *ir);

/* Links the collective nodes that are one operation. */
int rota_ir_group_instances(struct rota_ir *ir);

/* Sets order and the uses, and refuses a cycle. Run it again after adding nodes or edges. */
int rota_ir_sort(struct rota_ir *ir);

/* Gives each node its frame, and refuses an edge that skips an Enter or an Exit. */
int rota_ir_find_frames(struct rota_ir *ir);

/* Gives each node a device, and each device a partition. */
int rota_ir_place(struct rota_ir *ir);

/* Checks that the nodes of each instance state the same, on a device each. */
int rota_ir_check_instances(struct rota_ir *ir);

/* Splits instances into their groups, and gives each a clique and ranks. */
int rota_ir_form_cliques(struct rota_ir *ir);

/* Gives each node its spec, and each Const its constant. */
int rota_ir_infer(struct rota_ir *ir);

/* Checks that the nodes of each instance have one type and shape, as far as those are known. */
int rota_ir_check_members(struct rota_ir *ir);

/* Adds the kernels for collectives that scatter or gather along an inner axis. */
int rota_ir_turn_axes(struct rota_ir *ir);

/* Moves and copies control nodes. Afterwards no edge from an Enter or a NextIteration crosses. */
int rota_ir_colocate(struct rota_ir *ir);

/* Gives each frame its partitions, and each of those a share. */
int rota_ir_share_frames(struct rota_ir *ir);

/* Checks the loops that span partitions, and makes those partitions iterate together. */
int rota_ir_add_shadows(struct rota_ir *ir);

/* Marks the scalars that stay on the host even on a GPU worker. */
int rota_ir_find_steering(struct rota_ir *ir);

/* Adds the nodes that move values between partitions, and to and from a GPU's memory. */
int rota_ir_partition(struct rota_ir *ir);

/* In loops, bypasses Identity and LoopCond, and drops the control edges that Consts do not need. */
int rota_ir_simplify(struct rota_ir *ir);

/* Works out how each output's memory will be used. */
int rota_ir_allocate(struct rota_ir *ir);

/* Gives each node its place in the plan, and fills in the shares and the tallies. */
int rota_ir_number(struct rota_ir *ir);
int rota_ir_find_own_weights(struct rota_ir *ir);

/* Writes the plan into a new sealed segment. */
int rota_ir_lay_out(const struct rota_ir *ir, int *plan_fd);

/* Fills in the nodes, edges and ports of @plan, whose arrays have their places. */
void rota_ir_write_nodes(const struct rota_ir *ir, struct rota_plan *plan);

/* Gives the node at @index the spec that its inputs make for. */
int rota_ir_infer_node(struct rota_ir *ir, uint32_t index);

/* Checks the inputs of the Stage @node, and that it can be batched as it says. */
int rota_ir_check_stage(const struct rota_ir *ir, const struct rota_ir_node *node);

/* What the Stage @node is given at @position. */
struct rota_spec rota_ir_stage_input(const struct rota_ir *ir, const struct rota_ir_node *node,
				     uint32_t position);

/* Where each rank of the Permute @node sends its input. */
void rota_ir_destinations(const struct rota_ir *ir, const struct rota_ir_node *node,
			  struct rota_groups *out);

/* Finds the data of the Const at @index, sets its constant, and yields its spec. */
int rota_ir_add_constant(struct rota_ir *ir, uint32_t index, struct rota_spec *spec);
int rota_ir_read_constant(const struct rota_ir *ir, const struct rota_ir_constant *constant,
			  void *out);

/* Adds @node and a copy of its @inputs, which may move the others. False if memory ran out. */
bool rota_ir_append(struct rota_ir *ir, struct rota_ir_node node,
		    const struct rota_graph_edge *inputs);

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

static inline bool rota_ir_is_back_edge(const struct rota_ir *ir, const struct rota_ir_node *node,
					uint32_t position)
{
	return node->def.op == ROTA_OP_MERGE && position < node->def.data_count &&
	       rota_ir_source(ir, node, position)->def.op == ROTA_OP_NEXT_ITERATION;
}

static inline bool rota_ir_is_data_use(const struct rota_ir *ir, const struct rota_ir_use *use)
{
	return use->position < rota_ir_node(ir, use->node)->def.data_count;
}

/* Whether @edge carries a Merge's second output, an int32 in host memory. */
static inline bool rota_ir_carries_index(const struct rota_ir *ir,
					 const struct rota_graph_edge *edge)
{
	return edge->output == 1 && rota_ir_node(ir, edge->source)->def.op == ROTA_OP_MERGE;
}

/* The spec of what travels on @edge, or ROTA_PLAN_NONE. */
static inline uint32_t rota_ir_edge_spec(const struct rota_ir *ir,
					 const struct rota_graph_edge *edge)
{
	if (edge->output == ROTA_GRAPH_CONTROL)
		return ROTA_PLAN_NONE;
	return rota_ir_carries_index(ir, edge) ? ir->index_spec
					       : rota_ir_node(ir, edge->source)->spec;
}

static inline const struct rota_spec *
rota_ir_input_spec(const struct rota_ir *ir, const struct rota_ir_node *node, uint32_t position)
{
	return &ir->specs.items[rota_ir_edge_spec(ir, rota_ir_input(ir, node, position))];
}

static inline const char *rota_ir_name(const struct rota_ir *ir, const struct rota_ir_node *node)
{
	return rota_graph_text(ir->graph, node->def.name);
}

/* Where @name is in the plan's text. */
static inline uint32_t rota_ir_text_offset(const struct rota_ir *ir, uint32_t name)
{
	return ir->graph->names.keys.items[name].offset;
}

/* @partition may be ROTA_PLAN_CLIENT. */
static inline bool rota_ir_is_gpu(const struct rota_ir *ir, uint32_t partition)
{
	return partition < ir->partition_count && ir->devices[partition].type == ROTA_DEVICE_GPU;
}

/* Whether @node works on its inputs' data, which must therefore be in its device's memory. */
static inline bool rota_ir_computes(const struct rota_ir_node *node)
{
	return node->def.op >= ROTA_OP_FIRST_KERNEL || rota_op_is_collective(node->def.op) ||
	       node->def.op == ROTA_OP_STAGE;
}

/* Whether the Stage or Result @node has a tensor of @spec in host memory, on any worker. */
static inline bool rota_ir_stays_on_host(const struct rota_ir *ir, const struct rota_ir_node *node,
					 const struct rota_spec *spec)
{
	return rota_graph_stage(ir->graph, &node->def)->terms.on_host || spec->dtype == ROTA_BYTES;
}

/* A Result has one, which its stage fills. */
static inline uint8_t rota_ir_slot_count(const struct rota_ir_node *node)
{
	return node->def.op == ROTA_OP_RESULT ? 1 : node->def.data_count;
}

/* Where the Send @node delivers. */
static inline uint32_t rota_ir_destination(const struct rota_ir *ir,
					   const struct rota_ir_node *node)
{
	return node->recv == ROTA_PLAN_NONE ? ROTA_PLAN_CLIENT
					    : rota_ir_node(ir, node->recv)->partition;
}

/* Every worker maps a constant's data anyway, so stating it again is cheaper than sending it. */
static inline bool rota_ir_is_free_constant(const struct rota_ir_node *node)
{
	return node->def.op == ROTA_OP_CONST && !node->def.input_count;
}

static inline bool rota_ir_is_root(const struct rota_ir_node *node)
{
	return node->def.op != ROTA_OP_RECV && !node->def.input_count &&
	       node->frame == ROTA_IR_ROOT;
}

/* In the plan, where a Send's link to its Recv is no edge. */
static inline uint32_t rota_ir_edge_count(const struct rota_ir *ir, uint32_t index)
{
	if (rota_ir_node(ir, index)->def.op == ROTA_OP_SEND)
		return 0;
	return ir->first_use[index + 1] - ir->first_use[index];
}

static inline bool rota_ir_has_loops(const struct rota_ir *ir)
{
	return ir->frames.count > 1;
}

static inline struct rota_ir_frame *rota_ir_frame(const struct rota_ir *ir, uint32_t number)
{
	return &ir->frames.items[number];
}

/* The first Enter of the loop @frame, which gives it its name and its parallel_iterations. */
static inline const struct rota_graph_node *rota_ir_first_enter(const struct rota_ir *ir,
								uint32_t frame)
{
	return &rota_ir_node(ir, rota_ir_frame(ir, frame)->first_enter)->def;
}

static inline const char *rota_ir_frame_name(const struct rota_ir *ir, uint32_t frame)
{
	return rota_graph_text(ir->graph, rota_ir_first_enter(ir, frame)->operand);
}

static inline uint16_t rota_ir_parallel_iterations(const struct rota_ir *ir, uint32_t frame)
{
	return rota_ir_first_enter(ir, frame)->attributes.parallel_iterations;
}

/* The frame that the consumers of @node run in. */
static inline uint32_t rota_ir_output_frame(const struct rota_ir *ir,
					    const struct rota_ir_node *node)
{
	if (node->def.op == ROTA_OP_ENTER)
		return node->entered;
	return node->def.op == ROTA_OP_EXIT ? rota_ir_frame(ir, node->frame)->parent : node->frame;
}

/* @partition must be one of the frame's. */
static inline struct rota_ir_share *rota_ir_share(const struct rota_ir *ir, uint32_t number,
						  uint32_t partition)
{
	const struct rota_ir_frame *frame = rota_ir_frame(ir, number);

	return &ir->shares.items[frame->first_share +
				 rota_partition_set_rank(&frame->partitions, partition)];
}

#endif
