/* All-reduce among ranks. */
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/float16.h"
#include "base/spec.h"
#include "rank/rank.h"
#include "tests/support/random.h"
#include "tests/support/ranks.h"

/* Where all_reduce.c changes its method. */
enum {
	DIRECT_BYTES = 4 << 10,
	PIECE_BYTES = 32 << 10,
	MOST_BYTES = 2 << 20,
};

static const unsigned rank_counts[] = { 1, 2, 3, 5, 8 };
static const size_t one_of_each_method[] = { 3, 100, 100000 }; /* counts of four bytes */
static struct rota_rank *rank;
static struct rota_error err;
static alignas(64) char in[MOST_BYTES], out[MOST_BYTES], expected[MOST_BYTES];

#define STORE(type, value) memcpy(to, &(type){ value }, sizeof(type))

static void store(void *to, enum rota_dtype dtype, int64_t number)
{
	if (dtype == ROTA_FLOAT16)
		STORE(uint16_t, rota_float16_from_float((float)number));
	else if (dtype == ROTA_BFLOAT16)
		STORE(uint16_t, rota_bfloat16_from_float((float)number));
	else if (dtype == ROTA_FLOAT32)
		STORE(float, (float)number);
	else if (dtype == ROTA_FLOAT64)
		STORE(double, (double)number);
	else
		memcpy(to, &number, rota_dtype_bytes(dtype)); /* little-endian, and it wraps */
}

/* 1 to 4, so that the sums and products of eight ranks are exact in float32. */
static int64_t operand(unsigned index, size_t at)
{
	uint64_t seed = at * 8 + index;

	random_below(&seed, 1);
	return 1 + random_below(&seed, 4);
}

static int64_t fold(enum rota_reduction reduction, size_t at)
{
	int64_t result = operand(0, at);

	for (unsigned i = 1; i < rota_rank_count(rank); i++) {
		const int64_t next = operand(i, at);

		result = (int64_t[]){ [ROTA_SUM] = result + next,
				      [ROTA_PRODUCT] = result * next,
				      [ROTA_MIN] = ROTA_LESSER(result, next),
				      [ROTA_MAX] = ROTA_GREATER(result, next) }[reduction];
	}
	return result;
}

/* @from and @to may be the same, and need no alignment. Its values repeat after a prime count. */
static void check(char *from, char *to, size_t count, enum rota_dtype dtype,
		  enum rota_reduction reduction)
{
	const size_t step = rota_dtype_bytes(dtype), size_bytes = count * step, period = 509 * step;

	require(size_bytes + 8 < MOST_BYTES);
	memset(to, 'x', size_bytes + 1);
	for (size_t at = 0; at < ROTA_LESSER(size_bytes, period); at += step) {
		store(from + at, dtype, operand(rota_rank_index(rank), at));
		store(expected + at, dtype, fold(reduction, at));
	}
	for (size_t at = period; at < size_bytes; at += period) {
		memcpy(from + at, from, ROTA_LESSER(period, size_bytes - at));
		memcpy(expected + at, expected, ROTA_LESSER(period, size_bytes - at));
	}
	assert_ok(rota_all_reduce(rank, from, to, count, dtype, reduction, &err));
	if (memcmp(to, expected, size_bytes) != 0 || to[size_bytes] != 'x')
		ck_abort_msg("wrong %s of %zu of %s", rota_reduction_names[reduction], count,
			     rota_dtype_name(dtype));
}

static void check_a_sum(size_t count)
{
	check(in, out, count, ROTA_INT32, ROTA_SUM);
}

/* Rings may keep a chunk each, but no piece may be left. */
static void finish(void)
{
	rota_endpoint_settle(rank->endpoint);
	meet();
	rota_endpoint_settle(rank->endpoint);
	require(rank->endpoint->seat->usage.lent_bytes == 0);
	require(rank->endpoint->seat->usage.held_bytes % (64 << 10) == 0);
	leave_together(rank);
}

START_TEST(every_type_and_reduction_by_every_method)
{
	rank = become_ranks(rank_counts[_i]);
	for (enum rota_dtype dtype = ROTA_INT8; dtype <= ROTA_FLOAT64; dtype++)
		for (enum rota_reduction reduction = ROTA_SUM; reduction <= ROTA_MAX; reduction++)
			for (size_t size_bytes = 40; size_bytes < 10000; size_bytes *= 13)
				check(in, out, size_bytes / rota_dtype_bytes(dtype), dtype,
				      reduction);
	finish();
}
END_TEST

