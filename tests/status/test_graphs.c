/* Jobs of graphs, healthy and hung. */
#include <signal.h>
#include <unistd.h>

#include "tests/status/look.h"
#include "tests/support/relay.h"

#define INT_INPUT "inputs: [{name: x, dtype: int32, shape: []}]\n"

static struct rota_error err;

static struct test_job start(const char *text, struct rota_job_options options)
{
	const struct test_job job = start_job_with(TEXTS(text), options);

	look_at(job.job);
	return job;
}

/* A client in a process of its own, which blocks on one request. */
static pid_t start_caller(const struct test_job *job, const struct rota_tensor *inputs)
{
	const pid_t child = start_child();

	if (child)
		return child;

	struct test_job own = attach_to(job);

	rota_request_free(run_request(own.model, inputs));
	rota_client_close(own.client);
	exit(0);
}

START_TEST(an_idle_job_shows_its_parts_and_is_left_asleep)
{
	struct test_job job = start(SUMMING_LOOP, PATIENT);

	rota_request_free(run_request(job.model, ONE_INT(100)));
	for (unsigned seat = 0; seat < 3; seat++) {
		await(is_asleep(seat) && !seen->members[seat].steps && !seen->members[seat].unread);

		const struct rota_member_view *worker = &seen->members[seat];

		require(worker->pid == worker_pid(&job, seat) && !worker->waits.count);
		require(CPU_EQUAL(&worker->placement.cpus, &job.board->placements[seat].cpus));
	}
	require(seen->job.supervisor == job.supervisor && seen->members[3].pid == getpid());
	require(seen->cliques.count == 1 && seen->cliques.items[0].members.words[0] == 7);
	require(seen->cliques.items[0].incarnation == job.board->graphs[0].era);
	await_output("", "Nothing is stuck.\n", "'summing' on CPU:0-2: ready\n",
		     "CPU:0-2 of 'summing': formed, incarnation");

	const uint64_t sleeps = job.board->seats[0].usage.sleeps;

	assert_json("[w[\"device\"] for w in j[\"workers\"]] == [\"CPU:0\", \"CPU:1\", \"CPU:2\"]");
	require(job.board->seats[0].usage.sleeps == sleeps && job.board->seats_used == 4);
	finish_job(&job);
}
END_TEST

START_TEST(a_recv_names_the_stopped_worker_and_its_unread_messages)
{
	struct test_job job = start(INT_INPUT "nodes:\n"
					      "- {name: a, op: Neg, inputs: [x], device: CPU:0}\n"
					      "- {name: b, op: Neg, inputs: [a], device: CPU:1}\n"
					      "- {name: c, op: Neg, inputs: [b], device: CPU:2}\n"
					      "- {name: d, op: Neg, inputs: [c], device: CPU:0}\n"
					      "outputs: {y: d}\n",
				    PATIENT);

	rota_request_free(run_request(job.model, ONE_INT(1)));
	stop_asleep(&job, 1);

	struct rota_request *request = submit_request(job.model, ONE_INT(1));
	const struct rota_wait_view *wait = await_wait(0, ROTA_AWAITS_VALUE, 2);

	require(wait->record.envelope.step.sequence == 2 && wait->record.envelope.step.seat == 3);
	/* CPU:2 has not heard of the step. */
	await(blames(ROTA_BLAME_HALTED, 1) && blame.length == 3 && blame.chain[1] == 2);
	require(seen->members[1].state == ROTA_MEMBER_STOPPED && seen->members[1].unread == 1);
	await_output("", "At fault: worker CPU:1 is stopped; worker CPU:0 has waited ",
		     " for worker CPU:2, which waits for worker CPU:1.\n",
		     ": for worker CPU:2 at Recv 'c' (g.yaml:5), step 2 of client ");
	resume_worker(&job, 1);
	assert_ok(rota_request_wait(request, 0, &err));
	rota_request_free(request);
	await(look() && blame.kind == ROTA_BLAME_NOBODY && !seen->members[0].waits.count);
	finish_job(&job);
}
END_TEST

