/* Placing and binding on the host that runs the tests. Each test has a process of its own. */
#include <errno.h>
#include <linux/mempolicy.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <rota/job.h>

#include "tests/support/refuse.h"
#include "tests/topology/sets.h"
#include "topology/placement.h"

static struct rota_error err;
static struct rota_device_id devices[ROTA_MAX_DEVICES + 1];
static struct rota_placement placed[ROTA_MAX_DEVICES + 1];

/* As taskset would. */
static cpu_set_t keep_to_last_cpu(void)
{
	cpu_set_t cpus = rota_runnable_cpus();

	for (int cpu = 0; CPU_COUNT(&cpus) > 1; cpu++)
		CPU_CLR(cpu, &cpus);
	ck_assert_int_eq(sched_setaffinity(0, sizeof(cpus), &cpus), 0);
	return cpus;
}

static void assert_binds(const struct rota_placement *placement)
{
	assert_ok(rota_placement_apply(placement, &err));

	cpu_set_t bound = rota_runnable_cpus();

	ck_assert(CPU_EQUAL(&bound, &placement->cpus));
}

/* -1 where the kernel will not tell. */
static int memory_policy(cpu_set_t *nodes)
{
	int mode = -1;

	CPU_ZERO(nodes);
	syscall(SYS_get_mempolicy, &mode, nodes, (unsigned long)CPU_SETSIZE, NULL, 0UL);
	return mode;
}

START_TEST(f21_only_cpus_of_the_affinity_mask_are_chosen)
{
	cpu_set_t allowed = keep_to_last_cpu();

	assert_ok(rota_place_workers(devices, 3, placed, &err));
	for (int i = 0; i < 3; i++) {
		ck_assert(CPU_EQUAL(&placed[i].cpus, &allowed));
		ck_assert(!placed[i].exclusive && placed[i].core_count == 1);
		assert_binds(&placed[i]);
	}
}
END_TEST

START_TEST(a_topology_with_cpus_that_do_not_exist_binds_only_to_real_ones)
{
	cpu_set_t allowed = rota_runnable_cpus();

	setenv("HWLOC_SYNTHETIC", "pack:4 numa:2 core:64 pu:2", 1);
	assert_ok(rota_place_workers(devices, 8, placed, &err));
	for (int i = 0; i < 8; i++) {
		ck_assert(is_subset(&placed[i].cpus, &allowed));
		assert_binds(&placed[i]);
	}
}
END_TEST

START_TEST(a_topology_with_no_real_cpu_is_refused)
{
	cpu_set_t allowed = keep_to_last_cpu();

	setenv("HWLOC_SYNTHETIC", CPU_ISSET(0, &allowed) ? "pu:2(indexes=1,2)" : "pu:1", 1);
	assert_fails(rota_place_workers(devices, 1, placed, &err), ROTA_FAILED_PRECONDITION,
		     "HWLOC_SYNTHETIC");
}
END_TEST

START_TEST(memory_prefers_the_near_node_unless_the_user_has_chosen)
{
	cpu_set_t nodes;

	keep_to_last_cpu();
	assert_ok(rota_place_workers(devices, 1, placed, &err));
	if (memory_policy(&nodes) != MPOL_DEFAULT || CPU_COUNT(&placed->numa_nodes) != 1)
		return;
	assert_binds(placed);
	ck_assert_int_eq(memory_policy(&nodes), MPOL_PREFERRED);
	ck_assert(CPU_EQUAL(&nodes, &placed->numa_nodes));

	ck_assert_int_eq(syscall(SYS_set_mempolicy, MPOL_BIND, &nodes, CPU_SETSIZE), 0);
	assert_binds(placed);
	ck_assert_int_eq(memory_policy(&nodes), MPOL_BIND);
}
END_TEST

START_TEST(a_refused_memory_policy_does_not_stop_binding)
{
	refuse_system_call(SYS_get_mempolicy, EPERM);
	refuse_system_call(SYS_set_mempolicy, EPERM);
	assert_ok(rota_place_workers(devices, 2, placed, &err));
	assert_binds(&placed[1]);
}
END_TEST

START_TEST(binding_to_no_cpu_fails)
{
	assert_fails(rota_placement_apply(placed, &err), ROTA_FAILED_PRECONDITION, "may no longer");
}
END_TEST

START_TEST(a_missing_gpu_points_to_the_cpu_option)
{
	devices[1] = (struct rota_device_id){ ROTA_DEVICE_GPU, 99, 0 };
	assert_fails(rota_place_workers(devices, 2, placed, &err), ROTA_FAILED_PRECONDITION,
		     "GPU:99");
	ck_assert_ptr_nonnull(strstr(err.message, "--cpu"));
}
END_TEST

START_TEST(workers_are_limited)
{
	assert_ok(rota_place_workers(devices, 0, placed, &err));
	assert_ok(rota_place_workers(devices, ROTA_MAX_DEVICES, placed, &err));
	assert_fails(rota_place_workers(devices, ROTA_MAX_DEVICES + 1, placed, &err),
		     ROTA_INVALID_ARGUMENT, "limit");
}
END_TEST

START_TEST(placing_leaves_the_environment_as_it_was)
{
	unsetenv("HWLOC_PLUGINS_PATH");
	assert_ok(rota_place_workers(devices, 1, placed, &err));
	ck_assert_ptr_null(getenv("HWLOC_PLUGINS_PATH"));
}
END_TEST

START_TEST(a_quota_forbids_spinning_only_if_spinning_could_exceed_it)
{
	cpu_set_t cpus = rota_runnable_cpus();

	ck_assert(!rota_quota_forbids_spinning(0, 8));
	ck_assert(rota_quota_forbids_spinning(0.5, 1));
	ck_assert(!rota_quota_forbids_spinning(1, 1));
	ck_assert_int_eq(rota_quota_forbids_spinning(1.5, 2), CPU_COUNT(&cpus) > 1);
	keep_to_last_cpu();
	ck_assert(!rota_quota_forbids_spinning(1, 8));
	ck_assert(rota_quota_forbids_spinning(0.9, 8));
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("placement");
	TCase *tests = tcase_create("all");

	tcase_add_test(tests, f21_only_cpus_of_the_affinity_mask_are_chosen);
	tcase_add_test(tests, a_topology_with_cpus_that_do_not_exist_binds_only_to_real_ones);
	tcase_add_test(tests, a_topology_with_no_real_cpu_is_refused);
	tcase_add_test(tests, memory_prefers_the_near_node_unless_the_user_has_chosen);
	tcase_add_test(tests, a_refused_memory_policy_does_not_stop_binding);
	tcase_add_test(tests, binding_to_no_cpu_fails);
	tcase_add_test(tests, a_missing_gpu_points_to_the_cpu_option);
	tcase_add_test(tests, workers_are_limited);
	tcase_add_test(tests, placing_leaves_the_environment_as_it_was);
	tcase_add_test(tests, a_quota_forbids_spinning_only_if_spinning_could_exceed_it);
	suite_add_tcase(suite, tests);
	return suite;
}
