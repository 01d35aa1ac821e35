/*
 * A member is killed, or stopped and later resumed, at each instruction of each operation on its
 * links. The other two run on this thread meanwhile, so if either waited for it the test would
 * time out.
 */
#include <stdio.h>

#include "tests/shm/tracer.h"
#include "tests/shm/trio.h"
#include "tests/support/process.h"

enum {
	MOST_POINTS = 1 << 14,
	CHUNK_SLOTS = (64 << 10) / ROTA_SLOT_BYTES,
	RING_MESSAGES = TRIO_RING_SLOTS - 1,	  /* the last slot is for a jump */
	MEANWHILE_MESSAGES = TRIO_RING_SLOTS + 1, /* more than the ring holds */
#ifdef __SANITIZE_ADDRESS__
	STRIDE = 23, /* most instructions are the sanitizers' own, and a fork costs far more */
#else
	STRIDE = 1,
#endif
};

/* Each leaves a link from @writer to @reader ready for the next message to do something. */

static void leave_fresh(enum role writer, enum role reader)
{
	(void)writer;
	(void)reader;
}

static void pass(enum role writer, enum role reader, unsigned count, size_t size_bytes)
{
	trio_send(writer, reader, count, size_bytes);
	require(trio_receive(reader, writer, count) == count);
}

static void approach_report(enum role writer, enum role reader)
{
	pass(writer, reader, ROTA_RING_REPORT_SLOTS - 1, SMALL_BYTES);
}

static void fill_ring(enum role writer, enum role reader)
{
	trio_send(writer, reader, RING_MESSAGES, SMALL_BYTES);
	require(!trio[writer].links[reader]->out.room);
}

static void fill_chunk(enum role writer, enum role reader)
{
	trio_send(writer, reader, RING_MESSAGES + CHUNK_SLOTS - 1, SMALL_BYTES);
	require(!trio[writer].links[reader]->out.room);
}

static void empty_chunk(enum role writer, enum role reader)
{
	pass(writer, reader, RING_MESSAGES + CHUNK_SLOTS - 1, SMALL_BYTES);
	require(!trio[writer].links[reader]->out.room);
}

static void return_block(enum role writer, enum role reader)
{
	pass(writer, reader, 1, LARGE_BYTES);
	require(trio[writer].links[reader]->loans.count == 1);
}

static void keep_block(enum role writer, enum role reader)
{
	pass(writer, reader, 1, LARGE_BYTES);
	pass(reader, writer, 1, LARGE_BYTES);
	require(trio[writer].links[reader]->kept.data);
}

static const struct scene {
	const char *name;
	void (*prepare)(enum role writer, enum role reader);
	size_t size_bytes;
} scenes[] = {
	{ "a message that frees slots", approach_report, SMALL_BYTES },
	{ "a jump out of the ring", fill_ring, SMALL_BYTES },
	{ "a jump to a second chunk", fill_chunk, SMALL_BYTES },
	{ "a jump back to the ring", empty_chunk, SMALL_BYTES },
	{ "a loan from a new arena", leave_fresh, LARGE_BYTES },
	{ "a loan of a returned block", return_block, LARGE_BYTES },
	{ "a block that is sent back", keep_block, LARGE_BYTES },
}, *scene;

/* The victim's part in the scene's message. */

static void prepare_to_write(void)
{
	scene->prepare(VICTIM, SURVIVOR);
}

static void write_message(void)
{
	trio_send(VICTIM, SURVIVOR, 1, scene->size_bytes);
}

static void prepare_to_read(void)
{
	scene->prepare(SURVIVOR, VICTIM);
	trio_send(SURVIVOR, VICTIM, 1, scene->size_bytes);

	const unsigned earlier = trio[SURVIVOR].sent[VICTIM] - trio[VICTIM].received[SURVIVOR] - 1;

	require(trio_receive(VICTIM, SURVIVOR, earlier) == earlier);
}

static void read_message(void)
{
	require(trio_receive(VICTIM, SURVIVOR, 1) == 1);
}

/* As a member does when it runs out of work. */
static void settle_and_doze(void)
{
	trio_settle(VICTIM);
	trio_doze(VICTIM);
}

static const struct part {
	const char *name;
	void (*prepare)(void);
	void (*act)(void);
} writing = { "writing", prepare_to_write, write_message },
  reading = { "reading", prepare_to_read, read_message },
  dozing = { "going to sleep before", prepare_to_write, settle_and_doze }, *part;

static void require_no_loans(enum role lender, enum role borrower)
{
	require(trio[lender].links[borrower]->loans.count == 0);
}

static void be_victim(void)
{
	part->act();
	tracer_pause();
	trio_catch_up(VICTIM);
	trio_settle(VICTIM);
	for (enum role other = SURVIVOR; other < ROLES; other++) {
		require(trio[VICTIM].received[other] ==
			trio[other].sent[VICTIM] + MEANWHILE_MESSAGES);
		require_no_loans(VICTIM, other);
	}
}

