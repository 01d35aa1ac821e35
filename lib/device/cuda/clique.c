/*
 * Communicators are non-blocking, the only kind that can be aborted safely. Any call may then
 * return ncclInProgress, with a thread of NCCL's still to do the work.
 */
#include "device/cuda/clique.h"

#include <errno.h>
#include <nccl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/spec.h"

/* Forming takes seconds, and every member must first have started. */
#define PATIENCE_SECONDS 120
#define YIELD_NS ROTA_MS
#define PAUSE_NS (200 * ROTA_US)

#define NCCL_FUNCTIONS(X)         \
	X(ncclAllGather)          \
	X(ncclAllReduce)          \
	X(ncclBroadcast)          \
	X(ncclCommAbort)          \
	X(ncclCommGetAsyncError)  \
	X(ncclCommInitRankConfig) \
	X(ncclGetErrorString)     \
	X(ncclGetLastError)       \
	X(ncclGetUniqueId)        \
	X(ncclGroupEnd)           \
	X(ncclGroupStart)         \
	X(ncclRecv)               \
	X(ncclReduce)             \
	X(ncclReduceScatter)      \
	X(ncclSend)

_Static_assert(sizeof(ncclUniqueId) == ROTA_CLIQUE_ID_BYTES, "a clique's id is NCCL's");

struct rota_device_clique {
	ncclComm_t comm;
	struct rota_clique_request request;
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
static int finish(const struct rota_device_clique *clique, ncclResult_t result, const char *what,
		  struct rota_error *err)
{
	int64_t start_ns = rota_now_ns();