START_TEST(counts_around_every_threshold_unaligned_and_in_place)
{
	const size_t size = rank_counts[_i], round_bytes = size * PIECE_BYTES;
	const size_t thresholds[] = { 4,
				      ROTA_INLINE_BYTES,
				      DIRECT_BYTES / ROTA_GREATER(size - 1, 1),
				      size * 64 * 70,
				      round_bytes,
				      2 * round_bytes,
				      3 * round_bytes,
				      7 * round_bytes };

	rank = become_ranks(rank_counts[_i]);
	for (size_t i = 0; i < ROTA_COUNT(thresholds); i++) {
		for (size_t more = 0; more < 3; more++) {
			check(in + 3, in + 3, thresholds[i] + more - 1, ROTA_UINT8, ROTA_SUM);
			check(in + rota_rank_index(rank), out + 1, thresholds[i] / 4 + more - 1,
			      ROTA_FLOAT32, ROTA_PRODUCT);
		}
	}
	assert_ok(rota_all_reduce(rank, NULL, NULL, 0, ROTA_INT8, ROTA_SUM, &err));
	finish();
}
END_TEST

START_TEST(every_rank_gets_the_bits_of_a_sum_in_order)
{
	float *mine = (float *)(void *)in, *sums = (float *)(void *)expected;
	uint64_t seed = 4;

	rank = become_ranks(5);
	for (size_t i = 0; i < one_of_each_method[_i]; i++) {
		for (unsigned index = 0; index < 5; index++) {
			float value = (float)(1U << random_below(&seed, 30)) /
				      ((float)random_below(&seed, 1000) - 499.5F);

			sums[i] = index ? sums[i] + value : value;
			if (index == rota_rank_index(rank))
				mine[i] = value;
		}
	}
	assert_ok(rota_all_reduce(rank, in, out, one_of_each_method[_i], ROTA_FLOAT32, ROTA_SUM,
				  &err));
	require(memcmp(out, expected, one_of_each_method[_i] * sizeof(float)) == 0);
	finish();
}
END_TEST

START_TEST(keyed_messages_and_collectives_interleave_on_tiny_rings)
{
	setenv("ROTA_RING_SLOTS", "2", 1);
	rank = become_ranks(3);

	struct rota_key *key = open_key(rank, "x");

	for (int i = 0; i < 300; i++) {
		if (is_sender())
			send_number(key, i);
		check_a_sum(one_of_each_method[i % 3]);
		require(!is_receiver() || receive_number(key) == i);
	}
	finish();
}
END_TEST

/* The last rank calls with these; the others sum int32[count]. */
static const struct {
	size_t count, its_count;
	enum rota_dtype dtype;
	enum rota_reduction reduction;
	const char *phrases[2];
} disagreements[] = {
	{ 3, 4, ROTA_INT32, ROTA_SUM, { "the sum of int32[3]", "the sum of int32[4]" } },
	{ 3, 0, ROTA_INT32, ROTA_SUM, { "the sum of int32[3]", "the sum of int32[0]" } },
	{ 100, 100, ROTA_UINT32, ROTA_SUM, { "the sum of int32[100]", "the sum of uint32[100]" } },
	{ 99999, 99999, ROTA_INT32, ROTA_MAX, { "sum of int32[99999]", "max of int32[99999]" } },
	{ 3, 99999, ROTA_INT32, ROTA_SUM, { "int32[3]", "int32[99999]" } },
	{ 99999, 100, ROTA_INT32, ROTA_SUM, { "int32[100]", "int32[99999]" } },
	{ 99999, 3, ROTA_BOOL, ROTA_SUM, { "on rank 2: ", "bool[3] is no type of number" } },
	{ 3, 3, 77, ROTA_SUM, { "on rank 2: ", "no type of number" } },
	{ 3, 3, ROTA_INT32, 16, { "on rank 2: ", "16 is no reduction" } },
	{ 3, SIZE_MAX, ROTA_INT32, ROTA_SUM, { "on rank 2: ", "int32[" } },
};

