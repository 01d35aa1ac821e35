/* The harness's end of the protocol in serve.h: one running contender. */
#ifndef ROTA_BENCH_CONTENDER_H
#define ROTA_BENCH_CONTENDER_H

#include <stdio.h>

#include <rota/status.h>

#include "tools/bench/bench.h"
#include "tools/bench/process.h"

/* Set subject or peer before starting it. A subject that is a program has both. */
struct bench_contender {
	const char *name;
	const struct bench_subject *subject;
	const struct bench_peer *peer;
	const char *peer_work;
	double units_per_call;
	bool on_two_hosts;
	bool parked;

	pid_t pid;
	FILE *channel; /* a socket: the contender's standard input and output */
	char version[32];
	struct bench_family family; /* its descendants, when it became ready */
};

/* It ends when the caller does, however that ends. */
int bench_contender_start(struct bench_contender *contender, struct rota_error *err);

/* Waits until one that was started is ready. A failure ends the contender. */
int bench_contender_await(struct bench_contender *contender, struct rota_error *err);

/* Runs @batch, and gives the time of each of its samples. A failure ends the contender. */
int bench_contender_run(struct bench_contender *contender, const struct bench_batch *batch,
			double *out_ns, struct rota_error *err);

/* Ends it, if it is running, and waits for it. */
void bench_contender_end(struct bench_contender *contender);

#endif
