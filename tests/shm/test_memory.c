/* Segments, heaps, arenas and loans. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "base/compiler.h"
#include "shm/arena.h"
#include "shm/loans.h"
#include "shm/segment.h"
#include "tests/support/random.h"
#include "tests/support/refuse.h"
#include "tests/support/suite.h"

#define MIB ((size_t)1 << 20)

static size_t backed_bytes(int fd)
{
	struct stat status;

	require(fstat(fd, &status) == 0);
	return (size_t)status.st_blocks * 512;
}

START_TEST(a_segment_grows_and_never_shrinks)
{
	int fd = rota_segment_create("test");
	uint64_t size_bytes;
	char *data;

	require(fcntl(fd, F_GETFD) & FD_CLOEXEC);
	require(rota_segment_reserve(fd, 4 * MIB, 4 * MIB) == 0);
	ck_assert_uint_eq(backed_bytes(fd), 4 * MIB);
	require(rota_segment_map(fd, 4 * MIB, MIB, true, (void **)&data) == 0);
	data[9] = 'x';
	require(rota_segment_reserve(fd, 4 * MIB, MIB) == 0 && data[9] == 'x');
	require(ftruncate(fd, 0) < 0 && errno == EPERM);
	rota_segment_discard(fd, 4 * MIB, 4 * MIB);
	ck_assert_uint_eq(backed_bytes(fd), 0);
	require(rota_segment_size(fd, &size_bytes) == 0 && size_bytes == 8 * MIB);
}
END_TEST

START_TEST(a_whole_segment_is_checked_and_can_be_sealed)
{
	struct rota_segment_header *header;
	void *other;
	int fd = rota_segment_create_whole("test", (struct rota_segment_header){ 7, 2, 0, 4096 },
					   (void **)&header);

	require(fd >= 0);
	ck_assert_int_eq(rota_segment_map_whole(fd, 8, 2, false, &other), -EPROTO);
	ck_assert_int_eq(rota_segment_map_whole(fd, 7, 3, false, &other), -EPROTO);
	header->size_bytes = 8192;
	ck_assert_int_eq(rota_segment_map_whole(fd, 7, 2, false, &other), -EPROTO);
	header->size_bytes = 4096;
	rota_segment_unmap_whole(header);
	require(rota_segment_seal(fd) == 0);
	ck_assert_int_eq(rota_segment_map_whole(fd, 7, 2, true, &other), -EPERM);
	ck_assert_int_eq(rota_segment_reserve(fd, 4096, 1), -EPERM);
	ck_assert_int_eq(rota_segment_map_whole(fd, 7, 2, false, &other), 0);
	ck_assert_int_eq(rota_segment_map_whole(rota_segment_create("empty"), 7, 2, false, &other),
			 -EPROTO);
}
END_TEST

/* The filter keeps a mistake here from taking the machine's memory. */
START_TEST(more_than_the_machine_has_is_refused_before_any_is_taken)
{
	const int fd = rota_segment_create("test");
	struct sysinfo machine;

	require(sysinfo(&machine) == 0);
	refuse_system_call(SYS_fallocate, EIO);
	ck_assert_int_eq(
		rota_segment_reserve(fd, 0,
				     (machine.totalram + machine.totalswap + 1) * machine.mem_unit),
		-ENOMEM);
	ck_assert_int_eq(rota_segment_reserve(fd, 0, 64 << 20), -EIO);
}
END_TEST

START_TEST(a_lack_of_memory_is_an_error_and_no_signal)
{
	int fd = rota_segment_create("test");
	void *base;

	require(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ MIB, MIB }) == 0);
	ck_assert_int_eq(rota_segment_reserve(fd, 0, MIB), 0);
	ck_assert_int_eq(rota_segment_reserve(fd, MIB, 1), -EFBIG);
	refuse_system_call(SYS_fallocate, ENOSPC);
	ck_assert_int_eq(rota_segment_create_whole(
				 "test", (struct rota_segment_header){ .size_bytes = 64 }, &base),
			 -ENOSPC);
}
END_TEST

/* A source that only keeps accounts. */
static size_t source_bytes, source_limit_bytes = SIZE_MAX;
static unsigned fills;

static int fill(struct rota_heap *heap, struct rota_block *block)
{
	if (block->size_bytes > source_limit_bytes - source_bytes)
		return -ENOSPC;
	block->data = heap;
	source_bytes += block->size_bytes;
	fills++;
	return 0;
}

static void drain(struct rota_heap *heap, struct rota_block *block)
{
	(void)heap;
	source_bytes -= block->size_bytes;
}

static const struct rota_heap_source accounts = { fill, drain };

static struct rota_block *take(struct rota_heap *heap, size_t size_bytes)
{
	struct rota_block *block;

	require(rota_heap_take(heap, size_bytes, &block) == 0);
	return block;
}

