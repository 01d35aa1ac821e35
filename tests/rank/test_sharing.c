/* What a language's runtime needs of ranks: threads, interruption, and a job with no owner. */
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "rank/rank.h"
#include "tests/support/ranks.h"

enum {
	THREADS = 3,
	ROUNDS = 500,
};

static struct rota_rank *rank;

static void *add_up(void *group)
{
	struct rota_error err;

	for (int32_t i = 0; i < ROUNDS; i++) {
		int32_t sum = 0;

		assert_ok(rota_all_reduce(group, &i, &sum, 1, ROTA_INT32, ROTA_SUM, &err));
		require(sum == 2 * i);
	}
	return NULL;
}

START_TEST(threads_of_a_shared_rank_block_in_different_groups)
{
	struct rota_group *groups[THREADS];
	pthread_t threads[THREADS];
	struct rota_error err;

	rank = become_ranks(2);
	assert_ok(rota_rank_share(rank, &err));
	for (unsigned i = 0; i < THREADS; i++)
		assert_ok(rota_group_new(rank, (unsigned[]){ 0, 1 }, 2, &groups[i], &err));
	for (unsigned i = 0; i < THREADS; i++) {
		/* In opposite orders, and for long enough that one thread would be in a deadlock.
		 */
		pthread_create(&threads[i], NULL, add_up,
			       groups[is_sender() ? i : THREADS - 1 - i]);
		usleep(i ? 0 : 250000);
	}
	for (unsigned i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	leave_together(rank);
}
END_TEST

static void *set_timeout(void *group)
{
	rota_group_set_timeout(group, 7);
	return NULL;
}

/* This thread stands for one that always finds a message, and so never pauses. */
START_TEST(a_busy_thread_lets_a_caller_in)
{
	struct rota_wait wait = ROTA_WAIT_UNTIL(ROTA_NEVER);
	struct rota_error err;
	pthread_t caller;

	rank = become_ranks(1);
	assert_ok(rota_rank_share(rank, &err));
	assert_ok(rota_rank_enter(rank, &err));
	pthread_create(&caller, NULL, set_timeout, rota_rank_group(rank));
	await(rota_endpoint_go_on(rank->endpoint, &wait, true) &&
	      rota_rank_group(rank)->timeout_ns == 7);
	rota_rank_exit(rank);
	pthread_join(caller, NULL);
	rota_rank_leave(rank);
}
END_TEST

static bool stop_when_asked_twice(void *context)
{
	return ++*(int *)context % 2 == 0;
}

START_TEST(an_interrupted_receive_consumes_nothing_and_a_collective_fails_its_group)
{
	struct rota_delivery delivery;
	struct rota_error err;
	int asked = 0;

	rank = become_ranks(2);
	if (_i)
		assert_ok(rota_rank_share(rank, &err));

	struct rota_key *key = open_key(rank, "x");

	if (is_receiver()) {
		rota_interrupt_set(stop_when_asked_twice, &asked);
		assert_fails(rota_receive(key, NULL, &delivery, &err), ROTA_DEADLINE_EXCEEDED, "");
		assert_fails(rota_barrier(rota_rank_group(rank), &err), ROTA_CANCELLED, "rank 1");
		rota_interrupt_set(NULL, NULL);
		ck_assert_int_eq(asked, 4);
	}
	meet();
	if (is_sender())
		send_number(key, 7);
	else
		ck_assert_int_eq(receive_number(key), 7);
	leave_together(rank);
}
END_TEST

START_TEST(joining_can_be_interrupted)
{
	struct rota_job *job = start_job_of_ranks(2);
	struct rota_error err;
	int asked = 0;

	rota_interrupt_set(stop_when_asked_twice, &asked);
	assert_fails(rota_rank_join(rota_job_name(job), 0, 0, &rank, &err), ROTA_DEADLINE_EXCEEDED,
		     "");
	ck_assert_int_eq(asked, 2);
	rota_job_stop(job);
}
END_TEST

static void receive_from_either(struct rota_key *const *keys)
{
	const struct rota_receive_options briefly = { .timeout_ns = ROTA_MS };
	struct rota_delivery delivery;
	struct rota_error err;
	unsigned index;

	assert_fails(rota_receive_any(keys, 0, NULL, &index, &delivery, &err),
		     ROTA_INVALID_ARGUMENT, "no keys");
	assert_fails(rota_receive_any(keys, 2, &briefly, &index, &delivery, &err),
		     ROTA_DEADLINE_EXCEEDED, "");
	meet();
	assert_ok(rota_receive_any(keys, 2, NULL, &index, &delivery, &err));
	require(index == 1 && *(const int64_t *)delivery.tensor->data == 5);
	rota_tensor_release(delivery.tensor);
	assert_fails(rota_receive_any(keys, 2, NULL, &index, &delivery, &err), ROTA_UNAVAILABLE,
		     "has left");
}

START_TEST(a_receive_on_several_keys_outlasts_some_of_their_sources)
{
	rank = become_ranks(3);

	struct rota_key *const keys[] = { open_key_between(rank, 0, 2, "x"),
					  open_key_between(rank, 1, 2, "x") };

	if (is_receiver())
		receive_from_either(keys);
	else
		meet();
	if (rota_rank_index(rank) == 1) {
		usleep(20000);
		send_number(keys[1], 5);
	}
	rota_rank_leave(rank);
}
END_TEST

struct detachment {
	char job[ROTA_MAX_JOB_NAME + 1];
	_Atomic pid_t keeper;
};

static _Noreturn void start_join_and_exit(struct detachment *shared)
{
	struct rota_job *job = start_job_of_ranks(2);
	struct rota_error err;

	stpcpy(shared->job, rota_job_name(job));
	await(find_child(getpid(), shared->job));
	shared->keeper = find_child(getpid(), shared->job);
	assert_ok(rota_rank_join(shared->job, 0, PATIENCE_NS, &rank, &err));
	assert_ok(rota_job_detach(job, &err));
	_exit(0);
}

START_TEST(a_detached_job_lasts_until_its_last_rank_goes)
{
	struct detachment *shared = shared_memory(sizeof(*shared));
	const pid_t owner = start_child();
	struct rota_error err;
	cpu_set_t before, after;

	if (!owner)
		start_join_and_exit(shared);
	await(shared->keeper);
	sched_getaffinity(0, sizeof(before), &before);
	assert_ok(rota_rank_join_unbound(shared->job, 1, PATIENCE_NS, &rank, &err));
	sched_getaffinity(0, sizeof(after), &after);
	require(CPU_EQUAL(&before, &after));
	finish_child(owner);
	assert_fails(rota_barrier(rota_rank_group(rank), &err), ROTA_UNAVAILABLE,
		     "rank 0 has died");

	struct rota_key *key = open_key_between(rank, 1, 1, "x");

	send_number(key, 3);
	ck_assert_int_eq(receive_number(key), 3);
	require(!has_exited(shared->keeper));
	rota_rank_leave(rank);
	await(has_exited(shared->keeper));
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;
	Suite *suite = suite_with_case("sharing a rank", &tests);

	tcase_add_test(tests, threads_of_a_shared_rank_block_in_different_groups);
	tcase_add_test(tests, a_busy_thread_lets_a_caller_in);
	tcase_add_loop_test(
		tests, an_interrupted_receive_consumes_nothing_and_a_collective_fails_its_group, 0,
		2);
	tcase_add_test(tests, joining_can_be_interrupted);
	tcase_add_test(tests, a_receive_on_several_keys_outlasts_some_of_their_sources);
	tcase_add_test(tests, a_detached_job_lasts_until_its_last_rank_goes);
	return suite;
}
