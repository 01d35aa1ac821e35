/*
 * Starting a job whose ranks are programs. Its keeper and supervisor are forks of the caller, which
 * saves an exec, and hands them what is described here without a word on the socket.
 *
 * The caller may send ROTA_PACKET_SIGNAL. It hears ROTA_PACKET_READY or ROTA_PACKET_FAILED, perhaps
 * ROTA_PACKET_RANK_FAILED, and ROTA_PACKET_RANKS_ENDED. The socket closes when every process of the
 * job has gone; and if the caller closes it first, they are all killed.
 */
#ifndef ROTA_SUPERVISOR_LAUNCH_H
#define ROTA_SUPERVISOR_LAUNCH_H

#include <sys/resource.h>
#include <sys/types.h>

#include <rota/job.h>

#include "topology/placement.h"

/* How onlookers know such a supervisor, whose command line has no room for the job's name. */
#define ROTA_LAUNCHED_SUPERVISOR "rota supervisor"

struct rota_rank_command {
	char **arguments;
	char **environment;
	int streams[3]; /* its standard input, output and error; each its own number, or above 2 */
};

struct rota_launch {
	char name[ROTA_MAX_JOB_NAME + 1];
	const char *program;
	unsigned rank_count;		/* on this host */
	const struct rota_hosts *hosts; /* see meeting.h if there are several */
	unsigned first_rank; /* what messages call the first, in a job of several nodes */
	const struct rota_rank_command *commands;
	const struct rota_placement *placements;
	int64_t shutdown_timeout_ns;
	struct rlimit descriptor_limit; /* for the ranks */
	/* Runs in the keeper and then in the supervisor, to shed what is only the caller's. */
	void (*on_fork)(const char *title);
};

/* The caller has no other thread that is busy, and has blocked all signals. It must reap *@keeper.
 */
int rota_launch_start(const struct rota_launch *launch, pid_t *keeper, int *socket,
		      struct rota_error *err);

#endif
