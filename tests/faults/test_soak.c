/* The soak on CPU workers, with ordinary rings and with tiny ones. */
#include <stdlib.h>

#include "tests/support/soak.h"
#include "tests/support/suite.h"

START_TEST(random_kills_and_stops_under_load)
{
	if (_i)
		setenv("ROTA_RING_SLOTS", "2", 1);
	run_soak("CPU", 60);
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;
	Suite *suite = suite_with_case("soak", &tests);

	tcase_set_timeout(tests, 0); /* each of its waits has a limit */
	tcase_add_loop_test(tests, random_kills_and_stops_under_load, 0, 2);
	return suite;
}
