/* Graph files that are right: the ways to write one, and what reaches the plan. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "ops/reduce.h"
#include "tests/graph/fixtures.h"

#define PLAIN                                                           \
	INPUT_X "- {name: a, op: Add, inputs: [x, x], device: CPU:1}\n" \
		"outputs: {y: a}\n"

/* Each has its items on the lines that PLAIN has them on. */
static const char *const spellings[] = {
	"\xef\xbb\xbf" PLAIN,
	PLAIN "# the end\n...\n",
	"inputs: [{name: x, dtype: float32, shape: [2]}]\r\nnodes:\r\n"
	"- {name: a, op: Add, inputs: [x, x], device: CPU:1}  \r\noutputs: {y: a}",
	"{\"inputs\":[{\"name\":\"x\",\"dtype\":\"float32\",\"shape\":[2.0]}],\n\t\"nodes\":[\n"
	"\t{\"name\":\"\\u0061\",\"op\":\"Add\",\"inputs\":[\"x\",\"x\"],\"device\":\"\\/cpu:1\"}],"
	"\n\t\"outputs\":{\"y\":\"a\"},\"name\":null}",
	INPUT_X "- {device: /device:CPU:1, inputs: [&x x:0, *x], op: 'Add', name: a}\n"
		"outputs: {y: a:0}\n",
	INPUT_X "- {name: a, op: Add, inputs: [x, x,], "
		"device: /job:localhost/replica:0/task:0/device:CPU:1}\noutputs: {y: a}\n",
};

START_TEST(every_spelling_gives_the_same_plan)
{
	assert_same_plan(plan_of(spellings[_i]), plan_of(PLAIN));
}
END_TEST

START_TEST(utf16_gives_the_same_plan)
{
	static const uint16_t text[] = u"\ufeff" PLAIN;
	const struct rota_plan *plan = NULL;
	struct rota_error err;

	assert_ok(compile_text((const char *)text, sizeof(text) - 2, NULL, &plan, &err));
	assert_same_plan(plan, plan_of(PLAIN));
}
END_TEST

START_TEST(the_name_defaults_to_the_stem_of_the_file)
{
	const struct rota_plan *named = plan_of("name: größe");
	const struct rota_plan *plan;
	struct rota_graph *graph;
	struct rota_error err;

	ck_assert_str_eq(rota_plan_text(named, named->name), "größe");
	assert_ok(rota_graph_parse("a.b/mlp.v2.yaml", "{}", 2, 0, &graph, &err));
	plan = plan_of_graph(graph);
	ck_assert_str_eq(rota_plan_text(plan, plan->name), "mlp.v2");
	ck_assert_str_eq(rota_plan_text(plan, plan->path), "a.b/mlp.v2.yaml");
	rota_graph_free(graph);
}
END_TEST

START_TEST(e2_an_empty_graph_has_one_empty_partition)
{
	static const char *const texts[] = { "{}", "nodes: []", "inputs:\nnodes:\noutputs:\n" };
	const struct rota_plan *plan = plan_of(texts[_i]);

	ck_assert_uint_eq(plan->partitions.count, 1);
	ck_assert_uint_eq(rota_plan_partition(plan, 0)->nodes.count, 0);
	ck_assert(rota_plan_partition(plan, 0)->needs_start);
	ck_assert_uint_eq(plan->inputs.count + plan->outputs.count + plan->feeds.count, 0);
}
END_TEST

START_TEST(ports_keep_their_order_and_outputs_have_names_of_their_own)
{
	const struct rota_plan *plan =
		plan_of("outputs: {x: b, 'a:0': x}\n"
			"nodes: [{name: b, op: Less, inputs: [x, x]}]\n"
			"inputs: [{name: x, dtype: int8, shape: [-1, 3]},\n"
			"         {name: unused, dtype: bytes, shape: []}]\n");
	const struct rota_plan_port *inputs = rota_plan_items(plan, plan->inputs);
	const struct rota_plan_port *outputs = rota_plan_items(plan, plan->outputs);
	struct rota_spec_text spec = rota_spec_text(rota_plan_spec(plan, outputs[0].spec));

	ck_assert_uint_eq(plan->inputs.count, 2);
	ck_assert_uint_eq(plan->feeds.count, 1);
	ck_assert_str_eq(rota_plan_text(plan, inputs[1].name), "unused");
	ck_assert_str_eq(rota_plan_text(plan, outputs[0].name), "x");
	ck_assert_str_eq(rota_plan_text(plan, outputs[1].name), "a:0");
	ck_assert_str_eq(spec.text, "bool[-1, 3]");
	ck_assert_uint_eq(outputs[1].spec, inputs[0].spec);
	ck_assert_uint_eq(find_node(plan, "Send x").node->send.target, 1);
}
END_TEST

