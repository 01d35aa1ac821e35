/*
 * Joining a job as a rank: a process of the user's that stands for the device CPU:index, and
 * talks to the other ranks through the rendezvous and the collectives.
 *
 * A rank and its keys are used by one thread at a time, besides its own callbacks, until
 * rota_rank_share(). They do not survive fork(). Calls that work from any thread say so.
 */
#ifndef ROTA_RANK_H
#define ROTA_RANK_H

#include <stdint.h>

#include <rota/status.h>
#include <rota/tensor.h>

#ifdef __cplusplus
extern "C" {
#endif

struct rota_rank;

/**
 * Join the job called @job as rank @index, bind the calling thread and its memory to that rank's
 * cores, and wait for all the others. A positive @timeout_ns bounds the wait.
 *
 * Returns what rota_client_open() does, ROTA_ALREADY_EXISTS (the rank is taken) or
 * ROTA_DEADLINE_EXCEEDED, naming a rank that is missing.
 */
ROTA_API int rota_rank_join(const char *job, unsigned index, int64_t timeout_ns,
			    struct rota_rank **out, struct rota_error *err);

/** Likewise, but the thread stays where its own launcher has put it. */
ROTA_API int rota_rank_join_unbound(const char *job, unsigned index, int64_t timeout_ns,
				    struct rota_rank **out, struct rota_error *err);

/**
 * Join the job that `rota launch` started this process in, and wait for the other ranks. The wait
 * fails if one of them exits first. A rank can join once.
 *
 * Returns ROTA_FAILED_PRECONDITION if there is no such job, or it has ranks on other nodes whose
 * launchers were not started together by mpirun or srun.
 */
ROTA_API int rota_rank_join_launched(struct rota_rank **out, struct rota_error *err);

/**
 * From now on, let any number of threads use the rank at once. None may free or close what another
 * is using. Once a second thread has made a call, collectives that wait for each other in
 * different groups end at their timeouts, and not sooner as a deadlock.
 */
ROTA_API int rota_rank_share(struct rota_rank *rank, struct rota_error *err);

/**
 * Leave, failing receives that still wait with ROTA_CANCELLED and freeing the rank's keys. What
 * it sent still arrives, and tensors that you hold stay valid. Not from a callback.
 */
ROTA_API void rota_rank_leave(struct rota_rank *rank);

ROTA_API unsigned rota_rank_index(const struct rota_rank *rank);
ROTA_API unsigned rota_rank_count(const struct rota_rank *rank);

/** An uninitialised tensor in shared memory, which rota_hand_over() sends without a copy. */
ROTA_API int rota_tensor_new(struct rota_rank *rank, const struct rota_spec *spec,
			     struct rota_tensor **out, struct rota_error *err);

/**
 * Fail, on every rank, each waiting receive and collective, and discard queued messages. Every
 * later call returns the first abort's @code and @message. Works from any thread.
 *
 * Returns ROTA_INVALID_ARGUMENT if @code is no error.
 */
ROTA_API int rota_rank_abort(struct rota_rank *rank, enum rota_code code, const char *message,
			     struct rota_error *err);

#ifdef __cplusplus
}
#endif
#endif
