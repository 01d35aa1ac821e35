/*
 * Deaths while a job starts or recovers, and workers that have children of their own. This program
 * stands in for the rota command, so that a test can have its processes do such things.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/relay.h"
#include "tools/command.h"

enum {
	HELPERS_PER_WORKER = 3
};

enum role {
	TEST,
	SUPERVISOR, /* or the keeper */
	WORKER,
};

/* Shared by the test and its job. */
static struct script {
	enum role victim;
	int signal;
	_Atomic int calls_left; /* of the victim's, until one raises the signal */
	bool has_helpers;
	_Atomic bool was_continued; /* the supervisor */
	_Atomic unsigned helper_count;
	_Atomic pid_t helpers[64];
} * script;

static enum role role;
static struct rota_error err;

static void count_call(void)
{
	if (role != TEST && role == script->victim && atomic_fetch_sub(&script->calls_left, 1) == 1)
		raise(script->signal);
}

/* Each step of a start makes one of these calls. */
/* NOLINTBEGIN(bugprone-reserved-identifier) */
__typeof__(sendmsg) __real_sendmsg, __wrap_sendmsg;
__typeof__(fallocate) __real_fallocate, __wrap_fallocate;
__typeof__(fork) __real_fork, __wrap_fork;

ssize_t __wrap_sendmsg(int socket, const struct msghdr *message, int flags)
{
	count_call();
	return __real_sendmsg(socket, message, flags);
}

int __wrap_fallocate(int fd, int mode, off_t offset, off_t size_bytes)
{
	count_call();
	return __real_fallocate(fd, mode, offset, size_bytes);
}

pid_t __wrap_fork(void)
{
	count_call();
	return __real_fork();
}
/* NOLINTEND(bugprone-reserved-identifier) */

static _Noreturn void be_helper(void)
{
	script->helpers[script->helper_count++] = getpid();
	for (;;)
		pause();
}

/* A child, its child in a session of its own, and a daemon whose parent has gone. */
static void start_helpers(void)
{
	if (fork() == 0) {
		if (fork() == 0)
			setsid();
		be_helper();
	}
	if (fork() == 0) {
		setsid();
		if (fork() == 0)
			be_helper();
		_exit(0);
	}
}

