/* rota serve as a child process, and a plain HTTP client of it. A failure ends the test. */
#ifndef ROTA_TESTS_SERVE_CLIENT_H
#define ROTA_TESTS_SERVE_CLIENT_H

#include <stdio.h>

#include "tests/support/process.h"

#define NEGATE "/v2/models/negate"
#define MIXED "/v2/models/mixed"
#define COUNT "/v2/models/count"
#define AFAR "/v2/models/far%20%22a%5Cway%22%2F%C3%A9"

struct test_server {
	pid_t pid;
	int port;
	char job[80];
};

/* Its strings last until the next is read. */
struct response {
	int status; /* 0 if the connection ended instead */
	const char *head;
	const char *body;
	size_t body_bytes;
};

/* Serves all of graphs/ on a free port of the loopback address, unless @flags say otherwise. */
struct test_server start_server(const char *flags);

/* Waits for it to exit with @status, after a SIGTERM for the first. */
void stop_server(const struct test_server *server);
void finish_server(const struct test_server *server, int status);

pid_t server_supervisor(const struct test_server *server);

/* @device is such as "CPU:0". */
pid_t server_worker(const struct test_server *server, const char *device);

/* NULL if the port refuses. Close it with fclose(). */
FILE *try_connect(int port);
FILE *connect_to(const struct test_server *server);

void send_bytes(FILE *connection, const void *data, size_t size_bytes);
ROTA_PRINTF(2, 3) void send_text(FILE *connection, const char *format, ...);

/* A GET if @json is NULL, or else a POST. Each ' in it is sent as ", as it is in any JSON below. */
void send_request(FILE *connection, const char *path, const char *json);

/* @json, and then binary tensors. Unless @data is NULL, which leaves those to the caller. */
void send_binary(FILE *connection, const char *path, const char *json, const void *data,
		 size_t size_bytes);

/* A request to negate @count numbers, in binary both ways. */
void send_numbers(FILE *connection, const int32_t *numbers, size_t count);
void expect_negated(struct response response, const int32_t *numbers, size_t count);

struct response read_response(FILE *connection);

/* For a stream that is read as it comes. The second returns NULL after the last. */
struct response read_head(FILE *connection);
const char *read_chunk(FILE *connection);

/* On a connection of its own. */
struct response ask(const struct test_server *server, const char *path, const char *json);

/* Each ' in @phrase stands for either kind of quote. */
#define expect_response(response, status, phrase) \
	check_response(response, status, phrase, __FILE__, __LINE__)
void check_response(struct response response, int status, const char *phrase, const char *file,
		    int line);

/* The value of @sample, which is a name less its "rota_", with any labels. */
long metric(const struct test_server *server, const char *sample);

#define IN_PROGRESS(model) "requests_in_progress{model=\"" model "\"}"

#endif
