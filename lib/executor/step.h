/*
 * A step: one run of a plan, as one worker sees it. This header is shared by the executor's files.
 *
 * Any message of a step begins it. It ends when no node is ready and none awaits anything, or
 * when it is aborted; either way the worker tells the client once, and drops later messages.
 * When its era ends, or its client goes, it is forgotten: everyone else hears of that too.
 */
#ifndef ROTA_EXECUTOR_STEP_H
#define ROTA_EXECUTOR_STEP_H

#include "base/clock.h"
#include "base/list.h"
#include "base/table.h"
#include "executor/executor.h"
#include "executor/program.h"

#define ROTA_PENDING_COUNT ((UINT32_C(1) << ROTA_PENDING_BITS) - 1)
#define ROTA_PENDING_MERGE_INPUT (UINT32_C(1) << ROTA_PENDING_BITS)
#define ROTA_PENDING_MERGE_INPUTS (UINT32_C(0xff) << ROTA_PENDING_BITS) /* not known to be dead */
#define ROTA_PENDING_DEAD (UINT32_C(1) << 30)				/* an input is */
#define ROTA_PENDING_MERGE_LIVE (UINT32_C(1) << 30)			/* likewise */
#define ROTA_PENDING_FIRED (UINT32_C(1) << 31) /* a Merge, or a Recv outside loops */

/* A step's table holds what has come first, for a node in one iteration, until its counterpart
 * does. */
enum rota_entry_kind {
	ROTA_ENTRY_VALUE = 1, /* for a Recv that is not ready */
	ROTA_ENTRY_ITERATION, /* whose Recv waits */
	ROTA_ENTRY_GATHERING,
	ROTA_ENTRY_LOOP, /* by its id, with ROTA_PLAN_NONE for a node */
};

/* One pass through a frame's nodes. */
struct rota_iteration {
	struct rota_value **slots; /* NULL where no live value waits */
	uint32_t *pending;	   /* from the frame's first node on */
	uint32_t first_node;
	uint32_t outstanding;	/* nodes that are ready or await something, and inner loops */
	uint64_t tag;		/* the same on every worker; 0 outside loops */
	struct rota_loop *loop; /* NULL outside loops */
	struct rota_loop *inner_loops;
	struct rota_iteration *next;
	uint8_t continuations; /* a bit for a dead NextIteration, and one for a live one */
};

/* One node, in one iteration. */
struct rota_firing {
	struct rota_iteration *iteration;
	uint32_t node;
};

struct rota_step {
	struct rota_program *program;
	/* A stack, with room for every node of every iteration that exists. */
	ROTA_ARRAY(struct rota_firing) ready;
	size_t ready_bound;
	struct rota_loop *due_loops; /* that may have an iteration to finish or begin */
	struct rota_iteration *root;
	uint32_t awaited; /* messages, collectives, held nodes, rows, loops that span partitions */
	uint32_t awaited_locally; /* those of them that its own device or stages will supply */
	uint32_t unsent;	  /* Sends outside loops */
	bool reported;
	struct rota_envelope envelope; /* names the step */
	struct rota_link *client;
	struct rota_executor *executor;
	struct rota_turn turn;
	struct rota_table table;
	uint32_t local_loops; /* that have had all their Enters, and span no partitions */
	uint32_t stream_credit;
	ROTA_ARRAY(struct rota_firing) held;
	struct rota_timer expiry;
	struct rota_list place; /* in the executor's steps */
	struct rota_list stays; /* at stages */
	struct rota_list device_waits;
	struct rota_device_wait *fence; /* the one behind all the work that it has queued */
	struct rota_step *next_spare;
};

/* step.c */

/* NULL if memory ran out. */
struct rota_step *rota_step_begin(struct rota_executor *executor, struct rota_program *program,
				  struct rota_link *client, struct rota_step_id id);

/* Call when nothing is ready. Ends the step if nothing ever will be. */
void rota_step_rest(struct rota_step *step);

/* Ends it here and on its neighbours. @cause is NULL if it is known elsewhere, or cancelled. */
void rota_step_abort(struct rota_step *step, const struct rota_error *cause);

/* Likewise for a step that could not begin. */
void rota_step_refuse(struct rota_executor *executor, const struct rota_program *program,
		      struct rota_link *client, struct rota_step_id id,
		      const struct rota_error *cause);

