/* How the compiler settles groups, ranks and instances, and what it refuses. */
#include "tests/cliques/recordings.h"
#include "tests/short/header.h"
#include "topology/clique_key.h"

#define X "inputs: [{name: x, dtype: int8, shape: [2, 4]}]\n"
/* Lines 3 and 4. */
#define PAIR(a, b)                                                                    \
	X "nodes:\n- {name: a, inputs: [x], instance: i, device: CPU:0, op: " a "}\n" \
	  "- {name: b, inputs: [x], instance: i, device: CPU:1, op: " b "}\n"
#define BOTH(keys) PAIR(keys, keys)
#define DIFFER(need, b, a)                                                 \
	"g.yaml:4: node 'b': instance 'i' needs " need ", but this has " b \
	" on CPU:1, and 'a' has " a " on CPU:0"
#define AT_A "g.yaml:3: node 'a': "
/* The node is on line 5. */
#define ON(workers, top, node) \
	X "workers: " #workers "\ndevices: GPU\n" top "\nnodes: {y: " node "}\n"
#define TWO_BY_TWO(node) ON(4, "assignment: {replicas: 2}", node)
#define AT_Y "g.yaml:5: node 'y@0': "

static struct rota_error err;

/* Each clique's devices by rank, as "0,1 1,0". */
static const char *cliques_of(const struct rota_plan *plan)
{
	const struct rota_plan_clique *cliques = rota_plan_items(plan, plan->cliques);
	static char text[1024];
	char *end = text;

	for (size_t i = 0; i < plan->cliques.count; i++) {
		const uint32_t *partitions = rota_plan_items(plan, cliques[i].partitions);
		struct rota_clique_key key = { 0 };

		for (size_t rank = 0; rank < cliques[i].partitions.count; rank++)
			assert_ok(rota_clique_key_add(
				&key, rota_plan_device(plan, partitions[rank]).index, &err));
		end += sprintf(end, "%s%s", i ? " " : "", rota_clique_key_text(&key).text);
	}
	return text;
}

static void assert_cliques(const char *text, rota_survey_fn *survey, const char *expected)
{
	const struct rota_compile_options options = { .survey = survey };
	const struct rota_plan *plan;

	assert_ok(compile_text(text, strlen(text), &options, &plan, &err));
	ck_assert_str_eq(cliques_of(plan), expected);
}

#define REFUSALS(name, ...)                                                    \
	START_TEST(name)                                                       \
	{                                                                      \
		static const struct mistake mistakes[] = { __VA_ARGS__ };      \
                                                                               \
		for (size_t i = 0; i < ROTA_COUNT(mistakes); i++)              \
			assert_refused(mistakes[i].text, mistakes[i].message); \
	}                                                                      \
	END_TEST

/* clang-format off */
REFUSALS(c5_a_group_is_whole_and_of_one_type_before_anything_runs,
	{ TWO_BY_TWO("{AllReduce: x, over: replicas, devices: [GPU:0, GPU:2]}"),
	  AT_Y "its group is 0,1, but instance 'y@*' has no node on device 1" },
	{ ON(5, "assignment: {replicas: 2, partitions: 2}", "{AllReduce: x, over: both}"),
	  "g.yaml:5: node 'y@4': device 4 is not in the assignment, which has 0,2,1,3" },
	{ X "nodes: {y: {Barrier: [], devices: [CPU:0, GPU:0]}}",
	  "g.yaml:2: node 'y@1': instance 'y@*' needs devices of one type, but this has Barrier on "
	  "GPU:0, and 'y@0' has Barrier on CPU:0" })

REFUSALS(c6_a_ring_order_that_does_not_fit_is_never_ignored,
	{ BOTH("AllReduce, ring_order: [1]"),
	  AT_A "ring_order: [1] must list each of the devices 0,1 once" },
	{ BOTH("AllReduce, ring_order: [1, 2]"),
	  AT_A "ring_order: [1, 2] must list each of the devices 0,1 once" },
	{ BOTH("AllReduce, ring_order: [1, 1]"),
	  AT_A "ring_order: [1, 1] must list each of the devices 0,1 once" },
	{ BOTH("AllReduce, ring_order: 1"),
	  AT_A "ring_order: expected a list, such as [1, 0], found a single value" },
	{ BOTH("AllReduce, ring_order: [0, -1]"),
	  AT_A "ring_order: expected a number from 0 up, found -1" },
	{ PAIR("AllReduce, ring_order: [1, 0]", "AllReduce"),
	  DIFFER("one 'ring_order'", "none", "[1, 0]") })