static void map_script(int fd)
{
	script = mmap(NULL, sizeof(*script), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (script == MAP_FAILED)
		_exit(EXIT_FAILURE);
}

static void note_continued(int signal)
{
	(void)signal;
	script->was_continued = true;
}

__attribute__((constructor)) static void play_role(int argc, char **argv)
{
	const char *path = getenv("ROTA_TEST_SCRIPT");

	if (argc < 2 || !path)
		return;
	map_script(open(path, O_RDWR | O_CLOEXEC));

	const bool is_worker = strcmp(argv[1], "worker") == 0;

	if (is_worker && script->has_helpers)
		start_helpers();
	signal(SIGUSR1, _exit); /* with its number as the status */
	if (!is_worker)
		signal(SIGCONT, note_continued);
	role = is_worker ? WORKER : SUPERVISOR;
	_exit((role == WORKER ? rota_worker_main : rota_supervisor_main)(argc - 1, argv + 1));
}

static void write_script(void)
{
	const int fd = memfd_create("script", MFD_CLOEXEC);
	char path[64];

	require(ftruncate(fd, sizeof(*script)) == 0);
	map_script(fd);
	snprintf(path, sizeof(path), "/proc/%d/fd/%d", getpid(), fd);
	setenv("ROTA_TEST_SCRIPT", path, true);
	setenv("ROTA_PROGRAM", "/proc/self/exe", true);
	script->signal = SIGKILL;
}

static unsigned count_live_helpers(void)
{
	unsigned count = 0;

	for (unsigned i = 0; i < script->helper_count; i++)
		count += script->helpers[i] && !has_exited(script->helpers[i]);
	return count;
}

static struct test_job start_with_helpers(void)
{
	script->has_helpers = true;

	struct test_job job = start_job(relay_text(2));

	await(count_live_helpers() == 2 * HELPERS_PER_WORKER);
	return job;
}

START_TEST(fault_9_a_killed_workers_helpers_go_too_and_no_others)
{
	struct test_job job = start_with_helpers();
	const pid_t survivor = worker_pid(&job, 0);

	script->has_helpers = false;
	kill_worker(&job, 1);
	await(count_live_helpers() == HELPERS_PER_WORKER);
	await_recovery(&job);
	run_relays(&job, 2);
	require(find_child(survivor, "worker") && count_live_helpers() == HELPERS_PER_WORKER);
	finish_job(&job);
	require(count_live_helpers() == 0);
}
END_TEST

START_TEST(a_worker_that_exits_is_named_with_its_status)
{
	struct test_job job =
		start_job_with(TEXTS(relay_text(2)), OPTIONS(.max_restarts = ROTA_NO_RESTARTS));

	require(kill(worker_pid(&job, 0), SIGUSR1) == 0);
	await(rota_model_check_ready(job.model, &err));
	assert_fails(rota_model_wait_ready(job.model, 0, &err), ROTA_UNAVAILABLE,
		     "worker CPU:0 exited with status ");
	ck_assert_int_eq(strtol(strrchr(err.message, ' '), NULL, 10), SIGUSR1);
	finish_job(&job);
}
END_TEST

START_TEST(fault_9_helpers_go_with_the_supervisor_its_group_or_the_keeper)
{
	struct test_job job = start_with_helpers();
	const pid_t keeper = (pid_t)process_number(job.supervisor, "status", "PPid:");
	const pid_t victims[] = { job.supervisor, -job.supervisor, keeper, -keeper };

	submit_relay(&job, 0, RELAY_LARGE);
	require(kill(victims[_i], SIGKILL) == 0);
	await(count_live_helpers() == 0 && has_exited(keeper) && has_exited(job.supervisor));
	stop_job(&job);
}
END_TEST

/* A stopped worker keeps the supervisor from exiting before the keeper has had its turn. */
START_TEST(at_the_end_the_keeper_continues_only_a_supervisor_that_is_stopped)
{
	struct test_job job = start_job(relay_text(1));

	pause_worker(&job, 0);
	if (_i)
		stop_process(job.supervisor);
	stop_job(&job);
	ck_assert_int_eq(script->was_continued, _i);
}
END_TEST

/* A worker that is held just after it has forked keeps the job from starting. */
START_TEST(fault_9_helpers_go_with_an_owner_that_is_killed_while_it_starts_or_works)
{
	script->has_helpers = true;
	script->victim = WORKER;
	script->signal = SIGSTOP;
	script->calls_left = _i ? 0 : 1;

	const pid_t owner = start_child();

	if (!owner) {
		const struct test_job job = start_job(relay_text(1));

		for (;;)
			run_relays(&job, 2);
	}
	await(count_live_helpers() == HELPERS_PER_WORKER && script->calls_left <= (_i ? -4 : 0));

	const pid_t keeper = find_child(owner, "keeper");

	kill_child(owner);
	await(count_live_helpers() == 0 && has_exited(keeper));
}
END_TEST

START_TEST(fault_16_a_death_at_any_step_of_a_start_leaves_nothing_in_the_way)
{
	char name[32];
	struct rota_job *started;
	int step = 1;

	snprintf(name, sizeof(name), "fault-16-%d", getpid());
	script->victim = _i ? WORKER : SUPERVISOR;
	for (;; step++) {
		setenv("ROTA_RING_SLOTS", step % 2 ? "2" : "17", true);
		script->calls_left = step;
		if (try_start_job(TEXTS(relay_text(2)), OPTIONS(.name = name), &started, &err)) {
			assert_fails((int)err.code, ROTA_UNAVAILABLE,
				     _i ? "was killed by signal 9" : "supervisor has gone");
			require(waitpid(-1, NULL, WNOHANG) < 0);
			continue;
		}
		rota_job_stop(started);
		if (script->calls_left > 0)
			break;
	}
	require(step > 5);
	script->calls_left = 0;

	struct test_job job = start_job_with(TEXTS(relay_text(2)), OPTIONS(.name = name));

	run_relays(&job, 2);
	finish_job(&job);
}
END_TEST

/* The first successor is killed, or stopped until the watchdog kills it, at each step in turn. */
START_TEST(fault_16_a_successor_that_fails_to_start_has_one_too)
{
	struct test_job job = start_job_with(TEXTS(relay_text(1)),
					     OPTIONS(.max_restarts = 100, .restart_delay_ns = 1,
						     .stuck_limit_ns = ROTA_SECOND / 2));

	script->victim = WORKER;
	script->signal = _i ? SIGSTOP : SIGKILL;
	/* At its hello, and at the next call. */
	for (int step = 1; step <= 2; step++) {
		const unsigned restarts = restarts_of(&job, 0);

		script->calls_left = step;
		kill_worker(&job, 0);
		await(restarts_of(&job, 0) >= restarts + 2);
		await_recovery(&job);
		run_relays(&job, 2);
	}
	finish_job(&job);
}
END_TEST

START_TEST(fault_16_a_supervisor_may_die_at_any_step_of_a_recovery)
{
	script->victim = SUPERVISOR;
	script->has_helpers = true;
	for (int step = 1; step <= 8; step++) {
		script->helper_count = 0;

		struct test_job job = start_job(relay_text(2));

		run_relays(&job, 1);
		script->calls_left = step;
		require(kill(worker_pid(&job, 1), SIGKILL) == 0);
		await(has_exited(job.supervisor));
		assert_fails(rota_model_check_ready(job.model, &err), ROTA_UNAVAILABLE, "");
		stop_job(&job);
		require(count_live_helpers() == 0);
	}
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;
	Suite *suite = suite_with_case("processes", &tests);

	tcase_add_checked_fixture(tests, write_script, NULL);
	tcase_add_test(tests, a_worker_that_exits_is_named_with_its_status);
	tcase_add_test(tests, fault_9_a_killed_workers_helpers_go_too_and_no_others);
	tcase_add_loop_test(tests, fault_9_helpers_go_with_the_supervisor_its_group_or_the_keeper,
			    0, 4);
	tcase_add_loop_test(
		tests, at_the_end_the_keeper_continues_only_a_supervisor_that_is_stopped, 0, 2);
	tcase_add_loop_test(
		tests, fault_9_helpers_go_with_an_owner_that_is_killed_while_it_starts_or_works, 0,
		2);
	tcase_add_loop_test(
		tests, fault_16_a_death_at_any_step_of_a_start_leaves_nothing_in_the_way, 0, 2);
	tcase_add_loop_test(tests, fault_16_a_successor_that_fails_to_start_has_one_too, 0, 2);
	tcase_add_test(tests, fault_16_a_supervisor_may_die_at_any_step_of_a_recovery);
	return suite;
}
