/*
 * The least that a kernel can cost: launch it, have the stream write a word, and spin on that.
 * Nothing is copied, since the kernels read and write pinned memory. rota only opens the device.
 */
#include "device/cuda/gpu.h"
#include "tools/bench/rows/gpu.h"

struct pinned {
	float in[BENCH_GPU_FLOATS];
	float out[BENCH_GPU_FLOATS];
};

struct loop {
	enum rota_op op;
	unsigned kernels;
	struct rota_cuda_gpu *gpu;
	struct pinned *on_host;
	struct pinned *on_device; /* the same memory */
	void *scratch;		  /* between the kernels */
	struct rota_error err;
};

static int launch(struct loop *loop, unsigned index)
{
	struct rota_cuda_arguments arguments = {
		.inputs = { index ? loop->scratch : loop->on_device->in },
		.output = index + 1 < loop->kernels ? loop->scratch : loop->on_device->out,
		.count = BENCH_GPU_FLOATS,
		.op = loop->op,
	};
	void *parameters[] = { &arguments };

	return rota_cuda_call(
		&loop->err, cuLaunchKernel, loop->gpu->functions[ROTA_CUDA_UNARY][ROTA_FLOAT32], 1,
		1, 1, ROTA_CUDA_BLOCK_THREADS, 1, 1, 0, loop->gpu->stream, parameters, NULL);
}

/* If the GPU faults this spins until the harness gives up on it. */
static const char *launch_and_poll(const struct bench_call *call)
{
	struct loop *loop = call->context;
	struct rota_cuda_gpu *gpu = loop->gpu;

	for (unsigned i = 0; i < BENCH_GPU_FLOATS; i++)
		loop->on_host->in[i] = bench_stamp(call, i);
	for (unsigned i = 0; i < loop->kernels; i++)
		if (launch(loop, i))
			return loop->err.message;
	if (rota_cuda_call(&loop->err, cuStreamWriteValue64, gpu->stream, gpu->mark_address,
			   ++gpu->last_mark, CU_STREAM_WRITE_VALUE_DEFAULT))
		return loop->err.message;
	while (atomic_load_explicit(gpu->mark_word, memory_order_acquire) != gpu->last_mark)
		continue;
	for (unsigned i = 0; i < BENCH_GPU_FLOATS; i++)
		if (loop->on_host->out[i] != bench_stamp(call, i))
			return BENCH_WRONG_ANSWER;
	return NULL;
}

static int open_loop(struct loop *loop, struct rota_error *err)
{
	struct rota_device *device;
	CUdeviceptr address;
	void *memory;
	int rc = rota_cuda_ops.open(&(struct rota_device_config){ .core_count = 1 }, &device, err);

	if (!rc)
		rc = rota_cuda_call(err, cuMemHostAlloc, &memory, sizeof(struct pinned),
				    CU_MEMHOSTALLOC_DEVICEMAP);
	if (!rc)
		rc = rota_cuda_call(err, cuMemHostGetDevicePointer, &address, memory, 0);
	if (rc)
		return rc;
	loop->gpu = rota_cuda_gpu_of(device);
	loop->on_host = memory;
	loop->on_device = (void *)(uintptr_t)address;
	loop->scratch = rota_cuda_ops.allocate(device, sizeof(loop->on_host->in));
	return loop->scratch ? ROTA_OK : rota_fail_memory(err);
}

/* The process ends with this, and that closes the device. */
static int serve(enum rota_op op, unsigned kernels)
{
	struct loop loop = { .op = op, .kernels = kernels };

	if (open_loop(&loop, &loop.err))
		return bench_give_up(loop.err.message);
	return bench_serve(&(struct bench_server){ .work = launch_and_poll, .context = &loop });
}

int bench_serve_bare_launch(void)
{
	return serve(ROTA_OP_RELU, 1);
}

int bench_serve_bare_chain(void)
{
	return serve(ROTA_OP_NEG, BENCH_GPU_CHAIN_NODES);
}
