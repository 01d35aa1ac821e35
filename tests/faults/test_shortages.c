/*
 * SQLite's method: count the calls that each process makes in a job's life, then live it again with
 * each of them failing in turn. It tries a seeded sample, or else every case whose name matches the
 * pattern in ROTA_TEST_SHORTAGES, such as "*" or "graphs/worker0/malloc/3".
 */
#include <errno.h>
#include <fnmatch.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "tests/faults/shortage/lives.h"
#include "tests/support/random.h"

static const struct life {
	const char *name;
	void (*live)(struct baseline *baseline);
	unsigned sample_size;
} lives[] = {
	{ "graphs", live_as_graphs, 16 }, { "ranks", live_as_ranks, 10 },
	{ "run", live_as_run, 4 },	  { "plan", live_as_plan, 6 },
	{ "launch", live_as_launch, 6 },
};

static const char *const role_names[ROLE_END] = {
	[ROLE_OWNER] = "owner",	     [ROLE_SUPERVISOR] = "supervisor", [ROLE_WORKER_0] = "worker0",
	[ROLE_WORKER_1] = "worker1", [ROLE_CLIENT] = "client",	       [ROLE_RANK_0] = "rank0",
	[ROLE_RANK_1] = "rank1",
};

/* By life. Shared, since Check runs each test in a child. */
static struct census {
	struct baseline baseline;
	unsigned counts[ROLE_END][CALL_END];
} * censuses;

struct trial {
	unsigned life;
	struct shortage shortage;
	char name[80];
};

static ROTA_ARRAY(struct trial) trials;
static const char *pattern;

bool explains_shortage(const char *message)
{
	const int errnum = call_defs[script->shortage.call].errnum;

	if (!script->began_ns)
		return false;
	/* A process that cannot send has no way to say why. */
	if (script->shortage.call == CALL_sendmsg)
		return *message;
	return strstr(message, strerror(errnum)) ||
	       (errnum == ENOMEM && strstr(message, "out of memory"));
}

bool judge(int rc, const struct rota_error *err, const char *call)
{
	if (rc == ROTA_OK)
		return true;

	const enum role caller = atomic_exchange(&role, ROLE_BYSTANDER);

	ck_assert_msg((int)err->code == rc &&
			      (rc == ROTA_RESOURCE_EXHAUSTED || rc == ROTA_UNAVAILABLE),
		      "%s returned %s with %s: %s", call, rota_code_name(rc),
		      rota_code_name((int)err->code), err->message);
	ck_assert_msg(explains_shortage(err->message), "no cause in: %s", err->message);
	role = caller;
	return false;
}

static void live_through(unsigned life, struct shortage shortage)
{
	const unsigned descriptors = count_entries("/proc/self/fd");

	*script = (struct shortage_script){ .shortage = shortage };
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	lives[life].live(&censuses[life].baseline);
	await(waitpid(-1, NULL, WNOHANG) < 0);
	require(!script->has_crashed);
	require(count_entries("/proc/self/fd") == descriptors);
	require(!strstr(process_file(getpid(), "maps"), "memfd:rota"));
}

START_TEST(nothing_fails)
{
	live_through((unsigned)_i, (struct shortage){ 0 });
	memcpy(censuses[_i].counts, script->counts, sizeof(script->counts));
	censuses[_i].baseline.is_known = true;
}
END_TEST

START_TEST(a_call_fails)
{
	live_through(trials.items[_i].life, trials.items[_i].shortage);
}
END_TEST

static void write_script(void)
{
	const int fd = memfd_create("script", MFD_CLOEXEC);
	char path[64];

	require(ftruncate(fd, sizeof(*script)) == 0);
	snprintf(path, sizeof(path), "/proc/%d/fd/%d", getpid(), fd);
	setenv(SHORTAGE_VARIABLE, path, true);
	shortage_join();
}

/* This test's own build of the command lies beside it. */
static void use_own_command(void)
{
	char *self = realpath("/proc/self/exe", NULL), path[4096];

	require(self);
	snprintf(path, sizeof(path), "%s/shortage/rota", dirname(self));
	setenv("ROTA_PROGRAM", path, true);
	free(self);
}

static void take_census(void)
{
	TCase *tests;
	SRunner *runner = srunner_create(suite_with_case("counting calls", &tests));

	censuses = shared_memory(ROTA_COUNT(lives) * sizeof(*censuses));
	tcase_add_loop_test(tests, nothing_fails, 0, ROTA_COUNT(lives));
	srunner_run(runner, "counting calls", "all", CK_NORMAL);
	if (srunner_ntests_failed(runner))
		exit(EXIT_FAILURE);
	srunner_free(runner);
}

static void add_trial(unsigned life, struct shortage shortage)
{
	struct trial trial = { life, shortage, "" };

	snprintf(trial.name, sizeof(trial.name), "%s/%s/%s/%u%s", lives[life].name,
		 role_names[shortage.role], call_defs[shortage.call].name, shortage.number,
		 shortage.lasts ? "+" : "");
	if (!pattern || fnmatch(pattern, trial.name, FNM_EXTMATCH) == 0)
		require(rota_array_push(&trials, trial));
}

static void add_every_trial(unsigned life)
{
	for (enum role victim = ROLE_OWNER; victim < ROLE_END; victim++) {
		for (enum call call = 0; call < CALL_END; call++) {
			for (unsigned n = 1; n <= censuses[life].counts[victim][call]; n++) {
				add_trial(life, (struct shortage){ victim, call, n, false });
				add_trial(life, (struct shortage){ victim, call, n, true });
			}
		}
	}
}

static void add_sample(unsigned life)
{
	uint64_t random = life;

	for (unsigned left = lives[life].sample_size; left;) {
		const enum role victim = random_below(&random, ROLE_END);
		const enum call call = random_below(&random, CALL_END);
		const unsigned count = censuses[life].counts[victim][call];
		const unsigned number = 1 + random_below(&random, count ?: 1);

		if (count)
			add_trial(life, (struct shortage){ victim, call, number, left-- % 4 == 0 });
	}
}

Suite *test_suite(void)
{
	Suite *suite = suite_create("shortages");

	pattern = getenv("ROTA_TEST_SHORTAGES");
	write_script();
	use_own_command();
	prepare_stages();
	take_census();
	for (unsigned life = 0; life < ROTA_COUNT(lives); life++)
		(pattern ? add_every_trial : add_sample)(life);
	for (int i = 0; i < (int)trials.count; i++) {
		TCase *one = tcase_create(trials.items[i].name);

		tcase_add_loop_test(one, a_call_fails, i, i + 1);
		suite_add_tcase(suite, one);
	}
	return suite;
}
