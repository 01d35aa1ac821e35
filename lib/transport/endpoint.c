#include "transport/endpoint.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "transport/peers.h"

uint32_t rota_forks;

static void count_fork(void)
{
	rota_forks++;
}

static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, count_fork);
}

static struct rota_endpoint *owner_of(struct rota_store *store)
{
	return rota_container_of(store, struct rota_endpoint, store);
}

static void collect(struct rota_store *store)
{
	struct rota_endpoint *endpoint = owner_of(store);

	for (size_t i = 0; i < endpoint->links.count; i++)
		rota_link_collect(endpoint->links.items[i]);
}

static void close_if_open(int fd)
{
	if (fd >= 0)
		close(fd);
}

/* After a fork its thread has gone, perhaps with its lock, and its sockets are the parent's. */
static void forget_envoy(struct rota_endpoint *endpoint)
{
	endpoint->envoy = NULL;
	for (unsigned i = 0; i < ROTA_MAX_SEATS; i++)
		if (endpoint->by_seat[i])
			endpoint->by_seat[i]->span = NULL;
	for (size_t i = 0; i < endpoint->retired.count; i++)
		endpoint->retired.items[i]->span = NULL;
}

static void destroy(struct rota_store *store)
{
	struct rota_endpoint *endpoint = owner_of(store);
	struct rota_device *device = endpoint->device_memory.device;

	if (endpoint->envoy && rota_endpoint_is_inherited(endpoint))
		forget_envoy(endpoint);
	/* Only a client's is still open. A driver does not survive a fork. */
	if (device && !rota_endpoint_is_inherited(endpoint)) {
		rota_device_memory_close(endpoint);
		device->ops->close(device);
	}
	/* Closing would not be enough while a forked child has the socket too. */
	if (endpoint->owns_socket && !rota_endpoint_is_inherited(endpoint))
		shutdown(endpoint->socket.fd, SHUT_RDWR);
	for (unsigned i = 0; i < ROTA_MAX_SEATS; i++)
		if (endpoint->by_seat[i])
			rota_link_close(endpoint->by_seat[i]);
	for (size_t i = 0; i < endpoint->retired.count; i++)
		rota_link_close(endpoint->retired.items[i]);
	rota_envoy_close(endpoint->envoy);
	if (endpoint->owns_socket)
		close(endpoint->socket.fd);
	for (unsigned i = 0; i < endpoint->plan_count; i++)
		rota_segment_unmap_whole(endpoint->plans[i]);
	rota_segment_unmap_whole(endpoint->board);
	rota_segment_unmap(endpoint->publisher.bulletin, sizeof(struct rota_bulletin));
	rota_store_deinit(store);
	close_if_open(endpoint->self.memory_fd);
	close_if_open(endpoint->self.bell_fd);
	free(endpoint->links.items);
	free(endpoint->retired.items);
	free(endpoint);
}

void rota_endpoint_close(struct rota_endpoint *endpoint)
{
	if (!endpoint)
		return;
	rota_tracing_stop(&endpoint->tracing);
	rota_reactor_close(endpoint->reactor);
	if (rota_endpoint_is_inherited(endpoint))
		rota_endpoint_attend(endpoint);
	else if (endpoint->seat)
		atomic_store(&endpoint->seat->cpu_plus_one, 0);
	if (endpoint->envoy)
		rota_envoy_await_contact(endpoint->envoy);
	rota_store_abandon(&endpoint->store);
}

void rota_endpoint_fail(struct rota_endpoint *endpoint, const struct rota_error *error)
{
	if (!endpoint->failure.code)
		(void)rota_fail_as(&endpoint->failure, error);
}

void rota_endpoint_nudge(struct rota_endpoint *endpoint)
{
	rota_seat_draw_attention(endpoint->seat);
	rota_doorbell_fence();
	rota_doorbell_ring(&endpoint->seat->bell, endpoint->self.incarnation,
			   endpoint->self.bell_fd);
}

void rota_link_nudge(struct rota_link *link)
{
	rota_seat_draw_attention(link->seat);
	rota_doorbell_fence();
	rota_doorbell_ring(&link->seat->bell, link->peer.incarnation, link->peer.bell_fd);
}

void rota_endpoint_notify_hosts(const struct rota_endpoint *endpoint)
{
	if (endpoint->envoy)
		rota_control_send(endpoint->socket.fd,
				  &(struct rota_packet){ .kind = ROTA_PACKET_NOTICE }, NULL);
}

