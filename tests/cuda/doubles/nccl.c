/*
 * NCCL across processes. A clique meets in a memfd, and its id is the path to that.
 *
 * As in a real non-blocking communicator, a collective is not on the stream until its state has
 * been asked for and found good, and one that cannot finish holds the stream until it is aborted.
 * Unlike the real one, this says why: the ranks disagree, or one has stalled.
 */
#include "tests/cuda/doubles/nccl.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"

enum {
	POLLS_BEFORE_LAUNCH = 2,
	DEFAULT_STALL_MS = 20000,
};

static const char *_Atomic last_error = "";
static _Thread_local unsigned group_depth;
static _Thread_local struct launch grouped;
static _Thread_local ncclComm_t aborted_comms;

ncclResult_t double_nccl_refuse(ncclResult_t result, const char *why)
{
	last_error = why;
	return result;
}

static ncclResult_t state_of(ncclComm_t comm)
{
	bool formed = comm->meeting->ranks_taken == (1U << comm->size) - 1;

	if (comm->error)
		return comm->error;
	return !formed || comm->polls_left ? ncclInProgress : ncclSuccess;
}

static ncclResult_t check_call(ncclComm_t comm, ncclDataType_t type, int rank)
{
	if (comm->error)
		return comm->error;
	if (state_of(comm))
		return double_nccl_refuse(ncclInvalidArgument,
					  "the last call is still in progress");
	if (!double_nccl_type_bytes(type) || (unsigned)rank >= comm->size)
		return double_nccl_refuse(ncclInvalidArgument, "no such type or rank");
	return ncclSuccess;
}

static ncclResult_t await_state(ncclComm_t comm)
{
	ncclResult_t state;

	while (!ncclCommGetAsyncError(comm, &state) && state == ncclInProgress)
		sched_yield();
	return state;
}

static ncclResult_t begin(const struct launch *launch)
{
	launch->comm->pending = *launch;
	launch->comm->polls_left = POLLS_BEFORE_LAUNCH;
	return launch->comm->blocking ? await_state(launch->comm) : ncclInProgress;
}

static ncclResult_t call(struct operation operation, const void *in, void *out, ncclComm_t comm,
			 cudaStream_t stream)
{
	ncclResult_t result = check_call(comm, operation.type, operation.root);

	double_insist(!group_depth, "collectives in groups are not modelled");
	if (!result && operation.reduction > ncclAvg)
		result = double_nccl_refuse(ncclInvalidArgument, "no such reduction");
	return result ? result
		      : begin(&(struct launch){ comm, stream, operation, .in = in, .out = out });
}

ncclResult_t ncclAllReduce(const void *sendbuff, void *recvbuff, size_t count,
			   ncclDataType_t datatype, ncclRedOp_t op, ncclComm_t comm,
			   cudaStream_t stream)
{
	return call((struct operation){ count, ALL_REDUCE, datatype, op, 0 }, sendbuff, recvbuff,
		    comm, stream);
}

ncclResult_t ncclReduce(const void *sendbuff, void *recvbuff, size_t count, ncclDataType_t datatype,
			ncclRedOp_t op, int root, ncclComm_t comm, cudaStream_t stream)
{
	return call((struct operation){ count, REDUCE, datatype, op, root }, sendbuff, recvbuff,
		    comm, stream);
}

ncclResult_t ncclReduceScatter(const void *sendbuff, void *recvbuff, size_t recvcount,
			       ncclDataType_t datatype, ncclRedOp_t op, ncclComm_t comm,
			       cudaStream_t stream)
{
	double_insist(sendbuff != recvbuff || !comm->rank, "in place, a rank gets its own block");
	return call((struct operation){ recvcount, REDUCE_SCATTER, datatype, op, 0 }, sendbuff,
		    recvbuff, comm, stream);
}

ncclResult_t ncclBroadcast(const void *sendbuff, void *recvbuff, size_t count,
			   ncclDataType_t datatype, int root, ncclComm_t comm, cudaStream_t stream)
{
	return call((struct operation){ count, BROADCAST, datatype, ncclSum, root }, sendbuff,
		    recvbuff, comm, stream);
}

ncclResult_t ncclAllGather(const void *sendbuff, void *recvbuff, size_t sendcount,
			   ncclDataType_t datatype, ncclComm_t comm, cudaStream_t stream)
{
	double_insist(sendbuff != recvbuff || !comm->rank, "in place, a rank gives its own block");
	return call((struct operation){ sendcount, ALL_GATHER, datatype, ncclSum, 0 }, sendbuff,
		    recvbuff, comm, stream);
}

static bool clash(const struct transfer *a, const struct transfer *b)
{
	if (a->sends == b->sends && a->peer == b->peer)
		return true;
	return !(a->sends && b->sends) && a->data < b->data + b->size_bytes &&
	       b->data < a->data + a->size_bytes;
}

