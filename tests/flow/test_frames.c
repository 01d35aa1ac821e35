/* What the compiler makes of loops and branches, and what it refuses. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/flow/graphs.h"
#include "tests/graph/fixtures.h"

/* clang-format off */

#define LOOP INPUTS COUNTING("i", "n", ON(0)) /* lines 1 to 14 */
#define SPANNING LOOP NODE("far", "Neg", "i_body", ON(1))
#define ROUTE "; a value goes into a loop through an Enter and out through an Exit"
#define ONLY_A_MERGE " may feed only a Merge of one Enter and one NextIteration"
#define ARRAY(name, value) NODE(name, "Const", "", ", dtype: int32, value: " value)

static const struct mistake frame_mistakes[] = {
	{ LOOP NODE("a", "Add", "i, n", ""),
	  "g.yaml:15: node 'a': its inputs come from different frames: 'i' is in loop 'i', but 'n' "
	  "is outside loops" ROUTE },
	{ LOOP NUMBER("c", 1, "", "") NODE("a", "Neg", "i, ^c", ""),
	  "g.yaml:16: node 'a': its inputs come from different frames: 'i' is in loop 'i', but 'c' "
	  "is outside loops" ROUTE ", and a Const joins one by a control input from inside" },
	{ LOOP ENTER("e", "n", "j", "") NODE("m", "Merge", "e, i_next", ""),
	  "g.yaml:16: node 'm': its inputs come from different frames: 'e' is in loop 'j', but "
	  "'i_next' is in loop 'i'" ROUTE },
	{ LOOP NODE("c", "LoopCond", "i_less", ""),
	  "g.yaml:15: node 'c': loop 'i' has a LoopCond already, 'i_cond'" },
	{ INPUTS ENTER("e", "n", "''", ""),
	  "g.yaml:3: node 'e': frame: a name is missing or empty" },
	{ INPUTS NODE("e", "Enter", "n", ""), "g.yaml:3: node 'e': Enter needs a 'frame'" },
	{ INPUTS NODE("x", "Exit", "n", ""),
	  "g.yaml:3: node 'x': Exit belongs in a loop, but no Enter leads to 'n'" },
	{ INPUTS NODE("m", "Merge", "n, x", "") NODE("x", "NextIteration", "m", ""),
	  "g.yaml:4: node 'x': NextIteration belongs in a loop, but no Enter leads to 'm'" },
	{ LOOP ENTER("a", "n", "j", "") ENTER("b", "i", "j", ""),
	  "g.yaml:16: node 'b': loop 'j' has two parents: this Enter is in loop 'i', but 'a' is "
	  "outside loops" },
	{ LOOP OUTPUTS("y: i"),
	  "g.yaml:15: output 'y': 'i' is in loop 'i'; take its last value from an Exit, or stream "
	  "each with Emit" },
	{ LOOP NODE("m", "Merge", "i_next, ^i", ""),
	  "g.yaml:15: node 'm': its inputs are all NextIterations; it needs a first value, from an "
	  "Enter" },
	{ LOOP NODE("a", "AllReduce", "i", ", instance: r")
	       NODE("b", "AllReduce", "n", ", instance: r" ON(1)),
	  "g.yaml:15: node 'a': instance 'r' needs one frame, but this is in loop 'i', and 'b' is "
	  "outside loops" },
	{ INPUTS ENTER("e", "n", "i", "") NODE("m", "Merge", "e, a", "") NODE("a", "Neg", "m", ""),
	  "g.yaml:5: node 'a': a cycle, in which each waits for the one before: a -> m -> a" },
	{ INPUTS ENTER("a", "n", "i", "") NODE("x", "Exit", "a", "") ENTER("b", "x", "i", ""),
	  "g.yaml:4: node 'x': a cycle, in which each waits for the one before: x -> b -> "
	  "(loop 'i') -> a -> x" },
};

