/* Recording jobs, and what is made of the events. */
#include <signal.h>

#include "tests/command/example.h"
#include "tests/stage/staging.h"
#include "tests/support/random.h"
#include "tests/support/ranks.h"
#include "tests/support/relay.h"
#include "tools/trace/timeline.h"

#define ROTA "\"$ROTA_PROGRAM\" "
#define EXAMPLES "\"$ROTA_SOURCE\"/docs/examples/"
/* Standard output is what the checker finds in the file. */
#define TRACED(run)                                           \
	"t=$(mktemp) && " ROTA run " --trace $t 2>&1 | cat; " \
	"python3 \"$ROTA_SOURCE\"/tests/trace/shape.py $t; s=$?; rm $t; exit $s"

static const struct example examples[] = {
	{ TRACED("run " EXAMPLES "collatz.yaml --input start=27 --repeat 3"),
	  0,
	  { "Graph 'collatz': 3 whole requests\n\nThe critical path of the median one",
	    "('worker CPU:0', 'worker CPU:1'), ('worker CPU:1', 'worker CPU:0')]",
	    "'Mul walk.step.else/Mul'" } },
	{ TRACED("run " EXAMPLES "halves.yaml --input x=[[1,2]]"),
	  0,
	  { "{\"y\": [[5.0, 4.0]]}\n", "The critical path of the request", "'AllReduce s1'" } },
	{ "printf %s 'outputs: {\"<\\\"\\\\\": {Mod: [1, 0]}}' | (" TRACED("run /dev/stdin") ")",
	  0,
	  { "1 whole request", "'Mod <\"\\\\/Mod'" } },
	{ ROTA "run " EXAMPLES "halves.yaml --input x=[[1,2]] --trace /dev/full 2>&1",
	  1,
	  { "/dev/full: No space left" } },
	{ ROTA "trace \"absent-$$\" 2>&1", 2, { "no job called 'absent-" } },
	{ ROTA "trace a b 2>&1", 2, { "at most one job" } },
	{ ROTA "trace a --events 99999999 2>&1", 2, { "--events" } },
};

START_TEST(commands_write_what_perfetto_needs)
{
	check_example(&examples[_i]);
}
END_TEST

static void start_recording(struct rota_recording *recording, const struct test_job *job,
			    size_t events)
{
	assert_ok(rota_recording_start(recording,
				       &(struct rota_job_address){ .supervisor = job->supervisor },
				       events, &err));
}

/* Stops and closes it. The text lasts until the next call. */
static const char *summary_of(struct rota_recording *recording)
{
	static char text[1 << 14];
	FILE *stream = fmemopen(text, sizeof(text), "w");
	struct rota_timeline timeline;

	rota_recording_stop(recording);
	assert_ok(rota_timeline_read(&timeline, recording, &err));
	assert_ok(rota_timeline_print_summary(&timeline, stream, &err));
	fclose(stream);
	rota_timeline_free(&timeline);
	rota_recording_close(recording);
	return text;
}

#define assert_says(summary, phrase) ck_assert_msg(strstr(summary, phrase), "%s", summary)

/* The order of events decides the path, so how long the other branch takes plays no part. */
START_TEST(the_critical_path_goes_by_way_of_what_finished_last)
{
	struct test_job job =
		start_job("inputs: [{name: x, " INT_VECTOR "}, {name: y, " INT_VECTOR "}]\nnodes:\n"
			  "  left: {Stage: x, device: CPU:0, " DOES(
				  "double") ", " INT_VECTOR "}\n"
					    "  right: {Stage: y, device: CPU:1, " DOES(
						    "double") ", " INT_VECTOR "}\n"
							      "outputs: {sum: {Add: [left, right], "
							      "device: CPU:2}}\n");
	struct rota_recording recording;

	start_recording(&recording, &job, 0);

	const int64_t began_ns = rota_now_ns();
	struct rota_request *request =
		submit_request(job.model, INPUTS(INTS(_i ? 1 : HOLD), INTS(_i ? HOLD : 1)));

	await(panel->held && meter_of(job.model, !_i).rows);
	pause_worker(&job, !_i);
	pause_worker(&job, 2);
	resume_worker(&job, 2);
	usleep((useconds_t)((rota_now_ns() - began_ns) / ROTA_US) + 50000);
	panel->is_open = true;
	finish_with(request, INTS(0));
	resume_worker(&job, !_i);

	const char *summary = summary_of(&recording);

	assert_says(summary, _i ? "CPU:1 runs Stage 'right'" : "CPU:0 runs Stage 'left'");
	require(!strstr(summary, _i ? "'left'" : "'right'"));
	finish_staged_job(&job);
}
END_TEST

static bool has_lane(pid_t pid)
{
	char command[64];

	snprintf(command, sizeof(command), "grep -q rota-trace /proc/%d/maps", pid);
	return system(command) == 0; /* NOLINT(cert-env33-c) */
}

