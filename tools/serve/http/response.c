/* Queueing responses and streams, and sending them. Running out of memory ends the connection. */
#include <errno.h>
#include <stdarg.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "tools/float_text.h"
#include "tools/serve/http/connection.h"
#include "tools/tensor_json.h"

enum {
	PARTS_PER_SEND = 64
};

static bool append(http_bytes *bytes, const char *data, size_t size_bytes)
{
	if (!size_bytes || !rota_array_reserve(bytes, size_bytes))
		return !size_bytes;
	memcpy(bytes->items + bytes->count, data, size_bytes);
	bytes->count += size_bytes;
	return true;
}

static ssize_t write_text(void *cookie, const char *data, size_t size_bytes)
{
	struct http_server *server = cookie;

	server->text_lost |= !append(server->text, data, size_bytes);
	return (ssize_t)size_bytes;
}

FILE *http_open_text_stream(struct http_server *server)
{
	FILE *stream = fopencookie(server, "w", (cookie_io_functions_t){ .write = write_text });

	if (stream)
		__fsetlocking(stream, FSETLOCKING_BYCALLER);
	return stream;
}

FILE *http_text(struct http_connection *connection)
{
	connection->server->text = &connection->output.text;
	return connection->server->text_stream;
}

size_t http_text_bytes(struct http_connection *connection)
{
	struct http_server *server = connection->server;

	fflush(server->text_stream);
	connection->broken |= server->text_lost;
	server->text_lost = false;
	return connection->output.text.count;
}

static void add_part(struct http_connection *connection, void *data, size_t size_bytes)
{
	if (size_bytes)
		connection->broken |= !rota_array_push(&connection->output.parts,
						       ((struct iovec){ data, size_bytes }));
}

static void close_text(struct http_connection *connection)
{
	const size_t size_bytes = http_text_bytes(connection);

	if (!connection->output.parts.count)
		add_part(connection, connection->output.text.items, size_bytes);
}

void http_lend(struct http_connection *connection, void *data, size_t size_bytes)
{
	close_text(connection);
	add_part(connection, data, size_bytes);
}

static void queue(struct http_connection *connection, const char *text)
{
	connection->broken |= !append(&connection->output.queue, text, strlen(text));
}

static const char *status_text(int status)
{
	static const struct {
		int status;
		const char *text;
	} known[] = {
		{ 200, "200 OK\r\n" },
		{ 400, "400 Bad Request\r\n" },
		{ 403, "403 Forbidden\r\n" },
		{ 404, "404 Not Found\r\n" },
		{ 405, "405 Method Not Allowed\r\n" },
		{ 408, "408 Request Timeout\r\n" },
		{ 413, "413 Content Too Large\r\n" },
		{ 415, "415 Unsupported Media Type\r\n" },
		{ 429, "429 Too Many Requests\r\nRetry-After: 1\r\n" },
		{ 431, "431 Request Header Fields Too Large\r\n" },
		{ 501, "501 Not Implemented\r\n" },
		{ 503, "503 Service Unavailable\r\nRetry-After: 1\r\n" },
		{ 504, "504 Gateway Timeout\r\n" },
		{ 505, "505 HTTP Version Not Supported\r\n" },
	};

	for (size_t i = 0; i < ROTA_COUNT(known); i++)
		if (known[i].status == status)
			return known[i].text;
	return "500 Internal Server Error\r\n";
}

static bool is_http_1_0(const struct http_connection *connection)
{
	return connection->parser.http_minor == 0;
}

static void queue_head(struct http_connection *connection, int status, const char *headers)
{
	struct http_request *request = &connection->request;

	/* A client that was not told to continue may send its body, or may not. */
	request->is_last |= connection->server->draining ||
			    (request->expects_continue && request->reading != READING_DONE);
	queue(connection, "HTTP/1.1 ");
	queue(connection, status_text(status));
	queue(connection, headers);
	if (request->is_last)
		queue(connection, "Connection: close\r\n");
	else if (is_http_1_0(connection))
		queue(connection, "Connection: keep-alive\r\n");
}

void http_send_continue(struct http_connection *connection)
{
	connection->request.expects_continue = false;
	if (!is_http_1_0(connection))
		queue(connection, "HTTP/1.1 100 Continue\r\n\r\n");
}