static int take_seat(struct rota_endpoint *endpoint, const struct rota_packet *packet,
		     const struct rota_fds *fds, struct rota_error *err)
{
	int rc = fds->count ? rota_board_map(fds->items[0], &endpoint->board, err)
			    : rota_control_fail(-EMFILE, err);

	if (rc)
		return rc;
	endpoint->self.seat = packet->seat;
	endpoint->self.incarnation = packet->incarnation;
	endpoint->seat = &endpoint->board->seats[packet->seat];
	for (; endpoint->plan_count < fds->count - 1; endpoint->plan_count++) {
		rc = rota_plan_map(fds->items[endpoint->plan_count + 1],
				   &endpoint->plans[endpoint->plan_count], err);
		if (rc)
			return rc;
	}
	rc = rota_bulletin_open(endpoint, err);
	return rc ? rc : rota_envoy_open(endpoint, err);
}

static void handle_packet(struct rota_endpoint *endpoint, const struct rota_packet *packet,
			  struct rota_fds *fds)
{
	struct rota_error err;

	if (packet->kind == ROTA_PACKET_FAILED) {
		rota_endpoint_fail(endpoint, &packet->error);
	} else if (packet->seat >= ROTA_MAX_SEATS) {
		(void)rota_control_fail(-EPROTO, &err);
		rota_endpoint_fail(endpoint, &err);
	} else if (packet->kind == ROTA_PACKET_WELCOME) {
		if (take_seat(endpoint, packet, fds, &err))
			rota_endpoint_fail(endpoint, &err);
	} else if (packet->kind == ROTA_PACKET_PEER) {
		rota_endpoint_add_peer(endpoint, packet, fds);
	} else if (packet->kind == ROTA_PACKET_WINDOW) {
		rota_device_memory_accept(endpoint, packet, fds);
	} else if (packet->kind == ROTA_PACKET_COMPLETE) {
		endpoint->complete = true;
	} else if (packet->kind == ROTA_PACKET_GONE && endpoint->by_seat[packet->seat]) {
		rota_endpoint_remove_peer(endpoint, endpoint->by_seat[packet->seat]);
	}
	rota_fds_close(fds);
}

/* Whether there was a packet by @deadline_ns. */
static bool read_packet(struct rota_endpoint *endpoint, int64_t deadline_ns)
{
	struct rota_packet packet;
	struct rota_fds fds;
	struct rota_error err;
	int rc = rota_control_await(endpoint->socket.fd, deadline_ns, &packet, &fds);

	if (rc == 0 || rc == -EMFILE) {
		handle_packet(endpoint, &packet, &fds);
		return true;
	}
	if (rc == -EAGAIN)
		return false;
	/* The supervisor says why the job is over before it goes. */
	if (!endpoint->board || rota_board_failure(endpoint->board, &err) == ROTA_OK)
		(void)rota_control_fail(rc, &err);
	rota_endpoint_fail(endpoint, &err);
	return false;
}

/* The parent goes on using the same shared memory, so the child must not write to it. */
static void disown(struct rota_endpoint *endpoint)
{
	rota_tracing_stop(&endpoint->tracing);
	rota_error_set(&endpoint->failure, ROTA_FAILED_PRECONDITION,
		       "this handle was opened before fork(); open another in the child");
	if (endpoint->envoy)
		forget_envoy(endpoint);
	while (endpoint->links.count)
		rota_endpoint_shut(endpoint, endpoint->links.items[0]);
}

static void read_packets(struct rota_endpoint *endpoint)
{
	struct rota_packet caught_up = { .kind = ROTA_PACKET_CAUGHT_UP };
	bool any = false;

	while (read_packet(endpoint, 0))
		any = true;
	/* If there is no room for it, another is still to be read, and that will do. */
	if (any && endpoint->self.seat >= endpoint->board->device_count)
		rota_control_send(endpoint->socket.fd, &caught_up, NULL);
}

void rota_endpoint_attend(struct rota_endpoint *endpoint)
{
	struct rota_error err;

	if (rota_endpoint_is_inherited(endpoint)) {
		disown(endpoint);
		return;
	}
	/* First, so that whatever happens from here on draws attention again. */
	endpoint->attention_seen =
		atomic_load_explicit(&endpoint->seat->attention, memory_order_acquire);
	read_packets(endpoint);
	rota_endpoint_follow_tracer(endpoint);
	if (rota_board_failure(endpoint->board, &err))
		rota_endpoint_fail(endpoint, &err);
	if (endpoint->events->attended)
		endpoint->events->attended(endpoint);
	rota_endpoint_sweep(endpoint);
}

void rota_endpoint_settle(struct rota_endpoint *endpoint)
{
	rota_store_tidy(&endpoint->store);
	collect(&endpoint->store);
	rota_endpoint_sweep(endpoint);
	for (size_t i = 0; i < endpoint->links.count; i++)
		rota_link_return_kept(endpoint->links.items[i]);
	rota_endpoint_publish_usage(endpoint);
}

