/* Stages on one worker each: their ports, state and failures, and what goes on while they run. */
#include <signal.h>

#include "tests/stage/staging.h"

#define PAIRS(type_code, type, ...)              \
	((struct rota_tensor){                   \
		(type[]){ __VA_ARGS__ },         \
		sizeof((type[]){ __VA_ARGS__ }), \
		{ type_code, 2, { sizeof((type[]){ __VA_ARGS__ }) / sizeof(type) / 2, 2 } } })

#define BUTTERFLY DOES("butterfly")
#define TOTALS DOES("total") ", " INT_SCALAR
#define LAGS DOES("lag") ", " INT_VECTOR

static const char doubler[] = "name: doubler\ninputs: [{name: x, " INT_VECTOR "}]\n"
			      "outputs: {y: {Stage: x, " DOES("double") ", " INT_VECTOR "}}\n";
static const char totals[] =
	"name: totals\ninputs: [{name: x, " INT_SCALAR "}, {name: n, " INT_SCALAR "}]\nnodes:\n"
	"  w:\n    init: {i: 0, sum: 0}\n    while: {Less: [i, n], device: CPU:1}\n"
	"    parallel_iterations: 1\n"
	"    next: {i: {Add: [i, 1]}, sum: {Stage: x, device: CPU:0, " DOES(
		"total") ", " INT_SCALAR "}}\n"
			 "outputs: {sum: w.sum}\n";

START_TEST(a_stage_describes_its_ports_and_each_output_goes_its_own_way)
{
	struct test_job job =
		start_job("inputs: [{name: x, dtype: int32, shape: [-1, -1]}]\nnodes:\n"
			  "  both: {Stage: [x, [[1, 2], [3, 4]]], batch: 4, " DOES(
				  "butterfly") "}\n"
					       "outputs: {sum: both.sum, more: {Add: "
					       "[both.difference, 1], device: CPU:1},\n"
					       "          less: both.difference, low: {Less: [5, "
					       "both.difference]}}\n");
	struct rota_request *request =
		run_request(job.model, &PAIRS(ROTA_INT32, int32_t, 5, 6, 7, 10));

	assert_output(request, 0, PAIRS(ROTA_INT32, int32_t, 6, 8, 10, 14));
	assert_output(request, 1, PAIRS(ROTA_INT64, int64_t, 5, 5, 5, 7));
	assert_output(request, 2, PAIRS(ROTA_INT64, int64_t, 4, 4, 4, 6));
	assert_output(request, 3, PAIRS(ROTA_BOOL, uint8_t, 0, 0, 0, 1));
	rota_request_free(request);
	finish_failing(
		submit_request(job.model, &(struct rota_tensor){ (int32_t[3]){ 0 },
								 12,
								 { ROTA_INT32, 2, { 1, 3 } } }),
		ROTA_INVALID_ARGUMENT,
		"g.yaml:3: Stage 'both' on CPU:1: its input 0 is int32[-1, 2], not int32[1, 3]");
	finish_staged_job(&job);
	require(panel->stages == 0);
}
END_TEST

START_TEST(the_builder_takes_the_same_keys_as_text)
{
	static const char outputs[] = "[{name: p, dtype: int32, shape: [1, 2]},"
				      " {name: q, dtype: int64, shape: [1, 2]}]";
	const struct rota_node_def node = {
		"s",
		"Stage",
		ROTA_LIST("x", "x"),
		.attributes = ROTA_LIST("plugin", TEST_PLUGIN, "options", "{does: butterfly}",
					"outputs", outputs),
	};
	struct rota_graph *graph;

	assert_ok(rota_graph_new("built", &graph, &err));
	assert_ok(rota_graph_add_input(graph, "x", &(struct rota_spec){ ROTA_INT32, 2, { 1, 2 } },
				       &err));
	assert_ok(rota_graph_add_node(graph, &node, &err));
	assert_ok(rota_graph_add_output(graph, "y", "s:1", &err));

	struct test_job job = start_job_of((const struct rota_graph *[]){ graph }, 1);

	rota_graph_free(graph);
	finish_with(submit_request(job.model, &PAIRS(ROTA_INT32, int32_t, 5, 6)),
		    PAIRS(ROTA_INT64, int64_t, 0, 0));
	finish_staged_job(&job);
}
END_TEST

