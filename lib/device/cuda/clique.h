/* Cliques of GPUs: on NCCL in clique.c, or refused in no_nccl.c by a build without it. */
#ifndef ROTA_DEVICE_CUDA_CLIQUE_H
#define ROTA_DEVICE_CUDA_CLIQUE_H

#include "device/cuda/gpu.h"

/* Defined only in a build with NCCL. */
extern struct rota_library rota_nccl_library;

/* Changes the environment, so call it before the driver starts threads that may read that. */
int rota_cuda_cliques_set_defaults(bool spans_hosts, struct rota_error *err);

/* Entries of the device table. */
int rota_cuda_clique_id(struct rota_device *device, uint8_t id[ROTA_CLIQUE_ID_BYTES],
			struct rota_error *err);
int rota_cuda_clique_open(struct rota_device *device, const struct rota_clique_request *request,
			  struct rota_device_clique **out, struct rota_error *err);
int rota_cuda_clique_check(struct rota_device *device, struct rota_device_clique *clique,
			   struct rota_error *err);
void rota_cuda_clique_close(struct rota_device *device, struct rota_device_clique *clique);
bool rota_cuda_can_reduce(enum rota_dtype dtype);
int rota_cuda_collective(struct rota_device *device, struct rota_device_clique *clique,
			 const struct rota_collective *call, struct rota_error *err);

#endif
