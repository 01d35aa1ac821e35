#include "supervisor/keeper.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "supervisor/children.h"

int rota_keeper_fork(pid_t *supervisor, struct rota_error *err)
{
	const pid_t keeper = getpid();
	sigset_t all, before;

	/* The keeper stays so: a signal to all of rota's processes must leave it to clear up. */
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	*supervisor = fork();
	if (*supervisor < 0)
		return rota_fail_errno(err, errno, "cannot start the job's supervisor");
	if (*supervisor)
		return ROTA_OK;
	setpgid(0, 0);
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	prctl(PR_SET_PDEATHSIG, SIGHUP);
	sigprocmask(SIG_SETMASK, &before, NULL);
	if (getppid() != keeper)
		raise(SIGHUP);
	return ROTA_OK;
}

static void interrupt(int signal)
{
	(void)signal;
}

/* Only then: SIGCONT would also discard the stop that a tracer, such as a leak checker, awaits. */
static void continue_if_stopped(pid_t child)
{
	siginfo_t stop = { 0 };

	if (waitid(P_PID, (id_t)child, &stop, WSTOPPED | WNOHANG) == 0 && stop.si_pid)
		kill(child, SIGCONT);
}

void rota_keeper_wait(pid_t supervisor, int socket)
{
	struct pollfd owner = { .fd = socket, .events = POLLRDHUP };
	sigset_t all_but_child;

	sigfillset(&all_but_child);
	sigdelset(&all_but_child, SIGCHLD);
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = interrupt }, NULL);
	while (waitpid(supervisor, NULL, WNOHANG) == 0) {
		/* A supervisor that has been stopped would not see that its owner has gone. */
		if (ppoll(&owner, 1, NULL, &all_but_child) > 0)
			owner.fd = -1;
		if (owner.fd < 0)
			continue_if_stopped(supervisor);
	}
	rota_children_end_all();
}
