/* Each process of a job is killed in turn, and all of them at once. */
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/relay.h"

static struct rota_error err;

/* The request is held up at worker 1. Its client waits, or never gets as far as sleeping. */
START_TEST(a_dead_supervisor_fails_requests_and_ends_the_job)
{
	const char *cause = "the job's supervisor has gone";
	struct test_job job = start_job(relay_text(3));
	struct rota_request *finished = submit_relay(&job, 0, RELAY_LARGE);

	assert_ok(rota_request_wait(finished, 0, &err));
	pause_worker(&job, 1);

	struct rota_request *request = submit_relay(&job, 0, RELAY_LARGE);

	require(kill(job.supervisor, SIGKILL) == 0);
	if (_i == 1)
		await(rota_request_poll(finished) && rota_request_poll(request));
	if (_i == 2)
		await(rota_request_wait(request, 1, &err) != ROTA_DEADLINE_EXCEEDED);
	assert_fails(rota_request_wait(request, 0, &err), ROTA_UNAVAILABLE, cause);
	assert_fails(rota_request_submit(request, &err), ROTA_UNAVAILABLE, cause);
	assert_fails(rota_model_wait_ready(job.model, 0, &err), ROTA_UNAVAILABLE, cause);
	for (unsigned seat = 0; seat < 3; seat++)
		await(has_exited(worker_pid(&job, seat)));
	stop_job(&job);
}
END_TEST

static void assert_no_shared_file(pid_t pid)
{
	glob_t files;

	require(!strstr(process_file(pid, "maps"), "/dev/shm"));
	require(glob("/dev/shm/*rota*", 0, NULL, &files) == GLOB_NOMATCH);
}

/* Each job takes the name of the one just killed, which must leave nothing in its way. */
START_TEST(fault_18_killing_every_process_leaves_nothing_behind)
{
	const unsigned descriptors = count_entries("/proc/self/fd");
	struct rota_graph *graph = graph_from(relay_text(2));
	char name[32];
	const struct rota_job_options options = { sizeof(options), name,
						  (const struct rota_graph *[]){ graph },
						  .graph_count = 1 };

	snprintf(name, sizeof(name), "fault-18-%d", getpid());
	for (unsigned i = 0; i < 50; i++) {
		struct rota_job *started;

		assert_ok(rota_job_start(&options, &started, &err));

		struct test_job job = adopt_job(started);

		run_relays(&job, 2);
		submit_relay(&job, 0, RELAY_LARGE);
		assert_no_shared_file(worker_pid(&job, i % 2));

		const pid_t keeper = (pid_t)process_number(job.supervisor, "status", "PPid:");

		require(kill(-job.supervisor, SIGKILL) == 0); /* its group */
		require(kill(keeper, SIGKILL) == 0);
		stop_job(&job);
	}
	rota_graph_free(graph);
	assert_no_shared_file(getpid());
	require(!strstr(process_file(getpid(), "maps"), "memfd:rota"));
	ck_assert_uint_eq(count_entries("/proc/self/fd"), descriptors);
}
END_TEST

/* A `rota run` that would go on for ever. */
struct run {
	pid_t owner, keeper, supervisor, workers[2];
	int output;
};

static struct run start_run(const char *stuck_limit)
{
	struct run run = { .output = memfd_create("output", 0) };

	run.owner = start_child();
	if (!run.owner) {
		setpgid(0, 0);
		signal(SIGINT, SIG_DFL);
		dup2(run.output, STDOUT_FILENO);
		dup2(run.output, STDERR_FILENO);
		execl("/bin/sh", "sh", "-c",
		      "exec \"$ROTA_PROGRAM\" run \"$ROTA_SOURCE/docs/examples/halves.yaml\" "
		      "--input 'x=[[1, 2]]' --repeat 1000000000000 --stuck-limit $0",
		      stuck_limit, NULL);
		_exit(127);
	}
	await((run.keeper = find_child(run.owner, "rota keeper")));
	run.supervisor = find_child(run.keeper, "rota supervisor");
	return run;
}

