/* Rings, and the doorbells that go with them. */
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdalign.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/compiler.h"
#include "shm/doorbell.h"
#include "shm/ring.h"
#include "shm/segment.h"
#include "tests/support/process.h"
#include "tests/support/random.h"
#include "tests/support/refuse.h"

enum {
	MOST_SLOTS = 64,
	CHUNK_BYTES = 64 << 10,
	THREADED_MESSAGES = 20000,
};

/* It spans several cache lines, so a slot that is read too early shows. */
struct slot {
	_Atomic uint32_t stamp;
	uint32_t unused;
	uint64_t words[47];
};

#define CHUNK_SLOTS (CHUNK_BYTES / sizeof(struct slot))

static struct shared {
	struct slot slots[MOST_SLOTS];
	alignas(ROTA_SHM_APART) _Atomic uint32_t consumed;
	alignas(ROTA_SHM_APART) struct rota_doorbell bell;
} * shared;

static const uint32_t sizes[] = { 2, 3, 17, MOST_SLOTS };
static struct rota_arena arena;
static struct rota_arena_view view;
static struct rota_ring_writer writer;
static struct rota_ring_reader reader;
static uint64_t written, taken;

static void open_ring(uint32_t slot_count)
{
	shared = shared_memory(sizeof(*shared));

	const struct rota_ring ring = { (char *)shared->slots, &shared->consumed,
					sizeof(struct slot), slot_count };

	rota_arena_init(&arena, rota_segment_create("test"), 0);
	view.fd = arena.view.fd;
	rota_ring_writer_init(&writer, ring, &arena);
	rota_ring_reader_init(&reader, ring, &view);
}

static void put(uint64_t count)
{
	for (; count; count--, written++) {
		require(rota_ring_claim(&writer) == 0);

		struct slot *slot = (void *)writer.next;

		for (size_t i = 0; i < ROTA_COUNT(slot->words); i++)
			slot->words[i] = written + i;
		rota_ring_publish(&writer);
	}
}

static bool take_one(void)
{
	const struct slot *slot = rota_ring_peek(&reader);

	if (!slot)
		return false;
	for (size_t i = 0; i < ROTA_COUNT(slot->words); i++)
		require(slot->words[i] == taken + i);
	rota_ring_pop(&reader);
	taken++;
	return true;
}

static void take_all(void)
{
	while (take_one())
		continue;
	require(taken == written);
}

START_TEST(a_reader_that_keeps_up_causes_no_spill)
{
	open_ring(MOST_SLOTS);
	require(!take_one());
	for (unsigned i = 0; i < 1000; i++) {
		put(i % (MOST_SLOTS - ROTA_RING_REPORT_SLOTS));
		take_all();
	}
	ck_assert_uint_eq(arena.heap.filled_bytes, 0);
}
END_TEST

START_TEST(a_slot_shows_only_once_it_is_published)
{
	open_ring(MOST_SLOTS);
	require(rota_ring_claim(&writer) == 0);
	memset(writer.next + sizeof(uint32_t), 0xff, sizeof(struct slot) - sizeof(uint32_t));
	ck_assert_ptr_null(rota_ring_peek(&reader));
	rota_ring_publish(&writer);
	ck_assert_ptr_eq(rota_ring_peek(&reader), shared->slots);
}
END_TEST

START_TEST(a_full_ring_spills_and_later_returns)
{
	open_ring(MOST_SLOTS);
	put(MOST_SLOTS - 1);
	require(!writer.spilling);
	put(1000);
	require(writer.spilling && arena.heap.held_bytes >= 1000 * sizeof(struct slot));
	require(rota_ring_backlog(&writer) >= written);
	take_all();
	require(rota_ring_backlog(&writer) < ROTA_RING_REPORT_SLOTS);
	for (unsigned i = 0; i < CHUNK_SLOTS; i++) {
		put(1);
		take_all();
	}
	rota_ring_reclaim(&writer);
	require(!writer.spilling && arena.heap.held_bytes == 0);
}
END_TEST

