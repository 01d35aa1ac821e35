#include "device/cuda/launch.h"

#include <stdlib.h>
#include <string.h>

#include "device/cuda/blas.h"
#include "ops/collectives.h"

enum {
	MAX_BLOCKS = 1 << 14, /* several times what any GPU runs at once */
	LOG_BYTES = 512,
};

struct rota_cuda_node {
	struct rota_cuda_node *next;
	struct rota_cuda_gpu *gpu;
	const struct rota_op_attributes *attributes;
	enum rota_op op;
	enum rota_cuda_family family;
	CUfunction function;		      /* NULL where cuBLAS does the work */
	bool is_fixed;			      /* in all its shapes */
	bool may_be_held;		      /* it is fixed, and has been launched */
	struct rota_cuda_arguments arguments; /* of its last launch, without the addresses */
};

static const struct {
	enum rota_cuda_family family;
	enum rota_dtype dtype;
	const char *name;
} kernels[] = {
#define ROTA_CUDA_KERNEL(family, dtype, name) { family, dtype, #name },
	ROTA_CUDA_KERNELS
};

static int load_module(struct rota_cuda_gpu *gpu, struct rota_error *err)
{
	CUjit_option options[] = { CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES };
	char log[LOG_BYTES] = "";
	void *values[] = { log, (void *)(uintptr_t)(sizeof(log) - 1) };
	CUmodule module;
	CUresult result = rota_cuda.cuModuleLoadDataEx(&module, rota_cuda_ptx, ROTA_COUNT(options),
						       options, values);

	if (result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION)
		return rota_fail(err, ROTA_FAILED_PRECONDITION,
				 "the NVIDIA driver is older than CUDA %d.%d, which built rota: "
				 "update the driver, or build with an older toolkit",
				 CUDA_VERSION / 1000, CUDA_VERSION % 1000 / 10);
	if (result) {
		int rc = rota_cuda_check(err, result, *log ? log : "cuModuleLoadDataEx");

		rota_error_prefix(err, "cannot load the kernels: ");
		return rc;
	}
	gpu->module = module;
	return ROTA_OK;
}

/* Looking a kernel up loads it. Doing that later could wait for a collective that is spinning. */
int rota_cuda_kernels_open(struct rota_cuda_gpu *gpu, struct rota_error *err)
{
	int rc = load_module(gpu, err);

	for (size_t i = 0; !rc && i < ROTA_COUNT(kernels); i++)
		rc = rota_cuda_call(err, cuModuleGetFunction,
				    &gpu->functions[kernels[i].family][kernels[i].dtype],
				    gpu->module, kernels[i].name);
	return rc ? rc : rota_cuda_graphs_open(&gpu->graphs, err);
}

void rota_cuda_kernels_close(struct rota_cuda_gpu *gpu)
{
	rota_cuda_graphs_close(&gpu->graphs);
	while (gpu->nodes) {
		struct rota_cuda_node *node = gpu->nodes;

		gpu->nodes = node->next;
		free(node);
	}
	if (gpu->module)
		rota_cuda.cuModuleUnload(gpu->module);
	rota_cuda_blas_close(gpu);
}

static int launch_kernel(const struct rota_cuda_node *node, struct rota_cuda_arguments *arguments,
			 struct rota_error *err)
{
	size_t per_block =
		node->family == ROTA_CUDA_NORM ? arguments->width : ROTA_CUDA_BLOCK_THREADS;
	size_t blocks = (arguments->count + per_block - 1) / per_block;
	void *parameters[] = { arguments };

	return rota_cuda_call(err, cuLaunchKernel, node->function,
			      (unsigned)ROTA_LESSER(blocks, (size_t)MAX_BLOCKS), 1, 1,
			      ROTA_CUDA_BLOCK_THREADS, 1, 1, 0, node->gpu->stream, parameters,
			      NULL);
}

int rota_cuda_launch_now(const struct rota_cuda_launch *launch, struct rota_error *err)
{
	const struct rota_cuda_node *node = launch->node;
	struct rota_cuda_arguments arguments = node->arguments;

	memcpy(arguments.inputs, launch->inputs, sizeof(arguments.inputs));
	arguments.output = launch->output;
	if (!node->function)
		return rota_cuda_blas_multiply(node->gpu, &arguments, err);
	return launch_kernel(node, &arguments, err);
}

