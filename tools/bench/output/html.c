/* One page that needs no other file, no network and no script. */
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "tools/bench/output/chart.h"
#include "tools/bench/output/formats.h"

#define for_each_row(row, results)                           \
	for (const struct bench_row *row = (results)->items; \
	     row < (results)->items + (results)->count; row++)

/* Fewer say little of a tail. */
enum {
	CURVE_SAMPLES = 100
};

/* Fills in the chart that belongs to @row, or leaves it empty. */
typedef void chart_maker(struct bench_chart *chart, const struct bench_results *results,
			 const struct bench_row *row);

static void print_element(FILE *stream, const char *tag, const char *text)
{
	fprintf(stream, "<%s>", tag);
	bench_print_escaped(stream, text);
	fprintf(stream, "</%s>", tag);
}

static bool same_name(const struct bench_row *a, const struct bench_row *b)
{
	return strcmp(a->name, b->name) == 0;
}

/* How many rows have @like's name, or 0 if it is not the first of them. */
static size_t rows_led_by(const struct bench_results *results, const struct bench_row *like)
{
	size_t count = 0;

	for_each_row(row, results) {
		if (same_name(row, like) && row < like)
			return 0;
		count += same_name(row, like);
	}
	return count;
}

/* The figure of @row that has that ink. */
static const struct bench_figure *figure_in(const struct bench_row *row, unsigned ink)
{
	if (ink >= BENCH_INK_OTHERS)
		return &row->peers[ink - BENCH_INK_OTHERS];
	return ink == BENCH_INK_ROTA ? &row->rota : &row->floor;
}

static void add_figure(struct bench_chart *chart, const struct bench_figure *figure, unsigned ink,
		       double x, double y)
{
	const char *role = ink == BENCH_INK_FLOOR ? "floor: " : "";

	if (figure->name[0])
		bench_chart_add(chart, bench_format("%s%s", role, figure->name).text, ink, x, y);
}

static void chart_sizes(struct bench_chart *chart, const struct bench_results *results,
			const struct bench_row *first)
{
	if (first->point.rate || rows_led_by(results, first) < 2)
		return;
	chart->title = bench_format("%s", first->name);
	chart->note = bench_format("p50 of one %s", first->unit);
	chart->x.scale = BENCH_SCALE_SIZE;
	for_each_row(row, results)
		for (unsigned ink = 0; same_name(row, first) && ink < BENCH_INKS; ink++)
			add_figure(chart, figure_in(row, ink), ink, (double)row->point.bytes,
				   figure_in(row, ink)->ns[BENCH_P50]);
}

static void chart_percentiles(struct bench_chart *chart, const struct bench_results *results,
			      const struct bench_row *row)
{
	if (row->point.rate || row->units_per_sample != 1 || row->samples < CURVE_SAMPLES ||
	    rows_led_by(results, row) == 0)
		return;
	chart->title = bench_row_title(row);
	chart->note = bench_format("%zu samples", row->samples);
	chart->x.scale = BENCH_SCALE_PERCENT;
	for (unsigned ink = 0; ink < BENCH_INKS; ink++)
		for (size_t i = 0; i < BENCH_CURVE_POINTS; i++)
			add_figure(chart, figure_in(row, ink), ink, bench_curve_percents[i],
				   figure_in(row, ink)->curve_ns[i]);
}

static void chart_load(struct bench_chart *chart, const struct bench_results *results,
		       const struct bench_row *first)
{
	if (!first->point.rate || rows_led_by(results, first) == 0)
		return;
	chart->title = bench_format("%s", first->name);
	chart->note =
		bench_format("%s arrivals", first->point.poisson ? "Poisson" : "evenly spaced");
	chart->x.scale = BENCH_SCALE_RATE;
	for_each_row(row, results) {
		const double rate = same_name(row, first) ? (double)row->point.rate : NAN;

		bench_chart_add(chart, "p50", BENCH_INK_ROTA, rate, row->rota.ns[BENCH_P50]);
		bench_chart_add(chart, "p90", BENCH_INK_OTHERS, rate,
				row->rota.curve_ns[BENCH_CURVE_P90]);
		bench_chart_add(chart, "p99", BENCH_INK_OTHERS + 1, rate, row->rota.ns[BENCH_P99]);
		bench_chart_add(chart, "p99.9", BENCH_INK_OTHERS + 2, rate,
				row->rota.ns[BENCH_P999]);
		bench_chart_add(chart, "the floor's p99", BENCH_INK_FLOOR, rate,
				row->floor.ns[BENCH_P99]);
	}
}

/* One chart for all the rows, which belongs to the last. */
static void chart_cores(struct bench_chart *chart, const struct bench_results *results,
			const struct bench_row *last)
{
	if (last != &results->items[results->count - 1])
		return;
	chart->title = bench_format("CPU cost");
	chart->note = bench_format("cores that the job keeps busy");
	chart->x.scale = BENCH_SCALE_RATE;
	chart->y.scale = BENCH_SCALE_CORES;
	for_each_row(row, results)
		bench_chart_add(chart, row->name, row->parked ? BENCH_INK_OTHERS : BENCH_INK_ROTA,
				(double)row->point.rate,
				row->rota.cpu_ns * (double)row->point.rate / ROTA_SECOND);
}

static const struct section {
	const char *title, *words;
	chart_maker *makers[2];
} sections[] = {
	{ "Latency against size",
	  "Both axes are logarithmic. The floor is the least that this machine needs for the same "
	  "work. Point at a dot for its value.",
	  { chart_sizes } },
	{ "Percentiles",
	  "Rows in which each sample is one operation. A curve ends where no sample lies beyond "
	  "it.",
	  { chart_percentiles } },
	{ "Latency against load",
	  "Requests are sent at their own pace, whether or not the last has been answered, and "
	  "each is timed from when it was due. So one stall of the machine can set a row's p99, as "
	  "it can the floor's. Parked workers sleep between requests; the others spin.",
	  { chart_load, chart_cores } },
};

