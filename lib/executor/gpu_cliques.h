/*
 * A GPU worker's communicators. The board says which incarnation of each there should be, and the
 * worker follows it: it aborts the old one and forms the new on threads of the pool, since both
 * block, while steps that need neither go on.
 *
 * An aborted collective leaves rubbish in its output. So a worker that finds a clique broken only
 * reports it, and aborts once the supervisor has ended the eras of all that could see that.
 */
#ifndef ROTA_EXECUTOR_GPU_CLIQUES_H
#define ROTA_EXECUTOR_GPU_CLIQUES_H

#include "executor/executor.h"

struct rota_gpu_cliques {
	struct rota_executor *executor;
	struct rota_gpu_clique *items; /* those that the worker is a member of */
	unsigned count;
	unsigned tasks; /* that are forming or aborting */
	uint64_t aborts_begun;
	uint64_t aborts_ended;
	int64_t next_check_ns;
	bool is_closing;
};

/* Call rota_gpu_cliques_deinit() even if it fails. */
int rota_gpu_cliques_init(struct rota_gpu_cliques *cliques, struct rota_executor *executor,
			  struct rota_error *err);

/* Aborts them all, and waits for that. Call it while the executor still has its programs. */
void rota_gpu_cliques_deinit(struct rota_gpu_cliques *cliques);

/* Starts whatever brings them into line with the board. It touches no step. */
void rota_gpu_cliques_follow(struct rota_gpu_cliques *cliques);

/* Reports any that has failed. It asks the device at most once a millisecond. */
void rota_gpu_cliques_check(struct rota_gpu_cliques *cliques);

/* Reports the failure of a launch, which leaves the members out of step. None may follow it. */
void rota_gpu_cliques_break(struct rota_gpu_cliques *cliques,
			    const struct rota_device_clique *on_device,
			    const struct rota_error *cause);

#endif
