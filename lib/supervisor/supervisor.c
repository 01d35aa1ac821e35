#include "supervisor/supervisor.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/process.h"
#include "supervisor/hosts.h"
#include "supervisor/meeting.h"

#define RETRY_NS (2 * ROTA_MS)
#define GRACE_NS (500 * ROTA_MS)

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
		rota_control_send_or_hang_up(supervisor->owner.fd, &ready);
}

static void end_grace(struct rota_timer *timer)
{
	rota_workers_kill(rota_container_of(timer, struct rota_supervisor, grace));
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
	supervisor->grace.expired = end_grace;
	if (rota_reactor_set_timer(supervisor->reactor, &supervisor->grace,
				   rota_now_ns() + GRACE_NS, NULL))
		rota_workers_kill(supervisor);
}

/* They may not wrap, since the greater of two numbers has to be the newer. */
uint32_t rota_supervisor_next_incarnation(struct rota_supervisor *supervisor)
{
	struct rota_error exhausted;

	if (supervisor->last_incarnation < ROTA_NO_ERA - 1)
		return ++supervisor->last_incarnation;
	rota_error_set(&exhausted, ROTA_RESOURCE_EXHAUSTED,
		       "the job has had %u clients and restarts, which is the limit",
		       supervisor->last_incarnation);
	rota_supervisor_fail(supervisor, &exhausted);
	return supervisor->last_incarnation;
}

