/* Accepting connections, and giving them their turns. */
#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "tools/serve/http/connection.h"

/* A connection that was used more lately is likely to have a request on its way. */
#define EVICTABLE_AFTER_NS ROTA_SECOND
#define OUT_OF_FILES_PAUSE_NS (100 * ROTA_MS)

enum {
	ACCEPTS_PER_TURN = 64,
	BACKLOG = 4096,
};

static struct http_connection *connection_at(struct rota_list *place)
{
	return rota_container_of(place, struct http_connection, place);
}

static void note_callers(struct http_server *server)
{
	server->has_callers = true;
	server->has_work = true;
}

static void listener_ready(struct rota_watch *watch, uint32_t events)
{
	(void)events;
	note_callers(rota_container_of(watch, struct http_server, listener));
}

static void pause_ended(struct rota_timer *timer)
{
	note_callers(rota_container_of(timer, struct http_server, listen_again));
}

int http_open(struct http_server *server, struct rota_error *err)
{
	server->listener = (struct rota_watch){
		.fd = -1, .events = POLLIN, .edge = true, .ready = listener_ready
	};
	server->listen_again.expired = pause_ended;
	rota_list_init(&server->idle);
	rota_list_init(&server->busy);
	rota_list_init(&server->due);
	server->text_stream = http_open_text_stream(server);
	return server->text_stream ? ROTA_OK : rota_fail_memory(err);
}

int http_listen(struct http_server *server, int fd, struct rota_error *err)
{
	server->listener.fd = fd;
	if (listen(fd, BACKLOG))
		return rota_fail_errno(err, errno, "cannot listen at %s", http_address_of(fd).text);
	return rota_reactor_watch(server->reactor, &server->listener, err);
}

static bool make_room(struct http_server *server)
{
	if (server->connection_count < server->limits->connections)
		return true;
	if (rota_list_empty(&server->idle))
		return false;

	struct http_connection *oldest = connection_at(server->idle.next);

	if (oldest->readable || rota_now_ns() - oldest->idle_since_ns < EVICTABLE_AFTER_NS)
		return false;
	http_disconnect(oldest);
	return true;
}

static void turn_away(int fd)
{
	static const char refusal[] =
		"HTTP/1.1 503 Service Unavailable\r\n" HTTP_JSON "Connection: close\r\n"
		"Retry-After: 1\r\nContent-Length: 47\r\n\r\n"
		"{\"error\": \"the server has all its connections\"}";

	send(fd, refusal, sizeof(refusal) - 1, MSG_NOSIGNAL);
	recv(fd, NULL, HTTP_MAX_HEAD_BYTES, MSG_TRUNC); /* or closing would reset it */
	close(fd);
}

static void accept_callers(struct http_server *server, unsigned most)
{
	while (server->has_callers && most--) {
		int fd = accept4(server->listener.fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

		if (fd >= 0 && make_room(server)) {
			http_adopt(server, fd);
		} else if (fd >= 0) {
			turn_away(fd);
		} else if (errno != ECONNABORTED) {
			server->has_callers = false;
			if (errno != EAGAIN)
				rota_reactor_set_timer(server->reactor, &server->listen_again,
						       rota_deadline_after(OUT_OF_FILES_PAUSE_NS),
						       NULL);
		}
	}
}

unsigned http_run(struct http_server *server)
{
	struct rota_list end_of_round;
	unsigned turns = 0;

	accept_callers(server, ACCEPTS_PER_TURN);
	rota_list_append(&server->due, &end_of_round);
	for (; server->due.next != &end_of_round; turns++)
		http_take_turn(rota_container_of(server->due.next, struct http_connection, turn));
	rota_list_remove(&end_of_round);
	server->has_work = server->has_callers || !rota_list_empty(&server->due);
	return turns;
}

static void stop_listening(struct http_server *server)
{
	if (server->listener.fd < 0)
		return;
	rota_reactor_cancel_timer(server->reactor, &server->listen_again);
	rota_reactor_unwatch(server->reactor, &server->listener);
	close(server->listener.fd);
	server->listener.fd = -1;
	server->has_callers = false;
}

/* Requests that have reached the kernel are answered too, so each socket gets a last look. */
void http_drain(struct http_server *server)
{
	server->draining = true;
	server->has_callers = server->listener.fd >= 0;
	accept_callers(server, BACKLOG);
	stop_listening(server);
	rota_list_for_each(place, &server->idle) {
		connection_at(place)->readable = true;
		http_wake(connection_at(place));
	}
}

void http_close(struct http_server *server)
{
	if (!server->text_stream)
		return;
	stop_listening(server);
	rota_list_for_each(place, &server->idle)
		http_disconnect(connection_at(place));
	rota_list_for_each(place, &server->busy)
		http_disconnect(connection_at(place));
	fclose(server->text_stream);
}
