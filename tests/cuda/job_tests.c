/* Whole jobs on GPU workers. */
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/cuda/jobs.h"

/* Whole numbers, so that every device gives the same bits. */
static const char mixed[] =
	"inputs: [{name: x, dtype: int32, shape: [-1]}]\n"
	"nodes:\n"
	"- {name: three, op: Const, dtype: int32, value: 3, device: CPU:1}\n"
	"- {name: a, op: Mul, inputs: [x, three], device: GPU:0}\n"
	"- {name: b, op: Add, inputs: [a, three], device: CPU:1}\n"
	"- {name: c, op: Sub, inputs: [b, x], device: GPU:0}\n"
	"- {name: d, op: Neg, inputs: [c]}\n"
	"- {name: e, op: Mul, inputs: [d, a]}\n"
	"- {name: same, op: Identity, inputs: [x], device: GPU:0}\n"
	"- {name: less, op: Less, inputs: [e, same]}\n"
	"- {name: alone, op: AllReduce, inputs: [d], instance: alone}\n"
	"- {name: unused, op: Neg, inputs: [a, ^b]}\n"
	"- {name: here, op: Const, dtype: float32, value: [1, 2], device: GPU:0}\n"
	"- {name: text, op: Const, dtype: bytes, value: [rota], device: GPU:0}\n"
	"outputs: {e: e, same: same, less: less, alone: alone, here: here, text: text}\n";

START_TEST(test_mixed_graph_of_any_size)
{
	/* Empty, inline, lent, and more than the staging ring holds. */
	static const int64_t counts[] = { 3, 0, 1, 64, 65, 5000, 9 << 20, 3 };
	struct twins twins = start_twins(mixed);

	for (size_t i = 0; i < ROTA_COUNT(counts); i++) {
		struct rota_tensor x = ramp(counts[i], (int32_t)i);

		assert_twins_agree(&twins, &x);
		free(x.data);
	}
	finish_twins(&twins);
}
END_TEST

/* The first of each size may go through the host, while a window is being mapped. */
START_TEST(test_tensors_of_any_size_pass_between_gpus)
{
	static const int64_t counts[] = { 3, 0, 65, 5000, 1 << 20 };
	struct twins twins = start_twins("inputs: [{name: x, dtype: int32, shape: [-1]}]\n"
					 "nodes:\n"
					 "- {name: a, op: Neg, inputs: [x], device: GPU:0}\n"
					 "- {name: b, op: Add, inputs: [a, a], device: GPU:1}\n"
					 "- {name: c, op: Sub, inputs: [b, x], device: GPU:0}\n"
					 "outputs: {b: b, c: c}\n");

	for (size_t i = 0; i < 3 * ROTA_COUNT(counts); i++) {
		struct rota_tensor x = ramp(counts[i / 3], (int32_t)i);

		assert_twins_agree(&twins, &x);
		free(x.data);
	}
	finish_twins(&twins);
}
END_TEST

/* The client's own device stands in for the user's stream. */
START_TEST(test_input_and_output_in_device_memory)
{
	struct test_job job = start_on_gpus("inputs: [{name: x, dtype: int32, shape: [5000]}]\n"
					    "nodes:\n"
					    "- {name: a, op: Neg, inputs: [x], device: GPU:0}\n"
					    "- {name: b, op: Neg, inputs: [a]}\n"
					    "outputs: {b: b}\n");
	struct rota_request *request;
	struct rota_error err;
	void *input;

	assert_ok(rota_client_use_gpu(job.client, 0, &err));
	assert_ok(rota_model_keep_on_gpu(job.model, 0, &err));
	assert_ok(rota_request_new(job.model, &request, &err));
	assert_ok(rota_request_gpu_input(request, 0, NULL, &input, &err));

	struct rota_device *gpu = job.client->endpoint->device_memory.device;

	for (int32_t i = 0; i < 20; i++) {
		struct rota_tensor x = ramp(5000, i), y = ramp(5000, -1);
		const struct rota_tensor *output;

		assert_ok(gpu->ops->copy(gpu, ROTA_COPY_TO_DEVICE, input, x.data, x.size_bytes,
					 &err));
		assert_ok(rota_request_submit(request, &err));
		assert_ok(rota_request_wait(request, PATIENCE_NS, &err));
		assert_ok(rota_request_take_gpu_output(request, 0, &output, &err));
		assert_ok(gpu->ops->copy(gpu, ROTA_COPY_TO_HOST, y.data, output->data, y.size_bytes,
					 &err));
		assert_same_tensor(&y, x);
		rota_tensor_release(output);
		free(x.data);
		free(y.data);
	}
	rota_request_free(request);
	finish_job(&job);
}
END_TEST

