/* The least that this machine needs for a piece of work. Each is a contender's serve function. */
#ifndef ROTA_BENCH_FLOORS_H
#define ROTA_BENCH_FLOORS_H

#include "tools/bench/serve.h"

/* A round trip through one array of cache lines for each direction: the least a queue can cost. */
int bench_serve_ring(void);

/* Waking a process that sleeps on a futex, on the other CPU, and spinning for its answer. */
int bench_serve_futex(void);

/* A round trip in which each side sleeps on a futex while it waits. */
int bench_serve_futexes(void);

/* Writing a buffer and reading it back, with no peer. */
int bench_serve_touch(void);

/* Does @work on both CPUs at once, with no exchange. Its context is a float. */
int bench_serve_on_both(bench_work *work);

#endif