REFUSALS(c8_ranks_are_given_by_all_or_none_and_are_distinct_and_in_range,
	{ PAIR("AllGather, rank: 1", "AllGather"),
	  DIFFER("a 'rank' on all its nodes or none", "none", "one") },
	{ BOTH("AllGather, rank: 1"), DIFFER("a rank of its own for each node", "1", "1") },
	{ PAIR("AllGather, rank: 2", "AllGather, rank: 0"), AT_A "rank 2 is not one of 0 to 1" },
	{ BOTH("AllGather, rank: -1"),
	  AT_A "rank: expected a whole number from 0 to 255, found '-1'" },
	{ BOTH("AllGather, rank: 0, ring_order: [0, 1]"),
	  AT_A "'rank', 'ring_order' and 'over' each decide the ranks; give one" })

REFUSALS(c9_an_instance_has_one_operation,
	{ PAIR("AllGather", "AllToAll"), DIFFER("one 'op'", "AllToAll", "AllGather") },
	{ PAIR("AllGather", "AllGather, axis: 1"), DIFFER("one 'axis'", "1", "0") },
	{ PAIR("Permute, shift: 1", "Permute, shift: 2"), DIFFER("one 'shift'", "2", "1") },
	{ PAIR("Permute, destinations: [1, 0]", "Permute, destinations: [1, null]"),
	  DIFFER("one 'destinations'", "[1, null]", "[1, 0]") })

REFUSALS(c10_a_broadcast_has_exactly_one_source,
	{ PAIR("Broadcast, root: 0", "Broadcast, root: 1"), DIFFER("one 'root'", "1", "0") },
	{ BOTH("Broadcast, root: 2"), AT_A "root 2 is not one of 0 to 1" })

REFUSALS(k3_an_assignment_is_a_matrix_of_distinct_devices,
	{ "assignment: {replicas: 0, partitions: 2}",
	  "g.yaml:1: replicas: expected a whole number from 1 up, found '0'" },
	{ "assignment: {replicas: 16, partitions: 17}",
	  "g.yaml:1: assignment: 16 replicas of 17 partitions are not from 1 to 256 devices" },
	{ "assignment: []",
	  "g.yaml:1: assignment: 0 replicas of 0 partitions are not from 1 to 256 devices" },
	{ "assignment: {replicas: 2}", "g.yaml:1: assignment: expected a count of 'partitions'" },
	{ "assignment: [[0, 1], [1, 2]]", "g.yaml:1: assignment: device 1 is listed twice" },
	{ "assignment: [[0, 1], [2]]",
	  "g.yaml:1: assignment: the first replica has 2 partitions, but this has 1" },
	{ ON(3, "assignment: {replicas: 2}", "x"),
	  "g.yaml:4: assignment: 3 workers do not make 2 equal replicas" },
	{ ON(2, "", "{AllReduce: x, over: replicas}"),
	  AT_Y "'over' needs the graph to have an 'assignment'" })

REFUSALS(k4_each_member_is_in_exactly_one_group,
	{ TWO_BY_TWO("{AllReduce: x, over: replicas, groups: [[1]]}"),
	  AT_Y "groups: none has this node's replica, 0" },
	{ TWO_BY_TWO("{AllReduce: x, over: partitions, groups: [[0], [1, 0]]}"),
	  AT_Y "groups: partition 0 is listed twice" },
	{ TWO_BY_TWO("{AllReduce: x, over: ids, groups: [[0, 1, 2, 4]]}"),
	  AT_Y "groups: id 4 is not one of 0 to 3" },
	{ TWO_BY_TWO("{AllReduce: x, over: ids}"), AT_Y "'over: ids' needs 'groups'" },
	{ BOTH("AllReduce, groups: [[0, 1]]"),
	  AT_A "'groups' needs 'over', to say what its numbers stand for" },
	{ BOTH("AllReduce, over: all"),
	  AT_A "over: expected replicas, partitions, both or ids; found 'all'" })

REFUSALS(axes_and_destinations_are_checked,
	{ BOTH("AllGather, axis: 2"), AT_A "int8[2, 4] has no axis 2" },
	{ BOTH("AllToAll, gather_axis: -3"), AT_A "int8[1, 4] has no axis -3" },
	{ ON(3, "", "{ReduceScatter: x, axis: 1}"),
	  AT_Y "axis 1 of int8[2, 4] cannot be shared equally among 3 ranks" },
	{ BOTH("AllGather, reduction: max"), AT_A "AllGather takes no 'reduction'" },
	{ BOTH("Barrier"), AT_A "Barrier takes 0 inputs, but has 1" },
	{ BOTH("Permute, shift: null"), AT_A "Permute needs either 'destinations' or a 'shift'" },
	{ BOTH("Permute, destinations: [1]"),
	  AT_A "destinations: expected one for each of 2 ranks, found 1" },
	{ BOTH("Permute, destinations: [1, 1]"), AT_A "destination 1 is given twice" },
	{ BOTH("Permute, destinations: [0, 2]"), AT_A "destination 2 is not one of 0 to 1" },
	{ BOTH("Permute, destinations: [null, null]"), AT_A "destinations: all are null" })

