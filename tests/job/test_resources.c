/* What a job's processes use: allocations, memory and cores. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "supervisor/supervisor.h"
#include "tests/support/relay.h"
#include "worker/worker.h"

#define COUNTER_VARIABLE "ROTA_TEST_COUNTER"

static _Atomic unsigned long *allocations; /* by every process of the job */

/* The linker sends the library's calls here. */
/* NOLINTBEGIN(bugprone-reserved-identifier) */
#define COUNTED(type, name, parameters, arguments) \
	type __real_##name parameters;             \
	type __wrap_##name parameters;             \
	type __wrap_##name parameters              \
	{                                          \
		if (allocations)                   \
			++*allocations;            \
		return __real_##name arguments;    \
	}

COUNTED(void *, malloc, (size_t a), (a))
COUNTED(void *, calloc, (size_t a, size_t b), (a, b))
COUNTED(void *, realloc, (void *a, size_t b), (a, b))
COUNTED(void *, reallocarray, (void *a, size_t b, size_t c), (a, b, c))
COUNTED(void *, aligned_alloc, (size_t a, size_t b), (a, b))
COUNTED(int, posix_memalign, (void **a, size_t b, size_t c), (a, b, c))
COUNTED(int, fallocate, (int a, int b, off_t c, off_t d), (a, b, c, d))
/* NOLINTEND(bugprone-reserved-identifier) */

static void map_counter(void)
{
	const char *path = getenv(COUNTER_VARIABLE);
	int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;

	if (rota_segment_map(fd, 0, sizeof(*allocations), true, (void **)&allocations))
		abort();
	close(fd);
}

/* This program is also that job's supervisor and workers. glibc passes constructors argv. */
__attribute__((constructor)) static void play_role(int argc, char **argv)
{
	struct rota_error err;

	if (argc < 2 || !getenv(COUNTER_VARIABLE))
		return;
	map_counter();
	_exit(strcmp(argv[1], "worker") ? rota_supervise(ROTA_CONTROL_FD, NULL, &err)
					: rota_worker_serve(ROTA_CONTROL_FD, &err));
}

/* A pool may still grow now and then, when a loan comes back later than any has before. */
START_TEST(a_busy_job_allocates_nothing_for_each_request)
{
	int fd = rota_segment_create("counter");
	char path[64];

	require(rota_segment_reserve(fd, 0, sizeof(*allocations)) == 0);
	snprintf(path, sizeof(path), "/proc/%d/fd/%d", getpid(), fd);
	setenv(COUNTER_VARIABLE, path, 1);
	setenv("ROTA_PROGRAM", "/proc/self/exe", 1);
	map_counter();

	struct test_job job =
		start_job("inputs: [{name: x, dtype: int32, shape: [-1]}]\nnodes:\n"
			  "- {name: two, op: Const, dtype: int32, value: 2}\n"
			  "- {name: a, op: Add, inputs: [x, two], device: CPU:0}\n"
			  "- {name: b, op: Neg, inputs: [x], device: CPU:1}\n"
			  "- {name: c, op: AllReduce, inputs: [a], instance: i}\n"
			  "- {name: d, op: AllReduce, inputs: [b], instance: i}\n"
			  "- {name: e, op: Sub, inputs: [c, b], device: CPU:1}\noutputs: {y: e}\n");

	run_relays(&job, 200);
	require(atomic_exchange(allocations, 0) > 0);
	run_relays(&job, 2000);
	ck_assert_uint_lt(*allocations, 40);
	finish_job(&job);
}
END_TEST

/* Every worker reads all of one constant. Returns the KiB that are not shared. */
static long run_with_weights(int64_t rows, long *shared_kib)
{
	enum {
		WORKERS = 4,
		COLUMNS = 1024
	};
	const size_t size_bytes = (size_t)rows * COLUMNS * sizeof(int32_t);
	const struct rota_tensor weights = { calloc(1, size_bytes),
					     size_bytes,
					     { ROTA_INT32, 2, { rows, COLUMNS } } };
	struct rota_graph *graph =
		graph_from("inputs: [{name: x, dtype: int32, shape: [1024, 1]}]\nnodes:\n"
			   "- {name: a, op: MatMul, inputs: [w, x], device: CPU:0}\n"
			   "- {name: b, op: MatMul, inputs: [w, x], device: CPU:1}\n"
			   "- {name: c, op: MatMul, inputs: [w, x], device: CPU:2}\n"
			   "- {name: d, op: MatMul, inputs: [w, x], device: CPU:3}\n");
	struct rota_tensor input = counting(1, COLUMNS);
	struct rota_error err;
	long own_kib = 0;

	assert_ok(rota_graph_add_node(
		graph, &(struct rota_node_def){ "w", "Const", .value = &weights }, &err));
	free(weights.data);

	struct test_job job = start_job_of((const struct rota_graph *[]){ graph }, 1);

	rota_graph_free(graph);
	input.spec = (struct rota_spec){ ROTA_INT32, 2, { COLUMNS, 1 } };
	rota_request_free(run_request(job.model, &input));
	*shared_kib = 0;
	for (unsigned seat = 0; seat < WORKERS; seat++) {
		const pid_t pid = worker_pid(&job, seat);

		*shared_kib += process_number(pid, "smaps_rollup", "Pss_Shmem:");
		own_kib += process_number(pid, "status", "RssAnon:");
	}
	finish_job(&job);
	return own_kib;
}

START_TEST(weights_are_in_memory_once_for_all_workers)
{
	const long weights_kib = 16 << 10;
	long shared_kib;
	long base_kib = run_with_weights(1, &shared_kib);

	ck_assert_int_lt(run_with_weights(weights_kib / 4, &shared_kib),
			 base_kib + weights_kib / 2);
	ck_assert_int_gt(shared_kib, weights_kib * 3 / 4);
	ck_assert_int_lt(shared_kib, weights_kib * 5 / 4);
}
END_TEST

START_TEST(a_worker_shows_its_device_and_is_pinned)
{
	struct test_job job = start_job("nodes: [{name: a, op: NoOp, device: 'CPU:7'}, "
					"{name: b, op: NoOp, device: 'CPU:1'}]");
	cpu_set_t cpus[2], both;

	audit_buffers(&job);
	ck_assert_str_eq(process_file(worker_pid(&job, 0), "cmdline"), "rota worker CPU:1 ");
	ck_assert_str_eq(process_file(worker_pid(&job, 1), "cmdline"), "rota worker CPU:7 ");
	for (unsigned seat = 0; seat < 2; seat++) {
		require(sched_getaffinity(worker_pid(&job, seat), sizeof(both), &cpus[seat]) == 0);
		require(CPU_EQUAL(&cpus[seat], &job.board->placements[seat].cpus));
	}
	CPU_AND(&both, &cpus[0], &cpus[1]);
	require(!job.board->placements[0].exclusive || CPU_COUNT(&both) == 0);
	finish_job(&job);
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;
	Suite *suite = suite_with_case("a job's resources", &tests);

	tcase_add_test(tests, a_busy_job_allocates_nothing_for_each_request);
	tcase_add_test(tests, weights_are_in_memory_once_for_all_workers);
	tcase_add_test(tests, a_worker_shows_its_device_and_is_pinned);
	return suite;
}