static void await_workers(struct run *run)
{
	await((run->workers[0] = find_child(run->supervisor, "rota worker CPU:0")));
	await((run->workers[1] = find_child(run->supervisor, "rota worker CPU:1")));
	await(strstr(process_file(run->owner, "maps"), "rota-board"));
}

/* Returns all that it printed. */
static const char *finish_run(const struct run *run, int expected_status)
{
	static char output[4096];
	int status;

	require(waitpid(run->owner, &status, 0) == run->owner);
	await(has_exited(run->keeper) && has_exited(run->supervisor));
	await(has_exited(run->workers[0]) && has_exited(run->workers[1]));
	require(pread(run->output, output, sizeof(output) - 1, 0) >= 0);
	ck_assert_msg(status == expected_status, "wait status %#x after: %s", status, output);
	return output;
}

START_TEST(a_dead_worker_ends_rota_run_with_its_device_and_signal)
{
	struct run run = start_run("60");

	await_workers(&run);
	require(kill(run.workers[_i], _i ? SIGTERM : SIGKILL) == 0);
	ck_assert_str_eq(
		finish_run(&run, W_EXITCODE(1, 0)),
		_i ? "rota run: UNAVAILABLE: worker CPU:1 was killed by signal 15 (SIGTERM)\n"
		   : "rota run: UNAVAILABLE: worker CPU:0 was killed by signal 9 (SIGKILL)\n");
}
END_TEST

START_TEST(a_stopped_worker_ends_rota_run_at_the_limit)
{
	struct run run = start_run("1");

	await_workers(&run);
	require(kill(run.workers[1], SIGSTOP) == 0);
	ck_assert_ptr_nonnull(strstr(finish_run(&run, W_EXITCODE(1, 0)),
				     "rota run: UNAVAILABLE: worker CPU:1 was stopped for 1 s"));
}
END_TEST

START_TEST(a_dead_supervisor_ends_rota_run_and_its_workers)
{
	struct run run = start_run("60");

	await_workers(&run);
	require(kill(run.supervisor, SIGKILL) == 0);
	ck_assert_str_eq(finish_run(&run, W_EXITCODE(1, 0)),
			 "rota run: UNAVAILABLE: the job's supervisor has gone\n");
}
END_TEST

/* As from a terminal, the signal goes to the owner's group: while it starts, or while it runs. */
START_TEST(ctrl_c_or_a_dead_owner_leaves_no_process)
{
	const int signal = _i & 1 ? SIGKILL : SIGINT;
	struct run run = start_run("60");

	if (_i & 2)
		await_workers(&run);
	require(kill(-run.owner, signal) == 0);
	ck_assert_str_eq(finish_run(&run, W_EXITCODE(0, signal)), "");
}
END_TEST

/* The grandchild keeps the owner's socket open. */
START_TEST(a_job_ends_with_its_owner_even_if_that_has_forked)
{
	_Atomic pid_t *pids = shared_memory(2 * sizeof(*pids));
	pid_t owner = start_child();

	if (!owner) {
		struct test_job job = start_job(relay_text(1));

		pids[0] = job.supervisor;
		pids[1] = worker_pid(&job, 0);
		if (fork() == 0)
			await(!pids[0]);
		_exit(0);
	}
	finish_child(owner);
	await(has_exited(pids[0]) && has_exited(pids[1]));
	pids[0] = 0;
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;
	Suite *suite = suite_with_case("deaths", &tests);

	tcase_add_loop_test(tests, a_dead_supervisor_fails_requests_and_ends_the_job, 0, 3);
	tcase_add_test(tests, fault_18_killing_every_process_leaves_nothing_behind);
	tcase_add_loop_test(tests, a_dead_worker_ends_rota_run_with_its_device_and_signal, 0, 2);
	tcase_add_test(tests, a_stopped_worker_ends_rota_run_at_the_limit);
	tcase_add_test(tests, a_dead_supervisor_ends_rota_run_and_its_workers);
	tcase_add_loop_test(tests, ctrl_c_or_a_dead_owner_leaves_no_process, 0, 4);
	tcase_add_test(tests, a_job_ends_with_its_owner_even_if_that_has_forked);
	return suite;
}
