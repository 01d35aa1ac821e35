/*
 * Communicators are non-blocking, the only kind that can be aborted safely. Any call may then
 * return ncclInProgress, with a thread of NCCL's still to do the work.
 */
#include "device/cuda/clique.h"

#include <errno.h>
#include <nccl.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/spec.h"

/* Forming takes seconds, and every member must first have started. */
#define PATIENCE_SECONDS 120
#define YIELD_NS ROTA_MS
#define PAUSE_NS (200 * ROTA_US)

#define NCCL_FUNCTIONS(X)         \
	X(ncclAllReduce)          \
	X(ncclCommAbort)          \
	X(ncclCommGetAsyncError)  \
	X(ncclCommInitRankConfig) \
	X(ncclGetErrorString)     \
	X(ncclGetLastError)       \
	X(ncclGetUniqueId)        \
	X(ncclGroupEnd)           \
	X(ncclGroupStart)

_Static_assert(sizeof(ncclUniqueId) == ROTA_CLIQUE_ID_BYTES, "a clique's id is NCCL's");

struct rota_device_clique {
	struct rota_device_clique *next;
	ncclComm_t comm;
};

static struct {
	NCCL_FUNCTIONS(ROTA_LIBRARY_POINTER)
} nccl;

struct rota_library rota_nccl_library = {
	.title = "NCCL",
	.file = "libnccl.so." ROTA_QUOTE_EXPANDED(NCCL_MAJOR),
	.symbols = (const char *const[]){ NCCL_FUNCTIONS(ROTA_LIBRARY_SYMBOL) NULL },
	.pointers = &nccl,
};

static const struct {
	bool supported;
	ncclDataType_t type;
} types[ROTA_DTYPE_END] = {
	[ROTA_INT8] = { true, ncclInt8 },	[ROTA_UINT8] = { true, ncclUint8 },
	[ROTA_INT32] = { true, ncclInt32 },	[ROTA_UINT32] = { true, ncclUint32 },
	[ROTA_INT64] = { true, ncclInt64 },	[ROTA_UINT64] = { true, ncclUint64 },
	[ROTA_FLOAT16] = { true, ncclFloat16 }, [ROTA_BFLOAT16] = { true, ncclBfloat16 },
	[ROTA_FLOAT32] = { true, ncclFloat32 }, [ROTA_FLOAT64] = { true, ncclFloat64 },
};

static const ncclRedOp_t reductions[] = {
	[ROTA_SUM] = ncclSum, [ROTA_PRODUCT] = ncclProd, [ROTA_MIN] = ncclMin,
	[ROTA_MAX] = ncclMax, [ROTA_MEAN] = ncclAvg,
};

static int fail(struct rota_error *err, ncclResult_t result, const char *what)
{
	bool elsewhere = result == ncclRemoteError || result == ncclSystemError;
	const char *detail = nccl.ncclGetLastError(NULL);

	return rota_fail(err, elsewhere ? ROTA_UNAVAILABLE : ROTA_INTERNAL, "%s: NCCL: %s%s%s",
			 what, nccl.ncclGetErrorString(result), *detail ? ": " : "", detail);
}

static ncclResult_t state_of(ncclComm_t comm)
{
	ncclResult_t state = ncclSuccess;
	ncclResult_t result = nccl.ncclCommGetAsyncError(comm, &state);

	return result ? result : state;
}

/* Waits for the call that gave @result. NCCL's thread may need this very core, so never spin. */
static int finish(ncclComm_t comm, ncclResult_t result, const char *what, struct rota_error *err)
{
	int64_t start_ns = rota_now_ns();

	while (result == ncclInProgress) {
		int64_t waited_ns = rota_now_ns() - start_ns;

		if (waited_ns > PATIENCE_SECONDS * ROTA_SECOND)
			return rota_fail(err, ROTA_DEADLINE_EXCEEDED,
					 "%s: NCCL has not finished in %d seconds", what,
					 PATIENCE_SECONDS);
		if (waited_ns < YIELD_NS)
			sched_yield();
		else
			nanosleep(&(struct timespec){ .tv_nsec = PAUSE_NS }, NULL);
		result = state_of(comm);
	}
	return result ? fail(err, result, what) : ROTA_OK;
}

int rota_cuda_cliques_set_defaults(struct rota_error *err)
{
	/*
	 * Left alone, NCCL listens on a public interface, and connects peers during the first
	 * collective, which would hold up the scheduler thread.
	 */
	if (setenv("NCCL_SOCKET_IFNAME", "=lo", false) ||
	    setenv("NCCL_RUNTIME_CONNECT", "0", false))
		return rota_fail_errno(err, errno, "set NCCL's defaults");
	return ROTA_OK;
}

