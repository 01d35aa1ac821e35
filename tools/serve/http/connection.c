/* One connection's life: reading and writing as far as its socket allows, and its time limits. */
#include "tools/serve/http/connection.h"

#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"

enum {
	STEPS_PER_TURN = 16,
	KEPT_OUTPUT_BYTES = 16 << 10,
};

void http_wake(struct http_connection *connection)
{
	if (rota_list_empty(&connection->turn))
		rota_list_append(&connection->server->due, &connection->turn);
	connection->server->has_work = true;
}

static void socket_ready(struct rota_watch *watch, uint32_t events)
{
	struct http_connection *connection =
		rota_container_of(watch, struct http_connection, watch);

	connection->hung_up |= !!(events & (POLLRDHUP | POLLHUP | POLLERR));
	connection->readable |= (events & POLLIN) || connection->hung_up;
	connection->writable |= (events & POLLOUT) || connection->hung_up;
	http_wake(connection);
}

static void timer_expired(struct rota_timer *timer)
{
	struct http_connection *connection =
		rota_container_of(timer, struct http_connection, timer);

	connection->timed_out = true;
	http_wake(connection);
}

static void move_to(struct http_connection *connection, struct rota_list *list)
{
	rota_list_remove(&connection->place);
	rota_list_append(list, &connection->place);
}

void http_adopt(struct http_server *server, int fd)
{
	struct http_connection *connection = malloc(sizeof(*connection));

	if (!connection) {
		close(fd);
		return;
	}
	memset(connection, 0, offsetof(struct http_connection, input));
	connection->server = server;
	connection->watch = (struct rota_watch){
		.fd = fd, .events = POLLIN | POLLOUT, .edge = true, .ready = socket_ready
	};
	connection->timer.expired = timer_expired;
	connection->readable = true;
	connection->writable = true;
	connection->broken = rota_reactor_watch(server->reactor, &connection->watch, NULL);
	rota_list_append(&server->busy, &connection->place);
	rota_list_init(&connection->turn);
	server->connection_count++;
	http_expect_request(connection);
	http_wake(connection);
}

void http_attach(struct http_connection *connection, struct http_exchange *exchange)
{
	connection->exchange = exchange;
	exchange->connection = connection;
}

static void end_exchange(struct http_connection *connection)
{
	struct http_exchange *exchange = connection->exchange;

	if (!exchange)
		return;
	connection->exchange = NULL;
	exchange->connection = NULL;
	exchange->events->ended(exchange);
}

static void stop_timing(struct http_connection *connection)
{
	if (connection->is_timed)
		rota_reactor_cancel_timer(connection->server->reactor, &connection->timer);
	connection->is_timed = false;
	connection->timed_out = false;
}

void http_disconnect(struct http_connection *connection)
{
	struct http_server *server = connection->server;

	end_exchange(connection);
	stop_timing(connection);
	rota_reactor_unwatch(server->reactor, &connection->watch);
	close(connection->watch.fd);
	rota_list_remove(&connection->place);
	rota_list_remove(&connection->turn);
	http_clear_output(&connection->output, 0);
	server->connection_count--;
	free(connection);
}

void http_abandon(struct http_connection *connection, int status, const char *format, ...)
{
	struct http_request *request = &connection->request;
	char message[ROTA_MESSAGE_BYTES];
	va_list arguments;

	request->is_last = true;
	request->reading = READING_JUNK;
	if (request->writing == WRITING_REST && !http_has_output(connection))
		shutdown(connection->watch.fd, SHUT_WR);
	if (request->writing != WRITING_NOTHING)
		return;
	end_exchange(connection);
	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	http_refuse(connection, status, "%s", message);
}

/* A short read has emptied the socket, and more data will make a new edge. A hang-up will not. */
static size_t receive(struct http_connection *connection, void *data, size_t room_bytes)
{
	ssize_t got = recv(connection->watch.fd, data, room_bytes, 0);

	if (got < (ssize_t)room_bytes)
		connection->readable = got > 0 && connection->hung_up;
	connection->broken |= got == 0 || (got < 0 && errno != EAGAIN);
	return got > 0 ? (size_t)got : 0;
}

/* Empty unless the exchange has a place for more than the input could hold. */
static struct iovec room_in_exchange(struct http_connection *connection)
{
	const struct http_request *request = &connection->request;
	struct http_exchange *exchange = connection->exchange;

	if (request->reading != READING_BODY || request->writing != WRITING_NOTHING ||
	    request->head.body_bytes == HTTP_UNKNOWN_SIZE || !exchange->events->room)
		return (struct iovec){ 0 };

	struct iovec room = exchange->events->room(exchange);

	room.iov_len =
		ROTA_LESSER(room.iov_len, request->head.body_bytes - request->body_bytes_read);
	return room.iov_len > sizeof(connection->input) ? room : (struct iovec){ 0 };
}