/* All but the addresses. */
static struct rota_cuda_arguments arguments_for(const struct rota_cuda_node *node,
						const struct rota_tensor *const *inputs,
						const struct rota_tensor *output)
{
	const struct rota_spec *first = &inputs[0]->spec;
	struct rota_cuda_arguments arguments = {
		.count = rota_spec_count(&output->spec),
		.width = (size_t)rota_inner_dim(&output->spec, 0),
		.op = node->op,
		.input_dtype = first->dtype,
		.attributes = *node->attributes,
	};

	if (node->family == ROTA_CUDA_BINARY)
		rota_broadcast_init(&arguments.walk, first, &inputs[1]->spec);
	if (node->family == ROTA_CUDA_MAT_MUL)
		arguments.depth =
			(size_t)rota_inner_dim(first, node->attributes->transpose_a ? 1 : 0);
	if (node->family == ROTA_CUDA_BLOCKS) {
		const struct rota_runs runs = rota_runs_of(node->op, node->attributes, first);

		arguments.width = runs.length;
		arguments.depth = runs.rows;
	}
	return arguments;
}

/* The first launch is never held: it may be refused, and cuBLAS may load a kernel for it. */
static int launch_node(const struct rota_kernel *kernel, const struct rota_tensor *const *inputs,
		       struct rota_tensor *output, struct rota_error *err)
{
	struct rota_cuda_node *node = kernel->state;
	struct rota_cuda_launch launch = { .node = node, .output = output->data };

	for (unsigned i = 0; i < rota_ops[node->op].input_count; i++)
		launch.inputs[i] = inputs[i]->data;
	if (node->may_be_held)
		return rota_cuda_hold(node->gpu, &launch, err);
	node->arguments = arguments_for(node, inputs, output);

	int rc = rota_cuda_flush(node->gpu, err);

	if (!rc)
		rc = rota_cuda_launch_now(&launch, err);
	node->may_be_held = !rc && node->is_fixed && node->gpu->graphs.known;
	return rc;
}

/* A product of empty matrices is no kernel, but a fill. */
static bool is_fixed(const struct rota_kernel_request *request)
{
	for (unsigned i = 0; i < rota_ops[request->op].input_count; i++)
		if (!rota_spec_is_fixed(request->inputs[i]) || !rota_spec_count(request->inputs[i]))
			return false;
	return true;
}

static enum rota_cuda_family family_of(enum rota_op op)
{
	switch (op) {
	case ROTA_OP_NEG:
	case ROTA_OP_RELU:
	case ROTA_OP_GELU:
	case ROTA_OP_SILU:
		return ROTA_CUDA_UNARY;
	case ROTA_OP_ADD:
	case ROTA_OP_SUB:
	case ROTA_OP_MUL:
	case ROTA_OP_DIV:
	case ROTA_OP_MOD:
	case ROTA_OP_LESS:
	case ROTA_OP_EQUAL:
		return ROTA_CUDA_BINARY;
	case ROTA_OP_CAST:
		return ROTA_CUDA_CAST;
	case ROTA_OP_LAYER_NORM:
	case ROTA_OP_RMS_NORM:
		return ROTA_CUDA_NORM;
	case ROTA_OP_MAT_MUL:
		return ROTA_CUDA_MAT_MUL;
	case ROTA_OP_TO_BLOCKS:
	case ROTA_OP_FROM_BLOCKS:
		return ROTA_CUDA_BLOCKS;
	default:
		return ROTA_CUDA_FAMILY_END;
	}
}

static int choose_function(struct rota_cuda_node *node, const struct rota_kernel_request *request,
			   struct rota_error *err)
{
	enum rota_dtype dtype;

	if (node->family == ROTA_CUDA_FAMILY_END)
		return rota_fail(err, ROTA_UNIMPLEMENTED, "%s has no GPU kernel",
				 rota_ops[node->op].name);
	dtype = node->family == ROTA_CUDA_CAST ? request->output->dtype : request->inputs[0]->dtype;
	if (node->family == ROTA_CUDA_MAT_MUL && rota_dtype_is_float(dtype))
		return rota_cuda_blas_open(node->gpu, err);
	node->function = node->gpu->functions[node->family][dtype];
	if (!node->function)
		return rota_fail(err, ROTA_UNIMPLEMENTED, "%s has no GPU kernel for %s",
				 rota_ops[node->op].name, rota_dtype_names[dtype]);
	return ROTA_OK;
}

int rota_cuda_prepare(struct rota_device *device, const struct rota_kernel_request *request,
		      struct rota_kernel *out, struct rota_error *err)
{
	struct rota_cuda_gpu *gpu = rota_cuda_gpu_of(device);
	struct rota_cuda_node *node = malloc(sizeof(*node));
	int rc;

	if (!node)
		return rota_fail_memory(err);
	*node = (struct rota_cuda_node){
		.next = gpu->nodes,
		.gpu = gpu,
		.attributes = request->attributes,
		.op = request->op,
		.family = family_of(request->op),
		.is_fixed = is_fixed(request),
	};
	rc = choose_function(node, request, err);
	if (rc) {
		free(node);
		return rc;
	}
	gpu->nodes = node;
	*out = (struct rota_kernel){ .launch = launch_node, .state = node };
	return ROTA_OK;
}
