/* Jobs on the doubles: what runs on hardware too, then faults and limits that only they can set. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/cuda/jobs.h"

enum {
	GPU_COUNT = 3,
	INTS_IN_A_MIB = 1 << 18,
};

/* No output depends on GPU:1. */
static const char aside[] = "inputs: [{name: x, dtype: int32, shape: [-1]}]\n"
			    "nodes:\n"
			    "- {name: y, op: Neg, inputs: [x], device: GPU:0}\n"
			    "- {name: z, op: Neg, inputs: [x], device: GPU:1}\n"
			    "outputs: {y: y}\n";

START_TEST(test_missing_driver_points_to_cpu)
{
	unsetenv("LD_LIBRARY_PATH");
	setenv("CUDA_VISIBLE_DEVICES", "", true); /* in case this machine has a real one */
	assert_start_fails(aside, ROTA_FAILED_PRECONDITION, "pass --cpu");
}
END_TEST

START_TEST(test_missing_gpu_points_to_cpu)
{
	setenv("ROTA_DOUBLE_GPUS", "1", true);
	assert_start_fails(aside, ROTA_FAILED_PRECONDITION,
			   "GPU:1 is not available: CUDA shows 1 GPU; pass --cpu");
}
END_TEST

static void assert_lost(const char *text, const char *gpu)
{
	char expected[32];
	struct rota_error err;

	setenv("ROTA_DOUBLE_FAULTY_GPU", gpu, true);
	snprintf(expected, sizeof(expected), "GPU:%s is lost", gpu);

	struct test_job job = start_on_gpus(text);
	struct rota_request *request = prepare_request(job.model, INPUTS(INTS(1), INTS(2)));

	/* The job may have failed by the time that this returns. */
	(void)rota_request_submit(request, NULL);
	assert_fails(rota_request_wait(request, PATIENCE_NS, &err), ROTA_UNAVAILABLE, expected);
	ck_assert_msg(strstr(err.message, "CUDA_ERROR_ILLEGAL_ADDRESS"), "%s", err.message);
	stop_job(&job);
}

START_TEST(test_fault_in_a_kernel_fails_the_request)
{
	assert_lost(aside, _i ? "1" : "0");
}
END_TEST

START_TEST(test_fault_in_a_collective_fails_the_request)
{
	assert_lost(sum_of_two, _i ? "1" : "0");
}
END_TEST

/* An even number of Negs in a row. The caller frees it. */
static char *chain_of(unsigned length)
{
	char *text = NULL;
	size_t size_bytes;
	FILE *out = open_memstream(&text, &size_bytes);

	fprintf(out, "inputs: [{name: n0, dtype: int32, shape: [-1]}]\nnodes:\n");
	for (unsigned i = 0; i < length; i++)
		fprintf(out, "- {name: n%u, op: Neg, inputs: [n%u], device: GPU:0}\n", i + 1, i);
	fprintf(out, "outputs: {y: n%u}\n", length);
	fclose(out);
	return text;
}

static void run_chain(unsigned length, int64_t count)
{
	char *text = chain_of(length);
	struct test_job job = start_on_gpus(text);
	struct rota_tensor x = ramp(count, 0);

	assert_gives(job.model, &x, x);
	assert_gives(job.model, &x, x);
	free(x.data);
	free(text);
	finish_job(&job);
}

START_TEST(test_large_tensors_are_copied_in_pinned_shared_memory_if_the_driver_allows)
{
	setenv(_i ? "ROTA_DOUBLE_REFUSES_TO_PIN" : "ROTA_DOUBLE_MOST_STAGED_BYTES", "65535", true);

	char *text = chain_of(2);
	struct test_job job = start_on_gpus(text);

	for (int32_t i = 0; i < 9; i++) {
		struct rota_tensor x = ramp(16383 + i % 3 * 200000, i);

		assert_gives(job.model, &x, x);
		free(x.data);
	}
	free(text);
	finish_job(&job);
}
END_TEST

