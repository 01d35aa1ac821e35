/* Which rows run together, in what order, and on which replica. */
#include "tests/stage/staging.h"
#include "tests/support/random.h"

#define DOUBLER(keys)                           \
	"inputs: [{name: x, " INT_VECTOR "}]\n" \
	"outputs: {y: {Stage: x, " keys DOES("double") ", " INT_VECTOR "}}\n"

static void assert_sizes(const int32_t *sizes, size_t count)
{
	ck_assert_int_eq(panel->logged, count);
	for (size_t i = 0; i < count; i++)
		ck_assert_int_eq(panel->sizes[i], sizes[i]);
}

#define ASSERT_SIZES(...)                        \
	assert_sizes((int32_t[]){ __VA_ARGS__ }, \
		     sizeof((int32_t[]){ __VA_ARGS__ }) / sizeof(int32_t))

static struct rota_request *
submit_urgent(struct rota_model *model, const struct rota_tensor *inputs, int priority, int limit_s)
{
	struct rota_request *request = prepare_request(model, inputs);

	rota_request_set_priority(request, priority);
	rota_request_set_time_limit(request, limit_s * ROTA_SECOND);
	assert_ok(rota_request_submit(request, &err));
	return request;
}

START_TEST(what_gathers_during_one_batch_is_the_next)
{
	struct test_job job =
		start_job(_i ? DOUBLER("batch: 4, stack: false, ") : DOUBLER("batch: 8, "));
	struct rota_request *first = submit_held(job.model, INTS(HOLD)), *requests[6];

	for (int i = 0; i < 6; i++)
		requests[i] = submit_urgent(job.model, &INTS(i, 7), 0, 100);
	panel->is_open = true;
	finish_with(first, INTS(2 * HOLD));
	for (int i = 0; i < 6; i++)
		finish_with(requests[i], INTS(2 * i, 14));
	ASSERT_SIZES(1, _i ? 4 : 8, _i ? 2 : 4);
	finish_staged_job(&job);
}
END_TEST

START_TEST(a_bad_row_fails_alone)
{
	struct test_job job =
		start_job(_i ? DOUBLER("batch: 4, stack: false, ") : DOUBLER("batch: 8, "));
	struct rota_request *requests[] = {
		submit_held(job.model, INTS(HOLD)),
		submit_request(job.model, &INTS(1)),
		submit_request(job.model, &INTS(UNLUCKY)),
		submit_request(job.model, &INTS(3)),
	};

	panel->is_open = true;
	finish_with(requests[0], INTS(2 * HOLD));
	finish_with(requests[1], INTS(2));
	finish_failing(requests[2], ROTA_INVALID_ARGUMENT, "unlucky");
	finish_with(requests[3], INTS(6));
	require(panel->sizes[1] == 3 && meter_of(job.model, 0).failures == 1);
	finish_staged_job(&job);
}
END_TEST

static struct rota_tensor matrix(int32_t *data, int64_t rows, int64_t columns)
{
	return (struct rota_tensor){ data,
				     (size_t)(rows * columns) * sizeof(*data),
				     { ROTA_INT32, 2, { rows, columns } } };
}

START_TEST(rows_of_any_shapes_each_get_their_own_answer)
{
	enum {
		COUNT = 300,
		MOST = 12 * 90
	};
	struct test_job job = start_job("inputs: [{name: x, dtype: int32, shape: [-1, -1]}]\n"
					"outputs: {y: {Stage: x, batch: 10, dtype: int32, "
					"shape: [-1, -1], " DOES("double") "}}\n");
	struct rota_request *first = submit_held(job.model, matrix(&(int32_t){ HOLD }, 1, 1));
	struct rota_request *requests[COUNT];
	struct rota_spec specs[COUNT];
	int32_t data[MOST];
	uint64_t seed = 7;

	for (int i = 0; i < COUNT; i++) {
		const struct rota_tensor x =
			matrix(data, random_below(&seed, 13), (int64_t)random_below(&seed, 4) * 30);

		for (int at = 0; at < MOST; at++)
			data[at] = i * MOST + at;
		specs[i] = x.spec;
		requests[i] = submit_request(job.model, &x);
	}
	panel->is_open = true;
	for (int i = 0; i < COUNT; i++) {
		for (int at = 0; at < MOST; at++)
			data[at] = 2 * (i * MOST + at);
		finish_with(requests[i], matrix(data, specs[i].dims[0], specs[i].dims[1]));
	}
	rota_request_free(first);
	require(meter_of(job.model, 0).batches < COUNT * 3 / 4);
	finish_staged_job(&job);
}
END_TEST

