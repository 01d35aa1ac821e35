/* rota plan, as a user runs it. */
#include "tests/command/example.h"

#define PLAN "\"$ROTA_PROGRAM\" plan "
#define HALVES "\"$ROTA_SOURCE/docs/examples/halves.yaml\" "
#define PIPED(text) "printf '%s' '" text "' | " PLAN "/dev/stdin "
#define TWO_GPUS                                                                            \
	PIPED("inputs: [{name: x, dtype: int8, shape: []}]\nnodes:\n"                       \
	      "- {name: a, op: Neg, inputs: [x], device: GPU:0}\n"                          \
	      "- {name: b, op: Neg, inputs: [x, ^a], device: GPU:7}\n- {name: c, op: Neg, " \
	      "inputs: [a], device: GPU:8}\n")

static const struct example examples[] = {
	{ TWO_GPUS,
	  0,
	  { "Edges between workers\n  GPU:0 -> GPU:7  a  control\n  GPU:0 -> GPU:8  a  int8[]\n",
	    "control  from GPU:0  -> ^3\n", "Neg        b  int8[]\n" } },
	{ TWO_GPUS "--cpu", 0, { "CPU:0: 4 nodes", "CPU:7: 3 nodes" } },
	{ PIPED("{}"), 0, { "stdin: 1 partition, 0 cliques, 0 bytes", "CPU:0: 0 nodes" } },
	{ PLAN HALVES "--dot",
	  0,
	  { "digraph plan {\n", "subgraph cluster1 {\n    label=\"CPU:1\";",
	    "p1n3 -> instance0 [dir=none, color=red, label=1];\n}\n" } },
	{ TWO_GPUS "--dot",
	  0,
	  { "input0 -> p0n0;", "[color=blue];", "[color=blue, style=dashed]" } },
	{ PIPED("nodes: [{name: a\"\\N&lt;, op: NoOp}]") "--dot",
	  0,
	  { "label=\"a\\\"\\\\N&amp;lt;\\nNoOp control\"" } },
	{ PLAN "--help", 0, { "Usage: rota plan GRAPH" } },
	{ PLAN "2>&1", 2, { "expected one graph file, not 0" } },
	{ PLAN HALVES "--svg 2>&1", 2, { "'--svg'", "rota plan --help" } },
	{ PLAN "/nonexistent.yaml 2>&1", 2, { "rota plan: /nonexistent.yaml: No such file" } },
	{ PLAN HALVES "2>&1 >/dev/full", 1, { "cannot write to standard output" } },
};

START_TEST(options_and_forms)
{
	check_example(&examples[_i]);
}
END_TEST

START_TEST(the_bundled_example_in_full)
{
	ck_assert_str_eq(check_example(&(struct example){ .command = PLAN HALVES }),
			 "halves: 2 partitions, 1 clique, 32 bytes of weights and constants\n"
			 "  input   x  float32[-1, 2]\n"
			 "  output  y  float32[-1, 2]\n"
			 "\nCPU:0: 5 nodes\n"
			 "  0  Const      w0  float32[2, 2]   -> 2\n"
			 "  1  Recv       x   float32[-1, 2]  from client  -> 2\n"
			 "  2  MatMul     p0  float32[-1, 2]  -> 3\n"
			 "  3  AllReduce  s0  float32[-1, 2]  rank 0 of total  -> 4\n"
			 "  4  Send       s0  float32[-1, 2]  to client as y\n"
			 "\nCPU:1: 4 nodes\n"
			 "  0  Const      w1  float32[2, 2]   -> 2\n"
			 "  1  Recv       x   float32[-1, 2]  from client  -> 2\n"
			 "  2  MatMul     p1  float32[-1, 2]  -> 3\n"
			 "  3  AllReduce  s1  float32[-1, 2]  rank 1 of total\n"
			 "\nCliques\n"
			 "  0  CPU:0, CPU:1\n"
			 "\nInstances\n"
			 "  total  all-reduce (sum) on clique 0\n");
}
END_TEST

START_TEST(a_mistake_begins_with_its_place_and_goes_to_standard_error)
{
	const struct example both = { PIPED("nodes:\n- {name: a, op: Noop}") "2>&1", 2, { 0 } };
	const struct example output = { PIPED("nodes: 1") "2>/dev/null", 2, { 0 } };

	ck_assert_str_eq(check_example(&both),
			 "/dev/stdin:2: node 'a': unknown op 'Noop'; did you mean 'NoOp'?\n");
	ck_assert_str_eq(check_example(&output), "");
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("rota plan");
	TCase *tests = tcase_create("all");

	tcase_add_loop_test(tests, options_and_forms, 0, ROTA_COUNT(examples));
	tcase_add_test(tests, the_bundled_example_in_full);
	tcase_add_test(tests, a_mistake_begins_with_its_place_and_goes_to_standard_error);
	suite_add_tcase(suite, tests);
	return suite;
}
