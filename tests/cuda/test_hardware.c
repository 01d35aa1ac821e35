/* The device table, and whole jobs, on real GPUs. */
#include "tests/cuda/graph_tests.h"
#include "tests/cuda/jobs.h"

/* tests/cuda/kit/run chooses cases by these tags, and also runs all that have none. */
static void add_tagged(Suite *suite, TCase *tests, const char *tag)
{
	if (!tests)
		return;
	tcase_set_tags(tests, tag);
	suite_add_tcase(suite, tests);
}

Suite *test_suite(void)
{
	unsigned gpu_count = rig_count_gpus();
	Suite *suite;

	if (!gpu_count)
		suite_skip("no GPU");
	suite = suite_create("cuda hardware");
	suite_add_tcase(suite, queue_tests());
#ifdef HAVE_CUDA
	suite_add_tcase(suite, graph_tests());
#endif
	add_tagged(suite, kernel_tests(), "kernels");
	if (rig_has_cliques(gpu_count, 2))
		add_tagged(suite, clique_tests(), "jobs");
	add_tagged(suite, job_tests(gpu_count), "jobs");
	add_tagged(suite, flow_tests(gpu_count), "jobs");
	add_tagged(suite, conformance_tests(gpu_count), "conformance");
	return suite;
}
