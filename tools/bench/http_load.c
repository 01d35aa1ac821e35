#include "tools/bench/http_load.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "tools/bench/serve.h"

#define WRONG_ANSWER "the answer is wrong"

enum {
	MOST_TEXT_PER_FLOAT = 28,
	MOST_OTHER_BYTES = 1024,
};

struct client {
	int fd;
	char *answer;
	size_t got_bytes;
	size_t head_bytes; /* this and the next are 0 until the head is whole */
	size_t size_bytes;
};

static struct {
	bool binary;
	unsigned client_count;
	unsigned requests_per_call;
	int epoll;
	size_t count;
	char *request;
	size_t request_bytes;
	size_t room_bytes; /* for an answer */
	struct client clients[BENCH_HTTP_CLIENTS];
} load;

/* Of the size of an embedding's elements, with all a float's digits. */
static float element(size_t index)
{
	return (float)((int32_t)((index + 1) * 2654435761U) / 2147483648.0);
}

/* Numbers are written as tritonclient writes them, with a double's digits. */
static size_t write_body(FILE *body, size_t count)
{
	fprintf(body, "{\"inputs\":[{\"name\":\"x\",\"shape\":[%zu],\"datatype\":\"FP32\",", count);
	if (!load.binary) {
		for (size_t i = 0; i < count; i++)
			fprintf(body, "%s%.16g", i ? "," : "\"data\":[", element(i));
		fputs("]}]}", body);
		return 0;
	}
	fprintf(body,
		"\"parameters\":{\"binary_data_size\":%zu}}],"
		"\"parameters\":{\"binary_data_output\":true}}",
		count * sizeof(float));

	const size_t json_bytes = (size_t)ftell(body);

	for (size_t i = 0; i < count; i++)
		fwrite(&(float){ element(i) }, sizeof(float), 1, body);
	return json_bytes;
}

static bool write_request(size_t count)
{
	char *body = NULL;
	size_t body_bytes;
	FILE *stream = open_memstream(&body, &body_bytes);

	if (!stream)
		return false;

	const size_t json_bytes = write_body(stream, count);

	fclose(stream);
	free(load.request);
	stream = open_memstream(&load.request, &load.request_bytes);
	if (stream) {
		fputs("POST /v2/models/negate/infer HTTP/1.1\r\nHost: 127.0.0.1\r\n", stream);
		if (json_bytes)
			fprintf(stream, "Inference-Header-Content-Length: %zu\r\n", json_bytes);
		fprintf(stream, "Content-Length: %zu\r\n\r\n", body_bytes);
		fwrite(body, 1, body_bytes, stream);
		fclose(stream);
	}
	free(body);
	return stream;
}

static bool prepare(size_t count)
{
	load.count = count;
	load.room_bytes =
		MOST_OTHER_BYTES + count * (load.binary ? sizeof(float) : MOST_TEXT_PER_FLOAT);
	for (unsigned i = 0; i < load.client_count; i++) {
		free(load.clients[i].answer);
		load.clients[i].answer = malloc(load.room_bytes + 1);
		if (!load.clients[i].answer)
			return false;
	}
	return write_request(count);
}

static const char *ask(struct client *client)
{
	client->got_bytes = client->head_bytes = client->size_bytes = 0;
	return send(client->fd, load.request, load.request_bytes, MSG_NOSIGNAL) ==
			       (ssize_t)load.request_bytes
		       ? NULL
		       : "cannot send a request";
}

static const char *receive(struct client *client)
{
	static const char length_header[] = "\nContent-Length: ";
	const ssize_t got = recv(client->fd, client->answer + client->got_bytes,
				 load.room_bytes - client->got_bytes, 0);

	if (got <= 0)
		return "the server hung up";
	client->got_bytes += (size_t)got;
	client->answer[client->got_bytes] = '\0';

	const char *end = client->head_bytes ? NULL : strstr(client->answer, "\r\n\r\n");
	const char *length = end ? strstr(client->answer, length_header) : NULL;

	if (!end)
		return NULL;
	if (!length || strncmp(client->answer, "HTTP/1.1 200", strlen("HTTP/1.1 200")) != 0)
		return "the server refused a request";
	client->head_bytes = (size_t)(end + strlen("\r\n\r\n") - client->answer);
	client->size_bytes = client->head_bytes + strtoul(length + strlen(length_header), NULL, 10);
	return NULL;
}

