/* A job that runs one made-up graph, and a client that sends it one request after another. */
#ifndef ROTA_BENCH_ROWS_SESSION_H
#define ROTA_BENCH_ROWS_SESSION_H

#include <rota/rota.h>

#include "tools/bench/serve.h"

/* Nodes of one op, dealt to the workers in turn. The first reads the input; the last answers. */
struct bench_graph {
	const char
		*op; /* Identity, or Neg such that the answer is negated an even number of times */
	unsigned nodes;
	unsigned workers;
	unsigned floats; /* in the input; 1 is a scalar */
	bool fan;	 /* each node reads the first, rather than the one before it */
};

struct bench_session {
	struct rota_request *request;
	float *input;
	unsigned floats;
	struct rota_error err;
};

/* Starts the job, and runs @serve with a request for @graph. Returns an exit status. */
int bench_with_session(const struct bench_graph *graph, int (*serve)(struct bench_session *));

/* The halves of a request, whose context is the session: write and submit, then wait and check. */
const char *bench_session_submit(const struct bench_call *call);
const char *bench_session_collect(const struct bench_call *call);

#endif