START_TEST(a_failure_is_one_request_s_and_says_what_the_stage_did_wrong)
{
	struct test_job job = start_job(doubler);

	finish_failing(submit_request(job.model, &INTS(UNLUCKY)), ROTA_INVALID_ARGUMENT,
		       "g.yaml:3: Stage 'y/Stage' on CPU:0: that number is unlucky");
	finish_failing(submit_request(job.model, &INTS(NO_OUTPUT)), ROTA_INTERNAL,
		       "it has not made its output 'output'");
	finish_failing(submit_request(job.model, &INTS(WRONG_SHAPE)), ROTA_INVALID_ARGUMENT,
		       "output 'output': the graph expects int32[-1], not int32[1, ");
	finish_with(submit_request(job.model, &INTS(1, 2)), INTS(2, 4));

	const struct rota_stage_meter meter = meter_of(job.model, 0);

	require(meter.rows == 4 && meter.batches == 4 && meter.failures == 3 && !meter.held);
	require(!strcmp(meter.name, "y/Stage") && !strcmp(meter.device, "CPU:0"));
	require(!rota_model_read_stage(job.model, 1, &(struct rota_stage_meter){ 0 }));
	finish_staged_job(&job);
}
END_TEST

START_TEST(a_stage_in_a_branch_runs_only_when_that_is_taken)
{
	struct test_job job = start_job(
		"inputs: [{name: x, " INT_SCALAR "}]\noutputs:\n  y:\n    if: {Less: [x, 0]}\n"
		"    then: {Stage: [], device: CPU:1, " DOES(
			"rank") ", " INT_SCALAR "}\n"
				"    else: {Stage: x, " DOES("double") ", " INT_SCALAR "}\n");

	finish_with(submit_request(job.model, &INT(4)), INT(8));
	finish_with(submit_request(job.model, &INT(-4)), INT(10));
	require(meter_of(job.model, 0).rows == 1 && meter_of(job.model, 1).rows == 1);
	finish_staged_job(&job);
}
END_TEST

START_TEST(state_lasts_through_a_loop_and_is_freed_however_the_request_ends)
{
	struct test_job job = start_job(totals), other = attach_to(&job);
	struct rota_request *request;

	finish_with(submit_request(job.model, INPUTS(INT(3), INT(4))), INT(30));
	finish_failing(submit_request(job.model, INPUTS(INT(UNLUCKY), INT(4))), ROTA_ABORTED,
		       "unlucky");
	await(!panel->states);
	request = submit_request(job.model, INPUTS(INT(0), INT(INT32_MAX)));
	await(panel->states);
	rota_request_cancel(request);
	finish_failing(request, ROTA_CANCELLED, "");
	await(!panel->states);
	submit_request(other.model, INPUTS(INT(0), INT(INT32_MAX)));
	await(panel->states);
	rota_client_close(other.client);
	await(!panel->states);
	request = submit_request(job.model, INPUTS(INT(0), INT(INT32_MAX)));
	await(panel->states);
	kill_worker(&job, 1);
	finish_failing(request, ROTA_UNAVAILABLE, "worker CPU:1");
	await_recovery(&job);
	finish_staged_job(&job);
}
END_TEST

START_TEST(a_kept_input_outlives_its_request)
{
	struct test_job job = start_job("inputs: [{name: x, " INT_VECTOR "}]\noutputs: {y: {Stage: "
					"{Neg: x}, " DOES("lag") ", " INT_VECTOR "}}\n");

	finish_with(submit_request(job.model, &INTS(1, 2)), INTS(-1, -2));
	finish_with(submit_request(job.model, &INTS(3, 4)), INTS(-1, -2));
	finish_with(submit_request(job.model, &INTS(0)), INTS(-3, -4));
	finish_staged_job(&job);
}
END_TEST

START_TEST(a_batch_that_is_left_for_later_holds_up_nothing)
{
	struct test_job job =
		start_job("inputs: [{name: x, " INT_VECTOR "}]\n"
			  "outputs: {y: {Stage: x, " DOES("later") ", " INT_VECTOR "}}\n");
	struct rota_request *slow = submit_held(job.model, INTS(HOLD, 1));
	struct rota_request *unwanted = submit_held(job.model, INTS(HOLD_IF_WANTED));

	finish_with(submit_request(job.model, &INTS(5)), INTS(10));
	rota_request_free(unwanted);
	await(meter_of(job.model, 0).held == 1);
	require(!rota_request_poll(slow));
	panel->is_open = true;
	finish_with(slow, INTS(2 * HOLD, 2));
	finish_staged_job(&job);
}
END_TEST

