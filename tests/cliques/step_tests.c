/* Steps, their ids, and the state that their collectives have on each worker. */
#include <signal.h>

#include "client/client.h"
#include "tests/cliques/trials.h"

static struct rota_error err;

static struct rota_request *submit(struct rota_model *model, int32_t value)
{
	return submit_request(model, &INTS(value));
}

static void finish_sum(struct rota_request *request, int32_t sum)
{
	assert_ok(rota_request_wait(request, PATIENCE_NS, &err));
	assert_output(request, 0, INTS(sum));
	rota_request_free(request);
}

/* The late member finds what the others left for each step, and nothing for the one that ended. */
START_TEST(c1_each_step_has_its_own_state_which_ends_with_it)
{
	struct test_job job = start_trial(SUM_OVER("three", "GPU:0, GPU:1, GPU:2"));
	struct rota_request *requests[3];

	pause_worker(&job, (unsigned)_i);
	for (int32_t i = 0; i < 3; i++)
		requests[i] = submit(job.model, i + 1);
	rota_request_free(requests[1]);
	resume_worker(&job, (unsigned)_i);
	finish_sum(requests[2], 9);
	finish_sum(requests[0], 3);
	finish_sum(submit(job.model, 5), 15);
	finish_job(&job);
}
END_TEST

START_TEST(c2_one_host_has_step_ids_without_asking_the_supervisor)
{
	struct test_job job = start_trial(SUM_OVER("pair", "GPU:0, GPU:1"));

	stop_process(job.supervisor);
	for (int32_t i = 1; i <= 3; i++) {
		struct rota_request *request = submit(job.model, i);

		ck_assert_uint_eq(request->id.sequence, (uint64_t)i);
		finish_sum(request, 2 * i);
	}
	kill(job.supervisor, SIGCONT);
	finish_job(&job);
}
END_TEST

/* The stopped worker wakes to the first run's input and messages, which must go unused. */
START_TEST(c3_only_a_submission_advances_the_id_and_a_retired_one_feeds_no_later_step)
{
	struct test_job job = start_trial(SUM_OVER("pair", "GPU:0, GPU:1"));
	struct rota_request *unused = prepare_request(job.model, &INTS(0));

	pause_worker(&job, 1);

	struct rota_request *request = submit(job.model, 100);
	const struct rota_step_id retired = request->id;

	rota_request_cancel(request);
	resume_worker(&job, 1);
	rota_request_wait(request, PATIENCE_NS, &err);
	assert_ok(rota_request_copy_input(request, 0, &INTS(1), &err));
	assert_ok(rota_request_submit(request, &err));
	require(retired.sequence == 1 && request->id.sequence == 2 &&
		request->id.request == retired.request);
	finish_sum(request, 2);
	rota_request_free(unused);
	finish_job(&job);
}
END_TEST

/* Each client leads its own steps, and workers follow whichever id a message has. */
START_TEST(c4_a_new_client_has_fresh_ids_which_the_workers_follow)
{
	struct test_job job = start_trial(SUM_OVER("pair", "GPU:0, GPU:1"));
	struct test_job first = attach_to(&job);

	pause_worker(&job, 1);

	struct rota_request *abandoned = submit(first.model, 100);
	const struct rota_step_id old = abandoned->id;

	rota_request_free(abandoned);
	rota_client_close(first.client);
	resume_worker(&job, 1);

	struct test_job second = attach_to(&job);
	struct rota_request *request = submit(second.model, 1);

	require(request->id.sequence == old.sequence && request->id.incarnation != old.incarnation);
	finish_sum(request, 2);
	rota_client_close(second.client);
	finish_job(&job);
}
END_TEST

START_TEST(k7_a_clique_that_waits_for_a_member_holds_up_no_other)
{
	struct test_job job = start_trials(
		TEXTS(SUM_OVER("free", "GPU:0, GPU:1"), SUM_OVER("held", "GPU:1, GPU:2")));

	pause_worker(&job, 2);

	struct rota_request *held = submit(model_of(&job, "held"), 1);

	finish_sum(submit(model_of(&job, "free"), 2), 4);
	require(!rota_request_poll(held));
	resume_worker(&job, 2);
	finish_sum(held, 2);
	finish_job(&job);
}
END_TEST

/* The stopped member wakes to both steps, and takes the later first. The other took the earlier. */
START_TEST(k8_members_may_reach_steps_in_opposite_orders)
{
	struct test_job job = start_trial(SUM_OVER("pair", "GPU:0, GPU:1"));
	const unsigned running = !_i;

	pause_worker(&job, (unsigned)_i);

	const uint64_t sleeps = job.board->seats[running].usage.sleeps;
	struct rota_request *earlier = submit(job.model, 1);
	struct rota_request *later = prepare_request(job.model, &INTS(10));

	await(job.board->seats[running].usage.sleeps != sleeps);
	rota_request_set_priority(later, 1);
	assert_ok(rota_request_submit(later, &err));
	resume_worker(&job, (unsigned)_i);
	finish_sum(later, 20);
	finish_sum(earlier, 2);
	finish_job(&job);
}
END_TEST

TCase *step_tests(void)
{
	TCase *tests = tcase_create("steps");

	tcase_add_loop_test(tests, c1_each_step_has_its_own_state_which_ends_with_it, 0, 3);
	tcase_add_test(tests, c2_one_host_has_step_ids_without_asking_the_supervisor);
	tcase_add_test(tests,
		       c3_only_a_submission_advances_the_id_and_a_retired_one_feeds_no_later_step);
	tcase_add_test(tests, c4_a_new_client_has_fresh_ids_which_the_workers_follow);
	tcase_add_test(tests, k7_a_clique_that_waits_for_a_member_holds_up_no_other);
	tcase_add_loop_test(tests, k8_members_may_reach_steps_in_opposite_orders, 0, 2);
	return tests;
}
