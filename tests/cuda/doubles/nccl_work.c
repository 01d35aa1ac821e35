/* What NCCL's kernels do, on the stream's thread. */
#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "ops/formulas.h"
#include "tests/cuda/doubles/nccl.h"

#define COMBINE(type, T)                                                                           \
	static void combine_##T(void *total, const void *part, size_t count,                       \
				ncclRedOp_t reduction)                                             \
	{                                                                                          \
		for (size_t i = 0; i < count; i++) {                                               \
			rota_##T##_value a = rota_load_##T(((rota_##T##_element *)total)[i]);      \
			rota_##T##_value b = rota_load_##T(((const rota_##T##_element *)part)[i]); \
			rota_##T##_value results[] = { [ncclSum] = rota_add_##T(a, b),             \
						       [ncclAvg] = rota_add_##T(a, b),             \
						       [ncclProd] = rota_mul_##T(a, b),            \
						       [ncclMax] = rota_max_##T(a, b),             \
						       [ncclMin] = rota_min_##T(a, b) };           \
                                                                                                   \
			((rota_##T##_element *)total)[i] = rota_store_##T(results[reduction]);     \
		}                                                                                  \
	}                                                                                          \
	static void divide_##T(void *total, size_t count, unsigned divisor)                        \
	{                                                                                          \
		rota_##T##_element *elements = total;                                              \
                                                                                                   \
		for (size_t i = 0; i < count; i++)                                                 \
			elements[i] = rota_store_##T(rota_load_##T(elements[i]) /                  \
						     (rota_##T##_value)divisor);                   \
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
	void (*divide)(void *total, size_t count, unsigned divisor);
} types[ncclNumTypes] = {
#define TYPE_ENTRY(type, T) [type] = { sizeof(rota_##T##_element), combine_##T, divide_##T },
	NCCL_TYPES(TYPE_ENTRY)
};

size_t double_nccl_type_bytes(ncclDataType_t type)
{
	return type < ncclNumTypes ? types[type].size_bytes : 0;
}

/* Holds the stream until the abort, as a kernel that waits for ever does. */
static bool hang(ncclComm_t comm, ncclResult_t error, const char *why)
{
	comm->error = double_nccl_refuse(error, why);
	while (!comm->aborted)
		usleep(1000);
	return false;
}

static void wake(atomic_uint *word)
{
	syscall(SYS_futex, word, FUTEX_WAKE, DOUBLE_MAX_GPUS, NULL, NULL, 0);
}

/* Waits a little for @word to change. False if it is time to give up. */
static bool doze(ncclComm_t comm, atomic_uint *word, unsigned seen, int64_t deadline_ns)
{
	if (comm->aborted)
		return false;
	if (rota_now_ns() > deadline_ns)
		return hang(comm, ncclRemoteError,
			    "a rank has gone, or launches collectives in another order");
	syscall(SYS_futex, word, FUTEX_WAIT, seen, &(struct timespec){ .tv_nsec = ROTA_MS }, NULL,
		0);
	return true;
}

static bool barrier(ncclComm_t comm)
{
	atomic_uint *arrivals = &comm->meeting->arrivals;
	unsigned target = ++comm->barrier_count * comm->size;
	int64_t deadline_ns = rota_now_ns() + comm->stall_ns;

	if (atomic_fetch_add(arrivals, 1) + 1 == target)
		wake(arrivals);
	for (unsigned seen; (seen = *arrivals) < target;)
		if (!doze(comm, arrivals, seen, deadline_ns))
			return false;
	return true;
}

static void make_output(ncclComm_t comm, const struct operation *operation, char *out,
			size_t size_bytes)
{
	const struct type *type = &types[operation->type];
	const struct meeting *meeting = comm->meeting;
	const size_t count = size_bytes / type->size_bytes;

	memcpy(out, meeting->ranks[operation->kind == BROADCAST ? operation->root : 0].data,
	       size_bytes);
	for (unsigned rank = 1; operation->kind != BROADCAST && rank < comm->size; rank++)
		if (operation->kind == ALL_GATHER)
			memcpy(out + rank * operation->count * type->size_bytes,
			       meeting->ranks[rank].data, size_bytes);
		else
			type->combine(out, meeting->ranks[rank].data, count, operation->reduction);
	if (operation->reduction == ncclAvg)
		type->divide(out, count, comm->size);
}

/* @out is NULL on a rank that gets nothing from this chunk. */
static bool share_chunk(ncclComm_t comm, const struct operation *operation, const char *in,
			char *out, size_t size_bytes)
{
	struct meeting *meeting = comm->meeting;

	meeting->ranks[comm->rank].operation = *operation;
	memcpy(meeting->ranks[comm->rank].data, in, size_bytes);
	if (!barrier(comm))
		return false;
	for (unsigned rank = 0; rank < comm->size; rank++)
		if (memcmp(&meeting->ranks[rank].operation, operation, sizeof(*operation)) != 0)
			return hang(comm, ncclInvalidUsage,
				    "the ranks disagree on a kind, count, type, reduction or root");
	if (out)
		make_output(comm, operation, out, size_bytes);
	return barrier(comm);
}

static CUresult run_collective(const struct launch *launch)
{
	const struct operation *operation = &launch->operation;
	ncclComm_t comm = launch->comm;
	const size_t block_bytes = operation->count * types[operation->type].size_bytes;
	const unsigned blocks = operation->kind == REDUCE_SCATTER ? comm->size : 1;
	const char *in = double_resolve(launch->in, blocks * block_bytes);
	char *out = double_resolve(launch->out,
				   block_bytes * (operation->kind == ALL_GATHER ? comm->size : 1));

	if (!in || !out)
		return CUDA_ERROR_ILLEGAL_ADDRESS;
	for (unsigned block = 0; block < blocks; block++) {
		const bool gets = operation->kind == REDUCE
					  ? (unsigned)operation->root == comm->rank
					  : blocks == 1 || block == comm->rank;

		for (size_t done = 0; done < block_bytes; done += CHUNK_BYTES)
			if (comm->aborted ||
			    !share_chunk(comm, operation, in + block * block_bytes + done,
					 gets ? out + done : NULL,
					 ROTA_LESSER(block_bytes - done, (size_t)CHUNK_BYTES)))
				return CUDA_SUCCESS;
	}
	return CUDA_SUCCESS;
}

static struct pipe *pipe_of(ncclComm_t comm, const struct transfer *transfer)
{
	return transfer->sends ? &comm->meeting->pipes[comm->rank][transfer->peer]
			       : &comm->meeting->pipes[transfer->peer][comm->rank];
}

/* Moves a chunk if the pipe allows. A send is over only once all of it has been received. */
static bool is_over(ncclComm_t comm, const struct transfer *transfer, size_t *done)
{
	struct pipe *pipe = pipe_of(comm, transfer);
	const size_t size_bytes = ROTA_LESSER(transfer->size_bytes - *done, (size_t)CHUNK_BYTES);

	if (!size_bytes)
		return !transfer->sends || !pipe->full;
	if (pipe->full == transfer->sends)
		return false;
	if (transfer->sends) {
		pipe->total_bytes = transfer->size_bytes;
		memcpy(pipe->data, transfer->data + *done, size_bytes);
	} else if (pipe->total_bytes == transfer->size_bytes) {
		memcpy(transfer->data + *done, pipe->data, size_bytes);
	} else {
		return hang(comm, ncclInvalidUsage, "a send and its receive differ in size");
	}
	*done += size_bytes;
	pipe->full = transfer->sends;
	comm->meeting->moves++;
	wake(&comm->meeting->moves);
	return false;
}

static CUresult run_transfers(struct launch *launch)
{
	ncclComm_t comm = launch->comm;
	const int64_t deadline_ns = rota_now_ns() + comm->stall_ns;
	size_t done[MOST_TRANSFERS] = { 0 };
	unsigned seen, over;

	for (unsigned i = 0; i < launch->transfer_count; i++) {
		struct transfer *transfer = &launch->transfers[i];

		transfer->data = double_resolve(transfer->data, transfer->size_bytes);
		if (!transfer->data)
			return CUDA_ERROR_ILLEGAL_ADDRESS;
	}
	do {
		seen = comm->meeting->moves;
		over = 0;
		for (unsigned i = 0; i < launch->transfer_count; i++)
			over += is_over(comm, &launch->transfers[i], &done[i]);
	} while (over < launch->transfer_count &&
		 doze(comm, &comm->meeting->moves, seen, deadline_ns));
	return CUDA_SUCCESS;
}

CUresult double_nccl_work(void *arguments)
{
	struct launch *launch = arguments;

	return launch->transfer_count ? run_transfers(launch) : run_collective(launch);
}
