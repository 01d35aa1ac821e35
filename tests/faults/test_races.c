/* Messages, departures and aborts that come at the worst moments of a receive. */
#include <pthread.h>
#include <stdlib.h>

#include "rank/rank.h"
#include "tests/support/ranks.h"
#include "tests/support/relay.h"

enum moment {
	BEFORE_THE_CALL,
	BEFORE_POSTING,
	AFTER_POSTING,
	BEFORE_ARMING,	     /* it has found nothing, and decided to sleep */
	AFTER_THE_LAST_LOOK, /* and has yet to sleep */
	ASLEEP,
	MOMENTS
};

static struct rota_rank *rank;
static _Atomic enum moment chosen = MOMENTS;
static struct rota_error err;

/* The sender acts between the two meetings. */
static void reach(enum moment moment)
{
	if (!atomic_compare_exchange_strong(&chosen, &moment, MOMENTS))
		return;
	meet();
	meet();
}

/* The linker sends the library's calls here. */
/* NOLINTBEGIN(bugprone-reserved-identifier) */
__typeof__(rota_reactor_wait) __real_rota_reactor_wait, __wrap_rota_reactor_wait;
__typeof__(rota_receipt_post) __real_rota_receipt_post, __wrap_rota_receipt_post;

int __wrap_rota_reactor_wait(struct rota_reactor *reactor, int64_t deadline_ns,
			     struct rota_error *failure)
{
	reach(AFTER_THE_LAST_LOOK);
	/* No timer may hide a lost wake-up. A bulletin that was slow to write sets one. */
	return __real_rota_reactor_wait(reactor, rank ? ROTA_NEVER : deadline_ns, failure);
}

