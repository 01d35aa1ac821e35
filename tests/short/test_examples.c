/* The bundled short-form examples, and --workers, as a user runs them. */
#include "tests/command/example.h"

#define ROTA(command, file) "\"$ROTA_PROGRAM\" " command " \"$ROTA_SOURCE/docs/examples/" file "\" "
#define GROWTH ROTA("run", "growth.yaml") "--input limit=20 "

static const struct example examples[] = {
	{ ROTA("run", "collatz.yaml") "--input start=27",
	  0,
	  { "{\"walk.reached\": 82.0}\n{\"walk.reached\": 41.0}\n", "{\"walk.reached\": 9232.0}\n",
	    "{\"walk.reached\": 1.0}\n{\"steps\": 111}\n" } },
	{ ROTA("run", "collatz.yaml") "--input start=1", 0, { "{\"steps\": 0}\n" } },
	{ GROWTH,
	  0,
	  { "{\"grow.sums\": 4}\n{\"grow.sums\": 10}\n{\"grow.sums\": 22}\n{\"total\": 22}\n" } },
	{ GROWTH "--workers 1",
	  0,
	  { "{\"grow.sums\": 19}\n{\"grow.sums\": 20}\n{\"total\": 20}\n" } },
	{ GROWTH "--workers 3",
	  0,
	  { "{\"grow.sums\": 6}\n{\"grow.sums\": 21}\n{\"total\": 21}\n" } },
	{ ROTA("plan", "growth.yaml") "--workers 256 | sed -n 1p",
	  0,
	  { "growth: 256 partitions, 1 clique" } },
	{ GROWTH "--workers 0 2>&1", 2, { "--workers" } },
	{ ROTA("plan", "growth.yaml") "--workers 257 2>&1", 2, { "--workers", "256" } },
	{ ROTA("plan", "halves.yaml") "--workers 2 2>&1", 2, { "this graph has no 'workers'" } },
	{ ROTA("run", "collatz.yaml") "--workers 2 2>&1", 2, { "this graph has no 'workers'" } },
};

START_TEST(examples_run)
{
	check_example(&examples[_i]);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("examples");
	TCase *tests = tcase_create("all");

	tcase_add_loop_test(tests, examples_run, 0, ROTA_COUNT(examples));
	suite_add_tcase(suite, tests);
	return suite;
}
