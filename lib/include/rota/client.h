/*
 * Running a job's graphs from any process of the same user.
 *
 * A client and its requests are used by one thread at a time, or under rota_client_lock(), and do
 * not survive fork().
 * rota_request_cancel() and rota_tensor_release() work from any thread.
 */
#ifndef ROTA_CLIENT_H
#define ROTA_CLIENT_H

#include <stdbool.h>
#include <stdint.h>

#include <rota/status.h>
#include <rota/tensor.h>

#ifdef __cplusplus
extern "C" {
#endif

struct rota_client;
struct rota_model; /* one of the job's graphs; lives as long as the client */
struct rota_request;

enum {
	ROTA_MAX_REQUESTS = 4096, /* that one client holds at once */
	/* Of one request's streams, while it is waited for or polled and not read. */
	ROTA_MAX_UNREAD_EMISSIONS = 1 << 16,
	ROTA_MAX_UNREAD_EMISSION_GIB = 1,
	/* That passed their time limits since a worker last answered. Then it is sent no more. */
	ROTA_MAX_OVERDUE_REQUESTS = 4096,
	ROTA_MAX_OVERDUE_GIB = 1,
	ROTA_MAX_GPU_OUTPUTS = 64, /* only a graph's first so many can be kept on a GPU */
};

struct rota_port {
	const char *name;
	struct rota_spec spec;
};

/* A model's inputs, outputs and Emit nodes, in the graph's order. Requests refer to them by
 * position. */
struct rota_signature {
	const char *name;
	const struct rota_port *inputs;
	const struct rota_port *outputs;
	const struct rota_port *streams;
	unsigned input_count;
	unsigned output_count;
	unsigned stream_count;
};

/* One value from an Emit node. */
struct rota_emission {
	const struct rota_tensor *tensor; /* yours to release; NULL after the last */
	unsigned stream;
};

/* What one device's copy of a stage has done since the job began. */
struct rota_stage_meter {
	const char *name;
	char device[48];
	uint64_t rows; /* that it has run: one for each request, or each iteration of one */
	uint64_t batches;
	uint64_t failures;   /* of rows */
	uint64_t queue_ns;   /* summed over rows */
	uint64_t compute_ns; /* summed over batches; on a GPU, only until the work is queued */
	uint64_t held;	     /* rows that are waiting or running now */
};

/**
 * Attach to the job called @job. May block. Release *@out with rota_client_close().
 *
 * Returns ROTA_NOT_FOUND (not running), ROTA_FAILED_PRECONDITION (another release of rota),
 * ROTA_PERMISSION_DENIED (another user's) or ROTA_RESOURCE_EXHAUSTED (too many clients).
 */
ROTA_API int rota_client_open(const char *job, struct rota_client **out, struct rota_error *err);

/** Detach, abandoning and freeing every request. Tensors that you hold stay valid. */
ROTA_API void rota_client_close(struct rota_client *client);

/**
 * Threads that share a client make each call on it, its models and its requests between these two.
 * A call that waits lets go of the lock meanwhile, so no thread holds up another. None may free or
 * close what another is waiting for; rota_client_close() is called without the lock.
 */
ROTA_API void rota_client_lock(struct rota_client *client);
ROTA_API void rota_client_unlock(struct rota_client *client);

/** Find a graph by its name; NULL finds the only one. Returns ROTA_NOT_FOUND otherwise. */
ROTA_API int rota_client_model(struct rota_client *client, const char *name,
			       struct rota_model **out, struct rota_error *err);

/** The job's graphs, in the order that it was given them; NULL past the last. */
ROTA_API struct rota_model *rota_client_model_at(struct rota_client *client, unsigned index);

ROTA_API const struct rota_signature *rota_model_signature(const struct rota_model *model);

/** Read the meter of each stage in turn, counting from 0. False past the last. Never blocks. */
ROTA_API bool rota_model_read_stage(const struct rota_model *model, unsigned index,
				    struct rota_stage_meter *out);

/**
 * Whether @model takes requests now. Returns ROTA_UNAVAILABLE, naming the worker and what became
 * of it, while one that it needs is down. Of the replicas of a stage it needs only one.
 */
ROTA_API int rota_model_check_ready(struct rota_model *model, struct rota_error *err);

/**
 * Wait until it does. Returns ROTA_UNAVAILABLE if it never will, and ROTA_DEADLINE_EXCEEDED once a
 * positive @timeout_ns has passed.
 */
ROTA_API int rota_model_wait_ready(struct rota_model *model, int64_t timeout_ns,
				   struct rota_error *err);

/** Take a request for @model. Returns ROTA_RESOURCE_EXHAUSTED past ROTA_MAX_REQUESTS. */
ROTA_API int rota_request_new(struct rota_model *model, struct rota_request **out,
			      struct rota_error *err);

/**
 * Make room for input @index in shared memory, for the caller to fill through *@data before it
 * submits. Workers read it where it lies. A NULL @spec means the model's, if that is fixed.
 * Inputs of type bytes have no fixed size: use rota_request_copy_input().
 */
ROTA_API int rota_request_input(struct rota_request *request, unsigned index,
				const struct rota_spec *spec, void **data, struct rota_error *err);

/** Set input @index to a copy of @tensor. */
ROTA_API int rota_request_copy_input(struct rota_request *request, unsigned index,
				     const struct rota_tensor *tensor, struct rota_error *err);

/** From the next submit on, go before requests of lower priority. The default is 0. */
ROTA_API void rota_request_set_priority(struct rota_request *request, int priority);

/**
 * From the next submit on, stop with ROTA_DEADLINE_EXCEEDED if the request is still running
 * @limit_ns after it, and go before requests of the same priority that can wait longer. A limit
 * that is not positive, the default, is none. A worker that has not answered 2 ms after the limit
 * is named, and not waited for.
 */
ROTA_API void rota_request_set_time_limit(struct rota_request *request, int64_t limit_ns);

/**
 * Start the request. Inputs must not change until it finishes. A finished request can be submitted
 * again: it keeps its inputs and drops its outputs.
 *
 * It fails as rota_model_check_ready() does, and then leaves the request as it was. Neither ever
 * waits for a worker, but a client that has slept through restarts asks the supervisor for news.
 */
ROTA_API int rota_request_submit(struct rota_request *request, struct rota_error *err);

/** Take in what has arrived, and say whether the request has finished. Never blocks. */
ROTA_API bool rota_request_poll(struct rota_request *request);

/**
 * Wait for the request to finish on every worker, and return its outcome: ROTA_OK, the first
 * error of a node, ROTA_CANCELLED, ROTA_DEADLINE_EXCEEDED past its time limit, or
 * ROTA_UNAVAILABLE if a worker that it needs was lost or the job ended.
 *
 * A positive @timeout_ns bounds the wait, which then returns ROTA_DEADLINE_EXCEEDED. Emitted values
 * are kept to be read later; past the limits above it returns ROTA_RESOURCE_EXHAUSTED. In both
 * cases the request is still running, as rota_request_poll() shows.
 */
ROTA_API int rota_request_wait(struct rota_request *request, int64_t timeout_ns,
			       struct rota_error *err);

/**
 * Wait for the next value that the request emits. Each stream's come in the order of their
 * iterations, and a loop pauses while its values go unread. After the last, this returns what
 * rota_request_wait() would, with no tensor.
 */
ROTA_API int rota_request_next(struct rota_request *request, int64_t timeout_ns,
			       struct rota_emission *out, struct rota_error *err);

/**
 * Have rota_client_wait_any() return @tag, once, when rota_request_next() would not wait: the
 * request has finished, or has a value to read. Watching it again replaces the tag, and freeing it
 * ends the watch.
 */
ROTA_API void rota_request_watch(struct rota_request *request, void *tag);

/**
 * Wait for any watched request, and give the tag of one that is ready. One thread can
 * so serve all of a client's requests, as futures or an event loop need.
 *
 * Returns ROTA_DEADLINE_EXCEEDED once a positive @timeout_ns has passed, and ROTA_NOT_FOUND if no
 * request is watched.
 */
ROTA_API int rota_client_wait_any(struct rota_client *client, int64_t timeout_ns, void **tag,
				  struct rota_error *err);

/** Stop the request on every worker. It then finishes, as cancelled unless it was too late. */
ROTA_API void rota_request_cancel(struct rota_request *request);

/**
 * Output @index of a request that succeeded, else NULL, as it is if it is kept on a GPU. Read-only,
 * and valid until the request is submitted again or freed.
 */
ROTA_API const struct rota_tensor *rota_request_output(const struct rota_request *request,
						       unsigned index);

/** Like rota_request_output(), but the tensor is yours until rota_tensor_release(). */
ROTA_API const struct rota_tensor *rota_request_take_output(struct rota_request *request,
							    unsigned index);

/** Free the request, cancelling it if it is still running. Never blocks. NULL is ignored. */
ROTA_API void rota_request_free(struct rota_request *request);

/**
 * Give the client device memory on the GPU that this process knows as @index, in its primary
 * context. Only this call loads the NVIDIA driver, and no call changes a thread's current context.
 * A client has one GPU. Returns ROTA_FAILED_PRECONDITION if there is no driver or no such GPU.
 */
ROTA_API int rota_client_use_gpu(struct rota_client *client, unsigned index,
				 struct rota_error *err);

/**
 * Like rota_request_input(), but *@data is device memory. Your kernels must have finished writing
 * it before you submit. For a worker that cannot read it there, the submit copies it to the host.
 */
ROTA_API int rota_request_gpu_input(struct rota_request *request, unsigned index,
				    const struct rota_spec *spec, void **data,
				    struct rota_error *err);

/**
 * From now on, leave output @index of this client's requests in device memory. Only
 * rota_request_take_gpu_output() then gives it.
 */
ROTA_API int rota_model_keep_on_gpu(struct rota_model *model, unsigned index,
				    struct rota_error *err);

/**
 * Like rota_request_take_output(), but the tensor's data is device memory that the client's GPU can
 * read, on any stream. Your kernels must have finished reading it before you release it. An output
 * that had to come through the host is copied to the GPU first.
 */
ROTA_API int rota_request_take_gpu_output(struct rota_request *request, unsigned index,
					  const struct rota_tensor **out, struct rota_error *err);

#ifdef __cplusplus
}
#endif
#endif
