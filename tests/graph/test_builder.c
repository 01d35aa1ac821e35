/* Graphs built through the C API. */
#include <stdio.h>

#include <rota/job.h>

#include "tests/graph/fixtures.h"

#define NODE(...) (&(const struct rota_node_def){ __VA_ARGS__ })

static float pair[] = { 1, 2 };
static const struct rota_tensor vector = { pair, sizeof(pair), { ROTA_FLOAT32, 1, { 2 } } };
static const struct rota_tensor short_vector = { pair, 4, { ROTA_FLOAT32, 1, { 2 } } };
static const struct rota_tensor no_data = { NULL, 8, { ROTA_FLOAT32, 1, { 2 } } };

static struct rota_graph *graph;
static struct rota_error err;

static void begin_graph(void)
{
	assert_ok(rota_graph_new("built", &graph, &err));
	assert_ok(rota_graph_add_input(graph, "x", &vector.spec, &err));
}

static void end_graph(void)
{
	rota_graph_free(graph);
}

static void add(const struct rota_node_def *node)
{
	assert_ok(rota_graph_add_node(graph, node, &err));
}

/* Completes the graph, using the names that the failing calls tried, and checks all of its plan. */
static void finish_and_check(void)
{
	const struct rota_plan *plan;

	assert_ok(rota_graph_add_output(graph, "y", "a", &err));
	add(NODE("a", "Add", ROTA_LIST("x", "w"), .device = "GPU:1"));
	add(NODE("w", "Const", .value = &vector));
	plan = plan_of_graph(graph);
	ck_assert_str_eq(rota_plan_text(plan, plan->name), "built");
	ck_assert_str_eq(rota_plan_text(plan, plan->path), "");
	ck_assert_uint_eq(plan->inputs.count, 1);
	ck_assert_uint_eq(plan->outputs.count, 1);
	ck_assert_uint_eq(plan->constants.count, 1);
	ck_assert_uint_eq(plan->instances.count, 0);
	ck_assert_uint_eq(plan->partitions.count, 1);
	ck_assert_uint_eq(count_nodes(plan, "GPU:1"), 6);
	ck_assert_uint_eq(rota_plan_partition(plan, 0)->edges.count, 5);
	ck_assert_uint_eq(find_node(plan, "Add a").pending, 2);
	assert_tensor(find_constant(plan, "Const w"), "float32[2]", pair);
}

static const struct {
	const struct rota_node_def *node;
	const char *message;
} bad_nodes[] = {
	{ NODE(.op = "NoOp"), "a node needs a 'name'" },
	{ NODE(.name = "a"), "node 'a': a node needs an 'op'" },
	{ NODE("a", .op = "Ad"), "node 'a': unknown op 'Ad'; did you mean 'Add'?" },
	{ NODE("x", "Const", .value = &vector), "node 'x': duplicate name" },
	{ NODE("x", "Const", .attributes = ROTA_LIST("file", "f", "tensor", "t")),
	  "node 'x': duplicate name" },
	{ NODE("x", "AllReduce", ROTA_LIST("x"), .attributes = ROTA_LIST("instance", "i")),
	  "node 'x': duplicate name" },
	{ NODE("a", "Add", .inputs = ROTA_LIST("x", "^w", "^x")),
	  "node 'a': Add takes 2 inputs, but has 1" },
	{ NODE("a", "NoOp", .inputs = ROTA_LIST("^")),
	  "node 'a': inputs: a name is missing or empty" },
	{ NODE("a", "NoOp", .device = "/replica:2"),
	  "node 'a': device '/replica:2/device:CPU:*' is not of this job, which is "
	  "'/job:localhost/replica:0'" },
	{ NODE("a", "Neg", ROTA_LIST("x"), .value = &vector), "node 'a': Neg takes no 'value'" },
	{ NODE("a", "Gelu", ROTA_LIST("x"), .attributes = ROTA_LIST("approximate")),
	  "node 'a': the attribute 'approximate' has no value" },
	{ NODE("a", "Gelu", ROTA_LIST("x"), .attributes = ROTA_LIST("aproximate", "true")),
	  "node 'a': unknown key 'aproximate'; did you mean 'approximate'?" },
	{ NODE("a", "NoOp", .attributes = ROTA_LIST("device", "CPU:1")),
	  "node 'a': 'device' is a field of struct rota_node_def, not an attribute" },
	{ NODE("w", "Const", .value = &short_vector),
	  "node 'w': float32[2] takes 8 bytes, but the tensor has 4" },
	{ NODE("w", "Const", .value = &no_data), "node 'w': the tensor's data is NULL" },
};

START_TEST(a_refused_node_leaves_the_graph_as_it_was)
{
	assert_fails(rota_graph_add_node(graph, bad_nodes[_i].node, &err), ROTA_INVALID_ARGUMENT,
		     bad_nodes[_i].message);
	ck_assert_str_eq(err.message, bad_nodes[_i].message);
	ck_assert_int_eq(rota_graph_add_node(graph, bad_nodes[_i].node, NULL),
			 ROTA_INVALID_ARGUMENT);
	finish_and_check();
}
END_TEST