static pid_t start_victim(void)
{
	trio_open();
	part->prepare();
	trio_doze(SURVIVOR);
	return tracer_start(be_victim);
}

/* The bystander must be able to wake the survivor, and blocks go to and fro between them. */
static void talk_past_victim(void)
{
	trio_send(BYSTANDER, SURVIVOR, 1, LARGE_BYTES);
	trio_catch_up(SURVIVOR);
	pass(SURVIVOR, BYSTANDER, 2, LARGE_BYTES);
	require(trio[SURVIVOR].received[BYSTANDER] == trio[BYSTANDER].sent[SURVIVOR]);
}

static void carry_on_without_victim(void)
{
	talk_past_victim();
	for (enum role role = SURVIVOR; role < ROLES; role++) {
		trio_send(role, VICTIM, 1, LARGE_BYTES);
		trio_send(role, VICTIM, MEANWHILE_MESSAGES - 1, SMALL_BYTES);
	}
	trio_doze(SURVIVOR);
}

/* Twice, so that each sees what the other has returned. */
static void settle_others(void)
{
	for (unsigned i = 0; i < 2; i++) {
		trio_settle(SURVIVOR);
		trio_settle(BYSTANDER);
	}
}

static void reclaim_and_audit(void)
{
	for (enum role role = SURVIVOR; role < ROLES; role++) {
		trio[role].links[VICTIM]->shut = true;
		rota_link_reclaim(trio[role].links[VICTIM]);
	}
	talk_past_victim();
	settle_others();
	for (enum role role = SURVIVOR; role < ROLES; role++) {
		require(trio[role].store.arena.heap.held_bytes == 0);
		require(trio[role].links[VICTIM]->borrowed == 0);
	}
	trio_close();
}

/* How many of the victim's messages, from after the fork, have arrived. */
static uint64_t arrivals(void)
{
	return trio[SURVIVOR].received[VICTIM] - trio[VICTIM].sent[SURVIVOR];
}

/* Returns arrivals(). */
static uint64_t kill_at(struct point point)
{
	pid_t victim = start_victim();

	tracer_run_to(victim, point);
	kill_child(victim);
	carry_on_without_victim();
	reclaim_and_audit();
	return arrivals();
}

static void stop_at(struct point point)
{
	pid_t victim = start_victim();

	tracer_run_to(victim, point);
	carry_on_without_victim();
	tracer_resume(victim);
	trio_catch_up(SURVIVOR);
	require(arrivals() == (part == &writing));
	talk_past_victim();
	settle_others();
	tracer_finish(victim);
	settle_others();
	require_no_loans(SURVIVOR, VICTIM);
	require_no_loans(BYSTANDER, VICTIM);
	reclaim_and_audit();
}

static void interrupt_everywhere(const struct part *victims_part, int scene_index)
{
	static struct point points[MOST_POINTS];

	part = victims_part;
	scene = &scenes[scene_index];

	pid_t victim = start_victim();
	size_t count = tracer_list_points(victim, points, ROTA_COUNT(points));
	uint64_t arrived = 0;

	kill_child(victim);
	trio_close();
	printf("%s %s: %zu points\n", part->name, scene->name, count);
	require(count > 0 && kill_at(points[0]) == 0);
	/* Up to one instruction nothing is sent, and from there on all of it is. */
	for (size_t i = (count - 1) % STRIDE; i < count; i += STRIDE) {
		uint64_t earlier = arrived;

		arrived = kill_at(points[i]);
		require(arrived >= earlier);
		stop_at(points[i]);
	}
	require(arrived == (part == &writing));
}

START_TEST(an_interrupted_writer_harms_nobody)
{
	interrupt_everywhere(&writing, _i);
}
END_TEST

START_TEST(an_interrupted_reader_harms_nobody)
{
	interrupt_everywhere(&reading, _i);
}
END_TEST

/* In the last scene it has a block to return and another to take back. */
START_TEST(an_interrupted_sleeper_harms_nobody_and_is_woken)
{
	interrupt_everywhere(&dozing, ROTA_COUNT(scenes) - 1);
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;
	Suite *suite = suite_with_case("interruptions", &tests);

	if (!tracer_is_allowed())
		suite_skip("ptrace is refused here");
	tcase_add_loop_test(tests, an_interrupted_writer_harms_nobody, 0, ROTA_COUNT(scenes));
	tcase_add_loop_test(tests, an_interrupted_reader_harms_nobody, 0, ROTA_COUNT(scenes));
	tcase_add_test(tests, an_interrupted_sleeper_harms_nobody_and_is_woken);
	return suite;
}
