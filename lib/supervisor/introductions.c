/*
 * Telling members about each other. Nothing is queued: the supervisor compares what each has been
 * told with what is so, which lets it leave a member whose socket is full and come back later.
 */
#include <errno.h>

#include "base/error.h"
#include "supervisor/supervisor.h"

#define TOLD_GONE UINT32_MAX

/* False if it has to wait. A member that has hung up is dealt with when its socket is read. */
static bool deliver(struct rota_member *member, struct rota_packet *packet,
		    const struct rota_fds *fds)
{
	int rc = rota_control_send(member->socket.fd, packet, fds);

	if (rc == 0)
		rota_seat_draw_attention(&member->supervisor->board->seats[member->seat]);
	else if (rc != -EPIPE && rc != -ECONNRESET)
		rota_supervisor_retry_soon(member->supervisor);
	return rc == 0;
}

static bool send_packet(struct rota_member *member, enum rota_packet_kind kind, uint32_t seat,
			uint32_t incarnation, const struct rota_fds *fds)
{
	struct rota_packet packet = { .kind = kind, .seat = seat, .incarnation = incarnation };

	return deliver(member, &packet, fds);
}

/*
 * A packet that lies unread keeps its descriptors, and so a dead worker's memory. A client that
 * is idle or stopped is therefore sent only one successor for each seat, until it has caught up.
 */
static bool introduce(struct rota_member *member, uint32_t seat)
{
	const struct rota_board *board = member->supervisor->board;
	const struct rota_member *peer = member->supervisor->seated[seat];
	const bool is_client = member->seat >= board->device_count;

	if (!peer || !peer->fds.count || member->told[seat] ||
	    !rota_board_talks(board, member->seat, seat) ||
	    (is_client && rota_device_set_has(&member->unread, seat)))
		return true;
	if (!send_packet(member, ROTA_PACKET_PEER, seat, peer->incarnation, &peer->fds))
		return false;
	member->told[seat] = peer->incarnation;
	if (is_client && member->complete)
		rota_device_set_add(&member->unread, seat);
	return true;
}

static bool report_departure(struct rota_member *member, uint32_t seat)
{
	const struct rota_member *peer = member->supervisor->seated[seat];
	uint32_t told = member->told[seat];

	if (!told || told == TOLD_GONE || (peer && !peer->gone && peer->incarnation == told))
		return true;
	if (!send_packet(member, ROTA_PACKET_GONE, seat, told, NULL))
		return false;
	member->told[seat] = member->supervisor->board->has_ranks ? TOLD_GONE : 0;
	return true;
}

static bool complete(struct rota_member *member)
{
	for (uint32_t seat = 0; seat < member->supervisor->board->device_count; seat++)
		if (!introduce(member, seat))
			return false;
	return send_packet(member, ROTA_PACKET_COMPLETE, 0, 0, NULL);
}

void rota_member_tell(struct rota_member *member)
{
	struct rota_supervisor *supervisor = member->supervisor;

	if (!member->incarnation || member->gone || member->socket.fd < 0)
		return;
	/* Eras no longer end then, and no worker's link may go while its era lasts. */
	if (!supervisor->board->has_ranks && rota_supervisor_has_failed(supervisor))
		return;
	if (!member->welcomed)
		member->welcomed = send_packet(member, ROTA_PACKET_WELCOME, member->seat,
					       member->incarnation, &supervisor->shared);
	if (member->welcomed && !member->complete &&
	    (supervisor->assembled || !supervisor->board->has_ranks))
		member->complete = complete(member);
	if (!member->complete)
		return;
	for (uint32_t seat = 0; seat < atomic_load(&supervisor->board->seats_used); seat++)
		if (!report_departure(member, seat) || !introduce(member, seat))
			return;
}

void rota_member_pass_on(const struct rota_member *member, struct rota_packet *packet,
			 const struct rota_fds *fds)
{
	struct rota_member *peer =
		packet->seat < ROTA_MAX_SEATS ? member->supervisor->seated[packet->seat] : NULL;

	if (!member->incarnation || !peer || peer->gone ||
	    peer->incarnation != packet->incarnation ||
	    peer->told[member->seat] != member->incarnation)
		return;
	packet->seat = member->seat;
	packet->incarnation = member->incarnation;
	deliver(peer, packet, fds);
}

void rota_supervisor_tell_devices(struct rota_supervisor *supervisor)
{
	for (uint32_t seat = 0; seat < supervisor->board->device_count; seat++)
		if (supervisor->seated[seat])
			rota_member_tell(supervisor->seated[seat]);
}

void rota_supervisor_tell_all(struct rota_supervisor *supervisor)
{
	rota_list_for_each(place, &supervisor->members)
		rota_member_tell(rota_container_of(place, struct rota_member, place));
}

void rota_member_nudge(const struct rota_member *member)
{
	if (!member->incarnation || member->gone ||
	    rota_board_is_far(member->supervisor->board, member->seat))
		return;

	struct rota_seat *seat = &member->supervisor->board->seats[member->seat];

	rota_seat_draw_attention(seat);
	rota_doorbell_fence();
	rota_doorbell_ring(&seat->bell, member->incarnation, member->fds.items[1]);
}

void rota_supervisor_nudge_all(struct rota_supervisor *supervisor)
{
	rota_list_for_each(place, &supervisor->members)
		rota_member_nudge(rota_container_of(place, struct rota_member, place));
}