static bool is_answered(const struct client *client)
{
	return client->size_bytes && client->got_bytes >= client->size_bytes;
}

static const char *ask_once(void)
{
	const char *problem = ask(load.clients);

	while (!problem && !is_answered(load.clients))
		problem = receive(load.clients);
	return problem;
}

/* Each client asks again as soon as it is answered. */
static const char *ask_many(void)
{
	struct epoll_event events[BENCH_HTTP_CLIENTS];
	unsigned asked = 0, answered = 0;
	const char *problem = NULL;

	while (!problem && asked < load.client_count)
		problem = ask(&load.clients[asked++]);
	while (!problem && answered < load.requests_per_call) {
		const int ready = epoll_wait(load.epoll, events, BENCH_HTTP_CLIENTS, -1);

		for (int i = 0; !problem && i < ready; i++) {
			struct client *client = events[i].data.ptr;

			problem = receive(client);
			if (problem || !is_answered(client))
				continue;
			answered++;
			if (asked++ < load.requests_per_call)
				problem = ask(client);
		}
	}
	return problem;
}

static const char *work(const struct bench_call *call)
{
	if (call->count != load.count && !prepare(call->count))
		return "out of memory";
	return load.client_count == 1 ? ask_once() : ask_many();
}

static bool is_right_binary(const struct client *client, size_t stride)
{
	const size_t size_bytes = load.count * sizeof(float);
	float found;

	if (client->size_bytes - client->head_bytes < size_bytes)
		return false;
	for (size_t i = 0; i < load.count; i += stride) {
		memcpy(&found, client->answer + client->size_bytes - size_bytes + i * sizeof(found),
		       sizeof(found));
		if (found != -element(i))
			return false;
	}
	return true;
}

static bool is_right_json(const struct client *client, size_t count)
{
	char *at = strstr(client->answer, "\"data\":");

	at = at ? strchr(at, '[') : NULL;
	for (size_t i = 0; at && i < count; i++)
		if (strtof(at + 1, &at) != -element(i))
			return false;
	return at;
}

/* A long check would let the server fall asleep, so only a batch's first is of every element. */
static const char *check(const struct bench_call *call)
{
	const bool all = call->stride == 1;

	for (unsigned i = 0; i < load.client_count; i++)
		if (load.binary ? !is_right_binary(&load.clients[i], all ? 1 : load.count)
				: !is_right_json(&load.clients[i], all ? load.count : 1))
			return WRONG_ANSWER;
	return NULL;
}

static bool connect_client(struct client *client, int port)
{
	const struct sockaddr_in address = { AF_INET, htons((uint16_t)port),
					     .sin_addr = { htonl(INADDR_LOOPBACK) } };
	struct epoll_event event = { EPOLLIN, { .ptr = client } };

	client->fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	return client->fd >= 0 &&
	       !setsockopt(client->fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int)) &&
	       !connect(client->fd, (const struct sockaddr *)&address, sizeof(address)) &&
	       !epoll_ctl(load.epoll, EPOLL_CTL_ADD, client->fd, &event);
}

int bench_serve_http(int port, const char *kind)
{
	const bool bursts = strcmp(kind, "burst") == 0;

	load.binary = strcmp(kind, "binary") == 0;
	load.client_count = bursts ? BENCH_HTTP_CLIENTS : 1;
	load.requests_per_call = bursts ? BENCH_HTTP_BURST : 1;
	load.epoll = epoll_create1(EPOLL_CLOEXEC);
	for (unsigned i = 0; i < load.client_count; i++)
		if (!connect_client(&load.clients[i], port))
			return bench_give_up("cannot connect to the server");

	const int status = bench_serve(&(struct bench_server){ .work = work, .check = check });

	for (unsigned i = 0; i < load.client_count; i++)
		close(load.clients[i].fd);
	return status;
}
