#include "tools/serve/routes.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "tools/serve/call.h"
#include "tools/serve/describe.h"
#include "tools/serve/regions.h"

#define MODEL "/v2/models/*"
#define REGIONS "/v2/systemsharedmemory"
#define GET HTTP_METHOD_GET
#define POST HTTP_METHOD_POST

static void succeed(const struct visit *visit)
{
	http_respond(visit->connection, 200, "");
}

/* A * stands for a name. After a model's, /versions/1 may come. */
static const struct route {
	const char *pattern;
	enum http_method method;
	route_handler *handle;
} routes[] = {
	{ MODEL "/infer", POST, serve_infer },
	{ MODEL "/infer_stream", POST, serve_infer_stream },
	{ MODEL "/generate", POST, serve_generate },
	{ MODEL "/generate_stream", POST, serve_generate_stream },
	{ MODEL "/ready", GET, serve_readiness },
	{ MODEL "/config", GET, serve_config },
	{ MODEL "/stats", GET, serve_statistics },
	{ "/v2/models/stats", GET, serve_statistics },
	{ MODEL, GET, serve_model_metadata },
	{ "/v2/health/live", GET, serve_liveness },
	{ "/v2/health/ready", GET, serve_readiness },
	{ "/v2/repository/index", POST, serve_index },
	{ "/v2", GET, serve_metadata },
	{ "/metrics", GET, serve_metrics },
	{ REGIONS "/status", GET, serve_regions },
	{ REGIONS "/region/*/status", GET, serve_regions },
	{ REGIONS "/region/*/register", POST, serve_register },
	{ REGIONS "/region/*/unregister", POST, serve_unregister },
	{ REGIONS "/unregister", POST, serve_unregister },
	/* perf_analyzer tidies up with this, whatever it has used. */
	{ "/v2/cudasharedmemory/unregister", POST, succeed },
};

/* Where they begin in the path, or NULL. */
struct names {
	char *name;
	char *version;
};

static bool is_under_model(const char *pattern)
{
	return strncmp(pattern, MODEL, strlen(MODEL)) == 0;
}

static bool matches(const char *pattern, char *path, struct names *out)
{
	static const char versions[] = "/versions/";
	const bool has_versions = is_under_model(pattern);

	*out = (struct names){ 0 };
	for (; *pattern; pattern++) {
		if (*pattern != '*') {
			if (*path++ != *pattern)
				return false;
			continue;
		}
		out->name = path;
		path = strchrnul(path, '/');
		if (has_versions && strncmp(path, versions, strlen(versions)) == 0) {
			out->version = path + strlen(versions);
			path = strchrnul(out->version, '/');
		}
	}
	return !*path || strcmp(path, "/") == 0;
}

/* Ends the path's segment at @name, and undoes its escapes but for %00. */
static const char *decode(char *name)
{
	char *out = name;

	for (const char *at = name; *at && *at != '/'; at++) {
		const bool escaped = *at == '%' && isxdigit((unsigned char)at[1]) &&
				     isxdigit((unsigned char)at[2]);
		const long byte = escaped ? strtol((char[]){ at[1], at[2], 0 }, NULL, 16) : 0;

		*out++ = byte ? (char)byte : *at;
		at += byte ? 2 : 0;
	}
	*out = '\0';
	return name;
}

static int find_model(struct visit *visit, const struct names *names, struct rota_error *err)
{
	struct rota_model *model;
	int rc = rota_client_model(visit->server->client, decode(names->name), &model, err);

	if (rc)
		return rc;
	if (names->version && strcmp(decode(names->version), "1") != 0)
		return rota_fail(err, ROTA_NOT_FOUND, "'%s' has only version 1, and not '%.100s'",
				 names->name, names->version);
	for (visit->model = visit->server->models; visit->model->model != model;)
		visit->model++;
	return ROTA_OK;
}

static void follow(const struct route *route, const struct names *names, struct visit *visit)
{
	const bool names_model = names->name && is_under_model(route->pattern);
	struct rota_error err;

	if (visit->head->method != route->method) {
		http_print_error(http_text(visit->connection), route->method == GET
								       ? "this path takes GET"
								       : "this path takes POST");
		http_respond(visit->connection, 405,
			     route->method == GET ? HTTP_JSON "Allow: GET, HEAD\r\n"
						  : HTTP_JSON "Allow: POST\r\n");
	} else if (names_model && find_model(visit, names, &err)) {
		http_refuse(visit->connection, 404, "%s", err.message);
	} else {
		visit->region = names->name && !names_model ? decode(names->name) : NULL;
		route->handle(visit);
	}
}

void route_request(struct http_server *http, struct http_connection *connection,
		   const struct http_head *head)
{
	struct visit visit = { rota_container_of(http, struct server, http), connection,
			       .head = head };
	struct names names;

	*strchrnul(head->target, '?') = '\0';
	for (const struct route *route = routes; route < routes + ROTA_COUNT(routes); route++) {
		if (matches(route->pattern, head->target, &names)) {
			follow(route, &names, &visit);
			return;
		}
	}
	http_refuse(connection, 404, "there is nothing at '%.200s'", head->target);
}
