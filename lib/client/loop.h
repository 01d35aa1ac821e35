/*
 * For a program with descriptors of its own: one thread waits for those and for its requests
 * together, by the same waiting policy as any client.
 */
#ifndef ROTA_CLIENT_LOOP_H
#define ROTA_CLIENT_LOOP_H

#include <rota/client.h>

#include "reactor/reactor.h"

/*
 * Like rota_client_open(), but the client stays on this thread, and shares its reactor. Callbacks
 * may run inside any call on the client, so they only note what there is to do.
 */
int rota_client_open_for_loop(const char *job, struct rota_client **out,
			      struct rota_reactor **reactor, struct rota_error *err);

/*
 * Looks at the reactor and the rings at least once, and until a callback has set *@has_work or a
 * watched request is ready. Fails once the job has ended.
 */
int rota_client_await_work(struct rota_client *client, const bool *has_work,
			   struct rota_error *err);

/*
 * Says whether callers are queueing. The queue hides the time that waking takes, so where there is
 * no CPU to spare for them and their packets, the job's members then sleep instead of spinning,
 * and submits leave it to the next rota_client_await_work() to wake the workers, once for all.
 */
void rota_client_set_backlog(struct rota_client *client, bool has_backlog);

/* Of shared memory, with what workers still have of requests that were given up. */
bool rota_client_holds_more_than(struct rota_client *client, size_t size_bytes);

/* Like rota_client_wait_any(), but with no wait: NULL if no watched request is ready. */
void *rota_client_take_ready(struct rota_client *client);

#endif