START_TEST(a_disagreement_shows_both_sides_and_the_next_call_works)
{
	rank = become_ranks(3);
	for (size_t i = 0; i < ROTA_COUNT(disagreements); i++) {
		int rc = is_receiver() ? rota_all_reduce(rank, in, out, disagreements[i].its_count,
							 disagreements[i].dtype,
							 disagreements[i].reduction, &err)
				       : rota_all_reduce(rank, in, out, disagreements[i].count,
							 ROTA_INT32, ROTA_SUM, &err);

		assert_fails(rc, ROTA_INVALID_ARGUMENT, disagreements[i].phrases[0]);
		assert_fails(rc, ROTA_INVALID_ARGUMENT, disagreements[i].phrases[1]);
		check_a_sum(one_of_each_method[i % 3]);
	}
	assert_fails(
		rota_all_reduce(rank, in, is_sender() ? NULL : out, 1, ROTA_INT8, ROTA_SUM, &err),
		ROTA_INVALID_ARGUMENT, "on rank 0: a buffer is NULL");
	finish();
}
END_TEST

START_TEST(a_rank_without_memory_leaves_nobody_waiting_then_or_later)
{
	rank = become_ranks(3);
	if (is_sender())
		require(!setrlimit(RLIMIT_FSIZE,
				   &(struct rlimit){ ROTA_ARENA_START, ROTA_ARENA_START }));
	for (size_t count = 100000; count; count /= 100)
		assert_fails(rota_all_reduce(rank, in, out, count, ROTA_INT32, ROTA_SUM, &err),
			     ROTA_RESOURCE_EXHAUSTED, "bytes of shared memory");
	leave_together(rank);
}
END_TEST

START_TEST(a_rank_may_leave_as_soon_as_it_has_its_result)
{
	rank = become_ranks(5);
	check_a_sum(one_of_each_method[_i]);
	if (!is_sender())
		assert_fails(rota_all_reduce(rank, in, out, 1, ROTA_INT8, ROTA_SUM, &err),
			     ROTA_UNAVAILABLE, "has left the job");
	rota_rank_leave(rank);
}
END_TEST

static void die_on_signal(int signal)
{
	(void)signal;
	die();
}

/* The victim dies where it first touches a page of its input, or of its output, in turn. */
START_TEST(when_a_rank_dies_midway_the_others_get_the_whole_sum_or_an_error)
{
	const size_t count = 4 * 3 * PIECE_BYTES / sizeof(int32_t); /* four rounds */
	const size_t size_bytes = count * sizeof(int32_t);
	int32_t *mine = shared_memory(3 * 2 * size_bytes);

	rank = become_ranks(3);
	mine += 2 * count * rota_rank_index(rank);
	for (size_t i = 0; i < count; i++)
		mine[i] = (int32_t)(i << rota_rank_index(rank));
	meet();
	if (rota_rank_index(rank) == (unsigned)_i % 3) {
		signal(SIGSEGV, die_on_signal);
		mprotect((char *)mine + (size_t)_i * 2 * PIECE_BYTES, PIECE_BYTES, PROT_NONE);
	}

	int rc = rota_all_reduce(rank, mine, mine + count, count, ROTA_INT32, ROTA_SUM, &err);

	require(rota_rank_index(rank) != (unsigned)_i % 3);
	for (size_t i = 0; !rc && i < count; i++)
		require(mine[count + i] == (int32_t)(7 * i));
	if (!rc)
		rc = rota_all_reduce(rank, in, out, 1, ROTA_INT8, ROTA_SUM, &err);
	assert_fails(rc, ROTA_UNAVAILABLE, "has died");
	leave_together(rank);
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;
	Suite *suite = suite_with_case("all-reduce", &tests);

	tcase_add_loop_test(tests, every_type_and_reduction_by_every_method, 0,
			    ROTA_COUNT(rank_counts));
	tcase_add_loop_test(tests, counts_around_every_threshold_unaligned_and_in_place, 0,
			    ROTA_COUNT(rank_counts));
	tcase_add_loop_test(tests, every_rank_gets_the_bits_of_a_sum_in_order, 0,
			    ROTA_COUNT(one_of_each_method));
	tcase_add_test(tests, keyed_messages_and_collectives_interleave_on_tiny_rings);
	tcase_add_test(tests, a_disagreement_shows_both_sides_and_the_next_call_works);
	tcase_add_test(tests, a_rank_without_memory_leaves_nobody_waiting_then_or_later);
	tcase_add_loop_test(tests, a_rank_may_leave_as_soon_as_it_has_its_result, 0,
			    ROTA_COUNT(one_of_each_method));
	tcase_add_loop_test(tests, when_a_rank_dies_midway_the_others_get_the_whole_sum_or_an_error,
			    0, 12);
	return suite;
}
