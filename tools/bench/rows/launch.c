/* Starting two ranks of a program that does nothing, and reaping them. */
#include "tools/bench/commands.h"
#include "tools/bench/peers.h"

static int serve_launch(void)
{
	return bench_serve_command(
		(const char *[]){ "/proc/self/exe", "launch", "-n", "2", "true", NULL }, 1);
}

static int serve_spawn(void)
{
	return bench_serve_command((const char *[]){ "true", NULL }, 2);
}

static const struct bench_target ahead = { "ahead of the best peer",
					   { { BENCH_P50, .peers = 1 } } };

#define ROW(row_name, row_peers, round_count, sample_count)                                   \
	{                                                                                     \
		.name = (row_name), .group = "launch", .unit = "launch", .no_cpu_cost = true, \
		.schedule = { .rounds = (round_count),                                        \
			      .samples = (sample_count),                                      \
			      .units_per_sample = 1 },                                        \
		.rota = { "rota", serve_launch, 1 }, .floor = { "spawn", serve_spawn, 1 },    \
		.peers = (row_peers), .peer_work = "true", .target = &ahead,                  \
	}

/* torchrun takes seconds, so it has a row of one sample. */
const struct bench bench_launch_rows[] = {
	ROW("launch", bench_mpi_launchers, 9, 4),
	ROW("launch_torch", bench_torch_launchers, 1, 1),
	{ 0 },
};
