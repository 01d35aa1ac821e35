/* A client's inputs and outputs in device memory, on the doubles. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/cuda/doubles/refusal.h"
#include "tests/cuda/jobs.h"

/* Both outputs are -x. */
#define NEGATE_ON(first, second)                                   \
	"inputs: [{name: x, dtype: int32, shape: [-1]}]\nnodes:\n" \
	"- {name: a, op: Neg, inputs: [x], device: " first "}\n"   \
	"- {name: b, op: Neg, inputs: [x], device: " second "}\n"  \
	"outputs: {a: a, b: b}\n"

static const char on_gpus[] = NEGATE_ON("GPU:0", "GPU:1");
static struct rota_error err;

static void *from_driver(const char *name)
{
	void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);

	ck_assert_ptr_nonnull(driver);
	return dlsym(driver, name);
}

/* In place of the user's kernels. It fails unless the memory is the device's. */
static int32_t *as_the_gpu_sees(const void *data, size_t count)
{
	void *(*resolve)(const void *, size_t) = from_driver("double_resolve");
	int32_t *items = resolve(data, count * sizeof(*items));

	ck_assert_ptr_nonnull(items);
	return items;
}

static struct test_job start(const char *text)
{
	struct test_job job = start_on_gpus(text);

	assert_ok(rota_client_use_gpu(job.client, 0, &err));
	for (unsigned i = 0; i < 2; i++)
		assert_ok(rota_model_keep_on_gpu(job.model, i, &err));
	return job;
}

static struct rota_request *submit(const struct test_job *job, int32_t count, int32_t first)
{
	struct rota_request *request;
	void *data;

	assert_ok(rota_request_new(job->model, &request, &err));
	assert_ok(rota_request_gpu_input(
		request, 0, &(struct rota_spec){ ROTA_INT32, 1, { count } }, &data, &err));

	int32_t *items = as_the_gpu_sees(data, count);

	for (int32_t i = 0; i < count; i++)
		items[i] = first + i;
	assert_ok(rota_request_submit(request, &err));
	return request;
}

static void assert_negated(const struct rota_tensor *output, int32_t count, int32_t first)
{
	const int32_t *items = as_the_gpu_sees(output->data, count);

	ck_assert_int_eq(output->spec.dims[0], count);
	for (int32_t i = 0; i < count; i++)
		require(items[i] == -(first + i));
}

/* Returns the first output. */
static const struct rota_tensor *run(const struct test_job *job, int32_t count, int32_t first)
{
	struct rota_request *request = submit(job, count, first);
	const struct rota_tensor *outputs[2];

	assert_ok(rota_request_wait(request, PATIENCE_NS, &err));
	for (unsigned i = 0; i < 2; i++) {
		ck_assert_ptr_null(rota_request_output(request, i));
		assert_ok(rota_request_take_gpu_output(request, i, &outputs[i], &err));
		assert_negated(outputs[i], count, first);
	}
	rota_request_free(request);
	rota_tensor_release(outputs[1]);
	return outputs[0];
}

static unsigned windows_here(const struct test_job *job)
{
	assert_ok(rota_endpoint_check(job->client->endpoint, &err));
	rota_endpoint_settle(job->client->endpoint);
	return count_windows(getpid());
}

/* The client has a window and each worker's, and each worker has one and the client's. */
static void warm_up(const struct test_job *job, unsigned dead_windows)
{
	rota_tensor_release(run(job, 1000, 0));
	await(windows_here(job) == 3 + dead_windows);
	for (unsigned seat = 0; seat < 2; seat++) {
		await(count_windows(worker_pid(job, seat)) == 2);
		await_quiet(job, seat);
	}
}

