/* The lock of a client that threads share. Its waits let go of it, as a rank's do. */
#include "client/client.h"

/* A forked child does without: a thread that it does not have may have held the lock. */
void rota_client_lock(struct rota_client *client)
{
	const bool inherited = rota_endpoint_is_inherited(client->endpoint);

	if (!inherited)
		rota_guard_enter(&client->guard);
	client->endpoint->waiter.guard = inherited ? NULL : &client->guard;
}

void rota_client_unlock(struct rota_client *client)
{
	if (!rota_endpoint_is_inherited(client->endpoint))
		pthread_mutex_unlock(&client->guard.lock);
}
