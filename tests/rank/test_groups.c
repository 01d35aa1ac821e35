/* Groups of ranks, and collectives that are started and waited for later. */
#include "rank/rank.h"
#include "tests/rank/trial.h"
#include "tests/support/random.h"

static struct rota_error err;

START_TEST(members_are_checked_and_keep_their_order)
{
	struct rota_rank *rank = become_ranks(3);
	const unsigned index = rota_rank_index(rank);
	struct rota_group *group;
	unsigned each[3];

	assert_fails(rota_group_new(rank, (unsigned[]){ index, 3 }, 2, &group, &err),
		     ROTA_INVALID_ARGUMENT, "0 to 2, not 3");
	assert_fails(rota_group_new(rank, (unsigned[]){ index, index }, 2, &group, &err),
		     ROTA_INVALID_ARGUMENT, "is listed twice");
	assert_fails(rota_group_new(rank, NULL, 0, &group, &err), ROTA_INVALID_ARGUMENT,
		     "a group that it is not in");
	assert_ok(rota_group_new(rank, (unsigned[]){ 2, 0, 1 }, 3, &group, &err));
	require(rota_group_size(group) == 3 && rota_group_index(group) == (index + 1) % 3);
	assert_ok(rota_all_gather(group, &index, each, 1, ROTA_UINT32, &err));
	require(each[0] == 2 && each[1] == 0 && each[2] == 1);
	for (unsigned i = 2; i < ROTA_MAX_GROUPS; i++)
		assert_ok(rota_group_new(rank, &index, 1, &group, &err));
	assert_fails(rota_group_new(rank, &index, 1, &group, &err), ROTA_RESOURCE_EXHAUSTED,
		     "1024 groups");
	finish_ranks(rank);
}
END_TEST

START_TEST(groups_come_and_go_and_leave_nothing)
{
	struct rota_rank *rank = become_ranks(3);
	struct rota_group *group;

	for (int i = 0; i < 2 * ROTA_MAX_GROUPS; i++) {
		assert_ok(rota_group_new(rank, (unsigned[]){ 0, 1, 2 }, 3, &group, &err));
		check_a_sum(group, 3);
		rota_group_free(group);
	}
	rota_group_free(rota_rank_group(rank));
	check_a_sum(rota_rank_group(rank), 3);
	require(!rank->groups.early.first);
	finish_ranks(rank);
}
END_TEST

START_TEST(freeing_a_group_or_an_unfinished_work_tells_the_others)
{
	struct rota_rank *rank = become_ranks(2);
	struct rota_group *group;
	struct rota_work *work = NULL;
	struct trial trial = { .call = { .count = 99999, .dtype = ROTA_INT32 } };

	assert_ok(rota_group_new(rank, (unsigned[]){ 0, 1 }, 2, &group, &err));
	trial.group = group;
	prepare_trial(&trial);
	if (is_sender()) {
		assert_ok(rota_collective_start(group, &trial.call, &work, &err));
		assert_fails(rota_work_wait(work, ROTA_MS, &err), ROTA_DEADLINE_EXCEEDED,
			     "still running after 1 ms: rank 0 is in all-reduce");
		require(!rota_work_poll(work));
	}
	if (work && _i) {
		rota_group_free(group);
		assert_fails(rota_work_wait(work, 0, &err), ROTA_CANCELLED, "has been freed");
	}
	rota_work_free(work);
	meet();
	if (is_receiver())
		assert_fails(rota_collective_run(group, &trial.call, &err),
			     _i ? ROTA_UNAVAILABLE : ROTA_CANCELLED,
			     _i ? "rank 0 has freed group 0,1"
				: "rank 0 has cancelled a collective");
	free_trial(&trial);
	check_a_sum(rota_rank_group(rank), 3);
	finish_ranks(rank);
}
END_TEST

START_TEST(a_started_collective_goes_on_while_its_rank_makes_no_call)
{
	struct rota_rank *rank = become_ranks(3);
	struct trial trial = { rota_rank_group(rank),
			       .call = { .count = 500000, .dtype = ROTA_FLOAT32 } };
	struct rota_work *work = NULL;

	prepare_trial(&trial);
	if (is_sender()) {
		assert_ok(rota_collective_start(trial.group, &trial.call, &work, &err));
		meet();
		meet();
		assert_ok(rota_work_wait(work, 0, &err));
	} else {
		meet();
		assert_ok(rota_collective_run(trial.group, &trial.call, &err));
		meet();
	}
	rota_work_free(work);
	judge_trial(&trial);
	finish_ranks(rank);
}
END_TEST

enum {
	RANKS = 5,
	EACH = 6, /* collectives in flight on a group */
	GROUPS = 3,
};

/* Rank r is in the groups that begin at r, r - 1 and r - 2. Each starts on its own first. */
START_TEST(overlapping_groups_go_on_in_any_order)
{
	struct rota_rank *rank = become_ranks(RANKS);
	struct rota_group *groups[GROUPS];
	uint64_t seeds[GROUPS], own_seed = rota_rank_index(rank);

	for (unsigned i = 0; i < GROUPS; i++) {
		const unsigned first = (rota_rank_index(rank) + RANKS - i) % RANKS;
		const unsigned members[] = { first, (first + 1) % RANKS, (first + 2) % RANKS };

		assert_ok(rota_group_new(rank, members, 3, &groups[i], &err));
		seeds[i] = first;
	}
	for (int round = 0; round < 20; round++) {
		struct trial trials[GROUPS * EACH];
		struct rota_work *works[GROUPS * EACH];

		for (unsigned i = 0; i < GROUPS * EACH; i++) {
			trials[i] = random_trial(groups[i % GROUPS], &seeds[i % GROUPS], 200000);
			prepare_trial(&trials[i]);
			assert_ok(rota_collective_start(trials[i].group, &trials[i].call, &works[i],
							&err));
		}
		check_a_sum(rota_rank_group(rank), 100);
		for (unsigned i = GROUPS * EACH; i--;) {
			if (!random_below(&own_seed, 8))
				await(rota_work_poll(works[i]));
			assert_ok(rota_work_wait(works[i], 0, &err));
			rota_work_free(works[i]);
			judge_trial(&trials[i]);
		}
	}
	finish_ranks(rank);
}
END_TEST

START_TEST(an_abort_fails_every_work_and_leaving_frees_them)
{
	const struct rota_collective barrier = { .kind = ROTA_BARRIER };
	struct rota_rank *rank = become_ranks(2);
	struct rota_work *works[3] = { 0 };

	for (size_t i = 0; is_sender() && i < ROTA_COUNT(works); i++)
		assert_ok(rota_collective_start(rota_rank_group(rank), &barrier, &works[i], &err));
	meet();
	if (is_receiver())
		assert_ok(rota_rank_abort(rank, ROTA_ABORTED, "enough", &err));
	for (size_t i = 0; is_sender() && i < ROTA_COUNT(works); i++)
		assert_fails(rota_work_wait(works[i], 0, &err), ROTA_ABORTED, "enough");
	leave_together(rank);
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;
	Suite *suite = suite_with_case("groups", &tests);

	tcase_add_test(tests, members_are_checked_and_keep_their_order);
	tcase_add_test(tests, groups_come_and_go_and_leave_nothing);
	tcase_add_loop_test(tests, freeing_a_group_or_an_unfinished_work_tells_the_others, 0, 2);
	tcase_add_test(tests, a_started_collective_goes_on_while_its_rank_makes_no_call);
	tcase_add_test(tests, overlapping_groups_go_on_in_any_order);
	tcase_add_test(tests, an_abort_fails_every_work_and_leaving_frees_them);
	return suite;
}
