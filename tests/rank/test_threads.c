/* Callbacks, and the calls that work from any thread. A test that loops also sends to itself. */
#include <pthread.h>
#include <unistd.h>

#include "rank/rank.h"
#include "tests/support/ranks.h"

enum {
	CHAIN_LENGTH = 200000,
	EXCHANGES = 2000,
};

static struct rota_rank *rank;
static struct rota_key *key, *back;
static _Atomic int64_t calls;

static void join(unsigned count)
{
	rank = become_ranks(count);
	key = open_key(rank, "x");
	back = open_key_between(rank, count - 1, 0, "back");
}

/* Each callback is for the number that follows the last one's. */
static int64_t take_next(const struct rota_delivery *delivery)
{
	require(delivery && *(const int64_t *)delivery->tensor->data == calls);
	rota_tensor_release(delivery->tensor);
	return calls;
}

static void chain(void *context, const struct rota_error *err, const struct rota_delivery *delivery)
{
	static _Atomic bool running;

	require(!err && !atomic_exchange(&running, true));
	if (take_next(delivery) + 1 < CHAIN_LENGTH)
		rota_receive_async(key, NULL, chain, context);
	running = false;
	calls++;
}

START_TEST(r5_a_chain_of_callbacks_does_not_grow_the_stack)
{
	join(_i + 1);
	for (int i = 0; is_sender() && i < CHAIN_LENGTH; i++)
		send_number(key, i);
	if (is_receiver()) {
		rota_receive_async(key, NULL, chain, NULL);
		await(calls == CHAIN_LENGTH);
	}
	leave_together(rank);
}
END_TEST

static void echo(void *context, const struct rota_error *err, const struct rota_delivery *delivery)
{
	if (err) {
		require(calls == EXCHANGES);
		return;
	}

	struct rota_key *reopened = open_key(rank, "x");
	int64_t number = take_next(delivery);

	calls++;
	rota_receive_async(reopened, NULL, echo, context);
	rota_key_close(reopened);
	send_number(back, number);
}

START_TEST(r5_callbacks_re_enter_while_their_rank_makes_no_call)
{
	join(_i + 1);
	if (is_receiver())
		rota_receive_async(key, NULL, echo, NULL);
	for (int i = 0; is_sender() && i < EXCHANGES; i++) {
		send_number(key, i);
		require(receive_number(back) == i);
		if (i % 200 == 0)
			usleep(5000); /* the other side goes to sleep */
	}
	leave_together(rank);
}
END_TEST

static void block(void *context, const struct rota_error *err, const struct rota_delivery *delivery)
{
	require(!err);

	int64_t number = take_next(delivery);

	send_number(back, number);
	require(receive_number(context) == number);
	calls++;
}

/* The callback and the main thread both block, on different keys of one rank. */
START_TEST(r5_a_callback_may_block)
{
	join(2);

	struct rota_key *inner = open_key(rank, "inner"), *outer = open_key(rank, "outer");

	for (int i = 0; is_sender() && i < 300; i++) {
		send_number(key, i);
		require(receive_number(back) == i);
		if (i % 10 < 2)
			usleep(3000);
		send_number(i % 2 ? inner : outer, i);
		send_number(i % 2 ? outer : inner, i);
	}
	for (int i = 0; is_receiver() && i < 300; i++) {
		rota_receive_async(key, NULL, block, inner);
		if (i % 3)
			usleep(500);
		require(receive_number(outer) == i);
		await(calls > i);
	}
	leave_together(rank);
}
END_TEST

static void reduce(void *context, const struct rota_error *failure,
		   const struct rota_delivery *delivery)
{
	struct rota_error err;
	int32_t number = 100;

	(void)context;
	require(!failure);
	take_next(delivery);
	assert_fails(rota_all_reduce(rota_rank_group(rank), &number, &number, 1, ROTA_INT32,
				     ROTA_SUM, &err),
		     ROTA_FAILED_PRECONDITION, "in another collective of group 0,1 already");
	send_number(back, 0);
}

/* The two would take each other's messages. */
START_TEST(a_callback_cannot_start_an_all_reduce_inside_another)
{
	struct rota_error err;
	int32_t number = 1;

	join(2);
	if (is_receiver()) {
		rota_receive_async(key, NULL, reduce, NULL);
	} else {
		await(rota_link_peek(rank->endpoint->by_seat[1]));
		send_number(key, 0);
		receive_number(back);
	}
	assert_ok(rota_all_reduce(rota_rank_group(rank), &number, &number, 1, ROTA_INT32, ROTA_SUM,
				  &err));
	require(number == 2);
	leave_together(rank);
}
END_TEST

static void block_in_barrier(void *group, const struct rota_error *failure,
			     const struct rota_delivery *delivery)
{
	struct rota_error err;

	require(!failure);
	rota_tensor_release(delivery->tensor);
	assert_ok(rota_barrier(group, &err));
	send_number(back, 0);
}

