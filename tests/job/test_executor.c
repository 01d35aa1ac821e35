/* The executor's rules, at run time. */
#include "tests/support/job.h"

START_TEST(e2_a_node_awaits_every_edge_and_the_same_one_twice)
{
	struct test_job job = start_job("inputs: [{name: x, dtype: int32, shape: [2]}]\nnodes:\n"
					"- {name: a, op: Neg, inputs: [x], device: CPU:0}\n"
					"- {name: b, op: Add, inputs: [a, a, ^a], device: CPU:1}\n"
					"outputs: {y: b}\n");
	struct rota_request *request = run_request(job.model, &VECTOR(ROTA_INT32, int32_t, 1, 2));

	assert_output(request, 0, VECTOR(ROTA_INT32, int32_t, -2, -4));
	rota_request_free(request);
	finish_job(&job);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("executor");
	TCase *tests = tcase_create("all");

	tcase_add_test(tests, e2_a_node_awaits_every_edge_and_the_same_one_twice);
	suite_add_tcase(suite, tests);
	return suite;
}
