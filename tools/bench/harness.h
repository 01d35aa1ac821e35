/*
 * Times a benchmark's contenders in turn, in short batches. A machine's speed can change within
 * seconds, as when its virtual CPUs move, so only times from one round are compared.
 */
#ifndef ROTA_BENCH_HARNESS_H
#define ROTA_BENCH_HARNESS_H

#include "tools/bench/contender.h"
#include "tools/bench/summary.h"

/* Peers that could not start, and why. They are not tried again. */
struct bench_absences {
	struct {
		const struct bench_peer *peer;
		struct rota_error reason;
	} entries[16];
	size_t count;
};

/* What the benchmarks of one run share. */
struct bench_conditions {
	int64_t row_ns; /* once a row has had this long and its fewest rounds, it ends */
	bool no_peers;
	struct bench_absences absences;
	struct bench_contender gauge; /* a bare ring, which says how far apart the CPUs are */
};

struct bench_harness {
	const struct bench *bench;
	struct bench_conditions *conditions;
	struct bench_contender contenders[2 + BENCH_MAX_PEERS]; /* rota, the floor, the peers */
};

/* Starts the gauge, which is the caller's to end. */
int bench_start_gauge(struct bench_conditions *conditions, struct rota_error *err);

/* Starts @bench's contenders. */
int bench_harness_open(struct bench_harness *harness, const struct bench *bench,
		       struct bench_conditions *conditions, struct rota_error *err);

int bench_harness_measure(struct bench_harness *harness, const struct bench_point *point,
			  struct bench_row *out, struct rota_error *err);

void bench_harness_close(struct bench_harness *harness);

#endif
