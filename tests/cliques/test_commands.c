/* Collective ops as a user meets them: in the bundled example, and in rota plan. */
#include "tests/command/example.h"

#define ROTA "\"$ROTA_PROGRAM\" "
#define SEQUENCE ROTA "run \"$ROTA_SOURCE/docs/examples/sequence.yaml\" "
#define ROWS "--input x='[[1,2,3,4],[4,3,2,1],[0,1,0,1],[2,0,0,-1]]' "
#define NORMED                                        \
	{                                             \
		"[[-1.1043", "[0.0, 2.138", "-2.9393" \
	}
#define PLAN(node, options)                                                       \
	"echo '{workers: 2, devices: CPU, nodes: {y: " node "}}' | " ROTA "plan " \
	"/dev/stdin " options

static const struct example examples[] = {
	{ SEQUENCE ROWS "--workers 1", 0, NORMED },
	{ SEQUENCE ROWS, 0, NORMED },
	{ SEQUENCE ROWS "--workers 4", 0, NORMED },
	{ SEQUENCE ROWS "--workers 3 2>&1",
	  1,
	  { "sequence.yaml:12: ReduceScatter 'rows@", "equally among 3 ranks" } },
	{ PLAN("{Reduce: 1, root: 1, reduction: max}", ""),
	  0,
	  { "y@*  reduce (max) to rank 1 on clique 0" } },
	{ PLAN("{Permute: 1, destinations: [1, null]}", ""), 0, { "permute to ranks 1, none on" } },
	{ PLAN("{Barrier: [], ring_order: [1, 0]}", ""),
	  0,
	  { "Barrier    y@0  control  rank 1 of y@*", "0  CPU:1, CPU:0" } },
	{ PLAN("{Broadcast: 1}", "--dot"),
	  0,
	  { "y@*\\nbroadcast from rank 0\\nclique 0", "color=red, label=1]" } },
};

START_TEST(commands_run)
{
	check_example(&examples[_i]);
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;
	Suite *suite = suite_with_case("commands with collectives", &tests);

	tcase_add_loop_test(tests, commands_run, 0, ROTA_COUNT(examples));
	return suite;
}
