/* Questions about the driver that its documents leave open. Each has a process to itself. */
#ifndef ROTA_TESTS_CUDA_KIT_PROBE_H
#define ROTA_TESTS_CUDA_KIT_PROBE_H

#include <errno.h>

#include "device/cuda/gpu.h"

/* Ends the process, saying why there is no answer. */
_Noreturn void probe_give_up(const char *why);

extern struct rota_error probe_error;

static inline void probe_try(int rc)
{
	if (rc)
		probe_give_up(probe_error.message);
}

static inline void probe_need(bool condition, const char *what)
{
	if (condition)
		return;
	(void)rota_fail_errno(&probe_error, errno, "%s", what);
	probe_give_up(probe_error.message);
}

/* Opens GPU:0. Fork first: CUDA does not survive one. */
struct rota_device *probe_open(void);

/* fork(), where the child dies with its parent. */
pid_t probe_fork(void);

/* Spins until all that is queued is done. */
void probe_finish(struct rota_device *gpu);

/* Each prints its answer. */
void probe_exported_memory(void);
void probe_system_calls(void);
void probe_time_slices(void);

#endif
