/* The soak's graphs, and the clients that keep them busy. */
#ifndef ROTA_TESTS_SUPPORT_SOAK_CLIENT_H
#define ROTA_TESTS_SUPPORT_SOAK_CLIENT_H

#include <stdatomic.h>

#include "tests/support/job.h"

enum {
	SOAK_WORKERS = 4
};

/* Each takes x, an int32 vector. The soak never harms worker 0. */
enum soak_graph {
	SOAK_RELAY,	/* adds 1 on each worker */
	SOAK_SUM,	/* over workers 0, 1 and 2 */
	SOAK_LOOP,	/* emits and doubles it, over workers 2 and 3 */
	SOAK_BYSTANDER, /* negates it on worker 0 */
	SOAK_GRAPHS,
};

/* Shared with the client's process. */
struct soak_tally {
	_Atomic bool must_stop;
	_Atomic uint64_t answers[SOAK_GRAPHS];
	_Atomic uint64_t failures; /* with a worker's name */
	_Atomic uint64_t timeouts;
	_Atomic uint64_t cancellations;
	_Atomic uint64_t refusals;
};

struct test_job start_soak_job(const char *type, struct rota_job_options options);

/* Runs requests in a child until it is told to stop. */
pid_t start_soak_client(const struct test_job *job, struct soak_tally *tally, uint64_t seed);

#endif
