/*
 * Finding jobs and their memory in /proc. No socket is used: each connection to a stopped
 * supervisor would stay in its backlog, until its real clients were locked out.
 */
#ifndef ROTA_ONLOOKER_PROCESSES_H
#define ROTA_ONLOOKER_PROCESSES_H

#include <sys/types.h>

#include <rota/job.h>

#include "base/array.h"

struct rota_job_address {
	pid_t supervisor;
	char name[ROTA_MAX_JOB_NAME + 1];
};

typedef ROTA_ARRAY(struct rota_job_address) rota_job_list;

enum rota_process_state {
	ROTA_PROCESS_ALIVE,
	ROTA_PROCESS_STOPPED, /* by a signal or a debugger */
	ROTA_PROCESS_GONE,
};

/* A read-only view of part of a segment. */
struct rota_window {
	const void *base; /* NULL if there is none */
	size_t size_bytes;
};

/* This user's jobs that are called @name, or all of them for NULL, by name. Free the items. */
int rota_jobs_find(const char *name, rota_job_list *out, struct rota_error *err);

enum rota_process_state rota_process_state_of(pid_t pid);

/* Whether its pids mean the same here. */
bool rota_process_shares_pids(pid_t pid);

/* Opens descriptor @fd of @pid, if that is a segment called @label. Else a negative errno. */
int rota_process_open_segment(pid_t pid, int fd, const char *label);

/* Likewise for whichever descriptor is. -ENOENT if none is. */
int rota_process_find_segment(pid_t pid, const char *label);

/* With @size_bytes 0, all of it. There is none unless reading it cannot fault. */
struct rota_window rota_window_open(int segment, uint64_t offset, size_t size_bytes);
void rota_window_close(struct rota_window window);

#endif
