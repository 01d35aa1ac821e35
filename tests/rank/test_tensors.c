/* What ranks send: sizes, ownership and limits. A test that loops also sends to itself. */
#include <stdlib.h>
#include <sys/resource.h>

#include "rank/rank.h"
#include "tests/support/random.h"
#include "tests/support/ranks.h"

#define MIB ((size_t)1 << 20)

static struct rota_error err;

static const struct rota_tensor *receive(struct rota_key *key)
{
	struct rota_delivery delivery;

	assert_ok(rota_receive(key, NULL, &delivery, &err));
	return delivery.tensor;
}

/* It lasts until the next call. */
static struct rota_tensor pattern(size_t size_bytes, unsigned seed)
{
	static uint8_t data[4 * MIB];

	for (size_t i = 0; i < size_bytes; i++)
		data[i] = (uint8_t)(i % 251 + seed);
	return (struct rota_tensor){ data, size_bytes, { ROTA_UINT8, 1, { (int64_t)size_bytes } } };
}

static void send(struct rota_key *key, struct rota_tensor tensor)
{
	assert_ok(rota_send(key, &tensor, NULL, &err));
}

static void pass(struct rota_key *key, struct rota_tensor tensor)
{
	if (is_sender())
		send(key, tensor);
	if (!is_receiver())
		return;

	const struct rota_tensor *received = receive(key);

	assert_same_tensor(received, tensor);
	rota_tensor_release(received);
}

static struct rota_tensor *new_tensor(struct rota_rank *rank, size_t size_bytes)
{
	const struct rota_spec spec = { ROTA_UINT8, 1, { (int64_t)size_bytes } };
	struct rota_tensor *tensor = NULL;

	assert_ok(rota_tensor_new(rank, &spec, &tensor, &err));
	return tensor;
}

START_TEST(every_size_rank_and_type_arrives_intact)
{
	struct rota_rank *rank = become_ranks(_i + 1);
	struct rota_key *key = open_key(rank, "x");
	char strings[] = "\2\0\0\0hi\0\0\0\0";

	for (size_t size_bytes = 0; size_bytes < 4 * MIB;
	     size_bytes += 1 + size_bytes / 300 * 290) {
		struct rota_tensor tensor = pattern(size_bytes, 1);

		for (; tensor.spec.rank <= ROTA_MAX_RANK; tensor.spec.rank++) {
			if (tensor.spec.rank > 1)
				tensor.spec.dims[tensor.spec.rank - 1] = 1;
			pass(key, tensor);
		}
	}
	pass(key, (struct rota_tensor){ strings, sizeof(strings) - 1, { ROTA_BYTES, 1, { 2 } } });
	pass(key, (struct rota_tensor){ NULL, 0, { ROTA_FLOAT64, 2, { 3, 0 } } });
	leave_together(rank);
}
END_TEST

START_TEST(a_malformed_tensor_is_refused_and_sends_nothing)
{
	static char data[8] = "\11";
	static const struct rota_tensor mistakes[] = {
		{ data, 8, { 0 } },
		{ data, 8, { .dtype = ROTA_INT32 } },
		{ NULL, 4, { .dtype = ROTA_INT32 } },
		{ data, 8, { ROTA_INT8, 1, { -8 } } },
		{ data, 8, { ROTA_INT8, ROTA_MAX_RANK + 1, { 8 } } },
		{ data, 0, { ROTA_INT8, 2, { INT64_C(1) << 32, INT64_C(1) << 32 } } },
		{ data, 8, { .dtype = ROTA_BYTES } },
	};
	struct rota_rank *rank = become_ranks(_i + 1);
	struct rota_key *key = open_key(rank, "x");
	struct rota_tensor *tensor;

	for (size_t i = 0; i < ROTA_COUNT(mistakes); i++)
		assert_fails(rota_send(key, &mistakes[i], NULL, &err), ROTA_INVALID_ARGUMENT,
			     "key");
	assert_fails(rota_send(key, NULL, NULL, &err), ROTA_INVALID_ARGUMENT, "only a dead send");
	assert_fails(rota_tensor_new(rank, &mistakes[3].spec, &tensor, &err), ROTA_INVALID_ARGUMENT,
		     "-8");
	assert_fails(rota_tensor_new(rank, &mistakes[6].spec, &tensor, &err), ROTA_INVALID_ARGUMENT,
		     "bytes have no fixed size");
	pass(key, pattern(3, 0));
	leave_together(rank);
}
END_TEST

