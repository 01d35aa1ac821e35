/* The processes that a benchmark starts, and the CPUs that they run on. */
#ifndef ROTA_BENCH_PROCESS_H
#define ROTA_BENCH_PROCESS_H

#include <rota/status.h>

#include "tools/bench/serve.h"

struct bench_family {
	pid_t pids[256];
	size_t count;
};

/* Keeps the caller and all that it starts on two CPUs, of different cores if it may use two. */
int bench_confine(struct rota_error *err);

/* Like fork(), but the child gets @death_signal when the caller ends. */
pid_t bench_fork(int death_signal);

/* Runs @serve here as side 0 and in a child as side 1. Returns an exit status. */
int bench_serve_pair(int (*serve)(struct bench_server *server), bench_work *work, void *context);

/* Lists the children of @ancestor, theirs, and so on. */
void bench_list_descendants(pid_t ancestor, struct bench_family *out);

/* The CPU time that @family has used, or -1 if one has gone. It lags for one that is running. */
int64_t bench_cpu_time_ns(const struct bench_family *family);

/* Signals a child that has not been waited for, and its descendants. */
void bench_signal_family(pid_t child, int signal_number);

#endif
