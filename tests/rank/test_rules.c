/* The rendezvous's rules. A test that loops runs with one rank, sending to itself, and with two. */
#include <stdio.h>

#include "base/compiler.h"
#include "tests/support/ranks.h"

#define GOOD_KEY "/cpu:0;0000000000001ed2;/cpu:0;x;0:0"

static struct rota_error err;
static struct rota_delivery delivery;

START_TEST(r1_a_key_has_five_fields_and_a_padded_incarnation)
{
	const struct rota_key_parts parts = {
		"/job:a/replica:1/task:2/device:CPU:0", 7890, "/gpu:3", "var0", 10, UINT64_MAX
	};
	const char expected[] = "/job:a/replica:1/task:2/device:CPU:0;0000000000001ed2;/gpu:3;"
				"var0;10:18446744073709551615";
	char text[sizeof(expected)];

	ck_assert_int_eq(rota_key_format(text, sizeof(text), &parts), strlen(expected));
	ck_assert_str_eq(text, expected);
	ck_assert_int_eq(rota_key_format(text, 5, &parts), strlen(expected));
	ck_assert_str_eq(text, "/job");
}
END_TEST

START_TEST(r2_a_bad_key_is_refused_naming_the_field)
{
	static const char *const mistakes[][2] = {
		{ "", "it has 1 of the 5 fields" },
		{ "foo;bar;baz", "key 'foo;bar;baz': it has 3 of the 5 fields" },
		{ GOOD_KEY ";" GOOD_KEY, "it has 10 of the 5 fields" },
		{ "cpu;1;/cpu:0;x;0:0", "source: " },
		{ "/cpu:0;1;/bar:3;x;0:0", "destination: " },
		{ "/cpu:0;1;/cpu:1;x;0:0", "destination: CPU:1 is no rank of this job" },
		{ "/gpu:0;1;/cpu:0;x;0:0", "source: GPU:0 is no rank of this job" },
		{ "/cpu:0;;/cpu:0;x;0:0", "incarnation: it is empty" },
		{ "/cpu:0;0x1;/cpu:0;x;0:0", "incarnation: it is not 1 to 16 hexadecimal" },
		{ "/cpu:0;10000000000000000;/cpu:0;x;0:0", "incarnation: it is not 1 to 16" },
		{ "/cpu:0;1;/cpu:0;;0:0", "name: it is empty" },
		{ "/cpu:0;1;/cpu:0;x;", "frame:iteration: it is empty" },
	};
	struct rota_rank *rank = become_ranks(1);
	struct rota_key *key;

	for (size_t i = 0; i < ROTA_COUNT(mistakes); i++)
		assert_fails(rota_key_open(rank, mistakes[i][0], &key, &err), ROTA_INVALID_ARGUMENT,
			     mistakes[i][1]);
	assert_ok(rota_key_open(rank, GOOD_KEY, &key, &err));
	assert_ok(rota_key_open(rank, "/cpu:0;A;/cpu:0;any thing;unchecked", &key, &err));
	rota_rank_leave(rank);
}
END_TEST

START_TEST(r3_keys_meet_only_if_their_whole_text_is_equal)
{
	struct rota_rank *rank = become_ranks(_i + 1);
	struct rota_key *keys[4], *too_long;
	char text[ROTA_MAX_KEY_BYTES + 2];

	for (int i = 0; i < 4; i++) {
		int length = sprintf(text, "%s:0;1;/cpu:%d;x;", i % 2 ? "/cpu" : "/device:CPU", _i);

		sprintf(text + length, "%0*d", ROTA_MAX_KEY_BYTES - length, i / 2);
		assert_ok(rota_key_open(rank, text, &keys[i], &err));
		if (is_sender())
			send_number(keys[i], i);
	}
	for (int i = 4; i-- && is_receiver();) {
		require(receive_number(keys[i]) == i);
		assert_empty(keys[i]);
	}
	memcpy(text + ROTA_MAX_KEY_BYTES, "0", 2);
	assert_fails(rota_key_open(rank, text, &too_long, &err), ROTA_INVALID_ARGUMENT,
		     "longer than the limit of 4096 bytes");
	leave_together(rank);
}
END_TEST