void http_respond(struct http_connection *connection, int status, const char *headers)
{
	struct http_output *output = &connection->output;
	char length[ROTA_NUMBER_TEXT_BYTES];
	size_t size_bytes = 0;

	close_text(connection);
	for (size_t i = 0; i < output->parts.count; i++)
		size_bytes += output->parts.items[i].iov_len;
	if (connection->request.omits_body)
		output->parts.count = 0;
	stpcpy(rota_unsigned_text(length, size_bytes), "\r\n\r\n");
	queue_head(connection, status, headers);
	queue(connection, "Content-Length: ");
	queue(connection, length);
	connection->request.writing = WRITING_REST;
	http_wake(connection);
}

void http_print_error(FILE *stream, const char *message)
{
	fputs("{\"error\": ", stream);
	rota_json_print_string(stream, message, strlen(message));
	putc('}', stream);
}

void http_refuse(struct http_connection *connection, int status, const char *format, ...)
{
	char message[ROTA_MESSAGE_BYTES];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	http_print_error(http_text(connection), message);
	http_respond(connection, status, HTTP_JSON);
}

/* HTTP/1.0 has no chunks, so there a stream ends with its connection. */
static void queue_framing(struct http_connection *connection, const char *text)
{
	if (!is_http_1_0(connection))
		queue(connection, text);
}

bool http_stream(struct http_connection *connection, const char *headers)
{
	struct http_output *output = &connection->output;
	const size_t size_bytes = http_text_bytes(connection);
	char length[ROTA_NUMBER_TEXT_BYTES];

	if (connection->request.writing == WRITING_NOTHING) {
		connection->request.is_last |= is_http_1_0(connection);
		connection->request.writing = WRITING_STREAM;
		queue_head(connection, 200, headers);
		queue_framing(connection, "Transfer-Encoding: chunked\r\n");
		queue(connection, "\r\n");
	}
	if (size_bytes) {
		snprintf(length, sizeof(length), "%zx\r\n", size_bytes);
		queue_framing(connection, length);
		connection->broken |= !append(&output->queue, output->text.items, size_bytes);
		queue_framing(connection, "\r\n");
		output->text.count = 0;
	}
	http_wake(connection);
	return output->queue.count < HTTP_BACKLOG_BYTES && !connection->broken;
}

/* A blank line, which is no event, leaves something to be sent even where there are no chunks. */
void http_end_stream(struct http_connection *connection)
{
	queue(connection, is_http_1_0(connection) ? "\n" : "0\r\n\r\n");
	connection->request.writing = WRITING_REST;
	http_wake(connection);
}

bool http_has_output(const struct http_connection *connection)
{
	const struct http_output *output = &connection->output;

	return output->queue.count || output->parts_sent < output->parts.count;
}

static void note_sent(struct http_output *output, size_t size_bytes)
{
	const size_t of_queue = ROTA_LESSER(size_bytes, output->queue.count - output->queue_sent);

	output->queue_sent += of_queue;
	if (output->queue_sent == output->queue.count)
		output->queue_sent = output->queue.count = 0;
	for (size_bytes -= of_queue; size_bytes;) {
		struct iovec *part = &output->parts.items[output->parts_sent];
		const size_t of_part = ROTA_LESSER(size_bytes, part->iov_len);

		*part = (struct iovec){ (char *)part->iov_base + of_part, part->iov_len - of_part };
		output->parts_sent += !part->iov_len;
		size_bytes -= of_part;
	}
}

void http_send(struct http_connection *connection)
{
	struct http_output *output = &connection->output;
	struct iovec parts[PARTS_PER_SEND];
	struct msghdr message = { .msg_iov = parts, .msg_iovlen = 1 };

	parts[0] = (struct iovec){ output->queue.items + output->queue_sent,
				   output->queue.count - output->queue_sent };
	for (size_t i = output->parts_sent;
	     i < output->parts.count && message.msg_iovlen < PARTS_PER_SEND; i++)
		parts[message.msg_iovlen++] = output->parts.items[i];

	const ssize_t sent = sendmsg(connection->watch.fd, &message, MSG_NOSIGNAL);

	if (sent < 0) {
		connection->writable = false;
		connection->broken |= errno != EAGAIN;
		return;
	}
	connection->moved_bytes += (size_t)sent;
	note_sent(output, (size_t)sent);
}

static void clear(http_bytes *bytes, size_t kept_bytes)
{
	bytes->count = 0;
	if (bytes->capacity <= kept_bytes)
		return;
	free(bytes->items);
	*bytes = (http_bytes){ 0 };
}

void http_clear_output(struct http_output *output, size_t kept_bytes)
{
	clear(&output->queue, kept_bytes);
	clear(&output->text, kept_bytes);
	output->parts.count = output->parts_sent = 0;
	if (kept_bytes)
		return;
	free(output->parts.items);
	output->parts = (__typeof__(output->parts)){ 0 };
}