/* The worker has pinned it, so it must keep its pages even when memory is short. */
START_TEST(test_block_that_fed_a_gpu_is_never_drained)
{
	char *text = chain_of(2);
	struct test_job job = _i ? start_on_gpus(text) : start_job(text);
	struct rota_heap *arena = &job.client->endpoint->store.arena.heap;
	struct rota_tensor x = ramp(INTS_IN_A_MIB, 0);

	assert_gives(job.model, &x, x);
	audit_buffers(&job);
	ck_assert_int_eq(arena->idle[rota_heap_class(x.size_bytes)]->pinned, _i);
	free(x.data);
	free(text);
	finish_job(&job);
}
END_TEST

/* Their arenas come to the same addresses in the worker, which cannot be registered twice. */
START_TEST(test_blocks_of_clients_that_have_left_are_unpinned)
{
	setenv("ROTA_DOUBLE_MOST_STAGED_BYTES", "65535", true);

	char *text = chain_of(2);
	struct test_job job = start_on_gpus(text);

	for (int32_t i = 0; i < 6; i++) {
		struct test_job guest = attach_to(&job);
		struct rota_tensor x = ramp(INTS_IN_A_MIB, i);

		assert_gives(guest.model, &x, x);
		rota_client_close(guest.client);
		audit_buffers(&job);
		free(x.data);
	}
	free(text);
	finish_job(&job);
}
END_TEST

/* The GPU never gets past its first kernel, yet the counter streams on. */
START_TEST(test_a_counted_loop_does_not_wait_for_the_gpu)
{
	struct rota_emission emission;
	struct rota_error err;

	setenv("ROTA_DOUBLE_STUCK_GPU", "0", true);

	struct test_job job = start_on_gpus("device: GPU:0\n"
					    "inputs: [{name: n, dtype: int32, shape: []}, {name: "
					    "x, dtype: int32, shape: [2]}]\n"
					    "nodes:\n"
					    " w:\n"
					    "  init: {i: 0, v: x}\n"
					    "  while: {Less: [{Mul: [i, 2]}, n]}\n"
					    "  next: {i: {Emit: {Add: [i, 1]}}, v: {Add: [v, i]}}\n"
					    "outputs: {y: w.v}\n");
	struct rota_request *request =
		submit_request(job.model, INPUTS(SCALAR(ROTA_INT32, int32_t, 10), INTS(1, 2)));

	for (int32_t i = 1; i <= 5; i++) {
		assert_ok(rota_request_next(request, PATIENCE_NS, &emission, &err));
		assert_same_tensor(emission.tensor, SCALAR(ROTA_INT32, int32_t, i));
		rota_tensor_release(emission.tensor);
	}
	require(!rota_request_poll(request));
	stop_job(&job);
}
END_TEST

START_TEST(test_kernels_work_in_place)
{
	setenv("ROTA_DOUBLE_MEMORY_MIB", "1", true);
	run_chain(8, INTS_IN_A_MIB);
}
END_TEST

/* The stream is far slower than the worker that feeds it. */
START_TEST(test_worker_keeps_near_the_device)
{
	setenv("ROTA_DOUBLE_QUEUE_DEPTH", "600", true);
	run_chain(2000, 8192);
}
END_TEST

/* Two nodes for one tensor of 2 MiB, in a file that lasts as long as the test. */
static const char *graph_with_a_weight(void)
{
	static const char header[] =
		"{\"w\":{\"dtype\":\"I32\",\"shape\":[524288],\"data_offsets\":[0,2097152]}}";
	static char text[512];
	const uint64_t header_bytes = strlen(header);
	const int fd = memfd_create("weights", MFD_CLOEXEC);

	ck_assert_int_eq(write(fd, &header_bytes, sizeof(header_bytes)), sizeof(header_bytes));
	ck_assert_int_eq(write(fd, header, header_bytes), header_bytes);
	ck_assert_int_eq(ftruncate(fd, sizeof(header_bytes) + header_bytes + (2 << 20)), 0);
	snprintf(text, sizeof(text),
		 "nodes:\n"
		 "- {name: a, op: Const, file: /proc/self/fd/%d, tensor: w, device: GPU:0}\n"
		 "- {name: b, op: Const, file: /proc/self/fd/%d, tensor: w, device: GPU:0}\n"
		 "- {name: same, op: Equal, inputs: [a, b]}\n",
		 fd, fd);
	return text;
}

