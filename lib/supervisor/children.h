/*
 * The processes that a job starts, and all that they start in turn.
 *
 * The keeper, the supervisor and each worker are subreapers. So an orphan stays with the nearest of
 * them that lives, and one that reaches the supervisor or the keeper has outlived its purpose.
 */
#ifndef ROTA_SUPERVISOR_CHILDREN_H
#define ROTA_SUPERVISOR_CHILDREN_H

#include <stdbool.h>
#include <sys/types.h>

#include "topology/placement.h"

struct rota_child_config {
	const char *program;
	char *const *arguments;
	char *const *environment;
	const struct rota_placement *placement;
	int socket; /* carries the error if it cannot start */
	/* Runs in the child, and fails with errno. If NULL, the socket becomes ROTA_CONTROL_FD. */
	bool (*prepare)(const void *context);
	const void *context;
};

struct rota_child {
	pid_t pid; /* 0 once it has been reaped */
	int pidfd; /* -1 where the kernel has none */
};

/* It is killed if the calling thread ends. */
int rota_child_start(const struct rota_child_config *config, struct rota_child *out,
		     struct rota_error *err);

/* Does nothing once it has been reaped. */
void rota_child_kill(const struct rota_child *child);

/* Call when waitpid() has returned it. */
void rota_child_forget(struct rota_child *child);

bool rota_child_is_stopped(const struct rota_child *child);

/* Its wait status, long before it can be reaped. 0 if it is not exiting, or that is not known. */
int rota_child_peek_status(const struct rota_child *child);

/* Sets @out to, say, "worker CPU:1 was killed by signal 9 (SIGKILL)". */
void rota_child_describe_end(const char *name, int status, struct rota_error *out);

/* Kills each child of this process unless @is_wanted, which may be NULL. Says if there were any. */
bool rota_children_kill_strays(bool (*is_wanted)(void *context, pid_t pid), void *context);

/* Kills and reaps every descendant of this process. */
void rota_children_end_all(void);

#endif
