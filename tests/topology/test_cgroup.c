/* Reading CPU quotas from fixture folders. This tests detection only: nothing is throttled. */
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/compiler.h"
#include "tests/support/suite.h"
#include "topology/cgroup.h"
#include "topology/placement.h"

static char folder[] = "/tmp/rota-cgroup-XXXXXX";

static void enter_folder(void)
{
	ck_assert(mkdtemp(folder) && chdir(folder) == 0);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *where)
{
	(void)status, (void)type, (void)where;
	return remove(path);
}

static void remove_folder(void)
{
	ck_assert_int_eq(nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
}

static void write_file(const char *path, const char *text)
{
	char parent[128];

	for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
		snprintf(parent, sizeof(parent), "%.*s", (int)(slash - path), path);
		mkdir(parent, 0700);
	}

	FILE *file = fopen(path, "w");

	ck_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static const struct {
	double cores;
	const char *membership;
	const char *files[10]; /* path, contents, path, contents */
} examples[] = {
	{ 0, "0::/\n", { NULL } },
	{ 0, "0::/a\n", { "a/cpu.max", "max 100000\n", "b/cpu.max", "1000 100000\n" } },
	{ 2.5, "0::/a/b\n", { "a/b/cpu.max", "125000 50000\n", "a/cpu.max", "400000 100000\n" } },
	{ 1.5,
	  "0::/a/b:c\n",
	  { "a/b:c/cpu.max", "300000 100000\n", "a/cpu.max", "150000 100000\n" } },
	{ 3, "0::/a/b:c\n", { "a/b:c/cpu.max", "300000 100000\n", "a/cpu.max", "max 100000\n" } },
	{ 0.5,
	  "3:cpuset:/x\n2:cpuacct,cpu:/a/b\n0::/\n",
	  { "cpu/a/b/cpu.cfs_quota_us", "-1\n", "cpu/a/b/cpu.cfs_period_us", "100000\n",
	    "cpu/a/cpu.cfs_quota_us", "50000\n", "cpu/a/cpu.cfs_period_us", "100000\n" } },
	/* A container that sees only its own cgroup, under the host's name for it. */
	{ 2,
	  "1:cpu:/docker/0123\n",
	  { "cpu/cpu.cfs_quota_us", "200000\n", "cpu/cpu.cfs_period_us", "100000\n" } },
	{ 0,
	  "1:cpuset:/a\n",
	  { "cpu/a/cpu.cfs_quota_us", "200000\n", "cpu/a/cpu.cfs_period_us", "100000\n" } },
	{ 0, "\nnonsense\n1:\n0::/a\n", { "a/cpu.max", "5 0\n", "cpu.max", "" } },
};

START_TEST(the_tightest_quota_counts)
{
	write_file("membership", examples[_i].membership);
	for (const char *const *file = examples[_i].files; *file; file += 2)
		write_file(file[0], file[1]);
	ck_assert_double_eq(rota_cgroup_quota_cores(folder, "membership"), examples[_i].cores);
}
END_TEST

START_TEST(f23_half_a_core_forbids_spinning_and_extra_threads)
{
	struct rota_device_id device = { ROTA_DEVICE_CPU, 0, 0 };
	struct rota_placement placement;
	struct rota_error err;

	setenv("ROTA_CGROUP_ROOT", folder, 1);
	ck_assert_double_eq(rota_cpu_quota_cores(), 0);
	write_file("cpu.max", "50000 100000\n");
	ck_assert_double_eq(rota_cpu_quota_cores(), 0.5);
	ck_assert(rota_quota_forbids_spinning(rota_cpu_quota_cores(), 1));
	assert_ok(rota_place_workers(&device, 1, &placement, &err));
	ck_assert_uint_eq(placement.core_count, 1);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("cgroup quotas");
	TCase *tests = tcase_create("all");

	tcase_add_checked_fixture(tests, enter_folder, remove_folder);
	tcase_add_loop_test(tests, the_tightest_quota_counts, 0, ROTA_COUNT(examples));
	tcase_add_test(tests, f23_half_a_core_forbids_spinning_and_extra_threads);
	suite_add_tcase(suite, tests);
	return suite;
}
