/* Dead values, frames and iterations, at run time. */
#include "tests/flow/steps.h"

/* The graph's first output for the inputs n and p, or else part of its error. */
struct expectation {
	int32_t n;
	bool p;
	int32_t result;
	const char *error;
};

#define CHECK(text, ...)                                                \
	check(INPUTS text, (const struct expectation[]){ __VA_ARGS__ }, \
	      ROTA_COUNT(((const struct expectation[]){ __VA_ARGS__ })))
#define GIVES(n, p, result)        \
	{                          \
		n, p, result, NULL \
	}
#define FAILS(n, p, error)     \
	{                      \
		n, p, 0, error \
	}
#define DEAD "output 'y' is dead"
#define NEVER "the step can never finish: "

/* Each step runs twice, so the second finds whatever the first left behind. */
static void check(const char *text, const struct expectation *steps, size_t count)
{
	struct test_job job = start_job(text);

	for (size_t i = 0; i < 2 * count; i++) {
		const struct expectation *step = &steps[i % count];

		if (step->error)
			assert_step_fails(&job, step->n, step->p, step->error);
		else
			ck_assert_int_eq(result_of(&job, step->n, step->p), step->result);
	}
	finish_job(&job);
}

/* clang-format off */

/* The sum of the numbers below n, added on @adder. */
#define SUM(keys, adder)							\
	COUNTING("i", "n", ON(0) keys)						\
	VARIABLE("i", "s", "i_zero", "add", ON(0) keys)				\
	NODE("add", "Add", "s_body, i_body", adder)

START_TEST(e1_every_run_and_iteration_gets_fresh_counts)
{
	CHECK(SUM("", ON(0)) OUTPUTS("y: s_exit"),
	      GIVES(5, false, 10), GIVES(0, false, 0), GIVES(100, false, 4950), GIVES(1, false, 0));
}
END_TEST

START_TEST(e2_a_node_that_is_never_readied_is_no_error)
{
	/* After the first iteration it has only one of its inputs. */
	CHECK(SUM("", ON(0))
	      NODE("once", "Add", "i_enter, i_body", "")
	      OUTPUTS("y: s_exit"),
	      GIVES(4, false, 6));
}
END_TEST

START_TEST(e5_a_switch_has_one_live_output)
{
	CHECK(FORK("f", "n", "") OUTPUTS("y: f_1"), GIVES(7, true, 7), FAILS(7, false, DEAD));
	CHECK(FORK("f", "n", "") OUTPUTS("y: f_0"), GIVES(7, false, 7), FAILS(7, true, DEAD));
}
END_TEST

START_TEST(e5_the_control_edges_of_a_switch_stay_live_even_beside_a_dead_output)
{
	CHECK(NODE("f", "Switch", "n, p", ON(0))
	      NODE("unused", "Neg", "f:0", ON(1))
	      NUMBER("near", 1, "^f", ON(0))
	      NODE("far", "Identity", "near, ^f", ON(1))
	      OUTPUTS("y: far"),
	      GIVES(0, true, 1), GIVES(0, false, 1));
}
END_TEST

START_TEST(e6_a_dead_input_skips_the_kernel_and_kills_every_edge)
{
	CHECK(FORK("f", "n", "")
	      NODE("a", "Mod", "n, n, ^f_1", "")
	      NUMBER("b", 5, "^a", "")
	      NODE("m", "Merge", "b, f_0", "")
	      OUTPUTS("y: m"),
	      GIVES(3, true, 5), GIVES(0, false, 0), FAILS(0, true, "Mod 'a'"));
}
END_TEST

START_TEST(e6_a_control_trigger_is_always_live)
{
	CHECK(FORK("f", "n", ON(0))
	      NODE("t", "ControlTrigger", "^f_0, ^f_1", ON(1))
	      NUMBER("c", 5, "^t", ON(2))
	      OUTPUTS("y: c"),
	      GIVES(0, true, 5), GIVES(0, false, 5));
}
END_TEST

START_TEST(e7_deadness_crosses_workers_on_data_and_control_edges)
{
	CHECK(FORK("f", "n", ON(0))
	      NODE("a", "Neg", "f_1", ON(1))
	      NUMBER("b", 9, "^f_0", ON(2))
	      NODE("m", "Merge", "a, b", ON(3))
	      OUTPUTS("y: m"),
	      GIVES(4, true, -4), GIVES(4, false, 9));
}
END_TEST

