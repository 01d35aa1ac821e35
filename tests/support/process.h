/* Child processes, and what /proc says about any process. A failure ends the test. */
#ifndef ROTA_TESTS_SUPPORT_PROCESS_H
#define ROTA_TESTS_SUPPORT_PROCESS_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/clock.h"
#include "base/compiler.h"
#include "tests/support/suite.h"

/* Longer than anything should take, however loaded the machine. */
#define PATIENCE_NS (30 * ROTA_SECOND)

/* Evaluates @condition every millisecond until it holds. */
#define await(condition)                                                              \
	for (const int64_t deadline_ns_ = rota_now_ns() + PATIENCE_NS; !(condition);) \
	pause_until(deadline_ns_, #condition, __FILE__, __LINE__)

void pause_until(int64_t deadline_ns, const char *condition, const char *file, int line);

/* fork(). The child dies with its parent; it may assert, and ends with exit(). */
pid_t start_child(void);

/* Waits for a child, and asserts that it exited with 0. */
void finish_child(pid_t child);

/* SIGKILL, and a wait for the child. */
void kill_child(pid_t child);

/* SIGSTOP, and a wait until it has taken effect. */
void stop_process(pid_t pid);

/* Whether it has exited, reaped or not. */
bool has_exited(pid_t pid);

/* Such as "cmdline", with spaces for zero bytes; empty if it has gone. Lasts until the next call.
 */
const char *process_file(pid_t pid, const char *name);

/* The number after @label, such as "PPid:", in that file. */
long process_number(pid_t pid, const char *name, const char *label);

/* A child of @parent whose command line holds @part, or 0. */
pid_t find_child(pid_t parent, const char *part);

unsigned count_entries(const char *folder);

/* How many of its descriptors have @part in their target, such as "memfd:rota". */
unsigned count_descriptors(pid_t pid, const char *part);

/* Zeroed memory that children started afterwards share. */
void *shared_memory(size_t size_bytes);

#endif