void __wrap_rota_receipt_post(struct rota_receipt *receipt, struct rota_key *key,
			      const struct rota_receive_options *options)
{
	reach(BEFORE_POSTING);
	__real_rota_receipt_post(receipt, key, options);
	reach(AFTER_POSTING);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void before_sleep(struct rota_endpoint *endpoint, int64_t *wake_ns)
{
	(void)endpoint, (void)wake_ns;
	reach(BEFORE_ARMING);
}

/* Returns in the receiver for it to call, and in the sender once the receiver is at @moment. */
static struct rota_key *stage(enum moment moment)
{
	rank = become_ranks(2);

	const struct rota_seat *receiver = &rank->endpoint->board->seats[1];

	if (is_receiver()) {
		rank->endpoint->waiter.before_sleep = before_sleep;
		chosen = moment;
		reach(BEFORE_THE_CALL);
	} else if (moment == ASLEEP) {
		await(rota_doorbell_armed(&receiver->bell));
	} else {
		meet();
	}
	return open_key(rank, "x");
}

static void let_receiver_go_on(enum moment moment)
{
	if (moment != ASLEEP)
		meet();
}

/* The sender stays, and makes no call that could wake the receiver instead. */
START_TEST(fault_2_no_moment_loses_a_wake_up)
{
	struct rota_key *key = stage(_i);

	if (is_sender()) {
		send_number(key, 2);
		let_receiver_go_on(_i);
	} else {
		require(receive_number(key) == 2);
	}
	leave_together(rank);
}
END_TEST

START_TEST(fault_2_a_failed_handler_returns_its_slot_and_its_buffers)
{
	setenv("ROTA_RING_SLOTS", "2", 1);

	struct test_job job = start_job("inputs: [{name: x, dtype: int32, shape: [-1]}]\nnodes:\n"
					"- {name: a, op: Neg, inputs: [x], device: CPU:0}\n"
					"- {name: b, op: Mod, inputs: [a, x], device: CPU:1}\n"
					"outputs: {b: b}\n");

	for (int32_t i = 0; i < 500; i++) {
		struct rota_request *request = submit_relay(&job, i % 2, 1000);
		static int32_t zeros[1000];

		assert_fails(rota_request_wait(request, 0, &err),
			     i % 2 ? ROTA_OK : ROTA_INVALID_ARGUMENT, "Mod 'b'");
		require(i % 2 == 0 ||
			memcmp(rota_request_output(request, 0)->data, zeros, sizeof(zeros)) == 0);
		rota_request_free(request);
	}
	finish_job(&job);
}
END_TEST

/* At each moment the sender leaves or dies, with or without a last message. */
START_TEST(fault_5_a_receive_that_races_a_close_gets_data_or_closed)
{
	const enum moment moment = _i % MOMENTS;
	const bool sends = _i / MOMENTS & 1, dies = _i / MOMENTS & 2;
	struct rota_key *key = stage(moment);
	struct rota_delivery delivery;

	if (is_sender()) {
		if (sends)
			send_number(key, 5);
		if (dies)
			die();
		rota_rank_leave(rank);
		let_receiver_go_on(moment);
		return;
	}
	require(!sends || receive_number(key) == 5);
	assert_fails(rota_receive(key, NULL, &delivery, &err), ROTA_UNAVAILABLE,
		     dies ? "rank 0 has died" : "rank 0 has left");
	rota_rank_leave(rank);
}
END_TEST

/* What is sent on the other key is never received. */
START_TEST(fault_13_an_abort_at_any_moment_calls_back_once_and_frees_late_sends)
{
	const unsigned descriptors = count_entries("/proc/self/fd");
	const struct rota_tensor late = counting(0, RELAY_LARGE);
	struct rota_key *key = stage(_i);
	struct rota_cancellation *cancellation;
	struct outcome outcome;

	if (is_sender()) {
		assert_ok(rota_send(open_key(rank, "other"), &late, NULL, &err));
		assert_ok(rota_rank_abort(rank, ROTA_ABORTED, "thirteen", &err));
		assert_fails(rota_send(key, &late, NULL, &err), ROTA_ABORTED, "thirteen");
		let_receiver_go_on(_i);
	} else {
		assert_ok(rota_cancellation_new(rank, &cancellation, &err));
		receive_into(key, cancellation, &outcome);
		assert_fails(await_outcome(&outcome, &err), ROTA_ABORTED, "thirteen");
		rota_cancel(cancellation);
		rota_rank_leave(rank);
	}
	meet();
	if (is_sender()) {
		await((rota_key_close(open_key(rank, "any call attends")),
		       !rank->endpoint->store.arena.heap.held_bytes));
		rota_rank_leave(rank);
	}
	require(count_entries("/proc/self/fd") == descriptors);
}
END_TEST

static _Atomic unsigned posted;

static void *cancel_and_abort(void *cancellation)
{
	await(posted > 10);
	rota_cancel(cancellation);
	rota_rank_abort(rank, ROTA_ABORTED, "thirteen", NULL);
	return NULL;
}

START_TEST(fault_13_another_thread_aborts_while_receives_are_posted_and_served)
{
	static struct outcome outcomes[20000];
	struct rota_cancellation *cancellation;
	pthread_t thread;
	int rc = ROTA_OK;

	rank = become_ranks(1);

	struct rota_key *key = open_key(rank, "x");

	assert_ok(rota_cancellation_new(rank, &cancellation, &err));
	require(!pthread_create(&thread, NULL, cancel_and_abort, cancellation));
	for (; !rc && posted < ROTA_COUNT(outcomes); posted++) {
		receive_into(key, cancellation, &outcomes[posted]);
		if (posted % 2)
			rc = rota_send(key, &SCALAR(ROTA_INT64, int64_t, posted / 2), NULL, &err);
	}
	pthread_join(thread, NULL);
	for (int64_t i = 0, served = 0; i < posted; i++) {
		rc = await_outcome(&outcomes[i], &err);
		require(rc ? rc == ROTA_CANCELLED || rc == ROTA_ABORTED
			   : outcomes[i].number == served++);
	}
	rota_rank_leave(rank);
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;
	Suite *suite = suite_with_case("races", &tests);

	tcase_add_loop_test(tests, fault_2_no_moment_loses_a_wake_up, 0, MOMENTS);
	tcase_add_test(tests, fault_2_a_failed_handler_returns_its_slot_and_its_buffers);
	tcase_add_loop_test(tests, fault_5_a_receive_that_races_a_close_gets_data_or_closed, 0,
			    4 * MOMENTS);
	tcase_add_loop_test(tests,
			    fault_13_an_abort_at_any_moment_calls_back_once_and_frees_late_sends, 0,
			    MOMENTS);
	tcase_add_loop_test(
		tests, fault_13_another_thread_aborts_while_receives_are_posted_and_served, 0, 5);
	return suite;
}
