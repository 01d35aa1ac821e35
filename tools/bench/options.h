/* What rota bench was asked to do. */
#ifndef ROTA_BENCH_OPTIONS_H
#define ROTA_BENCH_OPTIONS_H

#include "tools/bench/output/outputs.h"
#include "tools/bench/sweep/sweep.h"
#include "tools/inputs.h"
#include "tools/start.h"

enum {
	BENCH_MAX_VALUES = 64
};

enum bench_task {
	BENCH_TIME_ROWS,
	BENCH_TIME_GRAPH,
	BENCH_SWEEP,
	BENCH_REPRINT,
	BENCH_COMPARE,
	BENCH_HELP,
};

/* Of an option that can be repeated. */
struct bench_values {
	uint64_t items[BENCH_MAX_VALUES];
	size_t count;
};

struct bench_options {
	enum bench_task task;
	char **names; /* of rows, or of the graph, or of the two files */
	size_t name_count;
	struct bench_values sizes, rates;
	bool fixed_arrivals;
	int64_t row_ns;
	bool no_peers;
	bool no_check;
	struct rota_start start;
	struct rota_inputs inputs; /* the caller frees its items */
	const char *from;
	struct bench_outputs outputs;
	struct bench_sweep sweep;
	char graph_words[192]; /* the options that the job and its inputs came from */
};

/* Returns an exit status. */
int bench_parse_options(int argc, char **argv, struct bench_options *out);

void bench_print_help(void);

#endif
