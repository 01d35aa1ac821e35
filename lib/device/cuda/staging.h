/*
 * A ring of pinned memory that copies pass through. Given ordinary memory, the driver's
 * asynchronous copies may wait for the whole stream, and so for another GPU's part of a collective.
 *
 * A copy to the device is put in the ring at once. A copy to the host lands in the ring, and moves
 * on when the next mark is seen. Either way its space is free again at that mark.
 */
#ifndef ROTA_DEVICE_CUDA_STAGING_H
#define ROTA_DEVICE_CUDA_STAGING_H

#include <cuda.h>

#include "device/device.h"

enum {
	ROTA_CUDA_STAGING_BYTES = 32 << 20
};

struct rota_cuda_staging {
	char *memory;
	/* Offsets that only grow, while the ring is in use. */
	uint64_t oldest;
	uint64_t next;
};

/* What remains of a copy. */
struct rota_cuda_transfer {
	enum rota_copy direction;
	char *to;
	const char *from;
	size_t size_bytes;
	uint64_t mark; /* the first that will be queued after it */
};

int rota_cuda_staging_init(struct rota_cuda_staging *staging, struct rota_error *err);
void rota_cuda_staging_destroy(struct rota_cuda_staging *staging);

static inline bool rota_cuda_staging_full(const struct rota_cuda_staging *staging)
{
	return staging->next - staging->oldest == ROTA_CUDA_STAGING_BYTES;
}

/* Queues a piece of @transfer, and takes that off its front. The ring must not be full. */
int rota_cuda_staging_queue(struct rota_cuda_staging *staging, CUstream stream,
			    struct rota_cuda_transfer *transfer, struct rota_error *err);

/* Completes the pieces that came before @mark, which the stream has reached. */
void rota_cuda_staging_retire(struct rota_cuda_staging *staging, uint64_t mark);

#endif
