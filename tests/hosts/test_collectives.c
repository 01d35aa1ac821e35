/* Collectives of ranks that are spread over hosts. */
#include <stdlib.h>

#include "base/float16.h"
#include "rank/rank.h"
#include "tests/rank/trial.h"
#include "tests/support/hosts.h"
#include "transport/span.h"

static struct rota_error err;

/* Of six ranks, where 0 and 1 share a host, as do 2 and 3, and 4 and 5. */
static const struct layout_of_group {
	unsigned size;
	unsigned members[6];
} groups[] = {
	{ 6, { 0, 1, 2, 3, 4, 5 } }, { 5, { 5, 0, 2, 4, 1 } }, { 3, { 2, 0, 3 } },
	{ 3, { 4, 1, 2 } },	     { 2, { 3, 5 } },
};

/* NULL unless this rank is a member. */
static struct rota_group *join_group(struct rota_rank *rank, const struct layout_of_group *layout)
{
	struct rota_group *group = NULL;

	for (unsigned i = 0; i < layout->size; i++)
		if (layout->members[i] == rota_rank_index(rank))
			assert_ok(
				rota_group_new(rank, layout->members, layout->size, &group, &err));
	return group;
}

/* Each kind at sizes that go with the opening, in one round, and in several. */
START_TEST(every_kind_in_groups_of_any_layout)
{
	static const size_t sizes[] = { 0, 24, 600, 5000, 70000, 530000 };
	struct rota_rank *rank = become_ranks_on_hosts(6, 3);

	for (size_t layout = 0; layout < ROTA_COUNT(groups); layout++) {
		struct rota_group *group = join_group(rank, &groups[layout]);
		uint64_t seed = layout;

		for (size_t i = 0; group && i < ROTA_BARRIER * ROTA_COUNT(sizes); i++) {
			struct trial trial = random_trial(group, &seed, 1);
			struct rota_collective *call = &trial.call;

			call->kind = i % ROTA_BARRIER;
			call->count = sizes[i / ROTA_BARRIER] / rota_dtype_bytes(call->dtype);
			run_trial(trial);
		}
		if (group)
			check_a_sum(group, 200000 * groups[layout].size);
	}
	leave_together(rank);
}
END_TEST

static uint16_t reduce_halves(struct rota_group *group, float own, size_t count,
			      enum rota_reduction reduction)
{
	static uint16_t halves[100000];

	for (size_t i = 0; i < count; i++)
		halves[i] = rota_float16_from_float(own);
	assert_ok(rota_all_reduce(group, halves, halves, count, ROTA_FLOAT16, reduction, &err));
	require(!memcmp(halves, halves + 1, (count - 1) * sizeof(*halves)));
	return halves[0];
}

START_TEST(subtotals_are_neither_rounded_nor_wrapped)
{
	struct rota_rank *rank = become_ranks_on_hosts(4, 2);
	struct rota_group *all = rota_rank_group(rank);
	const unsigned index = rota_rank_index(rank);
	int8_t small = (int8_t)(124 + index);
	/* In the ranks' order the sum would be 1. */
	float sum = (float[]){ 1e8F, 1, -1e8F, 1 }[index];

	for (size_t count = 1; count <= 100000; count *= 100000) {
		/* In float16, 2048 + 1 is 2048, and 60000 + 60000 is infinite. */
		require(reduce_halves(all, (float[]){ 2048, 1, 1, 0 }[index], count, ROTA_SUM) ==
			rota_float16_from_float(2050));
		require(reduce_halves(all, index < 2 ? 60000 : 0, count, ROTA_MEAN) ==
			rota_float16_from_float(30000));
	}
	assert_ok(rota_all_reduce(all, &small, &small, 1, ROTA_INT8, ROTA_MEAN, &err));
	require(small == 125);
	assert_ok(rota_all_reduce(all, &sum, &sum, 1, ROTA_FLOAT32, ROTA_SUM, &err));
	require(sum == 0);
	leave_together(rank);
}
END_TEST

/* What all ranks have sent to other hosts since they joined. */
static int64_t count_crossed_bytes(struct rota_rank *rank, _Atomic int64_t *sent_bytes)
{
	int64_t own = 0, all = 0;

	rota_envoy_enter(rank->endpoint->envoy);
	for (size_t i = 0; i < rank->endpoint->links.count; i++)
		if (rank->endpoint->links.items[i]->span)
			own += (int64_t)rank->endpoint->links.items[i]->span->unasked_bytes;
	rota_envoy_leave(rank->endpoint->envoy);
	sent_bytes[rota_rank_index(rank)] = own;
	meet();
	for (unsigned i = 0; i < rota_rank_count(rank); i++)
		all += sent_bytes[i];
	meet();
	return all;
}