/* The callback's wait begins first and ends first, so the two do not nest. */
START_TEST(a_callback_and_a_caller_block_in_different_groups)
{
	struct rota_group *other;
	struct rota_error err;

	join(2);
	assert_ok(rota_group_new(rank, (unsigned[]){ 0, 1 }, 2, &other, &err));
	if (is_receiver()) {
		rota_receive_async(key, NULL, block_in_barrier, other);
		meet();
	} else {
		struct rota_link *link = rank->endpoint->by_seat[1];

		send_number(key, 0);
		await(rota_link_peek(link));
		rota_rank_drain(rank, link, NULL);
		meet();
		await(rota_link_peek(link));
		assert_ok(rota_barrier(other, &err));
		receive_number(back);
	}
	assert_ok(rota_barrier(rota_rank_group(rank), &err));
	require(!rank->groups.blocking);
	leave_together(rank);
}
END_TEST

static void await_sleep(void)
{
	await(rota_doorbell_armed(&rank->endpoint->seat->bell));
}

static void *cancel(void *cancellation)
{
	await_sleep();
	rota_cancel(cancellation);
	return NULL;
}

static void *abort_rank(void *unused)
{
	await_sleep();
	require(rota_rank_abort(rank, ROTA_ABORTED, "from a thread", NULL) == ROTA_OK);
	return unused;
}

/* Without a progress thread, then with one. */
START_TEST(another_thread_cancels_and_aborts_a_sleeping_receive)
{
	struct rota_receive_options options = { 0 };
	struct rota_delivery delivery;
	struct outcome outcome;
	struct rota_error err;
	pthread_t thread;

	join(1);
	if (_i)
		receive_into(back, NULL, &outcome);
	assert_ok(rota_cancellation_new(rank, &options.cancellation, &err));
	require(!pthread_create(&thread, NULL, cancel, options.cancellation));
	assert_fails(rota_receive(key, &options, &delivery, &err), ROTA_CANCELLED, "cancelled");
	pthread_join(thread, NULL);
	rota_cancellation_free(options.cancellation);
	require(!pthread_create(&thread, NULL, abort_rank, NULL));
	assert_fails(rota_receive(key, NULL, &delivery, &err), ROTA_ABORTED, "from a thread");
	pthread_join(thread, NULL);
	if (_i)
		assert_fails(await_outcome(&outcome, &err), ROTA_ABORTED, "from a thread");
	rota_rank_leave(rank);
}
END_TEST

static const struct rota_tensor *_Atomic held[EXCHANGES];

static void *release_every_other(void *first)
{
	for (size_t i = first != NULL; i < EXCHANGES; i += 2) {
		await(held[i]);
		require(((const int64_t *)held[i]->data)[99] == (int64_t)i);
		rota_tensor_release(held[i]);
	}
	return NULL;
}

START_TEST(other_threads_release_tensors_before_and_after_the_rank_leaves)
{
	const unsigned descriptors = count_entries("/proc/self/fd");
	int64_t data[100] = { 0 };
	const struct rota_tensor tensor = { data, sizeof(data), { ROTA_INT64, 1, { 100 } } };
	struct rota_delivery delivery;
	struct rota_error err;
	pthread_t threads[2] = { 0 };

	join(_i + 1);
	for (size_t i = 0; is_receiver() && i < 2; i++)
		require(!pthread_create(&threads[i], NULL, release_every_other, i ? data : NULL));
	for (; data[99] < EXCHANGES; data[99]++) {
		if (is_sender())
			assert_ok(rota_send(key, &tensor, NULL, &err));
		if (is_receiver()) {
			assert_ok(rota_receive(key, NULL, &delivery, &err));
			held[data[99]] = delivery.tensor;
		}
	}
	rota_rank_leave(rank);
	for (size_t i = 0; is_receiver() && i < 2; i++)
		pthread_join(threads[i], NULL);
	require(count_entries("/proc/self/fd") == descriptors);
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;
	Suite *suite = suite_with_case("ranks and threads", &tests);

	tcase_add_loop_test(tests, r5_a_chain_of_callbacks_does_not_grow_the_stack, 0, 2);
	tcase_add_loop_test(tests, r5_callbacks_re_enter_while_their_rank_makes_no_call, 0, 2);
	tcase_add_test(tests, r5_a_callback_may_block);
	tcase_add_test(tests, a_callback_cannot_start_an_all_reduce_inside_another);
	tcase_add_test(tests, a_callback_and_a_caller_block_in_different_groups);
	tcase_add_loop_test(tests, another_thread_cancels_and_aborts_a_sleeping_receive, 0, 2);
	tcase_add_loop_test(tests, other_threads_release_tensors_before_and_after_the_rank_leaves,
			    0, 2);
	return suite;
}
