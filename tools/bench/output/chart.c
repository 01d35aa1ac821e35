#include "tools/bench/output/chart.h"

#include <stdlib.h>
#include <string.h>

enum {
	WIDTH = 400,
	HEIGHT = 240,
	LEFT = 54,
	RIGHT = WIDTH - 24,
	TOP = 10,
	BOTTOM = HEIGHT - 26,
};

static struct bench_series *find_series(struct bench_chart *chart, const char *name, unsigned ink)
{
	for (size_t i = 0; i < chart->series_count; i++)
		if (strcmp(chart->series[i].name.text, name) == 0)
			return &chart->series[i];
	if (chart->series_count == BENCH_MAX_SERIES)
		return NULL;
	chart->series[chart->series_count] =
		(struct bench_series){ bench_format("%s", name), .ink = ink };
	return &chart->series[chart->series_count++];
}

void bench_chart_add(struct bench_chart *chart, const char *name, unsigned ink, double x, double y)
{
	if (!bench_axis_can_show(&chart->x, x) || !bench_axis_can_show(&chart->y, y))
		return;

	struct bench_series *series = find_series(chart, name, ink);

	if (!series || series->count == BENCH_MAX_POINTS)
		return;
	series->points[series->count++] = (struct bench_plotted){ x, y };
	bench_axis_cover(&chart->x, x);
	bench_axis_cover(&chart->y, y);
}

static double x_of(const struct bench_chart *chart, double value)
{
	return LEFT + bench_axis_position(&chart->x, value) * (RIGHT - LEFT);
}

static double y_of(const struct bench_chart *chart, double value)
{
	return BOTTOM - bench_axis_position(&chart->y, value) * (BOTTOM - TOP);
}

void bench_print_label(FILE *stream, const char *class, double x, double y, const char *anchor,
		       const char *text)
{
	fprintf(stream, "<text class='%s' x='%.1f' y='%.1f' text-anchor='%s'>", class, x, y + 4,
		anchor);
	bench_print_escaped(stream, text);
	fputs("</text>\n", stream);
}

static void print_grid(FILE *stream, const struct bench_chart *chart)
{
	for (size_t i = 0; i < chart->y.tick_count; i++) {
		const double tick = chart->y.ticks[i], y = y_of(chart, tick);

		fprintf(stream, "<path class='grid' d='M%d %.1fH%d'/>", LEFT, y, RIGHT);
		bench_print_label(stream, "tick", LEFT - 7, y, "end",
				  bench_axis_tick_text(&chart->y, tick).text);
	}
	for (size_t i = 0; i < chart->x.tick_count; i++) {
		const double tick = chart->x.ticks[i], x = x_of(chart, tick);

		fprintf(stream, "<path class='grid' d='M%.1f %dV%d'/>", x, TOP, BOTTOM);
		bench_print_label(stream, "tick", x, BOTTOM + 14, "middle",
				  bench_axis_tick_text(&chart->x, tick).text);
	}
}

static int by_x(const void *left, const void *right)
{
	const struct bench_plotted *a = left, *b = right;

	return (a->x > b->x) - (a->x < b->x);
}

static void print_series(FILE *stream, const struct bench_chart *chart, struct bench_series *series)
{
	const struct bench_plotted *end = series->points + series->count;

	qsort(series->points, series->count, sizeof(*series->points), by_x);
	fprintf(stream, "<g class='ink%u'><polyline points='", series->ink);
	for (const struct bench_plotted *point = series->points; point < end; point++)
		fprintf(stream, "%.1f,%.1f ", x_of(chart, point->x), y_of(chart, point->y));
	fputs("'/>\n", stream);
	for (const struct bench_plotted *point = series->points; point < end; point++) {
		fprintf(stream, "<circle cx='%.1f' cy='%.1f' r='2.4'><title>",
			x_of(chart, point->x), y_of(chart, point->y));
		bench_print_escaped(stream, series->name.text);
		fprintf(stream, " at %s: ", bench_axis_value_text(&chart->x, point->x).text);
		bench_print_escaped(stream, bench_axis_value_text(&chart->y, point->y).text);
		fputs("</title></circle>\n", stream);
	}
	fputs("</g>\n", stream);
}

void bench_chart_print(FILE *stream, struct bench_chart *chart)
{
	if (chart->series_count == 0)
		return;
	bench_axis_finish(&chart->x);
	bench_axis_finish(&chart->y);
	fputs("<figure><figcaption><b>", stream);
	bench_print_escaped(stream, chart->title.text);
	fputs("</b> ", stream);
	bench_print_escaped(stream, chart->note.text);
	fprintf(stream, "</figcaption>\n<svg role='img' viewBox='0 0 %d %d'>\n", WIDTH, HEIGHT);
	print_grid(stream, chart);
	/* Backwards, so that the first, which is rota's, lies on top. */
	for (size_t i = chart->series_count; i-- > 0;)
		print_series(stream, chart, &chart->series[i]);
	fputs("</svg>\n<ul class='legend'>", stream);
	for (size_t i = 0; i < chart->series_count; i++) {
		fprintf(stream, "<li class='ink%u'>", chart->series[i].ink);
		bench_print_escaped(stream, chart->series[i].name.text);
		fputs("</li>", stream);
	}
	fputs("</ul></figure>\n", stream);
}