START_TEST(a_running_job_is_traced_by_one_at_a_time_and_again_later)
{
	struct test_job job = start_job(relay_text(2));
	struct rota_recording recording, second;

	for (int round = 0; round < 2; round++) {
		run_relays(&job, 1);
		require(!has_lane(worker_pid(&job, 0)));
		start_recording(&recording, &job, 0);
		assert_fails(rota_recording_start(&second, &recording.job, 0, &err),
			     ROTA_ALREADY_EXISTS, "is tracing it already");
		rota_recording_close(&second);
		finish_relay(&job, submit_relay(&job, 1, RELAY_LARGE), 1, RELAY_LARGE);
		require(has_lane(worker_pid(&job, 0)));
		kill_worker(&job, 1);
		await_recovery(&job);
		finish_relay(&job, submit_relay(&job, 2, RELAY_LARGE), 2, RELAY_LARGE);

		const char *summary = summary_of(&recording);

		assert_says(summary, "from 4 processes");
		assert_says(summary, "2 whole requests");
	}
	finish_job(&job);
}
END_TEST

START_TEST(a_tracer_that_is_killed_costs_one_lane_and_is_succeeded)
{
	struct test_job job = start_job(relay_text(2));
	struct rota_recording recording;
	const pid_t tracer = start_child();

	if (!tracer) {
		start_recording(&recording, &job, 100);
		pause();
	}
	await(atomic_load(&job.board->tracer));
	await((run_relays(&job, 1), has_lane(worker_pid(&job, 0))));
	kill_child(tracer);
	await((run_relays(&job, 100), !has_lane(worker_pid(&job, 0))));
	start_recording(&recording, &job, 100);
	await((run_relays(&job, 100), rota_recording_is_over(&recording)));
	assert_says(summary_of(&recording), "one ran out of room");
	finish_job(&job);
}
END_TEST

START_TEST(damaged_lanes_are_survived)
{
	struct test_job job = start_job(relay_text(2));
	struct rota_recording recording;
	uint64_t seed = 5;
	void *lane;

	for (int round = 0; round < 30; round++) {
		start_recording(&recording, &job, 100);
		run_relays(&job, 3);
		rota_recording_stop(&recording);
		require(!rota_segment_map(recording.fd,
					  rota_trace_lane_offset(recording.head, round % 3),
					  ROTA_SHM_PAGE_BYTES, true, &lane));
		for (int i = 0; i < 60; i++)
			((uint8_t *)lane)[random_below(&seed, 1024)] =
				(uint8_t)random_below(&seed, i % 2 ? 256 : 12);
		rota_segment_unmap(lane, ROTA_SHM_PAGE_BYTES);
		assert_says(summary_of(&recording), "whole request");
	}
	finish_job(&job);
}
END_TEST

START_TEST(ranks_are_traced_and_the_last_to_come_is_named)
{
	struct rota_job *job = start_job_of_ranks(2);
	struct rota_recording recording;
	struct rota_rank *rank;
	struct rota_work *work = NULL;
	rota_job_list found;
	_Atomic int *begun = shared_memory(sizeof(*begun));

	assert_ok(rota_jobs_find(rota_job_name(job), &found, &err));
	assert_ok(rota_recording_start(&recording, &found.items[0], 0, &err));
	free(found.items);

	const pid_t child = start_child();

	assert_ok(rota_rank_join(rota_job_name(job), !child, 0, &rank, &err));

	struct rota_key *key = open_key_between(rank, 0, 1, "k");

	for (int i = 1; i <= 5; i++) {
		await(child || *begun == i);
		assert_ok(rota_collective_start(rota_rank_group(rank),
						&(struct rota_collective){ .kind = ROTA_BARRIER },
						&work, &err));
		*begun += child != 0;
		assert_ok(rota_work_wait(work, 0, &err));
		rota_work_free(work);
	}
	if (child)
		send_number(key, 7);
	else
		require(receive_number(key) == 7);
	rota_rank_leave(rank);
	if (!child)
		_exit(0);
	finish_child(child);
	rota_job_stop(job);
	rota_recording_stop(&recording);

	struct rota_timeline timeline;
	unsigned arrows = 0;

	assert_ok(rota_timeline_read(&timeline, &recording, &err));
	for (size_t i = 0; i < timeline.moments.count; i++)
		arrows += timeline.moments.items[i].event.kind == ROTA_TRACE_RECEIVE &&
			  timeline.moments.items[i].cause != ROTA_NO_MOMENT;
	rota_timeline_free(&timeline);
	require(arrows == 1);

	const char *summary = summary_of(&recording);

	assert_says(summary, "    0            5            0 ");
	assert_says(summary, "    1            5            5 ");
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;
	Suite *suite = suite_with_panel("trace", &tests);

	tcase_add_loop_test(tests, commands_write_what_perfetto_needs, 0, ROTA_COUNT(examples));
	tcase_add_loop_test(tests, the_critical_path_goes_by_way_of_what_finished_last, 0, 2);
	tcase_add_test(tests, a_running_job_is_traced_by_one_at_a_time_and_again_later);
	tcase_add_test(tests, a_tracer_that_is_killed_costs_one_lane_and_is_succeeded);
	tcase_add_test(tests, damaged_lanes_are_survived);
	tcase_add_test(tests, ranks_are_traced_and_the_last_to_come_is_named);
	return suite;
}
