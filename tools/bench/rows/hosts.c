/* Two ranks or workers on two hosts, over TCP, beside UCX itself, Open MPI and Gloo. */
#include "tools/bench/rows/pair.h"
#include "tools/bench/rows/session.h"

enum {
	HOPS = 2000 /* the last is the answer's, back to the client */
};

static int serve_hops(void)
{
	const struct bench_graph graph = { "Neg", HOPS, .workers = 2, .floats = 1,
					   .on_two_hosts = true };

	return bench_with_session(&graph, bench_session_serve);
}

static int serve_messages(void)
{
	return bench_serve_hosts(bench_exchange_untouched);
}

static int serve_all_reduce(void)
{
	return bench_serve_hosts(bench_all_reduce);
}

static const struct bench_peer perftest = { "ucx_perftest", "peer_ucx.py", .python = true };

/* With the settings that rota gives UCX. */
static const struct bench_peer tuned_perftest = {
	"ucx_perftest tuned",
	"peer_ucx.py",
	(const char *const[]){ "env", "UCX_TCP_RX_SEG_SIZE=264K", "UCX_RNDV_THRESH=260K", NULL },
	.python = true,
};

static const struct bench_peer *const perftest_peers[] = { &perftest, &tuned_perftest, NULL };

static const struct bench_target near_ucx = {
	"within 1.1x of ucx_perftest",
	{ { BENCH_P50, .peers = 1.1 } },
};

static const struct bench_target level = {
	"level with Open MPI",
	{ { BENCH_P50, .peers = 1 } },
};

static const struct bench_target twice = {
	"2x Gloo",
	{ { BENCH_P50, .peers = 1.0 / 2 } },
};

#define ON_HOSTS(row, what) \
	.name = row, .group = "hosts", .unit = what, .on_two_hosts = true, .no_cpu_cost = true
#define AT_EVERY_SIZE(units)                          \
	.min_bytes = 1, .max_bytes = BENCH_MAX_BYTES, \
	.schedule = { .rounds = 15, .samples = 500, .units_per_sample = units, .shrinks = true }

const struct bench bench_host_rows[] = {
	{
		ON_HOSTS("hosts_message", "message"),
		AT_EVERY_SIZE(2),
		.rota = { "rota", serve_messages, 2 },
		.peers = perftest_peers,
		.peer_work = "2",
		.target = &near_ucx,
	},
	{
		ON_HOSTS("hosts_hop", "edge"),
		.min_bytes = sizeof(float),
		.schedule = { .rounds = 15, .samples = 3, .units_per_sample = HOPS },
		.rota = { "rota", serve_hops, HOPS },
		.peers = perftest_peers,
		.peer_work = "2000",
		.target = &near_ucx,
	},
	{
		ON_HOSTS("hosts_all_reduce", "call"),
		AT_EVERY_SIZE(1),
		.rota = { "rota", serve_all_reduce, 1 },
		.peers = bench_mpi_tcp_peers,
		.peer_work = "all_reduce",
		.target = &level,
	},
	{
		ON_HOSTS("hosts_torch", "call"),
		AT_EVERY_SIZE(1),
		.rota = { "rota", .units_per_call = 1, .program = &bench_torch, .work = "rota" },
		.peers = bench_gloo_peers,
		.peer_work = "gloo",
		.target = &twice,
	},
	{ 0 },
};
