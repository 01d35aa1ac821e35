/* The conformance graphs on the doubles. */
#include "tests/cuda/rig.h"

enum {
	GPU_COUNT = 4
};

Suite *test_suite(void)
{
	rig_use_doubles(GPU_COUNT);

	TCase *tests = conformance_tests(GPU_COUNT);

	if (!tests)
		suite_skip("there are no conformance graphs in $ROTA_SHARED");

	Suite *suite = suite_create("cuda conformance");

	suite_add_tcase(suite, tests);
	return suite;
}
