/*
 * NCCL as a plain program calls it: a blocking communicator, and one all-reduce after another on a
 * stream. The upload before them and the download after are rota's, as they are in a request.
 */
#include <nccl.h>
#include <unistd.h>

#include "device/cuda/clique.h"
#include "tools/bench/process.h"
#include "tools/bench/rows/gpu.h"

#define NCCL_FUNCTIONS(X)     \
	X(ncclAllReduce)      \
	X(ncclCommInitRank)   \
	X(ncclGetErrorString) \
	X(ncclGetUniqueId)

static struct {
	NCCL_FUNCTIONS(ROTA_LIBRARY_POINTER)
} nccl;

struct rank {
	int id_pipe[2];
	struct rota_device *device;
	ncclComm_t comm;
	void *buffer;
	struct rota_error err;
};

static int check(struct rota_error *err, ncclResult_t result, const char *what)
{
	if (!result)
		return ROTA_OK;
	return rota_fail(err, ROTA_INTERNAL, "%s: %s", what, nccl.ncclGetErrorString(result));
}

#define call_nccl(err, function, ...) check(err, nccl.function(__VA_ARGS__), #function)

static int await_stream(struct rota_device *device, struct rota_error *err)
{
	uint64_t mark, reached = 0;
	int rc = device->ops->mark(device, &mark, err);

	while (!rc && reached < mark)
		rc = device->ops->poll(device, &reached, err);
	return rc;
}

static const char *reduce(const struct bench_call *call)
{
	const size_t size_bytes = call->count * sizeof(float);
	struct rank *rank = call->context;
	struct rota_device *device = rank->device;
	struct rota_error *err = &rank->err;
	struct bench_call as_side_0 = *call;

	as_side_0.side = 0;
	bench_produce(&as_side_0, call->in);

	int rc = device->ops->copy(device, ROTA_COPY_TO_DEVICE, rank->buffer, call->in, size_bytes,
				   err);

	for (unsigned i = 0; !rc && i < BENCH_GPU_REDUCTIONS; i++)
		rc = call_nccl(err, ncclAllReduce, rank->buffer, rank->buffer, call->count,
			       ncclFloat32, ncclSum, rank->comm, rota_cuda_gpu_of(device)->stream);
	if (!rc)
		rc = device->ops->copy(device, ROTA_COPY_TO_HOST, call->out, rank->buffer,
				       size_bytes, err);
	if (rc || await_stream(device, err))
		return err->message;
	return bench_consume(call, call->out, bench_gpu_reduced(call));
}

static int share_id(const struct rank *rank, unsigned side, ncclUniqueId *id,
		    struct rota_error *err)
{
	int rc = side ? ROTA_OK : call_nccl(err, ncclGetUniqueId, id);

	if (!rc && (side ? read(rank->id_pipe[0], id, sizeof(*id))
			 : write(rank->id_pipe[1], id, sizeof(*id))) != sizeof(*id))
		return rota_fail(err, ROTA_INTERNAL, "cannot pass NCCL's id on");
	return rc;
}

static int join(struct rank *rank, unsigned side, struct rota_error *err)
{
	struct rota_library library = {
		.title = rota_nccl_library.title,
		.file = rota_nccl_library.file,
		.symbols = (const char *const[]){ NCCL_FUNCTIONS(ROTA_LIBRARY_SYMBOL) NULL },
		.pointers = &nccl,
	};
	ncclUniqueId id;
	int rc = rota_cuda_ops.open(&(struct rota_device_config){ side, .core_count = 1 },
				    &rank->device, err);

	if (!rc)
		rc = rota_library_load(&library, err);
	if (!rc)
		rc = share_id(rank, side, &id, err);
	if (!rc)
		rc = call_nccl(err, ncclCommInitRank, &rank->comm, 2, id, (int)side);
	if (rc)
		return rc;
	rank->buffer = rota_cuda_ops.allocate(rank->device, BENCH_MAX_BYTES);
	return rank->buffer ? ROTA_OK : rota_fail_memory(err);
}

/* The process ends with this, and that closes the communicator and the device. */
static int serve_rank(struct bench_server *server)
{
	struct rank *rank = server->context;

	return join(rank, server->side, &rank->err) ? bench_give_up(rank->err.message)
						    : bench_serve(server);
}

int bench_serve_bare_nccl(void)
{
	struct rank rank = { 0 };

	if (pipe(rank.id_pipe))
		return bench_give_up("cannot make a pipe");
	return bench_serve_pair(serve_rank, reduce, &rank);
}
