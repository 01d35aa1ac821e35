/* Jobs that are idle, or short of cores, memory or system calls. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "client/client.h"
#include "tests/command/example.h"
#include "tests/support/refuse.h"
#include "tests/support/relay.h"

static struct rota_error err;

/* A process that has not been on a CPU since the last count has used none. */
static long count_switches(pid_t pid)
{
	await(strstr(process_file(pid, "status"), "State:\tS"));
	return process_number(pid, "status", "\nvoluntary_ctxt_switches:") +
	       process_number(pid, "status", "nonvoluntary_ctxt_switches:");
}

static long count_activity(const struct test_job *job)
{
	long count = count_switches(job->supervisor);

	for (unsigned seat = 0; seat < job->board->device_count; seat++) {
		await(rota_doorbell_armed(&job->board->seats[seat].bell));
		count += count_switches(worker_pid(job, seat));
	}
	return count;
}

START_TEST(fault_1_idle_workers_never_run_and_still_answer)
{
	setenv("ROTA_REACTOR", _i ? "epoll" : "auto", 1);

	struct test_job job = start_job(relay_text(4));
	long before;

	run_relays(&job, 1000);
	await((before = count_activity(&job), usleep(20000), count_activity(&job) == before));
	/* The watchdog, or a bulletin that was put off, may spoil one second, but not every one. */
	await((before = count_activity(&job), sleep(1), count_activity(&job) == before));
	run_relays(&job, 2);
	finish_job(&job);
}
END_TEST

START_TEST(fault_1_a_waiting_client_sleeps_too)
{
	struct test_job job = start_job(relay_text(1));
	const struct rota_usage *usage = &job.client->endpoint->seat->usage;

	pause_worker(&job, 0);

	struct rota_request *request = submit_relay(&job, 0, RELAY_SMALL);

	await(rota_request_wait(request, 200 * ROTA_MS, &err) && usage->sleeps);
	require(usage->sleeps < 5);
	resume_worker(&job, 0);
	finish_relay(&job, request, 0, RELAY_SMALL);
	finish_job(&job);
}
END_TEST

static int start_relay(unsigned worker_count, struct rota_job **out)
{
	struct rota_graph *graph = graph_from(relay_text(worker_count));
	const struct rota_job_options options = { sizeof(options),
						  .graphs = (const struct rota_graph *[]){ graph },
						  .graph_count = 1 };
	int rc = rota_job_start(&options, out, &err);

	rota_graph_free(graph);
	return rc;
}

START_TEST(fault_19_without_shared_memory_the_start_states_the_bytes_needed)
{
	const struct rota_job_options ranks = { sizeof(ranks), .rank_count = 2 };
	struct rota_job *job;
	char needed[64];

	refuse_system_call(SYS_fallocate, ENOSPC);
	assert_fails(start_relay(2, &job), ROTA_RESOURCE_EXHAUSTED, " bytes");
	snprintf(needed, sizeof(needed), "cannot reserve %zu bytes", sizeof(struct rota_board));
	assert_fails(rota_job_start(&ranks, &job, &err), ROTA_RESOURCE_EXHAUSTED, needed);
	ck_assert_int_eq(waitpid(-1, NULL, WNOHANG), -1);
}
END_TEST

/* Only the job's processes get the limit. */
static int start_relay_within(rlim_t size_bytes, struct rota_job **out)
{
	struct rlimit before;

	require(getrlimit(RLIMIT_FSIZE, &before) == 0);
	require(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ size_bytes, before.rlim_max }) == 0);

	int rc = start_relay(8, out);

	require(setrlimit(RLIMIT_FSIZE, &before) == 0);
	return rc;
}

/* More and more memory takes the failure from the board, to the links, to a tensor. */
START_TEST(fault_19_wherever_shared_memory_runs_out_it_is_an_error_and_no_signal)
{
	unsigned failed_starts = 0, failed_requests = 0;

	for (rlim_t size_bytes = 256 << 10; size_bytes < ROTA_ARENA_START; size_bytes *= 2) {
		struct rota_job *started;

		if (start_relay_within(size_bytes, &started)) {
			assert_fails(err.code, ROTA_RESOURCE_EXHAUSTED, "bytes of shared memory");
			failed_starts++;
			continue;
		}

		struct test_job job = adopt_job(started);
		struct rota_request *request = submit_relay(&job, 0, RELAY_LARGE);

		assert_fails(rota_request_wait(request, 0, &err), ROTA_RESOURCE_EXHAUSTED,
			     "Add 'n0' on CPU:0: cannot reserve 40000 bytes of shared memory");
		rota_request_free(request);
		run_relays(&job, 1);
		finish_job(&job);
		failed_requests++;
	}
	require(failed_starts && failed_requests);
}
END_TEST

/* As taskset does: the last @count of the CPUs that this process has. */
static cpu_set_t confine_to(int count)
{
	cpu_set_t cpus;

	require(sched_getaffinity(0, sizeof(cpus), &cpus) == 0);
	for (size_t cpu = 0; CPU_COUNT(&cpus) > count; cpu++)
		CPU_CLR(cpu, &cpus);
	require(sched_setaffinity(0, sizeof(cpus), &cpus) == 0);
	return cpus;
}