/* Seeds past the number of sizes start just before the position wraps. */
START_TEST(any_interleaving_keeps_the_order_in_bounded_memory)
{
	uint64_t seed = (uint64_t)_i, most_unread = 0;

	open_ring(sizes[_i % ROTA_COUNT(sizes)]);
	if ((size_t)_i >= ROTA_COUNT(sizes))
		shared->consumed = writer.position = writer.freed = reader.position =
			-random_below(&seed, 2000) * ROTA_RING_STEP;
	for (unsigned turn = 0; turn < 3000; turn++) {
		put(random_below(&seed, 1U << random_below(&seed, 9)));
		most_unread = ROTA_GREATER(most_unread, written - taken);
		for (uint32_t left = random_below(&seed, 2U << random_below(&seed, 9)); left;
		     left--) {
			bool expected = taken < written;

			require(take_one() == expected);
		}
		if (!random_below(&seed, 8))
			rota_ring_reclaim(&writer);
	}
	take_all();
	ck_assert_uint_le(arena.heap.filled_bytes / CHUNK_BYTES, most_unread / CHUNK_SLOTS + 4);
}
END_TEST

START_TEST(stale_bytes_in_a_chunk_are_no_message)
{
	struct rota_block *block;

	open_ring(2);
	require(rota_heap_take(&arena.heap, CHUNK_BYTES, &block) == 0);
	for (uint32_t i = 0; i < CHUNK_SLOTS; i++)
		((struct slot *)block->data)[i].stamp =
			(i + 2) * ROTA_RING_STEP + ROTA_RING_MESSAGE;
	rota_heap_give(block);
	put(2);
	take_all();
}
END_TEST

START_TEST(a_spill_that_fails_loses_nothing)
{
	open_ring(MOST_SLOTS);
	refuse_system_call(SYS_fallocate, ENOSPC);
	put(MOST_SLOTS - 1);
	ck_assert_int_eq(rota_ring_claim(&writer), -ENOSPC);
	take_all();
	put(ROTA_RING_REPORT_SLOTS);
	take_all();
}
END_TEST

START_TEST(a_bad_jump_is_a_failure_and_no_crash)
{
	static const uint64_t offsets[] = { 8, 16, 1 << 20, UINT64_MAX - 15 };
	static const struct slot zeros;

	open_ring(2);
	put(2);
	require(take_one());
	shared->slots[1].words[0] = offsets[_i];
	for (unsigned i = 0; i < 2; i++) {
		ck_assert_mem_eq(rota_ring_peek(&reader), &zeros, sizeof(zeros));
		ck_assert_int_eq(reader.failure, -EFAULT);
	}
}
END_TEST

START_TEST(a_reader_that_claims_too_much_frees_nothing_in_use)
{
	open_ring(MOST_SLOTS);
	shared->consumed = 1000 * ROTA_RING_STEP;
	put(MOST_SLOTS + 10);
	rota_ring_reclaim(&writer);
	ck_assert_uint_eq(arena.heap.held_bytes, CHUNK_BYTES);
	take_all();
}
END_TEST

START_TEST(writing_after_the_reader_has_gone_spares_the_chunks_taken_back)
{
	struct rota_block *block;

	open_ring(MOST_SLOTS);
	put(MOST_SLOTS + 10);
	rota_ring_writer_deinit(&writer);
	ck_assert_uint_eq(arena.heap.held_bytes, 0);
	require(rota_heap_take(&arena.heap, CHUNK_BYTES, &block) == 0);
	memset(block->data, 0, CHUNK_BYTES);
	put(1000);
	require(memcmp(block->data, (char *)block->data + 1, CHUNK_BYTES - 1) == 0);
}
END_TEST

START_TEST(all_arrives_from_a_writer_that_has_exited)
{
	open_ring(sizes[_i]);

	pid_t child = start_child();

	if (!child) {
		put(20000);
		_exit(0);
	}
	finish_child(child);
	written = 20000;
	take_all();
}
END_TEST

/* The reader has no timer: a lost wake-up leaves it asleep until the test's deadline. */
START_TEST(two_processes_lose_no_message_and_no_wake_up)
{
	const int fd = eventfd(0, 0);
	const uint64_t count = 100000;
	eventfd_t rings;

	open_ring(sizes[_i]);

	pid_t child = start_child();

	if (!child) {
		for (uint64_t seed = 3; written < count;) {
			put(1);
			rota_doorbell_fence();
			rota_doorbell_ring(&shared->bell, 1, fd);
			if (!random_below(&seed, 2000))
				await(rota_ring_backlog(&writer) < ROTA_RING_REPORT_SLOTS);
		}
		_exit(0);
	}
	for (uint32_t sleeps = 0; taken < count;) {
		if (take_one())
			continue;
		rota_doorbell_arm(&shared->bell, 1, ++sleeps);
		if (!rota_ring_peek(&reader))
			eventfd_read(fd, &rings);
		rota_doorbell_disarm(&shared->bell);
	}
	finish_child(child);
}
END_TEST

