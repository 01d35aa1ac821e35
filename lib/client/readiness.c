/* Following each model's era: failing its requests when a worker is lost, and going on after. */
#include "base/clock.h"
#include "client/client.h"

/* It answers in microseconds, unless it has been stopped. */
#define SUPERVISOR_PATIENCE_NS ROTA_SECOND

static const struct rota_graph_record *record_of(const struct rota_model *model)
{
	return &model->client->endpoint->board->graphs[model->number];
}

/* The workers that survive forget these steps by themselves. */
static void fail_requests(const struct rota_model *model)
{
	struct rota_client *client = model->client;
	struct rota_error cause;

	/* An answer that came before the loss still counts. */
	while (rota_client_receive(client))
		continue;
	(void)rota_graph_record_cause(record_of(model), &cause);
	for (size_t i = 0; i < client->requests.count; i++) {
		struct rota_request *request = client->requests.items[i];

		if (request->model == model && request->workers_left)
			rota_request_give_up(request, &cause);
	}
}

static void follow_era(struct rota_model *model)
{
	const struct rota_endpoint *endpoint = model->client->endpoint;
	uint32_t era = model->era;

	if (!rota_endpoint_follow_era(endpoint, model->number, &era))
		return;
	if (model->era != ROTA_NO_ERA)
		fail_requests(model);
	for (unsigned seat = 0; seat < endpoint->board->device_count; seat++)
		if (rota_device_set_has(&model->workers, seat))
			rota_client_forgive(model->client, seat);
	pthread_mutex_lock(&model->client->links_lock);
	model->era = era;
	for (uint32_t i = 0; i < model->plan->partitions.count; i++)
		model->links[i] = endpoint->by_seat[rota_board_find(
			endpoint->board, rota_plan_device(model->plan, i))];
	pthread_mutex_unlock(&model->client->links_lock);
}

static void follow_eras(struct rota_endpoint *endpoint)
{
	struct rota_client *client = endpoint->context;

	for (unsigned i = 0; i < endpoint->plan_count; i++)
		follow_era(&client->models[i]);
	/* The news has been read, and so will not wake another thread that waits for it. */
	rota_endpoint_stir(endpoint);
}

/* A worker's eras have ended before anyone is told that it has gone. */
static void peer_gone(struct rota_endpoint *endpoint, struct rota_link *link)
{
	(void)link;
	follow_eras(endpoint);
}

const struct rota_endpoint_events rota_client_events = { peer_gone, follow_eras,
							 rota_client_describe };

/* The client has yet to be introduced to one of its workers. */
static bool is_up_for_others(const struct rota_graph_record *record)
{
	return atomic_load(&record->era) != ROTA_NO_ERA;
}

static bool may_come_back(const struct rota_graph_record *record)
{
	return !atomic_load(&record->down_for_good);
}

static bool is_any_up(const struct rota_model *model)
{
	for (unsigned i = 0; i < model->variant_count; i++)
		if (model[i].era != ROTA_NO_ERA)
			return true;
	return false;
}

static bool has_any_hope(const struct rota_model *model,
			 bool (*has_hope)(const struct rota_graph_record *))
{
	for (unsigned i = 0; i < model->variant_count; i++)
		if (has_hope(record_of(&model[i])))
			return true;
	return false;
}

/* Returns ROTA_DEADLINE_EXCEEDED if there is still hope after @timeout_ns. */
static int await_era(struct rota_model *model, bool (*has_hope)(const struct rota_graph_record *),
		     int64_t timeout_ns, struct rota_error *err)
{
	struct rota_endpoint *endpoint = model->client->endpoint;
	struct rota_wait wait = ROTA_WAIT_UNTIL(rota_deadline_after(timeout_ns));
	int rc;

	/* A caller that never sleeps would not hear that the supervisor has gone. */
	rota_endpoint_attend(endpoint);
	while (!(rc = rota_endpoint_check(endpoint, err)) && !is_any_up(model)) {
		if (!has_any_hope(model, has_hope))
			return rota_graph_record_cause(record_of(model), err);
		if (!rota_endpoint_go_on(endpoint, &wait, rota_client_receive(model->client))) {
			(void)rota_graph_record_cause(record_of(model), err);
			rota_error_prefix(err, "graph '%s' is not ready after %g ms: ",
					  model->signature.name, (double)timeout_ns / ROTA_MS);
			return ROTA_DEADLINE_EXCEEDED;
		}
	}
	return rc;
}

static int with_code(int code, struct rota_error *err)
{
	if (err)
		err->code = code;
	return code;
}

int rota_model_check_ready(struct rota_model *model, struct rota_error *err)
{
	int rc = await_era(model, is_up_for_others, SUPERVISOR_PATIENCE_NS, err);

	return rc == ROTA_DEADLINE_EXCEEDED ? with_code(ROTA_UNAVAILABLE, err) : rc;
}

int rota_model_wait_ready(struct rota_model *model, int64_t timeout_ns, struct rota_error *err)
{
	int rc = await_era(model, may_come_back, timeout_ns, err);

	return rc ? with_code(rc, err) : ROTA_OK;
}
