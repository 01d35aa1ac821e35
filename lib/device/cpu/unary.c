/* Ops with one input. Each is a chain of up to three loops, such as widen, Gelu, narrow. */
#include <stdalign.h>

#include "base/compiler.h"
#include "device/cpu/cpu.h"

struct chain {
	rota_unary_loop *loops[3];
	unsigned length;
	size_t in_bytes; /* of an element */
	size_t out_bytes;
};

static const enum rota_dtype wide_dtypes[ROTA_WIDE_END] = {
	[ROTA_WIDE_INT32] = ROTA_INT32,	    [ROTA_WIDE_INT64] = ROTA_INT64,
	[ROTA_WIDE_UINT64] = ROTA_UINT64,   [ROTA_WIDE_FLOAT32] = ROTA_FLOAT32,
	[ROTA_WIDE_FLOAT64] = ROTA_FLOAT64,
};

static void run_in_chunks(const struct chain *chain, char *out, const char *x, size_t count)
{
	alignas(64) uint64_t chunk[ROTA_CHUNK];

	for (size_t done = 0; done < count; done += ROTA_CHUNK) {
		size_t length = ROTA_LESSER(count - done, ROTA_CHUNK);

		chain->loops[0](chunk, x + done * chain->in_bytes, length);
		if (chain->length == 3)
			chain->loops[1](chunk, chunk, length);
		chain->loops[chain->length - 1](out + done * chain->out_bytes, chunk, length);
	}
}

static int launch_chain(const struct rota_kernel *kernel, const struct rota_tensor *const *inputs,
			struct rota_tensor *output, struct rota_error *err)
{
	const struct chain *chain = kernel->state;
	size_t count = rota_spec_count(&output->spec);

	(void)err;
	if (chain->length == 1)
		chain->loops[0](output->data, inputs[0]->data, count);
	else
		run_in_chunks(chain, output->data, inputs[0]->data, count);
	return ROTA_OK;
}

/* Any two of the loops may be NULL. */
static int prepare_chain(struct rota_cpu *cpu, const struct rota_kernel_request *request,
			 rota_unary_loop *const loops[3], struct rota_kernel *out,
			 struct rota_error *err)
{
	struct chain chain = {
		.in_bytes = rota_dtype_sizes[request->inputs[0]->dtype],
		.out_bytes = rota_dtype_sizes[request->output->dtype],
	};

	for (size_t i = 0; i < ROTA_COUNT(chain.loops); i++)
		if (loops[i])
			chain.loops[chain.length++] = loops[i];
	out->launch = launch_chain;
	return rota_cpu_keep_state(cpu, out, &chain, sizeof(chain), err);
}

static enum rota_unary unary_of(const struct rota_kernel_request *request)
{
	switch (request->op) {
	case ROTA_OP_NEG:
		return ROTA_UNARY_NEG;
	case ROTA_OP_RELU:
		return ROTA_UNARY_RELU;
	case ROTA_OP_SILU:
		return ROTA_UNARY_SILU;
	default:
		return request->attributes->approximate ? ROTA_UNARY_GELU_TANH : ROTA_UNARY_GELU;
	}
}

int rota_cpu_prepare_unary(struct rota_cpu *cpu, const struct rota_kernel_request *request,
			   struct rota_kernel *out, struct rota_error *err)
{
	enum rota_dtype dtype = request->output->dtype;
	struct rota_staging staging = rota_loops_staging(cpu->loops, dtype);
	rota_unary_loop *op = rota_loops_computing(cpu->loops, dtype)->unary[unary_of(request)];
	rota_unary_loop *loops[] = { staging.widen, op, staging.narrow };

	return prepare_chain(cpu, request, loops, out, err);
}

int rota_cpu_prepare_cast(struct rota_cpu *cpu, const struct rota_kernel_request *request,
			  struct rota_kernel *out, struct rota_error *err)
{
	enum rota_dtype from = request->inputs[0]->dtype;
	enum rota_dtype to = request->output->dtype;
	enum rota_wide wide = cpu->loops->types[from].wide;
	rota_unary_loop *loops[] = { cpu->loops->types[from].widen, NULL,
				     cpu->loops->types[to].cast_from[wide] };

	if (from == wide_dtypes[wide])
		loops[0] = NULL;
	else if (to == wide_dtypes[wide])
		loops[2] = NULL;
	return prepare_chain(cpu, request, loops, out, err);
}
