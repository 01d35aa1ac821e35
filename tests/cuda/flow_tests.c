/* Loops and branches on GPU workers. */
#include <signal.h>
#include <stdlib.h>

#include "tests/cuda/jobs.h"

/* Each iteration, GPU:0 tests the count, and both reduce what they make of the vector. */
static const char reducing_loop[] =
	"inputs:\n"
	"- {name: count, dtype: int32, shape: []}\n"
	"- {name: x, dtype: int32, shape: [-1]}\n"
	"nodes:\n"
	"- {name: n_in, op: Enter, inputs: [count], frame: f, device: GPU:0}\n"
	"- {name: v_in, op: Enter, inputs: [x], frame: f, device: GPU:1}\n" COUNT_DOWN
	"- {name: p0, op: Add, inputs: [tick, 'v_fork:1']}\n"
	"- {name: p1, op: Add, inputs: ['v_fork:1', 'v_fork:1']}\n"
	"- {name: s0, op: AllReduce, inputs: [p0], instance: s}\n"
	"- {name: s1, op: AllReduce, inputs: [p1], instance: s}\n"
	"- {name: n_next, op: NextIteration, inputs: [fewer]}\n"
	"- {name: v_next, op: NextIteration, inputs: [s1]}\n"
	"- {name: result, op: Exit, inputs: ['v_fork:0']}\n"
	"outputs: {y: result}\n";

#define INT(value) SCALAR(ROTA_INT32, int32_t, value)
#define BOOL(value) SCALAR(ROTA_BOOL, uint8_t, value)

START_TEST(test_loop_with_an_all_reduce)
{
	struct twins twins = start_twins(reducing_loop);
	struct rota_tensor x = ramp(1000, 7);

	assert_gives(twins.on_gpus.model, INPUTS(INT(2), INTS(1, 2)), INTS(16, 25));
	assert_twins_agree(&twins, INPUTS(INT(0), x));
	assert_twins_agree(&twins, INPUTS(INT(100), x));
	free(x.data);
	finish_twins(&twins);
}
END_TEST

/* Each cancellation finds the loops at another point of their collectives. */
START_TEST(test_cancelling_loops_leaves_the_clique_in_step)
{
	struct test_job job = start_on_gpus(reducing_loop);
	struct rota_request *endless[4];
	struct rota_error err;

	for (int round = 0; round < 30; round++) {
		for (size_t i = 0; i < ROTA_COUNT(endless); i++)
			endless[i] =
				submit_request(job.model, INPUTS(INT(INT32_MAX), INTS(1, 2, 3)));
		assert_gives(job.model, INPUTS(INT(2), INTS(1, 2)), INTS(16, 25));
		for (size_t i = 0; i < ROTA_COUNT(endless); i++) {
			rota_request_cancel(endless[i]);
			assert_fails(rota_request_wait(endless[i], PATIENCE_NS, &err),
				     ROTA_CANCELLED, "cancelled");
			rota_request_free(endless[i]);
		}
	}
	finish_job(&job);
}
END_TEST

START_TEST(test_member_that_dies_is_named)
{
	struct test_job job = start_on_gpus(reducing_loop);
	struct rota_request *endless = submit_request(job.model, INPUTS(INT(INT32_MAX), INTS(1)));
	struct rota_error err;

	assert_gives(job.model, INPUTS(INT(2), INTS(1, 2)), INTS(16, 25));
	kill(worker_pid(&job, _i), SIGKILL);
	assert_fails(rota_request_wait(endless, PATIENCE_NS, &err), ROTA_UNAVAILABLE,
		     _i ? "worker GPU:1 was killed" : "worker GPU:0 was killed");
	stop_job(&job);
}
END_TEST

START_TEST(test_all_reduce_in_a_branch)
{
	struct test_job job =
		start_on_gpus("inputs:\n"
			      "- {name: x, dtype: int32, shape: [2]}\n"
			      "- {name: p, dtype: bool, shape: []}\n"
			      "- {name: q, dtype: bool, shape: []}\n"
			      "nodes:\n"
			      "- {name: f0, op: Switch, inputs: [x, p], device: GPU:0}\n"
			      "- {name: f1, op: Switch, inputs: [x, q], device: GPU:1}\n"
			      "- {name: s0, op: AllReduce, inputs: ['f0:1'], instance: s, "
			      "reduction: product}\n"
			      "- {name: s1, op: AllReduce, inputs: ['f1:1'], instance: s, "
			      "reduction: product}\n"
			      "- {name: either, op: Merge, inputs: ['f0:0', s0]}\n"
			      "- {name: y, op: Add, inputs: [either, 'either:1']}\n"
			      "outputs: {y: y}\n");

	assert_gives(job.model, INPUTS(INTS(3, 4), BOOL(0), BOOL(0)), INTS(3, 4));
	assert_request_fails(job.model, INPUTS(INTS(3, 4), BOOL(0), BOOL(1)), ROTA_INVALID_ARGUMENT,
			     "worker GPU:0 has all-reduce (product) of a dead value, but worker "
			     "GPU:1 has all-reduce (product) of int32[2]");
	assert_gives(job.model, INPUTS(INTS(3, 4), BOOL(1), BOOL(1)), INTS(10, 17));
	finish_job(&job);
}
END_TEST

/* The predicate is on the host, so nothing in the loop ever waits for the device. */
START_TEST(test_endless_loop_keeps_near_the_device)
{
	setenv("ROTA_DOUBLE_QUEUE_DEPTH", "600", true);

	struct test_job job =
		start_on_gpus("inputs:\n"
			      "- {name: x, dtype: int32, shape: [-1]}\n"
			      "- {name: p, dtype: bool, shape: []}\n"
			      "nodes:\n"
			      "- {name: first, op: Enter, inputs: [x], frame: f, device: GPU:0}\n"
			      "- {name: more, op: Enter, inputs: [p], frame: f, constant: true}\n"
			      "- {name: v, op: Merge, inputs: [first, next]}\n"
			      "- {name: go, op: LoopCond, inputs: [more], device: GPU:0}\n"
			      "- {name: fork, op: Switch, inputs: [v, go]}\n"
			      "- {name: flipped, op: Neg, inputs: ['fork:1']}\n"
			      "- {name: next, op: NextIteration, inputs: [flipped]}\n"
			      "- {name: last, op: Exit, inputs: ['fork:0']}\n"
			      "outputs: {y: last}\n");
	struct rota_tensor x = ramp(4096, 0);
	struct rota_request *endless = submit_request(job.model, INPUTS(x, BOOL(1)));

	for (int i = 0; i < 10; i++)
		assert_gives(job.model, INPUTS(INTS(1, 2), BOOL(0)), INTS(1, 2));
	ck_assert(!rota_request_poll(endless));
	rota_request_free(endless);
	free(x.data);
	finish_job(&job);
}
END_TEST

TCase *flow_tests(unsigned gpu_count)
{
	TCase *tests = tcase_create("flow");

	tcase_add_test(tests, test_endless_loop_keeps_near_the_device);
	if (rig_has_cliques(gpu_count, 2)) {
		tcase_add_test(tests, test_loop_with_an_all_reduce);
		tcase_add_test(tests, test_cancelling_loops_leaves_the_clique_in_step);
		tcase_add_loop_test(tests, test_member_that_dies_is_named, 0, 2);
		tcase_add_test(tests, test_all_reduce_in_a_branch);
	}
	return tests;
}
