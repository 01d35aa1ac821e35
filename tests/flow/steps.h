/* Running graphs that take the INPUTS of graphs.h, and yield int32 scalars. */
#ifndef ROTA_TESTS_FLOW_STEPS_H
#define ROTA_TESTS_FLOW_STEPS_H

#include "base/compiler.h"
#include "tests/flow/graphs.h"
#include "tests/support/job.h"

struct rota_request *prepare_step(const struct test_job *job, int32_t n, bool p);
struct rota_request *submit_step(const struct test_job *job, int32_t n, bool p);

/* Runs a step, which must succeed, and returns its first output. */
int32_t result_of(const struct test_job *job, int32_t n, bool p);

/* Runs a step, which must fail as the graph's fault, with @part in its message. */
void assert_step_fails(const struct test_job *job, int32_t n, bool p, const char *part);

/* The next value that the request emits, which must exist. */
int32_t next_emitted(struct rota_request *request);

/* The request emits no more, and succeeds. Frees it. */
void finish_step(struct rota_request *request);

#endif
