/*
 * NCCL across processes. A clique meets in a memfd, and its id is the path to that.
 *
 * As in a real non-blocking communicator, a collective is not on the stream until its state has
 * been asked for and found good, and one that cannot finish holds the stream until it is aborted.
 * Unlike the real one, this says why: the ranks disagree, or one has stalled.
 */
#include <fcntl.h>
#include <linux/futex.h>
#include <nccl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "ops/formulas.h"
#include "tests/cuda/doubles/double.h"

enum {
	CHUNK_BYTES = 16 << 10,
	POLLS_BEFORE_LAUNCH = 2,
	DEFAULT_STALL_MS = 20000,
};

struct operation {
	size_t count;
	ncclDataType_t type;
	ncclRedOp_t reduction;
};

struct meeting {
	atomic_uint ranks_taken; /* bit masks */
	atomic_uint gpus_taken;
	atomic_uint arrivals; /* at barriers; a futex */
	struct {
		struct operation operation;
		max_align_t chunk[CHUNK_BYTES / sizeof(max_align_t)];
	} ranks[DOUBLE_MAX_GPUS];
};

struct collective {
	ncclComm_t comm;
	struct operation operation;
	const void *in;
	void *out;
	CUstream stream;
};

struct ncclComm {
	struct meeting *meeting;
	unsigned rank;
	unsigned size;
	unsigned barrier_count;
	int64_t stall_ns;
	_Atomic ncclResult_t error;
	atomic_bool aborted;
	unsigned polls_left; /* until @pending is launched */
	struct collective pending;
	ncclComm_t next_aborted;
};

static const char *_Atomic last_error = "";
static _Thread_local unsigned group_depth;
static _Thread_local ncclComm_t aborted_comms;

static ncclResult_t refuse(ncclResult_t result, const char *why)
{
	last_error = why;
	return result;
}

