/* One run: each chosen benchmark at each of its sizes or rates, given out as it is measured. */
#ifndef ROTA_BENCH_RUN_H
#define ROTA_BENCH_RUN_H

#include "tools/bench/options.h"

/* @nth gives the benchmarks to choose from, and NULL past the last. Returns an exit status. */
int bench_run(struct bench_options *options, const struct bench *(*nth)(size_t n));

#endif
