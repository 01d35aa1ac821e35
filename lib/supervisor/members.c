/* Members, from their first packet until they go. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "supervisor/supervisor.h"
#include "transport/disposal.h"

static void *release(void *item)
{
	struct rota_member *member = item;

	rota_fds_close(&member->fds);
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

	member->incarnation = rota_supervisor_next_incarnation(supervisor);
	supervisor->seated[member->seat] = member;
	for (size_t i = 0; i < ROTA_COUNT(seat->cancelled); i++)
		atomic_store_explicit(&seat->cancelled[i], 0, memory_order_relaxed);
	for (size_t i = 0; i < ROTA_COUNT(seat->kept_on_gpu); i++)
		atomic_store_explicit(&seat->kept_on_gpu[i], 0, memory_order_relaxed);
	memset(&seat->usage, 0, sizeof(seat->usage));
	rota_doorbell_disarm(&seat->bell);
	atomic_store(&seat->left_ns, 0);
	atomic_store(&seat->pid, member->pid);
	atomic_store(&seat->memory_fd, member->fds.items[0]);
	atomic_store(&seat->incarnation, member->incarnation);
	if (member->seat >= atomic_load(&board->seats_used))
		atomic_store(&board->seats_used, member->seat + 1);
}

static bool has_every_rank(const struct rota_supervisor *supervisor)
{
	for (uint32_t seat = 0; seat < supervisor->board->device_count; seat++)
		if (!supervisor->seated[seat])
			return false;
	return true;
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
	prepare_seat(member);
	supervisor->assembled = supervisor->board->has_ranks && has_every_rank(supervisor);
	/* The workers first, so that they have heard of a client by the time that it submits. */
	if (supervisor->assembled || !supervisor->board->has_ranks)
		rota_supervisor_tell_devices(supervisor);
	if (member->worker)
		rota_supervisor_tell_all(supervisor);
	else
		rota_member_tell(member);
	rota_ranks_check_joining(supervisor);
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

/* The client keeps its seat, and so what it was lent, until it closes. */
static void cut_off(struct rota_supervisor *supervisor, const struct rota_packet *blame)
{
	struct rota_member *client =
		blame->seat < ROTA_MAX_SEATS ? supervisor->seated[blame->seat] : NULL;

	if (!client || client->incarnation != blame->incarnation)
		return;
	rota_control_send_error(client->socket.fd, 0, 0, &blame->error);
	rota_seat_draw_attention(&supervisor->board->seats[client->seat]);
}

static void hear_worker(struct rota_member *worker, struct rota_packet *packet)
{
	struct rota_supervisor *supervisor = worker->supervisor;

	if (packet->kind == ROTA_PACKET_FAILED && packet->seat == ROTA_ANY_SEAT)
		hear_failure(worker, &packet->error);
	else if (packet->kind == ROTA_PACKET_FAILED)
		cut_off(supervisor, packet);
	else if (packet->kind == ROTA_PACKET_READY)
		rota_worker_note_ready(worker->worker);
	else
		rota_cliques_hear(supervisor, worker->seat, packet);
}

static int hear(struct rota_member *member, struct rota_packet *packet, struct rota_fds *fds,
		struct rota_error *err)
{
	if (member->gone) /* a worker that is lost has no more say */
		return ROTA_OK;
	if (packet->kind == ROTA_PACKET_HELLO && !member->incarnation)
		return admit(member, packet->seat, fds, err);
	if (packet->kind == ROTA_PACKET_WINDOW) {
		rota_member_pass_on(member, packet, fds);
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

struct rota_member *rota_member_add(struct rota_supervisor *supervisor, int socket, pid_t pid,
				    struct rota_error *err)
{
	struct rota_member *member = calloc(1, sizeof(*member));

	if (!member) {
		close(socket);
		(void)rota_fail_memory(err);
		return NULL;
	}
	member->supervisor = supervisor;
	member->pid = pid;
	member->seat = ROTA_ANY_SEAT;
	member->socket = (struct rota_watch){ socket, POLLIN, .ready = socket_ready };
	member->exit = (struct rota_watch){ -1, POLLIN, .ready = exited };
	rota_list_append(&supervisor->members, &member->place);
	if (rota_reactor_watch(supervisor->reactor, &member->socket, err) == ROTA_OK)
		return member;
	rota_member_free(member);
	return NULL;
}
