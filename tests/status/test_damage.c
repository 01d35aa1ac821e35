/* Shared memory that is changing, nonsense, or of another release. */
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "onlooker/reading.h"
#include "tests/status/look.h"
#include "tests/support/random.h"
#include "tests/support/ranks.h"
#include "tools/status.h"

enum {
	ROUNDS = 1500
};

static uint64_t seed = 1;

/* A segment that the job's stopped supervisor holds, or part of one, to scribble on. */
static void *map_to_write(pid_t supervisor, int fd, uint64_t offset, size_t size_bytes)
{
	char path[64];
	void *base = NULL;

	snprintf(path, sizeof(path), "/proc/%d/fd/%d", supervisor, fd);
	fd = open(path, O_RDWR);
	require(fd >= 0 && rota_segment_map(fd, offset, size_bytes, true, &base) == 0);
	close(fd);
	return base;
}

static struct rota_board *board_of(pid_t supervisor)
{
	const int fd = rota_process_find_segment(supervisor, "rota-board");
	struct rota_board *board = map_to_write(getpid(), fd, 0, sizeof(*board));

	close(fd);
	return board;
}

static struct rota_bulletin *bulletin_of(const struct rota_board *board, unsigned seat)
{
	return map_to_write(seen->job.supervisor, board->seats[seat].memory_fd,
			    rota_bulletin_offset(seat), sizeof(struct rota_bulletin));
}

/* Prints it both ways, and checks that neither has a byte that steers a terminal. */
static void look_and_print(void)
{
	char *text = NULL;
	size_t size_bytes;
	FILE *stream = open_memstream(&text, &size_bytes);

	require(stream);
	rota_snapshot_print_text(stream, look());
	rota_snapshot_print_json(stream, seen);
	fclose(stream);
	for (size_t i = 0; i < size_bytes; i++)
		require((unsigned char)text[i] >= ' ' || text[i] == '\n');
	free(text);
}

struct target {
	void *start;
	size_t size_bytes;
};

#define TARGET(object) ((struct target){ (void *)&(object), sizeof(object) })

/* Damages a few bytes of one target, or all of them, looks, and puts them back. */
static void damage_in_turn(const struct target *targets, size_t count)
{
	for (unsigned round = 0; round < ROUNDS; round++) {
		const struct target target = targets[round % count];
		unsigned char *bytes = target.start, *saved = malloc(target.size_bytes);
		const size_t hits = round % 5 ? 1 + round % 4 : 4 * target.size_bytes;

		require(saved);
		memcpy(saved, bytes, target.size_bytes);
		for (size_t i = 0; i < hits; i++)
			bytes[random_below(&seed, target.size_bytes)] =
				(unsigned char)random_below(&seed, round % 3 ? 256 : 10);
		look_and_print();
		if (round % 300 == 0)
			assert_json("j[\"error\"] is None");
		memcpy(bytes, saved, target.size_bytes);
		free(saved);
	}
}

static void damage_job(unsigned waiting_seat)
{
	struct rota_board *board = board_of(seen->job.supervisor);
	struct rota_bulletin *bulletin = bulletin_of(board, waiting_seat);
	struct rota_edition *edition = &bulletin->editions[bulletin->edition_count % 2];
	const struct target targets[] = {
		TARGET(board->device_count),
		TARGET(board->graph_count),
		TARGET(board->clique_count),
		TARGET(board->has_ranks),
		TARGET(board->failure_plus_one),
		TARGET(board->devices[1]),
		TARGET(board->placements[0]),
		{ &board->seats[1], ROTA_SHM_APART / 4 },
		TARGET(board->workers[0]),
		TARGET(board->graphs[0]),
		TARGET(*bulletin),
		{ edition, offsetof(struct rota_edition, waits) },
		TARGET(edition->waits[0]),
		{ &edition->waits[0], offsetof(struct rota_wait_record, loops) + 32 },
	};

	require(edition->wait_count > 0);
	damage_in_turn(targets, ROTA_COUNT(targets));
}

START_TEST(nonsense_in_a_job_of_graphs_is_survived)
{
	struct test_job job = start_job_with(TEXTS(SUMMING_LOOP), PATIENT);

	look_at(job.job);
	stop_asleep(&job, 2);
	submit_request(job.model, ONE_INT(3));
	await_wait(0, ROTA_AWAITS_COLLECTIVE, 2);
	stop_process(job.supervisor);
	for (unsigned seat = 0; seat < 2; seat++)
		stop_asleep(&job, seat);
	damage_job(0);
	for (unsigned seat = 0; seat < 3; seat++)
		resume_worker(&job, seat);
	stop_job(&job);
}
END_TEST

