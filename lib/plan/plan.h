/*
 * The plan: a graph compiled into flat arrays, in one sealed segment that every process of the
 * job maps read-only. It holds offsets and indices, never pointers, and its constants' data.
 *
 * Each device has a partition: its own nodes, numbered from 0. An edge between devices has become
 * a Send and a Recv; so have the graph's inputs and outputs, whose other end is the client.
 *
 * Nodes outside loops come first, then those of each frame together. An Enter is in the parent
 * frame and an Exit in the child. Each frame numbers its own slots from 0. A Const in a loop that
 * has no incoming edge feeds every iteration, as a constant Enter does.
 *
 * A graph whose stages have replicas is several plans in a row, its variants, which differ only in
 * their devices. The first holds the constants' data for all.
 */
#ifndef ROTA_PLAN_PLAN_H
#define ROTA_PLAN_PLAN_H

#include <stdint.h>

#include "ops/op.h"
#include "plan/stage_terms.h"
#include "shm/segment.h"
#include "topology/device_id.h"

#define ROTA_PLAN_MAGIC UINT64_C(0x6e616c7061746f72) /* "rotaplan" */
#define ROTA_PLAN_NONE UINT32_MAX
#define ROTA_PLAN_CLIENT (UINT32_MAX - 1) /* in place of a partition */

enum {
	ROTA_PLAN_VERSION = 1,
	/*
	 * A node's pending count is its incoming edges. That of a Merge is its control edges, plus
	 * its data edges shifted left by this. The two bits at the top are the executor's.
	 */
	ROTA_PENDING_BITS = 22,
	ROTA_MAX_LOOP_DEPTH = 100,
};

struct rota_plan_array {
	uint64_t offset; /* from the start of the plan */
	uint64_t count;
};

/* How an output's memory will be used: the union over its data edges. */
enum rota_allocation {
	ROTA_ALLOCATION_NETWORK = 1 << 0, /* it crosses hosts, or a collective made it */
	ROTA_ALLOCATION_DMA = 1 << 1,	  /* in host memory, to or from a GPU on this host */
	ROTA_ALLOCATION_ON_HOST = 1 << 2, /* in host memory, although the device is a GPU */
	ROTA_ALLOCATION_SHARED = 1 << 3,  /* another process will read it: make it in the arena */
	ROTA_ALLOCATION_WINDOW = 1 << 4,  /* another GPU will: make it in a window */
};

enum rota_node_flag {
	ROTA_NODE_FIXED = 1 << 0, /* the specs of its inputs and output have no ROTA_ANY_SIZE */
};

/* What running a node needs. The rest is in its rota_plan_detail, off the hot path. */
struct rota_plan_node {
	uint8_t op;	     /* enum rota_op */
	uint8_t input_count; /* data inputs; 0 for a control edge's Send, and a shadow's Enter */
	uint8_t allocation;  /* enum rota_allocation */
	uint8_t flags;	     /* enum rota_node_flag */
	uint32_t first_slot; /* its data inputs arrive in consecutive slots of the step */
	uint32_t first_edge; /* in the partition's edges */
	uint32_t edge_count;
	uint32_t spec; /* of its output (a Send's input), in the plan's specs; or ROTA_PLAN_NONE */
	union {
		struct {
			uint32_t partition; /* or ROTA_PLAN_CLIENT */
			uint32_t target;    /* the Recv there, or the client's output */
		} send;
		struct {
			uint32_t partition; /* or ROTA_PLAN_CLIENT */
		} recv;
		struct {
			uint32_t index; /* in the plan's constants */
		} constant;
		struct {
			uint32_t instance; /* in the plan's; ROTA_PLAN_NONE for a lone Stage */
			uint32_t rank;	   /* in that instance's clique */
		} collective;
		struct {
			uint32_t frame; /* in the partition's frames */
			uint32_t constant;
		} enter;
		struct {
			uint32_t index; /* in its frame's exits */
		} exit;
		struct {
			uint32_t stream; /* in the plan's streams */
		} emit;
	};
	uint32_t stage; /* a Stage's, in the plan's stages */
};

struct rota_plan_detail {
	uint32_t name; /* in the plan's text; a node that the compiler made takes its source's */
	uint32_t line; /* in the graph file, or 0 */
	uint32_t input_specs[ROTA_OP_MAX_INPUTS];
	struct rota_op_attributes attributes;
};

/* A node's edges are ordered with the most urgent consumer, such as a Send, last. */
struct rota_plan_edge {
	uint32_t node : 30;
	uint32_t output : 1; /* of a Switch or a Merge */
	uint32_t to_merge : 1;
	uint32_t slot; /* ROTA_PLAN_NONE for a control edge */
};

/*
 * One partition's share of a loop. A loop spans partitions if it, or one inside it, has a Send, a
 * Recv or a collective. Then each of its nodes must run once in every iteration, dead or alive,
 * and a Recv has one control edge, from a Merge that does.
 */
struct rota_plan_frame {
	uint32_t name;	 /* in the text */
	uint32_t number; /* the same in every partition */
	uint32_t first_node;
	uint32_t node_count;
	uint32_t slot_count;
	uint32_t enter_count;
	uint32_t next_count; /* of NextIteration nodes */
	uint32_t parallel_iterations;
	uint32_t parent; /* in the partition's frames, or ROTA_PLAN_NONE */
	uint32_t unused;
	struct rota_plan_array exits; /* uint32_t: nodes */
	/* uint32_t: the partitions at the other end of its Recvs and Sends, inner loops' too. */
	struct rota_plan_array senders;
	struct rota_plan_array receivers;
};

