#include "supervisor/children.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/process.h"
#include "transport/control.h"

enum {
	/* Of /proc/PID/stat, as proc(5) numbers them. */
	STATE_FIELD = 3,
	FLAGS_FIELD = 9,
	EXIT_CODE_FIELD = 52,
	EXITING_FLAG = 0x4,
	STAT_BYTES = 2048,
	REAP_PAUSE_US = 200,
};

static bool prepare(const struct rota_child_config *config)
{
	if (config->prepare)
		return config->prepare(config->context);
	return dup2(config->socket, ROTA_CONTROL_FD) >= 0 && !fcntl(ROTA_CONTROL_FD, F_SETFD, 0);
}

/* Bound before the exec, so that every page and thread of the child is in its place. */
static _Noreturn void become(const struct rota_child_config *config, pid_t parent)
{
	struct rota_error err;
	sigset_t none;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != parent)
		_exit(1);
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	if (rota_placement_apply(config->placement, &err) == ROTA_OK) {
		if (prepare(config))
			execve(config->program, config->arguments, config->environment);
		(void)rota_fail_errno(&err, errno, "cannot execute %s", config->program);
	}
	rota_control_send_error(config->socket, ROTA_ANY_SEAT, 0, &err);
	_exit(1);
}

int rota_child_start(const struct rota_child_config *config, struct rota_child *out,
		     struct rota_error *err)
{
	const pid_t self = getpid(), pid = fork();

	if (pid == 0)
		become(config, self);
	if (pid < 0)
		return rota_fail_errno(err, errno, "cannot start a process");
	*out = (struct rota_child){ pid, (int)syscall(SYS_pidfd_open, pid, 0) };
	return ROTA_OK;
}

/* A child that has not been reaped keeps its pid, so neither call can hit another process. */
void rota_child_kill(const struct rota_child *child)
{
	if (child->pid && syscall(SYS_pidfd_send_signal, child->pidfd, SIGKILL, NULL, 0))
		kill(child->pid, SIGKILL);
}

void rota_child_forget(struct rota_child *child)
{
	if (child->pid && child->pidfd >= 0)
		close(child->pidfd);
	*child = (struct rota_child){ .pidfd = -1 };
}

/* The text from field @number on, which is empty if it cannot be read. */
static const char *read_stat(pid_t pid, unsigned number, char text[STAT_BYTES])
{
	rota_process_read(pid, "stat", text, STAT_BYTES);
	return rota_stat_field(text, number);
}

bool rota_child_is_stopped(const struct rota_child *child)
{
	char text[STAT_BYTES];
	const char state = *read_stat(child->pid, STATE_FIELD, text);

	return state == 'T' || state == 't';
}

int rota_child_peek_status(const struct rota_child *child)
{
	char text[STAT_BYTES];

	/* Until then the field may hold a signal that has stopped it. */
	if (!(strtoul(read_stat(child->pid, FLAGS_FIELD, text), NULL, 10) & EXITING_FLAG))
		return 0;
	return (int)strtol(read_stat(child->pid, EXIT_CODE_FIELD, text), NULL, 10);
}

void rota_child_describe_end(const char *name, int status, struct rota_error *out)
{
	if (WIFSIGNALED(status))
		rota_error_set(out, ROTA_UNAVAILABLE, "%s was killed by signal %d (SIG%s)", name,
			       WTERMSIG(status), sigabbrev_np(WTERMSIG(status)) ?: "RT");
	else
		rota_error_set(out, ROTA_UNAVAILABLE, "%s exited with status %d", name,
			       WEXITSTATUS(status));
}

static bool is_child(pid_t pid)
{
	siginfo_t state;

	return pid > 0 && waitid(P_PID, (id_t)pid, &state, WEXITED | WNOHANG | WNOWAIT) == 0;
}

bool rota_children_kill_strays(bool (*is_wanted)(void *context, pid_t pid), void *context)
{
	DIR *processes = opendir("/proc");
	bool any = false;

	if (!processes)
		return false;
	for (const struct dirent *entry; (entry = readdir(processes));) {
		const pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (is_child(pid) && !(is_wanted && is_wanted(context, pid)))
			any |= kill(pid, SIGKILL) == 0;
	}
	closedir(processes);
	return any;
}

/* Each generation becomes this process's children as the one before it dies. */
void rota_children_end_all(void)
{
	for (pid_t reaped; (reaped = waitpid(-1, NULL, WNOHANG)) >= 0;) {
		if (reaped)
			continue;
		if (!rota_children_kill_strays(NULL, NULL))
			return;
		usleep(REAP_PAUSE_US);
	}
}
