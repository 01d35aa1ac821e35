/* Ranks that disagree, lack memory, stall, leave or die in a collective. */
#include <signal.h>
#include <sys/resource.h>

#include "rank/rank.h"
#include "tests/rank/trial.h"

enum {
	PIECE_BYTES = 32 << 10
};

static struct rota_error err;
static char in[1 << 20], out[1 << 20];
static const uint32_t all_to_first[ROTA_MAX_DEVICES], onward[ROTA_MAX_DEVICES] = { 1, 2, 0 };

#define SUM_OF(n) .count = (n), .dtype = ROTA_INT32

/* One rank makes the second call, and the others the first. */
static const struct {
	struct rota_collective calls[2];
	const char *phrases[2];
} disagreements[] = {
	{ { { SUM_OF(3) }, { SUM_OF(4) } }, { "has all-reduce (sum) of int32[3]", "int32[4]" } },
	{ { { SUM_OF(3) }, { SUM_OF(0) } }, { "int32[3]", "int32[0]" } },
	{ { { SUM_OF(3) }, { SUM_OF(99999) } }, { "int32[3]", "int32[99999]" } },
	{ { { SUM_OF(99999) }, { SUM_OF(100) } }, { "int32[100]", "int32[99999]" } },
	{ { { SUM_OF(100) }, { .count = 100, .dtype = ROTA_UINT32 } },
	  { " int32[100]", "uint32[100]" } },
	{ { { SUM_OF(99999) }, { SUM_OF(99999), .reduction = ROTA_MEAN } }, { "(sum)", "(mean)" } },
	{ { { SUM_OF(9999) }, { ROTA_ALL_GATHER, SUM_OF(9999) } }, { "all-reduce", "all-gather" } },
	{ { { .kind = ROTA_BARRIER }, { ROTA_BROADCAST, SUM_OF(99999) } },
	  { "barrier", "broadcast" } },
	{ { { ROTA_BROADCAST, SUM_OF(9), .root = 1 }, { ROTA_BROADCAST, SUM_OF(9), .root = 2 } },
	  { "with root 1", "with root 2" } },
	{ { { SUM_OF(3), .instance = 7 }, { SUM_OF(3), .instance = 8 } },
	  { "as instance 7", "as instance 8" } },
	{ { { SUM_OF(99999) }, { .count = 3, .dtype = ROTA_BOOL } },
	  { "all-reduce on rank", "bool is no type of number" } },
	{ { { SUM_OF(3) }, { .count = 3, .dtype = 77 } }, { "all-reduce on rank", "77" } },
	{ { { SUM_OF(3) }, { SUM_OF(3), .reduction = 16 } }, { "on rank", "16 is no reduction" } },
	{ { { SUM_OF(3) }, { .kind = 99 } }, { "a collective on rank", "99 is no kind" } },
	{ { { SUM_OF(3) }, { SUM_OF(SIZE_MAX) } }, { "on rank", "int32[" } },
	{ { { SUM_OF(3) }, { ROTA_REDUCE, SUM_OF(3), .root = 50 } },
	  { "on rank", "root 50 is not" } },
	{ { { SUM_OF(3) }, { ROTA_PERMUTE, SUM_OF(3) } }, { "on rank", "destinations are NULL" } },
	{ { { SUM_OF(3) }, { ROTA_PERMUTE, SUM_OF(3), .destinations = all_to_first } },
	  { "permute on rank", "destination 0 is given twice" } },
	{ { { SUM_OF(3) }, { SUM_OF(3), .out = in + 4 } }, { "on rank", "the buffers overlap" } },
};

/* Among ten, the odd one out is a leader, or a member of either kind of team. */
START_TEST(fault_12_a_disagreement_shows_both_sides_and_the_next_call_works)
{
	const unsigned size = _i ? 10 : 3;
	struct rota_rank *rank = become_ranks(size);
	struct rota_group *all = rota_rank_group(rank);

	for (size_t i = 0; i < 3 * ROTA_COUNT(disagreements); i++) {
		struct rota_collective call =
			disagreements[i / 3].calls[rota_rank_index(rank) == i * 7 % size];

		call.in = in;
		call.out = call.out ?: out;

		int rc = rota_collective_run(all, &call, &err);

		assert_fails(rc, ROTA_INVALID_ARGUMENT, disagreements[i / 3].phrases[0]);
		assert_fails(rc, ROTA_INVALID_ARGUMENT, disagreements[i / 3].phrases[1]);
		check_a_sum(all, one_of_each_method[i % 3]);
	}
	assert_fails(
		rota_all_reduce(all, in, is_sender() ? NULL : out, 1, ROTA_INT8, ROTA_SUM, &err),
		ROTA_INVALID_ARGUMENT, "on rank 0: a buffer is NULL");
	finish_ranks(rank);
}
END_TEST

