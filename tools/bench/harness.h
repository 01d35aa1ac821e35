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

struct bench_harness {
	const struct bench *bench;
	struct bench_contender contenders[2 + BENCH_MAX_PEERS]; /* rota, the floor, the peers */
};

/* Starts @bench's contenders. Peers are left out if @absences is NULL. */
int bench_harness_open(struct bench_harness *harness, const struct bench *bench,
		       struct bench_absences *absences, struct rota_error *err);

int bench_harness_measure(struct bench_harness *harness, size_t bytes, struct bench_row *out,
			  struct rota_error *err);

void bench_harness_close(struct bench_harness *harness);

#endif
