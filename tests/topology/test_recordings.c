/* Placement and links on real machines that the hwloc project recorded. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/compiler.h"
#include "tests/topology/sets.h"
#include "topology/links.h"
#include "topology/share.h"

#define PROLIANT "24em64t-2n6c2t-pci.xml"
#define POWER8 "power8gpudistances.xml"
#define DGX2 "nvidiaDGX2.xml"

static struct rota_error err;
static struct rota_machine machine;
static struct rota_gpu_list gpus;

static void load(const char *file, enum rota_machine_detail detail)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/topologies/%s", suite_shared_folder(), file);
	setenv("HWLOC_XMLFILE", path, 1);
	assert_ok(rota_machine_load(detail, &machine, &err));
	rota_gpus_of_topology(&machine, &gpus);
}

static void unload(void)
{
	rota_machine_unload(&machine);
}

static const struct {
	const char *file;
	const char *allowed; /* NULL: all */
	const char *gpus;    /* each worker's, as a hex digit, or '-' for none */
	const char *nodes;   /* each worker's, as a digit */
	const char *cpus[16];
} examples[] = {
	{ PROLIANT,
	  NULL,
	  "012",
	  "011",
	  { "0,2,4,6,8,10,12,14,16,18,20,22", "1,3,5,13,15,17", "7,9,11,19,21,23" } },
	{ PROLIANT, NULL, "2", "1", { "1,3,5,7,9,11,13,15,17,19,21,23" } },
	{ PROLIANT, "0-11", "-0", "10", { "1,3,5,7,9,11", "0,2,4,6,8,10" } },
	/* The second GPU of node 1 borrows a core before it would share one. */
	{ PROLIANT, "0-2", "120", "100", { "1", "0", "2" } },
	{ PROLIANT, "0,2", "12", "00", { "0", "2" } },
	{ POWER8,
	  NULL,
	  "0123",
	  "0011",
	  { "0-1,8-9", "16-17,24-25", "80-81,88-89", "96-97,104-105" } },
	{ POWER8, NULL, "30", "10", { "80-81,88-89,96-97,104-105", "0-1,8-9,16-17,24-25" } },
	{ DGX2, NULL, "f078", "1001", { "24", "0", "1", "25" } },
	{ DGX2, NULL, "0123", "0011", { "0", "1", "24", "25" } },
	{ DGX2,
	  NULL,
	  "0123456789abcdef",
	  "0000000011111111",
	  { "0", "1", "0", "1", "0", "1", "0", "1", "24", "25", "24", "25", "24", "25", "24",
	    "25" } },
	{ DGX2, NULL, "01234567", "00001111", { "0", "1", "0", "1", "24", "25", "24", "25" } },
};

START_TEST(workers_are_near_their_gpus)
{
	unsigned count = strlen(examples[_i].gpus);
	struct rota_placement placed[16];
	const char *pci_bus_ids[16] = { 0 };

	load(examples[_i].file, ROTA_MACHINE_PCI);
	if (examples[_i].allowed)
		machine.allowed = set_of(examples[_i].allowed);
	for (unsigned i = 0; i < count; i++) {
		char digit[] = { examples[_i].gpus[i], '\0' };

		if (digit[0] != '-')
			pci_bus_ids[i] = gpus.gpus[strtol(digit, NULL, 16)].pci_bus_id;
	}
	assert_ok(rota_share_cores(&machine, pci_bus_ids, count, 0, placed, &err));
	for (unsigned i = 0; i < count; i++) {
		char node[] = { examples[_i].nodes[i], '\0' };

		assert_set(&placed[i].cpus, examples[_i].cpus[i]);
		assert_set(&placed[i].numa_nodes, node);
	}
}
END_TEST

/* With a core for everyone, none is shared, and a worker leaves its node only if that is full. */
START_TEST(random_masks_displace_only_those_that_must_go)
{
	unsigned seed = 3;

	load(POWER8, ROTA_MACHINE_PCI);
	for (int round = 0; round < 2000; round++) {
		static const unsigned cpus[] = { 0, 9, 16, 25, 80, 89, 96, 105 };
		unsigned mask = 1 + rand_r(&seed) % 255;
		unsigned count = 1 + rand_r(&seed) % __builtin_popcount(mask);
		int room[2] = { __builtin_popcount(mask & 15), __builtin_popcount(mask >> 4) };
		const char *pci_bus_ids[8];
		struct rota_placement placed[8];
		unsigned nodes[8];
		int spare_locals = 0;

		CPU_ZERO(&machine.allowed);
		for (unsigned i = 0; i < ROTA_COUNT(cpus); i++)
			if (mask >> i & 1)
				CPU_SET(cpus[i], &machine.allowed);
		for (unsigned i = 0; i < count; i++) {
			unsigned gpu = rand_r(&seed) % 4;

			pci_bus_ids[i] = gpus.gpus[gpu].pci_bus_id;
			nodes[i] = gpu / 2;
			spare_locals += room[nodes[i]]-- > 0;
		}
		assert_ok(rota_share_cores(&machine, pci_bus_ids, count, 0, placed, &err));
		for (unsigned i = 0; i < count; i++) {
			spare_locals -= CPU_ISSET(nodes[i], &placed[i].numa_nodes) != 0;
			ck_assert(is_subset(&placed[i].cpus, &machine.allowed));
			for (unsigned j = 0; j < i; j++)
				ck_assert(common_count(&placed[i].cpus, &placed[j].cpus) == 0);
		}
		ck_assert_int_eq(spare_locals, 0);
	}
}
END_TEST