START_TEST(e8_a_merge_yields_the_index_of_its_live_input)
{
	CHECK(FORK("f", "n", ON(0))
	      NODE("m", "Merge", "f_1, ^f_0, f_1, f_1, f_1, ^f_1, f_0", "")
	      NODE("index", "Neg", "m:1", ON(1))
	      OUTPUTS("y: index"),
	      GIVES(8, false, -4), GIVES(8, true, 0));
}
END_TEST

START_TEST(e8_a_merge_awaits_its_control_inputs_then_takes_the_lowest_live_index)
{
	CHECK(NODE("a", "Neg", "n", ON(1))
	      NODE("b", "Identity", "n", ON(0))
	      NODE("m", "Merge", "a, b, ^a", ON(0))
	      OUTPUTS("y: m"),
	      GIVES(8, false, -8));
}
END_TEST

START_TEST(e8_a_merge_of_only_dead_inputs_is_dead)
{
	CHECK(FORK("f", "n", "") NODE("m", "Merge", "f_1, f_1", "") OUTPUTS("y: m:1"),
	      GIVES(8, true, 0), FAILS(8, false, DEAD));
}
END_TEST

#define SUM_IF_P(adder)								\
	FORK("f", "n", ON(0))							\
	COUNTING("i", "f_1", "")						\
	VARIABLE("i", "s", "i_zero", "add", "")					\
	NODE("add", "Add", "s_body, i_body", adder)				\
	NODE("m", "Merge", "f_0, s_exit", "")

START_TEST(e9_a_loop_on_an_untaken_branch_ends)
{
	CHECK(SUM_IF_P(ON(0)) OUTPUTS("y: m"), GIVES(6, true, 15), GIVES(6, false, 6));
	CHECK(SUM_IF_P(ON(1)) OUTPUTS("y: m"), GIVES(6, true, 15), GIVES(6, false, 6));
}
END_TEST

START_TEST(e10_each_outer_iteration_has_its_own_inner_instance)
{
	/* The inner loops do not wait for each other, and their messages differ only by instance. */
	CHECK(COUNTING("i", "n", ON(0))
	      COUNTING("j", "i_body", "")
	      VARIABLE("j", "t", "i_body", "inner", "")
	      NODE("inner", "Add", "t_body, j_body", ON(1))
	      VARIABLE("i", "s", "i_zero", "outer", ON(0))
	      NODE("outer", "Add", "s_body, t_exit", "")
	      OUTPUTS("y: s_exit"),
	      GIVES(30, false, 4495));
}
END_TEST

START_TEST(e11_an_ordinary_enter_feeds_only_the_first_iteration)
{
	struct test_job job = start_job(INPUTS COUNTING("i", "n", "")
					ENTER("e", "n", "i", "")
					NODE("seen", "Emit", "e", ""));
	struct rota_request *request = submit_step(&job, 30, false);

	ck_assert_int_eq(next_emitted(request), 30);
	finish_step(request);
	finish_job(&job);
}
END_TEST

START_TEST(e11_a_constant_enter_feeds_every_iteration_even_late_or_dead)
{
	/* It comes from another worker's loop, so the counter here is a whole window ahead. */
	CHECK(COUNTING("slow", "n", ON(1))
	      FORK("f", "slow_exit", "")
	      COUNTING("i", "n", ON(0))
	      ENTER("late", "f_1", "i", CONSTANT)
	      ENTER("other", "f_0", "i", CONSTANT)
	      NODE("minus", "Neg", "other", ON(0))
	      NODE("either", "Merge", "late, minus", ON(0))
	      VARIABLE("i", "s", "i_zero", "add", ON(0))
	      NODE("add", "Add", "s_body, either", "")
	      OUTPUTS("y: s_exit"),
	      GIVES(1000, true, 1000000), GIVES(1000, false, -1000000));
}
END_TEST

/* The variable s goes on only while p is true; the counter goes on regardless. */
#define BREAKING(keys)								\
	COUNTING("i", "n", ON(0))						\
	ENTER("q", "p", "i", CONSTANT)						\
	VARIABLE("i", "s", "n", "stop:1", ON(0))				\
	NODE("copy", "Identity", "s_body", keys)				\
	NODE("stop", "Switch", "copy, q", "")

