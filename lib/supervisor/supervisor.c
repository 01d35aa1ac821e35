#include "supervisor/supervisor.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"

#define RETRY_NS (2 * ROTA_MS)

void rota_supervisor_drop_watch(struct rota_supervisor *supervisor, struct rota_watch *watch)
{
	if (watch->fd < 0)
		return;
	if (supervisor->reactor)
		rota_reactor_unwatch(supervisor->reactor, watch);
	close(watch->fd);
	watch->fd = -1;
}

void rota_supervisor_watch_exit(struct rota_supervisor *supervisor, struct rota_watch *watch,
				pid_t pid)
{
	watch->fd = (int)syscall(SYS_pidfd_open, pid, 0);
	if (watch->fd >= 0 && rota_reactor_watch(supervisor->reactor, watch, NULL))
		rota_supervisor_drop_watch(supervisor, watch);
}

static void answer_owner(struct rota_supervisor *supervisor, const struct rota_error *failure)
{
	struct rota_packet ready = { .kind = ROTA_PACKET_READY };

	if (supervisor->started)
		return;
	supervisor->started = true;
	if (failure)
		rota_control_send_error(supervisor->owner.fd, 0, 0, failure);
	else
		rota_control_send(supervisor->owner.fd, &ready, NULL);
}

void rota_supervisor_fail(struct rota_supervisor *supervisor, const struct rota_error *failure)
{
	struct rota_error first;

	answer_owner(supervisor, failure);
	if (!supervisor->board)
		return;
	rota_board_fail(supervisor->board, ROTA_BOARD_SUPERVISOR, failure);
	(void)rota_board_failure(supervisor->board, &first);
	if (supervisor->grace.expired) /* it has told them already */
		return;
	/* By socket, for those that are still joining; and that wakes the ones that sleep. */
	rota_list_for_each(place, &supervisor->members) {
		const struct rota_member *member =
			rota_container_of(place, struct rota_member, place);

		if (member->seat == ROTA_ANY_SEAT || member->socket.fd < 0)
			continue;
		rota_control_send_error(member->socket.fd, 0, 0, &first);
		rota_seat_draw_attention(&supervisor->board->seats[member->seat]);
	}
	rota_supervisor_hurry_workers(supervisor);
}

static void accept_member(struct rota_watch *watch, uint32_t events)
{
	struct rota_supervisor *supervisor =
		rota_container_of(watch, struct rota_supervisor, listener);
	int socket = accept4(watch->fd, NULL, NULL, SOCK_CLOEXEC);
	struct rota_member *member = NULL;
	int pid;

	(void)events;
	/* Short of descriptors or memory, the listener would stay ready and keep a core busy. */
	if (socket < 0 && errno != EAGAIN) {
		rota_reactor_unwatch(supervisor->reactor, watch);
		rota_supervisor_retry_soon(supervisor);
	}
	if (socket >= 0 && rota_control_same_user(socket, &pid))
		member = rota_member_add(supervisor, socket, pid, NULL);
	else if (socket >= 0)
		close(socket);
	if (member)
		rota_supervisor_watch_exit(supervisor, &member->exit, member->pid);
}

void rota_supervisor_announce(struct rota_supervisor *supervisor)
{
	struct rota_error err;

	supervisor->listener.ready = accept_member;
	if (rota_reactor_watch(supervisor->reactor, &supervisor->listener, &err))
		rota_supervisor_fail(supervisor, &err);
	answer_owner(supervisor, NULL);
}

static void retry(struct rota_timer *timer)
{
	struct rota_supervisor *supervisor =
		rota_container_of(timer, struct rota_supervisor, retry);

	timer->expired = NULL;
	if (supervisor->listener.ready)
		rota_supervisor_announce(supervisor);
	rota_supervisor_tell_all(supervisor);
}

void rota_supervisor_retry_soon(struct rota_supervisor *supervisor)
{
	struct rota_error err;

	if (supervisor->retry.expired)
		return;
	supervisor->retry.expired = retry;
	if (rota_reactor_set_timer(supervisor->reactor, &supervisor->retry,
				   rota_now_ns() + RETRY_NS, &err))
		rota_supervisor_fail(supervisor, &err);
}

