#include "tests/serve/client.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"

struct test_server start_server(const char *flags)
{
	struct test_server server = { 0 };
	char command[512], line[512];
	int ends[2];

	snprintf(command, sizeof(command),
		 "exec \"$ROTA_PROGRAM\" serve \"$ROTA_SOURCE\"/tests/serve/graphs/*.yaml --http 0 "
		 "%s",
		 flags);
	require(pipe(ends) == 0);
	server.pid = start_child();
	if (!server.pid) {
		dup2(ends[1], STDOUT_FILENO);
		closefrom(STDERR_FILENO + 1);
		execl("/bin/sh", "sh", "-c", command, NULL);
		_exit(1);
	}
	close(ends[1]);

	FILE *output = fdopen(ends[0], "r");

	require(output && fgets(line, sizeof(line), output));
	fclose(output);

	const char *job = strstr(line, " as job ");
	const char *address = strstr(line, " at http://127.0.0.1:");

	require(job && sscanf(job, " as job %79s", server.job) == 1);
	server.port = address ? (int)strtol(strrchr(address, ':') + 1, NULL, 10) : 0;
	return server;
}

void finish_server(const struct test_server *server, int status)
{
	int found;

	require(waitpid(server->pid, &found, 0) == server->pid);
	ck_assert_int_eq(found, W_EXITCODE(status, 0));
}

void stop_server(const struct test_server *server)
{
	require(kill(server->pid, SIGTERM) == 0);
	finish_server(server, 0);
}

pid_t server_supervisor(const struct test_server *server)
{
	const pid_t keeper = find_child(server->pid, "keeper");
	const pid_t supervisor = keeper ? find_child(keeper, "supervisor") : 0;

	require(supervisor);
	return supervisor;
}

pid_t server_worker(const struct test_server *server, const char *device)
{
	const pid_t supervisor = server_supervisor(server);
	pid_t worker;

	await((worker = find_child(supervisor, device)));
	return worker;
}

FILE *try_connect(int port)
{
	const struct sockaddr_in address = { AF_INET, htons((uint16_t)port),
					     .sin_addr = { htonl(INADDR_LOOPBACK) } };
	const int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	require(fd >= 0);
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	if (connect(fd, (const struct sockaddr *)&address, sizeof(address)) == 0)
		return fdopen(fd, "r");
	close(fd);
	return NULL;
}

FILE *connect_to(const struct test_server *server)
{
	FILE *connection = try_connect(server->port);

	require(connection);
	return connection;
}

/* A server that has hung up shows in what is read next. */
void send_bytes(FILE *connection, const void *data, size_t size_bytes)
{
	send(fileno(connection), data, size_bytes, MSG_NOSIGNAL);
}

void send_text(FILE *connection, const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	require(vasprintf(&text, format, arguments) >= 0);
	va_end(arguments);
	for (char *at = text; (at = strchr(at, '\''));)
		*at = '"';
	send_bytes(connection, text, strlen(text));
	free(text);
}

void send_request(FILE *connection, const char *path, const char *json)
{
	if (json)
		send_text(connection, "POST %s HTTP/1.1\r\nContent-Length: %zu\r\n\r\n%s", path,
			  strlen(json), json);
	else
		send_text(connection, "GET %s HTTP/1.1\r\n\r\n", path);
}

void send_binary(FILE *connection, const char *path, const char *json, const void *data,
		 size_t size_bytes)
{
	send_text(connection,
		  "POST %s HTTP/1.1\r\nContent-Length: %zu\r\n"
		  "Inference-Header-Content-Length: %zu\r\n\r\n%s",
		  path, strlen(json) + size_bytes, strlen(json), json);
	if (data)
		send_bytes(connection, data, size_bytes);
}

void send_numbers(FILE *connection, const int32_t *numbers, size_t count)
{
	char json[256];

	snprintf(json, sizeof(json),
		 "{'parameters': {'binary_data_output': true}, 'inputs': [{'name': 'x', "
		 "'datatype': 'INT32', 'shape': [%zu], 'parameters': {'binary_data_size': %zu}}]}",
		 count, count * sizeof(*numbers));
	send_binary(connection, NEGATE "/infer", json, numbers, count * sizeof(*numbers));
}

static size_t header_number(const char *head, const char *name)
{
	const char *found = strstr(head, name);

	return found ? strtoul(found + strlen(name), NULL, 10) : 0;
}

void expect_negated(struct response response, const int32_t *numbers, size_t count)
{
	expect_response(response, 200, "'binary_data_size'");

	const size_t json_bytes = header_number(response.head, "Inference-Header-Content-Length: ");

	require(response.body_bytes == json_bytes + count * sizeof(*numbers));
	for (size_t i = 0; i < count; i++)
		require(memcmp(response.body + json_bytes + i * sizeof(*numbers),
			       &(int32_t){ -numbers[i] }, sizeof(*numbers)) == 0);
}

static ROTA_ARRAY(char) body;

static const char *read_more(FILE *connection, size_t size_bytes)
{
	require(rota_array_reserve(&body, size_bytes + 1));
	require(fread(body.items + body.count, 1, size_bytes, connection) == size_bytes);
	body.count += size_bytes;
	body.items[body.count] = '\0';
	return body.items + body.count - size_bytes;
}

static bool append_chunk(FILE *connection)
{
	char line[32];

	require(fgets(line, sizeof(line), connection));

	const size_t size_bytes = strtoul(line, NULL, 16);

	read_more(connection, size_bytes);
	require(fgets(line, sizeof(line), connection) && strcmp(line, "\r\n") == 0);
	return size_bytes;
}

const char *read_chunk(FILE *connection)
{
	body.count = 0;
	return append_chunk(connection) ? body.items : NULL;
}

struct response read_head(FILE *connection)
{
	static char head[1024];
	struct response response = { .head = head, .body = "" };

	head[0] = '\0';
	for (char *line = head; fgets(line, (int)(head + sizeof(head) - line), connection) &&
				strcmp(line, "\r\n") != 0;)
		line += strlen(line);
	require(!*head || strncmp(head, "HTTP/1.1 ", strlen("HTTP/1.1 ")) == 0);
	response.status = (int)header_number(head, "HTTP/1.1 ");
	return response;
}

struct response read_response(FILE *connection)
{
	struct response response = read_head(connection);

	body.count = 0;
	read_more(connection, header_number(response.head, "\nContent-Length: "));
	while (strstr(response.head, "chunked") && append_chunk(connection))
		continue;
	response.body = body.items;
	response.body_bytes = body.count;
	return response;
}

struct response ask(const struct test_server *server, const char *path, const char *json)
{
	FILE *connection = connect_to(server);

	send_request(connection, path, json);

	const struct response response = read_response(connection);

	fclose(connection);
	return response;
}

static bool begins_with(const char *text, const char *phrase)
{
	for (; *phrase; text++, phrase++)
		if (*text != *phrase && (*phrase != '\'' || *text != '"'))
			return false;
	return true;
}

void check_response(struct response response, int status, const char *phrase, const char *file,
		    int line)
{
	const char *at = response.body;

	while (*at && !begins_with(at, phrase))
		at++;
	if (response.status != status || !begins_with(at, phrase))
		_ck_assert_failed(file, line, phrase, "expected %d with <%s>; got:\n%s%.1000s",
				  status, phrase, response.head, response.body);
}

long metric(const struct test_server *server, const char *sample)
{
	char start[256];

	snprintf(start, sizeof(start), "\nrota_%s ", sample);

	const char *found = strstr(ask(server, "/metrics", NULL).body, start);

	require(found);
	return strtol(found + strlen(start), NULL, 10);
}