START_TEST(nonsense_in_a_job_of_ranks_is_survived)
{
	struct rota_job *job = start_job_of_ranks(2);
	struct rota_rank *rank = NULL;
	struct rota_error err;
	pid_t children[2];

	look_at(job);
	for (unsigned i = 0; i < 2; i++) {
		if ((children[i] = start_child()))
			continue;
		assert_ok(rota_rank_join(rota_job_name(job), i, PATIENCE_NS, &rank, &err));
		if (i == 0)
			(void)rota_barrier(rota_rank_group(rank), NULL);
		pause();
	}
	await_wait(0, ROTA_AWAITS_CALL, 1);
	stop_process(seen->job.supervisor);
	stop_process(children[0]);
	damage_job(0);
	kill_child(children[0]);
	kill_child(children[1]);
	rota_job_stop(job);
}
END_TEST

/* Plans are sealed, so this reads a damaged copy of one. */
START_TEST(nonsense_in_a_plan_is_survived)
{
	struct test_job job = start_job_with(TEXTS(SUMMING_LOOP), PATIENT);
	const int fd = rota_process_find_segment(job.supervisor, "rota-plan");
	const struct rota_window plan = rota_window_open(fd, 0, 0);
	unsigned char *copy = malloc(plan.size_bytes);
	unsigned found = 0;

	look_at(job.job);
	require(plan.base && copy);

	const struct rota_reading reading = { look(), .plans = { { copy, plan.size_bytes } } };

	for (unsigned round = 0; round < 20 * ROUNDS; round++) {
		memcpy(copy, plan.base, plan.size_bytes);
		for (unsigned i = 0; i < round % 200; i++)
			copy[random_below(&seed, plan.size_bytes)] =
				(unsigned char)random_below(&seed, 256);

		const struct rota_node_view node =
			rota_reading_node(&reading, 0, seen->members[1].device, round % 32);

		require(strnlen(node.name, sizeof(node.name)) < sizeof(node.name));
		found += node.op != NULL;
	}
	require(found > ROUNDS);
	free(copy);
	finish_job(&job);
}
END_TEST

START_TEST(another_release_is_named_and_not_read)
{
	struct rota_job *job = start_job_of_ranks(1);

	look_at(job);
	board_of(look()->job.supervisor)->header.version++;
	check_example(&(struct example){
		STATUS "2>&1",
		1,
		{ "Unreadable: it is not of this release of rota", "/exe status" } });
	assert_json("\"release\" in j[\"error\"] and \"ranks\" not in j");
	rota_job_stop(job);
}
END_TEST

START_TEST(looking_at_a_job_in_turmoil_changes_no_answer)
{
	setenv("ROTA_WAIT", "sleep", true); /* an edition for every message */

	struct test_job job = start_job_with(TEXTS(SUMMING_LOOP),
					     OPTIONS(.max_restarts = 100, .restart_delay_ns = 1));
	_Atomic unsigned *looks = shared_memory(sizeof(*looks));

	look_at(job.job);

	const pid_t onlooker = start_child();

	if (!onlooker)
		for (;; ++*looks)
			look_and_print();
	for (unsigned round = 0; round < 20 || *looks < 200; round++) {
		struct test_job other = attach_to(&job);
		struct rota_request *request = run_request(other.model, ONE_INT(50));

		assert_output(request, 0, *ONE_INT(50));
		rota_client_close(other.client);
		require(!has_exited(onlooker));
		if (round < 20) {
			kill_worker(&job, round % 3);
			await_recovery(&job);
		}
	}
	kill_child(onlooker);
	finish_job(&job);
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;
	Suite *suite = suite_with_case("status of damaged jobs", &tests);

	tcase_add_test(tests, nonsense_in_a_job_of_graphs_is_survived);
	tcase_add_test(tests, nonsense_in_a_job_of_ranks_is_survived);
	tcase_add_test(tests, nonsense_in_a_plan_is_survived);
	tcase_add_test(tests, another_release_is_named_and_not_read);
	tcase_add_test(tests, looking_at_a_job_in_turmoil_changes_no_answer);
	return suite;
}
