/* What a benchmark is: rota, a floor and some peers doing one job, and a target for rota. */
#ifndef ROTA_BENCH_BENCH_H
#define ROTA_BENCH_BENCH_H

#include <stdbool.h>

#include "tools/bench/serve.h"

enum {
	BENCH_MAX_PEERS = 4,
	BENCH_MAX_LIMITS = 3,
	BENCH_MIN_ROUNDS = 5, /* the fewest that can tell a change from noise */
	BENCH_MAX_ROUNDS = 32,
};

/* Another system, as a program that speaks the protocol of serve.h. */
struct bench_peer {
	const char *name;
	const char *file;	     /* among the installed peers; if NULL, the launcher is timed */
	const char *const *launcher; /* the words before the file; ends with NULL */
	bool python;		     /* the file is a script, for $ROTA_BENCH_PYTHON */
	const char *module;	     /* if set, the Python that has this one is chosen */
	bool restless;		     /* uses CPU between batches, so it is stopped then */
};

/* rota's side or a floor: a function that runs in a process of its own. */
struct bench_subject {
	const char *name;
	int (*serve)(void);
	double units_per_call;
	size_t fixed_bytes; /* if not 0, the size that it runs at, whatever the row's */
	/* In place of serve, with its argument. If it cannot start, the row is skipped. */
	const struct bench_peer *program;
	const char *work;
};

enum bench_percentile {
	BENCH_P50,
	BENCH_P99,
	BENCH_P999,
	BENCH_MAXIMUM,
	BENCH_PERCENTILES,
};

/* rota may take at most floors * (the floor's time) + peers * (the best peer's) + ns. */
struct bench_limit {
	enum bench_percentile percentile;
	double floors;
	double peers;
	double ns;
};

struct bench_target {
	const char *words;
	struct bench_limit limits[BENCH_MAX_LIMITS];
};

/* In each round every contender runs one batch of samples. A slow row has fewer rounds. */
struct bench_schedule {
	unsigned rounds;
	size_t samples;
	double units_per_sample;
	int64_t pause_ns;
	bool shrinks; /* large sizes take fewer samples and units */
};

struct bench {
	const char *name;
	const char *group; /* another name that selects it, or NULL */
	const char *unit;  /* what a reported time is for, such as "node" */
	unsigned gpus;	   /* it is skipped with fewer; with any, it may use all the CPUs */
	size_t min_bytes;  /* one row for each size asked for in this range, */
	size_t max_bytes;  /* or if this is 0, one row of min_bytes */
	/* If set, the loop is open, with one row for each of these calls a second. Ends with 0. */
	const uint64_t *rates;
	bool parked;	   /* rota's processes sleep, and never spin */
	bool on_two_hosts; /* each contender starts on the first of two_hosts.h */
	bool no_cpu_cost;  /* its processes come and go, or do other work than what is timed */
	struct bench_schedule schedule;
	struct bench_subject rota;
	struct bench_subject floor;	       /* may be empty */
	const struct bench_peer *const *peers; /* ends with NULL; may be NULL */
	const char *peer_work; /* their argument. A peer's call does as many units as rota's */
	const struct bench_target *target; /* may be NULL */
};

/* The families in rows/, which catalogue.c lists. Each ends with an entry that has no name. */
extern const struct bench bench_message_rows[];
extern const struct bench bench_collective_rows[];
extern const struct bench bench_graph_rows[];
extern const struct bench bench_load_rows[];
extern const struct bench bench_priority_rows[];
extern const struct bench bench_trace_rows[];
extern const struct bench bench_idle_rows[];
extern const struct bench bench_recover_rows[];
extern const struct bench bench_launch_rows[];
extern const struct bench bench_python_rows[];
extern const struct bench bench_iceoryx2_rows[];
extern const struct bench bench_http_rows[];
extern const struct bench bench_host_rows[];
extern const struct bench bench_gpu_rows[];

#endif
