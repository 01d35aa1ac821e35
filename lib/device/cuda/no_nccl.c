/* What a build without NCCL has in place of clique.c: no clique ever forms. */
#include "device/cuda/clique.h"

static int refuse(struct rota_error *err)
{
	return rota_fail(
		err, ROTA_FAILED_PRECONDITION,
		"this build of rota has no collectives across GPUs (configure it --with-nccl)");
}

int rota_cuda_cliques_set_defaults(bool spans_hosts, struct rota_error *err)
{
	(void)spans_hosts;
	(void)err;
	return ROTA_OK;
}

int rota_cuda_clique_id(struct rota_device *device, uint8_t id[ROTA_CLIQUE_ID_BYTES],
			struct rota_error *err)
{
	(void)device, (void)id;
	return refuse(err);
}

int rota_cuda_clique_open(struct rota_device *device, const struct rota_clique_request *request,
			  struct rota_device_clique **out, struct rota_error *err)
{
	(void)device, (void)request;
	*out = NULL;
	return refuse(err);
}

int rota_cuda_clique_check(struct rota_device *device, struct rota_device_clique *clique,
			   struct rota_error *err)
{
	(void)device, (void)clique;
	return refuse(err);
}

void rota_cuda_clique_close(struct rota_device *device, struct rota_device_clique *clique)
{
	(void)device, (void)clique;
}

/* So that the refusal names the real cause, not the type. */
bool rota_cuda_can_reduce(enum rota_dtype dtype)
{
	(void)dtype;
	return true;
}

int rota_cuda_collective(struct rota_device *device, struct rota_device_clique *clique,
			 const struct rota_collective *call, struct rota_error *err)
{
	(void)device, (void)clique, (void)call;
	return refuse(err);
}