START_TEST(a_collective_in_a_loop_shows_its_iteration_and_keeps_its_age)
{
	struct test_job job = start(SUMMING_LOOP, PATIENT);
	struct rota_request *request = submit_request(job.model, ONE_INT(INT32_MAX));
	const struct rota_wait_view *wait;

	for (;; resume_worker(&job, 2), usleep(1000)) {
		stop_process(worker_pid(&job, 2));
		await(is_asleep(0) && is_asleep(1) && seen->members[0].waits.count);
		wait = wait_of(0, ROTA_AWAITS_COLLECTIVE);
		if (wait && rota_wait_is_for(wait, 2) && wait->loops[0].number > 0)
			break;
	}
	require(wait->record.loop_count == 1 && strcmp(wait->loops[0].loop, "w") == 0);
	require(strcmp(wait->node.op, "AllReduce") == 0 && wait->node.line == 10);
	await(blames(ROTA_BLAME_HALTED, 2));
	await_output("", "for worker CPU:2 at AllReduce 'w", "(g.yaml:10), step 1 of client ",
		     " of 'w'\n");
	assert_json("any(w[\"loops\"][0][\"iteration\"] > 0 and 2 in w[\"for\"] "
		    "for m in j[\"workers\"] for w in m[\"waits\"])");

	/* A new client wakes it, and it writes another edition. */
	const int64_t since_ns = await_wait(0, ROTA_AWAITS_COLLECTIVE, 2)->record.since_ns;
	const uint64_t sleeps = job.board->seats[0].usage.sleeps;

	rota_client_close(attach_to(&job).client);
	await(job.board->seats[0].usage.sleeps > sleeps);
	require(await_wait(0, ROTA_AWAITS_COLLECTIVE, 2)->record.since_ns == since_ns);
	resume_worker(&job, 2);
	rota_request_free(request);
	stop_job(&job);
}
END_TEST

START_TEST(a_long_healthy_loop_is_no_fault_and_no_deadlock)
{
	setenv("ROTA_WAIT", "sleep", true); /* so that all are often asleep at once */

	struct test_job job = start(SUMMING_LOOP, PATIENT);
	const pid_t caller = start_caller(&job, ONE_INT(INT32_MAX));

	await(look() && wait_of(4, ROTA_AWAITS_ANSWER) &&
	      wait_of(4, ROTA_AWAITS_ANSWER)->lasted_ns > ROTA_LONG_WAIT_NS);
	for (unsigned i = 0; i < 200; i++)
		require(look() &&
			(blame.kind == ROTA_BLAME_NOBODY || blame.kind == ROTA_BLAME_BUSY));
	kill_child(caller);
	stop_job(&job);
}
END_TEST

START_TEST(an_unread_stream_is_blamed_on_its_client)
{
	struct test_job job = start(INT_INPUT "device: CPU:0\nnodes:\n"
					      "  w:\n    init: {i: 0}\n    while: {Less: [i, x]}\n"
					      "    nodes: {tick: {Emit: i}}\n"
					      "    next: {i: {Add: [tick, 1]}}\noutputs: {}\n",
				    PATIENT);
	struct rota_request *request = submit_request(job.model, ONE_INT(1000));

	require(await_wait(0, ROTA_AWAITS_READER, 1)->loops[0].number == ROTA_STREAM_WINDOW);
	require(seen->members[1].unread >= ROTA_STREAM_WINDOW);
	await(blames(ROTA_BLAME_BUSY, 1));
	require(blame.lasted_ns >= ROTA_LONG_WAIT_NS);
	await_output("", "Held up: client ", " to read its stream at Emit ", "iteration 64 of 'w'");
	rota_request_free(request);
	stop_job(&job);
}
END_TEST