#define COMBINE(type, T)                                                                           \
	static void combine_##T(void *total, const void *part, size_t count,                       \
				ncclRedOp_t reduction)                                             \
	{                                                                                          \
		for (size_t i = 0; i < count; i++) {                                               \
			rota_##T##_value a = rota_load_##T(((rota_##T##_element *)total)[i]);      \
			rota_##T##_value b = rota_load_##T(((const rota_##T##_element *)part)[i]); \
			rota_##T##_value results[] = { [ncclSum] = rota_add_##T(a, b),             \
						       [ncclProd] = rota_mul_##T(a, b),            \
						       [ncclMax] = rota_max_##T(a, b),             \
						       [ncclMin] = rota_min_##T(a, b) };           \
                                                                                                   \
			((rota_##T##_element *)total)[i] = rota_store_##T(results[reduction]);     \
		}                                                                                  \
	}

#define NCCL_TYPES(X)             \
	X(ncclInt8, int8)         \
	X(ncclUint8, uint8)       \
	X(ncclInt32, int32)       \
	X(ncclUint32, uint32)     \
	X(ncclInt64, int64)       \
	X(ncclUint64, uint64)     \
	X(ncclFloat16, float16)   \
	X(ncclBfloat16, bfloat16) \
	X(ncclFloat32, float32)   \
	X(ncclFloat64, float64)
NCCL_TYPES(COMBINE)

static const struct type {
	size_t size_bytes;
	void (*combine)(void *total, const void *part, size_t count, ncclRedOp_t reduction);
} types[ncclNumTypes] = {
#define TYPE_ENTRY(type, T) [type] = { sizeof(rota_##T##_element), combine_##T },
	NCCL_TYPES(TYPE_ENTRY)
};

/* Holds the stream until the abort, as a kernel that waits for ever does. */
static bool hang(ncclComm_t comm, ncclResult_t error, const char *why)
{
	comm->error = refuse(error, why);
	while (!comm->aborted)
		usleep(1000);
	return false;
}

static bool barrier(ncclComm_t comm)
{
	atomic_uint *arrivals = &comm->meeting->arrivals;
	unsigned target = ++comm->barrier_count * comm->size;
	int64_t deadline_ns = rota_now_ns() + comm->stall_ns;

	if (atomic_fetch_add(arrivals, 1) + 1 == target)
		syscall(SYS_futex, arrivals, FUTEX_WAKE, DOUBLE_MAX_GPUS, NULL, NULL, 0);
	for (unsigned seen; (seen = *arrivals) < target;) {
		if (comm->aborted)
			return false;
		if (rota_now_ns() > deadline_ns)
			return hang(comm, ncclRemoteError,
				    "a rank has gone, or launches collectives in another order");
		syscall(SYS_futex, arrivals, FUTEX_WAIT, seen,
			&(struct timespec){ .tv_nsec = ROTA_MS }, NULL, 0);
	}
	return true;
}

static bool reduce_chunk(ncclComm_t comm, const struct operation *operation, const char *in,
			 char *out, size_t size_bytes)
{
	const struct type *type = &types[operation->type];
	struct meeting *meeting = comm->meeting;

	meeting->ranks[comm->rank].operation = *operation;
	memcpy(meeting->ranks[comm->rank].chunk, in, size_bytes);
	if (!barrier(comm))
		return false;
	for (unsigned rank = 0; rank < comm->size; rank++)
		if (memcmp(&meeting->ranks[rank].operation, operation, sizeof(*operation)) != 0)
			return hang(comm, ncclInvalidUsage,
				    "the ranks disagree on a count, type or reduction");
	memcpy(out, meeting->ranks[0].chunk, size_bytes);
	for (unsigned rank = 1; rank < comm->size; rank++)
		type->combine(out, meeting->ranks[rank].chunk, size_bytes / type->size_bytes,
			      operation->reduction);
	return barrier(comm);
}

static CUresult all_reduce(void *arguments)
{
	const struct collective *collective = arguments;
	const struct operation *operation = &collective->operation;
	size_t size_bytes = operation->count * types[operation->type].size_bytes;
	const char *in = double_resolve(collective->in, size_bytes);
	char *out = double_resolve(collective->out, size_bytes);

	if (!in || !out)
		return CUDA_ERROR_ILLEGAL_ADDRESS;
	for (size_t done = 0; done < size_bytes && !collective->comm->aborted; done += CHUNK_BYTES)
		if (!reduce_chunk(collective->comm, operation, in + done, out + done,
				  ROTA_LESSER(size_bytes - done, (size_t)CHUNK_BYTES)))
			break;
	return CUDA_SUCCESS;
}

static ncclResult_t state_of(ncclComm_t comm)
{
	bool formed = comm->meeting->ranks_taken == (1U << comm->size) - 1;

	if (comm->error)
		return comm->error;
	return !formed || comm->polls_left ? ncclInProgress : ncclSuccess;
}

ncclResult_t ncclAllReduce(const void *sendbuff, void *recvbuff, size_t count,
			   ncclDataType_t datatype, ncclRedOp_t op, ncclComm_t comm,
			   cudaStream_t stream)
{
	if (comm->error)
		return comm->error;
	if (state_of(comm))
		return refuse(ncclInvalidArgument, "the last call is still in progress");
	if (datatype >= ncclNumTypes || !types[datatype].combine || op > ncclMin)
		return refuse(ncclInvalidArgument, "no such type or reduction");
	comm->pending =
		(struct collective){ comm, { count, datatype, op }, sendbuff, recvbuff, stream };
	comm->polls_left = POLLS_BEFORE_LAUNCH;
	return ncclInProgress;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *asyncError)
{
	if (comm->polls_left && --comm->polls_left == 0 &&
	    double_launch(comm->pending.stream, all_reduce, &comm->pending, sizeof(comm->pending)))
		comm->error = refuse(ncclUnhandledCudaError, "the launch failed");
	*asyncError = state_of(comm);
	return ncclSuccess;
}

ncclResult_t ncclGetUniqueId(ncclUniqueId *uniqueId)
{
	int fd = memfd_create("nccl-double", MFD_CLOEXEC);

	double_insist(getenv("NCCL_SOCKET_IFNAME"), "NCCL would listen on a public interface");
	if (fd < 0 || ftruncate(fd, sizeof(struct meeting)))
		return refuse(ncclSystemError, "cannot make a memfd");
	memset(uniqueId, 0, sizeof(*uniqueId));
	snprintf(uniqueId->internal, sizeof(uniqueId->internal), "/proc/%d/fd/%d", getpid(), fd);
	return ncclSuccess;
}

static struct meeting *find_meeting(const ncclUniqueId *id)
{
	int fd = open(id->internal, O_RDWR | O_CLOEXEC);
	void *memory;

	if (fd < 0)
		return NULL;
	memory = mmap(NULL, sizeof(struct meeting), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
	return memory == MAP_FAILED ? NULL : memory;
}

static bool take(atomic_uint *mask, int index)
{
	return !(atomic_fetch_or(mask, 1U << index) & 1U << index);
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t *comm, int nranks, ncclUniqueId commId, int rank,
				    ncclConfig_t *config)
{
	const ncclConfig_t defaults = NCCL_CONFIG_INITIALIZER;
	int gpu = double_current_gpu();
	struct meeting *meeting;

	double_insist(config->magic == defaults.magic && config->blocking == 0,
		      "a communicator must be non-blocking to be aborted");
	if (gpu < 0)
		return refuse(ncclUnhandledCudaError, "no context is current");
	if (rank < 0 || rank >= nranks || nranks > DOUBLE_MAX_GPUS)
		return refuse(ncclInvalidArgument, "no such rank");
	meeting = find_meeting(&commId);
	if (!meeting)
		return refuse(ncclSystemError, "the id's maker has gone");
	*comm = double_allocate(sizeof(**comm));
	(*comm)->meeting = meeting;
	(*comm)->rank = (unsigned)rank;
	(*comm)->size = (unsigned)nranks;
	(*comm)->stall_ns = double_setting("ROTA_DOUBLE_STALL_MS", DEFAULT_STALL_MS) * ROTA_MS;
	if (!take(&meeting->gpus_taken, gpu) || !take(&meeting->ranks_taken, rank))
		(*comm)->error = refuse(ncclInvalidUsage, "a GPU, rank or id is used twice");
	double_count_objects(1);
	return ncclInProgress;
}

/* nccl.h declares these two with empty parentheses, which in C is no prototype. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

ncclResult_t ncclGroupStart(void)
{
	group_depth++;
	return ncclSuccess;
}

/* Freeing a communicator's device memory waits for the whole stream. */
ncclResult_t ncclGroupEnd(void)
{
	if (--group_depth)
		return ncclSuccess;
	while (aborted_comms) {
		ncclComm_t comm = aborted_comms;

		while (!double_idle())
			usleep(100);
		aborted_comms = comm->next_aborted;
		munmap(comm->meeting, sizeof(*comm->meeting));
		free(comm);
		double_count_objects(-1);
	}
	return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t comm)
{
	while (double_setting("ROTA_DOUBLE_ABORT_HANGS", 0))
		pause();
	ncclGroupStart();
	comm->aborted = true;
	comm->next_aborted = aborted_comms;
	aborted_comms = comm;
	return ncclGroupEnd();
}

const char *ncclGetErrorString(ncclResult_t result)
{
	return result == ncclRemoteError ? "remote error" : "local error";
}

const char *ncclGetLastError(ncclComm_t comm)
{
	(void)comm;
	return last_error;
}
