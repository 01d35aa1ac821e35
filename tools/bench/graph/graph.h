/* rota bench GRAPH: a user's graph in a closed loop and under load, spinning and parked. */
#ifndef ROTA_BENCH_GRAPH_GRAPH_H
#define ROTA_BENCH_GRAPH_GRAPH_H

#include "tools/bench/options.h"

/* Returns an exit status. */
int bench_time_graph(struct bench_options *options);

#endif