START_TEST(cancellations_are_answered_while_a_stage_runs)
{
	struct test_job job = start_job(doubler);
	struct rota_request *running = submit_held(job.model, INTS(HOLD));
	struct rota_request *behind = submit_request(job.model, &INTS(1));
	struct rota_request *kept = submit_request(job.model, &INTS(2));

	rota_request_cancel(behind);
	finish_failing(behind, ROTA_CANCELLED, "");
	rota_request_cancel(running);
	finish_failing(running, ROTA_CANCELLED, "");
	panel->is_open = true;
	finish_with(kept, INTS(4));
	require(panel->logged == 2);
	panel->is_open = false;
	usleep(200 * 1000); /* for the minder to go to sleep */
	rota_request_free(submit_held(job.model, INTS(HOLD_IF_WANTED)));
	finish_with(submit_request(job.model, &INTS(3)), INTS(6));
	finish_staged_job(&job);
}
END_TEST

START_TEST(a_slow_stage_is_alive_while_it_is_wanted_and_stuck_after_that)
{
	struct test_job job =
		start_job_with(TEXTS(doubler), OPTIONS(.stuck_limit_ns = ROTA_SECOND));
	struct rota_request *request = submit_held(job.model, INTS(HOLD));

	usleep(1500 * 1000);
	require(restarts_of(&job, 0) == 0 && !rota_request_poll(request));
	rota_request_free(request);
	finish_failing(submit_request(job.model, &INTS(1)), ROTA_UNAVAILABLE,
		       "worker CPU:0 was stuck for 1 s at Stage 'y/Stage' (g.yaml:3)");
	await_recovery(&job);
	finish_with(submit_request(job.model, &INTS(1)), INTS(2));
	finish_staged_job(&job);
}
END_TEST

START_TEST(a_deadline_passes_while_a_stage_runs)
{
	struct test_job job = start_job(doubler);
	struct rota_request *request = prepare_request(job.model, &INTS(HOLD_IF_WANTED));

	/* On a busy machine it may pass before the stage begins. */
	for (int64_t limit_ns = 20 * ROTA_MS; !panel->held; limit_ns *= 2) {
		rota_request_set_time_limit(request, limit_ns);
		assert_ok(rota_request_submit(request, &err));
		assert_fails(rota_request_wait(request, 0, &err), ROTA_DEADLINE_EXCEEDED, "");
	}
	finish_with(submit_request(job.model, &INTS(3)), INTS(6));
	rota_request_free(request);
	finish_staged_job(&job);
}
END_TEST

START_TEST(a_kept_input_is_not_overwritten_by_its_client_s_next)
{
	static const char lagger[] = "inputs: [{name: x, " INT_VECTOR "}]\n"
				     "outputs: {y: {Stage: x, " LAGS "}}\n";
	struct test_job job = start_job(lagger);
	int32_t first[200] = { 1 }, second[200] = { 2 };
	const struct rota_tensor old = { first, sizeof(first), { ROTA_INT32, 1, { 200 } } };
	struct rota_request *request = run_request(job.model, &old);

	assert_ok(rota_request_copy_input(
		request, 0, &(struct rota_tensor){ second, sizeof(second), old.spec }, &err));
	assert_ok(rota_request_submit(request, &err));
	finish_with(request, old);
	rota_request_free(run_request(job.model, &INTS(0)));
	finish_staged_job(&job);
}
END_TEST

START_TEST(a_lone_row_that_could_be_stacked_must_fit_its_outputs)
{
	struct test_job job =
		start_job("inputs: [{name: x, dtype: int32, shape: [-1, 2]}]\nnodes:\n"
			  "  s: {Stage: [x, x], batch: 4, " BUTTERFLY ", outputs: [\n"
			  "    {name: p, dtype: int32, shape: [1, 2]}, {name: q, dtype: int64, "
			  "shape: [1, 2]}]}\n"
			  "outputs: {y: s.p}\n");

	finish_with(submit_request(job.model, &PAIRS(ROTA_INT32, int32_t, 1, 2)),
		    PAIRS(ROTA_INT32, int32_t, 2, 4));
	finish_failing(submit_request(job.model, &PAIRS(ROTA_INT32, int32_t, 1, 2, 3, 4)),
		       ROTA_INVALID_ARGUMENT,
		       "output 'p': the graph expects int32[1, 2], not int32[2, 2]");
	finish_staged_job(&job);
}
END_TEST

