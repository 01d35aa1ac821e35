/* GPU workers and cliques that are lost and replaced, on the doubles. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/cuda/jobs.h"
#include "tests/status/look.h"
#include "tests/support/relay.h"
#include "tests/support/soak.h"

#define PAIR(name, a, b)                                                             \
	"name: " name "\ninputs: [{name: x, dtype: int32, shape: [-1]}]\nnodes:\n"   \
	"- {name: a, op: AllReduce, inputs: [x], instance: i, device: GPU:" #a "}\n" \
	"- {name: b, op: AllReduce, inputs: [x], instance: i, device: GPU:" #b "}\n" \
	"outputs: {a: a, b: b}\n"
#define STRICT OPTIONS(.stuck_limit_ns = ROTA_SECOND)

static struct rota_error err;

static void assert_doubles(struct rota_model *model)
{
	struct rota_request *request = run_request(model, INPUTS(INTS(1, 2)));

	assert_output(request, 0, INTS(2, 4));
	assert_output(request, 1, INTS(2, 4));
	rota_request_free(request);
}

static void await_hung_collective(const struct test_job *job, unsigned seat)
{
	const struct rota_pulse *pulse = &job->board->workers[seat].pulse;

	await(pulse->awaited_mark && pulse->device_in_collective);
}

/* Leaves @voter stopped after its vote, and @sequencer in a collective that waits for it. */
static struct rota_request *hang(const struct test_job *job, struct rota_model *model,
				 unsigned sequencer, unsigned voter)
{
	stop_process(worker_pid(job, sequencer));

	struct rota_request *request = submit_request(model, INPUTS(INTS(5, 6)));

	await_quiet(job, voter);
	stop_process(worker_pid(job, voter));
	resume_worker(job, sequencer);
	await_hung_collective(job, sequencer);
	return request;
}

static void assert_lost(struct rota_request *request, const char *cause)
{
	assert_fails(rota_request_wait(request, PATIENCE_NS, &err), ROTA_UNAVAILABLE, cause);
	rota_request_free(request);
}

/* The member or the sequencer dies: before it votes, or with the other in the collective. */
START_TEST(rule_k9_a_clique_forms_again_under_a_new_incarnation)
{
	const unsigned victim = _i & 1, survivor = !victim;
	struct test_job job = start_on_gpus(PAIR("pair", 0, 1));
	const pid_t pid = worker_pid(&job, survivor);
	const uint32_t incarnation = job.board->cliques[0].incarnation;
	struct rota_request *request =
		_i & 2 ? hang(&job, job.model, 0, 1) : submit_to_one(&job, victim, INPUTS(INTS(5)));

	if (_i & 2 && victim == 0) {
		stop_process(worker_pid(&job, 0));
		resume_worker(&job, 1);
		await_hung_collective(&job, 1);
	}
	kill_worker(&job, victim);
	assert_lost(request, victim ? "worker GPU:1 was killed" : "worker GPU:0 was killed");
	await_recovery(&job);
	assert_doubles(job.model);
	require(worker_pid(&job, survivor) == pid &&
		job.board->cliques[0].incarnation > incarnation);
	finish_job(&job);
}
END_TEST

/* GPU:1 orders both, and has the second's collective queued behind the one that hangs. */
START_TEST(rule_c12_a_clique_that_overlaps_the_lost_one_is_undisturbed)
{
	struct test_job job = start_job_with(TEXTS(PAIR("left", 0, 1), PAIR("right", 1, 2)),
					     OPTIONS(.cpu = false));
	const uint32_t incarnation = job.board->cliques[1].incarnation;
	struct rota_request *lost = hang(&job, job.model, 1, 0);
	struct rota_request *other = submit_request(model_of(&job, "right"), INPUTS(INTS(7)));

	await_hung_collective(&job, 2);
	kill_worker(&job, 0);
	assert_lost(lost, "worker GPU:0 was killed");
	assert_ok(rota_request_wait(other, PATIENCE_NS, &err));
	assert_output(other, 1, INTS(14));
	rota_request_free(other);
	await_recovery(&job);
	assert_doubles(job.model);
	require(job.board->cliques[1].incarnation == incarnation);
	finish_job(&job);
}
END_TEST

