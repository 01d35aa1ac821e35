/* Collective ops on the doubles of GPUs. */
#include "tests/cliques/trials.h"
#include "tests/cuda/jobs.h"

struct test_job start_trial(const char *text)
{
	return start_on_gpus(text);
}

Suite *test_suite(void)
{
	rig_use_doubles(MOST_WORKERS);
	if (!rig_has_cliques(MOST_WORKERS, 2))
		suite_skip("this build has no NCCL");

	Suite *suite = suite_create("collective ops on GPUs");

	suite_add_tcase(suite, op_tests());
	suite_add_tcase(suite, program_tests());
	return suite;
}