START_TEST(each_output_keeps_its_identity_through_branches_and_loops)
{
	struct test_job job = start_job(
		"inputs: [{name: x, dtype: int32, shape: [-1, 2]}, {name: n, " INT_SCALAR "}]\n"
		"nodes:\n"
		"  s: {Stage: [x, [[1, 2]]], batch: 2, device: CPU:0, " BUTTERFLY "}\n"
		"  w:\n"
		"    init: {i: 0, a: s.sum, b: s.difference}\n"
		"    while: {Less: [i, n]}\n"
		"    nodes: {t: {Stage: [a, s.sum], batch: 2, device: CPU:1, " BUTTERFLY "}}\n"
		"    next: {i: {Add: [i, 1]}, a: t.sum, b: {Add: [t.difference, s.difference]}}\n"
		"outputs:\n"
		"  a: {if: {Less: [0, n]}, then: w.a, else: s.sum}\n"
		"  b: {if: {Less: [0, n]}, then: w.b, else: s.difference}\n");

	for (int n = 0; n <= 3; n += 3) {
		struct rota_request *request =
			run_request(job.model, INPUTS(PAIRS(ROTA_INT32, int32_t, 5, 9), INT(n)));

		assert_output(request, 0, PAIRS(ROTA_INT32, int32_t, 6 * (n + 1), 11 * (n + 1)));
		assert_output(request, 1, PAIRS(ROTA_INT64, int64_t, n ? 16 : 4, n ? 29 : 7));
		rota_request_free(request);
	}
	finish_staged_job(&job);
}
END_TEST

START_TEST(iterations_that_could_run_in_any_order_reach_a_state_in_theirs)
{
	struct test_job job = start_job(
		"inputs: [{name: n, " INT_SCALAR "}]\nnodes:\n"
		"  w:\n    init: {i: 0, last: 0}\n    while: {Less: [i, n]}\n"
		"    nodes: {late: {if: {Less: [i, 2]}, then: {Add: [i, 0], device: CPU:1}, else: "
		"i}}\n"
		"    next: {i: {Add: [i, 1]}, last: {Stage: late, device: CPU:0, " TOTALS "}}\n"
		"    device: CPU:0\n"
		"outputs: {y: w.last}\n");

	finish_with(submit_request(job.model, &INT(30)), INT(29 * 30 * 31 / 3));
	for (int i = 0; i < 30; i++)
		ck_assert_int_eq(panel->firsts[i], i);
	finish_staged_job(&job);
}
END_TEST

START_TEST(a_stage_takes_as_many_inputs_as_the_limit)
{
	char text[4096] = "inputs: [{name: x, " INT_VECTOR "}]\nnodes: {n: {Neg: x}}\n"
			  "outputs: {y: {Stage: [x";
	char *end = text + strlen(text);

	for (int i = 1; i < ROTA_MAX_STAGE_PORTS; i++)
		end = stpcpy(end, ", n");
	stpcpy(end, "], batch: 2, " DOES("double") ", " INT_VECTOR "}}\n");

	struct test_job job = start_job(text);

	finish_with(submit_request(job.model, &INTS(3)), INTS(6));
	finish_staged_job(&job);
}
END_TEST

#define WITH_X(keys) "inputs: [{name: x, " INT_VECTOR "}]\nnodes:\n  s: {Stage: " keys "}\n"