#define STRINGS(count, text) \
	((struct rota_tensor){ (char[]){ text }, sizeof(text) - 1, { ROTA_BYTES, 1, { count } } })

START_TEST(a_delay_waits_for_a_full_batch_and_strings_are_cut_up_again)
{
	struct test_job job = start_job(
		"inputs: [{name: x, dtype: bytes, shape: [-1]}]\noutputs: {y: {Stage: x, batch: 3, "
		"delay_us: 60000000, dtype: bytes, shape: [-1], " DOES("echo") "}}\n");
	struct rota_request *first = submit_request(job.model, &STRINGS(2, "\2\0\0\0hi\0\0\0\0"));

	await(meter_of(job.model, 0).held);
	finish_with(submit_request(job.model, &STRINGS(1, "\3\0\0\0you")),
		    STRINGS(1, "\3\0\0\0you"));
	finish_with(first, STRINGS(2, "\2\0\0\0hi\0\0\0\0"));
	require(meter_of(job.model, 0).batches == 1);
	finish_staged_job(&job);
}
END_TEST

START_TEST(a_delay_ends)
{
	struct test_job job = start_job(DOUBLER("batch: 8, delay_us: 3000, "));

	finish_with(submit_request(job.model, &INTS(4)), INTS(8));
	require(meter_of(job.model, 0).queue_ns >= 3000 * ROTA_US);
	finish_staged_job(&job);
}
END_TEST

START_TEST(rows_go_by_priority_then_deadline_then_age)
{
	static const struct {
		int priority, limit_s, place;
	} cases[] = { { 0, 0, 4 }, { 0, 200, 3 }, { 0, 0, 5 }, { 1, 0, 1 }, { 0, 100, 2 } };
	struct test_job job = start_job(DOUBLER(""));
	struct rota_request *first = submit_held(job.model, INTS(HOLD)), *requests[5];

	for (int i = 0; i < 5; i++)
		requests[i] = submit_urgent(job.model, &INTS(cases[i].place), cases[i].priority,
					    cases[i].limit_s);
	panel->is_open = true;
	for (int i = 0; i < 5; i++)
		finish_with(requests[i], INTS(2 * cases[i].place));
	for (int place = 1; place <= 5; place++)
		ck_assert_int_eq(panel->firsts[place], place);
	rota_request_free(first);
	finish_staged_job(&job);
}
END_TEST

/* No two can be stacked, and all wait until the last, which fills a batch by itself. */
START_TEST(a_row_finds_its_place_in_a_long_queue)
{
	enum {
		COUNT = 100
	};
	struct test_job job = start_job("inputs: [{name: x, dtype: int32, shape: [-1, -1]}]\n"
					"outputs: {y: {Stage: x, batch: 128, delay_us: 60000000, "
					"dtype: int32, shape: [-1, -1], " DOES("double") "}}\n");
	struct rota_request *requests[COUNT];
	int32_t data[128] = { 0 };
	uint64_t seed = 3;

	for (int i = 0; i < COUNT; i++) {
		const int lowliness = (int)random_below(&seed, 8);

		data[0] = lowliness * COUNT + i;
		requests[i] =
			submit_urgent(job.model, INPUTS(matrix(data, 1, i + 2)), -lowliness, 0);
		await(meter_of(job.model, 0).held == i + 1U);
	}

	struct rota_request *last = submit_urgent(job.model, INPUTS(matrix(data, 128, 1)), -8, 0);

	assert_ok(rota_request_wait(last, 0, &err));
	rota_request_free(last);
	for (int i = 0; i < COUNT; i++) {
		require(!i || panel->firsts[i - 1] < panel->firsts[i]);
		rota_request_free(requests[i]);
	}
	finish_staged_job(&job);
}
END_TEST

