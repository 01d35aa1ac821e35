/*
 * A request that passes its time limit is not waited for, but what it sent stays in the rings of a
 * worker that is not reading them. So only so much may be sent to one before it answers again.
 */
#include "client/client.h"

void rota_request_note_arrears(const struct rota_request *request)
{
	struct rota_client *client = request->model->client;
	size_t size_bytes = 0;

	for (unsigned i = 0; i < request->model->signature.input_count; i++)
		size_bytes += request->inputs[i] ? request->inputs[i]->tensor.size_bytes : 0;
	for (unsigned seat = 0; seat < client->endpoint->board->device_count; seat++) {
		struct rota_arrears *arrears = &client->arrears[seat];

		if (!rota_device_set_has(&request->unanswered, seat))
			continue;
		arrears->size_bytes += size_bytes;
		if (++arrears->count >= ROTA_MAX_OVERDUE_REQUESTS ||
		    arrears->size_bytes >= (size_t)ROTA_MAX_OVERDUE_GIB << 30)
			rota_device_set_add(&client->silent, seat);
	}
	client->has_arrears = true;
}

void rota_client_forgive(struct rota_client *client, unsigned seat)
{
	client->arrears[seat] = (struct rota_arrears){ 0 };
	rota_device_set_remove(&client->silent, seat);
}

int rota_model_check_arrears(const struct rota_model *variant, struct rota_error *err)
{
	struct rota_client *client = variant->client;
	unsigned seat = 0;

	while (rota_device_sets_overlap(&client->silent, &variant->workers) &&
	       rota_client_receive(client))
		continue;
	if (!rota_device_sets_overlap(&client->silent, &variant->workers))
		return ROTA_OK;
	while (!rota_device_set_has(&client->silent, seat) ||
	       !rota_device_set_has(&variant->workers, seat))
		seat++;
	return rota_fail(err, ROTA_UNAVAILABLE,
			 "%s has not answered since %u requests passed their time limits",
			 rota_seat_text(client->endpoint->board, seat).text,
			 client->arrears[seat].count);
}
