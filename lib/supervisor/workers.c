/* Workers' processes: starting them on their cores, and accounting for how they end. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "supervisor/supervisor.h"

#define GRACE_NS (500 * ROTA_MS)

/* Bound before the exec, so that every page and thread of the worker is in its place. */
static _Noreturn void become_worker(const struct rota_board *board, uint32_t seat, int socket,
				    pid_t supervisor)
{
	struct rota_device_text name = rota_device_text(board->devices[seat]);
	char program[] = "rota", command[] = "worker";
	struct rota_error err;
	sigset_t none;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != supervisor)
		_exit(1);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	if (rota_placement_apply(&board->placements[seat], &err) == ROTA_OK) {
		if (dup2(socket, ROTA_CONTROL_FD) >= 0 && !fcntl(ROTA_CONTROL_FD, F_SETFD, 0))
			execv("/proc/self/exe", (char *[]){ program, command, name.text, NULL });
		(void)rota_fail_errno(&err, errno, "cannot execute it");
	}
	rota_control_send_error(socket, ROTA_ANY_SEAT, 0, &err);
	_exit(1);
}

static int start_worker(struct rota_supervisor *supervisor, uint32_t seat, struct rota_error *err)
{
	const pid_t self = getpid();
	int sockets[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets))
		return rota_fail_errno(err, errno, "cannot make a socket for %s",
				       rota_seat_text(supervisor->board, seat).text);

	struct rota_member *worker = rota_member_add(supervisor, sockets[0], 0, err);
	pid_t pid = worker ? fork() : -1;

	if (pid == 0)
		become_worker(supervisor->board, seat, sockets[1], self);
	if (pid < 0 && worker)
		(void)rota_fail_errno(err, errno, "cannot start %s",
				      rota_seat_text(supervisor->board, seat).text);
	close(sockets[1]);
	if (pid < 0)
		return rota_never_ok(err->code);
	worker->pid = pid;
	worker->is_worker = true;
	worker->seat = seat;
	supervisor->seated[seat] = worker;
	supervisor->workers_alive++;
	return ROTA_OK;
}

static void bury(struct rota_member *worker, int status)
{
	struct rota_supervisor *supervisor = worker->supervisor;
	struct rota_error death;

	rota_member_read(worker); /* it may have said why */
	worker->pid = 0;
	supervisor->workers_alive--;
	if (WIFSIGNALED(status))
		rota_error_set(&death, ROTA_UNAVAILABLE, "was killed by signal %d (SIG%s)",
			       WTERMSIG(status), sigabbrev_np(WTERMSIG(status)) ?: "RT");
	else
		rota_error_set(&death, ROTA_UNAVAILABLE, "exited with status %d",
			       WEXITSTATUS(status));
	rota_error_prefix(&death, "%s ", rota_seat_text(supervisor->board, worker->seat).text);
	rota_supervisor_fail(supervisor, &death);
}

static void reap(struct rota_watch *watch, uint32_t events)
{
	struct rota_supervisor *supervisor =
		rota_container_of(watch, struct rota_supervisor, children);
	struct signalfd_siginfo signal;
	int status;

	(void)events;
	while (read(watch->fd, &signal, sizeof(signal)) > 0)
		continue;
	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;)
		for (uint32_t seat = 0; seat < supervisor->board->device_count; seat++)
			if (supervisor->seated[seat] && supervisor->seated[seat]->pid == pid)
				bury(supervisor->seated[seat], status);
}

int rota_supervisor_start_workers(struct rota_supervisor *supervisor, struct rota_error *err)
{
	sigset_t child;

	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	sigprocmask(SIG_BLOCK, &child, NULL);
	supervisor->children =
		(struct rota_watch){ signalfd(-1, &child, SFD_CLOEXEC | SFD_NONBLOCK), POLLIN,
				     .ready = reap };
	if (supervisor->children.fd < 0)
		return rota_fail_errno(err, errno, "cannot watch for workers that exit");

	int rc = rota_reactor_watch(supervisor->reactor, &supervisor->children, err);

	for (uint32_t seat = 0; !rc && seat < supervisor->board->device_count; seat++)
		rc = start_worker(supervisor, seat, err);
	return rc;
}

/* A child that has not been reaped keeps its pid, so this can hit no other process. */
static void kill_workers(struct rota_timer *timer)
{
	struct rota_supervisor *supervisor =
		rota_container_of(timer, struct rota_supervisor, grace);

	for (uint32_t seat = 0; seat < supervisor->board->device_count; seat++) {
		const struct rota_member *worker = supervisor->seated[seat];

		if (worker && worker->is_worker && worker->pid > 0)
			kill(worker->pid, SIGKILL);
	}
}

void rota_supervisor_hurry_workers(struct rota_supervisor *supervisor)
{
	if (supervisor->grace.expired)
		return;
	supervisor->grace.expired = kill_workers;
	if (rota_reactor_set_timer(supervisor->reactor, &supervisor->grace,
				   rota_now_ns() + GRACE_NS, NULL))
		kill_workers(&supervisor->grace);
}
