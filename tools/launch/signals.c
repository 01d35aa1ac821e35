#include "tools/launch/signals.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "transport/control.h"

/* timeout(1) signals its child and then its process group, which is not asking twice. */
#define ECHO_NS (200 * ROTA_MS)

static volatile sig_atomic_t supervisor = -1, ending;
static _Atomic int64_t ending_ns;
static sigset_t caught;
static struct sigaction inherited[NSIG];

static void send_to_ranks(int signal, bool ends_job)
{
	struct rota_packet packet = { .kind = ROTA_PACKET_SIGNAL, .signal = { signal, ends_job } };
	const int interrupted_errno = errno;

	rota_control_send(supervisor, &packet, NULL);
	errno = interrupted_errno;
}

static void pass_on(int signal)
{
	send_to_ranks(signal, false);
}

static void tick(int signal)
{
	(void)signal;
	alarm(1);
}

static void end_job(int signal)
{
	if (!ending) {
		ending = signal;
		ending_ns = rota_now_ns();
		alarm(1);
		/* The ranks' own pipes are whole, and Python ignores SIGPIPE. */
		send_to_ranks(signal == SIGPIPE ? SIGTERM : signal, true);
	} else if (signal != SIGPIPE && rota_now_ns() - ending_ns > ECHO_NS) {
		send_to_ranks(signal == SIGINT ? SIGKILL : signal, true);
	}
}

/* Takes the default action of @signal, at once. */
static void suffer(int signal)
{
	struct sigaction handler;
	sigset_t just_it, before;

	sigemptyset(&just_it);
	sigaddset(&just_it, signal);
	sigaction(signal, &(struct sigaction){ .sa_handler = SIG_DFL }, &handler);
	pthread_sigmask(SIG_UNBLOCK, &just_it, &before);
	raise(signal);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	sigaction(signal, &handler, NULL);
}

static void suspend(int signal)
{
	send_to_ranks(signal, false);
	suffer(signal);
	send_to_ranks(SIGCONT, false);
}

static void catch_always(int signal, void (*handler)(int signal))
{
	struct sigaction action = { .sa_handler = handler };

	sigfillset(&action.sa_mask);
	sigaction(signal, &action, &inherited[signal]);
	sigaddset(&caught, signal);
}

static void catch_unless_ignored(int signal, void (*handler)(int signal))
{
	struct sigaction action;

	if (!sigismember(&caught, signal) && sigaction(signal, NULL, &action) == 0 &&
	    action.sa_handler != SIG_IGN)
		catch_always(signal, handler);
}

void launch_signals_catch(const sigset_t *ending_signals)
{
	sigemptyset(&caught);
	for (int signal = 1; signal < NSIG; signal++)
		if (sigismember(ending_signals, signal) == 1)
			catch_unless_ignored(signal, end_job);
	catch_unless_ignored(SIGUSR1, pass_on);
	catch_unless_ignored(SIGUSR2, pass_on);
	catch_unless_ignored(SIGTSTP, suspend);
	catch_always(SIGPIPE, end_job);
	catch_always(SIGALRM, tick);
	pthread_sigmask(SIG_UNBLOCK, &caught, NULL);
}

void launch_signals_restore(void)
{
	for (int signal = 1; signal < NSIG; signal++)
		if (sigismember(&caught, signal) == 1)
			sigaction(signal, &inherited[signal], NULL);
	sigemptyset(&caught);
}

void launch_signals_route(int socket)
{
	supervisor = socket;
}

int launch_signals_ending(void)
{
	return ending;
}

void launch_signals_obey(void)
{
	if (!ending)
		return;
	prctl(PR_SET_DUMPABLE, 0); /* the core that SIGQUIT asks for is the ranks' */
	suffer(ending);
}
