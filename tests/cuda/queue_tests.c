/* A GPU as a queue: memory, copies, marks and wake-ups. */
#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/cuda/rig.h"

enum {
	/* More than the staging ring holds, and not a round number. */
	LARGE_BYTES = (70 << 20) + 12345,
	WAKE_TIMEOUT_MS = 30000,
};

static struct rota_device *gpu;
static struct rota_error err;

static void open_gpu(void)
{
	gpu = rig_open(&rota_cuda_ops, 0);
}

static void close_gpu(void)
{
	gpu->ops->close(gpu);
}

static uint64_t last_reached(void)
{
	uint64_t reached;

	assert_ok(gpu->ops->poll(gpu, &reached, &err));
	return reached;
}

static void queue_round_trip(void *to, void *by_way_of, const void *from, size_t size_bytes)
{
	assert_ok(gpu->ops->copy(gpu, ROTA_COPY_TO_DEVICE, by_way_of, from, size_bytes, &err));
	assert_ok(gpu->ops->copy(gpu, ROTA_COPY_TO_HOST, to, by_way_of, size_bytes, &err));
}

/* Shared, as a worker's arenas are. No two nearby words are alike. */
static char *map_pattern(size_t size_bytes, uint32_t seed)
{
	uint32_t *words =
		mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	ck_assert_ptr_ne(words, MAP_FAILED);
	for (uint32_t i = 0; i < size_bytes / sizeof(*words); i++)
		words[i] = i * seed;
	return (char *)words;
}

START_TEST(marks_count_up_and_wait_for_earlier_work)
{
	int gate = rig_hold(gpu);
	uint64_t mark;

	for (uint64_t expected = 1; expected <= 3; expected++) {
		assert_ok(gpu->ops->mark(gpu, &mark, &err));
		ck_assert_uint_eq(mark, expected);
	}
	/* Long enough for poll to ask the driver too, which must not take waiting for a fault. */
	for (int i = 0; i < 5; i++, usleep(1000))
		ck_assert_uint_eq(last_reached(), 0);
	rig_release(gate);
	assert_ok(rig_finish(gpu, &err));
	ck_assert_uint_eq(last_reached(), 4);
}
END_TEST

START_TEST(copying_and_freeing_do_not_wait_for_the_stream)
{
	void *memory = gpu->ops->allocate(gpu, sizeof(int));
	int gate = rig_hold(gpu);
	int sent = 42;
	int received = 0;

	queue_round_trip(&received, memory, &sent, sizeof(sent));
	gpu->ops->free(gpu, memory);
	ck_assert_uint_eq(last_reached(), 0);
	ck_assert_int_eq(received, 0);
	rig_release(gate);
	assert_ok(rig_finish(gpu, &err));
	ck_assert_int_eq(received, sent);
}
END_TEST

START_TEST(a_mark_delivers_only_the_copies_before_it)
{
	void *memory = gpu->ops->allocate(gpu, sizeof(int));
	int sent[] = { 1, 2 };
	int received[] = { 0, 0 };
	uint64_t mark;
	int gate;

	queue_round_trip(&received[0], memory, &sent[0], sizeof(int));
	assert_ok(gpu->ops->mark(gpu, &mark, &err));
	gate = rig_hold(gpu);
	queue_round_trip(&received[1], memory, &sent[1], sizeof(int));
	while (last_reached() < mark)
		usleep(100);
	ck_assert_int_eq(received[0], 1);
	ck_assert_int_eq(received[1], 0);
	rig_release(gate);
	assert_ok(rig_finish(gpu, &err));
	ck_assert_int_eq(received[1], 2);
	gpu->ops->free(gpu, memory);
}
END_TEST

START_TEST(a_copy_may_be_larger_than_the_staging_ring)
{
	char *sent = map_pattern(LARGE_BYTES, 2654435761U);
	char *received = map_pattern(LARGE_BYTES, 0);
	void *memory = gpu->ops->allocate(gpu, LARGE_BYTES);

	queue_round_trip(received, memory, sent, LARGE_BYTES);
	assert_ok(rig_finish(gpu, &err));
	ck_assert(memcmp(sent, received, LARGE_BYTES) == 0);
	gpu->ops->free(gpu, memory);
}
END_TEST

/* Something is always unmarked when poll runs, so the ring never starts over and has to wrap. */
START_TEST(copies_of_any_size_overlap_and_wrap_the_ring)
{
	char *sent = map_pattern(LARGE_BYTES, 2246822519U);
	char *received = map_pattern(LARGE_BYTES, 0);
	char *memory = gpu->ops->allocate(gpu, LARGE_BYTES);
	unsigned seed = 1;
	uint64_t mark;

	for (size_t done = 0, size_bytes; done < LARGE_BYTES; done += size_bytes) {
		unsigned scale = (unsigned)rand_r(&seed) % 22;

		size_bytes = (size_t)rand_r(&seed) % ((size_t)1 << scale);
		size_bytes = size_bytes < LARGE_BYTES - done ? size_bytes : LARGE_BYTES - done;
		assert_ok(gpu->ops->mark(gpu, &mark, &err));
		queue_round_trip(received + done, memory + done, sent + done, size_bytes);
		ck_assert_uint_le(last_reached(), mark);
	}
	assert_ok(rig_finish(gpu, &err));
	ck_assert(memcmp(sent, received, LARGE_BYTES) == 0);
	gpu->ops->free(gpu, memory);
}
END_TEST

START_TEST(a_wake_up_comes_after_the_marks_before_it)
{
	struct pollfd waiter = { .fd = eventfd(0, EFD_NONBLOCK), .events = POLLIN };
	int gate = rig_hold(gpu);
	uint64_t mark;

	assert_ok(gpu->ops->mark(gpu, &mark, &err));
	assert_ok(gpu->ops->wake_when_done(gpu, waiter.fd, &err));
	ck_assert_int_eq(poll(&waiter, 1, 5), 0);
	rig_release(gate);
	ck_assert_int_eq(poll(&waiter, 1, WAKE_TIMEOUT_MS), 1);
	ck_assert_uint_eq(last_reached(), mark);
	close(waiter.fd);
}
END_TEST

START_TEST(running_out_of_memory_does_not_lose_the_device)
{
	void *memory;

	ck_assert_ptr_null(gpu->ops->allocate(gpu, (size_t)1 << 46));
	memory = gpu->ops->allocate(gpu, 1);
	ck_assert_ptr_nonnull(memory);
	ck_assert_uint_eq((uintptr_t)memory % 64, 0);
	gpu->ops->free(gpu, memory);
	assert_ok(rig_finish(gpu, &err));
}
END_TEST

TCase *queue_tests(void)
{
	TCase *tests = tcase_create("queue");

	tcase_add_checked_fixture(tests, open_gpu, close_gpu);
	tcase_add_test(tests, marks_count_up_and_wait_for_earlier_work);
	tcase_add_test(tests, copying_and_freeing_do_not_wait_for_the_stream);
	tcase_add_test(tests, a_mark_delivers_only_the_copies_before_it);
	tcase_add_test(tests, a_copy_may_be_larger_than_the_staging_ring);
	tcase_add_test(tests, copies_of_any_size_overlap_and_wrap_the_ring);
	tcase_add_test(tests, a_wake_up_comes_after_the_marks_before_it);
	tcase_add_test(tests, running_out_of_memory_does_not_lose_the_device);
	return tests;
}
