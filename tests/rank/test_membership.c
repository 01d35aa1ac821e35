/* Joining, leaving, dying and forking. */
#include <stdlib.h>
#include <unistd.h>

#include "rank/rank.h"
#include "tests/support/ranks.h"

static struct rota_error err;
static struct rota_delivery delivery;

START_TEST(a_refused_join_says_why)
{
	struct rota_job *job = start_job_of_ranks(1);
	struct test_job graphs = start_job("{}");
	const char *name = rota_job_name(job);
	struct rota_rank *rank, *other;
	struct rota_client *client;

	assert_fails(rota_rank_join("", 0, 0, &rank, &err), ROTA_INVALID_ARGUMENT, "a job's name");
	assert_fails(rota_rank_join(name, 1, 0, &rank, &err), ROTA_INVALID_ARGUMENT,
		     "ranks are 0 to 0, not 1");
	assert_fails(rota_rank_join(name, UINT32_MAX, 0, &rank, &err), ROTA_INVALID_ARGUMENT,
		     "ranks are 0 to 0");
	assert_fails(rota_rank_join(rota_job_name(graphs.job), 0, 0, &rank, &err),
		     ROTA_FAILED_PRECONDITION, "no ranks to join");
	assert_fails(rota_client_open(name, &client, &err), ROTA_FAILED_PRECONDITION,
		     "no graphs for a client");
	assert_ok(rota_rank_join(name, 0, 0, &rank, &err));
	require(rota_rank_index(rank) == 0 && rota_rank_count(rank) == 1);
	assert_fails(rota_rank_join(name, 0, 0, &other, &err), ROTA_ALREADY_EXISTS,
		     "has joined as rank 0 already");
	rota_rank_leave(rank);
	rota_job_stop(job);
	stop_job(&graphs);
}
END_TEST

START_TEST(a_join_that_times_out_names_the_missing_rank_and_can_be_repeated)
{
	struct rota_job *job = start_job_of_ranks(2);
	struct rota_rank *rank;

	/* On a loaded machine the supervisor itself may be late. */
	await(rota_rank_join(rota_job_name(job), 0, 20 * ROTA_MS, &rank, &err) ==
		      ROTA_DEADLINE_EXCEEDED &&
	      strstr(err.message, "rank 1 has not joined in time"));

	pid_t child = start_child();

	assert_ok(rota_rank_join(rota_job_name(job), child ? 0 : 1, 0, &rank, &err));
	rota_rank_leave(rank);
	if (child)
		finish_child(child);
	rota_job_stop(job);
}
END_TEST

START_TEST(a_rank_is_bound_to_its_cores)
{
	struct rota_rank *rank = become_ranks(2);
	cpu_set_t cpus;

	require(sched_getaffinity(0, sizeof(cpus), &cpus) == 0);
	require(CPU_EQUAL(&cpus, &rank->endpoint->board->placements[rota_rank_index(rank)].cpus));
	leave_together(rank);
}
END_TEST

enum departure {
	LEAVES,
	LEAVES_HOLDING_A_TENSOR,
	DIES,
	DEPARTURES
};

static void depart(struct rota_rank *rank, enum departure how)
{
	struct rota_tensor *held = NULL;

	if (how == DIES)
		die();
	if (how == LEAVES_HOLDING_A_TENSOR)
		assert_ok(rota_tensor_new(rank, &(struct rota_spec){ .dtype = ROTA_BOOL }, &held,
					  &err));
	rota_rank_leave(rank);
	meet();
	rota_tensor_release(held);
	exit(0);
}

START_TEST(what_a_rank_sent_arrives_after_it_has_gone)
{
	const char *cause = _i == DIES ? "rank 0 has died" : "rank 0 has left the job";
	struct rota_rank *rank = become_ranks(2);
	struct rota_key *key = open_key(rank, "x");
	int64_t data[1000] = { 0 };

	for (; is_sender() && data[0] < 1000; data[0]++) {
		const struct rota_tensor tensor = { data,
						    (size_t)(data[0] + 1) * sizeof(int64_t),
						    { ROTA_INT64, 1, { data[0] + 1 } } };

		assert_ok(rota_send(key, &tensor, NULL, &err));
	}
	if (is_sender())
		depart(rank, _i);
	assert_fails(rota_receive(open_key(rank, "other"), NULL, &delivery, &err), ROTA_UNAVAILABLE,
		     cause);
	for (int i = 0; i < 1000; i++)
		require(receive_number(key) == i);
	assert_fails(rota_receive(key, NULL, &delivery, &err), ROTA_UNAVAILABLE, cause);
	assert_fails(rota_send(open_key_between(rank, 1, 0, "x"), &SCALAR(ROTA_INT8, int8_t, 1),
			       NULL, &err),
		     ROTA_UNAVAILABLE, cause);
	leave_together(rank);
}
END_TEST