static ncclResult_t add_transfer(bool sends, void *data, size_t count, ncclDataType_t type,
				 int peer, ncclComm_t comm, cudaStream_t stream)
{
	const struct transfer transfer = { sends, (unsigned)peer, data,
					   count * double_nccl_type_bytes(type) };
	ncclResult_t result = check_call(comm, type, peer);

	if (result)
		return result;
	double_insist(group_depth, "outside a group, a send or receive may wait for ever");
	double_insist(!grouped.transfer_count || (grouped.comm == comm && grouped.stream == stream),
		      "groups of several communicators or streams are not modelled");
	for (unsigned i = 0; i < grouped.transfer_count; i++)
		double_insist(!clash(&grouped.transfers[i], &transfer),
			      "transfers of one group share a peer, or memory that is written");
	grouped.comm = comm;
	grouped.stream = stream;
	grouped.transfers[grouped.transfer_count++] = transfer;
	return ncclSuccess;
}

ncclResult_t ncclSend(const void *sendbuff, size_t count, ncclDataType_t datatype, int peer,
		      ncclComm_t comm, cudaStream_t stream)
{
	return add_transfer(true, (void *)sendbuff, count, datatype, peer, comm, stream);
}

ncclResult_t ncclRecv(void *recvbuff, size_t count, ncclDataType_t datatype, int peer,
		      ncclComm_t comm, cudaStream_t stream)
{
	return add_transfer(false, recvbuff, count, datatype, peer, comm, stream);
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *asyncError)
{
	if (comm->polls_left && --comm->polls_left == 0 &&
	    double_launch(comm->pending.stream, double_nccl_work, &comm->pending,
			  sizeof(comm->pending)))
		comm->error = double_nccl_refuse(ncclUnhandledCudaError, "the launch failed");
	*asyncError = state_of(comm);
	return ncclSuccess;
}

ncclResult_t ncclGetUniqueId(ncclUniqueId *uniqueId)
{
	static int id_count;

	if (++id_count == double_setting("ROTA_DOUBLE_FAILING_ID", 0))
		return double_nccl_refuse(ncclSystemError, "this id was set to fail");

	int fd = memfd_create("nccl-double", MFD_CLOEXEC);

	if (double_setting("ROTA_DOUBLE_HOSTS", 1) > 1)
		double_insist(!getenv("NCCL_SOCKET_IFNAME"), "other hosts could not reach NCCL");
	else
		double_insist(getenv("NCCL_SOCKET_IFNAME"),
			      "NCCL would listen on a public interface");
	if (fd < 0 || ftruncate(fd, sizeof(struct meeting)))
		return double_nccl_refuse(ncclSystemError, "cannot make a memfd");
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

/* Of two ranks in one place, at least the later finds the other. */
static bool take_place(struct meeting *meeting, int rank, int gpu)
{
	uint64_t place = 1;

	for (const char *host = getenv("NCCL_HOSTID"); host && *host; host++)
		place = place * 131 + (unsigned char)*host;
	place = place * DOUBLE_MAX_GPUS + (unsigned)gpu;
	meeting->places[rank] = place;
	for (int other = 0; other < DOUBLE_MAX_GPUS; other++)
		if (other != rank && meeting->places[other] == place)
			return false;
	return true;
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
		return double_nccl_refuse(ncclUnhandledCudaError, "no context is current");
	if (rank < 0 || rank >= nranks || nranks > DOUBLE_MAX_GPUS)
		return double_nccl_refuse(ncclInvalidArgument, "no such rank");
	meeting = find_meeting(&commId);
	if (!meeting)
		return double_nccl_refuse(ncclSystemError, "the id's maker has gone");
	*comm = double_allocate(sizeof(**comm));
	(*comm)->meeting = meeting;
	(*comm)->rank = (unsigned)rank;
	(*comm)->size = (unsigned)nranks;
	(*comm)->stall_ns = double_setting("ROTA_DOUBLE_STALL_MS", DEFAULT_STALL_MS) * ROTA_MS;
	if (!take_place(meeting, rank, gpu) || !take(&meeting->ranks_taken, rank))
		(*comm)->error =
			double_nccl_refuse(ncclInvalidUsage, "a GPU, rank or id is used twice");
	double_count_objects(1);
	return ncclInProgress;
}

ncclResult_t ncclCommInitRank(ncclComm_t *comm, int nranks, ncclUniqueId commId, int rank)
{
	ncclConfig_t config = NCCL_CONFIG_INITIALIZER;

	config.blocking = 0;

	const ncclResult_t result = ncclCommInitRankConfig(comm, nranks, commId, rank, &config);

	if (result != ncclInProgress)
		return result;
	(*comm)->blocking = true;
	return await_state(*comm);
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

	const ncclResult_t result = grouped.transfer_count ? begin(&grouped) : ncclSuccess;

	grouped.transfer_count = 0;
	return result;
}

ncclResult_t ncclCommAbort(ncclComm_t comm)
{
	double_insist(!comm->blocking, "a communicator must be non-blocking to be aborted");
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
