#include "tools/bench/output/compare.h"

#include <math.h>
#include <string.h>

#include "tools/bench/output/text.h"

#define COLUMNS "%-18s %7s %9s %9s %8s %9s %9s %8s  %s\n"

/* Runs of one program differ by this much, through where its memory happens to lie. */
#define TOLERANCE 1.1
/* The z of a two-sided test at 1%. */
#define SIGNIFICANT 2.576

static const char *const change_words[BENCH_CHANGES] = {
	[BENCH_SAME] = "same",
	[BENCH_NOISE] = "noise",
	[BENCH_FEW_ROUNDS] = "too few rounds",
	[BENCH_MACHINE_MOVED] = "the machine moved",
	[BENCH_FASTER] = "FASTER",
	[BENCH_SLOWER] = "SLOWER",
};

/* The Mann-Whitney test, which assumes nothing of the rounds' distribution. Positive is slower. */
static double z_score(const struct bench_figure *before, const struct bench_figure *after)
{
	const unsigned m = bench_rounds_of(before), n = bench_rounds_of(after);
	double lead = 0;

	for (unsigned i = 0; i < m; i++)
		for (unsigned j = 0; j < n; j++)
			lead += (after->rounds_ns[j] > before->rounds_ns[i]) -
				(after->rounds_ns[j] < before->rounds_ns[i]);
	return lead / 2 / sqrt(m * n * (m + n + 1) / 12.0);
}

static double ratio_of(const struct bench_figure *before, const struct bench_figure *after)
{
	return strcmp(before->name, after->name) == 0 ? after->ns[BENCH_P50] / before->ns[BENCH_P50]
						      : NAN;
}

/* Whether the floor, the peer or a cache line changed at least as much. fmax() passes over NaN. */
static bool machine_explains(double ratio, const struct bench_row *before,
			     const struct bench_row *after)
{
	const double floor = ratio_of(&before->floor, &after->floor);
	const double peer = ratio_of(&before->best_peer, &after->best_peer);
	const double line = after->cache_line_ns / before->cache_line_ns;

	return ratio > 1 ? ratio < fmax(fmax(floor, peer), line) * TOLERANCE
			 : ratio > fmin(fmin(floor, peer), line) / TOLERANCE;
}

enum bench_change bench_judge_change(const struct bench_row *before, const struct bench_row *after)
{
	const double ratio = ratio_of(&before->rota, &after->rota);

	if (!(ratio > TOLERANCE || ratio < 1 / TOLERANCE))
		return BENCH_SAME;
	if (bench_rounds_of(&before->rota) < BENCH_MIN_ROUNDS ||
	    bench_rounds_of(&after->rota) < BENCH_MIN_ROUNDS)
		return BENCH_FEW_ROUNDS;
	if (z_score(&before->rota, &after->rota) * (ratio > 1 ? 1 : -1) < SIGNIFICANT)
		return BENCH_NOISE;
	if (machine_explains(ratio, before, after))
		return BENCH_MACHINE_MOVED;
	return ratio > 1 ? BENCH_SLOWER : BENCH_FASTER;
}

static const struct bench_row *find_like(const struct bench_results *results,
					 const struct bench_row *like)
{
	for (size_t i = 0; i < results->count; i++) {
		const struct bench_row *row = &results->items[i];

		if (strcmp(row->name, like->name) == 0 && row->point.bytes == like->point.bytes &&
		    row->point.rate == like->point.rate &&
		    row->point.poisson == like->point.poisson)
			return row;
	}
	return NULL;
}

static double time_of(const struct bench_row *row, enum bench_percentile at)
{
	return row ? row->rota.ns[at] : NAN;
}

static struct bench_text change_text(double before_ns, double after_ns)
{
	const double percent = (after_ns / before_ns - 1) * 100;

	return isfinite(percent) ? bench_format("%+.0f%%", percent) : bench_format("-");
}

/* One of the two may be NULL. */
static void print_pair(FILE *stream, const struct bench_row *before, const struct bench_row *after,
		       const char *verdict)
{
	const struct bench_row *row = after ? after : before;
	const double p50[] = { time_of(before, BENCH_P50), time_of(after, BENCH_P50) };
	const double p99[] = { time_of(before, BENCH_P99), time_of(after, BENCH_P99) };

	fprintf(stream, COLUMNS, row->name, bench_point_text(&row->point).text,
		bench_time_text(p50[0]).text, bench_time_text(p50[1]).text,
		change_text(p50[0], p50[1]).text, bench_time_text(p99[0]).text,
		bench_time_text(p99[1]).text, change_text(p99[0], p99[1]).text, verdict);
}

static void print_differences(FILE *stream, const struct bench_machine *before,
			      const struct bench_machine *after)
{
	for (size_t i = 0; i < BENCH_FACTS; i++)
		if (strcmp(before->facts[i], after->facts[i]) != 0)
			fprintf(stream, "old: %s\nnew: %s\n\n", before->facts[i], after->facts[i]);
}

void bench_print_comparison(FILE *stream, const struct bench_results *before,
			    const struct bench_results *after)
{
	unsigned counts[BENCH_CHANGES] = { 0 };

	print_differences(stream, &before->machine, &after->machine);
	fprintf(stream, COLUMNS, "name", "at", "old p50", "new p50", "change", "old p99", "new p99",
		"change", "verdict on p50");
	for (size_t i = 0; i < after->count; i++) {
		const struct bench_row *row = &after->items[i], *old = find_like(before, row);
		const enum bench_change change = old ? bench_judge_change(old, row) : BENCH_SAME;

		counts[change] += old != NULL;
		print_pair(stream, old, row, old ? change_words[change] : "only in the new");
	}
	for (size_t i = 0; i < before->count; i++)
		if (!find_like(after, &before->items[i]))
			print_pair(stream, &before->items[i], NULL, "only in the old");
	fprintf(stream, "\n%u faster, %u slower, %u the same or noise, %u undecided\n",
		counts[BENCH_FASTER], counts[BENCH_SLOWER],
		counts[BENCH_SAME] + counts[BENCH_NOISE],
		counts[BENCH_FEW_ROUNDS] + counts[BENCH_MACHINE_MOVED]);
}
