/* Jobs of ranks, each of which is a child that plays one part and then stays. */
#include <signal.h>
#include <unistd.h>

#include "tests/status/look.h"
#include "tests/support/ranks.h"

typedef void part(struct rota_rank *rank);

static struct rota_error err;
static struct rota_job *job;
static pid_t children[ROTA_MAX_DEVICES];

static void start_rank(unsigned index, part *play)
{
	struct rota_rank *rank = NULL;

	if ((children[index] = start_child()))
		return;
	assert_ok(rota_rank_join(rota_job_name(job), index, PATIENCE_NS, &rank, &err));
	play(rank);
	for (;;)
		pause();
}

static void start_ranks(unsigned count, part *const *parts)
{
	job = start_job_of_ranks(count);
	look_at(job);
	for (unsigned i = 0; i < count; i++)
		if (parts[i])
			start_rank(i, parts[i]);
}

static void stop_ranks(void)
{
	for (size_t i = 0; i < ROTA_COUNT(children); i++)
		if (children[i])
			kill_child(children[i]);
	rota_job_stop(job);
}

static void do_nothing(struct rota_rank *rank)
{
	(void)rank;
}

static void reduce_twice(struct rota_rank *rank)
{
	float numbers[3] = { 0 };

	for (int i = 0; i < 2; i++)
		(void)rota_all_reduce(rota_rank_group(rank), numbers, numbers, 3, ROTA_FLOAT32,
				      ROTA_MAX, NULL);
}

static void reduce_once(struct rota_rank *rank)
{
	float numbers[3] = { 0 };

	assert_ok(rota_all_reduce(rota_rank_group(rank), numbers, numbers, 3, ROTA_FLOAT32,
				  ROTA_MAX, &err));
}

static struct rota_key *key_from_next(struct rota_rank *rank, const char *name)
{
	const unsigned index = rota_rank_index(rank);

	return open_key_between(rank, (index + 1) % rota_rank_count(rank), index, name);
}

static void receive_from_next(struct rota_rank *rank)
{
	struct rota_delivery delivery;

	(void)rota_receive(key_from_next(rank, "w\033[2J\"\xc2\x9b"), NULL, &delivery, NULL);
}

static void receive_in_background(struct rota_rank *rank)
{
	static struct outcome outcome;

	receive_into(key_from_next(rank, "later"), NULL, &outcome);
}

static void barrier_with_next(struct rota_rank *rank)
{
	struct rota_group *pair = NULL;

	assert_ok(rota_group_new(rank, (unsigned[]){ 0, 1 }, 2, &pair, &err));
	(void)rota_barrier(pair, NULL);
}

static void abort_job(struct rota_rank *rank)
{
	assert_ok(rota_rank_abort(rank, ROTA_ABORTED, "the loss is\nNaN", &err));
}

START_TEST(a_collective_names_the_ranks_that_have_not_come)
{
	start_ranks(4, (part *[]){ reduce_twice, reduce_once, reduce_twice, reduce_once });
	await_output("", "rank 2, ",
		     ": for rank 1, rank 3 in all-reduce (max) of float32[3], "
		     "call 2 of group 0-3\n");
	stop_process(children[3]);
	await(blames(ROTA_BLAME_HALTED, 3) && blame.length == 2);
	require(seen->members[1].state == ROTA_MEMBER_RUNNING && !seen->members[1].waits.count);
	assert_json(
		"j[\"blame\"][\"chain\"][-1] == 3 and j[\"ranks\"][3][\"state\"] == \"stopped\"");
	stop_ranks();
}
END_TEST

/* With more than a few, they wait for leaders, who wait for the one at fault. */
START_TEST(a_large_collective_is_followed_through_its_leaders)
{
	part *parts[12];

	for (size_t i = 0; i < ROTA_COUNT(parts); i++)
		parts[i] = i == 10 ? reduce_once : reduce_twice;
	start_ranks(ROTA_COUNT(parts), parts);
	await(blames(ROTA_BLAME_BUSY, 10));
	stop_ranks();
}
END_TEST

START_TEST(a_chain_leads_through_collectives_and_keys_and_not_the_background)
{
	start_ranks(3, (part *[]){ barrier_with_next, receive_from_next, receive_in_background });
	require(await_wait(2, ROTA_AWAITS_KEY, 0)->record.in_background);
	await(blames(ROTA_BLAME_BUSY, 2));
	await_output("", "Held up: rank 2 is running its own code; rank ", "for rank 2.\n",
		     "for rank 1 in barrier, call 1 of group 0-1\n",
		     "for rank 2 on key '/cpu:2;1;/cpu:1;w\\x1b[2J\"\\xc2\\x9b;0:0'\n",
		     "later;0:0', in the background\n");
	await_output("--json", "\"key\": \"/cpu:2;1;/cpu:1;w\\u001b[2J\\\"\\u009b;0:0\"");
	stop_ranks();
}
END_TEST

START_TEST(a_cycle_is_a_deadlock)
{
	start_ranks(3, (part *[]){ receive_from_next, receive_from_next, receive_from_next });
	await(look() && blame.kind == ROTA_BLAME_DEADLOCK);
	require(blame.length == 4 && blame.chain[0] == blame.chain[3]);
	await_output("", "Deadlock: rank ");
	stop_ranks();
}
END_TEST

START_TEST(a_rank_that_has_not_joined_is_at_fault)
{
	start_ranks(3, (part *[]){ do_nothing, NULL, do_nothing });
	await(look()->members[0].state == ROTA_MEMBER_JOINING && seen->members[2].pid);
	await_output("", "At fault: rank 1 has not joined.\n");
	start_rank(1, rota_rank_leave);
	await(look()->members[1].state == ROTA_MEMBER_LEFT);
	require(blame.kind == ROTA_BLAME_NOBODY);
	stop_ranks();
}
END_TEST

START_TEST(a_dead_rank_keeps_the_collective_that_it_was_in)
{
	start_ranks(2, (part *[]){ reduce_twice, reduce_once });
	/* Not in one of the moments when it is awake to probe for a deadlock. */
	for (;; kill(children[0], SIGCONT)) {
		await(await_wait(0, ROTA_AWAITS_CALL, 1)->record.number == 1);
		stop_process(children[0]);
		if (look()->members[0].is_current)
			break;
	}
	kill(children[0], SIGKILL);
	await(look()->members[0].state == ROTA_MEMBER_DEAD);
	await_output("", "At fault: rank 0 is dead.\n", "rank 0 (dead), ",
		     "for rank 1 in all-reduce (max) of float32[3], call 2");
	stop_ranks();
}
END_TEST

START_TEST(an_abort_is_the_verdict)
{
	start_ranks(1, (part *[]){ abort_job });
	await_output("", "The job has failed: the loss is\\x0aNaN.\n");
	stop_ranks();
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;
	Suite *suite = suite_with_case("status of ranks", &tests);

	tcase_add_test(tests, a_collective_names_the_ranks_that_have_not_come);
	tcase_add_test(tests, a_large_collective_is_followed_through_its_leaders);
	tcase_add_test(tests, a_chain_leads_through_collectives_and_keys_and_not_the_background);
	tcase_add_test(tests, a_cycle_is_a_deadlock);
	tcase_add_test(tests, a_rank_that_has_not_joined_is_at_fault);
	tcase_add_test(tests, a_dead_rank_keeps_the_collective_that_it_was_in);
	tcase_add_test(tests, an_abort_is_the_verdict);
	return suite;
}
