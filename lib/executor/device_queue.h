/*
 * What an executor keeps for a device with memory of its own, whose work completes later:
 * everything that waits for the device or for the sequencer.
 *
 * A node is done as soon as its work is queued, so its consumers queue behind it. Only ToHost and
 * ToPeer wait for a mark, and the step as a whole: it cannot end well before the last of its work
 * has.
 */
#ifndef ROTA_EXECUTOR_DEVICE_QUEUE_H
#define ROTA_EXECUTOR_DEVICE_QUEUE_H

#include "executor/gpu_cliques.h"
#include "executor/step.h"

enum rota_device_wait_kind {
	ROTA_WAIT_SPARE,
	/* For a mark. */
	ROTA_WAIT_SOURCE,      /* the device reads the input, which is the host's or a peer's */
	ROTA_WAIT_DESTINATION, /* it writes the output, which is the node's, for others to read */
	ROTA_WAIT_FENCE,       /* behind all that the step has queued */
	/* For the sequencer. */
	ROTA_WAIT_VERDICT,
};

/* It belongs to the queue, and keeps its values for as long as it must, whatever its step does. */
struct rota_device_wait {
	struct rota_list place; /* among the marked, or the spare ones */
	struct rota_list in_step;
	struct rota_step *step; /* NULL if it needs none, or that has ended */
	enum rota_device_wait_kind kind;
	uint32_t ticket; /* its index in the queue's waits */
	uint64_t mark;
	const struct rota_program *program;
	struct rota_firing firing;
	struct rota_value *input;
	struct rota_value *output;
	struct rota_envelope vote;
	bool is_void; /* the communicator that it voted for has gone */
};

enum {
	ROTA_DEVICE_SPANS = 64 /* more than there can be marks ahead of the device */
};

/* The work before one mark, for saying where the device got stuck. */
struct rota_device_span {
	rota_position last_node;
	bool has_collective;
};

struct rota_device_queue {
	struct rota_executor *executor;
	struct rota_device *device;
	uint64_t last_mark;
	uint64_t reached;
	uint64_t wakes_at;	 /* the last mark that has a wake-up queued behind it */
	unsigned unmarked_polls; /* 0 unless there is work behind the last mark */
	struct rota_list marked; /* in the order of their marks */
	struct rota_list spare;
	ROTA_ARRAY(struct rota_device_wait *) waits;
	ROTA_ARRAY(void *) constants;
	struct rota_gpu_cliques cliques;
	struct rota_device_span spans[ROTA_DEVICE_SPANS]; /* by mark */
};

/* device_queue.c */

/* Becomes the executor's, even if it fails. Deinitialise its cliques, the executor, and then it. */
int rota_device_queue_init(struct rota_device_queue *queue, struct rota_executor *executor,
			   struct rota_error *err);
void rota_device_queue_deinit(struct rota_device_queue *queue);

/* Does a bounded amount of work, and says whether there was any. A lost device fails the worker. */
bool rota_device_queue_poll(struct rota_device_queue *queue);

/* Whether steps may run. If not, polling makes room. */
bool rota_device_queue_has_room(const struct rota_device_queue *queue);

bool rota_device_queue_is_idle(const struct rota_device_queue *queue);

/* Takes note that work has been queued, for @step unless that is NULL. */
int rota_device_queue_note_work(struct rota_device_queue *queue, struct rota_step *step,
				struct rota_error *err);

/* Queues a collective. If that fails, the clique is broken. */
int rota_device_queue_launch(struct rota_device_queue *queue, const struct rota_clique *clique,
			     const struct rota_collective *call, struct rota_error *err);

/* Before a stage is called, which may queue work of its own behind all that is there. */
int rota_device_queue_lend(struct rota_device_queue *queue, struct rota_error *err);

/* Keeps the pulse and the cliques up to date while the worker's loop cannot, on any thread. */
void rota_device_queue_mind(struct rota_device_queue *queue);

/* Keeps the votes cast so far from launching, since @clique's communicator has changed. */
void rota_device_queue_void_votes(struct rota_device_queue *queue,
				  const struct rota_clique *clique);

void rota_device_queue_lose_sequencer(struct rota_device_queue *queue);

/* Queues a mark now. */
void rota_device_queue_mark(struct rota_device_queue *queue);

/* For a call that has failed with @rc: if the device is lost, that becomes the error. */
ROTA_COLD int rota_device_queue_explain(struct rota_device_queue *queue, int rc,
					struct rota_error *err);

/* One that waits for the next mark, or a verdict. @step awaits it, unless that is NULL. */
struct rota_device_wait *rota_device_wait_new(struct rota_device_queue *queue,
					      enum rota_device_wait_kind kind,
					      struct rota_step *step, struct rota_error *err);

/* Frees it, and completes its node with its output if its step has not ended. */
void rota_device_wait_end(struct rota_device_queue *queue, struct rota_device_wait *wait,
			  const struct rota_error *failure);

/* device_nodes.c */

/* Points every program's nodes at the device, and queues the upload of their constants. */
int rota_device_queue_bind(struct rota_device_queue *queue, struct rota_error *err);

/* device_collective.c */

/* Fails if it makes no sense. */
int rota_device_queue_hear_verdict(struct rota_device_queue *queue,
				   const struct rota_value *verdict, struct rota_error *err);

#endif
