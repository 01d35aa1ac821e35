/* Collective ops on CPU workers. */
#include "tests/cliques/trials.h"

struct test_job start_trial(const char *text)
{
	return start_job(text);
}

Suite *test_suite(void)
{
	Suite *suite = suite_create("collective ops on CPUs");

	suite_add_tcase(suite, op_tests());
	suite_add_tcase(suite, program_tests());
	return suite;
}