START_TEST(test_nothing_goes_through_the_host)
{
	const int most_host_bytes = make_switch("ROTA_DOUBLE_MOST_HOST_BYTES");
	struct test_job job = start(on_gpus);

	warm_up(&job, 0);
	set_switch(most_host_bytes, "0");
	for (int32_t i = 0; i < 200; i++)
		rota_tensor_release(run(&job, (int32_t[]){ 20000, 0, 1, 100 }[i % 4], i));
	ck_assert_uint_eq(windows_here(&job), 3);
	finish_job(&job);
	ck_assert_uint_eq(count_windows(getpid()), 0);
	ck_assert_uint_eq(count_descriptors(getpid(), "double-window"), 0);
}
END_TEST

START_TEST(test_refusal_gives_the_same_results)
{
	setenv("ROTA_DOUBLE_REFUSES_TO_SHARE", (char[]){ (char)('0' + _i), 0 }, true);

	struct test_job job = start(on_gpus);

	for (int32_t i = 0; i < 20; i++)
		rota_tensor_release(run(&job, (int32_t[]){ 20000, 0, 1, 100 }[i % 4], i));
	finish_job(&job);
}
END_TEST

/* A CPU worker, and a GPU worker that keeps the input on the host. */
START_TEST(test_workers_that_need_host_memory)
{
	struct test_job job =
		start(_i ? NEGATE_ON("GPU:0", "CPU:0")
			 : "inputs: [{name: x, dtype: int32, shape: [-1]}]\nnodes:\n"
			   "- {name: a, op: Neg, inputs: [x], device: GPU:0}\n"
			   "- {name: same, op: Identity, inputs: [x], device: GPU:0}\n"
			   "outputs: {a: a, b: a, same: same}\n");

	for (int32_t i = 0; i < 20; i++)
		rota_tensor_release(run(&job, 1000, i));
	finish_job(&job);
}
END_TEST

START_TEST(test_input_moves_between_host_and_gpu)
{
	struct test_job job = start(on_gpus);
	struct rota_request *request = submit(&job, 1000, 1);
	struct rota_tensor x = ramp(1000, 2);
	const struct rota_tensor *output;
	void *data;

	assert_ok(rota_request_wait(request, PATIENCE_NS, &err));
	assert_ok(rota_request_copy_input(request, 0, &x, &err));
	assert_ok(rota_request_submit(request, &err));
	assert_ok(rota_request_wait(request, PATIENCE_NS, &err));
	assert_ok(rota_request_take_gpu_output(request, 0, &output, &err));
	assert_negated(output, 1000, 2);
	assert_fails(rota_request_take_gpu_output(request, 0, &output, &err),
		     ROTA_FAILED_PRECONDITION, "output 'a' has been taken");
	assert_ok(rota_request_gpu_input(request, 0, &x.spec, &data, &err));
	as_the_gpu_sees(data, 1000);
	rota_tensor_release(output);
	rota_request_free(request);
	free(x.data);
	finish_job(&job);
}
END_TEST

START_TEST(test_output_outlives_its_worker)
{
	struct test_job job = start(on_gpus);

	warm_up(&job, 0);

	const struct rota_tensor *output = run(&job, 1000, 5);

	kill_worker(&job, 0);
	assert_ok(rota_model_wait_ready(job.model, PATIENCE_NS, &err));
	warm_up(&job, 1);
	assert_negated(output, 1000, 5);
	rota_tensor_release(output);
	await(windows_here(&job) == 3);
	finish_job(&job);
}
END_TEST

static void *release(void *tensor)
{
	rota_tensor_release(tensor);
	return NULL;
}

