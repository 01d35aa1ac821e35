#include "tests/shm/tracer.h"

#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/process.h"

#if defined(__x86_64__)
#define PROGRAM_COUNTER rip
static const uint8_t trap[] = { 0xcc }; /* int3 */
#elif defined(__aarch64__)
#define PROGRAM_COUNTER pc
static const uint8_t trap[] = { 0x00, 0x00, 0x20, 0xd4 }; /* brk #0 */
#else
#error "the tracer needs this architecture's program counter and breakpoint instruction"
#endif

enum {
	MOST_VISITS = 3
};

/* The linker's bounds of the program's own code. */
extern const char code_start[] __asm__("__executable_start");
extern const char code_end[] __asm__("etext");

bool tracer_is_allowed(void)
{
	pid_t child = fork();
	int status = 0;

	if (!child)
		_exit(ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0);
	waitpid(child, &status, 0);
	return status == 0;
}

/* The signal that has halted the child. */
static int await_halt(pid_t child)
{
	int status;

	require(waitpid(child, &status, 0) == child);
	if (status == W_EXITCODE(1, 0)) /* it has told Check which assertion failed */
		_exit(1);
	require(WIFSTOPPED(status));
	return WSTOPSIG(status);
}

static int run(pid_t child, int request)
{
	require(ptrace(request, child, NULL, NULL) == 0);
	return await_halt(child);
}

void tracer_pause(void)
{
	raise(SIGSTOP);
}

pid_t tracer_start(void (*body)(void))
{
	pid_t child = start_child();

	if (!child) {
		require(ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0);
		tracer_pause();
		body();
		_exit(0);
	}
	require(await_halt(child) == SIGSTOP);
	return child;
}

static void exchange_registers(pid_t child, int request, struct user_regs_struct *registers)
{
	struct iovec buffer = { registers, sizeof(*registers) };

	require(ptrace(request, child, (long)NT_PRSTATUS, &buffer) == 0);
}

static uintptr_t next_address(pid_t child)
{
	struct user_regs_struct registers = { 0 };

	exchange_registers(child, PTRACE_GETREGSET, &registers);
	return registers.PROGRAM_COUNTER;
}

static void go_back_to(pid_t child, uintptr_t address)
{
	struct user_regs_struct registers = { 0 };

	exchange_registers(child, PTRACE_GETREGSET, &registers);
	registers.PROGRAM_COUNTER = address;
	exchange_registers(child, PTRACE_SETREGSET, &registers);
}

size_t tracer_list_points(pid_t child, struct point *points, size_t capacity)
{
	size_t count = 0;
	int signal;

	while ((signal = run(child, PTRACE_SINGLESTEP)) == SIGTRAP) {
		struct point point = { .address = next_address(child) };

		if (point.address < (uintptr_t)code_start || point.address >= (uintptr_t)code_end)
			continue;
		for (size_t i = 0; i < count; i++)
			point.earlier_visits += points[i].address == point.address;
		require(count < capacity);
		if (point.earlier_visits < MOST_VISITS)
			points[count++] = point;
	}
	require(signal == SIGSTOP);
	return count;
}

/* A breakpoint: stepping to every point from the start would take quadratic time. */
static void run_to_address(pid_t child, uintptr_t address)
{
	errno = 0;

	const long original = ptrace(PTRACE_PEEKTEXT, child, address, NULL);
	long patched = original;

	require(errno == 0);
	memcpy(&patched, trap, sizeof(trap));
	require(ptrace(PTRACE_POKETEXT, child, address, patched) == 0);
	require(run(child, PTRACE_CONT) == SIGTRAP);
	require(ptrace(PTRACE_POKETEXT, child, address, original) == 0);
	go_back_to(child, address);
}

void tracer_run_to(pid_t child, struct point point)
{
	run_to_address(child, point.address);
	for (unsigned i = 0; i < point.earlier_visits; i++) {
		require(run(child, PTRACE_SINGLESTEP) == SIGTRAP);
		run_to_address(child, point.address);
	}
}

void tracer_resume(pid_t child)
{
	require(run(child, PTRACE_CONT) == SIGSTOP);
}

void tracer_finish(pid_t child)
{
	require(ptrace(PTRACE_DETACH, child, NULL, NULL) == 0);
	finish_child(child);
}