START_TEST(e12_a_dead_next_iteration_propagates_nothing)
{
	/* A dead value would reach the Exit, and make the output dead. */
	CHECK(BREAKING("") OUTPUTS("y: i_exit"), GIVES(5, true, 5), GIVES(5, false, 5));
	CHECK(BREAKING("") OUTPUTS("y: s_exit"), GIVES(5, true, 5),
	      FAILS(5, false, "output 'y': " NEVER));
}
END_TEST

START_TEST(e13_any_window_gives_the_same_result)
{
	CHECK(SUM(AT_ONCE(1), ON(1)) OUTPUTS("y: s_exit"), GIVES(100, false, 4950));
	CHECK(SUM(AT_ONCE(2), ON(1)) OUTPUTS("y: s_exit"), GIVES(100, false, 4950));
	CHECK(SUM(AT_ONCE(4096), ON(1)) OUTPUTS("y: s_exit"), GIVES(5000, false, 12497500));
}
END_TEST

START_TEST(e14_a_loop_ends_only_after_its_last_enter_and_its_inner_loops)
{
	/* Nothing that the Exits need waits for the late Enter, or for the inner loop. */
	struct test_job job = start_job(INPUTS COUNTING("slow", "n", ON(1))
					NUMBER("two", 2, "", ON(0))
					COUNTING("i", "two", "")
					ENTER("late", "slow_exit", "i", CONSTANT)
					NODE("limit", "Add", "i_body, late", "")
					COUNTING("j", "limit", "")
					NODE("seen", "Emit", "j_exit", "")
					OUTPUTS("y: i_exit"));
	struct rota_request *request = submit_step(&job, 2000, false);

	ck_assert_int_eq(next_emitted(request), 2000);
	ck_assert_int_eq(next_emitted(request), 2001);
	finish_step(request);
	finish_job(&job);
}
END_TEST

/* An Exit that is live in the iteration numbered 2, and dead in the others. */
#define LEAVING_EARLY								\
	COUNTING("i", "n", "")							\
	NUMBER("two", 2, "^i", "")						\
	NODE("now", "Equal", "i, two", "")					\
	NODE("leave", "Switch", "i, now", "")					\
	NODE("early", "Exit", "leave:1", "")

START_TEST(e15_a_dead_exit_counts_only_if_the_loop_ends_without_a_live_one)
{
	CHECK(LEAVING_EARLY OUTPUTS("y: early"),
	      GIVES(2, false, 2), GIVES(40, false, 2), FAILS(1, false, DEAD));
}
END_TEST

START_TEST(e15_a_live_exit_does_not_wait_for_the_loop)
{
	struct test_job job = start_job(INPUTS LEAVING_EARLY NODE("seen", "Emit", "early", ""));
	struct rota_request *request = submit_step(&job, INT32_MAX, false);

	ck_assert_int_eq(next_emitted(request), 2);
	ck_assert(!rota_request_poll(request));
	rota_request_free(request);
	finish_job(&job);
}
END_TEST

START_TEST(e15_an_exit_that_is_live_twice_is_an_error)
{
	CHECK(COUNTING("i", "n", "") NODE("each", "Exit", "i_body", "") OUTPUTS("y: each"),
	      GIVES(1, false, 0),
	      FAILS(2, false, "g.yaml:15: Exit 'each' on CPU:0: it is live in two iterations"));
}
END_TEST

START_TEST(e18_a_worker_with_no_variable_of_its_own_follows_the_loop)
{
	/* CPU:1 has only a constant Enter and an Emit, which no edge ties to the iterations. */
	struct test_job job = start_job(INPUTS COUNTING("i", "n", ON(0))
					ENTER("e", "n", "i", CONSTANT)
					NODE("seen", "Emit", "e", ON(1)));
	struct rota_request *request = submit_step(&job, 3, false);

	for (int i = 0; i <= 3; i++)
		ck_assert_int_eq(next_emitted(request), 3);
	finish_step(request);
	finish_job(&job);
}
END_TEST

