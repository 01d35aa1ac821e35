/* Members, from their first packet until they go. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "supervisor/hosts.h"
#include "transport/disposal.h"

static void *release(void *item)
{
	struct rota_member *member = item;

	rota_fds_close(&member->fds);
	free(member->address);
	free(member);
	return NULL;
}

void rota_member_free(struct rota_member *member)
{
	rota_supervisor_drop_watch(member->supervisor, &member->socket);
	rota_supervisor_drop_watch(member->supervisor, &member->exit);
	rota_list_remove(&member->place);
	rota_dispose(member->fds.count ? member->fds.items[0] : -1, release, member);
}

void rota_member_unseat(struct rota_member *member)
{
	struct rota_seat *seat = &member->supervisor->board->seats[member->seat];

	member->gone = true;
	member->supervisor->seated[member->seat] = NULL;
	atomic_store(&seat->incarnation, 0);
	atomic_store(&seat->cpu_plus_one, 0);
	atomic_store(&seat->on_all_cores, false);
	atomic_store(&seat->has_backlog, false);
}

/* A worker's end is judged by how its process exits, not by its socket. */
static void see_off(struct rota_member *member)
{
	struct rota_supervisor *supervisor = member->supervisor;
	struct rota_seat *seat =
		member->seat == ROTA_ANY_SEAT ? NULL : &supervisor->board->seats[member->seat];

	rota_supervisor_drop_watch(supervisor, &member->socket);
	rota_supervisor_drop_watch(supervisor, &member->exit);
	if (member->worker)
		return;
	member->gone = true;
	if (!seat) {
		rota_member_free(member);
		return;
	}
	atomic_store(&seat->cpu_plus_one, 0);
	atomic_store(&seat->has_backlog, false);
	atomic_store(&seat->oldest_alive, member->incarnation + 1);
	if (supervisor->assembled)
		rota_ranks_note_gone(supervisor, member->seat);
	/* A rank that gave up before the others came may try again. */
	if (!supervisor->board->has_ranks || !supervisor->assembled) {
		rota_member_unseat(member);
		rota_member_free(member);
	}
	rota_supervisor_tell_devices(supervisor);
	rota_supervisor_stop_if_deserted(supervisor);
}

static int choose_seat(const struct rota_supervisor *supervisor, uint32_t wanted, uint32_t *out,
		       struct rota_error *err)
{
	const struct rota_board *board = supervisor->board;

	if (board->has_ranks != (wanted != ROTA_ANY_SEAT))
		return rota_fail(err, ROTA_FAILED_PRECONDITION, "%s",
				 board->has_ranks ? "the job has ranks, and no graphs for a client"
						  : "the job has graphs, and no ranks to join");
	if (board->has_ranks && wanted >= board->device_count)
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "the job's ranks are 0 to %u, not %u",
				 board->device_count - 1, wanted);
	if (rota_board_is_far(board, wanted))
		return rota_fail(err, ROTA_FAILED_PRECONDITION, "%s on %s, and this is %s",
				 board->has_ranks ? "that rank joins" : "clients attach",
				 rota_host_text(board, rota_board_host_of(board, wanted)).text,
				 rota_host_text(board, board->hosts.index).text);
	if (board->has_ranks && supervisor->seated[wanted])
		return rota_fail(err, ROTA_ALREADY_EXISTS,
				 "process %d has joined as rank %u already",
				 supervisor->seated[wanted]->pid, wanted);
	*out = board->has_ranks ? wanted : board->device_count;
	while (supervisor->seated[*out])
		if (++*out == board->device_count + ROTA_MAX_CLIENTS)
			return rota_fail(err, ROTA_RESOURCE_EXHAUSTED,
					 "the job has %d clients, which is the limit",
					 ROTA_MAX_CLIENTS);
	return ROTA_OK;
}

