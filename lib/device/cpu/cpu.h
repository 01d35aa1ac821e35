/* The CPU device's parts. Kernels run on the calling thread, and are done when they return. */
#ifndef ROTA_DEVICE_CPU_CPU_H
#define ROTA_DEVICE_CPU_CPU_H

#include "device/device.h"
#include "ops/loops.h"

struct rota_cpu {
	struct rota_device device;
	const struct rota_loops *loops;
	unsigned core_count;
	struct rota_cpu_block *blocks;
	struct rota_cpu_panels *panels; /* for 16-bit matrix products; NULL until one is prepared */
};

/* Memory that lasts until the device closes, aligned to a cache line. NULL when it is short. */
void *rota_cpu_keep(struct rota_cpu *cpu, size_t size_bytes);

/* Gives @kernel a copy of @state. */
int rota_cpu_keep_state(struct rota_cpu *cpu, struct rota_kernel *kernel, const void *state,
			size_t size_bytes, struct rota_error *err);

/* Whether the op has a kernel for one element and @request is always that; if so, fills @out. */
bool rota_cpu_prepare_scalar(const struct rota_kernel_request *request, struct rota_kernel *out);

/* Each fills a zeroed @out. */
typedef int rota_cpu_prepare_fn(struct rota_cpu *cpu, const struct rota_kernel_request *request,
				struct rota_kernel *out, struct rota_error *err);
rota_cpu_prepare_fn rota_cpu_prepare_unary;
rota_cpu_prepare_fn rota_cpu_prepare_cast;
rota_cpu_prepare_fn rota_cpu_prepare_binary;
rota_cpu_prepare_fn rota_cpu_prepare_norm;
rota_cpu_prepare_fn rota_cpu_prepare_mat_mul;
rota_cpu_prepare_fn rota_cpu_prepare_blocks;

#define rota_cpu_fail_mod_by_zero(err) rota_fail(err, ROTA_INVALID_ARGUMENT, "integer Mod by zero")

#endif
