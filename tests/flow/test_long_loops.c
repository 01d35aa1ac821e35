/* Loops that run long: their memory, their end, and the values that they emit. */
#include <signal.h>
#include <stdlib.h>

#include "tests/flow/steps.h"

enum {
	BILLION = 1000000000
};

/* clang-format off */

#define EIGHT "1, 2, 3, 4, 5, 6, 7, 8"
#define THIRTY_TWO EIGHT ", " EIGHT ", " EIGHT ", " EIGHT

/* Each iteration makes a vector that is too large to be inline. Every 20,000th is reported. */
#define WORK(consumer)								\
	NODE("row", "Const", "^i_body", ", dtype: int32, value: [" THIRTY_TWO "]")	\
	NODE("made", "Add", "row, i_body", "")					\
	NODE("square", "Mul", "made, made", consumer)				\
	NODE("fourth", "Mul", "square, square", "")				\
	NUMBER("period", 20000, "^i_body", "")					\
	NODE("phase", "Mod", "i_body, period", "")				\
	NODE("due", "Less", "phase, i_one", "")					\
	NODE("sample", "Switch", "i_body, due", "")				\
	NODE("progress", "Emit", "sample:1", "")				\
	OUTPUTS("y: i_exit")

static const char *const endless[] = {
	INPUTS COUNTING("i", "n", ON(0)) WORK(ON(0)),
	/* Nothing comes back, so only credit holds the faster worker in step. */
	INPUTS COUNTING("i", "n", ON(0)) WORK(ON(1)),
};

/* In each of n iterations, i more on a second worker, unless p is false. */
static const char nested[] = INPUTS
	COUNTING("i", "n", ON(0))
	VARIABLE("i", "s", "i_zero", "join", ON(0))
	ENTER("q", "p", "i", CONSTANT)
	NODE("fork", "Switch", "s_body, q", "")
	NODE("taken", "Identity", "fork:1", ON(1))
	NUMBER("three", 3, "^taken", "")
	NODE("limit", "Mod", "i_body, three", ON(1))
	COUNTING("j", "limit", "")
	VARIABLE("j", "t", "taken", "add", "")
	NODE("add", "Add", "t_body, j_one", ON(0))
	NODE("join", "Merge", "fork:0, t_exit", ON(0))
	OUTPUTS("y: s_exit");

/* Emits 0 to i - 1 for each i below n, from iterations that could all run at once. */
#define TRIANGLE(keys)								\
	INPUTS COUNTING("i", "n", ON(0))					\
	COUNTING("j", "i_body", "")						\
	NODE("seen", "Emit", "j_body", keys)

static const char *const triangles[] = { TRIANGLE(ON(0)), TRIANGLE(ON(1)) };

/* The first worker's count shows how far the second, which is stopped, lets it run. */
static const char running_ahead[] = INPUTS
	COUNTING("i", "n", ON(0) AT_ONCE(5))
	NODE("seen", "Emit", "i_body", ON(0))
	NODE("far", "Neg", "i_body", ON(1));

/* The loop on CPU:0 cannot finish its first iteration until CPU:1 answers. */
static const char held_back[] = INPUTS
	NODE("answer", "Identity", "n", ON(1))
	NUMBER("limit", 100, "", ON(0))
	COUNTING("i", "limit", AT_ONCE(5))
	ENTER("late", "answer", "i", CONSTANT)
	NODE("now", "Equal", "i, target", ON(0))
	ENTER("target", "n", "i", CONSTANT)
	NODE("leave", "Switch", "i, now", ON(0))
	NODE("early", "Exit", "leave:1", "")
	NODE("seen", "Emit", "early", "");

/* clang-format on */

static long resident_kib(const struct test_job *job)
{
	long total = 0;

	for (unsigned seat = 0; seat < job->board->device_count; seat++)
		total += process_number(worker_pid(job, seat), "status", "VmRSS:");
	return total;
}

/* The first worker has nothing that it may run, and the request has nothing to read. */
static void assert_paused(const struct test_job *job, struct rota_request *request)
{
	struct rota_emission emission;
	struct rota_error err;

	await(strstr(process_file(worker_pid(job, 0), "status"), "State:\tS"));
	assert_fails(rota_request_next(request, 20 * ROTA_MS, &emission, &err),
		     ROTA_DEADLINE_EXCEEDED, "");
}

START_TEST(a_billion_iterations_run_in_constant_memory_until_cancelled)
{
	struct test_job job = start_job(endless[_i]);
	struct rota_request *request = submit_step(&job, BILLION, false);
	struct rota_error err;

	while (next_emitted(request) < 20000)
		continue;

	const long early_kib = resident_kib(&job);

	while (next_emitted(request) < 300000)
		continue;
	/* Four bytes for each iteration would be more. */
	ck_assert_int_lt(resident_kib(&job) - early_kib, 1024);
	ck_assert_int_eq(result_of(&job, 7, false), 7); /* it starves nobody */
	rota_request_cancel(request);
	assert_fails(rota_request_wait(request, PATIENCE_NS, &err), ROTA_CANCELLED, "");
	rota_request_free(request);
	finish_job(&job);
}
END_TEST