START_TEST(fault_21_workers_stay_inside_the_affinity_mask)
{
	const cpu_set_t allowed = confine_to(1);
	struct test_job job = start_job(relay_text(3));
	cpu_set_t cpus;

	run_relays(&job, 100);
	for (unsigned seat = 0; seat < 3; seat++) {
		require(sched_getaffinity(worker_pid(&job, seat), sizeof(cpus), &cpus) == 0);
		require(CPU_EQUAL(&cpus, &allowed));
	}
	finish_job(&job);
}
END_TEST

static long count_context_switches(const struct test_job *job, unsigned request_count)
{
	const long before = count_activity(job);

	for (unsigned i = 0; i < request_count; i++)
		run_relays(job, 1);
	return count_activity(job) - before;
}

/* At worst every worker gets a turn for each hop; a storm of yields would be far more. */
START_TEST(fault_22_more_workers_than_cores_give_way_to_each_other)
{
	const unsigned workers = _i % 2 ? 8 : 5, requests = 500;

	confine_to(2);
	setenv("ROTA_WAIT", _i / 2 ? "sleep" : "auto", 1);

	struct test_job job = start_job(relay_text(workers));

	ck_assert_int_lt(count_context_switches(&job, requests),
			 requests * workers * (_i / 2 ? 3 : 50));
	finish_job(&job);
}
END_TEST

START_TEST(fault_22_nobody_spins_on_the_core_that_its_answer_needs)
{
	confine_to(1);

	struct test_job job = start_job(relay_text(5));
	unsigned spinning = 0;

	run_relays(&job, 10);
	for (unsigned i = 0; i < 500; i++) {
		run_relays(&job, 1);
		spinning += job.client->endpoint->waiter.polls_between_pauses != 0;
	}
	ck_assert_uint_lt(spinning, 100);
	finish_job(&job);
}
END_TEST

/* This tests detection only: nothing is throttled. */
START_TEST(fault_23_under_a_small_cpu_quota_the_job_sleeps_and_says_why)
{
	char folder[] = "/tmp/rota-quota-XXXXXX", path[64];
	struct rota_spinning spinning;

	require(mkdtemp(folder));
	snprintf(path, sizeof(path), "%s/cpu.max", folder);

	FILE *file = fopen(path, "w");

	require(file && fputs(_i ? "max 100000" : "50000 100000", file) >= 0 && fclose(file) == 0);
	setenv("ROTA_CGROUP_ROOT", folder, 1);
	unsetenv("ROTA_WAIT");

	struct test_job job = start_job(relay_text(1));

	assert_ok(rota_spinning_decide(2, &spinning, &err));
	require(unlink(path) == 0 && rmdir(folder) == 0);
	require(job.board->never_spin == !_i);
	require(_i || strstr(spinning.reason, "CPU quota of 0.5 cores"));
	run_relays(&job, 100);
	require(_i || job.client->endpoint->waiter.polls_between_pauses == 0);
	finish_job(&job);
}
END_TEST

START_TEST(fault_24_where_io_uring_is_refused_epoll_gives_the_same_results)
{
	const int errnum = _i ? ENOSYS : EPERM;
	struct rota_job *forced;

	refuse_system_call(SYS_io_uring_setup, errnum);
	unsetenv("ROTA_REACTOR");
	check_example(&(struct example){
		"\"$ROTA_PROGRAM\" topo", 0, { "Reactor  epoll (io_uring: ", strerror(errnum) } });

	struct test_job job = start_job(relay_text(3));

	run_relays(&job, 100);
	finish_job(&job);
	setenv("ROTA_REACTOR", "io_uring", 1);
	assert_fails(start_relay(1, &forced), ROTA_UNAVAILABLE,
		     "io_uring was asked for but is refused here");
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;
	Suite *suite = suite_with_case("the host", &tests);

	tcase_add_loop_test(tests, fault_1_idle_workers_never_run_and_still_answer, 0, 2);
	tcase_add_test(tests, fault_1_a_waiting_client_sleeps_too);
	tcase_add_test(tests, fault_19_without_shared_memory_the_start_states_the_bytes_needed);
	tcase_add_test(tests,
		       fault_19_wherever_shared_memory_runs_out_it_is_an_error_and_no_signal);
	tcase_add_test(tests, fault_21_workers_stay_inside_the_affinity_mask);
	tcase_add_loop_test(tests, fault_22_more_workers_than_cores_give_way_to_each_other, 0, 4);
	tcase_add_test(tests, fault_22_nobody_spins_on_the_core_that_its_answer_needs);
	tcase_add_loop_test(tests, fault_23_under_a_small_cpu_quota_the_job_sleeps_and_says_why, 0,
			    2);
	tcase_add_loop_test(tests, fault_24_where_io_uring_is_refused_epoll_gives_the_same_results,
			    0, 2);
	return suite;
}
