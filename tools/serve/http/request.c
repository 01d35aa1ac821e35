/* Turning what llhttp finds into a head and a body for the handler. */
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "tools/serve/http/connection.h"

static struct http_request *request_of(const llhttp_t *parser)
{
	return &((struct http_connection *)parser->data)->request;
}

static int on_begin(llhttp_t *parser)
{
	request_of(parser)->has_begun = true;
	return HPE_OK;
}

/* A head's pieces come in order, and lie side by side in the connection's own input. */
static int extend(struct http_span *span, const char *at, size_t size_bytes)
{
	if (!span->start)
		span->start = (char *)at;
	span->size_bytes = (size_t)(at + size_bytes - span->start);
	return HPE_OK;
}

static int on_target(llhttp_t *parser, const char *at, size_t size_bytes)
{
	return extend(&request_of(parser)->target, at, size_bytes);
}

static int on_name(llhttp_t *parser, const char *at, size_t size_bytes)
{
	struct http_request *request = request_of(parser);

	return request->reading == READING_HEAD ? extend(&request->name, at, size_bytes) : HPE_OK;
}

static int on_value(llhttp_t *parser, const char *at, size_t size_bytes)
{
	struct http_request *request = request_of(parser);

	return request->reading == READING_HEAD ? extend(&request->value, at, size_bytes) : HPE_OK;
}

/* Overwrites the byte after it, which the parser has passed. */
static char *text_of(struct http_span span)
{
	static char empty[1];

	while (span.size_bytes && strchr(" \t", span.start[span.size_bytes - 1]))
		span.size_bytes--;
	if (!span.size_bytes)
		return empty;
	span.start[span.size_bytes] = '\0';
	return span.start;
}

static bool span_is(struct http_span span, const char *text)
{
	return span.size_bytes == strlen(text) && !strncasecmp(span.start, text, span.size_bytes);
}

static int on_header(llhttp_t *parser)
{
	struct http_request *request = request_of(parser);

	if (span_is(request->name, "Inference-Header-Content-Length"))
		request->head.inference_header_length = text_of(request->value);
	else if (span_is(request->name, "Content-Encoding"))
		request->head.content_encoding = text_of(request->value);
	else if (span_is(request->name, "Expect"))
		request->expects_continue = !strcasecmp(text_of(request->value), "100-continue");
	request->name = request->value = (struct http_span){ 0 };
	return HPE_OK;
}

/* It pauses, so that every byte of the body is counted as one. */
static int on_head(llhttp_t *parser)
{
	parser->upgrade = 0; /* an offer of HTTP/2 is declined by ignoring it */
	request_of(parser)->reading = READING_BODY;
	return HPE_PAUSED;
}

static struct http_exchange *listening_exchange(const struct http_connection *connection)
{
	return connection->request.writing == WRITING_NOTHING ? connection->exchange : NULL;
}

static int on_body(llhttp_t *parser, const char *at, size_t size_bytes)
{
	struct http_connection *connection = parser->data;
	struct http_exchange *exchange = listening_exchange(connection);

	connection->moved_bytes += size_bytes;
	if (exchange && size_bytes)
		exchange->events->body(exchange, at, size_bytes);
	return HPE_OK;
}

static int on_end(llhttp_t *parser)
{
	request_of(parser)->reading = READING_DONE;
	return HPE_PAUSED;
}

void http_expect_request(struct http_connection *connection)
{
	static const llhttp_settings_t settings = {
		.on_message_begin = on_begin,
		.on_url = on_target,
		.on_header_field = on_name,
		.on_header_value = on_value,
		.on_header_value_complete = on_header,
		.on_headers_complete = on_head,
		.on_body = on_body,
		.on_message_complete = on_end,
	};

	connection->request = (struct http_request){ 0 };
	llhttp_init(&connection->parser, HTTP_REQUEST, &settings);
	connection->parser.data = connection;
}

static void refuse_size(struct http_connection *connection)
{
	http_abandon(connection, 413,
		     "the request's body is over %" PRIu64 " bytes; see --max-body",
		     connection->server->limits->body_bytes);
}

/* A client that takes this server for a proxy names the scheme and the host too. */
static char *path_of(char *target)
{
	char *host = *target == '/' ? NULL : strstr(target, "://");

	return host ? strchrnul(host + strlen("://"), '/') : target;
}

static void hand_over(struct http_connection *connection)
{
	struct http_server *server = connection->server;
	struct http_request *request = &connection->request;
	struct http_head *head = &request->head;
	const llhttp_t *parser = &connection->parser;

	request->omits_body = parser->method == HTTP_HEAD;
	request->is_last = !llhttp_should_keep_alive(parser);
	head->method = parser->method == HTTP_POST			   ? HTTP_METHOD_POST
		       : parser->method == HTTP_GET || request->omits_body ? HTTP_METHOD_GET
									   : HTTP_METHOD_OTHER;
	head->target = path_of(text_of(request->target));
	head->body_bytes = parser->flags & F_CHUNKED ? HTTP_UNKNOWN_SIZE : parser->content_length;
	if (parser->http_major != 1)
		http_abandon(connection, 505, "this server speaks HTTP/1.1, and not gRPC");
	else if (parser->content_length > server->limits->body_bytes)
		refuse_size(connection);
	else
		server->handle(server, connection, head);
	if (request->expects_continue && request->writing == WRITING_NOTHING)
		http_send_continue(connection);
}

static size_t run_parser(struct http_connection *connection, const char *data, size_t size_bytes)
{
	llhttp_t *parser = &connection->parser;
	const llhttp_errno_t result = llhttp_execute(parser, data, size_bytes);

	if (result == HPE_PAUSED) {
		size_bytes = (size_t)(llhttp_get_error_pos(parser) - data);
		llhttp_resume(parser);
	} else if (result != HPE_OK) {
		http_abandon(connection, 400, "the request is not HTTP/1.1: %s",
			     llhttp_get_error_reason(parser));
	}
	return size_bytes;
}

size_t http_parse(struct http_connection *connection, const char *data, size_t size_bytes)
{
	struct http_request *request = &connection->request;
	size_t head_bytes = 0;

	if (request->reading == READING_HEAD) {
		head_bytes = run_parser(connection, data, size_bytes);
		if (request->reading == READING_BODY)
			hand_over(connection);
	}
	if (request->reading != READING_BODY)
		return head_bytes;

	const size_t body_bytes =
		run_parser(connection, data + head_bytes, size_bytes - head_bytes);

	request->body_bytes_read += body_bytes;
	if (request->body_bytes_read > connection->server->limits->body_bytes)
		refuse_size(connection);
	else if (request->reading == READING_DONE && listening_exchange(connection))
		connection->exchange->events->body_ended(connection->exchange);
	return head_bytes + body_bytes;
}
