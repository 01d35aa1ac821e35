/* The nodes that the short form becomes: how many, their types and their names. */
#include <stdlib.h>

#include "tests/short/header.h"

START_TEST(a_counting_loop_has_the_fewest_nodes)
{
	const struct rota_plan *plan = plan_of(
		INPUT_N " w: {init: {i: 0}, while: {Less: [i, n]}, next: {i: {Add: [i, 1]}}}\n"
			"outputs: {y: w.i}");
	const struct rota_plan_frame *frame =
		rota_plan_items(plan, rota_plan_partition(plan, 0)->frames);

	/* Merge, Less, Switch, Add, NextIteration and Exit. */
	ck_assert_uint_eq(frame->node_count, 6);
	ck_assert_uint_eq(frame->parallel_iterations, 10);
}
END_TEST

START_TEST(branches_share_a_switch_and_unused_results_cost_nothing)
{
	const struct rota_plan *plan =
		plan_of(INPUT_N " c:\n  if: {Less: [n, 0]}\n"
				"  then: {nodes: {a: {Sub: [0, n]}, b: {Mul: [n, a]}}}\n"
				"  else: {nodes: {a: {Add: [n, 1]}, b: {Neg: n}}}\n"
				" w: {init: {i: c.a}, while: false, next: {i: i}}");

	ck_assert_uint_eq(count_nodes(plan, "Switch c"), 1);
	ck_assert_uint_eq(count_nodes(plan, "Merge c"), 1);
	ck_assert_uint_eq(count_nodes(plan, "Exit"), 0);
}
END_TEST

START_TEST(copies_share_constants_and_only_the_first_makes_an_output)
{
	const struct rota_plan *plan =
		plan_of(INPUT_N " a: {Add: [n, 1]}\n"
				"outputs: {y: {Neg: a}}\nworkers: 4\ndevices: CPU");

	ck_assert_uint_eq(count_nodes(plan, "Add a@"), 4);
	ck_assert_uint_eq(count_nodes(plan, "CPU:3 Add a@3"), 1);
	ck_assert_uint_eq(count_nodes(plan, " Neg "), 1);
	ck_assert_uint_eq(count_nodes(plan, "Send"), 1);
	ck_assert_uint_eq(plan->constants.count, 1);
}
END_TEST

static const struct {
	const char *nodes;
	const char *spec;
} literals[] = {
	{ " k: 1", "int64[]" },
	{ " k: 0x1e", "int64[]" },
	{ " k: 1e3", "float64[]" },
	{ " k: [[1, 2.0]]", "float64[1, 2]" },
	{ " k: -inf", "float64[]" },
	{ " k: [true, false]", "bool[2]" },
	{ " k: 1\n a: {Add: [k, 0.5]}", "float64[]" },
	{ " k: 1\n a: {Less: [{Neg: k}, n]}", "int32[]" },
	{ " k: 1\n a: {Equal: [k, {Less: [n, n]}]}", "bool[]" },
	{ " k: 1\n a: {Add: [n, {Cast: k, dtype: int32}]}", "int64[]" },
	{ " k: 1\n a: {Add: [k, {Cast: n, dtype: bfloat16}]}", "bfloat16[]" },
	{ " k: 1\n a: {Add: [k, {tensor: w}]}", "int32[]" },
	{ " k: 1\n a: {if: true, then: k, else: n}\n b: a", "int32[]" },
	{ " k: 1\n a: {init: {i: k}, while: false, next: {i: n}}", "int32[]" },
};

START_TEST(a_literal_takes_the_type_that_it_meets)
{
	char text[256];

	snprintf(text, sizeof(text), INPUT_N "%s", literals[_i].nodes);

	const struct rota_tensor value = find_constant(plan_of(with_weights(text)), "Const k");

	ck_assert_str_eq(rota_spec_text(&value.spec).text, literals[_i].spec);
}
END_TEST

START_TEST(ports_keep_any_name)
{
	const struct rota_plan *plan =
		plan_of("inputs: [{name: g.a, dtype: int8, shape: []}]\n"
			"nodes: {g: {nodes: {a: {Neg: g.a}}}, größe: {Relu: g.a}}\n"
			"outputs: {\"out:0\": {Neg: größe}}");

	ck_assert_uint_eq(count_nodes(plan, "Neg g.a#2"), 1);
	ck_assert_uint_eq(count_nodes(plan, "Neg out_0/Neg"), 1);
}
END_TEST

/* Each uses the next, so lowering would recurse through all of them if it recursed at all. */
START_TEST(a_long_chain_of_blocks_needs_no_stack)
{
	enum {
		COUNT = 30000
	};
	char *text;
	size_t size;
	FILE *file = open_memstream(&text, &size);

	fputs("outputs: {y: c0}\n" INPUT_N, file);
	for (int i = 0; i < COUNT; i++)
		fprintf(file, " c%d: {if: true, then: c%d, else: n}\n", i, i + 1);
	fprintf(file, " c%d: n\n", COUNT);
	fclose(file);
	ck_assert_uint_eq(count_nodes(plan_of(text), "Merge"), COUNT);
	free(text);
}
END_TEST

START_TEST(long_names_nest)
{
	char name[201] = "", text[2048];

	for (size_t i = 0; i < 100; i++)
		memcpy(name + 2 * i, "é", sizeof("é"));
	snprintf(text, sizeof(text),
		 INPUT_N " a: {nodes: {%s: {nodes: {b: {Neg: n}, %s: {Neg: b}}}}}", name, name);
	ck_assert_uint_eq(count_nodes(plan_of(text), "Neg a.é"), 2);
}
END_TEST

START_TEST(the_caller_chooses_the_workers)
{
	static const char text[] = "{workers: 2, devices: GPU, nodes: {a: {AllReduce: 1}}}";
	struct bytes bytes = { .size = strlen(text) };
	struct rota_graph *graph;
	struct rota_error err;

	memcpy(bytes.data, text, bytes.size);

	const struct scratch_file file = scratch_file(bytes);

	assert_fails(rota_graph_load_for_workers(file.path, 257, &graph, &err),
		     ROTA_INVALID_ARGUMENT, ":1: 257 workers were asked for; the limit is 256");
	assert_ok(rota_graph_load_for_workers(file.path, 7, &graph, &err));
	ck_assert_uint_eq(plan_of_graph(graph)->partitions.count, 7);
	rota_graph_free(graph);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("lowering");
	TCase *tests = tcase_create("all");

	tcase_add_test(tests, a_counting_loop_has_the_fewest_nodes);
	tcase_add_test(tests, branches_share_a_switch_and_unused_results_cost_nothing);
	tcase_add_test(tests, copies_share_constants_and_only_the_first_makes_an_output);
	tcase_add_loop_test(tests, a_literal_takes_the_type_that_it_meets, 0, ROTA_COUNT(literals));
	tcase_add_test(tests, ports_keep_any_name);
	tcase_add_test(tests, a_long_chain_of_blocks_needs_no_stack);
	tcase_add_test(tests, long_names_nest);
	tcase_add_test(tests, the_caller_chooses_the_workers);
	suite_add_tcase(suite, tests);
	return suite;
}
