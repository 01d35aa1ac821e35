/* A job that runs one made-up graph, and a client that sends it one request after another. */
#ifndef ROTA_BENCH_ROWS_SESSION_H
#define ROTA_BENCH_ROWS_SESSION_H

#include <rota/rota.h>

#include "tools/bench/rows/shapes.h"
#include "tools/bench/serve.h"

struct bench_session {
	const char *job;
	struct rota_client *client;
	struct rota_request *request;
	float *input;
	unsigned floats; /* 0 leaves it to each call to make room for its input */
	struct rota_error err;
};

/* Starts the job, and runs @serve with a request for @graph. Returns an exit status. */
int bench_with_session(const struct bench_graph *graph, int (*serve)(struct bench_session *));

/* Another request of the session, for the graph called @name. Sets *@input to its floats. */
int bench_session_request(struct bench_session *session, const char *name,
			  struct rota_request **out, float **input);

/* The halves of a request, whose context is the session: write and submit, then wait and check. */
const char *bench_session_submit(const struct bench_call *call);
const char *bench_session_collect(const struct bench_call *call);
const char *bench_session_run(const struct bench_call *call);

/* For bench_with_session(): one whole request after another. */
int bench_session_serve(struct bench_session *session);

/* Binds the job to the first CPU, and the client to the second. Returns a problem, or NULL. */
const char *bench_pin_apart(void);

#endif
