/* Sharing the cores of synthetic machines among workers without GPUs. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include <rota/job.h>

#include "base/compiler.h"
#include "tests/topology/sets.h"
#include "topology/share.h"

static struct rota_error err;
static struct rota_machine machine;
static struct rota_placement placed[ROTA_MAX_DEVICES];

static void load(const char *description)
{
	setenv("HWLOC_SYNTHETIC", description, 1);
	assert_ok(rota_machine_load(ROTA_MACHINE_CPUS, &machine, &err));
}

static void place(unsigned count, double quota_cores)
{
	static const char *const no_gpus[ROTA_MAX_DEVICES];

	assert_ok(rota_share_cores(&machine, no_gpus, count, quota_cores, placed, &err));
}

static const struct {
	const char *machine;
	const char *allowed; /* NULL: all */
	bool exclusive;
	const char *cpus[8];
} examples[] = {
	{ "pack:2 numa:1 core:4 pu:2", NULL, true, { "0-15" } },
	{ "pack:2 numa:1 core:4 pu:2", NULL, true, { "0-7", "8-15" } },
	/* Unequal shares, rather than one that straddles a NUMA node or an L3 cache. */
	{ "pack:2 numa:1 core:6 pu:1", NULL, true, { "0-5", "6-8", "9-11" } },
	{ "pack:1 l3:4 core:4 pu:1", NULL, true, { "0-3", "4-7", "8-15" } },
	{ "pack:1 core:7 pu:1", NULL, true, { "0-1", "2-3", "4-6" } },
	/* A stray core elsewhere is no fair share. */
	{ "pack:2 numa:1 core:8 pu:1", "7-15", true, { "8-11", "12-15" } },
	/* One hardware thread allowed in each core. */
	{ "pack:2 numa:1 core:2 pu:2", "1,3,5,7", true, { "1,3", "5,7" } },
	{ "pack:1 core:2 pu:2", "1,3", false, { "1", "3", "1", "3" } },
	{ "pack:1 core:2 pu:2", NULL, true, { "0", "2-3", "1" } },
	{ "pack:1 core:2 pu:2", NULL, false, { "0-1", "2-3", "0-1", "2-3", "0-1", "2-3" } },
	{ "pu:2", NULL, false, { "0", "1", "0", "1", "0" } },
};

START_TEST(worked_examples)
{
	unsigned count = 0;

	load(examples[_i].machine);
	if (examples[_i].allowed)
		machine.allowed = set_of(examples[_i].allowed);
	while (examples[_i].cpus[count])
		count++;
	place(count, 0);
	for (unsigned i = 0; i < count; i++) {
		assert_set(&placed[i].cpus, examples[_i].cpus[i]);
		ck_assert_int_eq(placed[i].exclusive, examples[_i].exclusive);
	}
	rota_machine_unload(&machine);
}
END_TEST

START_TEST(a_quota_limits_threads_but_not_cpus)
{
	load("pack:1 core:16 pu:2");
	place(2, 6.5);
	ck_assert_uint_eq(placed[1].core_count, 3);
	assert_set(&placed[1].cpus, "16-31");
	place(2, 0.5);
	ck_assert_uint_eq(placed[1].core_count, 1);
	place(2, 1e12);
	ck_assert_uint_eq(placed[1].core_count, 8);
	rota_machine_unload(&machine);
}
END_TEST

/* A random machine, whose CPUs are numbered in order, and a random job for it. */
struct trial {
	char description[96];
	unsigned nodes;
	unsigned caches; /* in all, like cores */
	unsigned cores;
	unsigned threads; /* in each core */
	unsigned workers;
	bool masked;
};

#define require_of(trial, condition)                                                \
	do {                                                                        \
		if (!(condition))                                                   \
			ck_abort_msg("%s: %u workers on '%s', CPUs %s", #condition, \
				     (trial)->workers, (trial)->description,        \
				     rota_set_text(&machine.allowed).text);         \
	} while (0)

/* Which of @parts equal parts of the machine have any of @cpus. */
static cpu_set_t parts_of(const struct trial *trial, const cpu_set_t *cpus, unsigned parts)
{
	unsigned total = trial->cores * trial->threads;
	cpu_set_t found = { 0 };

	for (unsigned cpu = 0; cpu < total; cpu++)
		if (CPU_ISSET(cpu, cpus))
			CPU_SET(cpu * parts / total, &found);
	return found;
}

static unsigned count_parts(const struct trial *trial, const cpu_set_t *cpus, unsigned parts)
{
	cpu_set_t found = parts_of(trial, cpus, parts);

	return (unsigned)CPU_COUNT(&found);
}