START_TEST(r4_sends_never_block_and_queue_in_order)
{
	struct rota_rank *rank = become_ranks(_i + 1);
	struct rota_key *even = open_key(rank, "even"), *odd = open_key(rank, "odd");

	for (int i = 0; is_sender() && i < 20000; i++)
		send_number(i % 2 ? odd : even, i);
	meet();
	for (int i = 0; is_receiver() && i < 20000; i++)
		require(receive_number(i < 10000 ? odd : even) == i % 10000 * 2 + (i < 10000));
	leave_together(rank);
}
END_TEST

START_TEST(r4_the_oldest_waiter_is_served_first)
{
	struct rota_rank *rank = become_ranks(_i + 1);
	struct rota_key *key = open_key(rank, "x");
	static struct outcome outcomes[100];

	for (int i = 0; is_receiver() && i < 100; i++)
		receive_into(key, NULL, &outcomes[i]);
	meet();
	for (int i = 0; is_sender() && i <= 100; i++)
		send_number(key, i);
	require(!is_receiver() || receive_number(key) == 100);
	for (int i = 0; is_receiver() && i < 100; i++)
		require(await_outcome(&outcomes[i], &err) == ROTA_OK && outcomes[i].number == i);
	leave_together(rank);
}
END_TEST

/* The sender's numbers for its keys are used again and again. */
START_TEST(r4_a_queue_outlasts_the_handles_of_its_key)
{
	struct rota_rank *rank = become_ranks(_i + 1);
	struct outcome first;
	char name[16];

	for (int i = 0; i < 2000; i++) {
		sprintf(name, "k%d", i % 1000);

		struct rota_key *key = open_key(rank, name);

		if (is_receiver() && i == 0)
			receive_into(key, NULL, &first);
		if (is_sender())
			send_number(key, i);
		rota_key_close(key);
	}
	for (int i = 1; is_receiver() && i < 2000; i++) {
		sprintf(name, "k%d", i % 1000);

		struct rota_key *key = open_key(rank, name);

		require(receive_number(key) == i);
		rota_key_close(key);
	}
	require(!is_receiver() || (await_outcome(&first, &err) == ROTA_OK && first.number == 0));
	leave_together(rank);
}
END_TEST

START_TEST(r5_a_delivery_has_the_dead_flag_and_both_sides)
{
	struct rota_rank *rank = become_ranks(_i + 1);
	struct rota_key *key = open_key(rank, "x");
	const struct rota_receive_options options = { .side = { 3, 4 } };
	const struct rota_tensor tensor = VECTOR(ROTA_FLOAT32, float, 1, 2, 3);

	for (uint32_t i = 0; i < 3; i++) {
		const struct rota_send_options sent = { { UINT64_MAX - i, UINT32_MAX - i }, i > 0 };

		if (is_sender())
			assert_ok(rota_send(key, i < 2 ? &tensor : NULL, &sent, &err));
		if (!is_receiver())
			continue;
		assert_ok(rota_receive(key, &options, &delivery, &err));
		require(delivery.dead == sent.dead && !delivery.tensor == (i == 2));
		require(delivery.sender.device_context == sent.side.device_context);
		require(delivery.sender.allocation_attributes == sent.side.allocation_attributes);
		require(delivery.receiver.device_context == 3);
		require(delivery.receiver.allocation_attributes == 4);
		if (delivery.tensor)
			assert_same_tensor(delivery.tensor, tensor);
		rota_tensor_release(delivery.tensor);
	}
	leave_together(rank);
}
END_TEST

