/* Where nodes go that name no device, and the order of the partitions. */
#include "tests/graph/fixtures.h"

#define CONST "op: Const, dtype: float32, value: 1"

static const struct {
	const char *text;
	const char *node;
	unsigned partition_count;
} cases[] = {
	/* Its first input, however many nodes lie between, and whatever its consumer names. */
	{ INPUT_X "- {name: c, op: Add, inputs: [b, a]}\n"
		  "- {name: b, op: Neg, inputs: [p]}\n"
		  "- {name: a, op: Neg, inputs: [x], device: CPU:1}\n"
		  "- {name: p, op: Neg, inputs: [x], device: CPU:2}\n"
		  "- {name: d, op: Neg, inputs: [c], device: CPU:3}\n",
	  "CPU:2 Add c", 3 },
	/* The graph's inputs are on no device. */
	{ INPUT_X "- {name: w, " CONST ", device: GPU:1}\n- {name: a, op: Add, inputs: [x, w]}\n",
	  "GPU:1 Add a", 1 },
	{ INPUT_X "- {name: a, op: Neg, inputs: [x], device: GPU:1}\n"
		  "- {name: b, op: Neg, inputs: [x]}\n",
	  "CPU:0 Neg b", 2 },
	/* Data inputs come before control inputs, but those count too. */
	{ INPUT_X "- {name: a, op: NoOp, device: CPU:1}\n- {name: w, " CONST ", device: CPU:2}\n"
		  "- {name: b, op: Neg, inputs: [^a, w]}\n",
	  "CPU:2 Neg b", 2 },
	{ INPUT_X "- {name: a, op: NoOp, device: CPU:1}\n- {name: b, op: NoOp, inputs: [^a]}\n",
	  "CPU:1 NoOp b", 1 },
	/* Or else its first consumer. */
	{ INPUT_X "- {name: w, " CONST "}\n- {name: a, op: Neg, inputs: [w]}\n"
		  "- {name: b, op: Neg, inputs: [a], device: GPU:2}\n",
	  "GPU:2 Const w", 1 },
	{ INPUT_X "- {name: a, op: Neg, inputs: [x]}\n"
		  "- {name: b, op: Neg, inputs: [a], device: CPU:2}\n"
		  "- {name: c, op: Neg, inputs: [a], device: CPU:1}\n",
	  "CPU:2 Neg a", 2 },
	{ INPUT_X "- {name: w, " CONST "}\n- {name: a, op: Neg, inputs: [w]}\n"
		  "- {name: b, op: Neg, inputs: [w], device: GPU:2}\noutputs: {y: a}",
	  "GPU:2 Send a", 1 },
	/* Or else CPU:0. */
	{ INPUT_X "- {name: a, op: Neg, inputs: [x]}\n", "CPU:0 Neg a", 1 },
	/* An output that is an input adds no worker. */
	{ INPUT_X "- {name: a, op: NoOp, device: GPU:4}\noutputs: {y: x}", "GPU:4 Send x", 1 },
	/* Names complete. */
	{ INPUT_X "- {name: a, op: NoOp, device: /device:GPU}\n", "GPU:0 NoOp a", 1 },
	{ INPUT_X "- {name: a, op: NoOp, device: /task:0/gpu:5}\n"
		  "- {name: b, op: NoOp, inputs: [^a], device: /job:localhost/task:0}\n"
		  "- {name: c, op: NoOp, inputs: [^b], device: ''}\n",
	  "GPU:5 NoOp c", 1 },
};

START_TEST(a_node_follows_its_neighbours)
{
	const struct rota_plan *plan = plan_of(cases[_i].text);

	ck_assert_uint_eq(count_nodes(plan, cases[_i].node), 1);
	ck_assert_uint_eq(plan->partitions.count, cases[_i].partition_count);
}
END_TEST

static const char mixed[] = "nodes:\n"
			    "- {name: a, op: NoOp, device: GPU:10}\n"
			    "- {name: b, op: NoOp, device: GPU:2}\n"
			    "- {name: c, op: NoOp, device: CPU:10}\n";

START_TEST(partitions_are_sorted_by_type_then_number)
{
	const struct rota_plan *plan = plan_of(mixed);

	ck_assert_ptr_eq(find_node(plan, "CPU:10").partition, rota_plan_partition(plan, 0));
	ck_assert_ptr_eq(find_node(plan, "GPU:2").partition, rota_plan_partition(plan, 1));
	ck_assert_ptr_eq(find_node(plan, "GPU:10").partition, rota_plan_partition(plan, 2));
}
END_TEST

START_TEST(the_cpu_option_places_gpu_n_on_cpu_n)
{
	const struct rota_compile_options options = { .cpu = true };
	const struct rota_plan *plan = NULL;
	struct rota_error err;

	assert_ok(compile_text(mixed, strlen(mixed), &options, &plan, &err));
	ck_assert_uint_eq(count_nodes(plan, "CPU:2"), 1);
	ck_assert_uint_eq(count_nodes(plan, "CPU:10"), 2);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("graph placement");
	TCase *tests = tcase_create("all");

	tcase_add_loop_test(tests, a_node_follows_its_neighbours, 0, ROTA_COUNT(cases));
	tcase_add_test(tests, partitions_are_sorted_by_type_then_number);
	tcase_add_test(tests, the_cpu_option_places_gpu_n_on_cpu_n);
	suite_add_tcase(suite, tests);
	return suite;
}
