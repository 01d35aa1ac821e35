/* The nodes that the compiler adds, the counts that workers start from, and allocation. */
#include "tests/graph/fixtures.h"

#define A_ON(device) INPUT_X "- {name: a, op: Neg, inputs: [x], device: " device "}\n"

enum {
	NETWORK = ROTA_ALLOCATION_NETWORK,
	DMA = ROTA_ALLOCATION_DMA,
	ON_HOST = ROTA_ALLOCATION_ON_HOST,
	SHARED = ROTA_ALLOCATION_SHARED,
};

START_TEST(e2_a_node_awaits_every_edge_and_x_plus_x_counts_two)
{
	const struct rota_plan *plan =
		plan_of(A_ON("CPU:0") "- {name: b, op: Add, inputs: [a, ^a, a, ^n]}\n"
				      "- {name: n, op: NoOp}\n");
	struct found_node a = find_node(plan, "Neg a");
	struct found_node b = find_node(plan, "Add b");
	const uint32_t *roots = rota_plan_items(plan, a.partition->roots);

	ck_assert_uint_eq(b.pending, 4);
	ck_assert_uint_eq(b.node->input_count, 2);
	ck_assert_uint_eq(a.node->edge_count, 3);
	ck_assert_uint_eq(a.edges[0].slot, ROTA_PLAN_NONE);
	ck_assert_uint_eq(a.edges[1].slot, b.node->first_slot + 1);
	ck_assert_uint_eq(a.edges[2].slot, b.node->first_slot);
	ck_assert_uint_eq(a.partition->roots.count, 1);
	ck_assert_uint_eq(roots[0], find_node(plan, "NoOp n").number);
}
END_TEST

START_TEST(e16_a_value_goes_to_each_device_once)
{
	const struct rota_plan *plan =
		plan_of(A_ON("CPU:0") "- {name: b, op: Add, inputs: [a, a:0], device: CPU:1}\n"
				      "- {name: c, op: Neg, inputs: [a], device: CPU:1}\n"
				      "- {name: d, op: Neg, inputs: [a], device: CPU:2}\n");

	ck_assert_uint_eq(count_nodes(plan, "CPU:0 Send a"), 2);
	ck_assert_uint_eq(find_node(plan, "CPU:1 Recv a").node->edge_count, 3);
	ck_assert_uint_eq(find_node(plan, "CPU:2 Recv a").node->edge_count, 1);
	ck_assert_uint_eq(find_node(plan, "Add b").pending, 2);
}
END_TEST

START_TEST(e16_a_control_edge_crosses_without_a_value)
{
	const struct rota_plan *plan =
		plan_of(A_ON("GPU:0") "- {name: b, op: NoOp, inputs: [^a], device: GPU:1}\n"
				      "- {name: c, op: NoOp, inputs: [^a], device: GPU:1}\n");
	struct found_node send = find_node(plan, "GPU:0 Send a");
	struct found_node recv = find_node(plan, "GPU:1 Recv a");

	ck_assert_uint_eq(count_nodes(plan, "ToHost"), 0);
	ck_assert_uint_eq(send.node->input_count, 0);
	ck_assert_uint_eq(send.pending, 1);
	ck_assert_uint_eq(send.node->send.partition, 1);
	ck_assert_uint_eq(send.node->send.target, recv.number);
	ck_assert_uint_eq(recv.node->recv.partition, 0);
	ck_assert_uint_eq(recv.node->spec, ROTA_PLAN_NONE);
	ck_assert_uint_eq(recv.node->edge_count, 2);
	ck_assert_uint_eq(recv.edges[0].slot, ROTA_PLAN_NONE);
}
END_TEST

START_TEST(e16_a_value_is_copied_to_or_from_a_gpu_once)
{
	const struct rota_plan *plan =
		plan_of(A_ON("GPU:0") "- {name: b, op: Add, inputs: [a, a], device: GPU:1}\n"
				      "- {name: c, op: Add, inputs: [a, x], device: CPU:0}\n"
				      "- {name: d, op: Add, inputs: [a, x], device: GPU:0}\n"
				      "outputs: {y: a}\n");

	ck_assert_uint_eq(find_node(plan, "ToHost").node->edge_count, 3);
	ck_assert_uint_eq(find_node(plan, "GPU:0 ToDevice x").node->edge_count, 2);
	ck_assert_uint_eq(find_node(plan, "GPU:1 ToDevice a").node->edge_count, 2);
	ck_assert_uint_eq(count_nodes(plan, "ToDevice"), 2);
}
END_TEST