static void prepare_seat(struct rota_member *member)
{
	struct rota_supervisor *supervisor = member->supervisor;
	struct rota_board *board = supervisor->board;
	struct rota_seat *seat = &board->seats[member->seat];

	supervisor->seated[member->seat] = member;
	for (size_t i = 0; i < ROTA_COUNT(seat->cancelled); i++)
		atomic_store_explicit(&seat->cancelled[i], 0, memory_order_relaxed);
	for (size_t i = 0; i < ROTA_COUNT(seat->kept_on_gpu); i++)
		atomic_store_explicit(&seat->kept_on_gpu[i], 0, memory_order_relaxed);
	memset(&seat->usage, 0, sizeof(seat->usage));
	rota_doorbell_disarm(&seat->bell);
	atomic_store(&seat->left_ns, 0);
	atomic_store(&seat->pid, member->pid);
	atomic_store(&seat->memory_fd, member->fds.count ? member->fds.items[0] : -1);
	atomic_store(&seat->incarnation, member->incarnation);
	if (member->seat >= atomic_load(&board->seats_used))
		atomic_store(&board->seats_used, member->seat + 1);
}

static bool can_be_introduced(const struct rota_member *rank)
{
	if (!rank || !rank->supervisor->federation)
		return rank != NULL;
	return rota_board_is_far(rank->supervisor->board, rank->seat) ? rank->fds.count != 0
								      : rank->address != NULL;
}

static bool has_every_rank(const struct rota_supervisor *supervisor)
{
	for (uint32_t seat = 0; seat < supervisor->board->device_count; seat++)
		if (!can_be_introduced(supervisor->seated[seat]))
			return false;
	return true;
}

void rota_supervisor_review_ranks(struct rota_supervisor *supervisor)
{
	supervisor->assembled = has_every_rank(supervisor);
	if (supervisor->assembled)
		rota_supervisor_tell_devices(supervisor);
	rota_ranks_check_joining(supervisor);
}

static int admit(struct rota_member *member, uint32_t wanted, struct rota_fds *fds,
		 struct rota_error *err)
{
	struct rota_supervisor *supervisor = member->supervisor;
	uint32_t seat = member->seat;
	int rc = rota_board_failure(supervisor->board, err);

	if (!rc && fds->count != 2)
		rc = rota_fail_errno(err, EMFILE, "the supervisor cannot take another member");
	if (!rc && !member->worker)
		rc = choose_seat(supervisor, wanted, &seat, err);
	if (rc)
		return rc;
	member->seat = seat;
	member->fds = *fds;
	fds->count = 0;
	member->incarnation = rota_supervisor_next_incarnation(supervisor);
	prepare_seat(member);
	if (supervisor->board->has_ranks)
		rota_supervisor_review_ranks(supervisor);
	else /* the workers first, so that they have heard of a client by the time that it submits
	      */
		rota_supervisor_tell_devices(supervisor);
	if (member->worker)
		rota_supervisor_tell_all(supervisor);
	else
		rota_member_tell(member);
	return ROTA_OK;
}

static int note_address(struct rota_member *member, const struct rota_fds *fds,
			struct rota_error *err)
{
	struct rota_net_address *address = malloc(sizeof(*address));
	int rc = address ? rota_control_unpack(fds->count ? fds->items[0] : -1, address,
					       sizeof(*address), err)
			 : rota_fail_memory(err);

	if (rc) {
		free(address);
		return rc;
	}
	member->address = address;
	if (member->supervisor->board->has_ranks)
		rota_supervisor_review_ranks(member->supervisor);
	return ROTA_OK;
}

static void hear_failure(struct rota_member *worker, struct rota_error *error)
{
	struct rota_supervisor *supervisor = worker->supervisor;
	const struct rota_device_text name =
		rota_device_text(supervisor->board->devices[worker->seat]);

	if (!strstr(error->message, name.text))
		rota_error_prefix(error, "worker %s: ", name.text);
	rota_worker_lose(worker->worker, error);
}

void rota_member_cut_off(const struct rota_member *client, const struct rota_error *cause)
{
	rota_control_send_error(client->socket.fd, 0, 0, cause);
	rota_seat_draw_attention(&client->supervisor->board->seats[client->seat]);
}

static void cut_off(struct rota_supervisor *supervisor, const struct rota_packet *blame)
{
	struct rota_member *client =
		blame->seat < ROTA_MAX_SEATS ? supervisor->seated[blame->seat] : NULL;

	if (client && client->incarnation == blame->incarnation)
		rota_member_cut_off(client, &blame->error);
}

void rota_supervisor_judge(struct rota_supervisor *supervisor, uint32_t seat,
			   struct rota_packet *packet)
{
	const unsigned host = supervisor->board->hosts.index;