static const char *const mistakes[][2] = {
	{ WITH_X("x, " INT_VECTOR), "g.yaml:3: node 's': Stage needs one of 'python', 'onnx'" },
	{ WITH_X("x, onnx: m, " DOES("double")), "needs one of" },
	{ WITH_X("x, " DOES("double")), "does not describe itself; state its 'outputs'" },
	{ WITH_X("x, dtype: int32, " DOES("double")), "either 'dtype' and 'shape'" },
	{ WITH_X("x, plugin: none.so"), "cannot load the plug-in: " },
	{ WITH_X("x, " DOES("nothing") ", " INT_VECTOR), "Stage 's' on CPU:0: it does no such" },
	{ WITH_X("x, " DOES("butterfly")), "this stage takes 2 inputs, but has 1" },
	{ WITH_X("[x, x], " DOES("butterfly")),
	  "its input 0, 'a', is int32[-1, 2], not int32[-1]" },
	{ WITH_X("[x, x], " DOES("butterfly")) "outputs: {y: s}", "'s' has 2 outputs; name one" },
	{ WITH_X("[x, x], " DOES("butterfly")) "outputs: {y: s.som}", "did you mean 'sum'?" },
	{ WITH_X("x, batch: 0, " DOES("double")), "batch: expected a whole number from 1 to 4096" },
	{ WITH_X("x, delay_us: 5, " DOES("double")), "'delay_us' needs a 'batch'" },
	{ WITH_X("x, memory: disk, " DOES("double")), "memory: expected host or device" },
	{ WITH_X("1, batch: 2, " DOES("double") ", " INT_VECTOR), "cannot be stacked" },
	{ WITH_X("x, batch: 2, " DOES("double") ", " INT_SCALAR), "output 'output' is a scalar" },
	{ WITH_X("x, plugin: p, options: {a: [1]}"), "options: expected a" },
	{ WITH_X("x, plugin: p, outputs: [{name: a, dtype: int8}]"), "an output needs a 'shape'" },
	{ WITH_X("x, plugin: p, outputs: [{name: a, " INT_SCALAR "}, {name: a, " INT_SCALAR "}]"),
	  "duplicate name 'a'" },
	{ WITH_X("x, plugin: p, replicas: 2"), "replicas: expected their devices" },
	{ WITH_X("x, plugin: p, replicas: [CPU:0, CPU:0]"), "CPU:0 is listed twice" },
	{ WITH_X("x, plugin: p, replicas: [CPU:0], device: CPU:1"), "'replicas' places a stage" },
	{ WITH_X("x, plugin: p, devices: [CPU:0, CPU:1], " INT_VECTOR) "outputs: {y: s}",
	  "each device has its own, from the Stage on line 3" },
	{ "nodes: [{name: s, op: Stage, plugin: p, " INT_SCALAR "}]\noutputs: {y: 's:1'}",
	  "'s' has no output 1; its last is 0" },
};

START_TEST(mistakes_are_named)
{
	const char *text = mistakes[_i][0];
	struct rota_graph *graph = NULL;
	struct rota_job *job;
	int rc = rota_graph_parse("g.yaml", text, strlen(text), 0, &graph, &err);

	rota_graph_free(graph);
	assert_fails(rc ? rc : try_start_job(TEXTS(text), OPTIONS(), &job, &err),
		     ROTA_INVALID_ARGUMENT, mistakes[_i][1]);
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;
	Suite *suite = suite_with_panel("stages", &tests);

	tcase_add_test(tests, a_stage_describes_its_ports_and_each_output_goes_its_own_way);
	tcase_add_test(tests, the_builder_takes_the_same_keys_as_text);
	tcase_add_test(tests, a_failure_is_one_request_s_and_says_what_the_stage_did_wrong);
	tcase_add_test(tests, a_stage_in_a_branch_runs_only_when_that_is_taken);
	tcase_add_test(tests, state_lasts_through_a_loop_and_is_freed_however_the_request_ends);
	tcase_add_test(tests, a_kept_input_outlives_its_request);
	tcase_add_test(tests, a_batch_that_is_left_for_later_holds_up_nothing);
	tcase_add_test(tests, cancellations_are_answered_while_a_stage_runs);
	tcase_add_test(tests, a_slow_stage_is_alive_while_it_is_wanted_and_stuck_after_that);
	tcase_add_loop_test(tests, mistakes_are_named, 0, sizeof(mistakes) / sizeof(*mistakes));
	tcase_add_test(tests, a_deadline_passes_while_a_stage_runs);
	tcase_add_test(tests, a_kept_input_is_not_overwritten_by_its_client_s_next);
	tcase_add_test(tests, a_lone_row_that_could_be_stacked_must_fit_its_outputs);
	tcase_add_test(tests, each_output_keeps_its_identity_through_branches_and_loops);
	tcase_add_test(tests, iterations_that_could_run_in_any_order_reach_a_state_in_theirs);
	tcase_add_test(tests, a_stage_takes_as_many_inputs_as_the_limit);
	return suite;
}
