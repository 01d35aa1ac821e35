/* Modules and launches: rota's own kernel source, compiled for the host and run over the grid. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "device/cuda/kernels.h"
#include "tests/cuda/doubles/double.h"

enum {
	MAX_BLOCK_THREADS = 1024,
	STACK_BYTES = 256 << 10,
};

struct index {
	unsigned x;
};

/* CUDA's own words. One block runs at a time, so a static is as good as shared memory. */
static struct index gridDim, blockDim;
static _Thread_local struct index blockIdx, threadIdx;
static pthread_barrier_t block_barrier;
/* NOLINTBEGIN(bugprone-reserved-identifier) */
#define __device__
#define __shared__ static
#define __syncthreads() pthread_barrier_wait(&block_barrier)
/* NOLINTEND(bugprone-reserved-identifier) */
#define KERNEL(name) static void name(const struct rota_cuda_arguments args)
#include "device/cuda/kernels.cu"

struct CUmod_st {
	char *ptx;
};

static struct CUfunc_st {
	const char *name;
	void (*run)(struct rota_cuda_arguments arguments);
	bool has_barriers;
} functions[] = {
#define ROTA_CUDA_KERNEL(family, dtype, name) { #name, name, (family) == ROTA_CUDA_NORM },
	ROTA_CUDA_KERNELS
};

struct launch {
	CUfunction function;
	unsigned blocks;
	unsigned threads;
	struct rota_cuda_arguments arguments;
};

struct lane {
	const struct launch *launch;
	pthread_t thread;
	unsigned index;
};

static void *run_lane(void *argument)
{
	const struct lane *lane = argument;

	threadIdx.x = lane->index;
	for (blockIdx.x = 0; blockIdx.x < gridDim.x; blockIdx.x++) {
		lane->launch->function->run(lane->launch->arguments);
		pthread_barrier_wait(&block_barrier);
	}
	return NULL;
}

static void run_on_threads(const struct launch *launch)
{
	struct lane *lanes = double_allocate(launch->threads * sizeof(*lanes));
	pthread_attr_t attributes;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	pthread_barrier_init(&block_barrier, NULL, launch->threads);
	for (unsigned i = 0; i < launch->threads; i++) {
		lanes[i] = (struct lane){ .launch = launch, .index = i };
		double_insist(!pthread_create(&lanes[i].thread, &attributes, run_lane, &lanes[i]),
			      "cannot start a thread");
	}
	for (unsigned i = 0; i < launch->threads; i++)
		pthread_join(lanes[i].thread, NULL);
	pthread_barrier_destroy(&block_barrier);
	pthread_attr_destroy(&attributes);
	free(lanes);
}

/* Last first, so that a kernel cannot lean on the order of its threads. */
static void run_in_turn(const struct launch *launch)
{
	for (blockIdx.x = launch->blocks; blockIdx.x-- > 0;)
		for (threadIdx.x = launch->threads; threadIdx.x-- > 0;)
			launch->function->run(launch->arguments);
}

static CUresult run_kernel(void *argument)
{
	struct launch *launch = argument;
	struct rota_cuda_arguments *arguments = &launch->arguments;
	bool reads_nothing = arguments->op == ROTA_OP_MAT_MUL && !arguments->depth;

	for (unsigned i = 0; i < ROTA_OP_MAX_INPUTS && arguments->inputs[i]; i++) {
		arguments->inputs[i] = double_resolve(arguments->inputs[i], 0);
		if (!arguments->inputs[i] && !reads_nothing)
			return CUDA_ERROR_ILLEGAL_ADDRESS;
	}
	arguments->output = double_resolve(arguments->output, arguments->count);
	if (!arguments->output)
		return CUDA_ERROR_ILLEGAL_ADDRESS;
	gridDim.x = launch->blocks;
	blockDim.x = launch->threads;
	if (launch->function->has_barriers)
		run_on_threads(launch);
	else
		run_in_turn(launch);
	return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
			unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ,
			unsigned sharedMemBytes, CUstream hStream, void **kernelParams,
			void **extra)
{
	struct launch launch = { .function = f, .blocks = gridDimX, .threads = blockDimX };

	double_insist(gridDimY == 1 && gridDimZ == 1 && blockDimY == 1 && blockDimZ == 1 &&
			      !sharedMemBytes && !extra,
		      "this kind of launch is not modelled");
	if (!f || !gridDimX || gridDimX > INT32_MAX || !blockDimX || blockDimX > MAX_BLOCK_THREADS)
		return CUDA_ERROR_INVALID_VALUE;
	memcpy(&launch.arguments, kernelParams[0], sizeof(launch.arguments));
	return double_launch(hStream, run_kernel, &launch, sizeof(launch));
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned numOptions,
			    CUjit_option *options, void **optionValues)
{
	DOUBLE_TRY(double_enter());
	if (numOptions && (!options || !optionValues))
		return CUDA_ERROR_INVALID_VALUE;
	if (!strstr(image, ".address_size 64"))
		return CUDA_ERROR_INVALID_PTX;
	*module = double_allocate(sizeof(**module));
	(*module)->ptx = strdup(image);
	double_count_objects(1);
	return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule hmod)
{
	double_insist(double_idle(), "a module was unloaded while the stream was busy");
	free(hmod->ptx);
	free(hmod);
	double_count_objects(-1);
	return double_enter();
}

/* The real PTX must have the kernel too, with a parameter of the size that the host passes. */
CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name)
{
	char parameter[128];

	DOUBLE_TRY(double_enter());
	double_insist(double_idle(), "loading a kernel may wait for the stream");
	snprintf(parameter, sizeof(parameter), ".b8 %s_param_0[%zu]", name,
		 sizeof(struct rota_cuda_arguments));
	for (size_t i = 0; i < ROTA_COUNT(functions); i++) {
		if (!strcmp(functions[i].name, name) && strstr(hmod->ptx, parameter)) {
			*hfunc = &functions[i];
			return CUDA_SUCCESS;
		}
	}
	return CUDA_ERROR_NOT_FOUND;
}
