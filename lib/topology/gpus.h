/* Listing GPUs from a process that must never initialise CUDA, because its children could not. */
#ifndef ROTA_TOPOLOGY_GPUS_H
#define ROTA_TOPOLOGY_GPUS_H

#include <stdint.h>

#include "device/cuda/discover.h"

enum {
	ROTA_MAX_GPUS = 64
};

struct rota_gpu_list {
	unsigned count;
	struct rota_gpu gpus[ROTA_MAX_GPUS]; /* by CUDA's ordinal */
};

typedef int rota_gpu_lister(struct rota_gpu *gpus, unsigned capacity, unsigned *count,
			    struct rota_error *err);

/* Asks the CUDA driver, in a short-lived child. The caller must have no other threads. */
int rota_gpus_list(struct rota_gpu_list *out, struct rota_error *err);

/* Likewise with any @lister. One that crashes, or outlasts @timeout_ns, is an error. */
int rota_gpus_list_with(rota_gpu_lister *lister, int64_t timeout_ns, struct rota_gpu_list *out,
			struct rota_error *err);

#endif
