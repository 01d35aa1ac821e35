/* The graphs that rota and oneTBB both build. */
#ifndef ROTA_BENCH_ROWS_GRAPH_SIZES_H
#define ROTA_BENCH_ROWS_GRAPH_SIZES_H

enum {
	BENCH_CHAIN_NODES = 2000,
	BENCH_FAN_NODES = 1000,
};

#endif
