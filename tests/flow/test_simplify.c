/* What the compiler takes out of loops, and what it must leave because a result depends on it. */
#include "tests/flow/steps.h"
#include "tests/graph/fixtures.h"

/* clang-format off */

/* Beside the loop i, the variable s becomes @next in each iteration. It starts as 0. */
#define LOOP(next)					\
	INPUTS COUNTING("i", "n", ON(0))		\
	VARIABLE("i", "s", "i_zero", next, ON(0))	\
	ENTER("q", "p", "i", CONSTANT ON(0))
#define END OUTPUTS("y: s_exit")

/* f_0 and f_1 are s if p is false and true. s becomes @taken if that is live. */
#define BRANCH(taken)					\
	LOOP("m")					\
	NODE("f", "Switch", "s_body, q", "")		\
	NODE("f_0", "Identity", "f:0", "")		\
	NODE("f_1", "Identity", "f:1", "")		\
	NODE("m", "Merge", taken ", f_0", "")

static const struct {
	const char *text;
	const char *node;
	int pending;	    /* the edges that it awaits in the plan, or -1 if it is not there */
	int32_t results[2]; /* for n = 3, by p */
} cases[] = {
	/* A line of Identities leads back to its start, and to the right output of that. */
	{ LOOP("c") NODE("a", "Identity", "i_body", "") NODE("b", "Identity", "a", "")
	  NODE("c", "Add", "s_body, b", "") END,
	  "Identity", -1, { 3, 3 } },
	{ LOOP("i_more") END, "LoopCond", -1, { 3, 3 } },
	{ BRANCH("f_1") NODE("index", "Identity", "m:1", "")
	  VARIABLE("i", "t", "i_zero", "index", "") OUTPUTS("y: t_exit"),
	  "Identity", -1, { 1, 0 } },
	/* E7: a Send then has the Switch's dead output. */
	{ BRANCH("far") NUMBER("two", 2, "^f_1", ON(1)) NODE("far", "Add", "f_1, two", ON(1)) END,
	  "Const two", 0, { 0, 6 } },
	/* Outside loops it is paid for once. */
	{ LOOP("i_more") NODE("last", "Identity", "s_exit", "") OUTPUTS("y: last"),
	  "Identity last", 1, { 3, 3 } },
	/* E5: a control edge from the Switch itself would always be live. */
	{ BRANCH("seven") NUMBER("seven", 7, "^f_1", "") END,
	  "Identity f_1", 1, { 0, 7 } },
	/* E6: an Identity dies with its control input. */
	{ BRANCH("gated") NODE("gated", "Identity", "i_more, ^f_1", "") END,
	  "Identity gated", 2, { 0, 3 } },
	/* E9: straight from a dead Enter, the Merge would not wait for its other input. */
	{ LOOP("i_more") FORK("g", "n", "") ENTER("e", "g_1", "i", "")
	  NODE("kept", "Identity", "e", "")
	  ENTER("z", "g_0", "i", "") NODE("late", "Neg", "z, ^i_cond", "")
	  NODE("m", "Merge", "kept, late", "") NODE("x", "Exit", "m", "") OUTPUTS("y: x"),
	  "Identity kept", 1, { -3, 3 } },
	/* Straight from a NextIteration, this would be a back edge with no first value. */
	{ LOOP("i_more") NODE("kept", "Identity", "i_next", "") NODE("m", "Merge", "kept", "") END,
	  "Identity kept", 1, { 3, 3 } },
	/* E20: a Const needs no pivot if its consumers wait for that, and is never overwritten. */
	{ BRANCH("more") NUMBER("two", 2, "^f_1", "") NODE("more", "Add", "two, f_1", "") END,
	  "Const two", 0, { 0, 6 } },
	/* It does if one of them would otherwise run on the branch that is not taken. */
	{ BRANCH("more") NUMBER("two", 2, "^f_1", "") NODE("unused", "Add", "two, f_1", "")
	  NODE("more", "Add", "two, s_body", "") END,
	  "Const two", 1, { 0, 6 } },
	/* E8: or if one is a Merge, which does not wait for all its inputs. */
	{ BRANCH("either") NUMBER("two", 2, "^f_1", "")
	  NODE("either", "Merge", "two, f_1, ^two", "") END,
	  "Const two", 1, { 0, 2 } },
	/* Or if it has a second. */
	{ BRANCH("more") NUMBER("two", 2, "^s_body, ^f_1", "")
	  NODE("more", "Add", "two, s_body", "") END,
	  "Const two", 2, { 0, 6 } },
};

/* clang-format on */

START_TEST(only_needless_work_is_taken_out)
{
	const struct rota_plan *plan = plan_of(cases[_i].text);

	if (cases[_i].pending < 0)
		ck_assert_uint_eq(count_nodes(plan, cases[_i].node), 0);
	else
		ck_assert_uint_eq(find_node(plan, cases[_i].node).pending, cases[_i].pending);
}
END_TEST

START_TEST(results_are_unchanged)
{
	struct test_job job = start_job(cases[_i].text);

	for (int step = 0; step < 4; step++)
		ck_assert_int_eq(result_of(&job, 3, step % 2), cases[_i].results[step % 2]);
	finish_job(&job);
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;
	Suite *suite = suite_with_case("simplifying loops", &tests);

	tcase_add_loop_test(tests, only_needless_work_is_taken_out, 0, ROTA_COUNT(cases));
	tcase_add_loop_test(tests, results_are_unchanged, 0, ROTA_COUNT(cases));
	return suite;
}