static struct trial begin_trial(unsigned *seed)
{
	unsigned packages = 1 + rand_r(seed) % 2;
	unsigned nodes = 1 + rand_r(seed) % 3;
	unsigned caches = 1 + rand_r(seed) % 3;
	unsigned cores = 1 + rand_r(seed) % 7;
	struct trial trial = { .threads = 1 + rand_r(seed) % 3, .masked = rand_r(seed) % 2 };

	snprintf(trial.description, sizeof(trial.description),
		 "pack:%u numa:%u l3:%u core:%u pu:%u", packages, nodes, caches, cores,
		 trial.threads);
	trial.nodes = packages * nodes;
	trial.caches = trial.nodes * caches;
	trial.cores = trial.caches * cores;
	trial.workers = 1 + rand_r(seed) % (rand_r(seed) % 2 ? 8 : 2 * trial.cores);
	load(trial.description);
	for (unsigned cpu = 0; trial.masked && cpu < trial.cores * trial.threads; cpu++)
		if (rand_r(seed) % 2 && CPU_COUNT(&machine.allowed) > 1)
			CPU_CLR(cpu, &machine.allowed);
	return trial;
}

static void check_each_worker(const struct trial *trial)
{
	for (unsigned i = 0; i < trial->workers; i++) {
		const cpu_set_t *cpus = &placed[i].cpus;
		cpu_set_t nodes = parts_of(trial, cpus, trial->nodes);
		bool alone = true;

		for (unsigned j = 0; j < trial->workers; j++)
			alone &= i == j || common_count(cpus, &placed[j].cpus) == 0;
		require_of(trial, CPU_COUNT(cpus) > 0 && is_subset(cpus, &machine.allowed));
		require_of(trial, CPU_EQUAL(&nodes, &placed[i].numa_nodes));
		require_of(trial, placed[i].core_count == count_parts(trial, cpus, trial->cores));
		require_of(trial, placed[i].exclusive == alone);
	}
}

static void check_own_cores(const struct trial *trial)
{
	cpu_set_t used = { 0 };
	unsigned total = 0;
	unsigned least = UINT_MAX;
	unsigned most = 0;

	for (unsigned i = 0; i < trial->workers; i++) {
		CPU_OR(&used, &used, &placed[i].cpus);
		total += placed[i].core_count;
		least = ROTA_LESSER(least, placed[i].core_count);
		most = ROTA_GREATER(most, placed[i].core_count);
		if (!trial->masked && trial->workers >= trial->nodes)
			require_of(trial, CPU_COUNT(&placed[i].numa_nodes) == 1);
		if (!trial->masked && trial->workers >= trial->caches)
			require_of(trial, count_parts(trial, &placed[i].cpus, trial->caches) == 1);
	}
	require_of(trial, total == count_parts(trial, &used, trial->cores));
	/* Keeping whole nodes, and then whole caches, may each cost up to half of an even share. */
	require_of(trial, 4 * (least + 1) * trial->workers >
				  count_parts(trial, &machine.allowed, trial->cores));
	if (trial->masked)
		return;
	require_of(trial, CPU_EQUAL(&used, &machine.allowed));
	if (trial->caches == 1)
		require_of(trial, most - least <= 1);
}

/* Workers go round the cores in turn, so loads are even and neighbours are apart. */
static void check_shared_cores(const struct trial *trial, unsigned core_count)
{
	for (unsigned i = 0; i < trial->workers; i++) {
		require_of(trial, placed[i].core_count == 1);
		for (unsigned j = 0; j < i; j++) {
			cpu_set_t both;

			CPU_OR(&both, &placed[i].cpus, &placed[j].cpus);
			require_of(trial, (count_parts(trial, &both, trial->cores) == 1) ==
						  ((i - j) % core_count == 0));
		}
	}
}

START_TEST(random_machines_and_masks)
{
	unsigned seed = 21;

	for (int round = 0; round < 1000; round++) {
		struct trial trial = begin_trial(&seed);
		unsigned core_count = count_parts(&trial, &machine.allowed, trial.cores);

		place(trial.workers, 0);
		check_each_worker(&trial);
		if (trial.workers <= core_count)
			check_own_cores(&trial);
		else
			check_shared_cores(&trial, core_count);
		rota_machine_unload(&machine);
	}
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("sharing cores");
	TCase *tests = tcase_create("all");

	tcase_add_loop_test(tests, worked_examples, 0, ROTA_COUNT(examples));
	tcase_add_test(tests, a_quota_limits_threads_but_not_cpus);
	tcase_add_test(tests, random_machines_and_masks);
	suite_add_tcase(suite, tests);
	return suite;
}
