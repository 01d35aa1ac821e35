/*
 * The timed side of a benchmark. rota, the floors and the peers all run this same object code.
 *
 * A contender prints "ready" and perhaps its version, then runs one batch for each line of its
 * input, and sleeps between:
 *
 *     BYTES SAMPLES CALLS PAUSE_NS [RATE POISSON]      is answered by      samples NS NS ...
 *
 * where each NS is the time of CALLS calls. With a RATE the loop is open: see load.h. It may print
 * "error TEXT" at any point, and it exits at the end of its input. peers/serve.py is this in
 * Python.
 */
#ifndef ROTA_BENCH_SERVE_H
#define ROTA_BENCH_SERVE_H

#include <semaphore.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum {
	BENCH_MAX_BYTES = 256 << 20,
	BENCH_MAX_SAMPLES = 20000,
};

struct bench_batch {
	size_t bytes;
	size_t samples;
	size_t calls;	  /* in each sample */
	int64_t pause_ns; /* slept before each sample, and not timed */
	uint64_t rate;	  /* calls a second; if 0, each call follows the answer to the last */
	bool poisson;	  /* the gaps between them are random, rather than equal */
};

/* What comes before @batch, after the one call that checks every element. */
struct bench_batch bench_warm_up_for(const struct bench_batch *batch);

/* What one call works on. */
struct bench_call {
	void *context;
	float *in, *out;   /* private to the process; each has room for two blocks */
	size_t count;	   /* floats in the batch's bytes */
	size_t stride;	   /* between touched floats: a cache line, or 1 in a batch's first call */
	uint32_t sequence; /* counts calls, and is the same on both sides */
	unsigned side;
};

/* Makes one call and checks its answer. Returns NULL, or what went wrong. */
typedef const char *bench_work(const struct bench_call *call);

/* Shared by a contender's two processes. Side 0 reads the commands and keeps the time. */
struct bench_pair {
	sem_t go, done;
	struct bench_batch batch; /* written by side 0 before it posts go; no samples means exit */
};

/* The halves of a call, so that an open loop can overlap them. Answers are taken in order. */
struct bench_flights {
	size_t window; /* the most that may be unanswered */
	bench_work *send;
	/* Waits for at most @timeout_ns, and with 0 only looks. */
	const char *(*receive)(const struct bench_call *call, int64_t timeout_ns, bool *answered);
};

struct bench_server {
	bench_work *work;
	bench_work *check;		     /* if set, it follows each sample, and is not timed */
	const struct bench_flights *flights; /* if NULL, calls never overlap */
	void *context;
	struct bench_pair *pair; /* NULL for one process */
	unsigned side;
	int64_t (*clock_ns)(void *context); /* NULL for the time that passes */
};

void bench_pair_init(struct bench_pair *pair);

/* Answers commands until they end. Returns an exit status. */
int bench_serve(const struct bench_server *server);

/* Tells the harness of @problem. Returns an exit status. */
int bench_give_up(const char *problem);

/* Binds @thread (0 is the caller) to the @nth CPU that the caller may use. Returns a problem. */
const char *bench_pin(pid_t thread, unsigned nth);

void bench_sleep_ns(int64_t duration_ns);

#endif
