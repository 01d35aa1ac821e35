#include "tests/cuda/rig.h"

#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/compiler.h"
#include "device/cuda/discover.h"
#include "ops/formulas.h"

enum {
	MAX_CLIQUES = 2
};

void rig_use_doubles(unsigned gpu_count)
{
	const char *path = getenv("LD_LIBRARY_PATH");
	char text[4096];

#ifndef HAVE_CUDA
	suite_skip("built without CUDA");
#endif
	snprintf(text, sizeof(text), "%u", gpu_count);
	setenv("ROTA_DOUBLE_GPUS", text, true);
	if (path && !strncmp(path, DOUBLES_FOLDER, strlen(DOUBLES_FOLDER)))
		return;
	/* The loader reads its path only when a program starts. */
	snprintf(text, sizeof(text), "%s%s%s", DOUBLES_FOLDER, path ? ":" : "", path ? path : "");
	setenv("LD_LIBRARY_PATH", text, true);
	execl("/proc/self/exe", "test", NULL);
	perror("cannot start the test again");
	exit(EXIT_FAILURE);
}

unsigned rig_count_gpus(void)
{
	pid_t child = fork();
	int status = 0;

	if (child == 0) {
		struct rota_gpu gpus[16];
		unsigned count;

		_exit(rota_cuda_list_gpus(gpus, ROTA_COUNT(gpus), &count, NULL) ? 0 : (int)count);
	}
	if (child < 0 || waitpid(child, &status, 0) != child || !WIFEXITED(status))
		abort();
	return (unsigned)WEXITSTATUS(status);
}

struct rota_device *rig_open(const struct rota_device_ops *ops, unsigned index)
{
	struct rota_device_config config = { .index = index, .core_count = 1 };
	struct rota_device *device;
	struct rota_error err;

	assert_ok(ops->open(&config, &device, &err));
	return device;
}

int rig_finish(struct rota_device *gpu, struct rota_error *err)
{
	uint64_t reached = 0;
	uint64_t mark;
	int rc = gpu->ops->mark(gpu, &mark, err);

	while (!rc && reached < mark) {
		sched_yield();
		rc = gpu->ops->poll(gpu, &reached, err);
	}
	return rc;
}

/* Has the stream write to an eventfd that is full. */
int rig_hold(struct rota_device *gpu)
{
	int gate = eventfd(0, 0);
	struct rota_error err;

	ck_assert_int_eq(eventfd_write(gate, UINT64_MAX - 1), 0);
	assert_ok(gpu->ops->wake_when_done(gpu, gate, &err));
	return gate;
}

void rig_release(int gate)
{
	eventfd_t count;

	/* The first read makes room, and the second waits for the stream's write. */
	ck_assert_int_eq(eventfd_read(gate, &count), 0);
	ck_assert_int_eq(eventfd_read(gate, &count), 0);
	close(gate);
}

static struct rota_tensor describe(const struct rota_spec *spec)
{
	struct rota_tensor tensor = { .spec = *spec };
	struct rota_error err;

	assert_ok(rota_spec_check(spec, &tensor.size_bytes, &err));
	return tensor;
}

struct rota_tensor rig_host_tensor(const struct rota_spec *spec)
{
	struct rota_tensor tensor = describe(spec);

	tensor.data = calloc(1, ROTA_GREATER(tensor.size_bytes, 1));
	ck_assert_ptr_nonnull(tensor.data);
	return tensor;
}

struct rota_tensor rig_gpu_tensor(struct rota_device *gpu, const struct rota_spec *spec)
{
	struct rota_tensor tensor = describe(spec);

	tensor.data = gpu->ops->allocate(gpu, tensor.size_bytes);
	ck_assert_ptr_nonnull(tensor.data);
	return tensor;
}

struct rota_tensor rig_upload(struct rota_device *gpu, const struct rota_tensor *tensor)
{
	struct rota_tensor copy = rig_gpu_tensor(gpu, &tensor->spec);
	struct rota_error err;

	assert_ok(gpu->ops->copy(gpu, ROTA_COPY_TO_DEVICE, copy.data, tensor->data, copy.size_bytes,
				 &err));
	return copy;
}

struct rota_tensor rig_download(struct rota_device *gpu, const struct rota_tensor *tensor)
{
	struct rota_tensor copy = rig_host_tensor(&tensor->spec);
	struct rota_error err;

	assert_ok(gpu->ops->copy(gpu, ROTA_COPY_TO_HOST, copy.data, tensor->data, copy.size_bytes,
				 &err));
	assert_ok(rig_finish(gpu, &err));
	return copy;
}

