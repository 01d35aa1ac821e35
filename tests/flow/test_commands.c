/* Loops in rota plan and rota run, as a user sees them. */
#include "tests/command/example.h"
#include "tests/flow/graphs.h"

#define COUNTDOWN(command) \
	"\"$ROTA_PROGRAM\" " command " \"$ROTA_SOURCE/docs/examples/countdown.yaml\" "
#define PIPED(command, text) "printf '%s' '" text "' | \"$ROTA_PROGRAM\" " command " /dev/stdin "
#define NESTED INPUTS COUNTING("i", "n", "") COUNTING("j", "i_body", AT_ONCE(1))

static const struct example examples[] = {
	{ COUNTDOWN("plan"),
	  0,
	  { "  stream  tick  int32[]\n",
	    "  Loop down: 10 iterations at once; from CPU:1; to CPU:1\n",
	    "  CPU:1 -> CPU:0  fewer  int32[]  in loop down\n" } },
	{ PIPED("plan", NESTED),
	  0,
	  { "  Loop j in i: 1 iteration at once\n", "  constant into j  -> ", " (false)" } },
	{ COUNTDOWN("plan") "--dot",
	  0,
	  { "subgraph cluster1loop1 {\n    color=darkgreen; labeljust=l; label=\"loop down\";",
	    " -> stream0;", "[dir=back];" } },
	{ PIPED("plan", NESTED) "--dot",
	  0,
	  { "subgraph cluster0loop1 { subgraph cluster0loop2 {\n", "    }}\n" } },
	{ PIPED("run",
		INPUTS FORK("f", "n", "") OUTPUTS("y: f_1")) "--input n=1 --input p=false 2>&1",
	  1,
	  { "output 'y' is dead" } },
	{ COUNTDOWN("run") "--input start=2000000000 2>&1 >/dev/full",
	  1,
	  { "cannot write to standard output" } },
	{ COUNTDOWN("run") "--input start=2000000000 2>/dev/null | head -2",
	  0,
	  { "{\"tick\": 2000000000}\n{\"tick\": 1999999999}\n" } },
};

START_TEST(loops_and_streams_are_shown)
{
	check_example(&examples[_i]);
}
END_TEST

START_TEST(e13_enters_that_disagree_get_one_warning)
{
	const struct example example = {
		.command = PIPED("plan", INPUTS COUNTING("i", "n", ON(0)) ENTER("e", "n", "i",
										CONSTANT AT_ONCE(3))
						 NODE("a", "Neg", "e", ON(0)) NODE(
							 "b", "Neg", "e", ON(1))) "2>&1 >/dev/null"
	};

	ck_assert_str_eq(check_example(&example),
			 "/dev/stdin:15: warning: node 'e': parallel_iterations is 3 here, but the "
			 "first Enter of loop 'i' has 10, which applies\n");
}
END_TEST

START_TEST(only_the_last_run_prints_what_it_emits)
{
	const struct example example = { .command = COUNTDOWN("run") "--input start=2 --repeat 3" };

	ck_assert_str_eq(check_example(&example), "{\"tick\": 2}\n{\"tick\": 1}\n{\"end\": 0}\n");
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("loops in commands");
	TCase *tests = tcase_create("all");

	tcase_add_loop_test(tests, loops_and_streams_are_shown, 0, ROTA_COUNT(examples));
	tcase_add_test(tests, e13_enters_that_disagree_get_one_warning);
	tcase_add_test(tests, only_the_last_run_prints_what_it_emits);
	suite_add_tcase(suite, tests);
	return suite;
}