START_TEST(attributes_and_lines_reach_the_plan)
{
	const struct rota_plan *plan = plan_of(
		INPUT_X "- {name: a, op: RMSNorm, inputs: [x, x]}\n"
			"- {name: b, op: LayerNorm, inputs: [x, x, x], epsilon: 1e-12}\n"
			"- {name: c, op: Gelu, inputs: [x], approximate: True}\n"
			"- {name: d, op: Cast, inputs: [x], dtype: bfloat16}\n"
			"- {name: e, op: AllReduce, inputs: [x], instance: i, reduction: max}\n"
			"- {name: f, op: MatMul, inputs: [w, w], transpose_b: true}\n"
			"- {name: w, op: Const, dtype: int32, value: [[1, 2]]}\n");

	ck_assert_float_eq(find_node(plan, "RMSNorm").detail->attributes.epsilon, 1e-5F);
	ck_assert_float_eq(find_node(plan, "LayerNorm").detail->attributes.epsilon, 1e-12F);
	ck_assert(find_node(plan, "Gelu").detail->attributes.approximate);
	ck_assert_int_eq(find_node(plan, "Cast").detail->attributes.dtype, ROTA_BFLOAT16);
	ck_assert_str_eq(
		rota_reduction_names[find_node(plan, "AllReduce").detail->attributes.reduction],
		"max");
	ck_assert(!find_node(plan, "MatMul").detail->attributes.transpose_a);
	ck_assert(find_node(plan, "MatMul").detail->attributes.transpose_b);
	ck_assert_uint_eq(find_node(plan, "MatMul").detail->line, 8);
}
END_TEST

START_TEST(only_nodes_whose_sizes_are_all_known_are_fixed)
{
	const struct rota_plan *plan =
		plan_of("inputs: [{name: x, dtype: int8, shape: [-1]}]\nnodes:\n"
			"- {name: w, op: Const, dtype: int8, value: [1, 2]}\n"
			"- {name: s, op: Const, dtype: bytes, value: [a]}\n"
			"- {name: a, op: Add, inputs: [x, w]}\n"
			"- {name: b, op: Neg, inputs: [a]}\n");

	ck_assert_int_eq(find_node(plan, "Recv x").node->flags, 0);
	ck_assert_int_eq(find_node(plan, "Const s").node->flags, 0);
	ck_assert_int_eq(find_node(plan, "Add a").node->flags, 0);
	ck_assert_int_eq(find_node(plan, "Neg b").node->flags, ROTA_NODE_FIXED);
}
END_TEST

START_TEST(e20_constants_are_in_the_plan)
{
	static const int16_t matrix[] = { 1, -2, 3, 4 };
	static const double scalar[] = { 0.1 };
	const struct rota_plan *plan =
		plan_of("nodes:\n- {name: m, op: Const, value: [[1, -2], [3, 4]], dtype: int16}\n"
			"- {name: s, op: Const, dtype: float64, value: 0.1}\n"
			"- {name: e, op: Const, dtype: bool, value: [[], []]}\n"
			"- {name: t, op: Const, dtype: bytes, value: [hi, '']}\n");

	assert_tensor(find_constant(plan, "Const m"), "int16[2, 2]", matrix);
	assert_tensor(find_constant(plan, "Const s"), "float64[]", scalar);
	assert_tensor_is(find_constant(plan, "Const e"), "bool[2, 0]", "", 0);
	assert_tensor_is(find_constant(plan, "Const t"), "bytes[2]", "\2\0\0\0hi\0\0\0\0", 10);
}
END_TEST

START_TEST(e1_nobody_can_change_the_plan)
{
	struct rota_graph *graph;
	struct rota_error err;
	void *plan;
	int fd;

	assert_ok(rota_graph_parse("g.yaml", PLAIN, strlen(PLAIN), 0, &graph, &err));
	assert_ok(rota_plan_compile(graph, NULL, &fd, &err));
	rota_graph_free(graph);
	ck_assert_int_eq(rota_segment_map(fd, 0, 1, true, &plan), -EPERM);
	ck_assert_int_eq(pwrite(fd, "x", 1, 0), -1);
	ck_assert_int_eq(ftruncate(fd, 0), -1);
	ck_assert_int_eq(ftruncate(fd, 1 << 20), -1);
	ck_assert_int_eq(rota_segment_map(fd, 0, 1, false, &plan), 0);
	ck_assert_int_eq(mprotect(plan, 1, PROT_READ | PROT_WRITE), -1);
}
END_TEST

/* Stated backwards, so that a pass that recursed would run out of stack. */
START_TEST(a_long_chain_compiles)
{
	enum {
		LENGTH = 100000
	};
	char *text = malloc(LENGTH * 64);
	char *end = stpcpy(text, "nodes:\n");

	for (int i = LENGTH - 1; i > 0; i--)
		end += sprintf(end, "- {name: %d, op: NoOp, inputs: [^%d]}\n", i, i - 1);
	sprintf(end, "- {name: 0, op: NoOp, device: GPU:3}\n");
	ck_assert_uint_eq(count_nodes(plan_of(text), "GPU:3 NoOp"), LENGTH);
	free(text);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("graph file");
	TCase *tests = tcase_create("all");

	tcase_add_loop_test(tests, every_spelling_gives_the_same_plan, 0, ROTA_COUNT(spellings));
	tcase_add_test(tests, utf16_gives_the_same_plan);
	tcase_add_test(tests, the_name_defaults_to_the_stem_of_the_file);
	tcase_add_loop_test(tests, e2_an_empty_graph_has_one_empty_partition, 0, 3);
	tcase_add_test(tests, ports_keep_their_order_and_outputs_have_names_of_their_own);
	tcase_add_test(tests, attributes_and_lines_reach_the_plan);
	tcase_add_test(tests, only_nodes_whose_sizes_are_all_known_are_fixed);
	tcase_add_test(tests, e20_constants_are_in_the_plan);
	tcase_add_test(tests, e1_nobody_can_change_the_plan);
	tcase_add_test(tests, a_long_chain_compiles);
	suite_add_tcase(suite, tests);
	return suite;
}