START_TEST(e20_a_constant_is_never_overwritten_and_obeys_deadness)
{
	CHECK(FORK("f", "n", "")
	      NUMBER("c", 7, "^f_1", "")
	      COUNTING("i", "f_1", "")
	      VARIABLE("i", "v", "c", "minus", "")
	      NODE("minus", "Neg", "v_body", "")
	      OUTPUTS("y: v_exit, z: c"),
	      GIVES(3, true, -7), GIVES(0, true, 7), FAILS(3, false, "is dead"));
}
END_TEST

START_TEST(e21_an_error_in_one_iteration_ends_the_step_everywhere_and_no_other)
{
	CHECK(SUM("", ON(1))
	      NUMBER("fifty", 50, "^i_body", ON(2))
	      NODE("gap", "Sub", "i_body, fifty", ON(2))
	      NODE("bad", "Mod", "fifty, gap", ON(2))
	      OUTPUTS("y: s_exit"),
	      FAILS(INT32_MAX, false, "g.yaml:24: Mod 'bad' on CPU:2: "), GIVES(50, false, 1225));
}
END_TEST

START_TEST(a_loop_across_workers_that_drops_a_variable_is_an_error_not_a_hang)
{
	CHECK(BREAKING(ON(1)) OUTPUTS("y: i_exit"), GIVES(5, true, 5),
	      FAILS(5, false, NEVER "loop 'i' spans workers"));
}
END_TEST

START_TEST(a_variable_that_outlives_its_loop_cond_is_an_error_not_a_hang)
{
	CHECK(COUNTING("i", "n", ON(0))
	      VARIABLE("i", "s", "n", "minus", ON(1))
	      NODE("minus", "Neg", "s", "")
	      OUTPUTS("y: i_exit"),
	      FAILS(5, false, NEVER "loop 'i' spans workers"));
}
END_TEST

START_TEST(an_exit_that_another_worker_awaits_in_vain_is_an_error_not_a_hang)
{
	CHECK(BREAKING("")
	      NODE("there", "Neg", "s_exit", ON(1))
	      NODE("back", "Neg", "there", ON(0))
	      OUTPUTS("y: back"),
	      GIVES(5, true, 5), FAILS(5, false, NEVER "loop 'i' ended without running Exit 's_exit'"));
}
END_TEST

/* After the first outer iteration, the inner loop misses one of its Enters. */
#define MISSING_ENTER								\
	COUNTING("i", "n", ON(0))						\
	COUNTING("j", "i_body", "")						\
	ENTER("once", "i_enter", "j", CONSTANT)

START_TEST(an_inner_loop_that_misses_an_enter_is_an_error_not_a_hang)
{
	CHECK(MISSING_ENTER OUTPUTS("y: i_exit"), GIVES(0, false, 0), FAILS(50, false, NEVER));
	CHECK(MISSING_ENTER
	      NODE("there", "Neg", "i_exit", ON(1))
	      NODE("back", "Neg", "there", ON(0))
	      OUTPUTS("y: back"),
	      GIVES(0, false, 0), FAILS(50, false, NEVER "inside loop 'i'"));
	/* Later iterations' Emits wait for the one that is stuck. */
	CHECK(MISSING_ENTER NODE("seen", "Emit", "i_body", "") OUTPUTS("y: i_exit"),
	      FAILS(50, false, NEVER "inside loop 'i'"));
}
END_TEST

START_TEST(a_worker_that_is_stuck_does_not_leave_those_that_it_leads_waiting)
{
	/* CPU:0 awaits no message and owes no output. */
	CHECK(COUNTING("outer", "n", ON(0))
	      NODE("far", "Neg", "outer_body", ON(1))
	      NUMBER("two", 2, "^outer_body", ON(0))
	      COUNTING("i", "two", "")
	      COUNTING("j", "i_body", "")
	      ENTER("once", "i_enter", "j", CONSTANT)
	      NODE("echo", "Identity", "n", ON(1))
	      OUTPUTS("y: echo"),
	      GIVES(0, false, 0), FAILS(5, false, NEVER "inside loop 'i'"),
	      FAILS(50, false, NEVER "inside loop 'i'"));
}
END_TEST

