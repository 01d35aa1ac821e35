/* A worker, a client and a rank, each with puppets for peers. None may crash, hang or leak. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <rota/rota.h>

#include "base/compiler.h"
#include "base/spec.h"
#include "graph/compile.h"
#include "tests/fuzz/peers.h"
#include "worker/worker.h"

enum {
	WORKERS = 2,
	LARGE_COUNT = 3840, /* of numbers: it is lent, and a reduction of it is split */
	FEW_RANKS = 3,
	MANY_RANKS = 10, /* which talk through leaders */
};

/* Every loop needs CPU:1, a puppet, in each iteration, so none runs for long. */
static const char *const graphs[] = {
	"name: negate\n"
	"inputs: [{name: x, dtype: int32, shape: [-1]}]\n"
	"outputs: {y: {Neg: x, device: CPU:0}}\n",

	"name: collectives\n"
	"workers: 2\n"
	"devices: CPU\n"
	"inputs: [{name: x, dtype: int32, shape: [-1]}]\n"
	"outputs: {y: {AllGather: {ReduceScatter: {AllReduce: x}}}}\n",

	"name: loop\n"
	"device: CPU:0\n"
	"inputs: [{name: x, dtype: int32, shape: [-1]}]\n"
	"nodes:\n"
	" w:\n"
	"  init: {i: 0, v: x}\n"
	"  while: {Less: [i, 9]}\n"
	"  nodes:\n"
	"   c: {if: {Less: [i, 1]}, then: {Neg: v, device: CPU:1}, else: {Emit: v}}\n"
	"  next: {i: {Add: [i, 1], device: CPU:1}, v: c}\n"
	"outputs: {y: w.v}\n",
};

static const struct rota_fds *plans(void)
{
	static struct rota_fds fds;
	struct rota_graph *graph;
	struct rota_error err;

	for (; fds.count < ROTA_COUNT(graphs); fds.count++) {
		const char *text = graphs[fds.count];

		fuzz_require_ok(rota_graph_parse("g.yaml", text, strlen(text), 0, &graph, &err));
		fuzz_require_ok(rota_plan_compile(graph, NULL, &fds.items[fds.count], &err));
		rota_graph_free(graph);
	}
	return &fds;
}

/* Reads both ends, for ASan and the page tables to judge. */
static void check_tensor(const struct rota_tensor *tensor)
{
	const volatile char *data = tensor->data;

	fuzz_require(rota_tensor_is_whole(tensor));
	if (tensor->size_bytes)
		(void)(data[0] + data[tensor->size_bytes - 1]);
}

static struct rota_tensor numbers(size_t count)
{
	static int32_t data[LARGE_COUNT];

	return (struct rota_tensor){ data, count * sizeof(*data), { ROTA_INT32, 1, { count } } };
}

/* Accepted if it finishes a step. */
bool fuzz_worker(const char *data, size_t size_bytes)
{
	const struct puppet_job job = { WORKERS, 0, plans(), NULL };
	const int socket = puppets_begin(&job, data, size_bytes);
	struct rota_error err;

	setenv("ROTA_REACTOR", "epoll", 1); /* io_uring takes milliseconds to close */
	(void)rota_worker_serve(socket, &err);
	close(socket);
	return puppets_end() > 0;
}

static bool run_request(struct rota_client *client, const char *name, size_t count)
{
	const struct rota_tensor input = numbers(count);
	struct rota_emission emission;
	struct rota_request *request;
	struct rota_model *model;
	struct rota_error err;

	fuzz_require_ok(rota_client_model(client, name, &model, &err));
	if (rota_request_new(model, &request, &err))
		return false;

	int rc = rota_request_copy_input(request, 0, &input, &err);

	if (!rc)
		rc = rota_request_submit(request, &err);
	while (!rc && !(rc = rota_request_next(request, 0, &emission, &err)) && emission.tensor) {
		check_tensor(emission.tensor);
		rota_tensor_release(emission.tensor);
	}
	/* A request that has succeeded has every output. */
	if (!rc) {
		fuzz_require(rota_request_output(request, 0));
		check_tensor(rota_request_output(request, 0));
	}
	rota_request_free(request);
	return !rc;
}

/* Accepted if its first request succeeds. */
bool fuzz_client(const char *data, size_t size_bytes)
{
	const struct puppet_job job = { WORKERS, WORKERS, plans(), NULL };
	struct rota_client *client;
	struct rota_error err;

	puppets_begin(&job, data, size_bytes);
	fuzz_require_ok(rota_client_open(PUPPET_JOB, &client, &err));

	const bool accepted = run_request(client, "negate", LARGE_COUNT);

	run_request(client, "loop", 2);
	run_request(client, "collectives", LARGE_COUNT);
	rota_client_close(client);
	puppets_end();
	return accepted;
}

static int receive(struct rota_rank *rank, const char *key_text, struct rota_error *err)
{
	struct rota_delivery delivery;
	struct rota_key *key;
	int rc = rota_key_open(rank, key_text, &key, err);

	if (rc)
		return rc;
	rc = rota_receive(key, NULL, &delivery, err);
	if (!rc && delivery.tensor) {
		check_tensor(delivery.tensor);
		rota_tensor_release(delivery.tensor);
	}
	rota_key_close(key);
	return rc;
}

/* Buffers of the exact size, so that ASan sees a piece that does not fit. */
static int take_part(struct rota_rank *rank, enum rota_collective_kind kind, size_t count,
		     struct rota_error *err)
{
	const unsigned size = rota_rank_count(rank);
	const bool scatters = kind == ROTA_REDUCE_SCATTER || kind == ROTA_ALL_TO_ALL;
	const bool gathers = kind == ROTA_ALL_GATHER || kind == ROTA_ALL_TO_ALL;
	int32_t *in = calloc((scatters ? size : 1) * count, sizeof(*in));
	int32_t *out = calloc((gathers ? size : 1) * count, sizeof(*out));
	uint32_t next[MANY_RANKS];

	for (unsigned i = 0; i < size; i++)
		next[i] = (i + 1) % size;

	const struct rota_collective call = {
		kind, in, out, count, ROTA_INT32, ROTA_SUM, 1, next, 0
	};
	const int rc = rota_collective_run(rota_rank_group(rank), &call, err);

	free(out);
	free(in);
	return rc;
}

/* The first byte says what the rank is and does. Accepted if that succeeds. */
bool fuzz_rank(const char *data, size_t size_bytes)
{
	if (!size_bytes)
		return false;

	const struct {
		uint8_t kind : 3, is_large : 1, receives : 1, is_of_many : 1, seat : 1;
	} *part = (const void *)data;
	const struct puppet_job job = { part->is_of_many ? MANY_RANKS : FEW_RANKS, part->seat, NULL,
					part->seat ? "/cpu:0;1;/cpu:1;k;0:0"
						   : "/cpu:1;1;/cpu:0;k;0:0" };
	struct rota_rank *rank;
	struct rota_error err;

	puppets_begin(&job, data + 1, size_bytes - 1);
	fuzz_require_ok(rota_rank_join_unbound(PUPPET_JOB, job.subject, 0, &rank, &err));

	const int rc = part->receives ? receive(rank, job.text, &err)
				      : take_part(rank, part->kind,
						  part->is_large ? LARGE_COUNT : 2, &err);

	(void)rota_barrier(rota_rank_group(rank), &err);
	rota_rank_leave(rank);
	puppets_end();
	return !rc;
}
