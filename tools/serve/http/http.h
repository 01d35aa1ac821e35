/*
 * An HTTP/1.1 server on a reactor, with llhttp as its parser. It knows nothing of graphs.
 *
 * The reactor's callbacks only note what is due. All else, and every event below, happens inside
 * http_run(), so a handler may use whatever else shares the reactor. A connection has one exchange
 * at a time, and its socket is watched once, by edges, for as long as it lives.
 */
#ifndef ROTA_TOOLS_SERVE_HTTP_HTTP_H
#define ROTA_TOOLS_SERVE_HTTP_HTTP_H

#include <stdio.h>
#include <sys/uio.h>

#include "base/array.h"
#include "base/error.h"
#include "base/list.h"
#include "reactor/reactor.h"

#define HTTP_UNKNOWN_SIZE UINT64_MAX
#define HTTP_JSON "Content-Type: application/json\r\n"

enum {
	HTTP_MAX_HEAD_BYTES = 16 << 10,
	HTTP_PROGRESS_BYTES = 64 << 10, /* that earn a client another timeout */
	HTTP_BACKLOG_BYTES = 64 << 10,	/* of a stream, past which it should pause */
};

struct http_connection;

typedef ROTA_ARRAY(char) http_bytes;

/* Its strings last until the handler returns. Those of absent headers are NULL. */
struct http_head {
	enum http_method {
		HTTP_METHOD_OTHER,
		HTTP_METHOD_GET,
		HTTP_METHOD_POST
	} method;
	char *target;
	uint64_t body_bytes; /* HTTP_UNKNOWN_SIZE if it is chunked */
	const char *content_encoding;
	const char *inference_header_length;
};

/* What a handler attaches to a request that it does not answer at once. */
struct http_exchange {
	const struct http_events *events;
	struct http_connection *connection; /* NULL from the last event on */
};

/* None of the first three comes once the response has begun. */
struct http_events {
	/* Optional: where the body's next bytes belong, so that they can be received there. */
	struct iovec (*room)(struct http_exchange *exchange);
	void (*body)(struct http_exchange *exchange, const char *data, size_t size_bytes);
	void (*body_ended)(struct http_exchange *exchange);
	/* All of a stream so far has been sent. */
	void (*drained)(struct http_exchange *exchange);
	/* The last event: the response has been sent, or never will be. */
	void (*ended)(struct http_exchange *exchange);
};

struct http_limits {
	uint64_t body_bytes;
	uint64_t connections;
	int64_t client_timeout_ns;
};

/* The owner zeroes it, and sets the first three. */
struct http_server {
	struct rota_reactor *reactor;
	const struct http_limits *limits;
	/* Responds, or calls http_attach(). */
	void (*handle)(struct http_server *server, struct http_connection *connection,
		       const struct http_head *head);

	bool has_work; /* for http_run() */
	bool draining;
	bool has_callers;
	unsigned connection_count;
	struct rota_watch listener;
	struct rota_timer listen_again;
	struct rota_list idle; /* connections, the longest idle first */
	struct rota_list busy;
	struct rota_list due;
	FILE *text_stream;
	http_bytes *text; /* where that goes */
	bool text_lost;
};

struct http_address {
	char text[128];
};

/* address.c */

/* Binds "ADDRESS:PORT", ":PORT" or "PORT". The address is 127.0.0.1 unless it is given. */
int http_bind(const char *address, int *fd, struct rota_error *err);
struct http_address http_address_of(int fd);

/* server.c */

int http_open(struct http_server *server, struct rota_error *err);

/* Both take over @fd, even on failure: a socket from http_bind(), and one that is connected. */
int http_listen(struct http_server *server, int fd, struct rota_error *err);
void http_adopt(struct http_server *server, int fd);

/* Gives each connection that is due one turn, and returns how many were. */
unsigned http_run(struct http_server *server);

/* Stops listening. Each connection closes once it has answered what it has been asked. */
void http_drain(struct http_server *server);

/* Ends every exchange. The server may never have been opened. */
void http_close(struct http_server *server);

/* connection.c */

void http_attach(struct http_connection *connection, struct http_exchange *exchange);

/* response.c. @headers are whole lines, and never hold a user's text. */

/* Where to print a response's body or a stream's next part, just before sending it. */
FILE *http_text(struct http_connection *connection);
size_t http_text_bytes(struct http_connection *connection);

/* Adds to the body, after the text. @data must last until the exchange ends. */
void http_lend(struct http_connection *connection, void *data, size_t size_bytes);

void http_respond(struct http_connection *connection, int status, const char *headers);

/* {"error": "..."} */
void http_print_error(FILE *stream, const char *message);
ROTA_PRINTF(3, 4)
void http_refuse(struct http_connection *connection, int status, const char *format, ...);

/* Sends the text, after a head if it is the first. False if the stream should now pause. */
bool http_stream(struct http_connection *connection, const char *headers);
void http_end_stream(struct http_connection *connection);

#endif
