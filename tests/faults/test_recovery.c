/* Workers that die are replaced, and only the steps that need them notice. */
#include <signal.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/client.h"
#include "tests/support/random.h"
#include "tests/support/relay.h"

#define ENDLESS OPTIONS(.max_restarts = 1000, .restart_delay_ns = 1)

static const char killed[] = "worker CPU:1 was killed by signal 9 (SIGKILL)";
static struct rota_error err;

/* The request is held up at the last worker. Its client waits, or only polls. */
START_TEST(fault_7_requests_fail_at_once_and_service_returns)
{
	struct test_job job = start_job(relay_text(3));
	const pid_t first = worker_pid(&job, 0), last = worker_pid(&job, 2);

	run_relays(&job, 2);

	const unsigned descriptors = count_descriptors(first, "");

	pause_worker(&job, 2);

	struct rota_request *request = submit_relay(&job, 0, RELAY_LARGE);

	require(kill(worker_pid(&job, 1), _i & 2 ? SIGTERM : SIGKILL) == 0);
	if (_i & 1)
		await(rota_request_poll(request));
	assert_fails(rota_request_wait(request, 0, &err), ROTA_UNAVAILABLE,
		     _i & 2 ? "worker CPU:1 was killed by signal 15 (SIGTERM)" : killed);
	require(!rota_request_output(request, 0));
	resume_worker(&job, 2);
	assert_ok(rota_model_wait_ready(job.model, PATIENCE_NS, &err));
	assert_ok(rota_model_check_ready(job.model, &err));
	assert_ok(rota_request_submit(request, &err));
	finish_relay(&job, request, 0, RELAY_LARGE);
	require(worker_pid(&job, 0) == first && worker_pid(&job, 2) == last);
	require(restarts_of(&job, 0) == 0 && restarts_of(&job, 1) == 1);
	audit_buffers(&job);
	await(count_descriptors(first, "") == descriptors);
	stop_job(&job);
}
END_TEST

START_TEST(a_graph_is_refused_while_its_worker_is_down_and_the_others_go_on)
{
	struct test_job job = start_job_with(TEXTS(relay_text(2), negation_text("other", "CPU:0")),
					     OPTIONS(.restart_delay_ns = 1000 * ROTA_SECOND));
	const struct rota_tensor input = counting(0, RELAY_LARGE);
	struct rota_request *refused = prepare_request(job.model, &input);

	kill_worker(&job, 1); /* the first restart has no delay */
	await_recovery(&job);
	pause_worker(&job, 0);

	struct rota_request *other = submit_request(model_of(&job, "other"), &input);

	kill_worker(&job, 1);
	resume_worker(&job, 0);
	finish_negation(other, &input);
	assert_fails(rota_request_submit(refused, &err), ROTA_UNAVAILABLE,
		     "(SIGKILL); it is being restarted");
	assert_fails(rota_request_wait(refused, 0, &err), ROTA_FAILED_PRECONDITION,
		     "not been submitted");
	assert_fails(rota_model_check_ready(job.model, &err), ROTA_UNAVAILABLE, killed);
	assert_fails(rota_model_wait_ready(job.model, 20 * ROTA_MS, &err), ROTA_DEADLINE_EXCEEDED,
		     "graph 'relay' is not ready after 20 ms: worker CPU:1 was killed");

	struct test_job late = attach_to(&job);

	assert_fails(rota_model_check_ready(late.model, &err), ROTA_UNAVAILABLE, killed);
	run_negation(model_of(&late, "other"), RELAY_LARGE);
	rota_client_close(late.client);
	stop_job(&job);
}
END_TEST

