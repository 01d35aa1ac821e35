/* From the samples of alternating batches to one row of results. A missing figure is NaN. */
#ifndef ROTA_BENCH_SUMMARY_H
#define ROTA_BENCH_SUMMARY_H

#include "tools/bench/row.h"

/* One contender's times for one unit of work, a round after another. */
struct bench_times {
	const char *name; /* NULL: it did not run */
	double *ns;
	const char *version; /* may be NULL */
	double cpu_ns;
};

struct bench_samples {
	unsigned rounds;
	size_t per_round;
	double units_per_sample;
	double cache_line_ns[BENCH_MAX_ROUNDS];
	struct bench_times rota, floor, peers[BENCH_MAX_PEERS];
};

/* Sorts the values. */
void bench_find_percentiles(double *values, size_t count, double out[BENCH_PERCENTILES]);

/* Of at most BENCH_MAX_ROUNDS values. */
double bench_median_of(const double *values, unsigned rounds);

/* Reorders the samples. */
void bench_summarise(const struct bench *bench, const struct bench_point *point,
		     const struct bench_samples *samples, struct bench_row *out);

#endif