static const struct mistake type_mistakes[] = {
	{ INPUTS NODE("s", "Switch", "n, n", ""),
	  "g.yaml:3: node 's': the predicate must be a scalar bool, but got int32[]" },
	{ INPUTS NODE("q", "Const", "", ", dtype: bool, value: [true]")
		 NODE("s", "Switch", "n, q", ""),
	  "g.yaml:4: node 's': the predicate must be a scalar bool, but got bool[1]" },
	{ INPUTS NODE("c", "LoopCond", "n", ""),
	  "g.yaml:3: node 'c': the predicate must be a scalar bool, but got int32[]" },
	{ INPUTS NODE("m", "Merge", "n, p", ""),
	  "g.yaml:3: node 'm': its branches must have one type and rank, but 'n' is int32[] and "
	  "'p' is bool[]" },
	{ LOOP VARIABLE("i", "v", "p", "i_more", ""),
	  "g.yaml:16: node 'v': a loop variable must keep its type and rank, but this starts as "
	  "bool[] and becomes int32[]" },
	{ LOOP ARRAY("row", "[1, 2]") VARIABLE("i", "v", "row", "i_more", ""),
	  "g.yaml:17: node 'v': a loop variable must keep its type and rank, but this starts as "
	  "int32[2] and becomes int32[]" },
	{ INPUTS NODE("m", "Merge", "^n", ""),
	  "g.yaml:3: node 'm': Merge takes at least 1 input, but has 0" },
	{ INPUTS ENTER("e", "n", "i", AT_ONCE(0)),
	  "g.yaml:3: node 'e': parallel_iterations: expected a whole number from 1 to 4096, found '0'" },
	{ INPUTS ENTER("e", "n", "i", AT_ONCE(4097)),
	  "g.yaml:3: node 'e': parallel_iterations: expected a whole number from 1 to 4096, found "
	  "'4097'" },
};

static const struct mistake spanning_mistakes[] = {
	{ INPUTS ENTER("e", "n", "i", CONSTANT) NODE("a", "Neg", "e", ON(0))
		 NODE("b", "Neg", "a", ON(1)),
	  "g.yaml:3: node 'e': loop 'i' spans workers, so it needs a LoopCond to tell them when to "
	  "stop" },
	{ SPANNING NODE("a", "Neg", "i_enter", ""),
	  "g.yaml:16: node 'a': loop 'i' spans workers, so Enter 'i_enter'" ONLY_A_MERGE
	  "; with 'constant: true' it would feed every iteration" },
	{ SPANNING NODE("a", "NoOp", "^i_next", ""),
	  "g.yaml:16: node 'a': loop 'i' spans workers, so NextIteration 'i_next'" ONLY_A_MERGE },
	{ SPANNING NODE("m", "Merge", "i_limit, i_next", ""),
	  "g.yaml:16: node 'm': loop 'i' spans workers, so NextIteration 'i_next'" ONLY_A_MERGE },
	{ SPANNING NODE("m", "Merge", "i_next, i_enter, i", ""),
	  "g.yaml:16: node 'm': loop 'i' spans workers, so NextIteration 'i_next'" ONLY_A_MERGE },
};

static struct rota_spec_text spec_of(const struct rota_plan *plan, const char *part)
{
	return rota_spec_text(rota_plan_spec(plan, find_node(plan, part).node->spec));
}

#define assert_spec(plan, part, expected) ck_assert(!strcmp(spec_of(plan, part).text, expected))

static const struct rota_plan_frame *frame_at(const struct rota_plan *plan, uint32_t partition,
					      uint32_t index)
{
	const struct rota_plan_array all = rota_plan_partition(plan, partition)->frames;

	ck_assert_uint_lt(index, all.count);
	return (const struct rota_plan_frame *)rota_plan_items(plan, all) + index;
}

/* A bit for each of the partitions. */
static unsigned bits_of(const struct rota_plan *plan, struct rota_plan_array array)
{
	const uint32_t *partitions = rota_plan_items(plan, array);
	unsigned bits = 0;

	for (size_t i = 0; i < array.count; i++)
		bits |= 1U << partitions[i];
	return bits;
}

START_TEST(e3_only_partitions_that_can_meet_a_dead_value_or_a_loop_pay_for_them)
{
	const struct rota_plan *plan = plan_of(INPUTS
		NODE("before", "Neg", "n", ON(0))
		FORK("f", "n", ON(1))
		NODE("after", "Add", "before, f_1", ON(2))
		NODE("t", "ControlTrigger", "^after", ON(2))
		NODE("live", "Emit", "before, ^t", ON(3))
		COUNTING("i", "n", ON(4)));
	static const bool expected[] = { false, true, true, false, true };

	for (uint32_t i = 0; i < ROTA_COUNT(expected); i++)
		ck_assert_uint_eq(rota_plan_partition(plan, i)->control_flow, expected[i]);
}
END_TEST

START_TEST(e4_mistakes_in_frames_are_refused)
{
	assert_refused(frame_mistakes[_i].text, frame_mistakes[_i].message);
}
END_TEST