static void stop(struct rota_supervisor *supervisor)
{
	struct rota_error stopped;

	rota_error_set(&stopped, ROTA_UNAVAILABLE, "the job has been stopped");
	rota_supervisor_fail(supervisor, &stopped);
	supervisor->stopping = true;
	supervisor->listener.ready = NULL;
	rota_supervisor_drop_watch(supervisor, &supervisor->listener);
	rota_supervisor_drop_watch(supervisor, &supervisor->owner);
	rota_supervisor_drop_watch(supervisor, &supervisor->owner_exit);
}

/* The owner sends nothing after its first packet. */
static void owner_hung_up(struct rota_watch *watch, uint32_t events)
{
	(void)events;
	stop(rota_container_of(watch, struct rota_supervisor, owner));
}

static void owner_exited(struct rota_watch *watch, uint32_t events)
{
	(void)events;
	stop(rota_container_of(watch, struct rota_supervisor, owner_exit));
}

/* Each client takes a few descriptors, here and in every worker, which inherits the limit. */
static void raise_descriptor_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

static int read_request(struct rota_supervisor *supervisor, struct rota_error *err)
{
	struct rota_packet packet;
	struct rota_fds plans;
	int rc = rota_control_await(supervisor->owner.fd, ROTA_NEVER, &packet, &plans);

	if (rc)
		return rota_control_fail(rc, err);
	packet.start.name[ROTA_MAX_JOB_NAME] = '\0';
	rc = rota_control_listen(packet.start.name, &supervisor->listener.fd, err);
	if (!rc)
		rc = rota_supervisor_lay_out(supervisor, &plans, packet.start.rank_count, err);
	rota_fds_close(&plans);
	return rc;
}

static int start(struct rota_supervisor *supervisor, struct rota_error *err)
{
	int owner_pid;
	int rc = read_request(supervisor, err);

	if (!rc)
		rc = rota_reactor_open(ROTA_REACTOR_DEFAULT, &supervisor->reactor, err);
	if (!rc)
		rc = rota_reactor_watch(supervisor->reactor, &supervisor->owner, err);
	if (rc)
		return rc;
	if (rota_control_same_user(supervisor->owner.fd, &owner_pid))
		rota_supervisor_watch_exit(supervisor, &supervisor->owner_exit, owner_pid);
	/* It may have exited before there was a pidfd, and left the socket to a child. */
	if (supervisor->owner_exit.fd < 0 && errno == ESRCH)
		return rota_control_fail(-EPIPE, err);
	if (!supervisor->board->has_ranks)
		return rota_supervisor_start_workers(supervisor, err);
	rota_supervisor_announce(supervisor);
	return ROTA_OK;
}

static void tear_down(struct rota_supervisor *supervisor)
{
	rota_list_for_each(place, &supervisor->members)
		rota_member_free(rota_container_of(place, struct rota_member, place));
	rota_supervisor_drop_watch(supervisor, &supervisor->listener);
	rota_supervisor_drop_watch(supervisor, &supervisor->owner);
	rota_supervisor_drop_watch(supervisor, &supervisor->owner_exit);
	rota_supervisor_drop_watch(supervisor, &supervisor->children);
	rota_reactor_close(supervisor->reactor);
	rota_segment_unmap_whole(supervisor->board);
	rota_fds_close(&supervisor->shared);
	free(supervisor);
}

int rota_supervise(int socket, struct rota_error *err)
{
	struct rota_supervisor *supervisor = calloc(1, sizeof(*supervisor));

	if (!supervisor)
		return rota_fail_memory(err);
	raise_descriptor_limit();
	rota_list_init(&supervisor->members);
	supervisor->owner = (struct rota_watch){ socket, POLLIN, .ready = owner_hung_up };
	supervisor->owner_exit = (struct rota_watch){ -1, POLLIN, .ready = owner_exited };
	supervisor->listener = (struct rota_watch){ .fd = -1, .events = POLLIN };
	supervisor->children.fd = -1;

	int rc = start(supervisor, err);

	if (rc) {
		answer_owner(supervisor, err);
		supervisor->stopping = true;
	}
	if (rc && supervisor->workers_alive)
		stop(supervisor);
	/* If this fails, the kernel kills the workers as the supervisor exits. */
	for (int waited = ROTA_OK;
	     !waited && (!supervisor->stopping || supervisor->workers_alive);) {
		waited = rota_reactor_wait(supervisor->reactor, ROTA_NEVER, rc ? NULL : err);
		rc = rc ? rc : waited;
	}
	tear_down(supervisor);
	return rc;
}
