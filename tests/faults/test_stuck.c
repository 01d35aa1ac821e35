/* Workers that are stopped, or in a kernel for too long, and those that only seem to be. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/client.h"
#include "tests/support/relay.h"

#define LIMIT_NS ROTA_SECOND
#define STRICT OPTIONS(.stuck_limit_ns = LIMIT_NS)

/* Its work grows as the cube of the width of x. */
static const char slow[] = "name: slow\ninputs: [{name: x, dtype: int64, shape: [-1, -1]}]\n"
			   "nodes: [{name: square, op: MatMul, inputs: [x, x]}]\n";
static const char endless[] = "name: endless\ndevice: CPU:0\nnodes:\n"
			      "  w: {init: {i: 0}, while: {Less: [-1, i]}, "
			      "next: {i: {Add: [i, 1], device: CPU:1}}}\n"
			      "outputs: {i: w.i}\n";
static struct rota_error err;

static void sleep_ns(int64_t duration_ns)
{
	usleep((useconds_t)(duration_ns / ROTA_US));
}

static struct rota_request *submit_slow(const struct test_job *job, int64_t size)
{
	const struct rota_spec spec = { ROTA_INT64, 2, { size, size } };
	struct rota_request *request;
	void *data;

	assert_ok(rota_request_new(model_of(job, "slow"), &request, &err));
	assert_ok(rota_request_input(request, 0, &spec, &data, &err));
	memset(data, 0, (size_t)(size * size) * sizeof(int64_t));
	assert_ok(rota_request_submit(request, &err));
	return request;
}

START_TEST(fault_3_a_short_stop_loses_nothing_and_a_long_one_names_the_worker)
{
	struct test_job job = start_job_with(TEXTS(relay_text(3)), STRICT);
	struct rota_request *requests[8];

	for (unsigned round = 0; round < 10; round++) {
		for (int i = 0; i < 8; i++)
			requests[i] = submit_relay(&job, i, RELAY_LARGE);
		stop_process(worker_pid(&job, 1));
		sleep_ns(LIMIT_NS / 8); /* together they are longer than the limit */
		resume_worker(&job, 1);
		for (int i = 0; i < 8; i++)
			finish_relay(&job, requests[i], i, RELAY_LARGE);
	}
	require(restarts_of(&job, 1) == 0);
	pause_worker(&job, 1);

	const int64_t start_ns = rota_now_ns();

	requests[0] = submit_relay(&job, 0, RELAY_LARGE);
	assert_fails(rota_request_wait(requests[0], 0, &err), ROTA_UNAVAILABLE,
		     "worker CPU:1 was stopped for 1 s after ");
	require(strstr(err.message, "'n1' (g.yaml:6), and was killed"));
	require(rota_now_ns() - start_ns > LIMIT_NS / 2);
	rota_request_free(requests[0]);
	await_recovery(&job);
	run_relays(&job, 2);
	require(restarts_of(&job, 0) == 0 && restarts_of(&job, 2) == 0);
	finish_job(&job);
}
END_TEST

START_TEST(a_kernel_that_does_not_return_is_named)
{
	struct test_job job = start_job_with(TEXTS(slow), STRICT);
	struct rota_request *request = submit_slow(&job, 4000);

	assert_fails(
		rota_request_wait(request, 0, &err), ROTA_UNAVAILABLE,
		"worker CPU:0 was stuck for 1 s at MatMul 'square' (g.yaml:3), and was killed");
	rota_request_free(request);
	await_recovery(&job);
	request = submit_slow(&job, 10);
	assert_ok(rota_request_wait(request, 0, &err));
	rota_request_free(request);
	finish_job(&job);
}
END_TEST