struct rota_plan_partition {
	uint32_t device_type; /* enum rota_device_type */
	uint32_t device_index;
	uint32_t device_host;
	uint32_t slot_count;   /* outside loops */
	uint32_t control_flow; /* it has loops or branches, or may receive a dead value */
	/*
	 * Any message begins a step on a worker. The client sends one for just that purpose where
	 * it feeds no input, and the partition has no Recv or has kernels that depend on none.
	 */
	uint32_t needs_start;
	struct rota_plan_array nodes;	/* struct rota_plan_node */
	struct rota_plan_array details; /* struct rota_plan_detail, one for each node */
	struct rota_plan_array pending; /* uint32_t, one for each node: its incoming edges */
	struct rota_plan_array edges;	/* struct rota_plan_edge */
	struct rota_plan_array roots;	/* uint32_t: nodes with no incoming edge, Recvs apart */
	struct rota_plan_array frames;	/* struct rota_plan_frame, in the order of their nodes */
};

struct rota_plan_constant {
	uint64_t offset; /* from the start of the plan; aligned to 64 bytes */
	uint64_t size_bytes;
};

/* An input or output of the graph. */
struct rota_plan_port {
	uint32_t name;
	uint32_t spec;
};

/* Where the client sends an input: one for each partition that consumes it. */
struct rota_plan_feed {
	uint32_t input;
	uint32_t partition;
	uint32_t node; /* a Recv */
};

/* Instances over the same devices, in the same order, share a clique. */
struct rota_plan_clique {
	struct rota_plan_array partitions; /* uint32_t, by rank */
};

struct rota_plan_instance {
	uint32_t name;
	uint32_t clique;
	struct rota_plan_array nodes; /* uint32_t, by rank: the node in that rank's partition */
	struct rota_plan_array destinations; /* uint32_t, by rank, for a Permute */
	uint32_t root;
	uint32_t unused;
};

struct rota_plan_result {
	uint32_t name; /* in the text of the stages */
	uint32_t node;
};

/* One device's copy of a stage. It has the same index in every variant. */
struct rota_plan_stage {
	struct rota_stage_terms terms;
	uint32_t name;
	uint32_t partition;
	uint32_t node;
	struct rota_plan_array inputs;	/* struct rota_spec */
	struct rota_plan_array results; /* struct rota_plan_result */
};

struct rota_plan {
	struct rota_segment_header header;
	uint64_t digest;	      /* by which hosts know that they have one graph */
	uint32_t name;		      /* in the text */
	uint32_t path;		      /* of the graph file, in the text; "" for a built graph */
	struct rota_plan_array text;  /* char: strings that end with NUL */
	struct rota_plan_array specs; /* struct rota_spec, each once */
	struct rota_plan_array partitions; /* at least one; sorted by device */
	struct rota_plan_array constants;
	struct rota_plan_array inputs;	/* struct rota_plan_port */
	struct rota_plan_array outputs; /* struct rota_plan_port */
	struct rota_plan_array streams; /* struct rota_plan_port, one for each Emit */
	struct rota_plan_array feeds;
	struct rota_plan_array cliques;
	struct rota_plan_array instances;
	struct rota_plan_array stages;
	struct rota_plan_array stage_text; /* char */
	uint32_t variant;
};

_Static_assert(sizeof(struct rota_plan_node) == 32, "two nodes to a cache line");

/* Maps a plan read-only. Unmap it with rota_segment_unmap_whole(). */
int rota_plan_map(int fd, const struct rota_plan **out, struct rota_error *err);

static inline const void *rota_plan_items(const struct rota_plan *plan,
					  struct rota_plan_array array)
{
	return (const char *)plan + array.offset;
}

static inline const char *rota_plan_text(const struct rota_plan *plan, uint32_t at)
{
	return (const char *)rota_plan_items(plan, plan->text) + at;
}

static inline const struct rota_spec *rota_plan_spec(const struct rota_plan *plan, uint32_t index)
{
	return (const struct rota_spec *)rota_plan_items(plan, plan->specs) + index;
}

static inline const struct rota_plan_partition *rota_plan_partition(const struct rota_plan *plan,
								    uint32_t index)
{
	return (const struct rota_plan_partition *)rota_plan_items(plan, plan->partitions) + index;
}

static inline const struct rota_plan_instance *rota_plan_instance(const struct rota_plan *plan,
								  const struct rota_plan_node *node)
{
	return (const struct rota_plan_instance *)rota_plan_items(plan, plan->instances) +
	       node->collective.instance;
}

static inline const struct rota_plan_stage *rota_plan_stage(const struct rota_plan *plan,
							    size_t index)
{
	return (const struct rota_plan_stage *)rota_plan_items(plan, plan->stages) + index;
}

static inline const struct rota_plan_node *rota_plan_stage_node(const struct rota_plan *plan,
								size_t index)
{
	const struct rota_plan_stage *stage = rota_plan_stage(plan, index);

	return (const struct rota_plan_node *)rota_plan_items(
		       plan, rota_plan_partition(plan, stage->partition)->nodes) +
	       stage->node;
}

/*
 * The first variant that has stage @index of @plans[@number] on the same device. The stage is
 * loaded and metered for that one alone.
 */
unsigned rota_plan_stage_owner(const struct rota_plan *const *plans, unsigned number, size_t index);

static inline struct rota_device_id
rota_partition_device(const struct rota_plan_partition *partition)
{
	return (struct rota_device_id){ partition->device_type, partition->device_index,
					partition->device_host };
}

static inline struct rota_device_id rota_plan_device(const struct rota_plan *plan, uint32_t index)
{
	return rota_partition_device(rota_plan_partition(plan, index));
}

#endif