START_TEST(ranks_that_permute_differently_disagree)
{
	struct rota_rank *rank = become_ranks(3);
	const struct rota_collective call = { ROTA_PERMUTE, in, out, SUM_OF(5),
					      .destinations = is_sender() ? (uint32_t[]){ 1, 0, 2 }
									  : onward };

	assert_fails(rota_collective_run(rota_rank_group(rank), &call, &err), ROTA_INVALID_ARGUMENT,
		     "permute of int32[5] with destinations of digest");
	finish_ranks(rank);
}
END_TEST

/* Each rank has a group with the next, and one with the last, and starts with the former. */
START_TEST(fault_12_ranks_that_wait_for_each_other_in_different_groups_all_hear_of_it)
{
	const unsigned size = (unsigned)_i;
	struct rota_rank *rank = become_ranks(size);
	const unsigned index = rota_rank_index(rank);
	struct rota_group *ahead, *behind;

	assert_ok(rota_group_new(rank, (unsigned[]){ index, (index + 1) % size }, 2, &ahead, &err));
	assert_ok(rota_group_new(rank, (unsigned[]){ (index + size - 1) % size, index }, 2, &behind,
				 &err));

	int rc = index ? rota_barrier(ahead, &err)
		       : rota_all_reduce(ahead, in, out, 4, ROTA_INT8, ROTA_MAX, &err);

	assert_fails(rc, ROTA_INVALID_ARGUMENT, "ranks make their collectives in different orders");
	assert_fails(rc, ROTA_INVALID_ARGUMENT,
		     "rank 0 is in all-reduce (max) of int8[4] in group 0,1, and waits for rank 1");
	assert_fails(rc, ROTA_INVALID_ARGUMENT, "rank 1 is in barrier in group 1,");
	leave_together(rank);
}
END_TEST

/* Probes go along the line 0, 1, 2, and end there. */
START_TEST(a_slow_rank_is_no_deadlock)
{
	struct rota_rank *rank = become_ranks(3);
	const unsigned index = rota_rank_index(rank);
	struct rota_group *pairs[2];

	if (index == 2)
		await(rota_link_peek(rank->endpoint->by_seat[1]) &&
		      rank->endpoint->board->seats[0].usage.sleeps > 2);
	for (unsigned first = 2; first--;) {
		if (index != first && index != first + 1)
			continue;
		assert_ok(rota_group_new(rank, (unsigned[]){ first, first + 1 }, 2, &pairs[first],
					 &err));
		check_a_sum(pairs[first], 3);
	}
	check_a_sum(rota_rank_group(rank), 3);
	finish_ranks(rank);
}
END_TEST

START_TEST(a_timeout_names_the_missing_rank_to_all_and_other_groups_go_on)
{
	struct rota_rank *rank = become_ranks(3);
	struct rota_group *all = rota_rank_group(rank), *again;
	const char *cause =
		"timed out after 0.02 s: rank 0 is in barrier in group 0,1,2, and waits "
		"for rank 2";

	if (is_sender()) {
		rota_group_set_timeout(all, 20 * ROTA_MS);
		await(rota_link_peek(rank->endpoint->by_seat[1]));
	}
	if (!is_receiver())
		assert_fails(rota_barrier(all, &err), ROTA_DEADLINE_EXCEEDED, cause);
	meet();
	/* The latecomer finds that the others were there. */
	if (is_receiver() && rota_barrier(all, &err))
		assert_fails(err.code, ROTA_DEADLINE_EXCEEDED, cause);
	assert_fails(rota_barrier(all, &err), ROTA_DEADLINE_EXCEEDED, cause);
	assert_ok(rota_group_new(rank, (unsigned[]){ 0, 1, 2 }, 3, &again, &err));
	check_a_sum(again, one_of_each_method[2]);
	finish_ranks(rank);
}
END_TEST

static void await_sleep(const struct rota_rank *rank)
{
	await(rota_doorbell_armed(&rank->endpoint->seat->bell));
}

/* The progress thread went to sleep before there was a timeout to keep. */
START_TEST(a_timeout_holds_while_another_thread_sleeps)
{
	struct rota_rank *rank = become_ranks(2);
	struct rota_group *all = rota_rank_group(rank);
	struct outcome never = { 0 };
	struct rota_work *work;

	if (is_receiver()) {
		rota_group_set_timeout(all, 20 * ROTA_MS);
		receive_into(open_key(rank, "x"), NULL, &never);
		await_sleep(rank);
		if (_i) {
			assert_ok(rota_collective_start(
				all, &(struct rota_collective){ .kind = ROTA_BARRIER }, &work,
				&err));
			await(rota_work_poll(work));
		}
		assert_fails(rota_barrier(all, &err), ROTA_DEADLINE_EXCEEDED, "waits for rank 0");
	}
	leave_together(rank);
}
END_TEST

START_TEST(a_deadlock_is_found_while_the_progress_threads_sleep)
{
	struct rota_rank *rank = become_ranks(2);
	struct rota_group *groups[2] = { rota_rank_group(rank) };
	struct rota_work *work;

	assert_ok(rota_group_new(rank, (unsigned[]){ 0, 1 }, 2, &groups[1], &err));
	assert_ok(rota_collective_start(groups[is_sender()],
					&(struct rota_collective){ .kind = ROTA_BARRIER }, &work,
					&err));
	meet();
	require(!rota_work_poll(work));
	await_sleep(rank);
	meet();
	assert_fails(rota_work_wait(work, 0, &err), ROTA_INVALID_ARGUMENT, "in different orders");
	leave_together(rank);
}
END_TEST