START_TEST(restarts_back_off_and_end_at_the_limit)
{
	const int64_t delay_ns = 20 * ROTA_MS;
	struct test_job job =
		start_job_with(TEXTS(relay_text(2), negation_text("other", "CPU:0")),
			       OPTIONS(.max_restarts = 4, .restart_delay_ns = delay_ns));

	for (unsigned i = 0; i < 4; i++) {
		const int64_t start_ns = rota_now_ns();

		kill_worker(&job, 1);
		assert_ok(rota_model_wait_ready(job.model, 0, &err));
		require(i == 0 || rota_now_ns() - start_ns >= delay_ns << (i - 1));
		run_relays(&job, 2);
	}
	kill_worker(&job, 1);
	assert_fails(rota_model_wait_ready(job.model, 0, &err), ROTA_UNAVAILABLE,
		     "(SIGKILL); it is down for good, having been restarted 4 times in a row");
	/* The other worker is still replaced, and the first cause stands. */
	kill_worker(&job, 0);
	await_recovery(&job);
	run_negation(model_of(&job, "other"), RELAY_LARGE);
	assert_fails(rota_model_check_ready(job.model, &err), ROTA_UNAVAILABLE, killed);
	finish_job(&job);
}
END_TEST

START_TEST(options_out_of_range_are_refused)
{
	struct rota_job *job;

	assert_fails(try_start_job(TEXTS(relay_text(1)), OPTIONS(.max_restarts = -2), &job, &err),
		     ROTA_INVALID_ARGUMENT, "max_restarts is -2");
	assert_fails(
		try_start_job(TEXTS(relay_text(1)), OPTIONS(.restart_delay_ns = -1), &job, &err),
		ROTA_INVALID_ARGUMENT, "restart_delay_ns is -1");
	assert_fails(try_start_job(TEXTS(relay_text(1)), OPTIONS(.stuck_limit_ns = 60), &job, &err),
		     ROTA_INVALID_ARGUMENT, "stuck_limit_ns is 60; expected 10 ms");
}
END_TEST

/* The first worker sleeps through the restart, with a step of the old era in its ring. */
START_TEST(an_old_step_never_reaches_the_successor)
{
	struct test_job job = start_job_with(TEXTS(relay_text(3)), ENDLESS);

	pause_worker(&job, 0);

	struct rota_request *request = submit_relay(&job, 100, RELAY_SMALL);

	kill_worker(&job, 1);
	assert_fails(rota_request_wait(request, 0, &err), ROTA_UNAVAILABLE, killed);
	rota_request_free(request);
	await_recovery(&job);
	if (_i) { /* with a new one of the same number behind it */
		request = submit_relay(&job, 7, RELAY_SMALL);
		resume_worker(&job, 0);
		finish_relay(&job, request, 7, RELAY_SMALL);
	} else {
		resume_worker(&job, 0);
		audit_buffers(&job);
		require(!job.board->workers[1].pulse.position &&
			!job.board->workers[2].pulse.position);
	}
	finish_job(&job);
}
END_TEST

/* The last worker is stopped with a survivor's value, which it then must not pass on. */
START_TEST(an_old_value_between_survivors_feeds_no_new_step)
{
	struct test_job job = start_job_with(TEXTS(relay_text(3)), ENDLESS);

	pause_worker(&job, 2);

	struct rota_request *request = submit_relay(&job, 100, RELAY_LARGE);

	await(job.board->seats[1].usage.lent_bytes);
	kill_worker(&job, 0);
	rota_request_free(request);
	await_recovery(&job);
	request = submit_relay(&job, 7, RELAY_LARGE);
	resume_worker(&job, 2);
	finish_relay(&job, request, 7, RELAY_LARGE);
	finish_job(&job);
}
END_TEST

START_TEST(answers_that_came_first_count_and_outlive_their_worker)
{
	struct test_job job = start_job_with(TEXTS(relay_text(2)), ENDLESS);
	struct rota_request *request = submit_relay(&job, 3, RELAY_LARGE);

	await(job.board->seats[1].usage.lent_bytes &&
	      rota_doorbell_armed(&job.board->seats[0].bell));
	kill_worker(&job, 1);
	await_recovery(&job);
	assert_ok(rota_request_wait(request, 0, &err));

	const struct rota_tensor *output = rota_request_take_output(request, 0);

	rota_request_free(request);
	run_relays(&job, 4);
	assert_same_tensor(output, counting(5, RELAY_LARGE));
	rota_tensor_release(output);
	await((audit_buffers(&job), !job.client->endpoint->retired.count));
	stop_job(&job);
}
END_TEST

