/* Stages on GPU workers, against the test doubles. They prove nothing about hardware. */
#include "tests/cuda/jobs.h"
#include "tests/stage/ring.h"

START_TEST(overlapping_cliques_never_deadlock)
{
	struct test_job job = start_job_with(
		TEXTS(_i ? RING("GPU", "memory: host, ") : RING("GPU", "")), OPTIONS(.cpu = false));

	stir(&job, 16);
}
END_TEST

START_TEST(a_stage_on_the_host_sits_between_kernels_and_is_minded)
{
	struct test_job job =
		start_job_with(TEXTS("device: GPU:0\ninputs: [{name: x, " INT_VECTOR "}]\n"
				     "outputs: {y: {Neg: {Stage: {Neg: x}, memory: host, " DOES(
					     "double") ", " INT_VECTOR "}}}\n"),
			       OPTIONS(.cpu = false));

	finish_with(submit_request(job.model, &INTS(3, 4)), INTS(6, 8));
	rota_request_free(submit_held(job.model, INTS(-HOLD_IF_WANTED)));
	finish_with(submit_request(job.model, &INTS(5)), INTS(10));
	finish_staged_job(&job);
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;

	rig_use_doubles(3);

	Suite *suite = suite_with_panel("stages on GPUs", &tests);

	if (rig_has_cliques(3, 2))
		tcase_add_loop_test(tests, overlapping_cliques_never_deadlock, 0, 2);
	tcase_add_test(tests, a_stage_on_the_host_sits_between_kernels_and_is_minded);
	return suite;
}
