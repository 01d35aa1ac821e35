/* The tests of collective ops that run alike on CPUs and on the doubles of GPUs. */
#ifndef ROTA_TESTS_CLIQUES_TRIALS_H
#define ROTA_TESTS_CLIQUES_TRIALS_H

#include "tests/support/job.h"

enum {
	MOST_WORKERS = 12
};

/* Each test program defines it. The graphs name GPUs. */
extern const bool trials_use_cpus;

static inline struct test_job start_trials(const char *const *texts)
{
	return start_job_with(texts, OPTIONS(.cpu = trials_use_cpus));
}

static inline struct test_job start_trial(const char *text)
{
	return start_trials(TEXTS(text));
}

/* A graph that sums an int32 vector over @devices, such as "GPU:0, GPU:1". */
#define SUM_OVER(name, devices)                                            \
	"name: " name "\ninputs: [{name: x, dtype: int32, shape: [-1]}]\n" \
	"nodes: {sum: {AllReduce: x, devices: [" devices "]}}\noutputs: {y: sum}\n"

TCase *op_tests(void);
TCase *program_tests(void);
TCase *step_tests(void);

#endif