START_TEST(one_copy_crosses_between_two_hosts)
{
	static const int64_t blocks[] = { [ROTA_ALL_REDUCE] = 2,
					  [ROTA_REDUCE_SCATTER] = 6,
					  [ROTA_BROADCAST] = 1,
					  [ROTA_ALL_GATHER] = 6 };
	static const enum rota_collective_kind kinds[] = { ROTA_ALL_REDUCE, ROTA_BROADCAST,
							   ROTA_ALL_GATHER, ROTA_REDUCE_SCATTER };
	_Atomic int64_t *sent_bytes = shared_memory(6 * sizeof(*sent_bytes));
	struct rota_rank *rank = become_ranks_on_hosts(6, 2);
	struct trial trial = { rota_rank_group(rank), .call.dtype = ROTA_UINT8 };
	int64_t expected = 0;

	/* A small reduce-scatter's subtotals go whole. */
	for (size_t i = 1; i < 2 * ROTA_COUNT(kinds); i++) {
		trial.call.kind = kinds[(i - 1) / 2];
		trial.call.count = i % 2 ? 300000 : 100;
		run_trial(trial);
		expected += blocks[trial.call.kind] * (int64_t)trial.call.count;
		ck_assert_int_eq(count_crossed_bytes(rank, sent_bytes), expected);
	}
	leave_together(rank);
}
END_TEST

START_TEST(a_disagreement_reaches_every_rank_and_the_group_goes_on)
{
	static float data[100000];
	struct rota_rank *rank = become_ranks_on_hosts(4, 2);
	struct rota_group *all = rota_rank_group(rank);

	for (unsigned odd = 0; odd < 4; odd++) {
		const bool is_odd = rota_rank_index(rank) == odd;

		assert_fails(rota_all_reduce(all, data, data, is_odd ? 3 : ROTA_COUNT(data),
					     ROTA_FLOAT32, ROTA_SUM, &err),
			     ROTA_INVALID_ARGUMENT, "all-reduce (sum) of float32[3]");
		assert_fails(rota_broadcast(all, is_odd ? NULL : data, 3, ROTA_FLOAT32, 0, &err),
			     ROTA_INVALID_ARGUMENT, "a buffer is NULL");
		check_a_sum(all, one_of_each_method[odd % 3]);
	}
	assert_fails(rota_all_reduce(all, data, data, 3, ROTA_FLOAT32,
				     rota_rank_index(rank) < 2 ? ROTA_SUM : ROTA_MAX, &err),
		     ROTA_INVALID_ARGUMENT, "all-reduce (max)");
	leave_together(rank);
}
END_TEST

/* Rank 1 dies where it first touches its input in the second round. */
START_TEST(a_death_midway_reaches_every_rank_and_the_survivors_go_on)
{
	const size_t round_bytes = 4 * (128 << 10);
	char *data = shared_memory(4 * 4 * round_bytes);
	struct rota_rank *rank = become_ranks_on_hosts(4, 2);

	data += 4 * round_bytes * rota_rank_index(rank);
	/* So that no connection is still being made. */
	check_a_sum(rota_rank_group(rank), round_bytes / sizeof(float));
	meet();
	if (rota_rank_index(rank) == 1)
		die_on_touching(data + round_bytes, round_bytes);
	assert_fails(rota_all_reduce(rota_rank_group(rank), data, data, 4 * round_bytes, ROTA_INT8,
				     ROTA_SUM, &err),
		     ROTA_UNAVAILABLE, "rank 1 has died");
	check_a_sum(join_group(rank, &(struct layout_of_group){ 3, { 0, 2, 3 } }), 100000);
	leave_together(rank);
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;

	skip_without_ucx();

	Suite *suite = suite_with_case("collectives across hosts", &tests);

	tcase_add_test(tests, every_kind_in_groups_of_any_layout);
	tcase_add_test(tests, subtotals_are_neither_rounded_nor_wrapped);
	tcase_add_test(tests, one_copy_crosses_between_two_hosts);
	tcase_add_test(tests, a_disagreement_reaches_every_rank_and_the_group_goes_on);
	tcase_add_test(tests, a_death_midway_reaches_every_rank_and_the_survivors_go_on);
	return suite;
}
