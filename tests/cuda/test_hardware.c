/* The device table, and whole jobs, on real GPUs. */
#include "tests/cuda/jobs.h"

Suite *test_suite(void)
{
	unsigned gpu_count = rig_count_gpus();
	Suite *suite;

	if (!gpu_count)
		suite_skip("no GPU");
	suite = suite_create("cuda hardware");
	suite_add_tcase(suite, queue_tests());
	suite_add_tcase(suite, kernel_tests());
	if (rig_has_cliques(gpu_count, 2))
		suite_add_tcase(suite, clique_tests());
	suite_add_tcase(suite, job_tests(gpu_count));
	suite_add_tcase(suite, flow_tests(gpu_count));

	TCase *conformance = conformance_tests(gpu_count);

	if (conformance)
		suite_add_tcase(suite, conformance);
	return suite;
}
