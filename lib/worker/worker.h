/* A worker: the scheduler of one device. */
#ifndef ROTA_WORKER_WORKER_H
#define ROTA_WORKER_WORKER_H

#include <rota/status.h>

/*
 * Joins the job whose supervisor is at the other end of @socket, and runs steps until the job
 * ends. A failure of the worker's own has been reported to the supervisor, which replaces it.
 */
int rota_worker_serve(int socket, struct rota_error *err);

#endif
