/* One client on several threads, and one thread that waits for many requests. */
#include <pthread.h>

#include "tests/support/job.h"

enum {
	THREADS = 4,
	ROUNDS = 2000,
	WATCHED = 300,
};

static const char negate[] = "inputs: [{name: x, dtype: int32, shape: []}]\n"
			     "outputs: {y: {Neg: x}}";
static const char count[] = "inputs: [{name: x, dtype: int32, shape: []}]\n"
			    "nodes: {w: {init: {i: 0}, while: {Less: [i, x]},\n"
			    "            next: {i: {Add: [{Emit: i}, 1]}}}}";

static struct test_job job;

static struct rota_request *submit(int32_t x)
{
	return submit_request(job.model, &SCALAR(ROTA_INT32, int32_t, x));
}

static void *call_repeatedly(void *context)
{
	struct rota_error err;

	for (int32_t x = *(const int32_t *)context, end = x + ROUNDS; x < end; x++) {
		rota_client_lock(job.client);

		struct rota_request *request = submit(x);

		assert_ok(rota_request_wait(request, 0, &err));
		assert_output(request, 0, SCALAR(ROTA_INT32, int32_t, -x));
		rota_request_free(request);
		rota_client_unlock(job.client);
	}
	return NULL;
}

START_TEST(threads_share_a_client)
{
	pthread_t threads[THREADS];
	int32_t firsts[THREADS];

	job = start_job(negate);
	for (int i = 0; i < THREADS; i++) {
		firsts[i] = i * ROUNDS;
		pthread_create(&threads[i], NULL, call_repeatedly, &firsts[i]);
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	finish_job(&job);
}
END_TEST

START_TEST(each_watched_request_is_reported_once_unless_it_is_freed)
{
	struct rota_request *requests[WATCHED];
	struct rota_error err;
	void *tag;

	job = start_job(negate);
	for (int32_t i = 0; i < WATCHED; i++) {
		requests[i] = submit(i);
		rota_request_watch(requests[i], &requests[i]);
	}
	rota_request_free(requests[0]);
	requests[0] = NULL;
	for (int i = 1; i < WATCHED; i++) {
		assert_ok(rota_client_wait_any(job.client, 0, &tag, &err));

		struct rota_request **place = tag;

		require(*place);
		assert_output(*place, 0, SCALAR(ROTA_INT32, int32_t, (int32_t)(requests - place)));
		rota_request_free(*place);
		*place = NULL;
	}
	assert_fails(rota_client_wait_any(job.client, 0, &tag, &err), ROTA_NOT_FOUND, "watched");
	finish_job(&job);
}
END_TEST

START_TEST(a_watched_stream_flows_past_its_window)
{
	struct rota_emission emission;
	struct rota_error err;
	void *tag;

	job = start_job(count);

	struct rota_request *request = submit(ROUNDS);

	for (int32_t i = 0; i <= ROUNDS; i++) {
		rota_request_watch(request, request);
		assert_ok(rota_client_wait_any(job.client, 0, &tag, &err));
		assert_ok(rota_request_next(tag, 1, &emission, &err));
		require(i < ROUNDS ? *(const int32_t *)emission.tensor->data == i
				   : !emission.tensor);
		rota_tensor_release(emission.tensor);
	}
	rota_request_free(request);
	finish_job(&job);
}
END_TEST

static bool always(void *context)
{
	(void)context;
	return true;
}

static int outcome_of_next(struct rota_error *out)
{
	struct rota_error err;
	void *tag = NULL;

	assert_ok(rota_client_wait_any(job.client, 0, &tag, &err));

	int rc = rota_request_wait(tag, 0, out);

	rota_request_free(tag);
	return rc;
}

START_TEST(a_wait_for_any_ends_at_a_timeout_an_interruption_a_time_limit_or_a_death)
{
	struct rota_error err;
	void *tag;

	job = start_job(negate);
	pause_worker(&job, 0);

	struct rota_request *patient = submit(1);
	struct rota_request *hasty = prepare_request(job.model, &SCALAR(ROTA_INT32, int32_t, 2));

	rota_request_watch(patient, patient);
	assert_fails(rota_client_wait_any(job.client, ROTA_MS, &tag, &err), ROTA_DEADLINE_EXCEEDED,
		     "after 1 ms");
	rota_interrupt_set(always, NULL);
	assert_fails(rota_client_wait_any(job.client, 0, &tag, &err), ROTA_DEADLINE_EXCEEDED, "");
	assert_fails(rota_request_wait(patient, 0, &err), ROTA_DEADLINE_EXCEEDED, "still running");
	rota_interrupt_set(NULL, NULL);
	rota_request_set_time_limit(hasty, ROTA_MS);
	assert_ok(rota_request_submit(hasty, &err));
	rota_request_watch(hasty, hasty);
	assert_fails(outcome_of_next(&err), ROTA_DEADLINE_EXCEEDED, "no answer from");
	kill_worker(&job, 0);
	assert_fails(outcome_of_next(&err), ROTA_UNAVAILABLE, "CPU:0");
	stop_job(&job);
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;
	Suite *suite = suite_with_case("sharing a client", &tests);

	tcase_add_test(tests, threads_share_a_client);
	tcase_add_test(tests, each_watched_request_is_reported_once_unless_it_is_freed);
	tcase_add_test(tests, a_watched_stream_flows_past_its_window);
	tcase_add_test(tests,
		       a_wait_for_any_ends_at_a_timeout_an_interruption_a_time_limit_or_a_death);
	return suite;
}
