/* Requests to GPU workers, beside the driver and NCCL called directly. */
#include "tools/bench/rows/gpu.h"

#include "tools/bench/bench.h"
#include "tools/bench/rows/session.h"

static int serve_request(void)
{
	const struct bench_graph graph = { "Relu", 1, .workers = 1, .floats = BENCH_GPU_FLOATS,
					   .on_gpus = true };

	return bench_with_session(&graph, bench_session_serve);
}

static int serve_chain(void)
{
	const struct bench_graph graph = { "Neg", BENCH_GPU_CHAIN_NODES, .workers = 1,
					   .floats = BENCH_GPU_FLOATS, .on_gpus = true };

	return bench_with_session(&graph, bench_session_serve);
}

static const char *reduce(const struct bench_call *call)
{
	const struct rota_spec spec = { ROTA_FLOAT32, 1, { (int64_t)call->count } };
	struct bench_session *session = call->context;
	void *input;

	if (rota_request_input(session->request, 0, &spec, &input, &session->err))
		return session->err.message;
	bench_produce(call, input);
	if (rota_request_submit(session->request, &session->err) ||
	    rota_request_wait(session->request, 0, &session->err))
		return session->err.message;
	return bench_consume(call, rota_request_output(session->request, 0)->data,
			     bench_gpu_reduced(call));
}

static int serve_reductions(struct bench_session *session)
{
	return bench_serve(&(struct bench_server){ .work = reduce, .context = session });
}

static int serve_all_reduce(void)
{
	const struct bench_graph graph = { "AllReduce", BENCH_GPU_REDUCTIONS, .workers = 2,
					   .on_gpus = true, .collective = true };

	return bench_with_session(&graph, serve_reductions);
}

static const struct bench_target near_the_bare_loop = {
	"the bare loop + 1 us",
	{ { BENCH_P50, .floors = 1, .ns = 1000 } },
};

static const struct bench_target as_fast_as_launches = {
	"no slower than bare launches",
	{ { BENCH_P50, .floors = 1 } },
};

static const struct bench_target near_nccl = {
	"NCCL + 1 us",
	{ { BENCH_P50, .floors = 1, .ns = 1000 } },
};

const struct bench bench_gpu_rows[] = {
	{
		.name = "gpu_request",
		.group = "gpu",
		.unit = "request",
		.gpus = 1,
		.min_bytes = BENCH_GPU_FLOATS * sizeof(float),
		.schedule = { .rounds = 15, .samples = 200, .units_per_sample = 1 },
		.rota = { "rota", serve_request, 1 },
#ifdef HAVE_CUDA
		.floor = { "bare loop", bench_serve_bare_launch, 1 },
#endif
		.target = &near_the_bare_loop,
	},
	{
		.name = "gpu_chain",
		.group = "gpu",
		.unit = "node",
		.gpus = 1,
		.min_bytes = BENCH_GPU_FLOATS * sizeof(float),
		.schedule = { .rounds = 9,
			      .samples = 12,
			      .units_per_sample = BENCH_GPU_CHAIN_NODES },
		.rota = { "rota", serve_chain, BENCH_GPU_CHAIN_NODES },
#ifdef HAVE_CUDA
		.floor = { "launches", bench_serve_bare_chain, BENCH_GPU_CHAIN_NODES },
#endif
		.target = &as_fast_as_launches,
	},
	{
		.name = "gpu_all_reduce",
		.group = "gpu",
		.unit = "call",
		.gpus = 2,
		.min_bytes = sizeof(float),
		.max_bytes = BENCH_MAX_BYTES,
		.schedule = { .rounds = 5, .samples = 3, .units_per_sample = BENCH_GPU_REDUCTIONS },
		.rota = { "rota", serve_all_reduce, BENCH_GPU_REDUCTIONS },
#ifdef HAVE_NCCL
		.floor = { "NCCL", bench_serve_bare_nccl, BENCH_GPU_REDUCTIONS },
#endif
		.target = &near_nccl,
	},
	{ 0 },
};