START_TEST(a_block_is_large_enough_and_under_a_quarter_too_large)
{
	struct rota_heap heap = { .source = &accounts };
	struct rota_block *block;
	size_t least_bytes = 0;

	for (unsigned size_class = 0; size_class < ROTA_HEAP_CLASSES; size_class++) {
		block = take(&heap, least_bytes);
		require(block->size_class == size_class && block->size_bytes >= least_bytes);
		require(rota_heap_class(block->size_bytes) == size_class);
		require(!size_class || block->size_bytes < least_bytes + least_bytes / 4);
		least_bytes = block->size_bytes + 1;
	}
	ck_assert_uint_eq(least_bytes, ((size_t)1 << ROTA_HEAP_LARGEST_LOG2) + 1);
	ck_assert_int_eq(rota_heap_take(&heap, least_bytes, &block), -EFBIG);
	ck_assert_int_eq(rota_heap_take(&heap, SIZE_MAX, &block), -EFBIG);
	rota_heap_deinit(&heap, true);
	ck_assert_uint_eq(source_bytes, 0);
}
END_TEST

START_TEST(a_steady_load_fills_nothing_new)
{
	struct rota_heap heap = { .source = &accounts };

	for (unsigned i = 0; i < 300; i++)
		rota_heap_give(take(&heap, (size_t[]){ 80 * MIB, 96 * MIB, 128 * MIB }[i % 3]));
	ck_assert_uint_eq(fills, 3);
	ck_assert_uint_eq(heap.held_bytes, 0);
	ck_assert_ptr_null(rota_heap_reuse(&heap, MIB));
	rota_heap_deinit(&heap, false);
	ck_assert_uint_eq(source_bytes, 304 * MIB);
}
END_TEST

START_TEST(idle_memory_stays_in_proportion_to_the_peak)
{
	struct rota_heap heap = { .source = &accounts };

	for (size_t size_bytes = 64 * MIB; size_bytes < 4096 * MIB; size_bytes += MIB) {
		rota_heap_give(take(&heap, size_bytes));
		require(heap.filled_bytes == source_bytes && source_bytes <= 4 * heap.peak_bytes);
	}
	rota_heap_deinit(&heap, true);
	ck_assert_uint_eq(source_bytes, 0);
}
END_TEST

START_TEST(idle_blocks_go_back_before_a_heap_fails)
{
	struct rota_heap heap = { .source = &accounts };
	struct rota_block *small = take(&heap, 2 * MIB), *block;

	source_limit_bytes = 5 * MIB;
	ck_assert_int_eq(rota_heap_take(&heap, 4 * MIB, &block), -ENOSPC);
	ck_assert_uint_eq(heap.held_bytes, 2 * MIB);
	rota_heap_give(small);
	block = take(&heap, 4 * MIB);
	ck_assert_uint_eq(source_bytes, 4 * MIB);
	rota_heap_give(block);
	ck_assert_ptr_eq(take(&heap, 2 * MIB), small);
	rota_heap_deinit(&heap, true);
}
END_TEST

START_TEST(a_pinned_block_keeps_its_pages)
{
	struct rota_heap heap = { .source = &accounts };
	struct rota_block *pinned = take(&heap, MIB), *loose = take(&heap, MIB), *block;

	pinned->pinned = true;
	rota_heap_give(loose);
	rota_heap_give(pinned);
	source_limit_bytes = 4 * MIB;
	ck_assert_int_eq(rota_heap_take(&heap, 4 * MIB, &block), -ENOSPC);
	require(pinned->filled && !loose->filled && take(&heap, MIB) == pinned);
	rota_heap_deinit(&heap, true);
}
END_TEST

static struct rota_arena arena;
static struct rota_arena_view peer;

static void open_arena(void)
{
	rota_arena_init(&arena, rota_segment_create("test"), ROTA_SHM_PAGE_BYTES);
	peer = (struct rota_arena_view){ .fd = arena.view.fd, .start = arena.view.start };
}

START_TEST(a_peer_finds_every_block_even_after_the_owner_has_gone)
{
	struct {
		uint64_t offset;
		size_t size_bytes;
	} blocks[200];
	uint64_t seed = 1;

	open_arena();
	for (size_t i = 0; i < ROTA_COUNT(blocks); i++) {
		const struct rota_block *block = take(
			&arena.heap, random_below(&seed, (size_t)2 << random_below(&seed, 21)));

		require((uintptr_t)block->data % ROTA_SHM_APART == 0);
		memset(block->data, (int)i + 1, block->size_bytes);
		blocks[i].offset = block->offset;
		blocks[i].size_bytes = block->size_bytes;
	}
	require(arena.end > 8 * MIB);
	rota_arena_deinit(&arena);
	for (size_t i = 0; i < ROTA_COUNT(blocks); i++) {
		unsigned char *data;

		require(!rota_arena_find(&peer, blocks[i].offset, blocks[i].size_bytes,
					 (void **)&data));
		require(data[0] == i + 1 && memcmp(data, data + 1, blocks[i].size_bytes - 1) == 0);
	}
	rota_arena_unmap(&peer);
}
END_TEST

