/* Beside iceoryx2, with a Python process at both ends of each, so that bindings are compared too.
 */
#include "tools/bench/peers.h"

static const struct bench_peer ranks = { .file = "rota_ranks.py",
					 .python = true,
					 .module = "rota" };

static const struct bench_peer iceoryx2 = {
	.name = "iceoryx2",
	.file = "peer_iceoryx2.py",
	.launcher = bench_isolated,
	.python = true,
	.module = "iceoryx2",
};

static const struct bench_peer *const peers[] = { &iceoryx2, NULL };

static const struct bench_target twice = {
	"2x iceoryx2, both from Python",
	{ { BENCH_P50, .peers = 1.0 / 2 } },
};

const struct bench bench_iceoryx2_rows[] = {
	{
		.name = "message_iceoryx2",
		.group = "iceoryx2",
		.unit = "message",
		.min_bytes = 1,
		.max_bytes = 1 << 20,
		.schedule = { .rounds = 15,
			      .samples = 300,
			      .units_per_sample = 2,
			      .shrinks = true },
		.rota = { "rota", .units_per_call = 2, .program = &ranks, .work = "message" },
		.peers = peers,
		.peer_work = "message",
		.target = &twice,
	},
	{
		.name = "request_iceoryx2",
		.group = "iceoryx2",
		.unit = "request",
		.min_bytes = 16,
		.schedule = { .rounds = 15, .samples = 1000, .units_per_sample = 1 },
		.rota = { "rota", .units_per_call = 1, .program = &ranks, .work = "request" },
		.peers = peers,
		.peer_work = "request",
		.target = &twice,
	},
	{ 0 },
};
