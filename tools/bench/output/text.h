/* Figures in words, for every form of output. A missing one is "-". */
#ifndef ROTA_BENCH_OUTPUT_TEXT_H
#define ROTA_BENCH_OUTPUT_TEXT_H

#include <stdio.h>

#include "base/compiler.h"
#include "tools/bench/row.h"

/* Returned by value, so that a call fits in an argument list. */
struct bench_text {
	char text[192];
};

ROTA_PRINTF(1, 2) struct bench_text bench_format(const char *format, ...);

/* Three significant digits, and no exponent. */
struct bench_text bench_number_text(double value, const char *suffix);
struct bench_text bench_time_text(double ns);
struct bench_text bench_size_text(size_t bytes);
struct bench_text bench_rate_text(double per_second);

/* The rate of an open loop, or else the size. */
struct bench_text bench_point_text(const struct bench_point *point);

/* Such as "message, 8 B". */
struct bench_text bench_row_title(const struct bench_row *row);

/* Such as "Ray 26.4 us". */
struct bench_text bench_figure_text(const struct bench_figure *figure);

/* Such as "128 messages". */
struct bench_text bench_sample_text(const struct bench_row *row);

extern const char *const bench_verdict_words[];

/* Prints @text so that HTML, SVG and Markdown take none of it for markup. "us" is "µs". */
void bench_print_escaped(FILE *stream, const char *text);

#endif