static const char decoder[] =
	"inputs: [{name: x, " INT_SCALAR "}, {name: n, " INT_SCALAR "}]\nnodes:\n"
	"  w:\n    init: {i: 0, sum: 0}\n    while: {Less: [i, n]}\n"
	"    next:\n      i: {Add: [i, 1]}\n"
	"      sum: {Stage: [x, sum], batch: 8, stack: false, " DOES(
		"total") ", " INT_SCALAR "}\n"
			 "outputs: {sum: w.sum}\n";

START_TEST(the_iterations_of_different_requests_run_together)
{
	struct test_job job = start_job(decoder);
	struct rota_request *requests[4] = { submit_request(job.model, INPUTS(INT(HOLD), INT(1))) };

	await(panel->held);
	for (int i = 1; i < 4; i++)
		requests[i] = submit_request(job.model, INPUTS(INT(i), INT(2 * i)));
	panel->is_open = true;
	finish_with(requests[0], INT(HOLD));
	for (int i = 1; i < 4; i++)
		finish_with(requests[i], INT(i * i * (2 * i + 1)));
	ASSERT_SIZES(1, 3, 3, 2, 2, 1, 1);
	finish_staged_job(&job);
}
END_TEST

START_TEST(endless_loops_of_high_priority_starve_nobody)
{
	struct test_job job = start_job(decoder);
	struct rota_request *endless[9];

	for (int i = 0; i < 9; i++)
		endless[i] = submit_urgent(job.model, INPUTS(INT(0), INT(INT32_MAX)), 1, 0);
	await(panel->states == 9);
	finish_with(submit_request(job.model, INPUTS(INT(1), INT(3))), INT(6));
	for (int i = 0; i < 9; i++)
		rota_request_free(endless[i]);
	finish_staged_job(&job);
}
END_TEST

static const char rival[] = "name: rival\n" DOUBLER("");

START_TEST(a_batch_that_is_not_full_keeps_its_deadline)
{
	struct test_job job = start_job_with(TEXTS(rival, DOUBLER("batch: 8, ")), OPTIONS());
	struct rota_request *first = submit_held(job.model, INTS(HOLD)), *requests[20];

	for (int i = 0; i < 20; i++)
		requests[i] = submit_urgent(job.model, &INTS(i), 0, 200);

	struct rota_request *soonest = submit_urgent(model_of(&job, "g"), &INTS(77), 0, 100);
	struct rota_request *latest = submit_urgent(model_of(&job, "g"), &INTS(78), 0, 300);

	panel->is_open = true;
	finish_with(soonest, INTS(154));
	finish_with(latest, INTS(156));
	for (int i = 0; i < 20; i++)
		finish_with(requests[i], INTS(2 * i));
	require(panel->firsts[1] == 77 && panel->sizes[1] == 2);
	rota_request_free(first);
	finish_staged_job(&job);
}
END_TEST

START_TEST(a_loop_and_another_stage_s_backlog_both_go_on)
{
	enum {
		BACKLOG = 100,
		ITERATIONS = 40,
		MARK = 1000
	};
	struct test_job job = start_job_with(TEXTS(rival, decoder), OPTIONS());
	struct rota_request *first = submit_held(job.model, INTS(HOLD)), *requests[BACKLOG];
	int last = 0;

	for (int i = 0; i < BACKLOG; i++)
		requests[i] = submit_request(job.model, &INTS(i));

	struct rota_request *loop =
		submit_urgent(model_of(&job, "g"), INPUTS(INT(MARK), INT(ITERATIONS)), _i, 0);

	panel->is_open = true;
	finish_with(loop, INT(MARK * ITERATIONS * (ITERATIONS + 1) / 2));
	for (int i = 0; i < BACKLOG; i++)
		finish_with(requests[i], INTS(2 * i));
	for (int at = 0; at < panel->logged; at++)
		last = panel->firsts[at] == MARK ? at : last;
	ck_assert_int_gt(last, ITERATIONS);
	ck_assert_int_lt(last, ITERATIONS + BACKLOG / 2);
	rota_request_free(first);
	finish_staged_job(&job);
}
END_TEST

