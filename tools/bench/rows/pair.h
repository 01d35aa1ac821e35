/* A job of two ranks, for the rows that are timed beside MPI. */
#ifndef ROTA_BENCH_ROWS_PAIR_H
#define ROTA_BENCH_ROWS_PAIR_H

#include <rota/rota.h>

#include "tools/bench/peers.h"

enum {
	BENCH_SMALL_BYTES = 256
};

/* The context of each rank's calls. */
struct bench_rank {
	const char *job;
	struct rota_rank *rank;
	struct rota_group *group;
	struct rota_key *from[2]; /* by the side that sends */
	struct rota_error err;
};

/* Starts the job, and serves @work on both ranks. Returns an exit status. */
int bench_serve_ranks(bench_work *work);

/* Likewise, with a rank on each host of two_hosts.h. */
int bench_serve_hosts(bench_work *work);

/* What the rows between hosts share with those within one. */
bench_work bench_exchange_untouched, bench_all_reduce;

extern const struct bench_target bench_half_of_mpi;

#define BENCH_SMALL .min_bytes = 1, .max_bytes = BENCH_SMALL_BYTES
#define BENCH_LARGE .min_bytes = BENCH_SMALL_BYTES + 1, .max_bytes = BENCH_MAX_BYTES
#define BENCH_BESIDE_MPI(work, units)                                                            \
	.schedule = { .rounds = 15, .samples = 64, .units_per_sample = units, .shrinks = true }, \
	.peers = bench_mpi_peers, .peer_work = work, .target = &bench_half_of_mpi

#endif
