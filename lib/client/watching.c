/* Waiting for any of many requests, at a cost that does not grow with their number. */
#include "client/client.h"
#include "client/loop.h"

static struct rota_request *request_at(struct rota_list *place)
{
	return rota_container_of(place, struct rota_request, watch_place);
}

static bool is_ready(const struct rota_request *request)
{
	return request->state != ROTA_REQUEST_RUNNING || request->emitted.first;
}

void rota_request_announce(struct rota_request *request)
{
	struct rota_client *client = request->model->client;

	rota_list_remove(&request->watch_place);
	rota_list_append(&client->ready, &request->watch_place);
}

void rota_request_unwatch(struct rota_request *request)
{
	struct rota_client *client = request->model->client;

	rota_list_remove(&request->watch_place);
	request->watched = false;
	if (rota_list_empty(&client->awaited))
		rota_endpoint_stir(client->endpoint);
}

void rota_request_watch(struct rota_request *request, void *tag)
{
	struct rota_client *client = request->model->client;

	/* Its loop may be waiting for the credit that the values read so far have earned. */
	if (!is_ready(request))
		rota_request_look(request);
	if (request->watched)
		rota_list_remove(&request->watch_place);
	request->watched = true;
	request->watch_tag = tag;
	rota_list_append(is_ready(request) ? &client->ready : &client->awaited,
			 &request->watch_place);
	if (is_ready(request) || request->give_up_ns < client->awaited_until_ns)
		rota_endpoint_stir(client->endpoint);
	client->awaited_until_ns = ROTA_LESSER(client->awaited_until_ns, request->give_up_ns);
}

/* Ends those whose time is up, or all if the client has failed. A look may move any of them. */
static ROTA_COLD void review(struct rota_client *client)
{
	client->awaited_until_ns = ROTA_NEVER;
	for (size_t i = 0; i < client->requests.count; i++) {
		struct rota_request *request = client->requests.items[i];

		if (request->watched && !is_ready(request))
			rota_request_look(request);
		if (request->watched && !is_ready(request))
			client->awaited_until_ns =
				ROTA_LESSER(client->awaited_until_ns, request->give_up_ns);
	}
}

static bool needs_review(struct rota_client *client)
{
	return rota_endpoint_check(client->endpoint, NULL) ||
	       (client->awaited_until_ns != ROTA_NEVER &&
		rota_now_ns() >= client->awaited_until_ns);
}

static bool must_wait(const struct rota_client *client)
{
	return rota_list_empty(&client->ready) && !rota_list_empty(&client->awaited);
}

static bool look_for_news(struct rota_client *client)
{
	if (rota_unlikely(needs_review(client)))
		review(client);
	rota_store_tidy(&client->endpoint->store);
	return rota_client_receive(client);
}

/* False once @deadline_ns has passed, or if the wait is interrupted. */
static bool await_any(struct rota_client *client, int64_t deadline_ns)
{
	struct rota_wait wait = ROTA_WAIT_UNTIL(deadline_ns);

	while (must_wait(client)) {
		const bool progressed = look_for_news(client);
		const int64_t limit_ns = ROTA_LESSER(deadline_ns, client->awaited_until_ns);

		wait.deadline_ns = limit_ns;
		if (must_wait(client) &&
		    !rota_endpoint_go_on(client->endpoint, &wait, progressed) &&
		    (limit_ns == deadline_ns || wait.deadline_ns != limit_ns))
			return false;
	}
	return true;
}

void *rota_client_take_ready(struct rota_client *client)
{
	if (rota_list_empty(&client->ready))
		return NULL;

	struct rota_request *request = request_at(client->ready.next);

	rota_request_unwatch(request);
	return request->watch_tag;
}

int rota_client_wait_any(struct rota_client *client, int64_t timeout_ns, void **tag,
			 struct rota_error *err)
{
	if (!await_any(client, rota_deadline_after(timeout_ns)))
		return rota_fail(err, ROTA_DEADLINE_EXCEEDED,
				 "no watched request is ready after %g ms",
				 (double)timeout_ns / ROTA_MS);
	if (rota_list_empty(&client->ready))
		return rota_fail(err, ROTA_NOT_FOUND, "no request is watched");
	*tag = rota_client_take_ready(client);
	return ROTA_OK;
}

int rota_client_await_work(struct rota_client *client, const bool *has_work, struct rota_error *err)
{
	struct rota_endpoint *endpoint = client->endpoint;
	struct rota_wait wait = ROTA_WAIT_UNTIL(ROTA_NEVER);

	rota_outbox_flush(&endpoint->outbox);
	for (;;) {
		rota_reactor_look(endpoint->reactor);

		const bool progressed = look_for_news(client);

		if (*has_work || !rota_list_empty(&client->ready) || endpoint->failure.code)
			return rota_endpoint_check(endpoint, err);
		wait.deadline_ns = client->awaited_until_ns;
		rota_endpoint_go_on(endpoint, &wait, progressed);
	}
}

/* Written only when it changes: the workers keep this line in their caches. */
void rota_client_set_backlog(struct rota_client *client, bool has_backlog)
{
	if (client->has_spare_cpu || client->has_backlog == has_backlog)
		return;
	client->has_backlog = has_backlog;
	atomic_store_explicit(&client->endpoint->seat->has_backlog, has_backlog,
			      memory_order_relaxed);
}