START_TEST(test_constants_are_uploaded_once_before_the_start)
{
	const char *text = graph_with_a_weight();

	setenv("ROTA_DOUBLE_MEMORY_MIB", "1", true);
	assert_start_fails(text, ROTA_RESOURCE_EXHAUSTED,
			   "on GPU:0: cannot reserve 2097152 bytes of device memory");
	setenv("ROTA_DOUBLE_MEMORY_MIB", "3", true);

	struct test_job job = start_on_gpus(text);

	for (int i = 0; i < 3; i++)
		rota_request_free(run_request(job.model, NULL));
	finish_job(&job);
}
END_TEST

/* One member votes with all its memory, and withdraws when the other turns out to have too little.
 */
START_TEST(test_withdrawal_frees_device_memory)
{
	setenv("ROTA_DOUBLE_MEMORY_MIB", "1", true);

	struct test_job job = start_on_gpus(sum_of_two);
	struct rota_tensor fits = ramp(INTS_IN_A_MIB, 0), too_large = ramp(INTS_IN_A_MIB << 1, 0);
	struct rota_request *request =
		submit_to_one(&job, _i, INPUTS(_i ? fits : too_large, _i ? too_large : fits));
	struct rota_error err;

	kill(worker_pid(&job, _i), SIGCONT);
	assert_fails(rota_request_wait(request, PATIENCE_NS, &err), ROTA_RESOURCE_EXHAUSTED,
		     "cannot reserve 2097152 bytes of device memory");
	rota_request_free(request);
	/* Until the withdrawal has gone there and back. */
	await_quiet(&job, 0);
	await_quiet(&job, 1);
	rota_request_free(run_request(job.model, INPUTS(fits, fits)));
	free(fits.data);
	free(too_large.data);
	finish_job(&job);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite;
	TCase *tests;

	rig_use_doubles(GPU_COUNT);
	suite = suite_create("cuda jobs");
	suite_add_tcase(suite, job_tests(GPU_COUNT));
	suite_add_tcase(suite, flow_tests(GPU_COUNT));
	tests = tcase_create("doubles");
	tcase_add_test(tests, test_missing_driver_points_to_cpu);
	tcase_add_test(tests, test_missing_gpu_points_to_cpu);
	tcase_add_loop_test(tests, test_fault_in_a_kernel_fails_the_request, 0, 2);
	tcase_add_loop_test(
		tests, test_large_tensors_are_copied_in_pinned_shared_memory_if_the_driver_allows,
		0, 2);
	tcase_add_loop_test(tests, test_block_that_fed_a_gpu_is_never_drained, 0, 2);
	tcase_add_test(tests, test_blocks_of_clients_that_have_left_are_unpinned);
	tcase_add_test(tests, test_a_counted_loop_does_not_wait_for_the_gpu);
	tcase_add_test(tests, test_kernels_work_in_place);
	tcase_add_test(tests, test_worker_keeps_near_the_device);
	tcase_add_test(tests, test_constants_are_uploaded_once_before_the_start);
	if (rig_has_cliques(GPU_COUNT, 2)) {
		tcase_add_loop_test(tests, test_fault_in_a_collective_fails_the_request, 0, 2);
		tcase_add_loop_test(tests, test_withdrawal_frees_device_memory, 0, 2);
	}
	suite_add_tcase(suite, tests);
	return suite;
}
