#include "tools/serve/server.h"

#include <stdlib.h>

#include "base/clock.h"
#include "client/loop.h"
#include "tools/serve/call.h"
#include "tools/serve/regions.h"
#include "tools/serve/routes.h"

#define BACKLOG_LASTS_NS ROTA_MS

enum {
	BACKLOG_CONNECTIONS = 8, /* that are due at once */
	RESULTS_PER_TURN = 256 /* so that a graph which emits without end leaves time for sockets */
};

const struct serve_options serve_defaults = {
	.http = { .body_bytes = 64 << 20,
		  .connections = 4096,
		  .client_timeout_ns = 30 * ROTA_SECOND },
	.max_requests = 1024,
	.max_memory_bytes = 1 << 30,
};

static void find_models(struct server *server)
{
	struct rota_model *model;

	while ((model = rota_client_model_at(server->client, server->model_count)))
		server->models[server->model_count++] =
			(struct served_model){ model, .signature = rota_model_signature(model) };
}

int server_open(const char *job, const struct serve_options *options, struct server **out,
		struct rota_error *err)
{
	struct server *server = calloc(1, sizeof(*server));

	if (!server)
		return rota_fail_memory(err);
	server->options = options;
	server->http.limits = &options->http;
	server->http.handle = route_request;
	rota_list_init(&server->calls);

	int rc = rota_client_open_for_loop(job, &server->client, &server->http.reactor, err);

	if (!rc)
		rc = http_open(&server->http, err);
	if (rc) {
		server_close(server);
		return rc;
	}
	find_models(server);
	*out = server;
	return ROTA_OK;
}

static void note_backlog(struct server *server, unsigned due)
{
	const int64_t now_ns = rota_now_ns();

	if (due >= BACKLOG_CONNECTIONS)
		server->backlog_until_ns = now_ns + BACKLOG_LASTS_NS;
	rota_client_set_backlog(server->client, now_ns < server->backlog_until_ns);
}

int server_turn(struct server *server, struct rota_error *err)
{
	int rc = rota_client_await_work(server->client, &server->http.has_work, err);
	struct call *call;

	for (unsigned left = RESULTS_PER_TURN;
	     left && (call = rota_client_take_ready(server->client)); left--)
		call_take_result(call);
	note_backlog(server, http_run(&server->http));
	return rc;
}

void server_fail_calls(struct server *server, const struct rota_error *cause)
{
	rota_list_for_each(place, &server->calls)
		call_fail(rota_container_of(place, struct call, place), cause);
	http_run(&server->http);
}

void server_close(struct server *server)
{
	http_close(&server->http);
	rota_list_for_each(place, &server->calls)
		call_free(rota_container_of(place, struct call, place));
	regions_close(server);
	rota_client_close(server->client);
	free(server);
}