/* Writing to it afterwards breaks the rules, which is how to see that there is one copy. */
START_TEST(a_new_tensor_is_handed_over_without_a_copy)
{
	struct rota_rank *rank = become_ranks(_i + 1);
	struct rota_key *key = open_key(rank, "x");
	const struct rota_tensor *received = NULL;
	uint8_t *data = NULL;

	if (is_sender()) {
		struct rota_tensor *tensor = new_tensor(rank, MIB);

		data = memset(tensor->data, 1, MIB);
		assert_ok(rota_hand_over(key, tensor, NULL, &err));
	}
	if (is_receiver())
		received = receive(key);
	meet();
	if (data)
		data[MIB - 1] = 2;
	meet();
	require(!received || ((uint8_t *)received->data)[MIB - 1] == 2);
	rota_tensor_release(received);
	leave_together(rank);
}
END_TEST

START_TEST(a_received_tensor_can_be_handed_on_round_a_ring)
{
	struct rota_rank *rank = become_ranks(3);
	const unsigned index = rota_rank_index(rank);
	struct rota_key *in = open_key_between(rank, (index + 2) % 3, index, "x");
	struct rota_key *out = open_key_between(rank, index, (index + 1) % 3, "x");
	const size_t size_bytes = _i ? MIB : 100;

	send(out, pattern(size_bytes, index));
	for (unsigned i = 0; i < 29; i++)
		assert_ok(rota_hand_over(out, receive(in), NULL, &err));

	const struct rota_tensor *back = receive(in);

	assert_same_tensor(back, pattern(size_bytes, index));
	require(rank->endpoint->store.arena.heap.filled_bytes <= 8 * MIB);
	assert_fails(rota_hand_over(in, back, NULL, &err), ROTA_INVALID_ARGUMENT, "its source is");
	rota_tensor_release(back);
	leave_together(rank);
}
END_TEST

/* A block that has just been read may be filled and sent back, while others are still held. */
START_TEST(tensors_that_go_to_and_fro_never_share_a_block)
{
	static const size_t sizes[] = { 200, 300, 512, 4000, 4096, 4097 };
	struct rota_rank *rank = become_ranks(2);
	const unsigned index = rota_rank_index(rank);
	struct rota_key *in = open_key_between(rank, !index, index, "x");
	struct rota_key *out = open_key_between(rank, index, !index, "x");
	const struct rota_tensor *held[3] = { 0 };
	unsigned seeds[3];
	uint64_t shared_seed = 5, own_seed = index;

	for (unsigned i = 0; i < 3000; i++) {
		const size_t size_bytes = sizes[(i / 50 + random_below(&shared_seed, 2)) % 6];
		const unsigned at = random_below(&own_seed, 3);
		struct rota_tensor tensor = pattern(size_bytes, i), *filled;

		if (random_below(&shared_seed, 2) != index) {
			if (held[at])
				assert_same_tensor(held[at],
						   pattern(held[at]->size_bytes, seeds[at]));
			rota_tensor_release(held[at]);
			held[at] = receive(in);
			seeds[at] = i;
			assert_same_tensor(held[at], pattern(size_bytes, i));
		} else if (at) {
			assert_ok(rota_tensor_for(out, &tensor.spec, &filled, &err));
			memcpy(filled->data, tensor.data, size_bytes);
			assert_ok(rota_hand_over(out, filled, NULL, &err));
		} else {
			send(out, tensor);
		}
	}
	rota_rank_leave(rank);
	for (unsigned at = 0; at < 3; at++)
		rota_tensor_release(held[at]);
}
END_TEST

START_TEST(tensors_outlive_both_ranks)
{
	const unsigned descriptors = count_entries("/proc/self/fd");
	struct rota_rank *rank = become_ranks(_i + 1);
	struct rota_key *key = open_key(rank, "x");
	const struct rota_tensor *held[2] = { 0 };
	const size_t sizes[2] = { 8, MIB };

	for (unsigned i = 0; i < 2; i++) {
		if (is_sender())
			send(key, pattern(sizes[i], i));
		if (is_receiver())
			held[i] = receive(key);
	}
	rota_rank_leave(rank);
	meet();
	for (unsigned i = 0; is_receiver() && i < 2; i++) {
		assert_same_tensor(held[i], pattern(sizes[i], i));
		rota_tensor_release(held[i]);
	}
	require(count_entries("/proc/self/fd") == descriptors);
}
END_TEST