static const char replicated[] =
	"inputs: [{name: x, " INT_SCALAR "}]\nnodes:\n"
	"  first: {Stage: x, device: CPU:0, " DOES(
		"echo") ", " INT_SCALAR "}\n"
			"  where: {Stage: first, replicas: [CPU:1, CPU:2], " DOES(
				"pid") ", " INT_SCALAR "}\n"
				       "outputs: {pid: {Sub: [where, 1]}}\n";

static pid_t pid_from(struct rota_request *request)
{
	assert_ok(rota_request_wait(request, 0, &err));

	const pid_t pid = *(const int32_t *)rota_request_output(request, 0)->data + 1;

	rota_request_free(request);
	return pid;
}

START_TEST(a_busy_replica_is_passed_over_by_every_client)
{
	struct test_job job = start_job(replicated), other = attach_to(&job);
	struct rota_request *held = submit_held(job.model, INT(HOLD));
	const pid_t idle = pid_from(submit_request(job.model, &INT(0)));

	for (int i = 0; i < 4; i++)
		require(pid_from(submit_request((i % 2 ? job : other).model, &INT(0))) == idle);
	panel->is_open = true;
	require(pid_from(held) + idle == worker_pid(&job, 1) + worker_pid(&job, 2));
	require(panel->stages == 3 && meter_of(job.model, 0).rows == 6);
	require(meter_of(job.model, 1).rows + meter_of(job.model, 2).rows == 6);
	require(!strcmp(meter_of(job.model, 2).device, "CPU:2"));
	rota_client_close(other.client);
	finish_staged_job(&job);
}
END_TEST

START_TEST(a_graph_is_ready_while_one_replica_is)
{
	struct test_job job =
		start_job_with(TEXTS(replicated), OPTIONS(.max_restarts = ROTA_NO_RESTARTS));

	kill_worker(&job, 1 + _i);
	assert_ok(rota_model_check_ready(job.model, &err));
	for (int i = 0; i < 3; i++)
		require(pid_from(submit_request(job.model, &INT(0))) == worker_pid(&job, 2 - _i));
	kill_worker(&job, 2 - _i);
	assert_fails(rota_model_check_ready(job.model, &err), ROTA_UNAVAILABLE, "worker CPU:");
	stop_job(&job);
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;
	Suite *suite = suite_with_panel("batches", &tests);

	tcase_add_loop_test(tests, what_gathers_during_one_batch_is_the_next, 0, 2);
	tcase_add_loop_test(tests, a_bad_row_fails_alone, 0, 2);
	tcase_add_test(tests, rows_of_any_shapes_each_get_their_own_answer);
	tcase_add_test(tests, a_delay_waits_for_a_full_batch_and_strings_are_cut_up_again);
	tcase_add_test(tests, a_delay_ends);
	tcase_add_test(tests, rows_go_by_priority_then_deadline_then_age);
	tcase_add_test(tests, a_row_finds_its_place_in_a_long_queue);
	tcase_add_test(tests, the_iterations_of_different_requests_run_together);
	tcase_add_test(tests, endless_loops_of_high_priority_starve_nobody);
	tcase_add_test(tests, a_busy_replica_is_passed_over_by_every_client);
	tcase_add_loop_test(tests, a_graph_is_ready_while_one_replica_is, 0, 2);
	tcase_add_test(tests, a_batch_that_is_not_full_keeps_its_deadline);
	tcase_add_loop_test(tests, a_loop_and_another_stage_s_backlog_both_go_on, 0, 2);
	return suite;
}
