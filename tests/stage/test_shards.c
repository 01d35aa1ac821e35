/* Stages with copies on several workers. */
#include "tests/stage/ring.h"

#define SUMS DOES("sum") ", " INT_VECTOR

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

START_TEST(many_copies_all_name_the_one_that_has_left)
{
	struct test_job job =
		start_job("inputs: [{name: x, " INT_VECTOR "}]\nnodes:\n"
			  "  s: {Stage: x, " SUMS ", devices:\n"
			  "    [CPU:0, CPU:1, CPU:2, CPU:3, CPU:4, CPU:5, CPU:6, CPU:7, CPU:8]}\n"
			  "outputs: {y: s@8}\n");
	static int32_t data[LONGEST];

	for (int round = 1; round <= 3; round++) {
		const struct rota_tensor x = multiples(data, round * LONGEST / 3, 1);

		finish_failing(submit_request(job.model, &INTS(UNLUCKY)), ROTA_ABORTED, "CPU:1");

		struct rota_request *request = submit_request(job.model, &x);

		finish_with(request, multiples(data, round * LONGEST / 3, 9));
	}
	require(panel->wrongly_blamed == 0);
	finish_staged_job(&job);
}
END_TEST

START_TEST(loops_of_copies_outlast_cancellations_and_clients)
{
	struct test_job job = start_job(
		"inputs: [{name: x, " INT_VECTOR "}, {name: n, " INT_SCALAR "}]\nnodes:\n"
		"  w:\n"
		"    devices: [CPU:0, CPU:1]\n"
		"    init: {i: 0, a: x}\n"
		"    while: {Less: [i, n]}\n"
		"    nodes:\n"
		"      free: {Stage: x, batch: 3, stack: false, " SUMS "}\n"
		"      tied: {Stage: a, batch: 8, " SUMS "}\n"
		"    next: {i: {Add: [i, 1]}, a: {Sub: [{Add: [tied, free]}, {AllReduce: a}]}}\n"
		"outputs: {y: w.a@1}\n");
	uint64_t seed = 5;

	for (int round = 0; round < 10; round++) {
		struct test_job other = attach_to(&job);
		struct rota_request *requests[IN_FLIGHT];

		for (int i = 0; i < IN_FLIGHT; i++)
			requests[i] = submit_request(job.model, INPUTS(INTS(i, 1), INT(1 + 3 * i)));
		submit_request(other.model, INPUTS(INTS(1), INT(INT32_MAX)));
		for (int i = 0; i < IN_FLIGHT; i++) {
			if (random_below(&seed, 3) == 0)
				rota_request_free(requests[i]);
			else
				finish_with(requests[i], INTS(2 * i, 2));
		}
		rota_client_close(other.client);
	}
	finish_staged_job(&job);
}
END_TEST

#define PAIR_ON(name, devices)                                  \
	"name: " name "\ninputs: [{name: x, " INT_VECTOR "}]\n" \
	"nodes: {s: {Stage: x, devices: [" devices "], " SUMS "}}\noutputs: {y: s@0}\n"

START_TEST(a_sequencer_that_has_no_copy_is_lost_in_a_batch)
{
	struct test_job job =
		start_job_with(TEXTS(PAIR_ON("far", "CPU:0, CPU:1"), PAIR_ON("b", "CPU:1, CPU:2"),
				     PAIR_ON("c", "CPU:2, CPU:3"), PAIR_ON("d", "CPU:3, CPU:2")),
			       OPTIONS());
	struct rota_request *running = submit_held(job.model, INTS(HOLD));
	struct rota_request *waiting = submit_request(job.model, &INTS(1));

	require(job.board->workers[0].sequencer == 2);
	kill_worker(&job, 2);
	finish_failing(running, ROTA_UNAVAILABLE, "worker CPU:2");
	finish_failing(waiting, ROTA_UNAVAILABLE, "worker CPU:2");
	await_recovery(&job);
	waiting = submit_request(job.model, &INTS(1, 2));
	panel->is_open = true;
	finish_with(waiting, INTS(2, 4));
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
	tcase_add_test(tests, many_copies_all_name_the_one_that_has_left);
	tcase_add_test(tests, loops_of_copies_outlast_cancellations_and_clients);
	tcase_add_test(tests, a_sequencer_that_has_no_copy_is_lost_in_a_batch);
	return suite;
}