static void *write_in_bursts(void *unused)
{
	for (uint64_t seed = 5; written < THREADED_MESSAGES;) {
		put(1 + random_below(&seed, 2 * CHUNK_SLOTS));
		while (written < THREADED_MESSAGES && rota_ring_backlog(&writer) > CHUNK_SLOTS)
			sched_yield();
	}
	return unused;
}

/* For ThreadSanitizer, which sees only threads, and only if they use the same addresses. */
START_TEST(two_threads_share_a_ring_and_its_chunks)
{
	struct rota_block *first;
	pthread_t thread;

	open_ring(sizes[_i]);
	require(rota_heap_take(&arena.heap, CHUNK_BYTES, &first) == 0);
	rota_heap_give(first);
	view = arena.view;
	require(pthread_create(&thread, NULL, write_in_bursts, NULL) == 0);
	while (taken < THREADED_MESSAGES)
		if (!take_one())
			sched_yield();
	pthread_join(thread, NULL);
	take_all();
}
END_TEST

START_TEST(a_doorbell_rings_once_and_only_for_its_sleeping_owner)
{
	const int fd = eventfd(0, EFD_NONBLOCK);
	struct rota_doorbell bell = { 0 };
	eventfd_t rings;

	rota_doorbell_ring(&bell, 7, fd);
	rota_doorbell_arm(&bell, 7, 0);
	rota_doorbell_ring(&bell, 6, fd);
	require(rota_doorbell_armed(&bell) && eventfd_read(fd, &rings) < 0);
	rota_doorbell_ring(&bell, 7, fd);
	rota_doorbell_ring(&bell, 7, fd);
	require(!rota_doorbell_armed(&bell) && eventfd_read(fd, &rings) == 0 && rings == 1);
}
END_TEST

START_TEST(a_busy_ring_makes_no_system_call)
{
	open_ring(MOST_SLOTS);

	pid_t child = start_child();

	if (!child) {
		forbid_system_calls();
		for (unsigned i = 0; i < 1000; i++) {
			put(3);
			rota_doorbell_ring(&shared->bell, 1, -1);
			take_all();
		}
		syscall(SYS_exit_group, 0);
	}
	finish_child(child);
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;
	Suite *suite = suite_with_case("rings", &tests);

	tcase_add_test(tests, a_reader_that_keeps_up_causes_no_spill);
	tcase_add_test(tests, a_slot_shows_only_once_it_is_published);
	tcase_add_test(tests, a_full_ring_spills_and_later_returns);
	tcase_add_loop_test(tests, any_interleaving_keeps_the_order_in_bounded_memory, 0,
			    4 * ROTA_COUNT(sizes));
	tcase_add_test(tests, stale_bytes_in_a_chunk_are_no_message);
	tcase_add_loop_test(tests, a_bad_jump_is_a_failure_and_no_crash, 0, 4);
	tcase_add_test(tests, a_reader_that_claims_too_much_frees_nothing_in_use);
	tcase_add_test(tests, writing_after_the_reader_has_gone_spares_the_chunks_taken_back);
	tcase_add_loop_test(tests, all_arrives_from_a_writer_that_has_exited, 0, ROTA_COUNT(sizes));
	tcase_add_loop_test(tests, two_processes_lose_no_message_and_no_wake_up, 0,
			    ROTA_COUNT(sizes));
	tcase_add_loop_test(tests, two_threads_share_a_ring_and_its_chunks, 0, ROTA_COUNT(sizes));
	tcase_add_test(tests, a_doorbell_rings_once_and_only_for_its_sleeping_owner);
	if (can_filter_system_calls()) {
		tcase_add_test(tests, a_spill_that_fails_loses_nothing);
		tcase_add_test(tests, a_busy_ring_makes_no_system_call);
	}
	return suite;
}