START_TEST(r6_cancelling_removes_only_its_own_waiters)
{
	struct rota_rank *rank = become_ranks(_i + 1);
	struct rota_key *key = open_key(rank, "x");
	struct rota_cancellation *sources[2];
	struct outcome outcomes[4] = { 0 };

	assert_ok(rota_cancellation_new(rank, &sources[0], &err));
	assert_ok(rota_cancellation_new(rank, &sources[1], &err));
	for (int i = 0; is_receiver() && i < 4; i++)
		receive_into(key, sources[i % 2], &outcomes[i]);
	rota_cancel(sources[1]);
	rota_cancel(sources[1]);
	rota_cancellation_free(sources[0]);
	meet();
	for (int i = 0; is_sender() && i < 4; i += 2)
		send_number(key, i);
	for (int i = 0; is_receiver() && i < 4; i += 2) {
		require(await_outcome(&outcomes[i], &err) == ROTA_OK && outcomes[i].number == i);
		assert_fails(await_outcome(&outcomes[i + 1], &err), ROTA_CANCELLED, ";x;0:0': ");
	}
	leave_together(rank);
}
END_TEST

START_TEST(r7_a_cancelled_receive_fails_at_once_unless_a_message_is_queued)
{
	struct rota_rank *rank = become_ranks(_i + 1);
	struct rota_key *key = open_key(rank, "x"), *other = open_key(rank, "other");
	struct rota_receive_options options = { 0 };
	struct outcome outcome;

	assert_ok(rota_cancellation_new(rank, &options.cancellation, &err));
	rota_cancel(options.cancellation);
	for (int i = 0; is_sender() && i < 1000; i++)
		send_number(i < 998 ? other : key, i);
	meet();
	if (is_receiver()) {
		receive_into(key, options.cancellation, &outcome);
		require(await_outcome(&outcome, &err) == ROTA_OK && outcome.number == 998);
		assert_ok(rota_receive(key, &options, &delivery, &err));
		rota_tensor_release(delivery.tensor);
		assert_fails(rota_receive(key, &options, &delivery, &err), ROTA_CANCELLED,
			     "cancelled");
		receive_into(key, options.cancellation, &outcome);
		require(outcome.done && outcome.error.code == ROTA_CANCELLED);
	}
	leave_together(rank);
}
END_TEST

START_TEST(r8_an_abort_needs_an_error)
{
	struct rota_rank *rank = become_ranks(1);
	struct rota_key *key = open_key(rank, "x");

	assert_fails(rota_rank_abort(rank, ROTA_OK, "x", &err), ROTA_INVALID_ARGUMENT, "not 0");
	assert_fails(rota_rank_abort(rank, 99, "x", &err), ROTA_INVALID_ARGUMENT, "not 99");
	send_number(key, 1);
	require(receive_number(key) == 1);
	rota_rank_leave(rank);
}
END_TEST

START_TEST(r8_the_first_abort_fails_waiters_and_every_later_call)
{
	struct rota_rank *rank = become_ranks(_i + 1);
	struct rota_key *queued = open_key(rank, "queued");
	struct outcome outcome;
	int32_t number = 0;

	if (is_receiver())
		receive_into(open_key(rank, "awaited"), NULL, &outcome);
	meet();
	if (is_sender()) {
		send_number(queued, 1);
		assert_ok(rota_rank_abort(rank, ROTA_ABORTED, "the first", &err));
	}
	if (is_receiver())
		assert_fails(await_outcome(&outcome, &err), ROTA_ABORTED, "the first");
	meet();
	assert_ok(rota_rank_abort(rank, ROTA_INTERNAL, "the second", &err));
	assert_fails(rota_receive(queued, NULL, &delivery, &err), ROTA_ABORTED, "the first");
	assert_fails(rota_send(open_key(rank, "new"), &SCALAR(ROTA_INT8, int8_t, 1), NULL, &err),
		     ROTA_ABORTED, "the first");
	assert_fails(rota_all_reduce(rota_rank_group(rank), &number, &number, 1, ROTA_INT32,
				     ROTA_SUM, &err),
		     ROTA_ABORTED, "the first");
	receive_into(queued, NULL, &outcome);
	assert_fails(await_outcome(&outcome, &err), ROTA_ABORTED, "the first");
	rota_rank_leave(rank);
}
END_TEST

