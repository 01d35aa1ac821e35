/*
 * Test doubles of the CUDA driver, cuBLAS and NCCL, for machines without a GPU. They hold rota to
 * the vendors' documented rules, and show nothing about hardware.
 *
 * A stream is a thread, device addresses fault when the host follows them, and calls need a current
 * context. What the real libraries would accept, only to block or corrupt memory, ends the process.
 *
 *   ROTA_DOUBLE_GPUS        how many GPUs there are; 1 if unset
 *   ROTA_DOUBLE_FAULTY_GPU  kernels launched on the GPU of this index fault
 *   ROTA_DOUBLE_STUCK_GPU   those on this one never return
 *   ROTA_DOUBLE_ABORT_HANGS if 1, ncclCommAbort() never returns
 *   ROTA_DOUBLE_FAILING_ID  which of a process's calls of ncclGetUniqueId() fails, from 1
 *   ROTA_DOUBLE_MEMORY_MIB  how much a process may allocate; 1,024 if unset
 *   ROTA_DOUBLE_MOST_HOST_BYTES  the largest copy to or from the host; any if unset
 *   ROTA_DOUBLE_REFUSES_TO_SHARE see refusal.h
 *   ROTA_DOUBLE_HOLDS_COPIES     while it is 1, a copy from device to device does not start
 *   ROTA_DOUBLE_QUEUE_DEPTH how much work a stream may hold; any amount if unset
 *   ROTA_DOUBLE_HOSTS       if more than 1, NCCL must not be kept to loopback; else it must
 *   ROTA_DOUBLE_STALL_MS    a collective that waits this long for a rank fails; 20,000 if unset
 *
 * A value that is a path stands for the number in that file, which a test can change as it runs.
 *
 * This header is what the driver's double offers to its own parts and to the other two.
 */
#ifndef ROTA_TESTS_CUDA_DOUBLES_DOUBLE_H
#define ROTA_TESTS_CUDA_DOUBLES_DOUBLE_H

#include <cuda.h>
#include <stdbool.h>

#include "base/compiler.h"

enum {
	DOUBLE_MAX_GPUS = 16,
};

#define DOUBLE_TRY(call)                  \
	do {                              \
		CUresult tried_ = (call); \
                                          \
		if (tried_)               \
			return tried_;    \
	} while (0)

/* Ends the process with @message. */
_Noreturn void double_abort(const char *message);

static inline void double_insist(bool condition, const char *message)
{
	if (!condition)
		double_abort(message);
}

/* Zeroed, and never NULL. */
void *double_allocate(size_t size_bytes);

int double_setting(const char *name, int fallback);

static inline size_t double_memory_bytes(void)
{
	return (size_t)double_setting("ROTA_DOUBLE_MEMORY_MIB", 1024) << 20;
}

/* The index of the GPU whose context is current on this thread, or -1. */
int double_current_gpu(void);

/* What a call that needs a context returns before it does anything. */
CUresult double_enter(void);

/* Counts the objects that must be gone before the context is released. */
void double_count_objects(int change);

/* Work on a stream. An error is a fault: it sticks, and later work is skipped. */
typedef CUresult double_work_fn(void *arguments);

/* Queues @work with a copy of @arguments. */
CUresult double_enqueue(CUstream stream, double_work_fn *work, const void *arguments,
			size_t size_bytes);

/* The same for a kernel, which may be made to fault. */
CUresult double_run_kernel(CUstream stream, double_work_fn *work, const void *arguments,
			   size_t size_bytes);

/* That, unless the stream is being captured. */
CUresult double_launch(CUstream stream, double_work_fn *work, const void *arguments,
		       size_t size_bytes);

bool double_is_capturing(void);

CUresult double_fault(void);
bool double_idle(void);

/* Counts an allocation against the process's limit. */
CUresult double_take_memory(size_t size_bytes);

/* Lets the GPU reach the caller's @bytes at @address, or no longer. */
void double_grant_access(CUdeviceptr address, void *bytes, size_t size_bytes);
void double_revoke_access(CUdeviceptr address);

/* The host memory behind a range of device addresses; NULL unless one allocation holds it all. */
void *double_resolve(const void *device_memory, size_t size_bytes);

#endif