START_TEST(test_output_outlives_its_client)
{
	struct test_job job = start_on_gpus(on_gpus);
	struct test_job guest = attach_to(&job);
	pthread_t thread;

	assert_ok(rota_client_use_gpu(guest.client, 0, &err));
	for (unsigned i = 0; i < 2; i++)
		assert_ok(rota_model_keep_on_gpu(guest.model, i, &err));
	warm_up(&guest, 0);

	const struct rota_tensor *output = run(&guest, 1000, 5);

	submit(&guest, 1000, 6);
	rota_client_close(guest.client);
	assert_negated(output, 1000, 5);
	require(!pthread_create(&thread, NULL, release, (void *)output));
	pthread_join(thread, NULL);
	ck_assert_uint_eq(count_windows(getpid()), 0);
	for (unsigned seat = 0; seat < 2; seat++)
		await((audit_buffers(&job), count_windows(worker_pid(&job, seat)) == 1));
	assert_gives(job.model, INPUTS(INTS(1, 2)), INTS(-1, -2));
	finish_job(&job);
}
END_TEST

START_TEST(test_users_context_stays_current)
{
	struct test_job job = start(on_gpus);
	int (*current_gpu)(void) = from_driver("double_current_gpu");
	int (*retain)(void **, int) = from_driver("cuDevicePrimaryCtxRetain");
	int (*make_current)(void *) = from_driver("cuCtxSetCurrent");
	void *context;

	ck_assert_int_eq(current_gpu(), -1);
	require(!retain(&context, 1) && !make_current(context));
	warm_up(&job, 0);
	finish_job(&job);
	ck_assert_int_eq(current_gpu(), 1);
}
END_TEST

START_TEST(test_driver_is_loaded_only_on_request)
{
	struct test_job job = start_on_gpus(on_gpus);
	struct rota_request *request = run_request(job.model, INPUTS(INTS(1, 2)));
	const struct rota_tensor *output;
	void *data;

	assert_fails(rota_model_keep_on_gpu(job.model, 0, &err), ROTA_FAILED_PRECONDITION,
		     "rota_client_use_gpu");
	assert_fails(rota_request_gpu_input(request, 0, &INTS(1).spec, &data, &err),
		     ROTA_FAILED_PRECONDITION, "rota_client_use_gpu");
	assert_fails(rota_request_take_gpu_output(request, 0, &output, &err),
		     ROTA_FAILED_PRECONDITION, "rota_model_keep_on_gpu");
	ck_assert_ptr_null(strstr(process_file(getpid(), "maps"), "libcuda"));
	assert_fails(rota_client_use_gpu(job.client, 2, &err), ROTA_FAILED_PRECONDITION,
		     "there is no GPU:2");
	assert_ok(rota_client_use_gpu(job.client, 1, &err));
	assert_ok(rota_client_use_gpu(job.client, 1, &err));
	assert_fails(rota_client_use_gpu(job.client, 0, &err), ROTA_FAILED_PRECONDITION,
		     "this client uses GPU:1");
	assert_fails(rota_model_keep_on_gpu(job.model, 2, &err), ROTA_INVALID_ARGUMENT,
		     "has 2 outputs");
	assert_fails(
		rota_request_gpu_input(
			request, 0, &(struct rota_spec){ ROTA_INT32, 1, { 1 << 30 } }, &data, &err),
		ROTA_RESOURCE_EXHAUSTED, "input 'x': cannot reserve 4294967296 bytes of device");
	rota_request_free(request);
	finish_job(&job);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite;
	TCase *tests;

	rig_use_doubles(2);
	suite = suite_create("cuda clients");
	tests = tcase_create("doubles");
	tcase_add_test(tests, test_nothing_goes_through_the_host);
	tcase_add_loop_test(tests, test_refusal_gives_the_same_results, DOUBLE_REFUSES_CREATION,
			    DOUBLE_REFUSES_PEER_ACCESS + 1);
	tcase_add_loop_test(tests, test_workers_that_need_host_memory, 0, 2);
	tcase_add_test(tests, test_input_moves_between_host_and_gpu);
	tcase_add_test(tests, test_output_outlives_its_worker);
	tcase_add_test(tests, test_output_outlives_its_client);
	tcase_add_test(tests, test_users_context_stays_current);
	tcase_add_test(tests, test_driver_is_loaded_only_on_request);
	suite_add_tcase(suite, tests);
	return suite;
}