START_TEST(a_rank_without_memory_leaves_nobody_waiting_then_or_later)
{
	struct rota_rank *rank = become_ranks(_i ? 10 : 3);

	if (is_sender())
		require(!setrlimit(RLIMIT_FSIZE,
				   &(struct rlimit){ ROTA_ARENA_START, ROTA_ARENA_START }));
	for (size_t count = 100000; count; count /= 100)
		assert_fails(rota_all_reduce(rota_rank_group(rank), in, out, count, ROTA_INT32,
					     ROTA_SUM, &err),
			     ROTA_RESOURCE_EXHAUSTED, "bytes of shared memory");
	leave_together(rank);
}
END_TEST

START_TEST(a_rank_may_leave_as_soon_as_it_has_its_result)
{
	struct rota_rank *rank = become_ranks(_i % 2 ? 10 : 5);

	run_trial((struct trial){ rota_rank_group(rank),
				  .call = { _i / 2, SUM_OF(one_of_each_method[_i % 3]) } });
	if (!is_sender())
		assert_fails(rota_barrier(rota_rank_group(rank), &err), ROTA_UNAVAILABLE,
			     "has left the job");
	rota_rank_leave(rank);
}
END_TEST

/* The victim dies where it first touches a page of its input, or of its output, in turn. */
START_TEST(fault_10_when_a_rank_dies_midway_the_others_get_the_whole_sum_or_an_error)
{
	const size_t count = 4 * 3 * PIECE_BYTES / sizeof(int32_t); /* four rounds */
	const size_t size_bytes = count * sizeof(int32_t);
	const unsigned victim = (unsigned)_i % 3;
	int32_t *mine = shared_memory(3 * 2 * size_bytes);
	struct rota_rank *rank = become_ranks(3);
	struct rota_group *all = rota_rank_group(rank), *survivors;

	mine += 2 * count * rota_rank_index(rank);
	for (size_t i = 0; i < count; i++)
		mine[i] = (int32_t)(i << rota_rank_index(rank));
	meet();
	if (rota_rank_index(rank) == victim)
		die_on_touching((char *)mine + (size_t)_i * 2 * PIECE_BYTES, PIECE_BYTES);

	int rc = rota_all_reduce(all, mine, mine + count, count, ROTA_INT32, ROTA_SUM, &err);

	require(rota_rank_index(rank) != victim);
	for (size_t i = 0; !rc && i < count; i++)
		require(mine[count + i] == (int32_t)(7 * i));
	if (!rc)
		rc = rota_barrier(all, &err);
	assert_fails(rc, ROTA_UNAVAILABLE,
		     ((const char *[]){ "rank 0 has died", "rank 1 has died",
					"rank 2 has died" })[victim]);
	assert_ok(rota_group_new(rank, (unsigned[]){ (victim + 1) % 3, (victim + 2) % 3 }, 2,
				 &survivors, &err));
	check_a_sum(survivors, count);
	leave_together(rank);
}
END_TEST

/* A leader, or one of a team. */
START_TEST(a_death_among_many_reaches_all)
{
	struct rota_rank *rank = become_ranks(10);

	if (rota_rank_index(rank) == (unsigned)_i)
		die();
	assert_fails(rota_barrier(rota_rank_group(rank), &err), ROTA_UNAVAILABLE,
		     _i == 4 ? "rank 4 has died" : "rank 5 has died");
	leave_together(rank);
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;
	Suite *suite = suite_with_case("faults in collectives", &tests);

	tcase_add_loop_test(tests, fault_12_a_disagreement_shows_both_sides_and_the_next_call_works,
			    0, 2);
	tcase_add_test(tests, ranks_that_permute_differently_disagree);
	tcase_add_loop_test(
		tests, fault_12_ranks_that_wait_for_each_other_in_different_groups_all_hear_of_it,
		2, 5);
	tcase_add_test(tests, a_slow_rank_is_no_deadlock);
	tcase_add_test(tests, a_timeout_names_the_missing_rank_to_all_and_other_groups_go_on);
	tcase_add_loop_test(tests, a_timeout_holds_while_another_thread_sleeps, 0, 2);
	tcase_add_test(tests, a_deadlock_is_found_while_the_progress_threads_sleep);
	tcase_add_loop_test(tests, a_rank_without_memory_leaves_nobody_waiting_then_or_later, 0, 2);
	tcase_add_loop_test(tests, a_rank_may_leave_as_soon_as_it_has_its_result, 0,
			    2 * ROTA_COLLECTIVE_KIND_END);
	tcase_add_loop_test(
		tests, fault_10_when_a_rank_dies_midway_the_others_get_the_whole_sum_or_an_error, 0,
		12);
	tcase_add_loop_test(tests, a_death_among_many_reaches_all, 4, 6);
	return suite;
}
