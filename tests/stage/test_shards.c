/* Stages with copies on several workers. */
#include "tests/stage/ring.h"

static const char pair[] =
	"inputs: [{name: x, " INT_VECTOR "}]\nnodes:\n"
	"  s: {Stage: x, devices: [CPU:0, CPU:1], batch: 8, " DOES("sum") ", " INT_VECTOR "}\n"
									  "outputs: {y: s@0}\n";

START_TEST(copies_know_their_ranks_and_a_lone_stage_is_a_clique_of_one)
{
	struct test_job job =
		start_job("inputs: [{name: x, " INT_VECTOR "}]\nnodes:\n"
			  "  r: {Stage: [], devices: [CPU:2, CPU:0, CPU:1], " DOES(
				  "rank") ", " INT_SCALAR "}\n"
					  "outputs: {a: r@0, b: r@2, c: {Stage: x, " DOES(
						  "sum") ", " INT_VECTOR "}}\n");
	struct rota_request *request = run_request(job.model, &INTS(4, 5));

	assert_output(request, 0, INT(30));
	assert_output(request, 1, INT(32));
	assert_output(request, 2, INTS(4, 5));
	rota_request_free(request);
	finish_staged_job(&job);
}
END_TEST

START_TEST(copies_run_the_same_batches_and_skip_what_was_cancelled)
{
	struct test_job job = start_job(pair);
	struct rota_request *first = submit_held(job.model, INTS(HOLD)), *requests[5];

	await(panel->held == 2);
	for (int i = 0; i < 5; i++)
		requests[i] = submit_request(job.model, &INTS(i));
	rota_request_cancel(requests[2]);
	finish_failing(requests[2], ROTA_CANCELLED, "");
	panel->is_open = true;
	finish_with(first, INTS(2 * HOLD));
	for (int i = 0; i < 5; i++)
		if (i != 2)
			finish_with(requests[i], INTS(2 * i));
	require(meter_of(job.model, 0).rows == 5 && meter_of(job.model, 1).rows == 5);
	require(meter_of(job.model, 0).batches == meter_of(job.model, 1).batches);
	finish_staged_job(&job);
}
END_TEST

START_TEST(a_copy_that_fails_or_disagrees_holds_up_no_other)
{
	struct test_job job = start_job(pair);

	for (int round = 0; round < 20; round++) {
		finish_failing(submit_request(job.model, &INTS(UNLUCKY, 1)), ROTA_ABORTED, "CPU:1");
		finish_with(submit_request(job.model, &INTS(round)), INTS(2 * round));
		finish_failing(submit_request(job.model, &INTS(ODD_COUNT, 1)),
			       ROTA_INVALID_ARGUMENT,
			       "worker CPU:1 has all-reduce (sum) of int32[1]");
	}
	finish_staged_job(&job);
}
END_TEST

START_TEST(copies_must_all_be_in_a_branch_that_is_taken_or_none)
{
	struct test_job job = start_job(
		"inputs: [{name: x, " INT_VECTOR "}, {name: p, dtype: bool, shape: []}, "
		"{name: q, dtype: bool, shape: []}]\nnodes:\n"
		"  a: {if: p, else: x, then: {Stage: x, instance: i, " DOES(
			"sum") ", " INT_VECTOR "}, device: CPU:0}\n"
			       "  b: {if: q, else: x, then: {Stage: x, instance: i, " DOES(
				       "sum") ", " INT_VECTOR
					      "}, device: CPU:1}\noutputs: {y: {Add: [a, b]}}\n");
	const struct rota_tensor yes = SCALAR(ROTA_BOOL, uint8_t, 1),
				 no = SCALAR(ROTA_BOOL, uint8_t, 0);

	finish_with(submit_request(job.model, INPUTS(INTS(3), yes, yes)), INTS(12));
	finish_failing(submit_request(job.model, INPUTS(INTS(3), yes, no)), ROTA_INVALID_ARGUMENT,
		       "of a dead value");
	finish_with(submit_request(job.model, INPUTS(INTS(3), no, no)), INTS(6));
	finish_staged_job(&job);
}
END_TEST

START_TEST(a_copy_that_is_lost_in_a_batch_fails_it_and_is_replaced)
{
	struct test_job job = start_job(pair);
	struct rota_request *running = submit_held(job.model, INTS(HOLD));
	struct rota_request *waiting = submit_request(job.model, &INTS(1));

	await(panel->held == 2);
	kill_worker(&job, _i);
	panel->is_open = true;
	finish_failing(running, ROTA_UNAVAILABLE, "worker CPU:");
	finish_failing(waiting, ROTA_UNAVAILABLE, "worker CPU:");
	await_recovery(&job);
	finish_with(submit_request(job.model, &INTS(1, 2)), INTS(2, 4));
	finish_staged_job(&job);
}
END_TEST

START_TEST(overlapping_cliques_never_deadlock)
{
	struct test_job job = start_job(RING("CPU", ""));

	stir(&job, 48);
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;
	Suite *suite = suite_with_panel("shards", &tests);

	tcase_add_test(tests, copies_know_their_ranks_and_a_lone_stage_is_a_clique_of_one);
	tcase_add_test(tests, copies_run_the_same_batches_and_skip_what_was_cancelled);
	tcase_add_test(tests, a_copy_that_fails_or_disagrees_holds_up_no_other);
	tcase_add_test(tests, copies_must_all_be_in_a_branch_that_is_taken_or_none);
	tcase_add_loop_test(tests, a_copy_that_is_lost_in_a_batch_fails_it_and_is_replaced, 0, 2);
	tcase_add_test(tests, overlapping_cliques_never_deadlock);
	return suite;
}
