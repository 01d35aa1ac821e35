/*
 * Runs of kernels, replayed as CUDA graphs.
 *
 * Launches of fixed shape are held back, and make a run that ends when anything else needs the
 * stream. A run is known by its nodes and every address that they use, so a graph is replayed only
 * where it does exactly what the launches would, whichever steps or iterations they are for.
 * Nothing keeps buffers in place for it: the pool hands out the same ones again and again.
 */
#ifndef ROTA_DEVICE_CUDA_GRAPHS_H
#define ROTA_DEVICE_CUDA_GRAPHS_H

#include "device/cuda/driver.h"
#include "ops/op.h"

enum {
	ROTA_CUDA_LONGEST_RUN = 32,
	ROTA_CUDA_MOST_GRAPHS = 1024,
};

struct rota_cuda_gpu;

/* It has no padding, and unused inputs are NULL. */
struct rota_cuda_launch {
	const struct rota_cuda_node *node;
	const void *inputs[ROTA_OP_MAX_INPUTS];
	void *output;
};

struct rota_cuda_run {
	size_t count;
	struct rota_cuda_launch launches[ROTA_CUDA_LONGEST_RUN];
};

struct rota_cuda_graphs {
	struct rota_cuda_known_runs *known; /* NULL if graphs are turned off */
	uint64_t lookup_count;
	uint64_t replay_count;
	struct rota_cuda_run held;
};

/* Reads $ROTA_CUDA_GRAPHS. */
int rota_cuda_graphs_open(struct rota_cuda_graphs *graphs, struct rota_error *err);

/* Drops what is held. */
void rota_cuda_graphs_close(struct rota_cuda_graphs *graphs);

/* For a node that has been launched before, so that only a fault of the device can fail it. */
int rota_cuda_hold(struct rota_cuda_gpu *gpu, const struct rota_cuda_launch *launch,
		   struct rota_error *err);

/*
 * Queues what is held. Call it before any other work is queued, or memory is given back. The steps
 * have gone on as if it had been launched, so a failure loses the device.
 */
int rota_cuda_flush(struct rota_cuda_gpu *gpu, struct rota_error *err);

#endif