/* GPU:1 orders the chain of three, though the last is not its own. The fourth stands apart. */
START_TEST(a_sequencer_takes_its_own_group_of_cliques_with_it)
{
	struct test_job job = start_job_with(
		TEXTS(PAIR("a", 0, 1), PAIR("b", 1, 2), PAIR("c", 2, 3), PAIR("apart", 4, 5)),
		OPTIONS(.cpu = false));
	const uint32_t era = job.board->graphs[3].era;

	stop_process(worker_pid(&job, 1));

	struct rota_request *request = submit_request(model_of(&job, "c"), INPUTS(INTS(5)));

	await_quiet(&job, 2);
	kill_worker(&job, 1);
	assert_lost(request, "worker GPU:1 was killed");
	await_recovery(&job);
	for (unsigned i = 0; i < 4; i++)
		assert_doubles(&job.client->models[i]);
	require(job.board->graphs[3].era == era);
	finish_job(&job);
}
END_TEST

/* More than the staging ring holds, so the worker's own thread waits for the stream. */
START_TEST(a_survivor_that_is_blocked_in_a_copy_aborts_all_the_same)
{
	struct test_job job = start_job_with(
		TEXTS(PAIR("pair", 0, 1), negation_text("other", "GPU:0")), OPTIONS(.cpu = false));
	struct rota_tensor large = ramp(9 << 20, 0);
	struct rota_request *lost = hang(&job, job.model, 0, 1);
	struct rota_request *other = submit_request(model_of(&job, "other"), &large);

	await(job.board->workers[0].pulse.is_running_nodes);
	kill_worker(&job, 1);
	assert_lost(lost, "worker GPU:1 was killed");
	finish_negation(other, &large);
	await_recovery(&job);
	assert_doubles(job.model);
	require(restarts_of(&job, 0) == 0);
	free(large.data);
	finish_job(&job);
}
END_TEST

START_TEST(rule_k10_an_error_of_nccl_costs_the_clique_and_no_worker)
{
	setenv("ROTA_DOUBLE_STALL_MS", "1000", true);

	struct test_job job = start_job_with(TEXTS(PAIR("pair", 0, 1)), OPTIONS(.max_restarts = 1));

	assert_lost(hang(&job, job.model, 0, 1), "the clique GPU:0,GPU:1 failed on worker GPU:0: a "
						 "collective has failed: NCCL: remote");
	resume_worker(&job, 1);
	await_recovery(&job);
	assert_doubles(job.model);
	assert_lost(hang(&job, job.model, 0, 1),
		    "down for good, having been formed again 1 time in a row");
	resume_worker(&job, 1);
	require(restarts_of(&job, 0) == 0 && restarts_of(&job, 1) == 0);
	finish_job(&job);
}
END_TEST

START_TEST(fault_11_members_whose_abort_never_returns_are_replaced)
{
	const int hangs = make_switch("ROTA_DOUBLE_ABORT_HANGS");
	struct test_job job =
		start_job_with(TEXTS(PAIR("left", 0, 1), PAIR("right", 1, 2)), STRICT);
	struct rota_request *request = hang(&job, job.model, 1, 0);

	set_switch(hangs, "1");
	kill_worker(&job, 0);
	assert_lost(request, "worker GPU:0 was killed");
	rota_client_close(attach_to(&job).client); /* the supervisor still answers */
	await(rota_model_check_ready(model_of(&job, "right"), &err));
	assert_fails((int)err.code, ROTA_UNAVAILABLE,
		     "worker GPU:1 was aborting a clique for 2 s, and was killed");
	await(restarts_of(&job, 2) == 1);
	set_switch(hangs, "");
	await_recovery(&job);
	assert_doubles(model_of(&job, "left"));
	assert_doubles(model_of(&job, "right"));
	finish_job(&job);
}
END_TEST

