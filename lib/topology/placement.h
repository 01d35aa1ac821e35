/* Which cores and memory each worker gets. */
#ifndef ROTA_TOPOLOGY_PLACEMENT_H
#define ROTA_TOPOLOGY_PLACEMENT_H

#include <sched.h>
#include <stdbool.h>

#include <rota/status.h>

#include "topology/device_id.h"

/* Plain data: the supervisor works it out, and the worker applies it without loading hwloc. */
struct rota_placement {
	cpu_set_t cpus;	      /* by OS index; never empty, and inside the allowed set */
	cpu_set_t numa_nodes; /* by OS index */
	uint32_t core_count;  /* threads that its kernels should use: its cores, within any quota */
	uint32_t exclusive;   /* no other worker has these CPUs */
};

/*
 * Places one worker for each of @devices. Lists GPUs, in a short-lived child, only if one is
 * named; a GPU that is missing is ROTA_FAILED_PRECONDITION, with a message that points to --cpu.
 * The caller must have no other threads.
 */
int rota_place_workers(const struct rota_device_id *devices, unsigned count,
		       struct rota_placement *out, struct rota_error *err);

/* Binds the calling thread, the threads that it starts later, and their memory. */
int rota_placement_apply(const struct rota_placement *placement, struct rota_error *err);

/* The tightest cgroup CPU quota on this process, in cores; 0 if there is none. */
double rota_cpu_quota_cores(void);

/* Whether @process_count processes, by spinning, could use up the quota and get throttled. */
bool rota_quota_forbids_spinning(double quota_cores, unsigned process_count);

#endif
