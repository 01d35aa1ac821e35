/* The HTTP server, in this process, over a socket pair and in front of a real job. */
#include <json.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include <rota/graph.h>

#include "tests/fuzz/fuzz.h"
#include "tools/serve/call.h"

static const char *const graph_texts[] = {
	"name: negate\ninputs: [{name: x, dtype: int32, shape: [-1]}]\noutputs: {y: {Neg: x}}",
	("name: mixed\ninputs: [{name: text, dtype: bytes, shape: [-1]}, {name: flag, dtype: bool, "
	 "shape: []}, {name: half, dtype: float16, shape: [-1, 2]}]\n"
	 "outputs: {text: text, flag: flag, half: half}"),
	"name: f\ninputs: [{name: x, dtype: float32, shape: [-1, -1, -1]}]\noutputs: {y: x}",
	("name: count\ninputs: [{name: n, dtype: int8, shape: []}]\nnodes:\n  loop: {init: {i: n}, "
	 "while: {Less: [0, i]}, nodes: {tick: {Emit: i}}, next: {i: {Sub: [i, 1]}}}"),
};

static struct serve_options options;
static struct rota_job *job;
static struct server *server;
static http_bytes answers;

static void stop(void)
{
	server_close(server);
	rota_job_stop(job);
}

/* Shared memory stays off, since an input could name anybody's. */
static void start(void)
{
	struct rota_graph *graphs[ROTA_COUNT(graph_texts)];
	struct rota_error err;

	for (size_t i = 0; i < ROTA_COUNT(graphs); i++)
		fuzz_require_ok(rota_graph_load(fuzz_file(graph_texts[i], strlen(graph_texts[i])),
						&graphs[i], &err));

	const struct rota_job_options job_options = {
		.size = sizeof(job_options),
		.graphs = (const struct rota_graph *const *)graphs,
		.graph_count = ROTA_COUNT(graphs),
	};

	fuzz_require_ok(rota_job_start(&job_options, &job, &err));
	for (size_t i = 0; i < ROTA_COUNT(graphs); i++)
		rota_graph_free(graphs[i]);
	options = serve_defaults;
	options.http.body_bytes = options.max_memory_bytes = 1 << 17;
	fuzz_require_ok(server_open(rota_job_name(job), &options, &server, &err));
	atexit(stop);
}

static bool take_answers(int fd)
{
	fuzz_require(rota_array_reserve(&answers, 1 << 16));

	const ssize_t got = recv(fd, answers.items + answers.count, (1 << 16) - 1, 0);

	answers.count += got > 0 ? (size_t)got : 0;
	answers.items[answers.count] = '\0';
	return got > 0;
}

static bool awaits_workers(void)
{
	rota_list_for_each(place, &server->calls)
		if (rota_container_of(place, struct call, place)->running)
			return true;
	return false;
}

/* Until it is the client's turn. */
static void settle(int fd)
{
	struct rota_error err;

	server->http.has_work = true;
	while (server->http.has_work || awaits_workers()) {
		fuzz_require_ok(server_turn(server, &err));
		while (take_answers(fd))
			server->http.has_work = true;
	}
}

/* Sends @head, and then @data in pieces whose size its own picks. */
static void converse(const char *head, const char *data, size_t size_bytes)
{
	const size_t piece_bytes = 1 + size_bytes / (1 + size_bytes % 5);
	struct rota_error err;
	int ends[2];

	if (!server)
		start();
	answers.count = 0;
	fuzz_require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
	http_adopt(&server->http, ends[1]);
	send(ends[0], head, strlen(head), MSG_NOSIGNAL);
	for (size_t at = 0; at <= size_bytes; at += piece_bytes) {
		send(ends[0], data + at, ROTA_LESSER(piece_bytes, size_bytes - at), MSG_NOSIGNAL);
		settle(ends[0]);
	}
	close(ends[0]);
	while (server->http.connection_count || server->call_count)
		fuzz_require_ok(server_turn(server, &err));
	fuzz_require(server->held_bytes == 0);
	fuzz_require(!answers.count || strncmp(answers.items, "HTTP/1.1 ", 9) == 0);
	fuzz_require(strncmp(answers.items, "HTTP/1.1 500", 12) != 0);
}

static bool succeeded(void)
{
	return strncmp(answers.items, "HTTP/1.1 200", 12) == 0;
}

/* All that a connection sends. */
bool fuzz_http(const char *data, size_t size_bytes)
{
	converse("", data, size_bytes);
	return succeeded();
}

static void check_is_json(const char *text)
{
	struct json_tokener *tokener = json_tokener_new();

	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT | JSON_TOKENER_VALIDATE_UTF8);

	struct json_object *value = json_tokener_parse_ex(tokener, text, -1);

	fuzz_require(json_object_is_type(value, json_type_object));
	json_object_put(value);
	json_tokener_free(tokener);
}

/* A digit for the model, one for the call, and the JSON. Binary tensors may follow a '|'. */
bool fuzz_kserve(const char *data, size_t size_bytes)
{
	static const char *const models[] = { "negate", "mixed", "f", "count" };
	static const char *const calls[] = { "infer", "generate", "infer_stream",
					     "generate_stream" };
	char head[256];

	if (size_bytes < 2)
		return false;

	const char *body = data + 2, *end = data + size_bytes;
	const char *bar = memchr(body, '|', size_bytes - 2);

	snprintf(head, sizeof(head),
		 "POST /v2/models/%s/%s HTTP/1.1\r\nContent-Length: %td\r\n"
		 "Inference-Header-Content-Length: %td\r\n\r\n",
		 models[data[0] & 3], calls[data[1] & 3], end - body, (bar ? bar : end) - body);
	converse(head, body, size_bytes - 2);
	fuzz_require(answers.count);
	if (strstr(answers.items, "\r\n" HTTP_JSON))
		check_is_json(strstr(answers.items, "\r\n\r\n"));
	return succeeded();
}
