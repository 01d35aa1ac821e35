/* Which GPUs there are. */
#ifndef ROTA_DEVICE_CUDA_DISCOVER_H
#define ROTA_DEVICE_CUDA_DISCOVER_H

#include <stdint.h>

#include <rota/status.h>

struct rota_gpu {
	char name[96];
	char uuid[48];	     /* "GPU-" and 36 characters, as nvidia-smi shows it */
	char pci_bus_id[16]; /* such as "0000:3B:00.0" */
	uint64_t memory_bytes;
};

/*
 * Describes the first @capacity GPUs that CUDA_VISIBLE_DEVICES leaves, GPU:n in @gpus[n], and
 * sets *@count to how many it described. It initialises CUDA, which no forked child can then use,
 * so call it in a short-lived process.
 *
 * Returns ROTA_FAILED_PRECONDITION, with the cause, if there is no driver or no GPU.
 */
int rota_cuda_list_gpus(struct rota_gpu *gpus, unsigned capacity, unsigned *count,
			struct rota_error *err);

#endif
