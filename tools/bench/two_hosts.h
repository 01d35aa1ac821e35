/*
 * Two hosts on one machine: network namespaces that have only their loopbacks, and a veth pair
 * between them. They need no privilege, and go with their last process.
 */
#ifndef ROTA_BENCH_TWO_HOSTS_H
#define ROTA_BENCH_TWO_HOSTS_H

#include <rota/job.h>

#define BENCH_WIRE "wire"		    /* the interface, on both */
#define BENCH_OTHER_HOST "BENCH_OTHER_HOST" /* names the variable with a path to host 1's */

/*
 * Moves the caller, which has one thread, to host 0, at 10.0.0.1. Host 1 is at 10.0.0.2. Returns
 * NULL, or what went wrong.
 */
const char *bench_make_hosts(void);

/*
 * Starts a job, with the CPU of its index for host @index, to which it first moves. The caller and
 * a child that it has forked since bench_make_hosts() each call it, once.
 */
int bench_start_on_host(unsigned index, struct rota_job_options options, struct rota_job **out,
			struct rota_error *err);

#endif
