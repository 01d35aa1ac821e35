/* The results of every collective, by every method. */
#include <stdlib.h>

#include "base/float16.h"
#include "tests/rank/trial.h"

/* Nine is the fewest that go through leaders; of 13, the last team has one member. */
static const unsigned rank_counts[] = { 1, 2, 3, 8, 9, 13 };
static struct rota_error err;

START_TEST(every_type_and_reduction)
{
	struct rota_rank *rank = become_ranks(rank_counts[_i]);
	struct trial trial = { .group = rota_rank_group(rank) };
	struct rota_collective *call = &trial.call;

	for (call->dtype = ROTA_INT8; call->dtype <= ROTA_FLOAT64; call->dtype++) {
		for (call->reduction = ROTA_SUM; call->reduction <= ROTA_MEAN; call->reduction++) {
			for (size_t size_bytes = 40; size_bytes < 10000; size_bytes *= 13) {
				call->kind = trial.seed++ % (ROTA_REDUCE_SCATTER + 1);
				call->count = size_bytes / rota_dtype_bytes(call->dtype);
				run_trial(trial);
			}
			trial.seed++;
		}
	}
	finish_ranks(rank);
}
END_TEST

START_TEST(every_kind_and_layout_around_every_threshold)
{
	const size_t size = rank_counts[_i], piece = 32 << 10;
	const size_t thresholds[] = {
		1,
		256,
		4096 / ROTA_GREATER(size - 1, 1),
		piece / size / size,
		piece / size,
		piece,
		2 * piece,
		3 * piece * ROTA_LESSER(size, 3),
	};
	struct rota_rank *rank = become_ranks(rank_counts[_i]);
	struct trial trial = { rota_rank_group(rank), .call.dtype = ROTA_UINT8 };
	struct rota_collective *call = &trial.call;

	for (call->kind = 0; call->kind <= ROTA_BARRIER; call->kind++) {
		for (size_t i = 0; i < 3 * ROTA_COUNT(thresholds); i++, trial.seed++) {
			call->count = thresholds[i / 3] + i % 3 - 1;
			call->root = trial.seed % size;
			trial.layout = (i + i / 3) % LAYOUT_END;
			run_trial(trial);
		}
	}
	finish_ranks(rank);
}
END_TEST

START_TEST(random_collectives_and_keyed_messages_on_tiny_rings)
{
	uint64_t seed = (uint64_t)_i;

	setenv("ROTA_RING_SLOTS", "2", 1);

	struct rota_rank *rank = become_ranks(rank_counts[_i]);
	struct rota_key *key = open_key(rank, "x");

	for (int i = 0; i < 300; i++) {
		if (is_sender())
			send_number(key, i);
		run_trial(random_trial(rota_rank_group(rank), &seed, 300000));
		require(!is_receiver() || receive_number(key) == i);
	}
	finish_ranks(rank);
}
END_TEST

START_TEST(sixty_four_ranks)
{
	struct rota_rank *rank = become_ranks(64);
	uint64_t seed = 64;

	for (int i = 0; i < 24; i++)
		run_trial(random_trial(rota_rank_group(rank), &seed, 20000));
	check_a_sum(rota_rank_group(rank), 300000);
	finish_ranks(rank);
}
END_TEST

START_TEST(the_short_forms_on_numbers_worked_by_hand)
{
	struct rota_rank *rank = become_ranks(3);
	struct rota_group *all = rota_rank_group(rank);
	const unsigned index = rota_group_index(all);
	int8_t small[] = { (int8_t)(100 + index), (int8_t)(index ? -128 : 1) };
	/* In float16, 2048 + 1 is 2048. */
	uint16_t half = rota_float16_from_float(index ? 1 : 2048);
	bool mine = index == 1, each[3];

	assert_ok(rota_all_reduce(all, small, small, 2, ROTA_INT8, ROTA_MEAN, &err));
	require(small[0] == 101 && small[1] == -85);
	assert_ok(rota_all_reduce(all, &half, &half, 1, ROTA_FLOAT16, ROTA_SUM, &err));
	require(rota_float16_to_float(half) == 2050);
	assert_ok(rota_all_gather(all, &mine, each, 1, ROTA_BOOL, &err));
	require(!each[0] && each[1] && !each[2]);
	assert_ok(rota_broadcast(all, &mine, 1, ROTA_BOOL, 1, &err));
	require(mine);
	assert_ok(rota_all_reduce(all, NULL, NULL, 0, ROTA_INT8, ROTA_SUM, &err));
	finish_ranks(rank);
}
END_TEST

START_TEST(nobody_passes_a_barrier_until_all_have_reached_it)
{
	const unsigned size = rank_counts[_i];
	_Atomic unsigned *arrivals = shared_memory(sizeof(*arrivals));
	struct rota_rank *rank = become_ranks(size);

	for (unsigned round = 1; round <= 200; round++) {
		++*arrivals;
		assert_ok(rota_barrier(rota_rank_group(rank), &err));
		require(*arrivals >= round * size && *arrivals < (round + 1) * size);
	}
	finish_ranks(rank);
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;
	Suite *suite = suite_with_case("collectives", &tests);
	const int counts = ROTA_COUNT(rank_counts);

	tcase_add_loop_test(tests, every_type_and_reduction, 0, counts);
	tcase_add_loop_test(tests, every_kind_and_layout_around_every_threshold, 0, counts);
	tcase_add_loop_test(tests, random_collectives_and_keyed_messages_on_tiny_rings, 0, counts);
	tcase_add_test(tests, sixty_four_ranks);
	tcase_add_test(tests, the_short_forms_on_numbers_worked_by_hand);
	tcase_add_loop_test(tests, nobody_passes_a_barrier_until_all_have_reached_it, 1, counts);
	return suite;
}
