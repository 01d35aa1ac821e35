/* A job's graphs, served over HTTP by one thread that is a client of the job. */
#ifndef ROTA_TOOLS_SERVE_SERVER_H
#define ROTA_TOOLS_SERVE_SERVER_H

#include <rota/client.h>
#include <rota/job.h>

#include "tools/serve/http/http.h"
#include "tools/serve/metrics.h"

struct serve_options {
	struct http_limits http;
	uint64_t max_requests;
	uint64_t max_memory_bytes;
	bool allow_client_shm;
};

struct served_model {
	struct rota_model *model;
	const struct rota_signature *signature;
	struct model_counts counts;
};

struct server {
	struct http_server http;
	const struct serve_options *options;
	struct rota_client *client;
	struct rota_list calls;
	unsigned call_count;
	uint64_t held_bytes; /* by the calls, beyond their allowances */
	int64_t backlog_until_ns;
	ROTA_ARRAY(struct region *) regions;
	unsigned model_count;
	struct served_model models[ROTA_MAX_GRAPHS];
};

extern const struct serve_options serve_defaults;

/* @options is borrowed. Give the server sockets with http_listen() or http_adopt(). */
int server_open(const char *job, const struct serve_options *options, struct server **out,
		struct rota_error *err);

/* Waits until there is something to do, and does it. Fails once the job has ended. */
int server_turn(struct server *server, struct rota_error *err);

/* Answers each request that is still open with @cause, as far as can be done without waiting. */
void server_fail_calls(struct server *server, const struct rota_error *cause);

void server_close(struct server *server);

#endif