#define SHARE(op) \
	"g.yaml:6: node 'out': one value is needed here, but each device has its own, from the " \
	op " on line 5; combine them with an AllGather, or choose one with name@0"
#define OUTPUT "outputs: {out: y}"

REFUSALS(one_rank_s_result_is_never_taken_for_the_whole,
	{ ON(2, "", "{Neg: {ReduceScatter: x}}") OUTPUT, SHARE("ReduceScatter") },
	{ ON(2, "", "{Reduce: x, root: 1}") OUTPUT, SHARE("Reduce") },
	{ TWO_BY_TWO("{AllGather: {Permute: x, shift: 1}, over: partitions}") OUTPUT,
	  SHARE("Permute") })
/* clang-format on */

START_TEST(c6_a_ring_order_or_ranks_come_before_the_devices_numbers)
{
	assert_cliques(ON(3, "", "{AllReduce: x, ring_order: [2, 0, 1]}"), NULL, "2,0,1");
	assert_cliques(PAIR("AllGather, rank: 1", "AllGather, rank: 0"), NULL, "1,0");
}
END_TEST

static int survey_two_islands(struct rota_strengths *out, struct rota_error *error)
{
	static const bool in_first[8] = { [0] = true, [1] = true, [6] = true, [7] = true };

	(void)error;
	for (int a = 0; a < 8; a++)
		for (int b = 0; b < 8; b++)
			out->between[a][b] = in_first[a] == in_first[b] ? 2 : 0;
	out->between[3][7] = out->between[7][3] = 1;
	return ROTA_OK;
}

START_TEST(c7_a_ring_follows_the_strongest_links)
{
	assert_cliques(ON(8, "", "{AllReduce: x}"), survey_two_islands, "0,1,6,7,3,2,4,5");
	assert_cliques(X
		       "nodes: {y: {AllReduce: x, devices: [GPU:5, GPU:6, GPU:2, GPU:1, GPU:70]}}",
		       survey_two_islands, "1,6,2,5,70");
}
END_TEST

START_TEST(c7_links_never_change_what_a_graph_means)
{
	assert_cliques(ON(8, "", "{AllGather: {AllReduce: x}}"), survey_two_islands,
		       "0,1,2,3,4,5,6,7");
}
END_TEST

START_TEST(c7_the_links_of_recorded_machines)
{
	struct rota_strengths found = { 0 };

	use_recording(POWER8);
	assert_ok(rota_strengths_survey(&found, &err));
	require(found.between[0][1] > 40000 && found.between[3][2] == found.between[0][1]);
	require(found.between[1][2] == 1 && !found.between[0][4]);
	assert_cliques(ON(4, "", "{AllReduce: x}"), rota_strengths_survey, "0,1,2,3");
	use_crossed_recording();
	assert_cliques(ON(4, "", "{AllReduce: x}"), rota_strengths_survey, "0,2,3,1");
	use_recording("nvidiaDGX2.xml");
	assert_cliques(ON(16, "", "{AllReduce: x}"), rota_strengths_survey,
		       "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15");
	use_recording("24em64t-2n6c2t-pci.xml");
	assert_ok(rota_strengths_survey(&found, &err));
	require(found.between[1][2] > found.between[0][1]);
}
END_TEST

START_TEST(k1_a_key_is_ordered_and_has_no_device_twice)
{
	struct rota_clique_key forwards = { 2, { 0, 1 } }, backwards = { 2, { 1, 0 } };

	require(!rota_clique_keys_equal(&forwards, &backwards));
	require(rota_clique_key_find(&backwards, 0) == 1);
	assert_fails(rota_clique_key_add(&forwards, 1, &err), ROTA_INVALID_ARGUMENT, "twice");
	for (uint32_t id = 2; id < ROTA_MAX_DEVICES; id++)
		assert_ok(rota_clique_key_add(&backwards, id, &err));

	const struct rota_clique_key_text text = rota_clique_key_text(&backwards);

	require(!strncmp(text.text, "1,0,2,", 6) && strstr(text.text, "..."));
}
END_TEST

START_TEST(k3_k4_groups_come_from_the_assignment)
{
	assert_cliques(ON(8, "assignment: {replicas: 2, partitions: 4}",
			  "{AllReduce: x, over: partitions}"),
		       NULL, "0,2,4,6 1,3,5,7");
	assert_cliques(ON(8, "assignment: {partitions: 4}", "{AllReduce: x, over: replicas}"), NULL,
		       "0,1 2,3 4,5 6,7");
	assert_cliques(ON(8, "assignment: [[0, 1, 2, 3], [4, 5, 6, 7]]",
			  "{AllReduce: x, over: partitions, groups: [[1, 0], [2, 3]]}"),
		       NULL, "1,0 2,3 5,4 6,7");
	assert_cliques(ON(6, "assignment: {replicas: 3}",
			  "{AllReduce: x, over: both, groups: [[2, 0], [1]]}"),
		       NULL, "2,5,0,3 1,4");
}
END_TEST