START_TEST(a_loop_that_is_too_far_ahead_waits_for_credit)
{
	struct test_job job = start(INT_INPUT "device: CPU:0\nnodes:\n"
					      "  w:\n    init: {i: 0}\n    while: {Less: [i, x]}\n"
					      "    nodes: {far: {Neg: i, device: CPU:1}}\n"
					      "    next: {i: {Add: [i, 1]}}\noutputs: {i: w.i}\n",
				    PATIENT);

	stop_asleep(&job, 1);

	const pid_t caller = start_caller(&job, ONE_INT(1000));

	require(await_wait(0, ROTA_AWAITS_CREDIT, 1)->loops[0].number > 0);
	await(look() && wait_of(3, ROTA_AWAITS_ANSWER) && seen->members[3].pid == caller);
	await_output("", "for worker CPU:1 to catch up, step 1",
		     ": for worker CPU:0, worker CPU:1, step 1\n");
	resume_worker(&job, 1);
	finish_child(caller);
	finish_job(&job);
}
END_TEST

START_TEST(a_long_kernel_is_named)
{
	static int64_t zeros[4096];
	struct test_job job = start("inputs: [{name: x, dtype: int64, shape: [-1]}, "
				    "{name: y, dtype: int64, shape: [-1, 1]}]\nnodes:\n"
				    "- {name: square, op: Add, inputs: [x, y]}\n"
				    "- {name: cube, op: MatMul, inputs: [square, square]}\n"
				    "outputs: {}\n",
				    PATIENT);
	const pid_t caller = start_caller(
		&job,
		(struct rota_tensor[]){ { zeros, sizeof(zeros), { ROTA_INT64, 1, { 4096 } } },
					{ zeros, sizeof(zeros), { ROTA_INT64, 2, { 4096, 1 } } } });

	await(blames(ROTA_BLAME_BUSY, 0) && strcmp(seen->members[0].node.name, "cube") == 0);
	await_output("", "Held up: worker CPU:0 is running MatMul 'cube' (g.yaml:4); client ");
	stop_process(worker_pid(&job, 0));
	await_output("", "At fault: worker CPU:0 is stopped in MatMul 'cube' (g.yaml:4); client ");
	kill_child(caller);
	stop_job(&job);
}
END_TEST

START_TEST(a_worker_that_never_sleeps_still_says_what_its_other_steps_wait_for)
{
	struct test_job job = start_job_with(
		TEXTS("name: spin\ndevice: CPU:0\nnodes:\n"
		      "  w: {init: {i: 0}, while: {Less: [i, 1]}, next: {i: {Mul: [i, 1]}}}\n"
		      "outputs: {i: w.i}\n",
		      SUMMING_LOOP),
		PATIENT);

	look_at(job.job);
	stop_asleep(&job, 2);

	struct rota_request *spin = submit_request(job.model, NULL);
	struct rota_request *sum = submit_request(model_of(&job, "summing"), ONE_INT(5));

	await(look() && wait_of(0, ROTA_AWAITS_COLLECTIVE) && seen->members[0].steps == 2);
	require(seen->members[0].state == ROTA_MEMBER_RUNNING && seen->members[0].ready_steps == 1);
	await_output("", " in graph 'summing', iteration 0 of 'w'\n");
	resume_worker(&job, 2);
	rota_request_free(spin);
	rota_request_free(sum);
	stop_job(&job);
}
END_TEST

