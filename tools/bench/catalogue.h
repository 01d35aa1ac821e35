/* Every benchmark, and the names that select them. */
#ifndef ROTA_BENCH_CATALOGUE_H
#define ROTA_BENCH_CATALOGUE_H

#include "tools/bench/bench.h"

/* The benchmarks of all families, in order; NULL past the last. */
const struct bench *bench_nth(size_t n);

bool bench_answers_to(const struct bench *bench, const char *name);

/* Whether it answers to one of @names, or there are none. */
bool bench_is_chosen(const struct bench *bench, char *const *names, size_t name_count);

#endif