/* Returns how many probes it took. */
static unsigned probe_until_done(const struct test_job *job, struct rota_request *request)
{
	const struct rota_link *link = job->client->endpoint->by_seat[0];
	const uint32_t sent = link->out.position;
	unsigned probes = 0;

	for (; rota_request_wait(request, 50 * ROTA_MS, &err) == ROTA_DEADLINE_EXCEEDED; probes++)
		assert_ok(rota_model_check_ready(job->model, &err));
	assert_ok(rota_request_wait(request, 0, &err));
	require(link->out.position == sent);
	rota_request_free(request);
	return probes;
}

START_TEST(fault_8_a_long_kernel_within_the_limit_is_left_alone)
{
	struct test_job job =
		start_job_with(TEXTS(slow), OPTIONS(.stuck_limit_ns = 8 * ROTA_SECOND));

	for (int64_t size = 200; probe_until_done(&job, submit_slow(&job, size)) < 12;)
		size += size / 3;
	require(restarts_of(&job, 0) == 0);
	finish_job(&job);
}
END_TEST

START_TEST(fault_8_a_loop_or_idleness_may_last_longer_than_the_limit)
{
	struct test_job job =
		start_job_with(TEXTS(endless, negation_text("idle", "CPU:2")), STRICT);
	struct rota_request *request = submit_request(job.model, NULL);

	assert_fails(rota_request_wait(request, 3 * LIMIT_NS / 2, &err), ROTA_DEADLINE_EXCEEDED,
		     "still running");
	rota_request_free(request);
	for (unsigned seat = 0; seat < 3; seat++)
		require(restarts_of(&job, seat) == 0);
	finish_job(&job);
}
END_TEST

/* It is stopped at full speed, and so at any point of a send. */
START_TEST(fault_17_a_writer_stopped_past_the_limit_never_comes_back)
{
	struct test_job job = start_job_with(TEXTS(endless, relay_text(2)), STRICT);
	struct rota_request *request = submit_request(job.model, NULL);
	const pid_t victim = worker_pid(&job, 1);

	await(job.board->workers[1].pulse.turns > 1000);
	stop_process(victim);
	assert_fails(rota_request_wait(request, 0, &err), ROTA_UNAVAILABLE,
		     "CPU:1 was stopped for 1 s");
	(void)kill(victim, SIGCONT);
	await(has_exited(victim));
	rota_request_free(request);
	await_recovery(&job);
	job.model = model_of(&job, "relay");
	run_relays(&job, 4);
	finish_job(&job);
}
END_TEST

/* The supervisor wakes first, to find that its workers have been silent for too long. */
START_TEST(a_job_that_was_frozen_blames_nobody)
{
	struct test_job job = start_job_with(TEXTS(relay_text(2)), STRICT);

	pause_worker(&job, 1);

	struct rota_request *request = submit_relay(&job, 0, RELAY_LARGE);

	require(kill(-job.supervisor, SIGSTOP) == 0);
	sleep_ns(3 * LIMIT_NS / 2);
	require(kill(job.supervisor, SIGCONT) == 0);
	sleep_ns(LIMIT_NS / 8);
	require(kill(-job.supervisor, SIGCONT) == 0);
	finish_relay(&job, request, 0, RELAY_LARGE);
	require(restarts_of(&job, 0) == 0 && restarts_of(&job, 1) == 0);
	finish_job(&job);
}
END_TEST

START_TEST(requests_need_no_supervisor_and_it_catches_up_on_a_death)
{
	struct test_job job = start_job_with(TEXTS(relay_text(2)),
					     OPTIONS(.stuck_limit_ns = ROTA_NO_STUCK_LIMIT));

	run_relays(&job, 2);
	stop_process(job.supervisor);
	run_relays(&job, 10);
	require(kill(worker_pid(&job, 0), SIGKILL) == 0);
	await(has_exited(worker_pid(&job, 0)));

	struct rota_request *request = submit_relay(&job, 0, RELAY_LARGE);

	require(kill(job.supervisor, SIGCONT) == 0);
	assert_fails(rota_request_wait(request, 0, &err), ROTA_UNAVAILABLE, "CPU:0 was killed");
	rota_request_free(request);
	await_recovery(&job);
	run_relays(&job, 2);
	audit_buffers(&job);
	stop_process(job.supervisor); /* which must not keep the job from ending */
	stop_job(&job);
}
END_TEST

