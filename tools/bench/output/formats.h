/* The forms that results are given in. */
#ifndef ROTA_BENCH_OUTPUT_FORMATS_H
#define ROTA_BENCH_OUTPUT_FORMATS_H

#include <stdio.h>

#include <rota/status.h>

#include "tools/bench/row.h"

/* Any step may be NULL. Rows are printed as they are measured. */
struct bench_format {
	void (*begin)(FILE *stream, const struct bench_machine *machine);
	void (*row)(FILE *stream, const struct bench_machine *machine, const struct bench_row *row);
	void (*end)(FILE *stream, const struct bench_results *results);
};

extern const struct bench_format bench_table_format;
extern const struct bench_format bench_markdown_format;
extern const struct bench_format bench_json_format;
extern const struct bench_format bench_html_format;
extern const struct bench_format bench_svg_format;

/* Reads what bench_json_format wrote. The caller frees @out->items, whatever the outcome. */
int bench_read_results(const char *path, struct bench_results *out, struct rota_error *err);

#endif
