/*
 * The keeper: the supervisor's parent, which does nothing but outlive it. Whichever of the two is
 * killed, the other ends every process of the job. Each has a process group of its own.
 */
#ifndef ROTA_SUPERVISOR_KEEPER_H
#define ROTA_SUPERVISOR_KEEPER_H

#include <sys/types.h>

#include <rota/status.h>

/* Forks. In the child, which is to supervise, *@supervisor is 0, and SIGHUP is the keeper's end. */
int rota_keeper_fork(pid_t *supervisor, struct rota_error *err);

/* Returns once the supervisor and all its descendants have gone. @socket leads to the owner. */
void rota_keeper_wait(pid_t supervisor, int socket);

#endif