void rota_endpoint_publish_usage(const struct rota_endpoint *endpoint)
{
	struct rota_usage *usage = &endpoint->seat->usage;
	size_t lent_bytes = 0;

	for (size_t i = 0; i < endpoint->retired.count; i++)
		lent_bytes += endpoint->retired.items[i]->loans.size_bytes;
	for (size_t i = 0; i < endpoint->links.count; i++)
		lent_bytes += endpoint->links.items[i]->loans.size_bytes;
	atomic_store_explicit(&usage->lent_bytes, lent_bytes, memory_order_relaxed);
	atomic_store_explicit(&usage->held_bytes,
			      endpoint->store.arena.heap.held_bytes +
				      endpoint->store.private_heap.held_bytes,
			      memory_order_relaxed);
	atomic_store_explicit(&usage->arena_bytes, endpoint->store.arena.heap.filled_bytes,
			      memory_order_relaxed);
}

/* It may run on a thread that holds no lock, and must not disturb a caller, so it only asks. */
static void socket_ready(struct rota_watch *watch, uint32_t events)
{
	(void)events;
	rota_seat_draw_attention(rota_container_of(watch, struct rota_endpoint, socket)->seat);
}

/* That a callback has run is what ends the sleep. */
static void bell_rang(struct rota_watch *watch, uint32_t events)
{
	(void)watch;
	(void)events;
}

static int say_hello(struct rota_endpoint *endpoint, uint32_t seat, struct rota_error *err)
{
	struct rota_packet hello = { .kind = ROTA_PACKET_HELLO, .seat = seat };
	const struct rota_fds fds = { 2, { endpoint->self.memory_fd, endpoint->self.bell_fd } };
	int rc = rota_control_send(endpoint->socket.fd, &hello, &fds);

	/* A supervisor that has hung up already may have left its reason to be read. */
	return rc && rc != -EPIPE && rc != -ECONNRESET ? rota_control_fail(rc, err) : ROTA_OK;
}

static int fail_late(const struct rota_endpoint *endpoint, struct rota_error *err)
{
	const struct rota_board *board = endpoint->board;

	for (unsigned i = 0; board && board->has_ranks && i < board->device_count; i++)
		if (!atomic_load(&board->seats[i].incarnation))
			return rota_fail(err, ROTA_DEADLINE_EXCEEDED, "%s has not joined in time",
					 rota_seat_text(board, i).text);
	return rota_fail(err, ROTA_DEADLINE_EXCEEDED,
			 "the job's supervisor has not answered in time");
}

static int join(struct rota_endpoint *endpoint, const struct rota_endpoint_config *config,
		struct rota_error *err)
{
	int rc = rota_reactor_open(config->reactor, &endpoint->reactor, err);

	if (!rc)
		rc = say_hello(endpoint, config->seat, err);
	if (rc)
		return rc;
	while (!endpoint->complete && !endpoint->failure.code)
		if (!read_packet(endpoint, config->deadline_ns) && !endpoint->failure.code)
			return fail_late(endpoint, err);
	if (endpoint->failure.code)
		return rota_fail_as(err, &endpoint->failure);
	rota_waiter_init(&endpoint->waiter);
	rota_endpoint_follow_tracer(endpoint);
	rc = rota_reactor_watch(endpoint->reactor, &endpoint->socket, err);
	return rc ? rc : rota_reactor_watch(endpoint->reactor, &endpoint->bell, err);
}

int rota_endpoint_open(const struct rota_endpoint_config *config, struct rota_endpoint **out,
		       struct rota_error *err)
{
	static const struct rota_store_hooks hooks = { .collect = collect, .destroy = destroy };
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct rota_endpoint *endpoint = calloc(1, sizeof(*endpoint));
	int rc;

	if (!endpoint) {
		if (!config->keeps_socket)
			close(config->socket);
		return rota_fail_memory(err);
	}
	pthread_once(&once, watch_forks);
	endpoint->forks_seen = rota_forks;
	endpoint->owns_socket = !config->keeps_socket;
	endpoint->events = config->events;
	endpoint->context = config->context;
	endpoint->self.memory_fd = rota_segment_create("rota-member");
	endpoint->self.bell_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	endpoint->socket = (struct rota_watch){
		.fd = config->socket, .events = POLLIN, .edge = true, .ready = socket_ready
	};
	endpoint->bell = (struct rota_watch){
		.fd = endpoint->self.bell_fd, .events = POLLIN, .edge = true, .ready = bell_rang
	};
	rota_store_init(&endpoint->store, endpoint->self.memory_fd, ROTA_ARENA_START, &hooks);
	if (endpoint->self.memory_fd < 0 || endpoint->self.bell_fd < 0)
		rc = rota_fail_errno(err, errno, "cannot make the descriptors to join a job with");
	else
		rc = join(endpoint, config, err);
	if (rc)
		rota_endpoint_close(endpoint);
	else
		*out = endpoint;
	return rc;
}