/* Its number is then used again, for another graph, while the worker still has the old step. */
START_TEST(a_time_limit_holds_while_a_worker_is_stopped)
{
	struct test_job job = start_job_with(TEXTS(relay_text(3), negation_text("other", "CPU:1")),
					     OPTIONS(.cpu = true));
	const struct rota_tensor input = counting(0, RELAY_LARGE);
	struct rota_request *request = prepare_request(job.model, &input);
	struct rota_emission emission;

	pause_worker(&job, 1);
	rota_request_set_time_limit(request, 20 * ROTA_MS);
	assert_ok(rota_request_submit(request, &err));
	if (_i == 1)
		await(rota_request_poll(request));
	assert_fails(_i == 2 ? rota_request_next(request, 0, &emission, &err)
			     : rota_request_wait(request, 0, &err),
		     ROTA_DEADLINE_EXCEEDED, "deadline has passed, with no answer from worker");
	require(strstr(err.message, "worker CPU:1") && rota_request_poll(request));
	rota_request_free(request);
	request = submit_request(model_of(&job, "other"), &input);
	resume_worker(&job, 1);
	finish_negation(request, &input);
	run_relays(&job, 2);
	finish_job(&job);
}
END_TEST

START_TEST(only_so_many_overdue_requests_are_sent_to_a_stopped_worker)
{
	enum {
		AT_ONCE = 512
	};
	struct test_job job = start_job(negation_text("only", "CPU:0"));
	const struct rota_tensor input = counting(0, 4);
	struct rota_request *requests[AT_ONCE];

	pause_worker(&job, 0);
	for (unsigned i = 0; i < AT_ONCE; i++) {
		requests[i] = prepare_request(job.model, &input);
		rota_request_set_time_limit(requests[i], 1);
	}
	for (unsigned sent = 0; sent < ROTA_MAX_OVERDUE_REQUESTS; sent += AT_ONCE) {
		for (unsigned i = 0; i < AT_ONCE; i++)
			assert_ok(rota_request_submit(requests[i], &err));
		for (unsigned i = 0; i < AT_ONCE; i++)
			assert_fails(rota_request_wait(requests[i], 0, &err),
				     ROTA_DEADLINE_EXCEEDED, "");
	}
	assert_fails(rota_request_submit(requests[0], &err), ROTA_UNAVAILABLE,
		     "worker CPU:0 has not answered since 4096 requests passed");
	for (unsigned i = 1; i < AT_ONCE; i++)
		rota_request_free(requests[i]);
	resume_worker(&job, 0);
	rota_request_set_time_limit(requests[0], 0);
	await(rota_request_submit(requests[0], &err) == ROTA_OK);
	finish_negation(requests[0], &input);
	finish_job(&job);
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;
	Suite *suite = suite_with_case("stuck workers", &tests);

	tcase_add_test(tests, fault_3_a_short_stop_loses_nothing_and_a_long_one_names_the_worker);
	tcase_add_test(tests, a_kernel_that_does_not_return_is_named);
	tcase_add_test(tests, fault_8_a_long_kernel_within_the_limit_is_left_alone);
	tcase_add_test(tests, fault_8_a_loop_or_idleness_may_last_longer_than_the_limit);
	tcase_add_test(tests, fault_17_a_writer_stopped_past_the_limit_never_comes_back);
	tcase_add_test(tests, a_job_that_was_frozen_blames_nobody);
	tcase_add_test(tests, requests_need_no_supervisor_and_it_catches_up_on_a_death);
	tcase_add_loop_test(tests, a_time_limit_holds_while_a_worker_is_stopped, 0, 3);
	tcase_add_test(tests, only_so_many_overdue_requests_are_sent_to_a_stopped_worker);
	return suite;
}