START_TEST(a_range_outside_the_arena_or_across_windows_is_refused)
{
	static const uint64_t ranges[][2] = {
		{ MIB - 1, 2 },	   { 2 * MIB - 1, 2 }, { 3 * MIB, 1 },
		{ 4 * MIB, 0 },	   { 0, UINT64_MAX },  { 1, UINT64_MAX },
		{ UINT64_MAX, 1 }, { MIB << 23, 0 },   { 2 * MIB, MIB + 1 },
	};
	void *first, *data;

	open_arena();
	ck_assert_int_eq(rota_arena_find(&peer, 0, 1, &data), -EFAULT);
	take(&arena.heap, MIB);
	require(rota_arena_find(&peer, 0, MIB, &first) == 0);
	take(&arena.heap, MIB);
	take(&arena.heap, MIB);
	require(rota_arena_find(&peer, 2 * MIB, MIB, &data) == 0);
	for (size_t i = 0; i < ROTA_COUNT(ranges); i++)
		ck_assert_int_eq(rota_arena_find(&peer, ranges[i][0], ranges[i][1], &data),
				 -EFAULT);
	require(rota_arena_find(&peer, 0, MIB, &data) == 0 && data == first);
	rota_arena_deinit(&arena);
}
END_TEST

START_TEST(a_drained_block_gives_its_memory_back_and_keeps_its_place)
{
	struct rota_block *block, *other;

	open_arena();
	block = take(&arena.heap, 4 * MIB);

	const uint64_t offset = block->offset;

	ck_assert_uint_eq(backed_bytes(peer.fd), 4 * MIB);
	rota_heap_give(block);
	require(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 16 * MIB, 16 * MIB }) == 0);
	ck_assert_int_eq(rota_heap_take(&arena.heap, 32 * MIB, &other), -EFBIG);
	ck_assert_uint_eq(backed_bytes(peer.fd), 0);
	ck_assert_uint_eq(take(&arena.heap, 4 * MIB)->offset, offset);
	ck_assert_uint_eq(backed_bytes(peer.fd), 4 * MIB);
	rota_arena_deinit(&arena);
}
END_TEST

START_TEST(each_loan_ends_once_and_numbers_are_reused)
{
	static char items[300];
	char *model[ROTA_COUNT(items)] = { 0 };
	struct rota_loans loans = { 0 };
	size_t size_bytes = 0, count = 0;
	uint64_t seed = 2;

	for (unsigned i = 0; i < 20000; i++) {
		uint32_t number = random_below(&seed, ROTA_COUNT(items));
		char *item = &items[number];

		if (count < ROTA_COUNT(items) && random_below(&seed, 5) < 2) {
			require(!rota_loans_open(&loans, item, (size_t)(item - items), &number));
			require(number < ROTA_COUNT(items) && !model[number]);
			model[number] = item;
			size_bytes += (size_t)(item - items);
			count++;
		} else {
			require(rota_loans_close(&loans, number) == model[number]);
			size_bytes -= model[number] ? (size_t)(model[number] - items) : 0;
			count -= model[number] != NULL;
			model[number] = NULL;
		}
		require(loans.count == count && loans.size_bytes == size_bytes);
	}
	ck_assert_ptr_null(rota_loans_close(&loans, UINT32_MAX));
	rota_loans_deinit(&loans);
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;
	Suite *suite = suite_with_case("shared memory", &tests);

	tcase_add_test(tests, a_segment_grows_and_never_shrinks);
	tcase_add_test(tests, a_whole_segment_is_checked_and_can_be_sealed);
	tcase_add_test(tests, a_block_is_large_enough_and_under_a_quarter_too_large);
	tcase_add_test(tests, a_pinned_block_keeps_its_pages);
	tcase_add_test(tests, a_steady_load_fills_nothing_new);
	tcase_add_test(tests, idle_memory_stays_in_proportion_to_the_peak);
	tcase_add_test(tests, idle_blocks_go_back_before_a_heap_fails);
	tcase_add_test(tests, a_peer_finds_every_block_even_after_the_owner_has_gone);
	tcase_add_test(tests, a_range_outside_the_arena_or_across_windows_is_refused);
	tcase_add_test(tests, a_drained_block_gives_its_memory_back_and_keeps_its_place);
	tcase_add_test(tests, each_loan_ends_once_and_numbers_are_reused);
	if (can_filter_system_calls()) {
		tcase_add_test(tests, more_than_the_machine_has_is_refused_before_any_is_taken);
		tcase_add_test(tests, a_lack_of_memory_is_an_error_and_no_signal);
	}
	return suite;
}
