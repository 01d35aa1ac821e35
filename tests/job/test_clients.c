/* Several clients, some of which die, stop or misbehave. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "client/client.h"
#include "tests/support/relay.h"

static struct rota_error err;

static void *attach_again_and_again(void *context)
{
	for (unsigned i = 0; i < 20; i++) {
		struct test_job job = attach_to(context);

		run_relays(&job, i);
		submit_relay(&job, 0, RELAY_LARGE);
		rota_client_close(job.client);
	}
	return NULL;
}

START_TEST(clients_on_several_threads_come_and_go)
{
	struct test_job job = start_job(relay_text(3));
	pthread_t threads[4];

	for (size_t i = 0; i < ROTA_COUNT(threads); i++)
		require(!pthread_create(&threads[i], NULL, attach_again_and_again, &job));
	run_relays(&job, 200);
	for (size_t i = 0; i < ROTA_COUNT(threads); i++)
		pthread_join(threads[i], NULL);
	finish_job(&job);
}
END_TEST

/* Far more than the worker's socket holds, so that the supervisor has to come back to it. */
START_TEST(a_stopped_worker_catches_up_on_clients_that_came_and_went)
{
	struct test_job job = start_job(relay_text(2)), last;

	pause_worker(&job, 1);
	for (unsigned i = 0; i < 300; i++) {
		last = attach_to(&job);
		submit_relay(&last, 0, RELAY_LARGE);
		rota_client_close(last.client);
	}
	last = attach_to(&job);

	struct rota_request *request = submit_relay(&last, 7, RELAY_LARGE);

	resume_worker(&job, 1);
	finish_relay(&last, request, 7, RELAY_LARGE);
	rota_client_close(last.client);
	finish_job(&job);
}
END_TEST

START_TEST(clients_have_a_limit_and_seats_are_reused)
{
	static struct test_job others[ROTA_MAX_CLIENTS - 1];
	struct rota_client *client;
	struct rlimit limit;

	require(getrlimit(RLIMIT_NOFILE, &limit) == 0);
	limit.rlim_cur = limit.rlim_max;
	require(setrlimit(RLIMIT_NOFILE, &limit) == 0);

	/* Where descriptors are too few to reach the limit, this tests as many as fit. */
	const size_t count = ROTA_LESSER(ROTA_COUNT(others), limit.rlim_max / 8);
	struct test_job job = start_job(relay_text(1));

	for (size_t i = 0; i < count; i++)
		others[i] = attach_to(&job);
	if (count == ROTA_COUNT(others))
		assert_fails(rota_client_open(rota_job_name(job.job), &client, &err),
			     ROTA_RESOURCE_EXHAUSTED, "768 clients");
	for (size_t i = 0; i < count; i++) {
		run_relays(&others[i], 1);
		rota_client_close(others[i].client);
	}
	assert_ok(rota_client_open(rota_job_name(job.job), &client, &err));
	rota_client_close(client);
	finish_job(&job);
}
END_TEST

/* It holds outputs, and always has requests in flight. */
static pid_t start_busy_client(const struct test_job *job, _Atomic unsigned *rounds)
{
	pid_t child = start_child();

	if (child)
		return child;

	struct test_job own = attach_to(job);
	struct rota_request *requests[8];

	for (int i = 0; i < 8; i++)
		requests[i] = submit_relay(&own, i, RELAY_LARGE);
	assert_ok(rota_request_wait(submit_relay(&own, 0, RELAY_LARGE), 0, &err));
	for (;; ++*rounds) {
		const int i = (int)(*rounds % 8);

		finish_relay(&own, requests[i], i, RELAY_LARGE);
		requests[i] = submit_relay(&own, i, RELAY_LARGE);
	}
}

START_TEST(a_killed_client_costs_the_others_nothing_and_its_buffers_return)
{
	struct test_job job = start_job(relay_text(3));
	_Atomic unsigned *rounds = shared_memory(sizeof(*rounds));
	char descriptors[32];

	snprintf(descriptors, sizeof(descriptors), "/proc/%d/fd", worker_pid(&job, 0));
	run_relays(&job, 1);

	const unsigned before = count_entries(descriptors);

	for (unsigned i = 0; i < 10; i++) {
		*rounds = 0;

		pid_t child = start_busy_client(&job, rounds);

		await(*rounds >= i);
		run_relays(&job, i);
		kill_child(child);
		run_relays(&job, 2);
	}
	audit_buffers(&job);
	await(count_entries(descriptors) == before);
	finish_job(&job);
}
END_TEST