START_TEST(test_shapes_that_do_not_fit_fail_one_request)
{
	struct test_job job = start_on_gpus("inputs:\n"
					    "- {name: x, dtype: int32, shape: [-1]}\n"
					    "- {name: y, dtype: int32, shape: [-1]}\n"
					    "nodes: [{name: s, op: Add, inputs: [x, y], "
					    "device: GPU:0}]\n"
					    "outputs: {s: s}\n");

	assert_request_fails(job.model, INPUTS(INTS(1, 2), INTS(1, 2, 3)), ROTA_INVALID_ARGUMENT,
			     "Add 's' on GPU:0");
	assert_gives(job.model, INPUTS(INTS(1, 2), INTS(3, 4)), INTS(4, 6));
	finish_job(&job);
}
END_TEST

START_TEST(test_running_out_of_device_memory_fails_one_request)
{
	struct test_job job = start_on_gpus("inputs:\n"
					    "- {name: x, dtype: int32, shape: [-1]}\n"
					    "- {name: y, dtype: int32, shape: [-1, 1]}\n"
					    "nodes:\n"
					    "- {name: square, op: Add, inputs: [x, y], "
					    "device: GPU:0}\n"
					    "- {name: n, op: Neg, inputs: [x, ^square], "
					    "device: GPU:0}\n"
					    "outputs: {n: n}\n");
	struct rota_tensor row = ramp(1 << 18, 0), column = row;

	column.spec = (struct rota_spec){ ROTA_INT32, 2, { 1 << 18, 1 } };
	assert_request_fails(job.model, INPUTS(row, column), ROTA_RESOURCE_EXHAUSTED,
			     "Add 'square' on GPU:0: cannot reserve 274877906944 bytes of device");
	column.spec.dims[0] = 1;
	column.size_bytes = sizeof(int32_t);
	assert_gives(job.model, INPUTS(INTS(1, 2), column), INTS(-1, -2));
	free(row.data);
	finish_job(&job);
}
END_TEST

START_TEST(test_type_that_cannot_be_reduced_is_refused)
{
	assert_start_fails("inputs: [{name: x, dtype: int16, shape: [2]}]\n"
			   "nodes: [{name: s, op: AllReduce, inputs: [x], instance: i, "
			   "device: GPU:0}]\n",
			   ROTA_INVALID_ARGUMENT,
			   "g.yaml:2: AllReduce 's' on GPU:0: GPUs cannot reduce int16");
}
END_TEST

/* The other member is left waiting for the clique to form. */
START_TEST(test_member_that_cannot_start_is_named)
{
	char text[512], expected[32];

	snprintf(text, sizeof(text),
		 "inputs: [{name: x, dtype: int32, shape: [2]}]\n"
		 "nodes:\n"
		 "- {name: a, op: AllReduce, inputs: [x], instance: i, device: GPU:0}\n"
		 "- {name: b, op: AllReduce, inputs: [x], instance: i, device: GPU:1}\n"
		 "- {name: narrow, op: Cast, inputs: [x], dtype: int16, device: GPU:%d}\n"
		 "- {name: c, op: AllReduce, inputs: [narrow], instance: j}\n",
		 _i);
	snprintf(expected, sizeof(expected), "AllReduce 'c' on GPU:%d", _i);
	assert_start_fails(text, ROTA_INVALID_ARGUMENT, expected);
}
END_TEST

START_TEST(test_halves)
{
	struct test_job job =
		start_on_gpus("inputs: [{name: x, dtype: float32, shape: [-1, 2]}]\n"
			      "nodes:\n"
			      "- {name: w0, op: Const, dtype: float32, value: [[1, 0], [0, 1]]}\n"
			      "- {name: w1, op: Const, dtype: float32, value: [[0, 2], [2, 0]]}\n"
			      "- {name: p0, op: MatMul, inputs: [x, w0], device: GPU:0}\n"
			      "- {name: p1, op: MatMul, inputs: [x, w1], device: GPU:1}\n"
			      "- {name: s0, op: AllReduce, inputs: [p0], instance: total}\n"
			      "- {name: s1, op: AllReduce, inputs: [p1], instance: total}\n"
			      "outputs: {y: s0}\n");
	struct rota_tensor x = VECTOR(ROTA_FLOAT32, float, 1, 2, 3, 5);
	struct rota_tensor y = VECTOR(ROTA_FLOAT32, float, 5, 4, 13, 11);

	x.spec = y.spec = (struct rota_spec){ ROTA_FLOAT32, 2, { 2, 2 } };
	assert_gives(job.model, &x, y);
	finish_job(&job);
}
END_TEST