	if (host)
		rota_hosts_spread(supervisor,
				  &(struct rota_news){ ROTA_NEWS_PACKET, seat, .packet = *packet },
				  host);
	else if (packet->kind == ROTA_PACKET_FAILED)
		cut_off(supervisor, packet);
	else
		rota_cliques_hear(supervisor, seat, packet);
}

static void hear_worker(struct rota_member *worker, struct rota_packet *packet)
{
	if (packet->kind == ROTA_PACKET_FAILED && packet->seat == ROTA_ANY_SEAT)
		hear_failure(worker, &packet->error);
	else if (packet->kind == ROTA_PACKET_READY)
		rota_worker_note_ready(worker->worker);
	else
		rota_supervisor_judge(worker->supervisor, worker->seat, packet);
}

static int hear(struct rota_member *member, struct rota_packet *packet, struct rota_fds *fds,
		struct rota_error *err)
{
	if (member->gone) /* a worker that is lost has no more say */
		return ROTA_OK;
	if (packet->kind == ROTA_PACKET_HELLO && !member->incarnation)
		return admit(member, packet->seat, fds, err);
	if (packet->kind == ROTA_PACKET_ADDRESS && member->incarnation && !member->address)
		return note_address(member, fds, err);
	if (packet->kind == ROTA_PACKET_WINDOW) {
		rota_member_pass_on(member, packet, fds);
	} else if (packet->kind == ROTA_PACKET_UNREACHABLE && member->address) {
		rota_hosts_note_complaint(member, packet);
	} else if (member->worker) {
		hear_worker(member, packet);
	} else if (packet->kind == ROTA_PACKET_CAUGHT_UP) {
		member->unread = (struct rota_device_set){ 0 };
		rota_member_tell(member);
	}
	return ROTA_OK;
}

bool rota_member_read(struct rota_member *member)
{
	struct rota_packet packet;
	struct rota_fds fds;
	struct rota_error err;

	while (member->socket.fd >= 0) {
		int rc = rota_control_receive(member->socket.fd, &packet, &fds);
		int refusal = ROTA_OK;

		if (rc == -EAGAIN)
			return true;
		if (rc == -EPIPE)
			break;
		if (rc && rc != -EMFILE)
			refusal = rota_control_fail(rc, &err);
		else
			refusal = hear(member, &packet, &fds, &err);
		rota_fds_close(&fds);
		if (refusal) {
			rota_control_send_error(member->socket.fd, 0, 0, &err);
			break;
		}
	}
	return false;
}

static void socket_ready(struct rota_watch *watch, uint32_t events)
{
	struct rota_member *member = rota_container_of(watch, struct rota_member, socket);

	(void)events;
	if (!rota_member_read(member))
		see_off(member);
}

static void exited(struct rota_watch *watch, uint32_t events)
{
	(void)events;
	see_off(rota_container_of(watch, struct rota_member, exit));
}

static struct rota_member *new_member(struct rota_supervisor *supervisor, int socket, pid_t pid)
{
	struct rota_member *member = calloc(1, sizeof(*member));

	if (!member)
		return NULL;
	member->supervisor = supervisor;
	member->pid = pid;
	member->seat = ROTA_ANY_SEAT;
	member->socket = (struct rota_watch){ socket, POLLIN, .ready = socket_ready };
	member->exit = (struct rota_watch){ -1, POLLIN, .ready = exited };
	rota_list_append(&supervisor->members, &member->place);
	return member;
}

struct rota_member *rota_member_add_stand_in(struct rota_supervisor *supervisor, uint32_t seat,
					     uint32_t incarnation, pid_t pid)
{
	struct rota_member *member = new_member(supervisor, -1, pid);

	if (!member)
		return NULL;
	member->seat = seat;
	member->incarnation = incarnation;
	prepare_seat(member);
	return member;
}

struct rota_member *rota_member_add(struct rota_supervisor *supervisor, int socket, pid_t pid,
				    struct rota_error *err)
{
	struct rota_member *member = new_member(supervisor, socket, pid);

	if (!member) {
		(void)rota_fail_memory(err);
		rota_control_send_error(socket, 0, 0, err);
		close(socket);
		return NULL;
	}
	if (rota_reactor_watch(supervisor->reactor, &member->socket, err) == ROTA_OK)
		return member;
	rota_control_send_error(socket, 0, 0, err);
	rota_member_free(member);
	return NULL;
}