/* GPU:0 waits in the collective for a member that faults, or never ends the kernel before it. */
START_TEST(a_gpu_that_is_lost_or_stuck_gets_its_own_worker_replaced)
{
	const int trouble = make_switch(_i ? "ROTA_DOUBLE_STUCK_GPU" : "ROTA_DOUBLE_FAULTY_GPU");
	struct test_job job =
		start_job_with(TEXTS(PAIR("pair", 0, 1), negation_text("other", "GPU:1")), STRICT);
	struct rota_request *other = prepare_request(model_of(&job, "other"), INPUTS(INTS(1)));

	set_switch(trouble, "1");
	assert_ok(rota_request_submit(other, &err));
	if (_i) {
		await(job.board->workers[1].pulse.awaited_mark);
		assert_lost(submit_request(job.model, INPUTS(INTS(1))),
			    "worker GPU:1 had its GPU stuck for 1 s at ");
	}
	assert_lost(other, _i ? "(g.yaml:3), and was killed" : "GPU:1 is lost");
	await(restarts_of(&job, 1) == 1);
	set_switch(trouble, "");
	await_recovery(&job);
	assert_doubles(job.model);
	run_negation(model_of(&job, "other"), RELAY_LARGE);
	require(restarts_of(&job, 0) == 0);
	finish_job(&job);
}
END_TEST

START_TEST(a_stopped_member_is_blamed_and_not_the_one_that_waits_for_it)
{
	struct test_job job = start_job_with(TEXTS(PAIR("pair", 0, 1)), STRICT);

	assert_lost(hang(&job, job.model, 0, 1), "worker GPU:1 was stopped for 1 s");
	await_recovery(&job);
	assert_doubles(job.model);
	require(restarts_of(&job, 0) == 0);
	finish_job(&job);
}
END_TEST

START_TEST(status_shows_who_has_not_voted_and_where_a_gpu_is)
{
	struct test_job job = start_on_gpus(PAIR("pair", 0, 1));

	look_at(job.job);

	struct rota_request *request = submit_to_one(&job, 1, INPUTS(INTS(5)));

	require(strcmp(await_wait(0, ROTA_AWAITS_VOTES, 1)->node.name, "a") == 0);
	await_output("", "At fault: worker GPU:1 is stopped", "  GPU:0-1: formed, incarnation ");
	resume_worker(&job, 1);
	assert_ok(rota_request_wait(request, 0, &err));
	rota_request_free(request);

	request = hang(&job, job.model, 0, 1);
	await_output("", "At fault: worker GPU:1 is stopped", "    its GPU is at ",
		     ": for its GPU, step 2");
	resume_worker(&job, 1);
	assert_ok(rota_request_wait(request, 0, &err));
	rota_request_free(request);
	finish_job(&job);
}
END_TEST

START_TEST(random_kills_and_stops_under_load)
{
	run_soak("GPU", 40);
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests, *soak = tcase_create("soak");

	rig_use_doubles(6);

	Suite *suite = suite_with_case("cuda recovery", &tests);

	tcase_add_loop_test(tests, rule_k9_a_clique_forms_again_under_a_new_incarnation, 0, 4);
	tcase_add_test(tests, rule_c12_a_clique_that_overlaps_the_lost_one_is_undisturbed);
	tcase_add_test(tests, a_sequencer_takes_its_own_group_of_cliques_with_it);
	tcase_add_test(tests, a_survivor_that_is_blocked_in_a_copy_aborts_all_the_same);
	tcase_add_test(tests, rule_k10_an_error_of_nccl_costs_the_clique_and_no_worker);
	tcase_add_test(tests, fault_11_members_whose_abort_never_returns_are_replaced);
	tcase_add_loop_test(tests, a_gpu_that_is_lost_or_stuck_gets_its_own_worker_replaced, 0, 2);
	tcase_add_test(tests, a_stopped_member_is_blamed_and_not_the_one_that_waits_for_it);
	tcase_set_timeout(soak, 0); /* each of its waits has a limit */
	tcase_add_test(tests, status_shows_who_has_not_voted_and_where_a_gpu_is);
	tcase_add_test(soak, random_kills_and_stops_under_load);
	suite_add_tcase(suite, soak);
	return suite;
}
