/*
 * A worker's device, behind one table for CPUs and GPUs.
 *
 * A device is one queue. Copies, kernels and collectives run in the order that they were put on
 * it, and may still be running when the call returns; a mark tells when all before it is done.
 * A kernel need not start until something other than a kernel is queued.
 * Device memory may therefore be reused as soon as its last user is queued, but host memory only
 * after a mark. Only the scheduler thread calls these, unless an entry says otherwise.
 */
#ifndef ROTA_DEVICE_DEVICE_H
#define ROTA_DEVICE_DEVICE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include <rota/collective.h>

#include "ops/op.h"

enum {
	ROTA_CLIQUE_ID_BYTES = 128
};

struct rota_device {
	const struct rota_device_ops *ops;
	/* Its user's, and may be NULL. A copy that has to wait for the queue calls it meanwhile. */
	void (*while_blocked)(void *context);
	void *context;
};

struct rota_device_config {
	unsigned index;	     /* the n of GPU:n */
	unsigned core_count; /* that the worker may keep busy */
	bool spans_hosts;    /* its job does, and so may its cliques */
};

/* A node, as far as the plan knows it: dimensions may be ROTA_ANY_SIZE. */
struct rota_kernel_request {
	enum rota_op op;
	const struct rota_op_attributes *attributes; /* outlives the kernel */
	const struct rota_spec *inputs[ROTA_OP_MAX_INPUTS];
	const struct rota_spec *output;
};

struct rota_kernel {
	/*
	 * The op's shape rule has accepted the inputs, and @output is allocated to suit and not
	 * empty. For an in_place op it may be the very tensor that is one of the inputs.
	 */
	int (*launch)(const struct rota_kernel *kernel, const struct rota_tensor *const *inputs,
		      struct rota_tensor *output, struct rota_error *err);
	void *state;	    /* the device's, which frees it when it closes */
	bool multithreaded; /* it may occupy all of the worker's cores */
};

enum rota_copy {
	ROTA_COPY_TO_DEVICE,
	ROTA_COPY_TO_HOST,
	ROTA_COPY_TO_PINNED, /* host memory that pin has accepted */
	ROTA_COPY_FROM_PINNED,
	ROTA_COPY_ON_DEVICE, /* from its own memory, or a window that it has mapped */
};

/* Device memory that other processes can map. It lasts as long as any mapping or descriptor. */
struct rota_device_window {
	void *data;
	size_t size_bytes;
	int fd; /* its holder's to close */
};

/* A communicator. Close it before its device. */
struct rota_device_clique;

struct rota_clique_request {
	uint8_t id[ROTA_CLIQUE_ID_BYTES];
	unsigned rank;
	unsigned size;
	/* Once these two differ, no call on the clique waits for its other members any more. */
	uint32_t incarnation;
	const _Atomic uint32_t *wanted;
};

static inline bool rota_clique_is_wanted(const struct rota_clique_request *request)
{
	return atomic_load(request->wanted) == request->incarnation;
}

struct rota_device_ops {
	const char *name;
	bool host_memory; /* the host can read its memory, and its work is done on return */

	int (*open)(const struct rota_device_config *config, struct rota_device **out,
		    struct rota_error *err);
	void (*close)(struct rota_device *device);

	/* Slow; the caller pools them. Aligned to 64 bytes at least. NULL when memory is short. */
	void *(*allocate)(struct rota_device *device, size_t size_bytes);
	void (*free)(struct rota_device *device, void *memory);

	int (*prepare)(struct rota_device *device, const struct rota_kernel_request *request,
		       struct rota_kernel *out, struct rota_error *err);

	/* The rest is NULL where host_memory is true: shared memory does those jobs. */

	/* Lets the device reach whole pages of host memory until unpin or close, if it will. */
	bool (*pin)(struct rota_device *device, void *memory, size_t size_bytes);
	void (*unpin)(struct rota_device *device, void *memory); /* may wait for the queue */
	int (*copy)(struct rota_device *device, enum rota_copy direction, void *to,
		    const void *from, size_t size_bytes, struct rota_error *err);
	/* These three may wait for the queue. The first two say whether the driver agreed. */
	bool (*make_window)(struct rota_device *device, size_t least_bytes,
			    struct rota_device_window *out);
	bool (*map_window)(struct rota_device *device,
			   struct rota_device_window *window); /* sets data */
	void (*unmap_window)(struct rota_device *device, const struct rota_device_window *window);
	/* Starts the kernels that are queued, so that a stage can put its own work behind them. */
	int (*lend_queue)(struct rota_device *device, void **stream, struct rota_error *err);
	/* Lets the calling thread stand in for the scheduler's, while that makes no call. */
	void (*adopt_thread)(struct rota_device *device);
	/* Queues a mark. Marks count up from 1. */
	int (*mark)(struct rota_device *device, uint64_t *mark, struct rota_error *err);
	/* The last mark reached. Cheap enough to spin on. An error means the device is lost. */
	int (*poll)(struct rota_device *device, uint64_t *reached, struct rota_error *err);
	/* Before parking: write to @eventfd once what is queued is done. A lost device may not. */
	int (*wake_when_done)(struct rota_device *device, int eventfd, struct rota_error *err);

	/* Rank 0 makes an id, which forms one clique once. */
	int (*clique_id)(struct rota_device *device, uint8_t id[ROTA_CLIQUE_ID_BYTES],
			 struct rota_error *err);
	/*
	 * Blocks until every rank has called it, so it runs on a thread of the pool. Even if it
	 * fails,
	 * *@out is to be closed unless it is NULL.
	 */
	int (*clique_open)(struct rota_device *device, const struct rota_clique_request *request,
			   struct rota_device_clique **out, struct rota_error *err);
	/* Fails if a collective has. That one holds up the queue until the clique is closed. */
	int (*clique_check)(struct rota_device *device, struct rota_device_clique *clique,
			    struct rota_error *err);
	/*
	 * Ends its collectives, whose outputs are then rubbish. It may wait for the whole queue, so
	 * cliques are closed at the same time, each on a thread of the pool.
	 */
	void (*clique_close)(struct rota_device *device, struct rota_device_clique *clique);
	/* Whether the kinds that reduce take this type. The others take any. */
	bool (*can_reduce)(enum rota_dtype dtype);
	/*
	 * All ranks queue these in one order; a barrier needs no more than that order, and is not
	 * queued. The buffers are device memory, and apart in an all-to-all or a permute. A failure
	 * breaks the clique.
	 */
	int (*collective)(struct rota_device *device, struct rota_device_clique *clique,
			  const struct rota_collective *call, struct rota_error *err);
};

extern const struct rota_device_ops rota_cpu_ops;
extern const struct rota_device_ops rota_cuda_ops;
/* For a client: memory, copies and windows only, on any thread, and each done when it returns. */
extern const struct rota_device_ops rota_cuda_guest_ops;

#endif