START_TEST(a_gpu_that_is_not_in_the_topology_may_go_anywhere)
{
	load(DGX2, ROTA_MACHINE_LINKS);
	ck_assert_ptr_eq(rota_machine_home_of(&machine, "0000:FF:00.0"),
			 hwloc_get_root_obj(machine.topology));
	ck_assert_int_eq(rota_link_between(&machine, "0000:34:00.0", "0000:FF:00.0").kind,
			 ROTA_LINK_UNKNOWN);
}
END_TEST

START_TEST(jobs_without_gpus_load_no_pci_devices)
{
	load(DGX2, ROTA_MACHINE_CPUS);
	ck_assert_ptr_null(hwloc_get_next_pcidev(machine.topology, NULL));
}
END_TEST

START_TEST(recorded_gpus_are_described)
{
	load(POWER8, ROTA_MACHINE_LINKS);
	ck_assert_uint_eq(gpus.count, 4);
	ck_assert_str_eq(gpus.gpus[2].name, "Tesla P100-SXM2-16GB");
	ck_assert_str_eq(gpus.gpus[2].pci_bus_id, "000A:01:00.0");
	ck_assert_str_eq(gpus.gpus[2].uuid, "GPU-ea919830-8251-6a30-e379-daeb01448779");
	ck_assert_uint_eq(gpus.gpus[2].memory_bytes, 16671616ULL * 1024);
}
END_TEST

static const struct {
	const char *file;
	const char *ends[2];
	struct rota_link link;
} links[] = {
	{ PROLIANT, { "0000:11:00.0", "0000:14:00.0" }, { ROTA_LINK_HOST_BRIDGE, 0 } },
	{ PROLIANT, { "0000:06:00.0", "0000:14:00.0" }, { ROTA_LINK_ACROSS_NODES, 0 } },
	{ POWER8, { "0002:01:00.0", "0003:01:00.0" }, { ROTA_LINK_NVLINK, 40000 } },
	{ POWER8, { "0003:01:00.0", "000A:01:00.0" }, { ROTA_LINK_ACROSS_NODES, 0 } },
	{ DGX2, { "0000:34:00.0", "0000:E7:00.0" }, { ROTA_LINK_NVLINK, 150000 } },
};

START_TEST(links_between_gpus)
{
	load(links[_i].file, ROTA_MACHINE_LINKS);

	struct rota_link link = rota_link_between(&machine, links[_i].ends[0], links[_i].ends[1]);

	ck_assert_int_eq(link.kind, links[_i].link.kind);
	ck_assert_uint_eq(link.megabytes_per_second, links[_i].link.megabytes_per_second);
}
END_TEST

START_TEST(without_nvlink_the_pcie_path_shows)
{
	load(DGX2, ROTA_MACHINE_LINKS);
	hwloc_distances_remove(machine.topology);
	ck_assert_int_eq(rota_link_between(&machine, "0000:34:00.0", "0000:3B:00.0").kind,
			 ROTA_LINK_PCIE_SWITCH);
	ck_assert_int_eq(rota_link_between(&machine, "0000:34:00.0", "0000:57:00.0").kind,
			 ROTA_LINK_SAME_NODE);
}
END_TEST

Suite *test_suite(void)
{
	if (!suite_shared_folder())
		suite_skip("the recorded topologies are absent");

	Suite *suite = suite_create("recorded machines");
	TCase *tests = tcase_create("all");

	tcase_add_checked_fixture(tests, NULL, unload);
	tcase_add_loop_test(tests, workers_are_near_their_gpus, 0, ROTA_COUNT(examples));
	tcase_add_test(tests, random_masks_displace_only_those_that_must_go);
	tcase_add_test(tests, a_gpu_that_is_not_in_the_topology_may_go_anywhere);
	tcase_add_test(tests, jobs_without_gpus_load_no_pci_devices);
	tcase_add_test(tests, recorded_gpus_are_described);
	tcase_add_loop_test(tests, links_between_gpus, 0, ROTA_COUNT(links));
	tcase_add_test(tests, without_nvlink_the_pcie_path_shows);
	suite_add_tcase(suite, tests);
	return suite;
}