/* While this process traces the dead worker, its parent cannot reap it. */
START_TEST(death_is_noticed_before_the_exit_and_memory_reclaimed_after_it)
{
	struct test_job job = start_job_with(TEXTS(relay_text(2)), ENDLESS);
	const struct rota_usage *usage = &job.board->seats[0].usage;
	const pid_t victim = worker_pid(&job, 1);

	pause_worker(&job, 1);

	struct rota_request *request = submit_relay(&job, 0, RELAY_LARGE);

	await(usage->lent_bytes);

	const bool is_traced = ptrace(PTRACE_SEIZE, victim, NULL, NULL) == 0;

	kill_worker(&job, 1);
	assert_fails(rota_request_wait(request, 0, &err), ROTA_UNAVAILABLE, killed);
	rota_request_free(request);
	await_recovery(&job);
	finish_relay(&job, submit_relay(&job, 0, RELAY_SMALL), 0, RELAY_SMALL);
	if (is_traced) {
		const uint64_t sleeps = usage->sleeps;

		rota_link_nudge(job.client->endpoint->by_seat[0]);
		await(usage->sleeps != sleeps);
		require(usage->lent_bytes == RELAY_LARGE * sizeof(int32_t));
		while (waitpid(victim, NULL, __WALL) == victim)
			continue;
	}
	finish_job(&job);
}
END_TEST

/* Each unread introduction would keep a dead worker's memory. */
START_TEST(an_idle_client_is_sent_one_successor_and_can_submit_when_it_wakes)
{
	struct test_job job = start_job_with(TEXTS(relay_text(2)), ENDLESS), idle = attach_to(&job);
	struct rota_packet packet;
	struct rota_fds fds;
	unsigned introductions = 0;

	run_relays(&idle, 2);
	for (unsigned i = 0; i < 10; i++) {
		kill_worker(&job, 1);
		await_recovery(&job);
	}
	if (_i) {
		run_relays(&idle, 2);
	} else {
		for (; !rota_control_receive(idle.client->endpoint->socket.fd, &packet, &fds);
		     rota_fds_close(&fds))
			introductions += packet.kind == ROTA_PACKET_PEER;
		ck_assert_uint_eq(introductions, 1);
	}
	rota_client_close(idle.client);
	finish_job(&job);
}
END_TEST

static const char sum_of_three[] =
	"inputs: [{name: x, dtype: int32, shape: [-1]}]\nnodes:\n"
	"- {name: a, op: AllReduce, inputs: [x], instance: i, device: CPU:0}\n"
	"- {name: b, op: AllReduce, inputs: [x], instance: i, device: CPU:1}\n"
	"- {name: c, op: AllReduce, inputs: [x], instance: i, device: CPU:2}\n"
	"outputs: {a: a, b: b, c: c}\n";

static void assert_tripled(const struct rota_request *request, size_t count)
{
	const struct rota_tensor sums = counting(1, count);

	for (size_t i = 0; i < count; i++)
		((int32_t *)sums.data)[i] *= 3;
	for (unsigned i = 0; i < 3; i++)
		assert_output(request, i, sums);
}

