/* The executor's table and run queue, against simple models. */
#include <stdlib.h>

#include "base/clock.h"
#include "base/compiler.h"
#include "base/table.h"
#include "executor/queue.h"
#include "tests/support/random.h"
#include "tests/support/suite.h"

START_TEST(a_table_holds_exactly_what_was_put_in)
{
	static bool present[4096];
	const uint32_t key_count = 8U << 3 * _i;
	struct rota_table table = { 0 };
	uint64_t seed = 7;
	uint32_t count = 0;

	for (unsigned i = 0; i < 100000; i++) {
		const uint32_t key = random_below(&seed, key_count), node = key % 7;
		const uint64_t tag = (uint64_t)(key / 7) << (key % 2 ? 40 : 0);
		struct rota_entry *entry = rota_table_find(&table, node, tag);

		require(!entry == !present[key]);
		if (random_below(&seed, 2))
			require(!rota_table_probe(&table, node, tag)->kind == !present[key]);
		if (present[key]) {
			entry = rota_table_find(&table, node, tag);
			require(rota_table_remove(&table, entry) == &present[key]);
		} else {
			rota_table_fill(&table, rota_table_probe(&table, node, tag), 1,
					&present[key]);
		}
		present[key] = !present[key];
		count = present[key] ? count + 1 : count - 1;
		require(table.count == count && count <= table.capacity / 2);
	}
	ck_assert_uint_le(table.capacity, 4 * key_count);
	free(table.entries);
}
END_TEST

static struct rota_turn turns[50];
static struct rota_run_queue queue;

static void begin_turns(void)
{
	require(rota_array_reserve(&queue.heap, ROTA_COUNT(turns)));
	for (size_t i = 0; i < ROTA_COUNT(turns); i++)
		rota_turn_init(&queue, &turns[i]);
}

static int64_t score(const struct rota_turn *turn)
{
	return turn->urgency.priority * 1000 - ROTA_LESSER(turn->urgency.deadline_ns, 100);
}

START_TEST(the_queue_picks_by_priority_then_deadline_then_age)
{
	bool queued[ROTA_COUNT(turns)] = { 0 };
	uint64_t seed = 8;

	begin_turns();
	for (unsigned i = 0; i < 50000; i++) {
		const uint32_t at = random_below(&seed, ROTA_COUNT(turns));
		const uint32_t choice = random_below(&seed, 3);
		struct rota_urgency urgency = { (int64_t)random_below(&seed, 3) - 1, ROTA_NEVER };
		const struct rota_turn *best = NULL;

		if (random_below(&seed, 2))
			urgency.deadline_ns = random_below(&seed, 3);
		if (choice == 0)
			rota_run_queue_rate(&queue, &turns[at], urgency);
		else if ((queued[at] = choice == 1))
			rota_run_queue_add(&queue, &turns[at]);
		else
			rota_run_queue_remove(&queue, &turns[at]);
		for (size_t j = 0; j < ROTA_COUNT(turns); j++)
			if (queued[j] && (!best || score(&turns[j]) > score(best)))
				best = &turns[j];
		require(rota_run_queue_next(&queue) == best);
	}
}
END_TEST

/* Each slice is made to look long by moving its start back. */
START_TEST(an_endless_loop_starves_nobody_and_keeps_its_priority)
{
	unsigned slices[4] = { 0 };

	begin_turns();
	for (size_t i = 0; i < ROTA_COUNT(slices); i++) {
		turns[i].looping = true;
		turns[i].urgency.priority = i < 2 ? 1 : -(int64_t)i;
		rota_run_queue_add(&queue, &turns[i]);
	}
	for (unsigned i = 0; i < 1000; i++) {
		slices[rota_run_queue_next(&queue) - turns]++;
		queue.timed_since_ns -= ROTA_SECOND;
	}
	require(slices[2] > 0 && slices[3] > 0);
	require(ROTA_LESSER(slices[0], slices[1]) >= ROTA_GREATER(slices[2], slices[3]));
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;
	Suite *suite = suite_with_case("the executor's structures", &tests);

	tcase_add_loop_test(tests, a_table_holds_exactly_what_was_put_in, 0, 4);
	tcase_add_test(tests, the_queue_picks_by_priority_then_deadline_then_age);
	tcase_add_test(tests, an_endless_loop_starves_nobody_and_keeps_its_priority);
	return suite;
}