START_TEST(e4_an_enter_is_in_the_parent_and_an_exit_in_the_child)
{
	const struct rota_plan *plan = plan_of(LOOP NODE("LoopCounter/c", "LoopCond", "i_less", ""));
	const struct rota_plan_frame *frame = frame_at(plan, 0, 0);
	const uint32_t *exits = rota_plan_items(plan, frame->exits);

	ck_assert_uint_lt(find_node(plan, "Enter i_enter").number, frame->first_node);
	ck_assert_uint_ge(find_node(plan, "Exit").number, frame->first_node);
	ck_assert_uint_eq(exits[0], find_node(plan, "Exit").number);
	ck_assert_uint_eq(frame->enter_count, 2);
	ck_assert_uint_eq(frame->next_count, 1);
	ck_assert_uint_eq(frame->parallel_iterations, 10);
}
END_TEST

START_TEST(e5_e8_mistakes_in_types_and_keys_are_refused)
{
	assert_refused(type_mistakes[_i].text, type_mistakes[_i].message);
}
END_TEST

START_TEST(a_size_that_changes_in_a_loop_becomes_any_size_wherever_it_reaches)
{
	const struct rota_plan *plan = plan_of(LOOP
		ARRAY("small", "[[1], [2]]")
		ARRAY("large", "[[1, 2, 3], [4, 5, 6]]")
		ENTER("wide", "large", "i", CONSTANT)
		VARIABLE("i", "a", "small", "b_body", "")
		VARIABLE("i", "b", "small", "grown", "")
		VARIABLE("i", "c", "small", "c_body", "")
		NODE("grown", "Add", "b_body, wide", "")
		NODE("which", "Neg", "a:1", "")
		OUTPUTS("y: a_exit"));

	assert_spec(plan, "Exit b_exit", "int32[2, -1]");
	assert_spec(plan, "Send a_exit", "int32[2, -1]");
	assert_spec(plan, "Exit c_exit", "int32[2, 1]");
	assert_spec(plan, "Add grown", "int32[2, 3]");
	assert_spec(plan, "Neg which", "int32[]");
	ck_assert(!(find_node(plan, "Add grown").node->flags & ROTA_NODE_FIXED));
}
END_TEST

START_TEST(e13_the_first_enter_sets_the_window_on_every_worker)
{
	const struct rota_plan *plan = plan_of(INPUTS
		ENTER("e", "late", "i", CONSTANT AT_ONCE(3))
		COUNTING("i", "n", ON(0) AT_ONCE(7))
		NODE("late", "Neg", "n", ON(1))
		NODE("far", "Add", "i_body, e", ON(1)));

	ck_assert_uint_eq(frame_at(plan, 0, 0)->parallel_iterations, 3);
	ck_assert_uint_eq(frame_at(plan, 1, 0)->parallel_iterations, 3);
}
END_TEST

START_TEST(e16_an_iteration_sends_each_value_once_and_a_constant_never)
{
	const struct rota_plan *plan = plan_of(LOOP
		NODE("w", "Neg", "n", ON(0))
		ENTER("weight", "w", "i", CONSTANT)
		NODE("near", "Add", "i_body, weight", ON(0))
		NUMBER("c", 1, "^i_body", ON(1))
		NODE("far", "Add", "i_body, weight", ON(1))
		VARIABLE("i", "v", "n", "v_body", ON(1)));

	ck_assert_uint_eq(count_nodes(plan, "Send"), 3);
	ck_assert_uint_eq(count_nodes(plan, "Send i_body") + count_nodes(plan, "Send i_cond"), 2);
	ck_assert_uint_lt(find_node(plan, "Send w").number, frame_at(plan, 0, 0)->first_node);
	ck_assert_uint_eq(count_nodes(plan, "Enter weight"), 2);
}
END_TEST

START_TEST(e17_control_nodes_move_to_their_producers_and_consumers)
{
	const struct rota_plan *plan = plan_of(LOOP
		ENTER("e", "n", "i", ON(2))
		NODE("m", "Merge", "e, x", ON(1))
		NODE("s", "Switch", "m, i_cond", ON(2))
		NODE("x", "NextIteration", "s:1", ON(2))
		NODE("out", "Exit", "s", ON(2))
		OUTPUTS("y: out"));

	ck_assert_uint_eq(count_nodes(plan, "CPU:2"), 0);
	ck_assert_uint_eq(count_nodes(plan, "CPU:1 Enter e") + count_nodes(plan, "CPU:1 Switch s") +
			  count_nodes(plan, "CPU:1 NextIteration x") +
			  count_nodes(plan, "CPU:1 Exit out") + count_nodes(plan, "CPU:1 Send out"), 5);
}
END_TEST

