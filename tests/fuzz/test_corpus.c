/* Gives each fuzz target the files in its folder of corpus/: "good-*" to accept, others to refuse.
 */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "tests/fuzz/fuzz.h"
#include "tests/support/suite.h"

static void replay(fuzz_fn *run, const char *path)
{
	const bool is_good = strncmp(basename(path), "good-", strlen("good-")) == 0;
	FILE *file = fopen(path, "rbe");
	struct stat status;

	require(file && fstat(fileno(file), &status) == 0);

	const size_t size_bytes = (size_t)status.st_size;
	char *data = malloc(size_bytes);

	require(data && fread(data, 1, size_bytes, file) == size_bytes);
	fclose(file);
	fprintf(stderr, "%s\n", path); /* in case the target aborts */
	ck_assert_msg(run(data, size_bytes) == is_good, "%s was %s", path,
		      is_good ? "refused" : "accepted");
	free(data);
}

START_TEST(kept_inputs)
{
	char pattern[4096];
	glob_t found;

	snprintf(pattern, sizeof(pattern), "%s/tests/fuzz/corpus/%s/*", getenv("ROTA_SOURCE"),
		 fuzz_targets[_i].name);
	require(glob(pattern, 0, NULL, &found) == 0);
	for (size_t i = 0; i < found.gl_pathc; i++)
		replay(fuzz_targets[_i].run, found.gl_pathv[i]);
	globfree(&found);
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;
	Suite *suite = suite_with_case("corpus", &tests);

	tcase_add_loop_test(tests, kept_inputs, 0, (int)fuzz_target_count);
	return suite;
}