static bool holds_nothing(struct rota_rank *rank)
{
	rota_key_close(open_key(rank, "any call attends"));
	return rank->endpoint->store.arena.heap.held_bytes == 0;
}

START_TEST(the_others_carry_on_and_get_their_memory_back)
{
	static char data[10000];
	const struct rota_tensor tensor = { data,
					    sizeof(data),
					    { ROTA_INT8, 1, { sizeof(data) } } };
	struct rota_rank *rank = become_ranks(3);
	struct rota_key *key = open_key(rank, "x");

	for (int i = 0; is_sender() && i < 500; i++)
		assert_ok(rota_send(open_key_between(rank, 0, 1, "x"), &tensor, NULL, &err));
	meet();
	if (rota_rank_index(rank) == 1)
		depart(rank, _i ? DIES : LEAVES);
	await(holds_nothing(rank));
	if (is_sender())
		send_number(key, 7);
	else
		require(receive_number(key) == 7);
	leave_together(rank);
}
END_TEST

START_TEST(an_abort_is_what_others_hear_of_even_after_a_departure)
{
	struct rota_rank *rank = become_ranks(2);

	meet();
	if (is_sender()) {
		assert_ok(rota_rank_abort(rank, ROTA_INTERNAL, "the cause", &err));
		depart(rank, _i ? DIES : LEAVES);
	}
	meet();
	assert_fails(rota_receive(open_key(rank, "x"), NULL, &delivery, &err), ROTA_INTERNAL,
		     "the cause");
	rota_rank_leave(rank);
}
END_TEST

START_TEST(the_end_of_the_job_fails_its_waiters)
{
	struct rota_job *job = start_job_of_ranks(1);
	struct rota_rank *rank;
	struct outcome outcome;

	assert_ok(rota_rank_join(rota_job_name(job), 0, 0, &rank, &err));
	receive_into(open_key_between(rank, 0, 0, "x"), NULL, &outcome);
	rota_job_stop(job);
	assert_fails(await_outcome(&outcome, &err), ROTA_UNAVAILABLE, "the job has been stopped");
	rota_rank_leave(rank);
}
END_TEST

static _Noreturn void misuse_after_fork(struct rota_rank *rank, struct rota_key *key)
{
	int32_t number = 0;

	assert_fails(rota_send(key, &SCALAR(ROTA_INT64, int64_t, 9), NULL, &err),
		     ROTA_FAILED_PRECONDITION, "before fork()");
	assert_fails(rota_receive(key, NULL, &delivery, &err), ROTA_FAILED_PRECONDITION, "fork()");
	assert_fails(rota_all_reduce(rota_rank_group(rank), &number, &number, 1, ROTA_INT32,
				     ROTA_SUM, &err),
		     ROTA_FAILED_PRECONDITION, "fork()");
	assert_fails(rota_rank_abort(rank, ROTA_ABORTED, "x", &err), ROTA_FAILED_PRECONDITION,
		     "fork()");
	rota_rank_leave(rank);
	_exit(0);
}

/* Without a progress thread, then with one. */
START_TEST(a_forked_child_is_refused_and_disturbs_nothing)
{
	struct rota_rank *rank = become_ranks(2);
	struct rota_key *key = open_key(rank, "x");
	struct outcome outcome;

	if (_i) {
		receive_into(open_key_between(rank, !rota_rank_index(rank), rota_rank_index(rank),
					      "idle"),
			     NULL, &outcome);
		await(rota_doorbell_armed(&rank->endpoint->seat->bell));
	}
	for (int i = 0; i < 2; i++) {
		if (is_sender())
			send_number(key, i);
		meet();

		pid_t child = start_child();

		if (!child)
			misuse_after_fork(rank, key);
		finish_child(child);
		require(is_sender() || receive_number(key) == i);
	}
	leave_together(rank);
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;
	Suite *suite = suite_with_case("membership of ranks", &tests);

	tcase_add_test(tests, a_refused_join_says_why);
	tcase_add_test(tests, a_join_that_times_out_names_the_missing_rank_and_can_be_repeated);
	tcase_add_test(tests, a_rank_is_bound_to_its_cores);
	tcase_add_loop_test(tests, what_a_rank_sent_arrives_after_it_has_gone, 0, DEPARTURES);
	tcase_add_loop_test(tests, the_others_carry_on_and_get_their_memory_back, 0, 2);
	tcase_add_loop_test(tests, an_abort_is_what_others_hear_of_even_after_a_departure, 0, 2);
	tcase_add_test(tests, the_end_of_the_job_fails_its_waiters);
	tcase_add_loop_test(tests, a_forked_child_is_refused_and_disturbs_nothing, 0, 2);
	return suite;
}
