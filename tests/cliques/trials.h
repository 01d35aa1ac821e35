/* The tests of collective ops that run alike on CPUs and on the doubles of GPUs. */
#ifndef ROTA_TESTS_CLIQUES_TRIALS_H
#define ROTA_TESTS_CLIQUES_TRIALS_H

#include "tests/support/job.h"

enum {
	MOST_WORKERS = 12
};

/* Each test program defines it. The graph names GPUs. */
struct test_job start_trial(const char *text);

TCase *op_tests(void);
TCase *program_tests(void);

#endif