START_TEST(r9_leaving_cancels_the_waiters)
{
	struct rota_rank *rank = become_ranks(_i + 1);
	struct outcome outcomes[3] = { 0 };

	for (int i = 0; is_receiver() && i < 3; i++)
		receive_into(open_key(rank, i ? "x" : "y"), NULL, &outcomes[i]);
	if (is_receiver())
		rota_rank_leave(rank);
	for (int i = 0; is_receiver() && i < 3; i++)
		require(outcomes[i].done && outcomes[i].error.code == ROTA_CANCELLED);
	meet();
	if (!is_receiver())
		rota_rank_leave(rank);
}
END_TEST

START_TEST(r9_a_receive_that_times_out_is_withdrawn)
{
	struct rota_rank *rank = become_ranks(_i + 1);
	struct rota_key *key = open_key(rank, "x");
	const struct rota_receive_options options = { .timeout_ns = 5 * ROTA_MS };

	if (is_receiver())
		assert_fails(rota_receive(key, &options, &delivery, &err), ROTA_DEADLINE_EXCEEDED,
			     "rank 0 has sent nothing");
	meet();
	if (is_sender())
		send_number(key, 5);
	require(!is_receiver() || receive_number(key) == 5);
	leave_together(rank);
}
END_TEST

START_TEST(a_key_is_used_only_from_its_own_ends)
{
	struct rota_rank *rank = become_ranks(3);
	struct rota_key *key = open_key(rank, "x");

	if (!is_sender())
		assert_fails(rota_send(key, &SCALAR(ROTA_INT8, int8_t, 1), NULL, &err),
			     ROTA_INVALID_ARGUMENT, "its source is rank 0, not rank");
	if (!is_receiver())
		assert_fails(rota_receive(key, NULL, &delivery, &err), ROTA_INVALID_ARGUMENT,
			     "its destination is rank 2, not rank");
	leave_together(rank);
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;
	Suite *suite = suite_with_case("rendezvous rules", &tests);

	tcase_add_test(tests, r1_a_key_has_five_fields_and_a_padded_incarnation);
	tcase_add_test(tests, r2_a_bad_key_is_refused_naming_the_field);
	tcase_add_loop_test(tests, r3_keys_meet_only_if_their_whole_text_is_equal, 0, 2);
	tcase_add_loop_test(tests, r4_sends_never_block_and_queue_in_order, 0, 2);
	tcase_add_loop_test(tests, r4_the_oldest_waiter_is_served_first, 0, 2);
	tcase_add_loop_test(tests, r4_a_queue_outlasts_the_handles_of_its_key, 0, 2);
	tcase_add_loop_test(tests, r5_a_delivery_has_the_dead_flag_and_both_sides, 0, 2);
	tcase_add_loop_test(tests, r6_cancelling_removes_only_its_own_waiters, 0, 2);
	tcase_add_loop_test(tests, r7_a_cancelled_receive_fails_at_once_unless_a_message_is_queued,
			    0, 2);
	tcase_add_test(tests, r8_an_abort_needs_an_error);
	tcase_add_loop_test(tests, r8_the_first_abort_fails_waiters_and_every_later_call, 0, 2);
	tcase_add_loop_test(tests, r9_leaving_cancels_the_waiters, 0, 2);
	tcase_add_loop_test(tests, r9_a_receive_that_times_out_is_withdrawn, 0, 2);
	tcase_add_test(tests, a_key_is_used_only_from_its_own_ends);
	return suite;
}