START_TEST(a_value_that_may_be_large_is_lent_from_gpu_to_gpu)
{
	const struct rota_plan *plan =
		plan_of("inputs: [{name: x, dtype: int8, shape: [257]}]\nnodes:\n"
			"- {name: a, op: Neg, inputs: [x], device: GPU:0}\n"
			"- {name: b, op: Identity, inputs: [a], device: GPU:1}\n"
			"- {name: c, op: Neg, inputs: [a], device: GPU:2}\n");

	ck_assert_uint_eq(count_nodes(plan, "ToHost"), 0);
	ck_assert_uint_eq(count_nodes(plan, "GPU:0 ToPeer a"), 2);
	ck_assert_uint_eq(find_node(plan, "Neg a").node->allocation, ROTA_ALLOCATION_WINDOW);
	ck_assert_uint_eq(find_node(plan, "GPU:1 ToDevice a").node->edge_count, 1);
	ck_assert_uint_eq(find_node(plan, "Identity b").node->allocation, 0);
}
END_TEST

START_TEST(the_client_feeds_each_device_that_needs_an_input)
{
	const struct rota_plan *plan =
		plan_of(A_ON("CPU:0") "- {name: b, op: Add, inputs: [x, x, ^x], device: CPU:1}\n");
	const struct rota_plan_feed *feeds = rota_plan_items(plan, plan->feeds);

	ck_assert_uint_eq(count_nodes(plan, "Send"), 0);
	ck_assert_uint_eq(plan->feeds.count, 2);
	ck_assert_uint_eq(feeds[1].partition, 1);
	ck_assert_uint_eq(feeds[1].node, find_node(plan, "CPU:1 Recv x").number);
	ck_assert_uint_eq(find_node(plan, "CPU:1 Recv x").node->recv.partition, ROTA_PLAN_CLIENT);
}
END_TEST

START_TEST(e20_a_constant_is_shared_not_sent_unless_it_has_control_inputs)
{
	const struct rota_plan *plan = plan_of(
		A_ON("CPU:0") "- {name: v, op: Const, dtype: int8, value: 1, device: CPU:0}\n"
			      "- {name: w, op: Const, dtype: int8, value: 2, inputs: [^a]}\n"
			      "- {name: b, op: Add, inputs: [v, w], device: CPU:1}\n");

	ck_assert_ptr_eq(find_constant(plan, "CPU:0 Const v").data,
			 find_constant(plan, "CPU:1 Const v").data);
	ck_assert_uint_eq(find_node(plan, "Const w").pending, 1);
	ck_assert_str_eq(rota_plan_text(plan, find_node(plan, "Send").detail->name), "w");
}
END_TEST

START_TEST(sends_then_collectives_are_the_most_urgent_consumers)
{
	const struct rota_plan *plan =
		plan_of(A_ON("CPU:0") "- {name: b, op: Neg, inputs: [a]}\n"
				      "- {name: c, op: Neg, inputs: [a], device: CPU:1}\n"
				      "- {name: d, op: AllReduce, inputs: [a], instance: i}\n"
				      "- {name: e, op: Neg, inputs: [a]}\n");
	const struct rota_plan_edge *edges = find_node(plan, "Neg a").edges;

	ck_assert_uint_eq(edges[3].node, find_node(plan, "Send a").number);
	ck_assert_uint_eq(edges[2].node, find_node(plan, "AllReduce d").number);
	ck_assert_uint_eq(edges[1].node, find_node(plan, "Neg b").number);
}
END_TEST

