/*
 * Stages: nodes whose work is the user's code. A C plug-in defines `rota_stage`, and needs this
 * header but no library. ONNX models and Python callables come in through the same table.
 *
 * A worker calls a stage on its own pinned thread, one call at a time. Meanwhile another thread
 * sees to cancellations and deadlines, so a call may take as long as it needs.
 */
#ifndef ROTA_STAGE_H
#define ROTA_STAGE_H

#include <stdbool.h>

#include <rota/client.h>
#include <rota/collective.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
	ROTA_STAGE_ABI = 1,
	ROTA_MAX_STAGE_PORTS = 255, /* inputs of one stage; and outputs */
	ROTA_MAX_BATCH = 4096,
	ROTA_MAX_STAGES = 1024, /* in one job, counting each device's copy */
	ROTA_STAGE_LATER = -1,	/* from run or resume: the batch is not done yet */
};

struct rota_stage_option {
	const char *key;
	const char *value; /* as the graph spells it */
};

/* What the graph and the worker say of a stage. It lasts until the stage is destroyed. */
struct rota_stage_config {
	const char *name;
	const char *source; /* what 'plugin', 'onnx' or 'python' names, as it is written */
	const char *folder; /* of the graph file, as an absolute path; relative paths start here */
	const struct rota_stage_option *options;
	unsigned option_count;
	/* The rest is not set for describe. If rows are stacked, first dimensions have any size. */
	const struct rota_spec *inputs;
	const struct rota_port *outputs;
	unsigned input_count;
	unsigned output_count;
	unsigned max_batch;
	bool stacks;	     /* it gets one row, which holds those of many requests end to end */
	bool takes_lists;    /* it may get several rows at once */
	unsigned core_count; /* that it may keep busy */
	unsigned rank;	     /* among its copies on several devices; else 0 of 1 */
	unsigned size;
	int gpu;	/* the worker's CUDA ordinal, or -1. Its primary context is current */
	bool on_device; /* tensors are in that GPU's memory, apart from those of type bytes */
	void *stream;	/* the CUstream in whose order inputs are ready and outputs are due */
};

/* One run of the stage, for one request. */
struct rota_row {
	const struct rota_tensor *const *inputs; /* read-only, and valid until the batch is done */
	/* Each is there already if its shape is known; else NULL until rota_row_output(). */
	struct rota_tensor *const *outputs;
	/*
	 * The request's own, and NULL at first. It lasts from one iteration to the next, and goes
	 * to forget however the request ends. Stacked rows have none: then this pointer is NULL.
	 */
	void **state;
	uint64_t step; /* tells requests apart, on this worker */
	uint64_t iteration;
	const struct rota_stage_calls *calls;
};

/* It has at most one row for each request. The copies of a stage all get the same rows. */
struct rota_batch {
	struct rota_row *const *rows;
	unsigned row_count;
	void *context; /* the stage's, between run and resume */
	const struct rota_stage_calls *calls;
};

/* For describe to call, once for each port in order. All is copied. */
struct rota_stage_ports {
	int (*add_input)(struct rota_stage_ports *ports, const char *name,
			 const struct rota_spec *spec, struct rota_error *err);
	int (*add_output)(struct rota_stage_ports *ports, const char *name,
			  const struct rota_spec *spec, struct rota_error *err);
};

/*
 * Only abi and run are required. To fail, write err->message and return a code. A failure of run
 * fails the batch's requests and no others; stacked rows are then tried again one by one.
 */
struct rota_stage_ops {
	unsigned abi; /* ROTA_STAGE_ABI */
	/* Runs where the graph is loaded, if that states no outputs. It must not start CUDA. */
	int (*describe)(const struct rota_stage_config *config, struct rota_stage_ports *ports,
			struct rota_error *err);
	int (*create)(const struct rota_stage_config *config, void **stage, struct rota_error *err);
	int (*run)(void *stage, struct rota_batch *batch, struct rota_error *err);
	/* Goes on with a batch that was left for later, after rota_batch_wake(). */
	int (*resume)(void *stage, struct rota_batch *batch, struct rota_error *err);
	void (*forget)(void *stage, void *state); /* never with NULL */
	/* A batch that is still left for later is dropped, and must not be woken afterwards. */
	void (*destroy)(void *stage);
};

/* What a plug-in defines. */
extern ROTA_API const struct rota_stage_ops rota_stage;

/* The worker's side of the functions below. */
struct rota_stage_calls {
	int (*output)(struct rota_row *row, unsigned index, const struct rota_spec *spec,
		      size_t size_bytes, struct rota_error *err);
	const struct rota_tensor *(*keep)(struct rota_row *row, const struct rota_tensor *tensor);
	void (*release)(const struct rota_tensor *tensor);
	void (*fail_row)(struct rota_row *row, const struct rota_error *cause);
	bool (*is_abandoned)(const struct rota_row *row);
	int (*collective)(struct rota_batch *batch, const struct rota_collective *collective,
			  struct rota_error *err);
	void (*wake)(struct rota_batch *batch);
};

/* Unless they say otherwise, these work during run and resume. */

/**
 * Make row->outputs[@index], of @spec, where its consumers will read it. @size_bytes counts only
 * for type bytes. Returns ROTA_INVALID_ARGUMENT if the graph expects another type or shape.
 */
static inline int rota_row_output(struct rota_row *row, unsigned index,
				  const struct rota_spec *spec, size_t size_bytes,
				  struct rota_error *err)
{
	return row->calls->output(row, index, spec, size_bytes, err);
}

/**
 * Keep one of the row's inputs or outputs past the batch, until what this returns is given to
 * rota_stage_release(). NULL if memory ran out. An input of the graph may lie in its client's
 * memory: setting it again leaves it alone, but writing through the client's old pointer does not.
 */
static inline const struct rota_tensor *rota_row_keep(struct rota_row *row,
						      const struct rota_tensor *tensor)
{
	return row->calls->keep(row, tensor);
}

/** Works from any thread, at any time. @calls is that of any row. */
static inline void rota_stage_release(const struct rota_stage_calls *calls,
				      const struct rota_tensor *tensor)
{
	calls->release(tensor);
}

/** Fail this row's request, and no other. */
static inline void rota_row_fail(struct rota_row *row, const struct rota_error *cause)
{
	row->calls->fail_row(row, cause);
}

/** Whether nobody waits for the row any more. Works from any thread, until the batch is done. */
static inline bool rota_row_is_abandoned(const struct rota_row *row)
{
	return row->calls->is_abandoned(row);
}

/**
 * Make a collective with the stage's other copies, from the thread of run itself. On host memory it
 * blocks; on device memory it is queued on the stream. It fails, naming the copy at fault, if one
 * disagrees, returns without making it, or is lost.
 */
static inline int rota_batch_collective(struct rota_batch *batch,
					const struct rota_collective *collective,
					struct rota_error *err)
{
	return batch->calls->collective(batch, collective, err);
}

/** Have resume called. Works from any thread, once for each ROTA_STAGE_LATER, even just before it.
 */
static inline void rota_batch_wake(struct rota_batch *batch)
{
	batch->calls->wake(batch);
}

#ifdef __cplusplus
}
#endif
#endif
