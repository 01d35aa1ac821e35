/* Halting a child at a chosen instruction, with ptrace. A failure ends the test. */
#ifndef ROTA_TESTS_SHM_TRACER_H
#define ROTA_TESTS_SHM_TRACER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* The moment before an instruction runs. */
struct point {
	uintptr_t address;
	unsigned earlier_visits;
};

bool tracer_is_allowed(void);

/* A child that is paused, and will run @body and exit. */
pid_t tracer_start(void (*body)(void));

/* For the child: waits for tracer_resume(). */
void tracer_pause(void);

/*
 * Single-steps the child to its next pause. Lists each instruction that it runs, the first three
 * times that it does, except those of shared libraries, whose paths vary from run to run.
 */
size_t tracer_list_points(pid_t child, struct point *points, size_t capacity);

/* Halts the child at a point that was listed for another that started in the same state. */
void tracer_run_to(pid_t child, struct point point);

/* Runs the child to its next pause. */
void tracer_resume(pid_t child);

/* Runs it to its end, and asserts that it exits with 0. */
void tracer_finish(pid_t child);

#endif