START_TEST(e18_shadows_gate_the_recvs_and_start_inner_shadows)
{
	const struct rota_plan *plan = plan_of(LOOP
		COUNTING("j", "i_body", "")
		NODE("far", "Neg", "j_body", ON(1))
		NODE("r1", "AllReduce", "far", ", instance: r" ON(1))
		NODE("r2", "AllReduce", "j_body", ", instance: r" ON(2)));
	const struct found_node outer = find_node(plan, "CPU:1 Merge i");
	const struct found_node inner = find_node(plan, "CPU:1 Merge j");

	ck_assert_uint_eq(find_node(plan, "CPU:1 Enter i").pending, 0);
	ck_assert_uint_eq(outer.node->edge_count, 2); /* the Recv of i_cond, and the next */
	ck_assert_uint_eq(find_node(plan, "CPU:1 Enter j").pending, 1);
	ck_assert_uint_eq(inner.node->edge_count, 2);
	ck_assert_uint_eq(find_node(plan, "CPU:1 Recv j_body").pending, 1);
	ck_assert_uint_eq(frame_at(plan, 1, 1)->parent, 0);
	for (uint32_t depth = 0; depth < 2; depth++) {
		ck_assert_uint_eq(bits_of(plan, frame_at(plan, 0, depth)->receivers), 2 | 4);
		ck_assert_uint_eq(bits_of(plan, frame_at(plan, 0, depth)->senders), 0);
		ck_assert_uint_eq(bits_of(plan, frame_at(plan, 1, depth)->receivers), 4);
		ck_assert_uint_eq(bits_of(plan, frame_at(plan, 1, depth)->senders), 1 | 4);
	}
}
END_TEST

START_TEST(e18_a_loop_on_one_worker_gets_no_shadow)
{
	const struct rota_plan *plan = plan_of(LOOP
		ENTER("unused", "n", "i", CONSTANT ON(1))
		NODE("after", "Neg", "i_exit", ON(1)));

	ck_assert_uint_eq(count_nodes(plan, "Merge"), 1);
	ck_assert_uint_eq(rota_plan_partition(plan, 1)->frames.count, 0);
}
END_TEST

START_TEST(e18_what_could_strand_another_worker_is_refused)
{
	assert_refused(spanning_mistakes[_i].text, spanning_mistakes[_i].message);
}
END_TEST

START_TEST(e19_attributes_flow_back_through_control_nodes_and_round_loops)
{
	const struct rota_plan *plan = plan_of(LOOP
		NODE("first", "Neg", "n", ON(0))
		VARIABLE("i", "a", "first", "b_body", "")
		VARIABLE("i", "b", "n", "fed", "")
		NODE("fed", "Neg", "b_body", "")
		NODE("shown", "Neg", "i_body", "")
		NODE("seen", "Emit", "shown", "")
		OUTPUTS("y: a_exit, which: i_exit"));

	ck_assert_uint_eq(find_node(plan, "Neg first").node->allocation, ROTA_ALLOCATION_SHARED);
	ck_assert_uint_eq(find_node(plan, "Neg fed").node->allocation, ROTA_ALLOCATION_SHARED);
	ck_assert_uint_eq(find_node(plan, "Neg shown").node->allocation, ROTA_ALLOCATION_SHARED);
	ck_assert_uint_eq(find_node(plan, "Less").node->allocation, 0);
}
END_TEST

START_TEST(e19_a_gpu_loop_that_only_counts_stays_on_the_host)
{
	const struct rota_plan *plan = plan_of(INPUTS COUNTING("i", "n", ", device: GPU:0"));

	require(find_node(plan, "Less i_less").node->allocation & ROTA_ALLOCATION_ON_HOST);
	ck_assert_uint_eq(count_nodes(plan, " To"), 0);
}
END_TEST

START_TEST(e19_a_predicate_from_device_data_is_copied_in_each_iteration)
{
	const struct rota_plan *plan = plan_of(
		"workers: 1\ndevices: GPU\ninputs: [{name: n, dtype: int32, shape: []}]\n"
		"nodes: {w: {init: {i: 0}, nodes: {more: {AllReduce: i}},\n"
		"            while: {Less: [i, n]}, next: {i: {Add: [more, 1]}}}}");

	ck_assert_uint_eq(count_nodes(plan, "ToHost"), 1);
	ck_assert_uint_ge(find_node(plan, "ToHost").number, frame_at(plan, 0, 0)->first_node);
	require(!(find_node(plan, "Less w").node->allocation & ROTA_ALLOCATION_ON_HOST));
}
END_TEST

/* clang-format on */

