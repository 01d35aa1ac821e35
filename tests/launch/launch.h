/* What the tests of rota launch share. Their commands run in an empty folder of their own. */
#ifndef ROTA_TESTS_LAUNCH_H
#define ROTA_TESTS_LAUNCH_H

#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/command/example.h"

#define LAUNCH "\"$ROTA_PROGRAM\" launch -q "
#define SH(script) "sh -c '" script "' "
#define UNTIL(condition) "until " condition "; do sleep 0.01; done; "

static char test_folder[] = "/tmp/rota-launch-XXXXXX";

static void enter_folder(void)
{
	require(mkdtemp(test_folder) && chdir(test_folder) == 0);
	setenv("TEST_FOLDER", test_folder, true);
	setenv("TMPDIR", test_folder, true);
}

static void remove_folder(void)
{
	check_example(&(struct example){ .command = "rm -r \"$TEST_FOLDER\"" });
}

static inline Suite *launch_suite(const char *name, TCase **tests)
{
	Suite *suite = suite_with_case(name, tests);

	tcase_add_checked_fixture(*tests, enter_folder, remove_folder);
	return suite;
}

/* A command that succeeds, and all of its standard output. */
struct transcript {
	const char *command;
	const char *output;
};

static inline void check_transcript(const struct transcript *transcript)
{
	ck_assert_str_eq(check_example(&(struct example){ .command = transcript->command }),
			 transcript->output);
}

#endif
