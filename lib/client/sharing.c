/* The lock of a client that threads share. Its waits let go of it, as a rank's do. */
#include "client/client.h"

/* A forked child does without: a thread that it does not have may have held the lock. */
void rota_client_lock(struct rota_client *client)
{
	struct rota_waiter *waiter = &client->endpoint->waiter;

	if (rota_endpoint_is_inherited(client->endpoint)) {
		waiter->guard = NULL;
		return;
	}
	rota_guard_enter(&client->guard);
	/* Only once: a thread that has let go of the lock reads this to take hold again. */
	if (!waiter->guard)
		waiter->guard = &client->guard;
}

void rota_client_unlock(struct rota_client *client)
{
	if (!rota_endpoint_is_inherited(client->endpoint))
		pthread_mutex_unlock(&client->guard.lock);
}