START_TEST(every_replica_has_all_the_shards)
{
	const struct rota_plan *plan =
		plan_of(with_weights("workers: 4\nassignment: {replicas: 2}\ndevices: CPU\n"
				     "nodes: {w: {tensor: w, shard: 0}, y: {AllGather: w, over: "
				     "partitions}}\noutputs: {y: y}"));

	assert_tensor(find_constant(plan, "Const w@1"), "int32[1, 5]",
		      ((int32_t[]){ 1, 2, 3, 4, 5 }));
	assert_tensor(find_constant(plan, "Const w@2"), "int32[1, 5]",
		      ((int32_t[]){ 6, 7, 8, 9, 10 }));
	ck_assert_uint_eq(plan->constants.count, 2);
}
END_TEST

START_TEST(an_inner_axis_costs_a_kernel_unless_its_blocks_are_whole)
{
	ck_assert_uint_eq(count_nodes(plan_of(ON(2, "", "{AllToAll: x, axis: 1}")), "Blocks"), 4);
	ck_assert_uint_eq(
		count_nodes(plan_of(ON(2, "", "{AllToAll: x, gather_axis: 1}")), "Blocks"), 0);
}
END_TEST

START_TEST(the_builder_states_what_a_file_can)
{
	static const char *const devices[] = { "CPU:0", "CPU:1", "CPU:2", "CPU:3" };
	struct rota_node_def node = {
		.op = "Barrier",
		.attributes =
			ROTA_LIST("instance", "i", "over", "partitions", "groups", "[[1, 0]]"),
	};
	struct rota_graph *graph;

	assert_ok(rota_graph_new("built", &graph, &err));
	assert_fails(rota_graph_assign_devices(graph, 0, 2, NULL, &err), ROTA_INVALID_ARGUMENT,
		     "0 replicas");
	assert_ok(rota_graph_assign_devices(graph, 2, 2, (uint32_t[]){ 0, 1, 2, 3 }, &err));
	for (size_t i = 0; i < ROTA_COUNT(devices); i++) {
		node.name = devices[i] + strlen("CPU:");
		node.device = devices[i];
		assert_ok(rota_graph_add_node(graph, &node, &err));
	}
	for (int i = 0; i < 2; i++) {
		node.attributes = ROTA_LIST("groups", i ? "[[0" : "");
		assert_fails(rota_graph_add_node(graph, &node, &err), ROTA_INVALID_ARGUMENT,
			     "groups: ");
	}
	ck_assert_str_eq(cliques_of(plan_of_graph(graph)), "1,0 3,2");
	rota_graph_free(graph);
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;
	Suite *suite = suite_with_case("resolution", &tests);

	tcase_add_test(tests, c5_a_group_is_whole_and_of_one_type_before_anything_runs);
	tcase_add_test(tests, c6_a_ring_order_that_does_not_fit_is_never_ignored);
	tcase_add_test(tests, c8_ranks_are_given_by_all_or_none_and_are_distinct_and_in_range);
	tcase_add_test(tests, c9_an_instance_has_one_operation);
	tcase_add_test(tests, c10_a_broadcast_has_exactly_one_source);
	tcase_add_test(tests, k3_an_assignment_is_a_matrix_of_distinct_devices);
	tcase_add_test(tests, k4_each_member_is_in_exactly_one_group);
	tcase_add_test(tests, axes_and_destinations_are_checked);
	tcase_add_test(tests, one_rank_s_result_is_never_taken_for_the_whole);
	tcase_add_test(tests, c6_a_ring_order_or_ranks_come_before_the_devices_numbers);
	tcase_add_test(tests, c7_a_ring_follows_the_strongest_links);
	tcase_add_test(tests, c7_links_never_change_what_a_graph_means);
	tcase_add_test(tests, k1_a_key_is_ordered_and_has_no_device_twice);
	tcase_add_test(tests, k3_k4_groups_come_from_the_assignment);
	tcase_add_test(tests, every_replica_has_all_the_shards);
	tcase_add_test(tests, an_inner_axis_costs_a_kernel_unless_its_blocks_are_whole);
	tcase_add_test(tests, the_builder_states_what_a_file_can);
	if (suite_shared_folder())
		tcase_add_test(tests, c7_the_links_of_recorded_machines);
	return suite;
}