const char sum_of_two[] = "inputs:\n"
			  "- {name: x, dtype: int32, shape: [-1]}\n"
			  "- {name: y, dtype: int32, shape: [-1]}\n"
			  "nodes:\n"
			  "- {name: a, op: AllReduce, inputs: [x], instance: i, device: GPU:0}\n"
			  "- {name: b, op: AllReduce, inputs: [y], instance: i, device: GPU:1}\n"
			  "outputs: {b: b}\n";

START_TEST(test_members_that_disagree_fail_one_request)
{
	struct test_job job = start_on_gpus(sum_of_two);
	struct rota_tensor empty = ramp(0, 0);

	assert_request_fails(job.model, INPUTS(INTS(1, 2), INTS(1, 2, 3)), ROTA_INVALID_ARGUMENT,
			     "worker GPU:0 has all-reduce (sum) of int32[2], but worker GPU:1 has "
			     "all-reduce (sum) of int32[3]");
	assert_gives(job.model, INPUTS(empty, empty), empty);
	assert_gives(job.model, INPUTS(INTS(1, 2), INTS(3, 4)), INTS(4, 6));
	free(empty.data);
	finish_job(&job);
}
END_TEST

/* The next request has another size, so a stray launch or a missing one would fail it. */
static void cancel_and_run_another(struct test_job *job, struct rota_request *request,
				   unsigned stopped)
{
	struct rota_error err;

	rota_request_cancel(request);
	await_quiet(job, !stopped);
	kill(worker_pid(job, stopped), SIGCONT);
	assert_fails(rota_request_wait(request, PATIENCE_NS, &err), ROTA_CANCELLED, "cancelled");
	rota_request_free(request);
	assert_gives(job->model, INPUTS(INTS(1, 2), INTS(3, 4)), INTS(4, 6));
	finish_job(job);
}

START_TEST(test_cancelling_after_one_has_voted)
{
	struct test_job job = start_on_gpus(sum_of_two);

	cancel_and_run_another(&job, submit_to_one(&job, _i, INPUTS(INTS(1), INTS(2))), _i);
}
END_TEST

/* GPU:0 has launched by the time that GPU:1 learns of the cancellation, and then of the verdict. */
START_TEST(test_collective_that_was_ordered_launches_everywhere)
{
	struct test_job job = start_on_gpus(sum_of_two);
	struct rota_request *request = submit_to_one(&job, 0, INPUTS(INTS(1), INTS(2)));

	stop_process(worker_pid(&job, 1));
	kill(worker_pid(&job, 0), SIGCONT);
	await_quiet(&job, 0);
	cancel_and_run_another(&job, request, 1);
}
END_TEST

/* The three cliques overlap in a ring, and nothing orders them. */
static const char ring[] = "name: ring\n"
			   "inputs: [{name: x, dtype: int32, shape: [-1]}]\n"
			   "nodes:\n"
			   "- {name: x0, op: Identity, inputs: [x], device: GPU:0}\n"
			   "- {name: x1, op: Add, inputs: [x, x], device: GPU:1}\n"
			   "- {name: x2, op: Neg, inputs: [x], device: GPU:2}\n"
			   "- {name: a0, op: AllReduce, inputs: [x0], instance: a}\n"
			   "- {name: b1, op: AllReduce, inputs: [x1], instance: b}\n"
			   "- {name: c2, op: AllReduce, inputs: [x2], instance: c}\n"
			   "- {name: a1, op: AllReduce, inputs: [x1], instance: a}\n"
			   "- {name: b2, op: AllReduce, inputs: [x2], instance: b}\n"
			   "- {name: c0, op: AllReduce, inputs: [x0], instance: c}\n"
			   "- {name: d0, op: AllReduce, inputs: [a0], instance: d}\n"
			   "- {name: d1, op: AllReduce, inputs: [b1], instance: d}\n"
			   "- {name: d2, op: AllReduce, inputs: [c2], instance: d}\n"
			   "outputs: {y: d2}\n";

/* It shares a clique with the other, and its sequencer has no part in it. */
static const char pair[] = "name: pair\n"
			   "inputs: [{name: x, dtype: int32, shape: [-1]}]\n"
			   "nodes:\n"
			   "- {name: x1, op: Add, inputs: [x, x], device: GPU:1}\n"
			   "- {name: x2, op: Add, inputs: [x, x], device: GPU:2}\n"
			   "- {name: s1, op: AllReduce, inputs: [x1], instance: s}\n"
			   "- {name: s2, op: AllReduce, inputs: [x2], instance: s}\n"
			   "outputs: {y: s1}\n";