/* The workers take turns, each until it has to wait. Says whether the sum was done by then. */
static bool kill_after_turns(const struct test_job *job, unsigned victim, unsigned turns,
			     size_t count)
{
	for (unsigned seat = 0; seat < 3; seat++)
		pause_worker(job, seat);

	struct rota_request *request = submit_relay(job, 1, count);

	for (unsigned turn = 0; turn < turns; turn++) {
		resume_worker(job, turn % 3);
		pause_worker(job, turn % 3);
	}
	kill_worker(job, victim);
	resume_worker(job, (victim + 1) % 3);
	resume_worker(job, (victim + 2) % 3);

	const int rc = rota_request_wait(request, 0, &err);

	if (rc)
		assert_fails(rc, ROTA_UNAVAILABLE, rota_seat_text(job->board, victim).text);
	else
		assert_tripled(request, count);
	await_recovery(job);
	assert_ok(rota_request_submit(request, &err));
	assert_ok(rota_request_wait(request, 0, &err));
	assert_tripled(request, count);
	rota_request_free(request);
	return !rc;
}

START_TEST(fault_10_each_member_dies_at_each_phase_of_an_all_reduce)
{
	struct test_job job = start_job_with(TEXTS(sum_of_three), ENDLESS);
	unsigned turns = 0;

	while (!kill_after_turns(&job, _i % 3, turns, _i < 3 ? RELAY_SMALL : 10 * RELAY_LARGE))
		turns++;
	require(turns >= 2);
	finish_job(&job);
}
END_TEST

static size_t size_of(int32_t i)
{
	return i % 2 ? RELAY_LARGE : RELAY_SMALL;
}

/* With two slots to a ring, the victim is always allocating, sending, reading or releasing. */
START_TEST(fault_15_all_capacity_returns_after_200_deaths_under_load)
{
	setenv("ROTA_RING_SLOTS", "2", 1);

	struct test_job job = start_job_with(TEXTS(relay_text(3)), ENDLESS);
	struct rota_request *requests[16];
	uint64_t seed = 15;

	for (unsigned death = 0; death < 200; death++) {
		const pid_t victim = worker_pid(&job, 1 + death % 2);
		const uint32_t era = job.board->graphs[0].era;

		for (int32_t i = 0; i < 16; i++)
			requests[i] = submit_relay(&job, i, size_of(i));
		assert_ok(rota_request_wait(requests[random_below(&seed, 8)], 0, &err));
		require(kill(victim, SIGKILL) == 0);
		for (int32_t i = 0; i < 16; i++) {
			if (rota_request_wait(requests[i], 0, &err) == ROTA_OK)
				assert_output(requests[i], 0, counting(i + 3, size_of(i)));
			else
				assert_fails((int)err.code, ROTA_UNAVAILABLE,
					     "was killed by signal 9");
			rota_request_free(requests[i]);
		}
		await(job.board->graphs[0].era != era);
		await_recovery(&job);
	}
	require(restarts_of(&job, 0) == 0);
	audit_buffers(&job);
	await(count_descriptors(worker_pid(&job, 0), "memfd:rota-member") == 3);
	await(count_descriptors(job.supervisor, "memfd:rota-member") == 4);
	stop_job(&job);
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;
	Suite *suite = suite_with_case("recovery", &tests);

	tcase_add_loop_test(tests, fault_7_requests_fail_at_once_and_service_returns, 0, 4);
	tcase_add_test(tests, a_graph_is_refused_while_its_worker_is_down_and_the_others_go_on);
	tcase_add_test(tests, restarts_back_off_and_end_at_the_limit);
	tcase_add_test(tests, options_out_of_range_are_refused);
	tcase_add_loop_test(tests, an_old_step_never_reaches_the_successor, 0, 2);
	tcase_add_test(tests, an_old_value_between_survivors_feeds_no_new_step);
	tcase_add_test(tests, answers_that_came_first_count_and_outlive_their_worker);
	tcase_add_test(tests, death_is_noticed_before_the_exit_and_memory_reclaimed_after_it);
	tcase_add_loop_test(
		tests, an_idle_client_is_sent_one_successor_and_can_submit_when_it_wakes, 0, 2);
	tcase_add_loop_test(tests, fault_10_each_member_dies_at_each_phase_of_an_all_reduce, 0, 6);
	tcase_add_test(tests, fault_15_all_capacity_returns_after_200_deaths_under_load);
	return suite;
}