#define REDUCED(a, b)								\
	NODE("r0", "AllReduce", a, ", instance: r" ON(0))			\
	NODE("r1", "AllReduce", b, ", instance: r" ON(1))

START_TEST(an_all_reduce_runs_in_every_iteration_and_not_on_an_untaken_branch)
{
	CHECK(FORK("f", "n", ON(0))
	      COUNTING("i", "f_1", "")
	      VARIABLE("i", "s", "i_zero", "r1", "")
	      REDUCED("s_body", "i_body")
	      NODE("m", "Merge", "f_0, s_exit", "")
	      OUTPUTS("y: m"),
	      GIVES(100, true, 4950), GIVES(100, false, 100), GIVES(0, true, 0));
}
END_TEST

START_TEST(an_all_reduce_that_is_dead_on_only_some_workers_is_an_error)
{
	CHECK(FORK("f", "n", ON(0)) REDUCED("f_1", "n") OUTPUTS("y: r1"),
	      GIVES(4, true, 8), FAILS(4, false, "a dead value"));
}
END_TEST

/* clang-format on */

Suite *test_suite(void)
{
	Suite *suite = suite_create("control flow");
	TCase *tests = tcase_create("all");

	tcase_add_test(tests, e1_every_run_and_iteration_gets_fresh_counts);
	tcase_add_test(tests, e2_a_node_that_is_never_readied_is_no_error);
	tcase_add_test(tests, e5_a_switch_has_one_live_output);
	tcase_add_test(tests, e5_the_control_edges_of_a_switch_stay_live_even_beside_a_dead_output);
	tcase_add_test(tests, e6_a_dead_input_skips_the_kernel_and_kills_every_edge);
	tcase_add_test(tests, e6_a_control_trigger_is_always_live);
	tcase_add_test(tests, e7_deadness_crosses_workers_on_data_and_control_edges);
	tcase_add_test(tests, e8_a_merge_yields_the_index_of_its_live_input);
	tcase_add_test(tests,
		       e8_a_merge_awaits_its_control_inputs_then_takes_the_lowest_live_index);
	tcase_add_test(tests, e8_a_merge_of_only_dead_inputs_is_dead);
	tcase_add_test(tests, e9_a_loop_on_an_untaken_branch_ends);
	tcase_add_test(tests, e10_each_outer_iteration_has_its_own_inner_instance);
	tcase_add_test(tests, e11_an_ordinary_enter_feeds_only_the_first_iteration);
	tcase_add_test(tests, e11_a_constant_enter_feeds_every_iteration_even_late_or_dead);
	tcase_add_test(tests, e12_a_dead_next_iteration_propagates_nothing);
	tcase_add_test(tests, e13_any_window_gives_the_same_result);
	tcase_add_test(tests, e14_a_loop_ends_only_after_its_last_enter_and_its_inner_loops);
	tcase_add_test(tests, e15_a_dead_exit_counts_only_if_the_loop_ends_without_a_live_one);
	tcase_add_test(tests, e15_a_live_exit_does_not_wait_for_the_loop);
	tcase_add_test(tests, e15_an_exit_that_is_live_twice_is_an_error);
	tcase_add_test(tests, e18_a_worker_with_no_variable_of_its_own_follows_the_loop);
	tcase_add_test(tests, e20_a_constant_is_never_overwritten_and_obeys_deadness);
	tcase_add_test(tests, e21_an_error_in_one_iteration_ends_the_step_everywhere_and_no_other);
	tcase_add_test(tests, a_loop_across_workers_that_drops_a_variable_is_an_error_not_a_hang);
	tcase_add_test(tests, a_variable_that_outlives_its_loop_cond_is_an_error_not_a_hang);
	tcase_add_test(tests, an_exit_that_another_worker_awaits_in_vain_is_an_error_not_a_hang);
	tcase_add_test(tests, an_inner_loop_that_misses_an_enter_is_an_error_not_a_hang);
	tcase_add_test(tests, a_worker_that_is_stuck_does_not_leave_those_that_it_leads_waiting);
	tcase_add_test(tests, an_all_reduce_runs_in_every_iteration_and_not_on_an_untaken_branch);
	tcase_add_test(tests, an_all_reduce_that_is_dead_on_only_some_workers_is_an_error);
	suite_add_tcase(suite, tests);
	return suite;
}