START_TEST(the_client_starts_only_workers_that_would_otherwise_sit_on_work)
{
	const struct rota_plan *plan = plan_of(
		A_ON("CPU:0") "- {name: w, op: Const, dtype: float32, value: 1, device: CPU:1}\n"
			      "- {name: b, op: Add, inputs: [a, w], device: CPU:1}\n"
			      "- {name: c, op: Neg, inputs: [w], device: CPU:2}\n"
			      "- {name: d, op: Add, inputs: [b, c], device: CPU:2}\n"
			      "- {name: e, op: NoOp, device: CPU:3}\n"
			      "- {name: f, op: NoOp, device: CPU:4}\n"
			      "- {name: g, op: NoOp, inputs: [^f], device: CPU:5}\n"
			      "- {name: h, op: NoOp, inputs: [^g], device: CPU:4}\n");
	static const bool expected[] = { false, false, true, true, true, false };

	for (uint32_t i = 0; i < ROTA_COUNT(expected); i++)
		ck_assert_uint_eq(rota_plan_partition(plan, i)->needs_start, expected[i]);
}
END_TEST

#define THEN(op, device) "- {name: b, op: " op ", inputs: [a], device: " device "}\n"
#define A_REDUCED INPUT_X "- {name: a, op: AllReduce, inputs: [x], instance: i, device: CPU:0}\n"

static const struct {
	const char *text;
	const char *node;
	unsigned allocation;
} allocations[] = {
	{ A_ON("CPU:0") THEN("Neg", "CPU:0"), "Neg a", 0 },
	{ A_ON("CPU:0") "outputs: {y: a}", "Neg a", SHARED },
	{ A_ON("CPU:0") THEN("Neg", "CPU:1"), "Neg a", SHARED },
	{ A_ON("CPU:0") THEN("Neg", "CPU:1"), "Recv a", 0 },
	{ A_ON("CPU:0") THEN("Neg", "GPU:0"), "Neg a", SHARED | DMA },
	{ A_ON("CPU:0") THEN("Neg", "GPU:0"), "Recv a", ON_HOST | DMA },
	{ A_ON("CPU:0") THEN("Neg", "GPU:0"), "ToDevice a", 0 },
	{ A_ON("GPU:0") THEN("Neg", "CPU:0"), "Neg a", 0 },
	{ A_ON("GPU:0") THEN("Neg", "CPU:0"), "ToHost a", ON_HOST | DMA | SHARED },
	{ A_ON("GPU:0") THEN("Neg", "CPU:0"), "Recv a", DMA },
	{ A_REDUCED, "AllReduce a", NETWORK },
	/* The union, over data edges only. */
	{ A_REDUCED THEN("Neg", "GPU:0"), "AllReduce a", NETWORK | SHARED | DMA },
	{ A_ON("CPU:0") "- {name: b, op: NoOp, inputs: [^a], device: GPU:0}", "Neg a", 0 },
	/* Identity hands on its input's memory. */
	{ A_ON("CPU:0") THEN("Identity", "CPU:0") "outputs: {y: b}", "Neg a", SHARED },
	{ A_ON("CPU:0") THEN("Identity", "GPU:0"), "Identity b", ON_HOST },
	{ A_ON("GPU:0") THEN("Identity", "GPU:0"), "Identity b", 0 },
	{ "nodes: [{name: a, op: Const, dtype: bytes, value: text, device: GPU:0}]\n"
	  "outputs: {y: a}",
	  "Const a", ON_HOST | SHARED },
};

START_TEST(e19_allocation_attributes)
{
	const struct rota_plan *plan = plan_of(allocations[_i].text);

	ck_assert_uint_eq(find_node(plan, allocations[_i].node).node->allocation,
			  allocations[_i].allocation);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("graph partitioning");
	TCase *tests = tcase_create("all");

	tcase_add_test(tests, e2_a_node_awaits_every_edge_and_x_plus_x_counts_two);
	tcase_add_test(tests, e16_a_value_goes_to_each_device_once);
	tcase_add_test(tests, e16_a_control_edge_crosses_without_a_value);
	tcase_add_test(tests, e16_a_value_is_copied_to_or_from_a_gpu_once);
	tcase_add_test(tests, a_value_that_may_be_large_is_lent_from_gpu_to_gpu);
	tcase_add_test(tests, the_client_feeds_each_device_that_needs_an_input);
	tcase_add_test(tests, e20_a_constant_is_shared_not_sent_unless_it_has_control_inputs);
	tcase_add_test(tests, sends_then_collectives_are_the_most_urgent_consumers);
	tcase_add_test(tests, the_client_starts_only_workers_that_would_otherwise_sit_on_work);
	tcase_add_loop_test(tests, e19_allocation_attributes, 0, ROTA_COUNT(allocations));
	suite_add_tcase(suite, tests);
	return suite;
}
