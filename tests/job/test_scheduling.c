/* Cancelling, time limits and priorities. A stopped worker holds requests where a test needs them.
 */
#include <pthread.h>
#include <signal.h>

#include "client/client.h"
#include "tests/support/random.h"
#include "tests/support/relay.h"

static struct rota_error err;

static void *cancel_when_waited_for(void *context)
{
	struct rota_request *request = context;

	await(rota_doorbell_armed(&request->model->client->endpoint->seat->bell));
	rota_request_cancel(request);
	kill(request->model->client->endpoint->by_seat[1]->seat->pid, SIGCONT);
	return NULL;
}

START_TEST(a_request_cancelled_from_another_thread_can_run_again)
{
	struct test_job job = start_job(relay_text(3));
	pthread_t thread;

	pause_worker(&job, 1);

	struct rota_request *request = submit_relay(&job, 0, RELAY_LARGE);

	require(!pthread_create(&thread, NULL, cancel_when_waited_for, request));
	assert_fails(rota_request_wait(request, 0, &err), ROTA_CANCELLED, "was cancelled");
	pthread_join(thread, NULL);
	require(!rota_request_output(request, 0));
	assert_ok(rota_request_submit(request, &err));
	assert_ok(rota_request_wait(request, 0, &err));
	rota_request_cancel(request); /* too late */
	finish_relay(&job, request, 0, RELAY_LARGE);
	run_relays(&job, 2);
	finish_job(&job);
}
END_TEST

START_TEST(requests_freed_while_they_run_give_their_numbers_back)
{
	struct test_job job = start_job(relay_text(3));
	struct rota_request *request;

	pause_worker(&job, (unsigned)_i);
	for (unsigned i = 0; i < ROTA_MAX_REQUESTS; i++)
		rota_request_free(submit_relay(&job, 0, 100));
	assert_fails(rota_request_new(job.model, &request, &err), ROTA_RESOURCE_EXHAUSTED, "limit");
	resume_worker(&job, (unsigned)_i);
	await(rota_request_new(job.model, &request, &err) == ROTA_OK);
	rota_request_free(request);
	run_relays(&job, 2);
	finish_job(&job);
}
END_TEST

START_TEST(cancelling_at_any_moment_spares_the_other_requests)
{
	struct test_job job = start_job(relay_text(3));
	uint64_t seed = 6;

	for (int32_t i = 0; i < 1000; i++) {
		const size_t count = i % 2 ? RELAY_SMALL : 1000;
		struct rota_request *victim = submit_relay(&job, i, count);
		struct rota_request *spared = submit_relay(&job, -i, count);

		for (uint32_t polls = random_below(&seed, 300); polls; polls--)
			rota_request_poll(spared);
		if (i % 3 == 0) {
			rota_request_free(victim);
		} else if (rota_request_cancel(victim), rota_request_wait(victim, 0, &err)) {
			require(err.code == ROTA_CANCELLED);
			rota_request_free(victim);
		} else {
			finish_relay(&job, victim, i, count);
		}
		finish_relay(&job, spared, -i, count);
	}
	finish_job(&job);
}
END_TEST

START_TEST(a_request_stops_at_its_time_limit_and_can_run_again)
{
	struct test_job job = start_job(relay_text(2));
	const struct rota_tensor input = counting(0, RELAY_LARGE);
	struct rota_request *request = prepare_request(job.model, &input);

	pause_worker(&job, 0);
	rota_request_set_time_limit(request, ROTA_MS);
	assert_ok(rota_request_submit(request, &err));
	await(rota_link_peek(job.client->endpoint->by_seat[1]));
	resume_worker(&job, 0);
	assert_fails(rota_request_wait(request, 0, &err), ROTA_DEADLINE_EXCEEDED,
		     "deadline has passed");
	rota_request_set_time_limit(request, _i ? INT64_MAX : PATIENCE_NS);
	assert_ok(rota_request_submit(request, &err));
	finish_relay(&job, request, 0, RELAY_LARGE);
	finish_job(&job);
}
END_TEST

/* Its answer would be of no use, and would take the time of requests that can still be met. */
START_TEST(a_request_that_is_late_already_does_not_run)
{
	struct test_job job = start_job(relay_text(1));
	struct rota_request *request = prepare_request(job.model, &VECTOR(ROTA_INT32, int, 1));

	pause_worker(&job, 0);
	rota_request_set_time_limit(request, 1);
	assert_ok(rota_request_submit(request, &err));
	resume_worker(&job, 0);
	assert_fails(rota_request_wait(request, 0, &err), ROTA_DEADLINE_EXCEEDED,
		     "deadline has passed");
	rota_request_free(request);
	finish_job(&job);
}
END_TEST

START_TEST(priority_goes_first_then_the_time_limit_then_age)
{
	static const struct {
		int priority;
		int limit_minutes;
		unsigned place;
	} cases[] = { { -1, 10, 6 }, { 0, 0, 4 },  { 0, 0, 5 }, { 0, 20, 3 },
		      { 1, 0, 1 },   { 0, 10, 2 }, { 5, 0, 0 } };
	struct test_job job = start_job(relay_text(1));
	struct rota_request *by_place[ROTA_COUNT(cases)];

	/* A worker that keeps up takes requests as they come, so a long one goes first. */
	run_relays(&job, 1);
	pause_worker(&job, 0);

	struct rota_request *first =
		prepare_request(job.model, (struct rota_tensor[]){ counting(0, RELAY_LARGE) });

	rota_request_set_priority(first, 9);
	assert_ok(rota_request_submit(first, &err));
	for (size_t i = 0; i < ROTA_COUNT(cases); i++) {
		struct rota_request *request =
			prepare_request(job.model, &VECTOR(ROTA_INT32, int, 1));

		rota_request_set_priority(request, cases[i].priority);
		rota_request_set_time_limit(request, cases[i].limit_minutes * 60 * ROTA_SECOND);
		assert_ok(rota_request_submit(request, &err));
		by_place[cases[i].place] = request;
	}
	resume_worker(&job, 0);

	/* A copy of the reader shows the order of the answers, and leaves them in their ring. */
	struct rota_ring_reader answers = job.client->endpoint->by_seat[0]->in;

	await(rota_ring_peek(&answers));
	rota_ring_pop(&answers);
	for (size_t place = 0; place < ROTA_COUNT(cases); place++) {
		const struct rota_message *answer;

		await((answer = rota_ring_peek(&answers)));
		ck_assert_uint_eq(answer->envelope.step.request, by_place[place]->id.request);
		rota_ring_pop(&answers);
	}
	for (size_t place = 0; place < ROTA_COUNT(cases); place++)
		finish_relay(&job, by_place[place], 1, 1);
	finish_relay(&job, first, 0, RELAY_LARGE);
	finish_job(&job);
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;
	Suite *suite = suite_with_case("scheduling", &tests);

	tcase_add_test(tests, a_request_cancelled_from_another_thread_can_run_again);
	tcase_add_loop_test(tests, requests_freed_while_they_run_give_their_numbers_back, 0, 3);
	tcase_add_test(tests, cancelling_at_any_moment_spares_the_other_requests);
	tcase_add_loop_test(tests, a_request_stops_at_its_time_limit_and_can_run_again, 0, 2);
	tcase_add_test(tests, a_request_that_is_late_already_does_not_run);
	tcase_add_test(tests, priority_goes_first_then_the_time_limit_then_age);
	return suite;
}