START_TEST(a_billion_iterations_stop_at_their_deadline)
{
	struct test_job job = start_job(endless[_i]);
	struct rota_request *request = prepare_step(&job, BILLION, false);
	struct rota_error err;

	rota_request_set_time_limit(request, 30 * ROTA_MS);
	assert_ok(rota_request_submit(request, &err));
	assert_fails(rota_request_wait(request, PATIENCE_NS, &err), ROTA_DEADLINE_EXCEEDED,
		     "deadline");
	ck_assert(rota_request_poll(request));
	rota_request_free(request);
	ck_assert_int_eq(result_of(&job, 7, false), 7);
	finish_job(&job);
}
END_TEST

START_TEST(fault14_nested_loops_over_two_slot_rings_finish_and_leave_nothing)
{
	static const int32_t trip_counts[] = { 0, 1, 2, 1000 };

	setenv("ROTA_RING_SLOTS", "2", 1);

	struct test_job job = start_job(nested);

	ck_assert_uint_eq(job.board->ring_slots, 2);
	for (size_t i = 0; i < ROTA_COUNT(trip_counts); i++) {
		int32_t expected = 0;

		for (int32_t outer = 0; outer < trip_counts[i]; outer++)
			expected += outer % 3;
		ck_assert_int_eq(result_of(&job, trip_counts[i], true), expected);
		ck_assert_int_eq(result_of(&job, trip_counts[i], false), 0);
		audit_buffers(&job);
	}
	stop_job(&job);
}
END_TEST

START_TEST(e13_no_more_than_parallel_iterations_are_unfinished)
{
	struct test_job job = start_job(held_back);

	stop_process(worker_pid(&job, 1));

	struct rota_request *within = submit_step(&job, 4, false);
	struct rota_request *beyond = submit_step(&job, 5, false);

	ck_assert_int_eq(next_emitted(within), 4);
	assert_paused(&job, beyond);
	kill(worker_pid(&job, 1), SIGCONT);
	ck_assert_int_eq(next_emitted(beyond), 5);
	finish_step(within);
	finish_step(beyond);
	finish_job(&job);
}
END_TEST

START_TEST(e13_a_worker_runs_no_further_ahead_of_one_that_it_sends_to)
{
	struct test_job job = start_job(running_ahead);

	stop_process(worker_pid(&job, 1));

	struct rota_request *request = submit_step(&job, 50, false);

	for (int32_t i = 0; i < 50; i++) {
		if (i == 5) {
			assert_paused(&job, request);
			kill(worker_pid(&job, 1), SIGCONT);
		}
		ck_assert_int_eq(next_emitted(request), i);
	}
	finish_step(request);
	finish_job(&job);
}
END_TEST

START_TEST(emitted_values_come_in_the_order_of_their_iterations)
{
	struct test_job job = start_job(triangles[_i]);
	struct rota_request *request = submit_step(&job, 60, false);

	ck_assert_str_eq(rota_model_signature(job.model)->streams[0].name, "seen");
	for (int32_t outer = 0; outer < 60; outer++)
		for (int32_t inner = 0; inner < outer; inner++)
			ck_assert_int_eq(next_emitted(request), inner);
	finish_step(request);
	finish_job(&job);
}
END_TEST

START_TEST(a_loop_pauses_while_its_values_go_unread)
{
	struct test_job job = start_job(triangles[_i]);
	struct rota_request *request = submit_step(&job, BILLION, false);

	ck_assert_int_eq(next_emitted(request), 0);
	for (unsigned seat = 0; seat < job.board->device_count; seat++)
		await(strstr(process_file(worker_pid(&job, seat), "status"), "State:\tS"));
	finish_step(submit_step(&job, 0, false)); /* only that step has paused */
	for (int32_t outer = 2; outer < 40; outer++)
		for (int32_t inner = 0; inner < outer; inner++)
			ck_assert_int_eq(next_emitted(request), inner);
	rota_request_free(request);
	finish_job(&job);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("long loops");
	TCase *tests = tcase_create("all");

	tcase_add_loop_test(tests, a_billion_iterations_run_in_constant_memory_until_cancelled, 0,
			    ROTA_COUNT(endless));
	tcase_add_loop_test(tests, a_billion_iterations_stop_at_their_deadline, 0,
			    ROTA_COUNT(endless));
	tcase_add_test(tests, fault14_nested_loops_over_two_slot_rings_finish_and_leave_nothing);
	tcase_add_test(tests, e13_no_more_than_parallel_iterations_are_unfinished);
	tcase_add_test(tests, e13_a_worker_runs_no_further_ahead_of_one_that_it_sends_to);
	tcase_add_loop_test(tests, emitted_values_come_in_the_order_of_their_iterations, 0,
			    ROTA_COUNT(triangles));
	tcase_add_loop_test(tests, a_loop_pauses_while_its_values_go_unread, 0,
			    ROTA_COUNT(triangles));
	suite_add_tcase(suite, tests);
	return suite;
}
