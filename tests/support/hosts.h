/*
 * Jobs of several hosts, which are all this machine: they talk over TCP on its loopback, and
 * exchange addresses through shared memory. The test is host 0's owner. A failure ends it.
 */
#ifndef ROTA_TESTS_SUPPORT_HOSTS_H
#define ROTA_TESTS_SUPPORT_HOSTS_H

#include "tests/support/job.h"

/* Call it from test_suite(). */
void skip_without_ucx(void);

/* For this process's UCX, and its children's. */
void keep_to_loopback(void);

/* Returns in @count processes, the caller as host 0, with what each needs to start the job. */
struct rota_hosts become_hosts(unsigned count);

/*
 * The other hosts' owners wait for the job's end, and then for the test's. @texts are as for
 * try_start_job(), or NULL for ranks.
 */
struct rota_job *start_on_hosts(unsigned count, const char *const *texts,
				struct rota_job_options options);

/* Of a host other than 0, in the job that start_on_hosts() has last started. */
const char *job_name_on(unsigned host);
pid_t owner_on(unsigned host);
pid_t supervisor_on(unsigned host);

/* Waits for what rota_job_wait() returns there. */
int await_end_on(unsigned host, struct rota_error *err);

/* Those to other hosts that this process has made, not any that the test was started with. */
void break_own_connections(void);

#endif