int rota_cuda_clique_id(struct rota_device *device, uint8_t id[ROTA_CLIQUE_ID_BYTES],
			struct rota_error *err)
{
	int rc = rota_library_load(&rota_nccl_library, err);
	ncclUniqueId unique_id;
	ncclResult_t result;

	(void)device;
	if (rc)
		return rc;
	result = nccl.ncclGetUniqueId(&unique_id);
	if (result)
		return fail(err, result, "cannot make a clique's id");
	memcpy(id, &unique_id, sizeof(unique_id));
	return ROTA_OK;
}

static int form(const uint8_t *id, unsigned rank, unsigned size, ncclComm_t *comm,
		struct rota_error *err)
{
	ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
	ncclUniqueId unique_id;
	ncclResult_t result;
	int rc;

	config.blocking = 0;
	memcpy(&unique_id, id, sizeof(unique_id));
	result = nccl.ncclCommInitRankConfig(comm, (int)size, unique_id, (int)rank, &config);
	rc = finish(*comm, result, "cannot form a clique", err);
	if (rc && *comm)
		nccl.ncclCommAbort(*comm);
	return rc;
}

int rota_cuda_clique_open(struct rota_device *device, const uint8_t id[ROTA_CLIQUE_ID_BYTES],
			  unsigned rank, unsigned size, struct rota_device_clique **out,
			  struct rota_error *err)
{
	struct rota_cuda_gpu *gpu = rota_cuda_gpu_of(device);
	struct rota_device_clique *clique = calloc(1, sizeof(*clique));
	int rc = clique ? rota_library_load(&rota_nccl_library, err) : rota_fail_memory(err);

	/* NCCL takes the calling thread's device, which for a new thread would be GPU 0. */
	if (!rc)
		rc = rota_cuda_call(err, cuCtxSetCurrent, gpu->context);
	if (!rc)
		rc = form(id, rank, size, &clique->comm, err);
	if (rc) {
		free(clique);
		return rc;
	}
	clique->next = atomic_load(&gpu->cliques);
	while (!atomic_compare_exchange_weak(&gpu->cliques, &clique->next, clique))
		continue;
	*out = clique;
	return ROTA_OK;
}

bool rota_cuda_can_reduce(enum rota_dtype dtype)
{
	return rota_dtype_valid(dtype) && types[dtype].supported;
}

int rota_cuda_all_reduce(struct rota_device *device, struct rota_device_clique *clique,
			 const struct rota_tensor *in, struct rota_tensor *out,
			 enum rota_reduction reduction, struct rota_error *err)
{
	struct rota_cuda_gpu *gpu = rota_cuda_gpu_of(device);

	if (!gpu->lost.code && in->size_bytes) {
		ncclResult_t result = nccl.ncclAllReduce(
			in->data, out->data, rota_spec_count(&in->spec), types[in->spec.dtype].type,
			reductions[reduction], clique->comm, gpu->stream);

		/*
		 * Until this is finished the kernel is not on the stream, and later work would
		 * overtake it. A failure leaves the ranks out of step, so it loses the device.
		 */
		finish(clique->comm, result, "cannot launch an all-reduce", &gpu->lost);
	}
	return gpu->lost.code ? rota_fail_as(err, &gpu->lost) : ROTA_OK;
}

void rota_cuda_cliques_check(struct rota_cuda_gpu *gpu)
{
	for (struct rota_device_clique *clique = atomic_load(&gpu->cliques);
	     clique && !gpu->lost.code; clique = clique->next) {
		ncclResult_t state = state_of(clique->comm);

		if (state && state != ncclInProgress)
			fail(&gpu->lost, state, "a collective has failed");
	}
}

void rota_cuda_cliques_close(struct rota_cuda_gpu *gpu)
{
	struct rota_device_clique *clique = atomic_exchange(&gpu->cliques, NULL);

	if (!clique)
		return;
	/*
	 * Destroying would wait for peers, which may be gone. An abort waits for the stream, so
	 * abort as a group: that tells every clique's kernels to quit before it waits for any.
	 */
	nccl.ncclGroupStart();
	while (clique) {
		struct rota_device_clique *next = clique->next;

		nccl.ncclCommAbort(clique->comm);
		free(clique);
		clique = next;
	}
	nccl.ncclGroupEnd();
}
