/*
 * A client of a user's graph. Nothing knows the right answer, so every request has the same inputs
 * and each answer must be that of a first trial, bit for bit.
 */
#ifndef ROTA_BENCH_GRAPH_CLIENT_H
#define ROTA_BENCH_GRAPH_CLIENT_H

#include "tools/bench/options.h"

/* What the trial finds out. */
struct bench_acquaintance {
	char name[64];
	size_t input_bytes;
	uint64_t digest; /* of the answer */
	int64_t request_ns;
};

/* Each starts the job, and returns an exit status. */

/* Runs the graph for a moment. It reports a bad graph or input as rota run does. */
int bench_try_graph(const struct bench_options *options, struct bench_acquaintance *out);

/* Serves as a contender, whose requests overlap if the loop is open. */
int bench_serve_graph(const struct bench_options *options, const struct bench_acquaintance *known,
		      bool open_loop);

#endif
