/* What a build without the CUDA toolkit has in place of this folder. */
#include "base/error.h"
#include "device/cuda/discover.h"
#include "device/device.h"

static int refuse(struct rota_error *err)
{
	return rota_fail(err, ROTA_FAILED_PRECONDITION,
			 "this build of rota has no CUDA support (configure it --with-cuda)");
}

int rota_cuda_list_gpus(struct rota_gpu *gpus, unsigned capacity, unsigned *count,
			struct rota_error *err)
{
	(void)gpus;
	(void)capacity;
	*count = 0;
	return refuse(err);
}

static int refuse_open(const struct rota_device_config *config, struct rota_device **out,
		       struct rota_error *err)
{
	(void)config;
	(void)out;
	return refuse(err);
}

const struct rota_device_ops rota_cuda_ops = { .name = "cuda", .open = refuse_open };
const struct rota_device_ops rota_cuda_guest_ops = { .name = "cuda", .open = refuse_open };