static void accept_member(struct rota_watch *watch, uint32_t events)
{
	struct rota_supervisor *supervisor =
		rota_container_of(watch, struct rota_supervisor, listener);
	int socket = accept4(watch->fd, NULL, NULL, SOCK_CLOEXEC);
	struct rota_member *member = NULL;
	struct rota_error err;
	int pid;

	(void)events;
	/* Short of descriptors or memory, the listener would stay ready and keep a core busy. */
	if (socket < 0 && errno != EAGAIN) {
		rota_reactor_unwatch(supervisor->reactor, watch);
		rota_supervisor_retry_soon(supervisor);
	}
	if (socket >= 0 && rota_control_same_user(socket, &pid))
		member = rota_member_add(supervisor, socket, pid, &err);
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
	if (supervisor->board->has_ranks)
		rota_supervisor_tell_all(supervisor);
	else
		rota_recovery_review(supervisor);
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

void rota_supervisor_describe_stop(const struct rota_supervisor *supervisor, unsigned host,
				   struct rota_error *out)
{
	rota_error_set(out, ROTA_UNAVAILABLE, "the job has been stopped%s%s",
		       supervisor->federation ? " on " : "",
		       supervisor->federation ? rota_host_text(supervisor->board, host).text : "");
}

void rota_supervisor_stop(struct rota_supervisor *supervisor)
{
	const unsigned host = supervisor->board->hosts.index;
	struct rota_error stopped, first;

	rota_supervisor_describe_stop(supervisor, host, &stopped);
	rota_supervisor_fail(supervisor, &stopped);
	supervisor->stopping = true;
	/* If the job had failed, that is what the other hosts' owners must hear. */
	(void)rota_board_failure(supervisor->board, &first);
	if (supervisor->federation)
		rota_hosts_end(supervisor,
			       host || strcmp(first.message, stopped.message) != 0 ? &first : NULL,
			       host);
	supervisor->listener.ready = NULL;
	rota_supervisor_drop_watch(supervisor, &supervisor->listener);
	rota_supervisor_drop_watch(supervisor, &supervisor->owner);
	rota_supervisor_drop_watch(supervisor, &supervisor->owner_exit);
}

void rota_supervisor_stop_if_deserted(struct rota_supervisor *supervisor)
{
	if (!supervisor->detached)
		return;
	for (uint32_t seat = 0; seat < supervisor->board->device_count; seat++)
		if (supervisor->seated[seat] && !supervisor->seated[seat]->gone)
			return;
	rota_supervisor_stop(supervisor);
}

/* Anything but a signal for the ranks is the last of the owner. */
static void hear_owner(struct rota_supervisor *supervisor)
{
	struct rota_packet packet;
	struct rota_fds fds = { 0 };
	const bool has_spoken = !rota_control_receive(supervisor->owner.fd, &packet, &fds);

	rota_fds_close(&fds);
	if (has_spoken && packet.kind == ROTA_PACKET_SIGNAL && supervisor->ranks.launch) {
		rota_ranks_signal(supervisor, packet.signal.number, packet.signal.ends_job);
		return;
	}
	supervisor->detached = has_spoken && packet.kind == ROTA_PACKET_DETACH;
	if (!supervisor->detached) {
		rota_supervisor_stop(supervisor);
		return;
	}
	rota_supervisor_drop_watch(supervisor, &supervisor->owner);
	rota_supervisor_drop_watch(supervisor, &supervisor->owner_exit);
	rota_supervisor_stop_if_deserted(supervisor);
}

static void owner_spoke(struct rota_watch *watch, uint32_t events)
{
	(void)events;
	hear_owner(rota_container_of(watch, struct rota_supervisor, owner));
}

static void owner_exited(struct rota_watch *watch, uint32_t events)
{
	(void)events;
	hear_owner(rota_container_of(watch, struct rota_supervisor, owner_exit));
}

static void read_signals(struct rota_watch *watch, uint32_t events)
{
	struct rota_supervisor *supervisor =
		rota_container_of(watch, struct rota_supervisor, signals);
	struct signalfd_siginfo signal;

	(void)events;
	while (read(watch->fd, &signal, sizeof(signal)) > 0)
		if (signal.ssi_signo == SIGHUP) /* the keeper has gone */
			rota_supervisor_stop(supervisor);
	if (supervisor->ranks.launch)
		rota_ranks_reap(supervisor);
	else
		rota_workers_reap(supervisor);
}

static int watch_signals(struct rota_supervisor *supervisor, struct rota_error *err)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigaddset(&signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	supervisor->signals.fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	if (supervisor->signals.fd < 0)
		return rota_fail_errno(err, errno, "cannot watch for processes that exit");
	return rota_reactor_watch(supervisor->reactor, &supervisor->signals, err);
}

static int read_request(struct rota_supervisor *supervisor, struct rota_error *err)
{
	struct rota_packet packet;
	struct rota_fds plans;
	int rc = rota_control_await(supervisor->owner.fd, ROTA_NEVER, &packet, &plans);

	if (rc)
		return rota_control_fail(rc, err);
	packet.start.name[ROTA_MAX_JOB_NAME] = '\0';
	supervisor->recovery.policy = packet.start.policy;
	rc = rota_control_listen(packet.start.name, &supervisor->listener.fd, err);
	if (!rc)
		rc = rota_supervisor_lay_out(supervisor, &plans, &packet, err);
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
		rc = watch_signals(supervisor, err);
	if (!rc && supervisor->board->hosts.count)
		rc = rota_supervisor_meet(supervisor, err);
	if (!rc)
		rc = rota_reactor_watch(supervisor->reactor, &supervisor->owner, err);
	if (rc)
		return rc;
	if (rota_control_same_user(supervisor->owner.fd, &owner_pid))
		rota_supervisor_watch_exit(supervisor, &supervisor->owner_exit, owner_pid);
	/* It may have exited before there was a pidfd, and left the socket to a child. */
	if (supervisor->owner_exit.fd < 0 && errno == ESRCH)
		return rota_control_fail(-EPIPE, err);
	if (supervisor->board->has_ranks) {
		rc = supervisor->ranks.launch ? rota_ranks_start(supervisor, err) : ROTA_OK;
		if (!rc)
			rota_supervisor_announce(supervisor);
		return rc;
	}
	rc = rota_watchdog_start(supervisor, err);
	if (!rc)
		rota_recovery_review(supervisor);
	return rc;
}

static void tear_down(struct rota_supervisor *supervisor)
{
	/* First, since closing the reactor waits for the threads that wait for workers. */
	rota_children_end_all();
	if (supervisor->federation)
		rota_hosts_close(supervisor);
	rota_reactor_close(supervisor->reactor);
	supervisor->reactor = NULL;
	rota_list_for_each(place, &supervisor->recovery.workers)
		rota_worker_free(rota_container_of(place, struct rota_worker, place));
	rota_list_for_each(place, &supervisor->members)
		rota_member_free(rota_container_of(place, struct rota_member, place));
	rota_supervisor_drop_watch(supervisor, &supervisor->listener);
	rota_supervisor_drop_watch(supervisor, &supervisor->owner);
	rota_supervisor_drop_watch(supervisor, &supervisor->owner_exit);
	rota_supervisor_drop_watch(supervisor, &supervisor->signals);
	for (unsigned i = 0; i < ROTA_MAX_GRAPHS; i++)
		rota_segment_unmap_whole(supervisor->plans[i]);
	rota_segment_unmap_whole(supervisor->board);
	rota_fds_close(&supervisor->shared);
	free(supervisor);
}

static bool has_work(struct rota_supervisor *supervisor)
{
	if (supervisor->federation)
		rota_hosts_converse(supervisor);
	return !supervisor->stopping || !rota_list_empty(&supervisor->recovery.workers);
}

static int run(struct rota_supervisor *supervisor, struct rota_error *err)
{
	int rc = ROTA_OK;

	while (!rc && has_work(supervisor))
		rc = rota_reactor_wait(supervisor->reactor, ROTA_NEVER, err);
	if (rc) {
		rota_error_prefix(err, "the job's supervisor has failed: ");
		rota_supervisor_fail(supervisor, err);
	}
	return rc;
}

int rota_supervise(int socket, const struct rota_launch *launch, struct rota_error *err)
{
	struct rota_supervisor *supervisor = calloc(1, sizeof(*supervisor));

	if (!supervisor) {
		(void)rota_fail_memory(err);
		rota_control_send_error(socket, 0, 0, err);
		return ROTA_RESOURCE_EXHAUSTED;
	}
	/* Each client takes a few descriptors, here and in the workers, which inherit this. */
	rota_raise_descriptor_limit();
	supervisor->ranks.launch = launch;
	rota_list_init(&supervisor->members);
	rota_list_init(&supervisor->recovery.workers);
	supervisor->owner = (struct rota_watch){ socket, POLLIN, .ready = owner_spoke };
	supervisor->owner_exit = (struct rota_watch){ -1, POLLIN, .ready = owner_exited };
	supervisor->listener = (struct rota_watch){ .fd = -1, .events = POLLIN };
	supervisor->signals = (struct rota_watch){ -1, POLLIN, .ready = read_signals };

	int rc = start(supervisor, err);

	if (rc)
		answer_owner(supervisor, err);
	if (rc && supervisor->federation)
		rota_board_fail(supervisor->board, ROTA_BOARD_SUPERVISOR, err);
	if (!rc)
		rc = run(supervisor, err);
	tear_down(supervisor);
	return rc;
}
