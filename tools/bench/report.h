/* Rows on standard output, as a table or as JSON. */
#ifndef ROTA_BENCH_REPORT_H
#define ROTA_BENCH_REPORT_H

#include "tools/bench/summary.h"

void bench_print_heading(void);
void bench_print_row(const struct bench_row *row);
void bench_print_json(const struct bench_row *row);

#endif
