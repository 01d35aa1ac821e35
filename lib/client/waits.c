/* What a client waits for, for its bulletin: the workers that have not answered each request. */
#include "client/client.h"

void rota_client_describe(struct rota_endpoint *endpoint, struct rota_edition *edition)
{
	const struct rota_client *client = endpoint->context;

	for (size_t i = 0; i < client->requests.count; i++) {
		const struct rota_request *request = client->requests.items[i];

		if (request->state != ROTA_REQUEST_RUNNING)
			continue;
		edition->steps++;

		struct rota_wait_record *wait =
			rota_edition_add(edition, ROTA_AWAITS_ANSWER, ROTA_PLAN_NONE);

		if (!wait)
			continue;
		wait->envelope.plan = request->model->number;
		wait->envelope.step = request->id;
		wait->awaited = request->unanswered;
	}
}