int rig_all_reduce(struct rota_device *gpu, struct rota_device_clique *clique,
		   const struct rota_tensor *in, struct rota_tensor *out,
		   enum rota_reduction reduction, struct rota_error *err)
{
	const struct rota_collective call = { ROTA_ALL_REDUCE, in->data,
					      out->data,       rota_spec_count(&in->spec),
					      in->spec.dtype,  .reduction = reduction };

	return gpu->ops->collective(gpu, clique, &call, err);
}

double rig_get(const struct rota_tensor *tensor, size_t index)
{
	switch (tensor->spec.dtype) {
#define GET(T, dtype, element, value, W) \
	case dtype:                      \
		return (double)rota_load_##T(((const element *)tensor->data)[index]);
		ROTA_ELEMENT_TYPES(GET)
	default:
		abort();
	}
}

void rig_set(struct rota_tensor *tensor, size_t index, double value)
{
	switch (tensor->spec.dtype) {
#define SET(T, dtype, element, ...)                                                 \
	case dtype:                                                                 \
		((element *)tensor->data)[index] = rota_cast_float64_to_##T(value); \
		break;
		ROTA_ELEMENT_TYPES(SET)
	default:
		abort();
	}
}

struct membership {
	struct rota_device *gpu;
	struct rota_clique_request request;
	struct rota_device_clique *clique;
	pthread_t thread;
};

struct rota_clique_request rig_clique_request(unsigned rank, unsigned size)
{
	static const _Atomic uint32_t for_ever = 1;

	return (struct rota_clique_request){
		.rank = rank, .size = size, .incarnation = 1, .wanted = &for_ever
	};
}

static void *open_clique(void *argument)
{
	struct membership *member = argument;
	struct rota_error err;

	assert_ok(member->gpu->ops->clique_open(member->gpu, &member->request, &member->clique,
						&err));
	return NULL;
}

static void *close_clique(void *argument)
{
	const struct membership *member = argument;

	member->gpu->ops->clique_close(member->gpu, member->clique);
	return NULL;
}

/* On another thread, as a worker does. */
static void join_clique(struct membership *member, int peer)
{
	uint8_t *id = member->request.id;
	struct rota_error err;

	if (member->request.rank == 0) {
		assert_ok(member->gpu->ops->clique_id(member->gpu, id, &err));
		ck_assert_int_eq(write(peer, id, ROTA_CLIQUE_ID_BYTES), ROTA_CLIQUE_ID_BYTES);
	} else {
		ck_assert_int_eq(read(peer, id, ROTA_CLIQUE_ID_BYTES), ROTA_CLIQUE_ID_BYTES);
	}
	ck_assert_int_eq(pthread_create(&member->thread, NULL, open_clique, member), 0);
	pthread_join(member->thread, NULL);
}

static void run_rank(unsigned rank, int peer, unsigned clique_count, rig_rank_fn *body)
{
	struct rota_device *gpu = rig_open(&rota_cuda_ops, rank);
	struct rota_device_clique *cliques[MAX_CLIQUES];
	struct membership members[MAX_CLIQUES];
	char byte;

	for (unsigned i = 0; i < clique_count; i++) {
		members[i] = (struct membership){ gpu, .request = rig_clique_request(rank, 2) };
		join_clique(&members[i], peer);
		cliques[i] = members[i].clique;
	}
	body(gpu, cliques, rank);
	/* Neither closes while the other may still need it. */
	shutdown(peer, SHUT_WR);
	ck_assert_int_eq(read(peer, &byte, 1), 0);
	for (unsigned i = 0; i < clique_count; i++)
		ck_assert_int_eq(
			pthread_create(&members[i].thread, NULL, close_clique, &members[i]), 0);
	for (unsigned i = 0; i < clique_count; i++)
		pthread_join(members[i].thread, NULL);
	gpu->ops->close(gpu);
	close(peer);
}

void rig_run_two_ranks(unsigned clique_count, rig_rank_fn *body)
{
	int ends[2];
	int status;
	pid_t child;

	ck_assert_uint_le(clique_count, MAX_CLIQUES);
	ck_assert_int_eq(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends), 0);
	child = fork();
	ck_assert_int_ge(child, 0);
	close(ends[child == 0 ? 0 : 1]);
	if (child == 0) {
		run_rank(1, ends[1], clique_count, body);
		_exit(EXIT_SUCCESS);
	}
	run_rank(0, ends[0], clique_count, body);
	ck_assert_int_eq(waitpid(child, &status, 0), child);
	ck_assert_int_eq(status, 0);
}
