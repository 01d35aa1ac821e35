/* Instances, their cliques, and the graphs that could only hang. */
#include "tests/graph/fixtures.h"

#define INPUTS                                                                                 \
	"inputs: [{name: x, dtype: int8, shape: [2]}, {name: long, dtype: int8, shape: [3]}, " \
	"{name: any, dtype: int8, shape: [-1]}, {name: wide, dtype: int32, shape: [2]}, "      \
	"{name: one, dtype: int8, shape: []}]\nnodes:\n"
#define MEMBER(name, inputs, instance, rest)                                          \
	"- {name: " name ", op: AllReduce, inputs: [" inputs "], instance: " instance \
	", device: " rest "}\n"
#define FIRST INPUTS MEMBER("a", "x", "i", "CPU:0")
#define NEEDS(need, own, device, other)                                                    \
	"g.yaml:4: node 'b': instance 'i' needs " need ", but this has " own " on " device \
	", and 'a' has " other " on CPU:0"
#define CYCLE ": a cycle, in which each waits for the one before: "

static const char three_instances[] =
	INPUTS "- {name: a, op: AllReduce, inputs: [x], instance: i, device: CPU:10}\n"
	       "- {name: b, op: AllReduce, inputs: [x], instance: i, device: CPU:2}\n"
	       "- {name: c, op: AllReduce, inputs: [b], instance: j, device: CPU:2}\n"
	       "- {name: d, op: AllReduce, inputs: [any], instance: j, device: CPU:10}\n"
	       "- {name: e, op: AllReduce, inputs: [x], instance: x, device: CPU:2}\n"
	       "- {name: f, op: AllReduce, inputs: [x], instance: x, device: CPU:10}\n"
	       "- {name: g, op: AllReduce, inputs: [x], instance: x, device: CPU:0}\n";

START_TEST(instances_over_the_same_devices_share_a_clique)
{
	const struct rota_plan *plan = plan_of(three_instances);
	const struct rota_plan_instance *instances = rota_plan_items(plan, plan->instances);

	ck_assert_uint_eq(plan->instances.count, 3);
	ck_assert_uint_eq(plan->cliques.count, 2);
	ck_assert_uint_eq(instances[0].clique, instances[1].clique);
	ck_assert_uint_ne(instances[0].clique, instances[2].clique);
	ck_assert_str_eq(rota_plan_text(plan, instances[2].name), "x");
}
END_TEST

START_TEST(c6_ranks_follow_device_numbers_not_the_order_of_the_file)
{
	static const char *const by_rank[] = { "AllReduce g", "AllReduce e", "AllReduce f" };
	const struct rota_plan *plan = plan_of(three_instances);
	const struct rota_plan_instance *instances = rota_plan_items(plan, plan->instances);
	const struct rota_plan_clique *cliques = rota_plan_items(plan, plan->cliques);
	const uint32_t *partitions = rota_plan_items(plan, cliques[instances[2].clique].partitions);
	const uint32_t *nodes = rota_plan_items(plan, instances[2].nodes);

	for (uint32_t rank = 0; rank < ROTA_COUNT(by_rank); rank++) {
		const struct rota_plan_node *node = find_node(plan, by_rank[rank]).node;

		ck_assert_uint_eq(node->collective.instance, 2);
		ck_assert_uint_eq(node->collective.rank, rank);
		ck_assert_ptr_eq(node_at(plan, partitions[rank], nodes[rank]).node, node);
	}
}
END_TEST

static const struct mistake mismatches[] = {
	{ FIRST MEMBER("b", "x", "i", "CPU:0"),
	  NEEDS("a device of its own for each node", "AllReduce", "CPU:0", "AllReduce") },
	{ FIRST MEMBER("b", "x", "i", "GPU:1"),
	  NEEDS("devices of one type", "AllReduce", "GPU:1", "AllReduce") },
	{ FIRST MEMBER("b", "x", "i", "CPU:1, reduction: max"),
	  NEEDS("one 'reduction'", "max", "CPU:1", "sum") },
	{ FIRST MEMBER("b", "wide", "i", "CPU:1"),
	  NEEDS("one type and shape", "int32[2]", "CPU:1", "int8[2]") },
	{ FIRST MEMBER("b", "long", "i", "CPU:1"),
	  NEEDS("one type and shape", "int8[3]", "CPU:1", "int8[2]") },
	{ FIRST MEMBER("b", "one", "i", "CPU:1"),
	  NEEDS("one type and shape", "int8[]", "CPU:1", "int8[2]") },
	/* Each of these agrees with the first member, but not with the other. */
	{ INPUTS MEMBER("c", "any", "i", "CPU:2") MEMBER("a", "x", "i", "CPU:0")
		  MEMBER("b", "long", "i", "CPU:1"),
	  "g.yaml:5: node 'b': instance 'i' needs one type and shape, but this has int8[3] "
	  "on CPU:1, and 'a' has int8[2] on CPU:0" },
};

static const struct mistake deadlocks[] = {
	{ FIRST MEMBER("b", "a", "i", "CPU:1"),
	  "g.yaml:4: node 'b'" CYCLE "b -> (instance 'i') -> a -> b" },
	{ FIRST MEMBER("b", "x, ^n", "i", "CPU:1") "- {name: n, op: NoOp, inputs: [^a]}",
	  "g.yaml:5: node 'n'" CYCLE "n -> b -> (instance 'i') -> a -> n" },
	/* CPU:0 needs i before j, and CPU:1 needs j before i. */
	{ FIRST MEMBER("b", "a", "j", "CPU:0") MEMBER("c", "x", "j", "CPU:1")
		  MEMBER("d", "c", "i", "CPU:1"),
	  "g.yaml:4: node 'b'" CYCLE "b -> (instance 'j') -> c -> d -> (instance 'i') -> a -> b" },
};

START_TEST(c9_members_that_differ_are_both_described)
{
	assert_refused(mismatches[_i].text, mismatches[_i].message);
}
END_TEST

START_TEST(collectives_that_would_deadlock_are_refused)
{
	assert_refused(deadlocks[_i].text, deadlocks[_i].message);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("graph collectives");
	TCase *tests = tcase_create("all");

	tcase_add_test(tests, instances_over_the_same_devices_share_a_clique);
	tcase_add_test(tests, c6_ranks_follow_device_numbers_not_the_order_of_the_file);
	tcase_add_loop_test(tests, c9_members_that_differ_are_both_described, 0,
			    ROTA_COUNT(mismatches));
	tcase_add_loop_test(tests, collectives_that_would_deadlock_are_refused, 0,
			    ROTA_COUNT(deadlocks));
	suite_add_tcase(suite, tests);
	return suite;
}
