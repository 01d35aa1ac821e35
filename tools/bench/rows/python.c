/* rota from Python: torch.distributed beside Gloo, and a client beside Ray. */
#include "tools/bench/peers.h"

static const struct bench_peer client = { .file = "rota_request.py",
					  .python = true,
					  .module = "rota" };

static const struct bench_target small_target = {
	"20x Gloo",
	{ { BENCH_P50, .peers = 1.0 / 20 } },
};

static const struct bench_target large_target = {
	"5x Gloo",
	{ { BENCH_P50, .peers = 1.0 / 5 } },
};

static const struct bench_target request_target = {
	"5x Ray at p50 and p99",
	{ { BENCH_P50, .peers = 1.0 / 5 }, { BENCH_P99, .peers = 1.0 / 5 } },
};

#define TORCH_ROW(bytes)                                                                  \
	.name = "torch", .unit = "call", .min_bytes = bytes, .no_cpu_cost = true,         \
	.schedule = { .rounds = 15, .samples = 100, .units_per_sample = 1 },              \
	.rota = { "rota", .units_per_call = 1, .program = &bench_torch, .work = "rota" }, \
	.peers = bench_gloo_peers, .peer_work = "gloo"

const struct bench bench_python_rows[] = {
	{ TORCH_ROW(16 << 10), .target = &small_target },
	{ TORCH_ROW(1 << 20), .target = &large_target },
	{
		.name = "request_python",
		.unit = "request",
		.min_bytes = 16,
		.schedule = { .rounds = 15, .samples = 1000, .units_per_sample = 1 },
		.rota = { "rota", .units_per_call = 1, .program = &client },
		.peers = bench_ray_peers,
		.peer_work = "1",
		.target = &request_target,
	},
	{ 0 },
};
