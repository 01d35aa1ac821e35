/* Whole requests through graphs whose cost is all scheduling, beside oneTBB, Ray and TensorFlow. */
#include "tools/bench/floors.h"
#include "tools/bench/peers.h"
#include "tools/bench/rows/graph_sizes.h"
#include "tools/bench/rows/session.h"

enum {
	HOP_NODES = 4000,
	HOP_EDGES = HOP_NODES - 1,
	REQUEST_FLOATS = 4,
	LOOP_TRIPS = 2000, /* as the peer's argument says too */
};

static int serve_chain(void)
{
	const struct bench_graph graph = { "Neg", BENCH_CHAIN_NODES, .workers = 1, .floats = 1 };

	return bench_with_session(&graph, bench_session_serve);
}

static int serve_fan(void)
{
	const struct bench_graph graph = { "Neg", BENCH_FAN_NODES, .workers = 1, .floats = 1,
					   .fan = true };

	return bench_with_session(&graph, bench_session_serve);
}

static int serve_hop(void)
{
	const struct bench_graph graph = { "Neg", HOP_NODES, .workers = 2, .floats = 1 };

	return bench_with_session(&graph, bench_session_serve);
}

static int serve_loop(void)
{
	const struct bench_graph graph = { "Neg", LOOP_TRIPS, .workers = 1, .floats = 1,
					   .loop = true };

	return bench_with_session(&graph, bench_session_serve);
}

static int serve_loop_two_workers(void)
{
	const struct bench_graph graph = { "Neg", LOOP_TRIPS, .workers = 2, .floats = 1,
					   .loop = true };

	return bench_with_session(&graph, bench_session_serve);
}

static int serve_request(void)
{
	const struct bench_graph graph = { "Identity", 1, .workers = 1, .floats = REQUEST_FLOATS };

	return bench_with_session(&graph, bench_session_serve);
}

static int serve_pipeline(void)
{
	const struct bench_graph graph = { "Identity", 2, .workers = 2, .floats = REQUEST_FLOATS };

	return bench_with_session(&graph, bench_session_serve);
}

static const struct bench_target four_times_tbb = {
	"4x oneTBB",
	{ { BENCH_P50, .peers = 1.0 / 4 } },
};

static const struct bench_target near_the_ring = {
	"the ring + 50 ns",
	{ { BENCH_P50, .floors = 1, .ns = 50 } },
};

static const struct bench_target loop_target = {
	"20x TensorFlow",
	{ { BENCH_P50, .peers = 1.0 / 20 } },
};

static const struct bench_target two_worker_loop_target = {
	"10x TensorFlow; two hops + 300 ns",
	{ { BENCH_P50, .peers = 1.0 / 10 }, { BENCH_P50, .floors = 1, .ns = 300 } },
};

static const struct bench_target request_target = {
	"25x Ray at p50 and p99; two hops + 300 ns",
	{
		{ BENCH_P50, .peers = 1.0 / 25 },
		{ BENCH_P99, .peers = 1.0 / 25 },
		{ BENCH_P50, .floors = 1, .ns = 300 },
	},
};

static const struct bench_target pipeline_target = {
	"10x Ray at p50 and p99",
	{ { BENCH_P50, .peers = 1.0 / 10 }, { BENCH_P99, .peers = 1.0 / 10 } },
};

const struct bench bench_graph_rows[] = {
	{
		.name = "chain",
		.unit = "node",
		.min_bytes = sizeof(float),
		.schedule = { .rounds = 21, .samples = 100, .units_per_sample = BENCH_CHAIN_NODES },
		.rota = { "rota", serve_chain, BENCH_CHAIN_NODES },
		.peers = bench_tbb_peers,
		.peer_work = "chain",
		.target = &four_times_tbb,
	},
	{
		.name = "fan",
		.unit = "node",
		.min_bytes = sizeof(float),
		.schedule = { .rounds = 21, .samples = 100, .units_per_sample = BENCH_FAN_NODES },
		.rota = { "rota", serve_fan, BENCH_FAN_NODES },
		.peers = bench_tbb_peers,
		.peer_work = "fan",
		.target = &four_times_tbb,
	},
	{
		.name = "hop",
		.unit = "edge",
		.min_bytes = sizeof(float),
		.schedule = { .rounds = 21, .samples = 8, .units_per_sample = HOP_EDGES },
		.rota = { "rota", serve_hop, HOP_EDGES },
		.floor = { "ring", bench_serve_ring, 2 },
		.target = &near_the_ring,
	},
	{
		.name = "loop",
		.unit = "iteration",
		.min_bytes = sizeof(float),
		.schedule = { .rounds = 15, .samples = 8, .units_per_sample = LOOP_TRIPS },
		.rota = { "rota", serve_loop, LOOP_TRIPS },
		.peers = bench_tensorflow_peers,
		.peer_work = "2000x1",
		.target = &loop_target,
	},
	{
		.name = "loop_two_workers",
		.unit = "iteration",
		.min_bytes = sizeof(float),
		.schedule = { .rounds = 15, .samples = 4, .units_per_sample = LOOP_TRIPS },
		.rota = { "rota", serve_loop_two_workers, LOOP_TRIPS },
		.floor = { "two hops", bench_serve_ring, 1 },
		.peers = bench_tensorflow_peers,
		.peer_work = "2000x2",
		.target = &two_worker_loop_target,
	},
	{
		.name = "request",
		.unit = "request",
		.min_bytes = REQUEST_FLOATS * sizeof(float),
		.schedule = { .rounds = 15, .samples = 1000, .units_per_sample = 1 },
		.rota = { "rota", serve_request, 1 },
		.floor = { "two hops", bench_serve_ring, 1 },
		.peers = bench_ray_peers,
		.peer_work = "1",
		.target = &request_target,
	},
	{
		.name = "pipeline",
		.unit = "request",
		.min_bytes = REQUEST_FLOATS * sizeof(float),
		.schedule = { .rounds = 15, .samples = 1000, .units_per_sample = 1 },
		.rota = { "rota", serve_pipeline, 1 },
		.peers = bench_ray_peers,
		.peer_work = "2",
		.target = &pipeline_target,
	},
	{ 0 },
};
