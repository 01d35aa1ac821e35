/* rota topo, as a user runs it. */
#include <json.h>

#include "tests/command/example.h"

#define TOPO "\"$ROTA_PROGRAM\" topo "
#define SYNTHETIC "HWLOC_SYNTHETIC='pack:2 numa:2 core:2 pu:2' "
#define RECORDED(file) "HWLOC_XMLFILE=\"$ROTA_SHARED/topologies/" file "\" "
#define UNDER_QUOTA(limit, command)                         \
	"export ROTA_CGROUP_ROOT=$(mktemp -d); echo " limit \
	" >$ROTA_CGROUP_ROOT/cpu.max; " command "; rm -r $ROTA_CGROUP_ROOT"
#define NO_QUOTA "ROTA_CGROUP_ROOT=/nonexistent "

static const struct example anywhere[] = {
	{ TOPO, 0, { "allowed", "Workers", "Reactor" } },
	{ TOPO "--json", 0, { "\"this_host\": true" } },
	{ "ROTA_REACTOR=epoll " TOPO, 0, { "Reactor  epoll" } },
	{ NO_QUOTA SYNTHETIC TOPO,
	  0,
	  { "not this host", "CPU:3   NUMA node 3  2 threads  CPUs 12-15\n\n", "Waiting  spin" } },
	{ NO_QUOTA SYNTHETIC TOPO "--workers 17",
	  0,
	  { "CPUs 0-1 (shared)", "yield: 3 of 17 workers share" } },
	{ "HWLOC_SYNTHETIC='core:2 pu:1' " TOPO "--json",
	  0,
	  { "{\"device\": \"CPU:1\", \"cpus\": [1], \"numa_nodes\": [0], \"threads\": 1," } },
	{ UNDER_QUOTA("50000 100000", TOPO), 0, { "Waiting  sleep", "quota of 0.5 cores" } },
	{ UNDER_QUOTA("50000 100000", TOPO "--json"),
	  0,
	  { "\"quota_cores\": 0.5", "\"waiting\": \"sleep\"" } },
	{ TOPO "--workers 257 2>&1", 2, { "from 1 to 256, not '257'" } },
	{ TOPO "--workers -1 2>&1", 2, { "not '-1'" } },
	{ TOPO "extra 2>&1", 2, { "'extra'" } },
	{ "HWLOC_XMLFILE=/nonexistent " TOPO "2>&1", 2, { "HWLOC_XMLFILE is '/nonexistent'" } },
	{ "HWLOC_SYNTHETIC=junk " TOPO "2>&1", 2, { "HWLOC_SYNTHETIC is 'junk'" } },
};

static const struct example recorded[] = {
	{ RECORDED("power8gpudistances.xml") TOPO,
	  0,
	  { "GPU:2   000A:01:00.0  NUMA node 1  Tesla P100",
	    "GPU:0   to 1 by NVLink at 40 GB/s; to 2-3 by PCIe across NUMA nodes\n",
	    "CPUs 96-97,104-105\n" } },
	{ RECORDED("nvidiaDGX2.xml") TOPO "--json",
	  0,
	  { "{\"to\": \"GPU:15\", \"kind\": \"nvlink\", \"megabytes_per_second\": 150000}" } },
	{ RECORDED("24em64t-2n6c2t-pci.xml") TOPO "--workers 4", 0, { "CPU:0   NUMA node 0" } },
};

static void check_topo(const struct example *example)
{
	const char *output = check_example(example);

	if (strstr(example->command, "--json"))
		ck_assert_msg(json_object_put(json_tokener_parse(output)), "not JSON");
}

START_TEST(this_host_and_synthetic_machines)
{
	check_topo(&anywhere[_i]);
}
END_TEST

START_TEST(recorded_machines)
{
	check_topo(&recorded[_i]);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("rota topo");
	TCase *tests = tcase_create("all");

	tcase_add_loop_test(tests, this_host_and_synthetic_machines, 0, ROTA_COUNT(anywhere));
	if (suite_shared_folder())
		tcase_add_loop_test(tests, recorded_machines, 0, ROTA_COUNT(recorded));
	suite_add_tcase(suite, tests);
	return suite;
}
