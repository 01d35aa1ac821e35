/* What the two halves of NCCL's double share: the calls (nccl.c) and their work (nccl_work.c). */
#ifndef ROTA_TESTS_CUDA_DOUBLES_NCCL_H
#define ROTA_TESTS_CUDA_DOUBLES_NCCL_H

#include <nccl.h>
#include <stdatomic.h>

#include "tests/cuda/doubles/double.h"

enum {
	CHUNK_BYTES = 16 << 10,
	MOST_TRANSFERS = 2 * DOUBLE_MAX_GPUS,
};

enum kind {
	ALL_REDUCE,
	REDUCE,
	REDUCE_SCATTER,
	BROADCAST,
	ALL_GATHER,
};

/* What the ranks must agree on. It has no padding. */
struct operation {
	size_t count;
	enum kind kind;
	ncclDataType_t type;
	ncclRedOp_t reduction;
	int root;
};

typedef max_align_t chunk[CHUNK_BYTES / sizeof(max_align_t)];

/* From one rank to another. */
struct pipe {
	atomic_bool full;
	size_t total_bytes;
	chunk data;
};

struct meeting {
	atomic_uint ranks_taken;		  /* a bit mask */
	_Atomic uint64_t places[DOUBLE_MAX_GPUS]; /* each rank's host and GPU, hashed */
	atomic_uint arrivals;			  /* at barriers; a futex, like the next */
	atomic_uint moves;			  /* into and out of pipes */
	struct {
		struct operation operation;
		chunk data;
	} ranks[DOUBLE_MAX_GPUS];
	struct pipe pipes[DOUBLE_MAX_GPUS][DOUBLE_MAX_GPUS];
};

struct transfer {
	bool sends;
	unsigned peer;
	char *data;
	size_t size_bytes;
};

/* A collective, or else a group of sends and receives. */
struct launch {
	ncclComm_t comm;
	CUstream stream;
	struct operation operation;
	const void *in;
	void *out;
	unsigned transfer_count;
	struct transfer transfers[MOST_TRANSFERS];
};

struct ncclComm {
	struct meeting *meeting;
	unsigned rank;
	unsigned size;
	unsigned barrier_count;
	int64_t stall_ns;
	_Atomic ncclResult_t error;
	atomic_bool aborted;
	bool blocking;
	unsigned polls_left; /* until @pending is launched */
	struct launch pending;
	ncclComm_t next_aborted;
};

/* Notes @why for ncclGetLastError(), and returns @result. */
ncclResult_t double_nccl_refuse(ncclResult_t result, const char *why);

/* 0 if there is no such type. */
size_t double_nccl_type_bytes(ncclDataType_t type);

/* Takes a struct launch. */
double_work_fn double_nccl_work;

#endif