	while (result == ncclInProgress) {
		int64_t waited_ns = rota_now_ns() - start_ns;

		if (!rota_clique_is_wanted(&clique->request))
			return rota_fail(err, ROTA_UNAVAILABLE, "%s: the clique has been given up",
					 what);
		if (waited_ns > PATIENCE_SECONDS * ROTA_SECOND)
			return rota_fail(err, ROTA_DEADLINE_EXCEEDED,
					 "%s: NCCL has not finished in %d seconds", what,
					 PATIENCE_SECONDS);
		if (waited_ns < YIELD_NS)
			sched_yield();
		else
			nanosleep(&(struct timespec){ .tv_nsec = PAUSE_NS }, NULL);
		result = state_of(clique->comm);
	}
	return result ? fail(err, result, what) : ROTA_OK;
}

/* NCCL refuses two ranks on one GPU, unless it takes them to be on different hosts. */
static int allow_sharing(struct rota_error *err)
{
	unsigned workers_per_gpu = 1;
	int rc = rota_cuda_workers_per_gpu(&workers_per_gpu, err);
	char host[32];

	if (rc || workers_per_gpu == 1)
		return rc;
	snprintf(host, sizeof(host), "rota-%d", getpid());
	return setenv("NCCL_HOSTID", host, true) ? rota_fail_errno(err, errno, "set NCCL_HOSTID")
						 : ROTA_OK;
}

int rota_cuda_cliques_set_defaults(bool spans_hosts, struct rota_error *err)
{
	/*
	 * Left alone, NCCL listens on a public interface, and connects peers during the first
	 * collective, which would hold up the scheduler thread.
	 */
	if ((!spans_hosts && setenv("NCCL_SOCKET_IFNAME", "=lo", false)) ||
	    setenv("NCCL_RUNTIME_CONNECT", "0", false))
		return rota_fail_errno(err, errno, "set NCCL's defaults");
	return allow_sharing(err);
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

static int form(struct rota_device_clique *clique, struct rota_error *err)
{
	const struct rota_clique_request *request = &clique->request;
	ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
	ncclUniqueId unique_id;
	ncclResult_t result;

	config.blocking = 0;
	memcpy(&unique_id, request->id, sizeof(unique_id));
	result = nccl.ncclCommInitRankConfig(&clique->comm, (int)request->size, unique_id,
					     (int)request->rank, &config);
	return finish(clique, result, "cannot form a clique", err);
}

int rota_cuda_clique_open(struct rota_device *device, const struct rota_clique_request *request,
			  struct rota_device_clique **out, struct rota_error *err)
{
	struct rota_device_clique *clique = calloc(1, sizeof(*clique));

	*out = clique;
	if (!clique)
		return rota_fail_memory(err);
	clique->request = *request;

	int rc = rota_library_load(&rota_nccl_library, err);

	/* NCCL takes the calling thread's device, which for a new thread would be GPU 0. */
	if (!rc)
		rc = rota_cuda_call(err, cuCtxSetCurrent, rota_cuda_gpu_of(device)->context);
	return rc ? rc : form(clique, err);
}

int rota_cuda_clique_check(struct rota_device *device, struct rota_device_clique *clique,
			   struct rota_error *err)
{
	const ncclResult_t state = state_of(clique->comm);

	(void)device;
	return state && state != ncclInProgress ? fail(err, state, "a collective has failed")
						: ROTA_OK;
}

/* Destroying it would wait for peers, which may be gone. */
void rota_cuda_clique_close(struct rota_device *device, struct rota_device_clique *clique)
{
	if (clique->comm) {
		rota_cuda.cuCtxSetCurrent(rota_cuda_gpu_of(device)->context);
		nccl.ncclCommAbort(clique->comm);
	}
	free(clique);
}

bool rota_cuda_can_reduce(enum rota_dtype dtype)
{
	return rota_dtype_valid(dtype) && types[dtype].supported;
}

/* Inside a group, a call only takes note. */
static ncclResult_t worse(ncclResult_t so_far, ncclResult_t result)
{
	return so_far && so_far != ncclInProgress ? so_far : result;
}

static size_t block_bytes(const struct rota_collective *call)
{
	return call->count * rota_dtype_sizes[call->dtype];
}

static ncclResult_t all_to_all(const struct rota_device_clique *clique,
			       const struct rota_collective *call, CUstream stream)
{
	const size_t size_bytes = block_bytes(call);
	ncclResult_t result = nccl.ncclGroupStart();

	for (int peer = 0; peer < (int)clique->request.size; peer++) {
		const size_t offset = (size_t)peer * size_bytes;

		result = worse(result, nccl.ncclSend((const char *)call->in + offset, size_bytes,
						     ncclUint8, peer, clique->comm, stream));
		result = worse(result, nccl.ncclRecv((char *)call->out + offset, size_bytes,
						     ncclUint8, peer, clique->comm, stream));
	}
	return worse(result, nccl.ncclGroupEnd());
}

static ncclResult_t permute(const struct rota_device_clique *clique,
			    const struct rota_collective *call, CUstream stream)
{
	const uint32_t to = call->destinations[clique->request.rank];
	unsigned from = 0;

	while (from < clique->request.size && call->destinations[from] != clique->request.rank)
		from++;
	if (from == clique->request.size &&
	    rota_cuda.cuMemsetD8Async(rota_cuda_address(call->out), 0, block_bytes(call), stream))
		return ncclUnhandledCudaError;

	ncclResult_t result = nccl.ncclGroupStart();

	if (to != ROTA_NO_RANK)
		result = worse(result, nccl.ncclSend(call->in, block_bytes(call), ncclUint8,
						     (int)to, clique->comm, stream));
	if (from < clique->request.size)
		result = worse(result, nccl.ncclRecv(call->out, block_bytes(call), ncclUint8,
						     (int)from, clique->comm, stream));
	return worse(result, nccl.ncclGroupEnd());
}

/* What is only moved goes as bytes, so it may be of a type that NCCL lacks. */
static ncclResult_t launch(const struct rota_device_clique *clique,
			   const struct rota_collective *call, CUstream stream)
{
	const ncclDataType_t type = types[call->dtype].type;
	const ncclRedOp_t reduction = reductions[call->reduction];

	switch (call->kind) {
	case ROTA_ALL_REDUCE:
		return nccl.ncclAllReduce(call->in, call->out, call->count, type, reduction,
					  clique->comm, stream);
	case ROTA_REDUCE:
		return nccl.ncclReduce(call->in, call->out, call->count, type, reduction,
				       (int)call->root, clique->comm, stream);
	case ROTA_REDUCE_SCATTER:
		return nccl.ncclReduceScatter(call->in, call->out, call->count, type, reduction,
					      clique->comm, stream);
	case ROTA_BROADCAST:
		return nccl.ncclBroadcast(call->in, call->out, block_bytes(call), ncclUint8,
					  (int)call->root, clique->comm, stream);
	case ROTA_ALL_GATHER:
		return nccl.ncclAllGather(call->in, call->out, block_bytes(call), ncclUint8,
					  clique->comm, stream);
	case ROTA_ALL_TO_ALL:
		return all_to_all(clique, call, stream);
	case ROTA_PERMUTE:
		return permute(clique, call, stream);
	default:
		return ncclInvalidArgument;
	}
}

int rota_cuda_collective(struct rota_device *device, struct rota_device_clique *clique,
			 const struct rota_collective *call, struct rota_error *err)
{
	struct rota_cuda_gpu *gpu = rota_cuda_gpu_of(device);
	int rc = rota_cuda_flush(gpu, err);

	if (rc || !call->count)
		return rc;
	/* Until it is finished the kernel is not on the stream, and later work would overtake it.
	 */
	return finish(clique, launch(clique, call, gpu->stream), "cannot launch a collective", err);
}