/* A section with no charts is left out. */
static void print_section(FILE *stream, const struct section *section,
			  const struct bench_results *results)
{
	static struct bench_chart chart;
	bool begun = false;

	for_each_row(row, results) {
		for (size_t i = 0; i < ROTA_COUNT(section->makers) && section->makers[i]; i++) {
			chart = (struct bench_chart){ .y.scale = BENCH_SCALE_TIME };
			section->makers[i](&chart, results, row);
			if (chart.series_count && !begun)
				fprintf(stream, "<h2>%s</h2><p>%s</p>\n<div class='charts'>\n",
					section->title, section->words);
			begun |= chart.series_count > 0;
			bench_chart_print(stream, &chart);
		}
	}
	fputs(begun ? "</div>\n" : "", stream);
}

static void print_tile(FILE *stream, struct bench_text figure, const char *words)
{
	fprintf(stream, "<div><b>%s</b>%s</div>\n", figure.text, words);
}

/* Returns how many rows have a peer. */
static size_t print_tiles(FILE *stream, const struct bench_results *results)
{
	size_t met = 0, judged = 0, ahead = 0, compared = 0;
	double nearest_ns = NAN, furthest_ns = NAN;

	for_each_row(row, results) {
		met += row->verdict == BENCH_MET;
		judged += row->verdict != BENCH_UNKNOWN;
		ahead += row->speedup > 1;
		compared += !isnan(row->speedup);
		nearest_ns = fmin(nearest_ns, row->cache_line_ns);
		furthest_ns = fmax(furthest_ns, row->cache_line_ns);
	}
	fputs("<div class='tiles'>\n", stream);
	print_tile(stream, bench_format("%zu", results->count), "rows timed");
	if (compared)
		print_tile(stream, bench_format("%zu of %zu", ahead, compared),
			   "ahead of the best peer");
	if (judged)
		print_tile(stream, bench_format("%zu of %zu", met, judged), "targets met");
	if (!isnan(nearest_ns))
		print_tile(stream,
			   bench_format("%s to %s", bench_time_text(nearest_ns).text,
					bench_time_text(furthest_ns).text),
			   "to pass a cache line");
	fputs("</div>\n", stream);
	return compared;
}

static void print_table_row(FILE *stream, const struct bench_row *row)
{
	fputs("<tr><td title='", stream);
	bench_print_escaped(stream, row->command);
	fputs("'>", stream);
	bench_print_escaped(stream, bench_row_title(row).text);
	fputs("</td>", stream);
	for (size_t i = 0; i < BENCH_PERCENTILES; i++)
		print_element(stream, "td", bench_time_text(row->rota.ns[i]).text);
	print_element(stream, "td", bench_time_text(row->rota.cpu_ns).text);
	print_element(stream, "td", bench_sample_text(row).text);
	print_element(stream, "td", bench_figure_text(&row->floor).text);
	print_element(stream, "td", bench_figure_text(&row->best_peer).text);
	print_element(stream, "td", bench_number_text(row->speedup, "x").text);
	print_element(stream, "td", bench_number_text(row->of_limit, "").text);
	fprintf(stream, "<td class='%s' title='", bench_verdict_words[row->verdict]);
	bench_print_escaped(stream, row->target);
	fprintf(stream, "'>%s</td></tr>\n", bench_verdict_words[row->verdict]);
}

static void print_table(FILE *stream, const struct bench_results *results)
{
	fputs("<h2>Every row</h2><p>CPU is the time of all of rota's processes for one unit. "
	      "\"Of limit\" is rota's time over the most that the target allows. Point at a row "
	      "for its command, and at a result for its target.</p>\n<div class='card'><table>\n"
	      "<tr><th>Row<th>p50<th>p99<th>p99.9<th>Maximum<th>CPU<th>Each mean of<th>Floor"
	      "<th>Best peer<th>Speedup<th>Of limit<th>Result</tr>\n",
	      stream);
	for_each_row(row, results)
		print_table_row(stream, row);
	fputs("</table></div>\n", stream);
}

static void print_page(FILE *stream, const struct bench_results *results)
{
	fprintf(stream,
		"<!DOCTYPE html>\n<html lang='en'><meta charset='utf-8'>\n"
		"<meta name='viewport' content='width=device-width,initial-scale=1'>\n"
		"<title>rota bench</title>\n<style>\n%s%s</style>\n<h1>rota bench</h1>\n<p>",
		bench_chart_style, bench_page_style);
	for (size_t i = 0; i < BENCH_FACTS; i++) {
		bench_print_escaped(stream, results->machine.facts[i]);
		fputs(results->machine.facts[i][0] ? ". " : "", stream);
	}
	fputs("</p>\n", stream);
	if (print_tiles(stream, results)) {
		fputs("<h2>Beside the peers</h2><p>Each benchmark at its first size. A speedup is "
		      "the "
		      "median of the ratios within rounds, in which the contenders take "
		      "turns.</p>\n"
		      "<div class='card'>",
		      stream);
		bench_print_overview(stream, results, false);
		fputs("</div>\n", stream);
	}
	for (size_t i = 0; i < ROTA_COUNT(sections); i++)
		print_section(stream, &sections[i], results);
	print_table(stream, results);
	fputs("</html>\n", stream);
}

const struct bench_format bench_html_format = { .end = print_page };
