/* ToBlocks and FromBlocks. */
#include <string.h>

#include "base/spec.h"
#include "device/cpu/cpu.h"
#include "ops/collectives.h"

struct blocks {
	enum rota_op op;
	const struct rota_op_attributes *attributes;
};

static int launch(const struct rota_kernel *kernel, const struct rota_tensor *const *inputs,
		  struct rota_tensor *output, struct rota_error *err)
{
	const struct blocks *blocks = kernel->state;
	const struct rota_runs runs =
		rota_runs_of(blocks->op, blocks->attributes, &inputs[0]->spec);
	const size_t run_bytes = runs.length * rota_dtype_sizes[output->spec.dtype];
	const char *from = inputs[0]->data;

	(void)err;
	for (size_t row = 0; row < runs.rows; row++)
		for (size_t column = 0; column < runs.columns; column++, from += run_bytes)
			memcpy((char *)output->data + (column * runs.rows + row) * run_bytes, from,
			       run_bytes);
	return ROTA_OK;
}

int rota_cpu_prepare_blocks(struct rota_cpu *cpu, const struct rota_kernel_request *request,
			    struct rota_kernel *out, struct rota_error *err)
{
	const struct blocks blocks = { request->op, request->attributes };

	out->launch = launch;
	return rota_cpu_keep_state(cpu, out, &blocks, sizeof(blocks), err);
}
