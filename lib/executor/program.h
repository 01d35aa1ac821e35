/*
 * A program: one worker's partition of a plan, bound to its kernels, constants and links. It is
 * prepared once, and all steps share it. Only the links change, when a worker is replaced.
 */
#ifndef ROTA_EXECUTOR_PROGRAM_H
#define ROTA_EXECUTOR_PROGRAM_H

#include "collective/exchange.h"
#include "device/device.h"
#include "plan/plan.h"
#include "transport/endpoint.h"

/* How a node runs. Those before ROTA_ACTION_SEND are skipped if an input is dead. */
enum rota_action {
	ROTA_ACTION_SMALL_UNARY, /* a kernel whose tensors are all inline, and of fixed shapes */
	ROTA_ACTION_SMALL_BINARY,
	ROTA_ACTION_KERNEL,
	ROTA_ACTION_ON_DEVICE, /* a kernel or a copy that is queued, and completes later */
	ROTA_ACTION_CONST,
	ROTA_ACTION_FORWARD, /* its input, if it has one */
	ROTA_ACTION_SWITCH,
	ROTA_ACTION_EMIT,
	ROTA_ACTION_SEND,
	ROTA_ACTION_RECV,
	ROTA_ACTION_COLLECTIVE,
	ROTA_ACTION_COLLECTIVE_ON_DEVICE,
	ROTA_ACTION_STAGE,
	ROTA_ACTION_MERGE,
	ROTA_ACTION_TRIGGER,
	ROTA_ACTION_ENTER,
	ROTA_ACTION_EXIT,
	ROTA_ACTION_NEXT_ITERATION,
};

struct rota_binding {
	uint8_t action;
	uint8_t reusable;     /* a bit for each input that a small kernel may overwrite */
	uint16_t small_bytes; /* of a small kernel's output */
	/* A small kernel's one consumer, if that is the next node, needs nothing else, and works in
	 * place. */
	bool feeds_next;
	union {
		struct rota_kernel kernel;
		struct rota_value *constant;
		struct rota_stage *stage;
		struct rota_link *link; /* a Send's; NULL for the client */
		bool yields_index;	/* a Merge's second output is used */
	};
};

/* The nodes outside loops are a frame too. */
struct rota_frame {
	struct rota_plan_frame plan;
	ROTA_ARRAY(uint32_t) constants; /* a loop's Consts that have no incoming edge */
	struct rota_iteration *spare_iterations;
	struct rota_loop *spare_loops;
};

struct rota_program {
	const struct rota_plan_node *nodes;
	const struct rota_plan_edge *edges;
	struct rota_binding *bindings;
	const struct rota_spec *specs;
	struct rota_store *store;
	struct rota_tracing *tracing;
	const struct rota_plan *plan;
	const struct rota_plan *constants; /* the plan that has their data */
	const struct rota_plan_partition *partition;
	uint16_t number;     /* of the plan, in the job */
	uint32_t era;	     /* its links are this era's, and no others may be used */
	uint32_t recv_count; /* outside loops, like the next */
	uint32_t send_count;
	struct rota_step *spare_steps;
	struct rota_gathering *spare_gatherings;
	struct rota_device *host;      /* runs the kernels that a GPU worker keeps on the host */
	struct rota_heap *device_heap; /* NULL if the device has host memory */
	struct rota_frame root;
	struct rota_frame *frames;
	struct rota_clique *cliques;		   /* of size 0 where it is no member */
	struct rota_link *links[ROTA_MAX_DEVICES]; /* by partition; NULL unless it talks to it */
};

/* *@out is NULL if the endpoint's device has no part in the plan. */
int rota_program_prepare(struct rota_endpoint *endpoint, struct rota_device *device,
			 struct rota_device *host, unsigned number, struct rota_program **out,
			 struct rota_error *err);

/* Binds it to the endpoint's links, as each era begins. */
void rota_program_connect(struct rota_program *program, const struct rota_endpoint *endpoint);

/* Its spare steps, frames and gatherings must have been freed. */
void rota_program_free(struct rota_program *program);

const struct rota_plan_detail *rota_program_detail(const struct rota_program *program,
						   uint32_t node);

/* The clique of a collective node. */
const struct rota_clique *rota_program_clique(const struct rota_program *program, uint32_t node);

/* Puts where @node is, such as "graph.yaml:7: Mod 'm' on CPU:1: ", before the message. */
ROTA_COLD void rota_program_locate(const struct rota_program *program, uint32_t node,
				   struct rota_error *err);

#endif