static int compile_nest(unsigned depth, struct rota_error *err)
{
	char text[8192] = INPUTS "- {name: e0, op: Identity, inputs: [n]}\n";

	for (unsigned i = 1; i <= depth; i++)
		sprintf(text + strlen(text), ENTER("e%u", "e%u", "l%u", ""), i, i - 1, i);
	return compile_text(text, strlen(text), NULL, NULL, err);
}

START_TEST(loops_nest_up_to_a_limit)
{
	struct rota_error err;

	assert_ok(compile_nest(ROTA_MAX_LOOP_DEPTH, &err));
	assert_fails(compile_nest(ROTA_MAX_LOOP_DEPTH + 1, &err), ROTA_INVALID_ARGUMENT,
		     "node 'e101': loop 'l101' is nested deeper than the limit of 100");
}
END_TEST

static int compile_merge(unsigned width, const struct rota_plan **plan, struct rota_error *err)
{
	char text[2048] = INPUTS "- {name: m, op: Merge, inputs: [^p";

	for (unsigned i = 0; i <= width; i++)
		sprintf(text + strlen(text), "%s", i < width ? ", n" : "]}\n");
	return compile_text(text, strlen(text), NULL, plan, err);
}

START_TEST(e8_a_merge_takes_up_to_255_inputs)
{
	const struct rota_plan *plan = NULL;
	struct rota_error err;

	assert_ok(compile_merge(255, &plan, &err));
	ck_assert_uint_eq(find_node(plan, "Merge").pending, (255U << ROTA_PENDING_BITS) + 1);
	assert_fails(compile_merge(256, NULL, &err), ROTA_INVALID_ARGUMENT,
		     "Merge takes at most 255 inputs");
}
END_TEST

START_TEST(a_node_has_a_limit_on_its_edges)
{
	const size_t count = (size_t)1 << ROTA_PENDING_BITS;
	const char **inputs = calloc(count + 1, sizeof(*inputs));
	const struct rota_node_def node = { .name = "a", .op = "NoOp", .inputs = inputs };
	struct rota_graph *graph;
	struct rota_error err;
	int fd;

	ck_assert_ptr_nonnull(inputs);
	for (size_t i = 0; i < count; i++)
		inputs[i] = "^a";
	assert_ok(rota_graph_new("wide", &graph, &err));
	assert_ok(rota_graph_add_node(graph, &node, &err));
	assert_fails(rota_plan_compile(graph, NULL, &fd, &err), ROTA_INVALID_ARGUMENT,
		     "it has 4194304 inputs; the limit is 4194303");
	rota_graph_free(graph);
	free(inputs);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("frames");
	TCase *tests = tcase_create("all");

	tcase_add_test(tests, e3_only_partitions_that_can_meet_a_dead_value_or_a_loop_pay_for_them);
	tcase_add_loop_test(tests, e4_mistakes_in_frames_are_refused, 0,
			    ROTA_COUNT(frame_mistakes));
	tcase_add_test(tests, e4_an_enter_is_in_the_parent_and_an_exit_in_the_child);
	tcase_add_loop_test(tests, e5_e8_mistakes_in_types_and_keys_are_refused, 0,
			    ROTA_COUNT(type_mistakes));
	tcase_add_test(tests, a_size_that_changes_in_a_loop_becomes_any_size_wherever_it_reaches);
	tcase_add_test(tests, e13_the_first_enter_sets_the_window_on_every_worker);
	tcase_add_test(tests, e16_an_iteration_sends_each_value_once_and_a_constant_never);
	tcase_add_test(tests, e17_control_nodes_move_to_their_producers_and_consumers);
	tcase_add_test(tests, e18_shadows_gate_the_recvs_and_start_inner_shadows);
	tcase_add_test(tests, e18_a_loop_on_one_worker_gets_no_shadow);
	tcase_add_loop_test(tests, e18_what_could_strand_another_worker_is_refused, 0,
			    ROTA_COUNT(spanning_mistakes));
	tcase_add_test(tests, e19_attributes_flow_back_through_control_nodes_and_round_loops);
	tcase_add_test(tests, e19_a_gpu_loop_that_only_counts_stays_on_the_host);
	tcase_add_test(tests, e19_a_predicate_from_device_data_is_copied_in_each_iteration);
	tcase_add_test(tests, loops_nest_up_to_a_limit);
	tcase_add_test(tests, e8_a_merge_takes_up_to_255_inputs);
	tcase_add_test(tests, a_node_has_a_limit_on_its_edges);
	suite_add_tcase(suite, tests);
	return suite;
}
