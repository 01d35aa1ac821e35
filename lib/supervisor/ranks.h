/*
 * Ranks that the supervisor starts itself, for rota launch. Each leads a process group.
 *
 * The job is over when all have exited. If one fails, or the owner sends a signal that ends the
 * job, the rest are signalled, and killed if they outlast the shutdown timeout.
 *
 * The ranks of other hosts count as well, as their supervisors report them.
 */
#ifndef ROTA_SUPERVISOR_RANKS_H
#define ROTA_SUPERVISOR_RANKS_H

#include "reactor/reactor.h"
#include "supervisor/children.h"
#include "supervisor/launch.h"

struct rota_member;
struct rota_supervisor;

struct rota_rank_process {
	struct rota_child child;
	pid_t group;	 /* 0 once it is known to be empty */
	int status;	 /* once it has been reaped */
	int64_t gone_ns; /* when it was first seen to have gone, or 0 */
	bool runs_afar;
};

enum rota_ranks_phase {
	ROTA_RANKS_RUNNING,
	ROTA_RANKS_BLAMING, /* one has failed, but one that went before it is still exiting */
	ROTA_RANKS_STOPPING,
	ROTA_RANKS_LINGERING, /* all have exited, but not all that were signalled with them */
	ROTA_RANKS_ENDED,
};

struct rota_ranks {
	const struct rota_launch *launch; /* NULL if the job was not launched */
	enum rota_ranks_phase phase;
	struct rota_timer phase_limit;
	unsigned running;
	struct rota_rank_process processes[ROTA_MAX_DEVICES];
};

/* ranks.c */

int rota_ranks_start(struct rota_supervisor *supervisor, struct rota_error *err);
void rota_ranks_reap(struct rota_supervisor *supervisor);

/* Passes on a signal from the owner. */
void rota_ranks_signal(struct rota_supervisor *supervisor, int signal, bool ends_job);

/* The member in @seat has hung up. */
void rota_ranks_note_gone(struct rota_supervisor *supervisor, unsigned seat);

/* Likewise on another host. */
void rota_ranks_see_off_stand_in(struct rota_member *member);
void rota_ranks_note_exit_afar(struct rota_supervisor *supervisor, unsigned seat, int status);

/* No more will be heard of the other hosts' ranks. Those that were launched here are stopped. */
void rota_ranks_lose_hosts(struct rota_supervisor *supervisor, const struct rota_error *cause);

/* Fails the job if some ranks wait to join, and another has exited without joining. */
void rota_ranks_check_joining(struct rota_supervisor *supervisor);

/* culprit.c */

/* The rank whose failure most likely caused the others; ROTA_ANY_SEAT if none has failed. */
uint32_t rota_culprit_find(const struct rota_supervisor *supervisor);

/* Whether a rank that has yet to be reaped may turn out to have failed before @culprit. */
bool rota_culprit_is_in_doubt(const struct rota_supervisor *supervisor, uint32_t culprit);

/* Such as "rank 1 (pid 7) was killed by signal 11 (SIGSEGV) in barrier, call 3 of a group of 2". */
void rota_culprit_describe(const struct rota_supervisor *supervisor, uint32_t culprit,
			   struct rota_error *out);

#endif