START_TEST(a_stopped_client_blocks_nobody_and_loses_nothing)
{
	struct test_job job = start_job(relay_text(3));
	_Atomic unsigned *rounds = shared_memory(sizeof(*rounds));
	pid_t child = start_busy_client(&job, rounds);

	for (unsigned i = 0; i < 10; i++) {
		const unsigned before = *rounds;

		await(*rounds > before + 8);
		stop_process(child);
		run_relays(&job, 10);
		require(kill(child, SIGCONT) == 0);
	}
	kill_child(child);
	finish_job(&job);
}
END_TEST

/* The grandchild keeps the dead client's socket open. */
START_TEST(a_dead_client_is_noticed_even_if_it_has_forked)
{
	struct test_job job = start_job(relay_text(1));
	_Atomic bool *done = shared_memory(sizeof(*done));
	pid_t child = start_child();

	if (!child) {
		struct test_job own = attach_to(&job);

		assert_ok(rota_request_wait(submit_relay(&own, 0, RELAY_LARGE), 0, &err));
		if (fork() == 0)
			await(*done);
		_exit(0);
	}
	finish_child(child);
	finish_job(&job);
	*done = true;
}
END_TEST

START_TEST(a_closed_client_keeps_only_the_tensors_that_were_taken)
{
	struct test_job job = start_job(relay_text(1)), other = attach_to(&job);
	const struct rota_usage *usage = &job.board->seats[0].usage;
	struct rota_request *request = NULL;

	for (unsigned i = 0; i < 10; i++) {
		request = submit_relay(&other, 0, RELAY_LARGE);
		assert_ok(rota_request_wait(request, 0, &err));
	}

	const struct rota_tensor *output = rota_request_take_output(request, 0);

	rota_client_close(other.client);
	await((rota_link_nudge(job.client->endpoint->by_seat[0]),
	       usage->lent_bytes == output->size_bytes));
	rota_tensor_release(output);
	finish_job(&job);
}
END_TEST

START_TEST(a_client_whose_message_makes_no_sense_is_cut_off_alone)
{
	struct test_job job = start_job(relay_text(2)), other = attach_to(&job);
	struct rota_request *request = submit_relay(&other, 0, RELAY_SMALL);
	struct rota_endpoint *endpoint = other.client->endpoint;
	const struct rota_envelope mistakes[] = {
		{ .kind = 99, .step = request->id },
		{ ROTA_MESSAGE_START, .plan = 1, .step = request->id },
		{ ROTA_MESSAGE_EDGE, .target = 1000, .step = request->id },
		{ ROTA_MESSAGE_START, .step.seat = (uint16_t)job.client->endpoint->self.seat },
	};

	assert_ok(rota_request_wait(request, 0, &err));
	assert_ok(rota_link_send(endpoint->by_seat[0], &mistakes[_i], NULL, &err));
	rota_outbox_flush(&endpoint->outbox);
	await(rota_endpoint_check(endpoint, NULL));
	assert_fails(rota_request_submit(request, &err), ROTA_INTERNAL,
		     "worker CPU:0, on its link to client");
	run_relays(&job, 2);
	rota_client_close(other.client);
	finish_job(&job);
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;
	Suite *suite = suite_with_case("several clients", &tests);

	tcase_add_test(tests, clients_on_several_threads_come_and_go);
	tcase_add_test(tests, a_stopped_worker_catches_up_on_clients_that_came_and_went);
	tcase_add_test(tests, clients_have_a_limit_and_seats_are_reused);
	tcase_add_test(tests, a_killed_client_costs_the_others_nothing_and_its_buffers_return);
	tcase_add_test(tests, a_stopped_client_blocks_nobody_and_loses_nothing);
	tcase_add_test(tests, a_dead_client_is_noticed_even_if_it_has_forked);
	tcase_add_test(tests, a_closed_client_keeps_only_the_tensors_that_were_taken);
	tcase_add_loop_test(tests, a_client_whose_message_makes_no_sense_is_cut_off_alone, 0, 4);
	return suite;
}