/* The burst leaves the receiver so many spare values that it never runs short of them. */
START_TEST(a_receiver_that_never_waits_still_gives_blocks_back)
{
	struct rota_rank *rank = become_ranks(2);
	struct rota_key *key = open_key(rank, "x"), *burst = open_key(rank, "burst");

	for (int i = 0; is_sender() && i < 1000; i++)
		send_number(burst, i);
	pass(key, pattern(1, 0));
	for (int i = 0; is_receiver() && i < 1000; i++)
		receive_number(burst);
	for (unsigned i = 0; i < 40; i++) {
		if (is_sender())
			send(key, pattern(MIB, 0));
		meet();
		if (is_receiver())
			rota_tensor_release(receive(key));
	}
	require(rank->endpoint->store.arena.heap.filled_bytes <= 8 * MIB);
	leave_together(rank);
}
END_TEST

START_TEST(unread_messages_have_a_limit_and_none_is_lost)
{
	struct rota_rank *rank = become_ranks(2);
	struct rota_key *key = open_key(rank, "x");
	int64_t sent = 0;

	while (is_sender() && !rota_send(key, &SCALAR(ROTA_INT64, int64_t, sent), NULL, &err))
		sent++;
	require(!is_sender() || (err.code == ROTA_RESOURCE_EXHAUSTED &&
				 strstr(err.message, "rank 1 has yet to take in 262144 messages")));
	require(!is_sender() || llabs(sent - ROTA_MAX_UNREAD_MESSAGES) < 2000);
	meet();
	for (int64_t i = 0; is_receiver() && i < ROTA_MAX_UNREAD_MESSAGES / 2; i++)
		require(receive_number(key) == i);
	meet();
	if (is_sender())
		send_number(key, -sent);
	for (int64_t i = ROTA_MAX_UNREAD_MESSAGES / 2, number = 0; is_receiver() && number >= 0;
	     i++)
		require(llabs(number = receive_number(key)) == i);
	leave_together(rank);
}
END_TEST

/* The accounts are given a head start, so that the test needs no 8 GiB. */
START_TEST(unreleased_bytes_have_a_limit)
{
	struct rota_rank *rank = become_ranks(2);
	struct rota_key *key = open_key(rank, "x");
	const struct rota_tensor tensor = pattern(MIB, 0);

	if (is_sender()) {
		key->outward->loans.size_bytes += ((size_t)ROTA_MAX_UNRELEASED_GIB << 30) - MIB;
		send(key, tensor);
		assert_fails(rota_send(key, &tensor, NULL, &err), ROTA_RESOURCE_EXHAUSTED,
			     "would pass the limit of 8 GiB");
		send_number(key, 1);
	}
	meet();
	if (is_receiver()) {
		rota_tensor_release(receive(key));
		receive_number(key);
		assert_empty(key); /* a wait passes on what has been released */
	}
	meet();
	pass(key, tensor);
	leave_together(rank);
}
END_TEST

START_TEST(a_send_with_no_memory_fails_and_the_next_works)
{
	struct rota_rank *rank = become_ranks(_i + 1);
	struct rota_key *key = open_key(rank, "x");
	const struct rota_tensor tensor = pattern(4 * MIB, 0);
	const rlim_t limit = ROTA_ARENA_START + 2 * MIB;

	require(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ limit, limit }) == 0);
	if (is_sender())
		assert_fails(rota_send(key, &tensor, NULL, &err), ROTA_RESOURCE_EXHAUSTED,
			     "cannot reserve 4194304 bytes of shared memory");
	pass(key, pattern(MIB, 1));
	leave_together(rank);
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;
	Suite *suite = suite_with_case("tensors between ranks", &tests);

	tcase_add_loop_test(tests, every_size_rank_and_type_arrives_intact, 0, 2);
	tcase_add_loop_test(tests, a_malformed_tensor_is_refused_and_sends_nothing, 0, 2);
	tcase_add_loop_test(tests, a_new_tensor_is_handed_over_without_a_copy, 0, 2);
	tcase_add_loop_test(tests, a_received_tensor_can_be_handed_on_round_a_ring, 0, 2);
	tcase_add_test(tests, tensors_that_go_to_and_fro_never_share_a_block);
	tcase_add_loop_test(tests, tensors_outlive_both_ranks, 0, 2);
	tcase_add_test(tests, a_receiver_that_never_waits_still_gives_blocks_back);
	tcase_add_test(tests, unread_messages_have_a_limit_and_none_is_lost);
	tcase_add_test(tests, unreleased_bytes_have_a_limit);
	tcase_add_loop_test(tests, a_send_with_no_memory_fails_and_the_next_works, 0, 2);
	return suite;
}
