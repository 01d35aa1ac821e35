#include "tools/bench/summary.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A contender's percentiles in each round. */
struct rounds {
	double ns[BENCH_MAX_ROUNDS][BENCH_PERCENTILES];
};

static int by_value(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

static double percentile_of(const double *sorted, size_t count, double percent)
{
	return sorted[(size_t)((double)count * percent / 100)];
}

/* A percentile means nothing without a sample beyond it. */
static double tail_of(const double *sorted, size_t count, double percent)
{
	return (double)count * (100 - percent) > 99.9 ? percentile_of(sorted, count, percent) : NAN;
}

void bench_find_percentiles(double *values, size_t count, double out[BENCH_PERCENTILES])
{
	qsort(values, count, sizeof(*values), by_value);
	out[BENCH_P50] = percentile_of(values, count, 50);
	out[BENCH_P99] = percentile_of(values, count, 99);
	out[BENCH_P999] = tail_of(values, count, 99.9);
	out[BENCH_MAXIMUM] = values[count - 1];
}

double bench_median_of(const double *values, unsigned rounds)
{
	double copy[BENCH_MAX_ROUNDS], percentiles[BENCH_PERCENTILES];

	memcpy(copy, values, rounds * sizeof(*values));
	bench_find_percentiles(copy, rounds, percentiles);
	return percentiles[BENCH_P50];
}

static struct bench_figure digest(const struct bench_samples *samples,
				  const struct bench_times *times, struct rounds *out)
{
	const size_t count = samples->rounds * samples->per_round;
	struct bench_figure figure = bench_no_figure();

	if (!times->name)
		return figure;
	BENCH_SET_TEXT(figure.name, times->name);
	BENCH_SET_TEXT(figure.version, times->version);
	figure.cpu_ns = times->cpu_ns;
	for (unsigned i = 0; i < samples->rounds; i++) {
		bench_find_percentiles(times->ns + i * samples->per_round, samples->per_round,
				       out->ns[i]);
		figure.rounds_ns[i] = out->ns[i][BENCH_P50];
	}
	bench_find_percentiles(times->ns, count, figure.ns);
	for (size_t i = 0; i < BENCH_CURVE_POINTS; i++)
		figure.curve_ns[i] = tail_of(times->ns, count, bench_curve_percents[i]);
	return figure;
}

/* rota's time over @limit, as the median of the rounds' ratios. */
static double share_of(const struct bench_limit *limit, unsigned rounds, const struct rounds *rota,
		       const struct rounds *floor, const struct rounds *peer)
{
	double ratios[BENCH_MAX_ROUNDS];
	enum bench_percentile at = limit->percentile;

	for (unsigned i = 0; i < rounds; i++)
		ratios[i] = rota->ns[i][at] / (limit->floors * floor->ns[i][at] +
					       limit->peers * peer->ns[i][at] + limit->ns);
	return bench_median_of(ratios, rounds);
}

static void judge(struct bench_row *row, const struct bench_target *target, unsigned rounds,
		  const struct rounds *rota, const struct rounds *floor, const struct rounds *peer)
{
	BENCH_SET_TEXT(row->target, target->words);
	row->verdict = BENCH_MET;
	for (size_t i = 0; i < BENCH_MAX_LIMITS; i++) {
		const struct bench_limit *limit = &target->limits[i];

		if (limit->peers > 0 && !row->best_peer.name[0])
			row->verdict = BENCH_UNKNOWN;
		else if (limit->floors + limit->peers + limit->ns > 0)
			row->of_limit =
				fmax(row->of_limit, share_of(limit, rounds, rota, floor, peer));
	}
	if (row->of_limit > 1)
		row->verdict = BENCH_MISSED;
}

void bench_summarise(const struct bench *bench, const struct bench_point *point,
		     const struct bench_samples *samples, struct bench_row *out)
{
	static const struct bench_limit the_peer = { BENCH_P50, .peers = 1 };
	struct rounds rota = { 0 }, floor = { 0 }, best = { 0 };

	*out = (struct bench_row){
		.point = *point,
		.parked = bench->parked,
		.samples = samples->rounds * samples->per_round,
		.units_per_sample = samples->units_per_sample,
		.cache_line_ns = bench_median_of(samples->cache_line_ns, samples->rounds),
		.best_peer = bench_no_figure(),
		.speedup = NAN,
		.of_limit = NAN,
		.verdict = BENCH_UNKNOWN,
	};
	BENCH_SET_TEXT(out->name, bench->name);
	BENCH_SET_TEXT(out->unit, bench->unit);
	out->rota = digest(samples, &samples->rota, &rota);
	out->floor = digest(samples, &samples->floor, &floor);
	for (size_t i = 0; i < BENCH_MAX_PEERS; i++) {
		struct rounds peer = { 0 };
		double speedup;

		out->peers[i] = digest(samples, &samples->peers[i], &peer);
		if (!out->peers[i].name[0])
			continue;
		speedup = 1 / share_of(&the_peer, samples->rounds, &rota, &floor, &peer);
		if (out->best_peer.name[0] && speedup >= out->speedup)
			continue;
		out->best_peer = out->peers[i];
		out->speedup = speedup;
		best = peer;
	}
	if (bench->target)
		judge(out, bench->target, samples->rounds, &rota, &floor, &best);
}
