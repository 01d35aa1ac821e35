/* The machine that a run is on, in words. */
#ifndef ROTA_BENCH_MACHINE_H
#define ROTA_BENCH_MACHINE_H

#include <rota/status.h>

#include "tools/bench/row.h"

/* The CPUs used are those that the caller may run on. */
int bench_describe_machine(struct bench_machine *out, struct rota_error *err);

#endif
