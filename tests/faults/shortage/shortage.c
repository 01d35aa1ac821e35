#include "tests/faults/shortage/shortage.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <hwloc.h>
#include <json.h>
#include <liburing.h>
#include <poll.h>
#include <pthread.h>
#include <search.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <yaml.h>

#include "base/clock.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/common_interface_defs.h>
#endif

#define LASTS_NS (50 * ROTA_MS)

struct shortage_script *script;
_Atomic enum role role;

const struct call_def call_defs[CALL_END] = {
#define CALL(name, errnum, ...) { #name, errnum },
#define ODD_CALL CALL
#include "tests/faults/shortage/calls.h"
#undef ODD_CALL
#undef CALL
};

static bool is_short(enum call call, unsigned number)
{
	const struct shortage *shortage = &script->shortage;

	if (call == shortage->call && number == shortage->number) {
		script->began_ns = rota_now_ns();
		return true;
	}
	return shortage->lasts && script->began_ns && rota_now_ns() < script->began_ns + LASTS_NS &&
	       call_defs[call].errnum == call_defs[shortage->call].errnum;
}

static bool fails(enum call call)
{
	const enum role caller = role;

	if (caller == ROLE_BYSTANDER || script->is_over)
		return false;

	const unsigned number = ++script->counts[caller][call];

	if (caller != script->shortage.role || !is_short(call, number))
		return false;
	errno = call_defs[call].errnum;
	return true;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
#define CALL(name, errnum, failure, type, parameters, arguments)               \
	__typeof__(name) __real_##name, __wrap_##name;                         \
	type __wrap_##name parameters                                          \
	{                                                                      \
		return fails(CALL_##name) ? failure : __real_##name arguments; \
	}
#define ODD_CALL(name, errnum) __typeof__(name) __real_##name, __wrap_##name;
#include "tests/faults/shortage/calls.h"

int __wrap_asprintf(char **out, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	const int length = fails(CALL_asprintf) ? -1 : __real_vasprintf(out, format, arguments);

	va_end(arguments);
	return length;
}

/* Removing a watch needs nothing. */
int __wrap_epoll_ctl(int epoll, int operation, int fd, struct epoll_event *event)
{
	if (operation == EPOLL_CTL_ADD && fails(CALL_epoll_ctl))
		return -1;
	return __real_epoll_ctl(epoll, operation, fd, event);
}

int __wrap_open(const char *path, int flags, ...)
{
	va_list arguments;

	va_start(arguments, flags);

	const mode_t mode = flags & O_CREAT ? va_arg(arguments, mode_t) : 0;

	va_end(arguments);
	return fails(CALL_open) ? -1 : __real_open(path, flags, mode);
}

/* Like syscall() itself, it passes on six arguments, however many there are. */
__attribute__((no_sanitize_address)) long __wrap_syscall(long number, ...)
{
	va_list arguments;
	long a[6];

	va_start(arguments, number);
	for (unsigned i = 0; i < 6; i++)
		a[i] = va_arg(arguments, long);
	va_end(arguments);
	if (number == SYS_pidfd_open && fails(CALL_syscall))
		return -1;
	return __real_syscall(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void note_crash(void)
{
	script->has_crashed = true;
}

static void crash(int signal)
{
	note_crash();
	raise(signal);
}

/* Nobody sees how a supervisor ends, and a worker that crashes is replaced. */
static void watch_for_crashes(void)
{
	const struct sigaction once = { .sa_handler = crash, .sa_flags = SA_RESETHAND };

	sigaction(SIGABRT, &once, NULL);
#ifdef __SANITIZE_ADDRESS__
	__sanitizer_set_death_callback(note_crash);
#else
	sigaction(SIGSEGV, &once, NULL);
	sigaction(SIGBUS, &once, NULL);
#endif
}

void shortage_join(void)
{
	const int fd = open(getenv(SHORTAGE_VARIABLE) ?: "", O_RDWR | O_CLOEXEC);

	script = mmap(NULL, sizeof(*script), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (script == MAP_FAILED)
		abort();
	close(fd);
	watch_for_crashes();
}

/* In the rota command. glibc passes constructors argv. */
__attribute__((constructor)) static void take_role(int argc, char **argv)
{
	if (argc < 2 || !getenv(SHORTAGE_VARIABLE))
		return;
	shortage_join();
	if (strcmp(argv[1], "worker") == 0)
		role = strcmp(argv[2], "CPU:0") == 0 ? ROLE_WORKER_0 : ROLE_WORKER_1;
	else
		role = strcmp(argv[1], "supervisor") == 0 ? ROLE_SUPERVISOR : ROLE_OWNER;
}