/* Ends it here, and tells nobody. */
void rota_step_forget(struct rota_step *step);

void rota_step_free_spares(struct rota_program *program);

/* Takes one with fresh counts and empty slots. NULL if memory ran out. */
struct rota_iteration *rota_iteration_new(struct rota_step *step, struct rota_frame *frame);
void rota_iteration_free(struct rota_step *step, struct rota_frame *frame,
			 struct rota_iteration *iteration);

/* run.c */

/* Runs ready nodes for a short while: many small ones, or one that is not. */
void rota_step_run(struct rota_step *step);

/*
 * Finishes a node that awaited something, and takes over @value. With @dead it has no value.
 * Whoever calls this from outside rota_step_run() then calls rota_step_resume().
 */
void rota_step_complete(struct rota_step *step, struct rota_firing firing, struct rota_value *value,
			bool dead);

/* For whoever has to say where the worker got stuck. */
static inline void rota_step_publish_position(const struct rota_step *step, uint32_t node)
{
	rota_pulse_set(step->executor->pulse, position,
		       rota_position_of(step->program->number, node));
}

static inline bool rota_step_has_work(const struct rota_step *step)
{
	return step->ready.count || step->due_loops;
}

static inline void rota_step_resume(struct rota_step *step)
{
	if (rota_step_has_work(step))
		rota_run_queue_add(&step->executor->queue, &step->turn);
	else
		rota_step_rest(step);
}

/* transfer.c */

int rota_step_send(struct rota_step *step, struct rota_firing firing, bool dead,
		   struct rota_error *err);

/* A Recv in a loop is ready. Outside loops they await their values from the start. */
int rota_step_await_value(struct rota_step *step, struct rota_firing firing,
			  struct rota_error *err);

/* Takes over the value that a message has brought for a Recv. */
int rota_step_receive(struct rota_step *step, struct rota_value *value, struct rota_error *err);

/* compute.c */

/* Where the output of @node goes if it is not inline. */
struct rota_heap *rota_output_heap(const struct rota_step *step, const struct rota_plan_node *node);

/* An output for @node, which is an input that nothing else holds if it can be. */
struct rota_value *rota_output_for(struct rota_step *step, const struct rota_plan_node *node,
				   struct rota_value *const *reusable, unsigned reusable_count,
				   const struct rota_spec *spec, struct rota_error *err);

/* Runs any kernel. Sets *@heavy if it may have taken long. The inputs stay in their slots. */
int rota_step_compute(struct rota_step *step, uint32_t index, struct rota_value *const *inputs,
		      struct rota_value **out, bool *heavy, struct rota_error *err);

/* gathering.c: the first two take over the value, which is NULL if it is dead, or a Barrier's. */

int rota_step_exchange(struct rota_step *step, struct rota_firing firing, struct rota_value *value,
		       bool dead, struct rota_error *err);
int rota_step_gather(struct rota_step *step, const struct rota_link *from, struct rota_value *value,
		     struct rota_error *err);
void rota_gathering_free(struct rota_program *program, struct rota_gathering *gathering);
void rota_gathering_free_spares(struct rota_program *program);

/* *@firing has no iteration until the node is ready here. */
const struct rota_exchange *rota_gathering_exchange(const struct rota_gathering *gathering,
						    struct rota_firing *firing);

/* device_nodes.c, device_collective.c and device_queue.c: for a device with memory of its own. */

int rota_step_run_on_device(struct rota_step *step, struct rota_firing firing,
			    struct rota_error *err);

/* Like rota_step_exchange(). */
int rota_step_vote(struct rota_step *step, struct rota_firing firing, struct rota_value *value,
		   bool dead, struct rota_error *err);

/* For a step that ends early. What it has queued runs on without it. */
void rota_step_leave_device(struct rota_step *step);

/* stream.c */

/* Sends the Emit's input to the client now, or when its turn comes and there is credit. */
int rota_step_emit(struct rota_step *step, struct rota_firing firing, struct rota_error *err);

/* Keeps a node that is ready, with its inputs, until no earlier iteration is left. */
int rota_step_hold(struct rota_step *step, struct rota_firing firing, struct rota_error *err);

/* Makes held nodes ready if they can now run. */
void rota_step_release_held(struct rota_step *step);

#endif
