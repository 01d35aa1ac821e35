/* What the HTTP server's files share. */
#ifndef ROTA_TOOLS_SERVE_HTTP_CONNECTION_H
#define ROTA_TOOLS_SERVE_HTTP_CONNECTION_H

#include <llhttp.h>

#include "tools/serve/http/http.h"

enum http_reading {
	READING_HEAD,
	READING_BODY,
	READING_DONE, /* what follows waits until the response has been sent */
	READING_JUNK, /* closing with input unread would reset it, and lose the response */
};

enum http_writing {
	WRITING_NOTHING,
	WRITING_STREAM,
	WRITING_REST, /* all of the response is queued */
};

/* Of the input, which does not move while a head is read. */
struct http_span {
	char *start;
	size_t size_bytes;
};

/* Zeroed for each request. */
struct http_request {
	enum http_reading reading;
	enum http_writing writing;
	struct http_head head;
	struct http_span target, name, value;
	uint64_t body_bytes_read; /* with the framing of any chunks */
	bool has_begun; /* with more than the blank lines that some clients leave after a body */
	bool expects_continue;
	bool omits_body; /* of its response, since its method is HEAD */
	bool is_last;
};

struct http_output {
	http_bytes queue; /* heads and chunks, which go first */
	size_t queue_sent;
	http_bytes text;
	ROTA_ARRAY(struct iovec) parts; /* the text, then what is lent */
	size_t parts_sent;
};

struct http_connection {
	struct http_server *server;
	struct rota_list place; /* in the server's idle or busy list */
	struct rota_list turn;	/* in its due list */
	struct rota_watch watch;
	struct rota_timer timer;
	int64_t idle_since_ns;
	size_t moved_bytes; /* since the timer was set */
	bool is_timed;
	bool timed_out;
	bool readable;
	bool writable;
	bool hung_up;
	bool broken;
	llhttp_t parser;
	struct http_request request;
	struct http_exchange *exchange;
	struct http_output output;
	size_t parsed_bytes;
	size_t input_bytes;
	char input[HTTP_MAX_HEAD_BYTES];
};

/* connection.c */

void http_wake(struct http_connection *connection);

/* Both may free it. */
void http_take_turn(struct http_connection *connection);
void http_disconnect(struct http_connection *connection);

/* Ends the exchange, refuses the request unless it has been answered, and then closes. */
ROTA_PRINTF(3, 4)
void http_abandon(struct http_connection *connection, int status, const char *format, ...);

/* request.c */

void http_expect_request(struct http_connection *connection);

/* Returns how much of @data it used, which is all unless the request has ended. */
size_t http_parse(struct http_connection *connection, const char *data, size_t size_bytes);

/* response.c */

FILE *http_open_text_stream(struct http_server *server);
void http_send_continue(struct http_connection *connection);
bool http_has_output(const struct http_connection *connection);

/* One attempt to send what is queued. */
void http_send(struct http_connection *connection);

/* Keeps only buffers of up to @kept_bytes. */
void http_clear_output(struct http_output *output, size_t kept_bytes);

#endif
