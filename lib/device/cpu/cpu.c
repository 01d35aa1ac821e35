/* The CPU device's table, and the memory that its kernels keep. */
#include "device/cpu/cpu.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

enum {
	LINE_BYTES = 64
};

struct rota_cpu_block {
	struct rota_cpu_block *next;
	alignas(LINE_BYTES) char memory[];
};

static struct rota_cpu *cpu_of(struct rota_device *device)
{
	return rota_container_of(device, struct rota_cpu, device);
}

static void *cpu_allocate(struct rota_device *device, size_t size_bytes)
{
	void *memory;

	(void)device;
	return posix_memalign(&memory, LINE_BYTES, ROTA_GREATER(size_bytes, 1)) ? NULL : memory;
}

static void cpu_free(struct rota_device *device, void *memory)
{
	(void)device;
	free(memory);
}

void *rota_cpu_keep(struct rota_cpu *cpu, size_t size_bytes)
{
	struct rota_cpu_block *block = cpu_allocate(&cpu->device, sizeof(*block) + size_bytes);

	if (!block)
		return NULL;
	block->next = cpu->blocks;
	cpu->blocks = block;
	return block->memory;
}

int rota_cpu_keep_state(struct rota_cpu *cpu, struct rota_kernel *kernel, const void *state,
			size_t size_bytes, struct rota_error *err)
{
	kernel->state = rota_cpu_keep(cpu, size_bytes);
	if (!kernel->state)
		return rota_fail_memory(err);
	memcpy(kernel->state, state, size_bytes);
	return ROTA_OK;
}

static int cpu_open(const struct rota_device_config *config, struct rota_device **out,
		    struct rota_error *err)
{
	struct rota_cpu *cpu = calloc(1, sizeof(*cpu));

	if (!cpu)
		return rota_fail_memory(err);
	cpu->device.ops = &rota_cpu_ops;
	cpu->loops = rota_loops_best();
	cpu->core_count = ROTA_GREATER(config->core_count, 1);
	*out = &cpu->device;
	return ROTA_OK;
}

static void cpu_close(struct rota_device *device)
{
	struct rota_cpu *cpu = cpu_of(device);

	while (cpu->blocks) {
		struct rota_cpu_block *block = cpu->blocks;

		cpu->blocks = block->next;
		free(block);
	}
	free(cpu);
}

static rota_cpu_prepare_fn *const preparers[ROTA_OP_END] = {
	[ROTA_OP_ADD] = rota_cpu_prepare_binary,
	[ROTA_OP_SUB] = rota_cpu_prepare_binary,
	[ROTA_OP_MUL] = rota_cpu_prepare_binary,
	[ROTA_OP_DIV] = rota_cpu_prepare_binary,
	[ROTA_OP_MOD] = rota_cpu_prepare_binary,
	[ROTA_OP_LESS] = rota_cpu_prepare_binary,
	[ROTA_OP_EQUAL] = rota_cpu_prepare_binary,
	[ROTA_OP_NEG] = rota_cpu_prepare_unary,
	[ROTA_OP_CAST] = rota_cpu_prepare_cast,
	[ROTA_OP_RELU] = rota_cpu_prepare_unary,
	[ROTA_OP_GELU] = rota_cpu_prepare_unary,
	[ROTA_OP_SILU] = rota_cpu_prepare_unary,
	[ROTA_OP_MAT_MUL] = rota_cpu_prepare_mat_mul,
	[ROTA_OP_LAYER_NORM] = rota_cpu_prepare_norm,
	[ROTA_OP_RMS_NORM] = rota_cpu_prepare_norm,
	[ROTA_OP_TO_BLOCKS] = rota_cpu_prepare_blocks,
	[ROTA_OP_FROM_BLOCKS] = rota_cpu_prepare_blocks,
};

static int cpu_prepare(struct rota_device *device, const struct rota_kernel_request *request,
		       struct rota_kernel *out, struct rota_error *err)
{
	if (!preparers[request->op])
		return rota_fail(err, ROTA_UNIMPLEMENTED, "the CPU has no kernel for %s",
				 rota_ops[request->op].name);
	*out = (struct rota_kernel){ 0 };
	if (rota_cpu_prepare_scalar(request, out))
		return ROTA_OK;
	return preparers[request->op](cpu_of(device), request, out, err);
}

const struct rota_device_ops rota_cpu_ops = {
	.name = "CPU",
	.host_memory = true,
	.open = cpu_open,
	.close = cpu_close,
	.allocate = cpu_allocate,
	.free = cpu_free,
	.prepare = cpu_prepare,
};
