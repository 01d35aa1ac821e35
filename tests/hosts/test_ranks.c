/* Jobs of ranks on several hosts. */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/rank/trial.h"
#include "tests/support/hosts.h"
#include "tests/support/random.h"

#define MIB ((size_t)1 << 20)

static struct rota_error err;

/* The second has the relay of large groups, and rings that spill. */
START_TEST(random_collectives_give_the_documented_bits)
{
	setenv("ROTA_RING_SLOTS", _i ? "2" : "", true);
	setenv("ROTA_WAIT", _i ? "sleep" : "", true);

	struct rota_rank *rank = _i ? become_ranks_on_hosts(9, 3) : become_ranks_on_hosts(4, 2);
	uint64_t seed = 1;

	for (size_t i = 0; i < ROTA_COUNT(one_of_each_method); i++)
		check_a_sum(rota_rank_group(rank), one_of_each_method[i]);
	for (int i = 0; i < (_i ? 10 : 60); i++)
		run_trial(random_trial(rota_rank_group(rank), &seed, 300 << 10));
	rota_rank_leave(rank);
}
END_TEST

/* Large ones, which UCX fetches later, among small ones that could overtake them. */
static struct rota_tensor message(unsigned index)
{
	static uint8_t bytes[4 * MIB];
	const size_t size_bytes = index % 3 == 0 ? sizeof(bytes) >> index : index * 23;

	return (struct rota_tensor){ memset(bytes, (int)index, size_bytes),
				     size_bytes,
				     { ROTA_UINT8, 1, { (int64_t)size_bytes } } };
}

static void send_messages(struct rota_key *key)
{
	for (unsigned i = 0; i < 20; i++) {
		const struct rota_tensor tensor = message(i);

		assert_ok(rota_send(key, &tensor, NULL, &err));
	}
}

static void receive_messages(struct rota_key *key)
{
	for (unsigned i = 0; i < 20; i++) {
		struct rota_delivery delivery;

		assert_ok(rota_receive(key, NULL, &delivery, &err));
		assert_same_tensor(delivery.tensor, message(i));
		rota_tensor_release(delivery.tensor);
	}
}

/* The sender makes no call while they travel, or has left before the receiver makes one. */
START_TEST(what_was_sent_arrives_in_order_with_no_more_help)
{
	struct rota_rank *rank = become_ranks_on_hosts(2, 2);
	struct rota_key *key = open_key(rank, "x");

	if (is_sender())
		send_messages(key);
	if (_i && is_sender())
		rota_rank_leave(rank);
	meet();
	if (is_receiver())
		receive_messages(key);
	if (_i && is_receiver())
		assert_fails(rota_receive(key, NULL, &(struct rota_delivery){ 0 }, &err),
			     ROTA_UNAVAILABLE, "rank 0 has left the job");
	meet();
	if (!_i || is_receiver())
		rota_rank_leave(rank);
}
END_TEST

static bool has_not_left;

/* It runs after the library's own handler. A UCX that was never closed has leaks. */
static void skip_leak_check(void)
{
	if (has_not_left)
		_exit(0);
}

START_TEST(what_was_sent_arrives_though_the_sender_exits_without_leaving)
{
	atexit(skip_leak_check);

	struct rota_rank *rank = become_ranks_on_hosts(2, 2);
	struct rota_key *key = open_key(rank, "x");

	if (is_sender()) {
		send_messages(key);
		has_not_left = true;
		exit(0);
	}
	receive_messages(key);
	rota_rank_leave(rank);
}
END_TEST

START_TEST(a_rank_that_reads_nothing_holds_up_its_sender)
{
	struct rota_rank *rank = become_ranks_on_hosts(2, 2);
	struct rota_key *key = open_key(rank, "x");
	int64_t sent = 0;

	while (is_sender() && !rota_send(key, &SCALAR(ROTA_INT64, int64_t, sent), NULL, &err))
		require(++sent < ROTA_MAX_UNREAD_MESSAGES + 8192);
	require(!is_sender() || strstr(err.message, "rank 1 has yet to take in"));
	meet();
	for (int64_t i = 0; is_receiver() && i < 8192; i++)
		require(receive_number(key) == i);
	meet();
	assert_ok(rota_rank_abort(rank, ROTA_CANCELLED, "the rest is not wanted", &err));
	rota_rank_leave(rank);
}
END_TEST

