/* Line charts, as an HTML figure with SVG in it. style.c has their look. */
#ifndef ROTA_BENCH_OUTPUT_CHART_H
#define ROTA_BENCH_OUTPUT_CHART_H

#include "tools/bench/output/axis.h"

enum {
	BENCH_MAX_SERIES = 8,
	BENCH_MAX_POINTS = 64,
};

/* Each is a class in the style sheet. */
enum bench_ink {
	BENCH_INK_ROTA,
	BENCH_INK_FLOOR,
	BENCH_INK_OTHERS,
	BENCH_INKS = BENCH_INK_OTHERS + BENCH_MAX_PEERS,
};

struct bench_series {
	struct bench_text name;
	unsigned ink;
	size_t count;
	struct bench_plotted {
		double x, y;
	} points[BENCH_MAX_POINTS];
};

/* It starts with only its words and its axes' scales set. */
struct bench_chart {
	struct bench_text title, note;
	struct bench_axis x, y;
	struct bench_series series[BENCH_MAX_SERIES];
	size_t series_count;
};

/* Adds a point to the series of that @name, if it can be shown and there is room. */
void bench_chart_add(struct bench_chart *chart, const char *name, unsigned ink, double x, double y);

/* Prints nothing for a chart with no points. */
void bench_chart_print(FILE *stream, struct bench_chart *chart);

/* An SVG text of that @class, centred on the height @y. @anchor is start, middle or end. */
void bench_print_label(FILE *stream, const char *class, double x, double y, const char *anchor,
		       const char *text);

/* One picture of rota's p50 beside the best peer's, in the first row of each name that has one. */
void bench_print_overview(FILE *stream, const struct bench_results *results, bool standalone);

extern const char bench_chart_style[];
extern const char bench_page_style[];

#endif
