/* From the samples of alternating batches to one row of results. A missing figure is NaN. */
#ifndef ROTA_BENCH_SUMMARY_H
#define ROTA_BENCH_SUMMARY_H

#include "tools/bench/bench.h"

/* One contender's times for one unit of work, a round after another. */
struct bench_times {
	const char *name; /* NULL: it did not run */
	double *ns;
};

struct bench_samples {
	unsigned rounds;
	size_t per_round;
	double units_per_sample;
	struct bench_times rota, floor, peers[BENCH_MAX_PEERS];
};

/* Percentiles over all rounds. */
struct bench_figure {
	const char *name;
	double ns[BENCH_PERCENTILES];
};

enum bench_verdict {
	BENCH_MET,
	BENCH_MISSED,
	BENCH_UNKNOWN, /* the target needs a peer that did not run */
};

struct bench_row {
	const struct bench *bench;
	size_t bytes;
	size_t samples;
	double units_per_sample;
	struct bench_figure rota, floor, best_peer, peers[BENCH_MAX_PEERS];
	double speedup;	 /* the best peer's p50 over rota's: the median of the rounds' ratios */
	double of_limit; /* rota's time over the tightest of the target's limits, likewise */
	enum bench_verdict verdict;
};

/* Sorts the values. */
void bench_find_percentiles(double *values, size_t count, double out[BENCH_PERCENTILES]);

/* Reorders the samples. */
void bench_summarise(const struct bench *bench, size_t bytes, const struct bench_samples *samples,
		     struct bench_row *out);

#endif