START_TEST(an_abort_or_a_death_reaches_every_host)
{
	struct rota_rank *rank = become_ranks_on_hosts(3, 3);

	assert_ok(rota_barrier(rota_rank_group(rank), &err));
	meet();
	if (rota_rank_index(rank) == 1 && _i)
		die();
	if (rota_rank_index(rank) == 1)
		assert_ok(rota_rank_abort(rank, ROTA_INTERNAL, "the loss is NaN", &err));
	assert_fails(rota_barrier(rota_rank_group(rank), &err),
		     _i ? ROTA_UNAVAILABLE : ROTA_INTERNAL,
		     _i ? "rank 1 has died" : "the loss is NaN");
	leave_together(rank);
}
END_TEST

START_TEST(a_deadlock_between_hosts_is_explained)
{
	struct rota_rank *rank = become_ranks_on_hosts(2, 2);
	struct rota_group *groups[2];

	for (unsigned i = 0; i < 2; i++)
		assert_ok(rota_group_new(rank, (unsigned[]){ i, !i }, 2, &groups[i], &err));
	assert_fails(rota_barrier(groups[rota_rank_index(rank)], &err), ROTA_INVALID_ARGUMENT,
		     "ranks make their collectives in different orders");
	leave_together(rank);
}
END_TEST

START_TEST(a_broken_connection_between_living_ranks_fails_the_job)
{
	setenv("ROTA_HOST_TIMEOUT", "2", true);

	struct rota_rank *rank = become_ranks_on_hosts(2, 2);

	meet();
	if (is_sender())
		break_own_connections();
	meet();
	assert_fails(rota_barrier(rota_rank_group(rank), &err), ROTA_UNAVAILABLE,
		     " cannot reach rank ");
	leave_together(rank);
}
END_TEST

START_TEST(a_rank_joins_on_its_own_host)
{
	struct rota_job *job = start_on_hosts(2, NULL, OPTIONS(.rank_count = 4));
	struct rota_rank *rank;

	assert_fails(rota_rank_join(rota_job_name(job), 2, 0, &rank, &err),
		     ROTA_FAILED_PRECONDITION, "that rank joins on host 1 (");
	rota_job_stop(job);
	assert_ok(await_end_on(1, &err));
}
END_TEST

START_TEST(hosts_with_different_counts_are_refused_by_name)
{
	const struct rota_hosts hosts = become_hosts(2);
	const struct rota_job_options options = { sizeof(options),
						  .rank_count = 2 + 2 * hosts.index,
						  .hosts = &hosts };
	struct rota_job *job;

	assert_fails(rota_job_start(&options, &job, &err), ROTA_FAILED_PRECONDITION,
		     "): it has 2 of 4 ranks, but host 0 (");
	ck_assert_ptr_eq(strstr(err.message, "host 1 ("), err.message);
	if (hosts.index)
		exit(0);
	finish_child(owner_on(1));
}
END_TEST

START_TEST(options_that_one_host_refuses_are_reported_on_all)
{
	const struct rota_hosts hosts = become_hosts(2);
	const struct rota_job_options options = { sizeof(options), .rank_count = 2 + hosts.index,
						  .hosts = &hosts };
	struct rota_job *job;

	assert_fails(rota_job_start(&options, &job, &err), ROTA_INVALID_ARGUMENT,
		     "3 ranks cannot be shared equally among 2 hosts");
	if (hosts.index)
		exit(0);
	ck_assert_ptr_eq(strstr(err.message, "host 1 ("), err.message);
	finish_child(owner_on(1));
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;

	skip_without_ucx();

	Suite *suite = suite_with_case("ranks on several hosts", &tests);

	tcase_add_loop_test(tests, random_collectives_give_the_documented_bits, 0, 2);
	tcase_add_loop_test(tests, what_was_sent_arrives_in_order_with_no_more_help, 0, 2);
	tcase_add_test(tests, what_was_sent_arrives_though_the_sender_exits_without_leaving);
	tcase_add_test(tests, a_rank_that_reads_nothing_holds_up_its_sender);
	tcase_add_loop_test(tests, an_abort_or_a_death_reaches_every_host, 0, 2);
	tcase_add_test(tests, a_deadlock_between_hosts_is_explained);
	tcase_add_test(tests, a_broken_connection_between_living_ranks_fails_the_job);
	tcase_add_test(tests, a_rank_joins_on_its_own_host);
	tcase_add_test(tests, hosts_with_different_counts_are_refused_by_name);
	tcase_add_test(tests, options_that_one_host_refuses_are_reported_on_all);
	return suite;
}
