#include "tools/bench/summary.h"

#include <math.h>
#include <stdlib.h>

/* A contender's percentiles in each round. */
struct rounds {
	double ns[BENCH_MAX_ROUNDS][BENCH_PERCENTILES];
};

static int by_value(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

void bench_find_percentiles(double *values, size_t count, double out[BENCH_PERCENTILES])
{
	qsort(values, count, sizeof(*values), by_value);
	out[BENCH_P50] = values[count / 2];
	out[BENCH_P99] = values[count * 99 / 100];
}

static struct bench_figure digest(const struct bench_samples *samples,
				  const struct bench_times *times, struct rounds *out)
{
	struct bench_figure figure = { times->name, { NAN, NAN } };

	if (!times->name)
		return figure;
	for (unsigned i = 0; i < samples->rounds; i++)
		bench_find_percentiles(times->ns + i * samples->per_round, samples->per_round,
				       out->ns[i]);
	bench_find_percentiles(times->ns, samples->rounds * samples->per_round, figure.ns);
	return figure;
}

/* rota's time over @limit, as the median of the rounds' ratios. */
static double share_of(const struct bench_limit *limit, unsigned rounds, const struct rounds *rota,
		       const struct rounds *floor, const struct rounds *peer)
{
	double ratios[BENCH_MAX_ROUNDS], percentiles[BENCH_PERCENTILES];
	enum bench_percentile at = limit->percentile;

	for (unsigned i = 0; i < rounds; i++)
		ratios[i] = rota->ns[i][at] / (limit->floors * floor->ns[i][at] +
					       limit->peers * peer->ns[i][at] + limit->ns);
	bench_find_percentiles(ratios, rounds, percentiles);
	return percentiles[BENCH_P50];
}

static void judge(struct bench_row *row, unsigned rounds, const struct rounds *rota,
		  const struct rounds *floor, const struct rounds *peer)
{
	row->of_limit = NAN;
	row->verdict = BENCH_MET;
	for (size_t i = 0; i < BENCH_MAX_LIMITS; i++) {
		const struct bench_limit *limit = &row->bench->target->limits[i];

		if (limit->peers > 0 && !row->best_peer.name)
			row->verdict = BENCH_UNKNOWN;
		else if (limit->floors + limit->peers + limit->ns > 0)
			row->of_limit =
				fmax(row->of_limit, share_of(limit, rounds, rota, floor, peer));
	}
	if (row->of_limit > 1)
		row->verdict = BENCH_MISSED;
}

void bench_summarise(const struct bench *bench, size_t bytes, const struct bench_samples *samples,
		     struct bench_row *out)
{
	static const struct bench_limit the_peer = { BENCH_P50, .peers = 1 };
	struct rounds rota = { 0 }, floor = { 0 }, best = { 0 };

	*out = (struct bench_row){
		.bench = bench,
		.bytes = bytes,
		.samples = samples->rounds * samples->per_round,
		.units_per_sample = samples->units_per_sample,
		.best_peer = { NULL, { NAN, NAN } },
		.speedup = NAN,
	};
	out->rota = digest(samples, &samples->rota, &rota);
	out->floor = digest(samples, &samples->floor, &floor);
	for (size_t i = 0; i < BENCH_MAX_PEERS; i++) {
		struct rounds peer = { 0 };
		double speedup;

		out->peers[i] = digest(samples, &samples->peers[i], &peer);
		if (!out->peers[i].name)
			continue;
		speedup = 1 / share_of(&the_peer, samples->rounds, &rota, &floor, &peer);
		if (out->best_peer.name && speedup >= out->speedup)
			continue;
		out->best_peer = out->peers[i];
		out->speedup = speedup;
		best = peer;
	}
	judge(out, samples->rounds, &rota, &floor, &best);
}