static void read_socket(struct http_connection *connection)
{
	const struct iovec room = room_in_exchange(connection);

	if (room.iov_len) {
		http_parse(connection, room.iov_base,
			   receive(connection, room.iov_base, room.iov_len));
		return;
	}
	if (connection->request.reading != READING_HEAD)
		connection->parsed_bytes = connection->input_bytes = 0;
	connection->input_bytes += receive(connection, connection->input + connection->input_bytes,
					   sizeof(connection->input) - connection->input_bytes);
}

static bool read_request(struct http_connection *connection)
{
	const enum http_reading reading = connection->request.reading;
	const size_t unparsed_bytes = connection->input_bytes - connection->parsed_bytes;

	if (reading == READING_DONE)
		return false;
	if (unparsed_bytes && reading != READING_JUNK)
		connection->parsed_bytes += http_parse(
			connection, connection->input + connection->parsed_bytes, unparsed_bytes);
	else if (reading == READING_HEAD && connection->input_bytes == sizeof(connection->input))
		http_abandon(connection, 431, "the request's line and headers are over %d bytes",
			     HTTP_MAX_HEAD_BYTES);
	else if (connection->readable)
		read_socket(connection);
	else
		return false;
	return true;
}

static void begin_next_request(struct http_connection *connection)
{
	connection->input_bytes -= connection->parsed_bytes;
	memmove(connection->input, connection->input + connection->parsed_bytes,
		connection->input_bytes);
	connection->parsed_bytes = 0;
	stop_timing(connection);
	http_expect_request(connection);
}

static void response_sent(struct http_connection *connection)
{
	struct http_request *request = &connection->request;

	end_exchange(connection);
	http_clear_output(&connection->output, KEPT_OUTPUT_BYTES);
	if (!request->is_last)
		return;
	if (request->reading == READING_DONE && !connection->readable &&
	    connection->parsed_bytes == connection->input_bytes) {
		connection->broken = true;
		return;
	}
	shutdown(connection->watch.fd, SHUT_WR);
	request->reading = READING_JUNK;
}

static void write_response(struct http_connection *connection)
{
	http_send(connection);
	if (http_has_output(connection))
		return;
	if (connection->request.writing == WRITING_REST)
		response_sent(connection);
	else if (connection->request.writing == WRITING_STREAM)
		connection->exchange->events->drained(connection->exchange);
}

/* Does one thing, or returns false. */
static bool step(struct http_connection *connection)
{
	const struct http_request *request = &connection->request;
	const bool has_output = http_has_output(connection);

	if (connection->broken)
		return false;
	if (has_output && connection->writable)
		write_response(connection);
	else if (!has_output && request->writing == WRITING_REST &&
		 request->reading == READING_DONE)
		begin_next_request(connection);
	else
		return read_request(connection);
	return true;
}

static bool is_idle(const struct http_connection *connection)
{
	return connection->request.reading == READING_HEAD && !connection->request.has_begun &&
	       connection->parsed_bytes == connection->input_bytes;
}

/* Whether it is the client that holds things up, and not the handler. */
static bool awaits_client(const struct http_connection *connection)
{
	return http_has_output(connection) ||
	       (connection->request.reading != READING_DONE && !is_idle(connection));
}

static void keep_time(struct http_connection *connection)
{
	const struct http_server *server = connection->server;

	if (!awaits_client(connection) || connection->moved_bytes >= HTTP_PROGRESS_BYTES)
		stop_timing(connection);
	if (connection->timed_out) {
		stop_timing(connection);
		connection->broken |= connection->request.writing != WRITING_NOTHING;
		http_abandon(connection, 408, "the request has stalled for %g s",
			     (double)server->limits->client_timeout_ns / ROTA_SECOND);
	}
	if (connection->is_timed)
		return;
	connection->moved_bytes = 0;
	connection->is_timed = awaits_client(connection);
	if (connection->is_timed &&
	    rota_reactor_set_timer(server->reactor, &connection->timer,
				   rota_deadline_after(server->limits->client_timeout_ns), NULL))
		connection->broken = true;
}

static bool is_over(const struct http_connection *connection)
{
	const struct http_request *request = &connection->request;

	if (is_idle(connection) && connection->server->draining && !connection->readable)
		return true;
	return connection->broken || (connection->hung_up && request->reading == READING_DONE &&
				      request->writing != WRITING_REST);
}

void http_take_turn(struct http_connection *connection)
{
	struct http_server *server = connection->server;
	unsigned steps = 0;

	while (steps < STEPS_PER_TURN && step(connection))
		steps++;
	rota_list_remove(&connection->turn);
	keep_time(connection);
	if (is_over(connection)) {
		http_disconnect(connection);
		return;
	}
	if (steps == STEPS_PER_TURN)
		http_wake(connection);
	if (is_idle(connection))
		connection->idle_since_ns = rota_now_ns();
	move_to(connection, is_idle(connection) ? &server->idle : &server->busy);
}