START_TEST(queues_and_loans_are_counted_and_the_oldest_waits_are_kept)
{
	struct test_job job = start(SUMMING_LOOP, PATIENT);
	struct rota_request *requests[50];

	stop_asleep(&job, 2);
	for (size_t i = 0; i < ROTA_COUNT(requests); i++)
		requests[i] = submit_request(job.model, ONE_INT(1));
	await(is_asleep(0) && seen->members[0].steps == ROTA_COUNT(requests));
	require(seen->members[0].waits.count == ROTA_BULLETIN_WAITS);
	require(seen->members[0].has_more_waits && !seen->members[0].ready_steps);
	require(seen->members[0].waits.items[0].record.envelope.step.sequence == 1);
	await(look()->members[2].unread >= 3 * ROTA_COUNT(requests));
	await_output("", "worker CPU:0: 24 or more\n");
	resume_worker(&job, 2);
	stop_job(&job);

	job = start(relay_text(2), PATIENT);
	stop_asleep(&job, 1);
	requests[0] = submit_relay(&job, 0, RELAY_LARGE);
	await(look()->members[0].lent_bytes >= RELAY_LARGE * sizeof(int32_t));
	await(look()->members[0].reserved_bytes >= seen->members[0].lent_bytes &&
	      seen->members[0].held_bytes >= seen->members[0].lent_bytes);
	resume_worker(&job, 1);
	finish_relay(&job, requests[0], 0, RELAY_LARGE);
	finish_job(&job);
}
END_TEST

START_TEST(a_lost_worker_shows_why)
{
	struct test_job job = start(SUMMING_LOOP, OPTIONS(.max_restarts = _i ? 1 : 2,
							  .restart_delay_ns = 1000 * ROTA_SECOND));

	kill_worker(&job, 1);
	await_recovery(&job);
	require(look()->members[1].restarts == 1 && blame.kind == ROTA_BLAME_NOBODY);
	await_output("", "    last lost: worker CPU:1 was killed by signal 9 (SIGKILL)\n");
	kill_worker(&job, 1);
	await(blames(ROTA_BLAME_HALTED, 1) && !seen->members[1].pid);
	if (_i)
		await_output("", "At fault: worker CPU:1 is dead.", "CPU:0-2: down: worker CPU:1 ");
	else
		await_output("", "At fault: worker CPU:1 is restarting.", "of 'summing': down\n",
			     "CPU:0-2: recovering: worker CPU:1 was killed");
	stop_job(&job);
}
END_TEST

START_TEST(a_stopped_supervisor_hides_nothing_and_its_backlog_stays_empty)
{
	struct test_job job = start(SUMMING_LOOP, PATIENT);

	stop_process(job.supervisor);
	for (unsigned i = 0; i < ROTA_MAX_SEATS + 2; i++)
		require(look()->supervisor_is_stopped);
	await_output("", " (stopped)\nAt fault: the supervisor is stopped");
	stop_asleep(&job, 1);

	struct rota_request *request = submit_request(job.model, ONE_INT(3));

	await_wait(0, ROTA_AWAITS_COLLECTIVE, 1);
	kill(worker_pid(&job, 1), SIGKILL);
	await_output("", "At fault: worker CPU:1 is dead; worker CPU:");
	kill(job.supervisor, SIGCONT);
	assert_fails(rota_request_wait(request, 0, &err), ROTA_UNAVAILABLE, "CPU:1");
	rota_request_free(request);
	require(job.board->seats_used == 4);
	stop_job(&job);
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;
	Suite *suite = suite_with_case("status of graphs", &tests);

	tcase_add_test(tests, an_idle_job_shows_its_parts_and_is_left_asleep);
	tcase_add_test(tests, a_recv_names_the_stopped_worker_and_its_unread_messages);
	tcase_add_test(tests, a_collective_in_a_loop_shows_its_iteration_and_keeps_its_age);
	tcase_add_test(tests, a_long_healthy_loop_is_no_fault_and_no_deadlock);
	tcase_add_test(tests, an_unread_stream_is_blamed_on_its_client);
	tcase_add_test(tests, a_loop_that_is_too_far_ahead_waits_for_credit);
	tcase_add_test(tests, a_long_kernel_is_named);
	tcase_add_test(tests, a_worker_that_never_sleeps_still_says_what_its_other_steps_wait_for);
	tcase_add_test(tests, queues_and_loans_are_counted_and_the_oldest_waits_are_kept);
	tcase_add_loop_test(tests, a_lost_worker_shows_why, 0, 2);
	tcase_add_test(tests, a_stopped_supervisor_hides_nothing_and_its_backlog_stays_empty);
	return suite;
}