enum {
	CLIENTS = 3,
	AT_ONCE = 12,
	ROUNDS = 25,
};

/* Both graphs give four times their input. */
static void check_outcome(struct rota_request *request, struct rota_tensor x, bool cancelled)
{
	struct rota_error err;
	int rc = rota_request_wait(request, PATIENCE_NS, &err);

	if (rc != ROTA_CANCELLED || !cancelled) {
		assert_ok(rc);
		for (int64_t i = 0; i < x.spec.dims[0]; i++)
			((int32_t *)x.data)[i] *= 4;
		assert_output(request, 0, x);
	}
	rota_request_free(request);
	free(x.data);
}

/* Sizes differ, so that collectives which met out of order would be noticed. */
static void run_round(const struct test_job *job, unsigned *seed)
{
	struct rota_request *requests[AT_ONCE];
	struct rota_tensor inputs[AT_ONCE];
	const int cancelled = rand_r(seed);

	for (int i = 0; i < AT_ONCE; i++) {
		inputs[i] = ramp(1 + rand_r(seed) % 200, rand_r(seed) % 1000);
		requests[i] = prepare_request(&job->client->models[rand_r(seed) % 2], &inputs[i]);
		rota_request_set_priority(requests[i], rand_r(seed) % 3);
		ck_assert_int_eq(rota_request_submit(requests[i], NULL), ROTA_OK);
	}
	for (int i = 0; i < AT_ONCE; i++) {
		/* A later request is by now anywhere between its start and its end. */
		if (i + 2 < AT_ONCE && cancelled >> (i + 2) & 1)
			rota_request_cancel(requests[i + 2]);
		check_outcome(requests[i], inputs[i], i >= 2 && cancelled >> i & 1);
	}
}

static pid_t start_client(const struct test_job *job, unsigned seed, unsigned rounds,
			  _Atomic unsigned *rounds_done)
{
	pid_t child = start_child();

	if (child)
		return child;

	struct test_job mine = attach_to(job);

	for (; *rounds_done < rounds; ++*rounds_done)
		run_round(&mine, &seed);
	rota_client_close(mine.client);
	_exit(0);
}

START_TEST(test_overlapping_cliques_under_many_clients)
{
	struct test_job job = start_job_with(TEXTS(ring, pair), OPTIONS(.cpu = false));
	_Atomic unsigned *rounds_done = shared_memory(sizeof(*rounds_done) * 2 * CLIENTS);
	pid_t clients[CLIENTS];
	unsigned seed = 0;

	for (unsigned i = 0; i < CLIENTS; i++)
		clients[i] = start_client(&job, i + 1, ROUNDS, &rounds_done[i]);
	for (unsigned i = CLIENTS; i < 2 * CLIENTS; i++) {
		pid_t victim = start_client(&job, i + 1, UINT_MAX, &rounds_done[i]);

		await(rounds_done[i] >= 2);
		kill_child(victim);
	}
	for (unsigned i = 0; i < CLIENTS; i++)
		finish_child(clients[i]);
	run_round(&job, &seed);
	finish_job(&job);
}
END_TEST

TCase *job_tests(unsigned gpu_count)
{
	TCase *tests = tcase_create("jobs");

	tcase_add_test(tests, test_mixed_graph_of_any_size);
	tcase_add_test(tests, test_input_and_output_in_device_memory);
	if (gpu_count >= 2)
		tcase_add_test(tests, test_tensors_of_any_size_pass_between_gpus);
	tcase_add_test(tests, test_shapes_that_do_not_fit_fail_one_request);
	tcase_add_test(tests, test_running_out_of_device_memory_fails_one_request);
	if (!rig_has_cliques(gpu_count, 1))
		return tests;
	tcase_add_test(tests, test_type_that_cannot_be_reduced_is_refused);
	if (rig_has_cliques(gpu_count, 2)) {
		tcase_add_loop_test(tests, test_member_that_cannot_start_is_named, 0, 2);
		tcase_add_test(tests, test_halves);
		tcase_add_test(tests, test_members_that_disagree_fail_one_request);
		tcase_add_loop_test(tests, test_cancelling_after_one_has_voted, 0, 2);
		tcase_add_test(tests, test_collective_that_was_ordered_launches_everywhere);
	}
	if (rig_has_cliques(gpu_count, 3))
		tcase_add_test(tests, test_overlapping_cliques_under_many_clients);
	return tests;
}
