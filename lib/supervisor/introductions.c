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

static bool talks_to(const struct rota_member *member, uint32_t seat)
{
	const struct rota_supervisor *supervisor = member->supervisor;
	uint32_t device_count = supervisor->board->device_count;

	if (member->seat < device_count && seat < device_count)
		return supervisor->talks[member->seat][seat];
	return member->seat < device_count || seat < device_count;
}

static bool introduce(struct rota_member *member, uint32_t seat)
{
	const struct rota_member *peer = member->supervisor->seated[seat];

	if (!peer || member->told[seat] || !talks_to(member, seat))
		return true;
	if (!send_packet(member, ROTA_PACKET_PEER, seat, peer->incarnation, &peer->fds))
		return false;
	member->told[seat] = peer->incarnation;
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
	member->told[seat] = seat < member->supervisor->board->device_count ? TOLD_GONE : 0;
	return true;
}

static bool pass_on_offer(struct rota_member *member, uint32_t seat)
{
	struct rota_member *peer = member->supervisor->seated[seat];

	if (!member->is_worker || !peer || !rota_device_set_has(&peer->unoffered, member->seat))
		return true;

	struct rota_packet packet = { .kind = ROTA_PACKET_CLIQUE, .offer = peer->offer };

	if (!deliver(member, &packet, NULL))
		return false;
	rota_device_set_remove(&peer->unoffered, member->seat);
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

	if (!member->incarnation || member->socket.fd < 0)
		return;
	if (!member->welcomed)
		member->welcomed = send_packet(member, ROTA_PACKET_WELCOME, member->seat,
					       member->incarnation, &supervisor->shared);
	if (member->welcomed && supervisor->assembled && !member->complete)
		member->complete = complete(member);
	if (!member->complete)
		return;
	for (uint32_t seat = 0; seat < atomic_load(&supervisor->board->seats_used); seat++)
		if (!report_departure(member, seat) || !introduce(member, seat) ||
		    !pass_on_offer(member, seat))
			return;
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
