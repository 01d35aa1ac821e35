/* An endpoint's links, from a peer's introduction until nothing is borrowed from it any more. */
#include "transport/peers.h"

#include <errno.h>

#include "transport/disposal.h"

void rota_endpoint_shut(struct rota_endpoint *endpoint, struct rota_link *link)
{
	link->shut = true;
	if (link->span)
		rota_span_shut(link->span);
	for (size_t i = 0; i < endpoint->links.count; i++)
		if (endpoint->links.items[i] == link)
			endpoint->links.items[i] = endpoint->links.items[--endpoint->links.count];
}

static void blame_seat(struct rota_endpoint *endpoint, uint32_t seat, uint32_t incarnation,
		       const struct rota_error *error)
{
	struct rota_error blame;

	rota_error_set(&blame, (int)error->code, "%s, on its link to %s: %s",
		       rota_seat_text(endpoint->board, endpoint->self.seat).text,
		       rota_seat_text(endpoint->board, seat).text, error->message);
	if (seat < endpoint->board->device_count ||
	    rota_control_send_error(endpoint->socket.fd, seat, incarnation, &blame))
		rota_endpoint_fail(endpoint, &blame);
}

void rota_endpoint_blame(struct rota_endpoint *endpoint, struct rota_link *link,
			 const struct rota_error *error)
{
	if (!link->shut)
		blame_seat(endpoint, link->peer.seat, link->peer.incarnation, error);
	rota_endpoint_shut(endpoint, link);
}

static int open_link(struct rota_endpoint *endpoint, const struct rota_packet *packet,
		     struct rota_fds *fds, struct rota_link **out, struct rota_error *err)
{
	const bool is_far = endpoint->envoy && rota_board_is_far(endpoint->board, packet->seat);

	if (fds->count != (is_far ? 1 : 2))
		return rota_fail_errno(err, EMFILE, "cannot receive its descriptors");
	if (is_far)
		return rota_span_open(endpoint->envoy, packet->seat, packet->incarnation,
				      fds->items[0], out, err);

	const struct rota_identity peer = { packet->seat, packet->incarnation, fds->items[0],
					    fds->items[1] };
	int rc =
		rota_link_open(&endpoint->self, &peer, endpoint->board, &endpoint->store, out, err);

	if (!rc)
		fds->count = 0;
	return rc;
}

static int add_link(struct rota_endpoint *endpoint, const struct rota_packet *packet,
		    struct rota_fds *fds, struct rota_error *err)
{
	/* Room to retire every link, so that a departure cannot fail. */
	if (!rota_array_reserve(&endpoint->links, 1) ||
	    !rota_array_reserve(&endpoint->retired, ROTA_MAX_SEATS))
		return rota_fail_memory(err);

	struct rota_link *link = NULL;
	int rc = open_link(endpoint, packet, fds, &link, err);

	if (rc)
		return rc;
	link->outbox = &endpoint->outbox;
	endpoint->links.items[endpoint->links.count++] = link;
	endpoint->by_seat[packet->seat] = link;
	return ROTA_OK;
}

void rota_endpoint_add_peer(struct rota_endpoint *endpoint, const struct rota_packet *packet,
			    struct rota_fds *fds)
{
	struct rota_error err;

	endpoint->introduced[packet->seat] = packet->incarnation;
	if (add_link(endpoint, packet, fds, &err))
		blame_seat(endpoint, packet->seat, packet->incarnation, &err);
}

/* A rank's link stays in its seat, shut, so that other threads can nudge it and keys name it. */
void rota_endpoint_remove_peer(struct rota_endpoint *endpoint, struct rota_link *link)
{
	if (endpoint->events->peer_gone)
		endpoint->events->peer_gone(endpoint, link);
	rota_outbox_flush(&endpoint->outbox);
	rota_endpoint_shut(endpoint, link);
	if (endpoint->board->has_ranks) {
		rota_link_reclaim(link);
		return;
	}
	endpoint->by_seat[link->peer.seat] = NULL;
	endpoint->retired.items[endpoint->retired.count++] = link;
}

static void *close_link(void *link)
{
	rota_link_close(link);
	return NULL;
}

void rota_endpoint_sweep(struct rota_endpoint *endpoint)
{
	for (size_t i = endpoint->retired.count; i--;) {
		struct rota_link *link = endpoint->retired.items[i];

		if (link->peer.incarnation >= atomic_load(&link->seat->oldest_alive))
			continue;
		rota_link_reclaim(link);
		if (link->borrowed)
			continue;
		endpoint->retired.items[i] = endpoint->retired.items[--endpoint->retired.count];
		rota_device_memory_forget(endpoint, link);
		rota_dispose(link->span ? -1 : link->peer.memory_fd, close_link, link);
	}
}

/*
 * Its links to clients count too. In a new era, the steps of two clients that have had one seat
 * in turn can carry the same number.
 */
static bool has_caught_up(const struct rota_endpoint *endpoint, const struct rota_device_set *needs)
{
	const struct rota_board *board = endpoint->board;

	for (size_t i = 0; i < endpoint->links.count; i++) {
		const struct rota_link *link = endpoint->links.items[i];

		if (link->peer.incarnation != atomic_load(&link->seat->incarnation))
			return false;
	}
	for (uint32_t seat = 0; seat < board->device_count; seat++)
		if (rota_device_set_has(needs, seat) && !endpoint->by_seat[seat] &&
		    rota_board_talks(board, endpoint->self.seat, seat))
			return false;
	return true;
}

bool rota_endpoint_follow_era(const struct rota_endpoint *endpoint, unsigned graph, uint32_t *era)
{
	const struct rota_graph_record *record = &endpoint->board->graphs[graph];
	const uint32_t old = *era, current = atomic_load(&record->era);

	if (current != old)
		*era = has_caught_up(endpoint, &record->needs) ? current : ROTA_NO_ERA;
	return *era != old;
}