START_TEST(a_refused_port_leaves_the_graph_as_it_was)
{
	static const struct rota_spec no_type = { 0 };
	static const struct rota_spec too_deep = { ROTA_BOOL, ROTA_MAX_RANK + 1, { 0 } };

	assert_fails(rota_graph_add_input(graph, "x", &vector.spec, &err), ROTA_INVALID_ARGUMENT,
		     "input 'x': duplicate name");
	assert_fails(rota_graph_add_input(graph, "w", &no_type, &err), ROTA_INVALID_ARGUMENT,
		     "input 'w': 0 is no element type");
	assert_fails(rota_graph_add_input(graph, "w", &too_deep, &err), ROTA_INVALID_ARGUMENT,
		     "9 dimensions; the limit is 8");
	assert_fails(rota_graph_add_input(graph, "w", NULL, &err), ROTA_INVALID_ARGUMENT,
		     "needs a name and a spec");
	assert_fails(rota_graph_add_output(graph, "y", "^a", &err), ROTA_INVALID_ARGUMENT,
		     "output 'y': '^a' is a control edge");
	assert_fails(rota_graph_add_output(graph, NULL, "a", &err), ROTA_INVALID_ARGUMENT,
		     "needs a name and a source");
	finish_and_check();
}
END_TEST

START_TEST(a_graph_that_did_not_compile_can_be_completed)
{
	int fd = -1;

	add(NODE("a", "Neg", .inputs = ROTA_LIST("later")));
	assert_fails(rota_plan_compile(graph, NULL, &fd, &err), ROTA_INVALID_ARGUMENT, "later");
	ck_assert_str_eq(err.message,
			 "node 'a': unknown node or input 'later'; the nearest is 'x'");
	ck_assert_int_eq(fd, -1);
	add(NODE("later", "Neg", .inputs = ROTA_LIST("x")));
	ck_assert_uint_eq(count_nodes(plan_of_graph(graph), "Neg"), 2);
}
END_TEST

START_TEST(what_is_added_to_a_loaded_graph_is_not_blamed_on_its_file)
{
	int fd;

	rota_graph_free(graph);
	assert_ok(rota_graph_load(scratch_file((struct bytes){ 2, "{}" }).path, &graph, &err));
	assert_ok(rota_graph_add_output(graph, "y", "a", &err));
	assert_fails(rota_plan_compile(graph, NULL, &fd, &err), ROTA_INVALID_ARGUMENT, "'a'");
	ck_assert_str_eq(err.message, "output 'y': unknown node or input 'a'");
}
END_TEST

START_TEST(e1_compiling_leaves_the_graph_as_it_was)
{
	add(NODE("a", "Neg", ROTA_LIST("x"), .device = "GPU:0"));
	add(NODE("b", "Neg", ROTA_LIST("a"), .device = "GPU:1"));
	assert_same_plan(plan_of_graph(graph), plan_of_graph(graph));
}
END_TEST

START_TEST(everything_is_copied_and_bools_become_0_or_1)
{
	static const uint8_t expected[] = { 0, 1, 1 };
	uint8_t flags[] = { 0, 1, 255 };
	struct rota_tensor value = { flags, sizeof(flags), { ROTA_BOOL, 1, { 3 } } };
	char name[] = "flags";

	add(NODE(name, "Const", .value = &value));
	memset(flags, 0, sizeof(flags));
	memset(name, 0, sizeof(name));
	assert_tensor(find_constant(plan_of_graph(graph), "Const flags"), "bool[3]", expected);
}
END_TEST

START_TEST(dimensions_past_the_rank_mean_nothing)
{
	static const struct rota_spec untidy = { ROTA_FLOAT32, 1, { 2, -7, 9 } };

	assert_ok(rota_graph_add_input(graph, "z", &untidy, &err));
	ck_assert_uint_eq(plan_of_graph(graph)->specs.count, 1);
}
END_TEST

START_TEST(names_have_1_to_255_bytes)
{
	struct rota_graph *unnamed = NULL;
	char name[257] = "";

	assert_fails(rota_graph_new(NULL, &unnamed, &err), ROTA_INVALID_ARGUMENT,
		     "the graph's name: a name is missing or empty");
	ck_assert_ptr_null(unnamed);
	memset(name, 'n', 256);
	assert_fails(rota_graph_add_node(graph, NODE(name, .op = "NoOp"), &err),
		     ROTA_INVALID_ARGUMENT, "a name has 256 bytes; the limit is 255");
	add(NODE(name + 1, .op = "NoOp"));
}
END_TEST

START_TEST(a_graph_has_at_most_256_devices)
{
	char device[16];
	int fd;

	for (int i = ROTA_MAX_DEVICES; i--;) {
		snprintf(device, sizeof(device), "CPU:%d", i);
		add(NODE(device + 4, "NoOp", .device = device));
	}
	ck_assert_uint_eq(plan_of_graph(graph)->partitions.count, ROTA_MAX_DEVICES);
	add(NODE("extra", "NoOp", .device = "GPU:0"));
	assert_fails(rota_plan_compile(graph, NULL, &fd, &err), ROTA_INVALID_ARGUMENT,
		     "node 'extra': GPU:0 is one more device than the limit of 256");
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("graph builder");
	TCase *tests = tcase_create("all");

	tcase_add_checked_fixture(tests, begin_graph, end_graph);
	tcase_add_loop_test(tests, a_refused_node_leaves_the_graph_as_it_was, 0,
			    ROTA_COUNT(bad_nodes));
	tcase_add_test(tests, a_refused_port_leaves_the_graph_as_it_was);
	tcase_add_test(tests, a_graph_that_did_not_compile_can_be_completed);
	tcase_add_test(tests, what_is_added_to_a_loaded_graph_is_not_blamed_on_its_file);
	tcase_add_test(tests, e1_compiling_leaves_the_graph_as_it_was);
	tcase_add_test(tests, everything_is_copied_and_bools_become_0_or_1);
	tcase_add_test(tests, dimensions_past_the_rank_mean_nothing);
	tcase_add_test(tests, names_have_1_to_255_bytes);
	tcase_add_test(tests, a_graph_has_at_most_256_devices);
	suite_add_tcase(suite, tests);
	return suite;
}
