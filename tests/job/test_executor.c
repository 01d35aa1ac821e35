/* The executor's rules, at run time. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "client/client.h"
#include "tests/support/relay.h"

static struct rota_error err;

/* Each request has its own counts and slots, however the requests' messages interleave. */
START_TEST(e1_runs_share_the_plan_and_nothing_else)
{
	struct test_job job = start_job("inputs: [{name: x, dtype: int32, shape: [-1]}]\nnodes:\n"
					"- {name: a, op: Neg, inputs: [x], device: CPU:0}\n"
					"- {name: b, op: Add, inputs: [x, x], device: CPU:1}\n"
					"- {name: c, op: Add, inputs: [a, b], device: CPU:2}\n"
					"outputs: {y: c}\n");
	struct rota_request *requests[200];

	pause_worker(&job, (unsigned)_i);
	for (int i = 0; i < 200; i++)
		requests[i] = submit_relay(&job, i, (size_t)i);
	resume_worker(&job, (unsigned)_i);
	for (int i = 0; i < 200; i++) {
		assert_ok(rota_request_wait(requests[i], 0, &err));
		assert_output(requests[i], 0, counting(i, (size_t)i));
		rota_request_free(requests[i]);
	}
	finish_job(&job);
}
END_TEST

START_TEST(e1_a_kernel_that_cannot_be_made_fails_the_start)
{
	struct rota_graph *graph =
		graph_from("inputs: [{name: x, dtype: float32, shape: [2, 2]}]\nnodes:\n"
			   "- {name: p, op: MatMul, inputs: [x, x], device: CPU:3}\n");
	const struct rota_job_options options = { sizeof(options),
						  .graphs = (const struct rota_graph *[]){ graph },
						  .graph_count = 1 };
	char folder[] = "/tmp/rota-blas-XXXXXX", path[64];
	struct rota_job *job;

	require(mkdtemp(folder));
	snprintf(path, sizeof(path), "%s/libopenblas.so.0", folder);
	require(close(creat(path, 0600)) == 0);
	setenv("LD_LIBRARY_PATH", folder, 1);

	int rc = rota_job_start(&options, &job, &err);

	require(unlink(path) == 0 && rmdir(folder) == 0);
	assert_fails(rc, ROTA_FAILED_PRECONDITION, "g.yaml:3: MatMul 'p' on CPU:3: ");
	rota_graph_free(graph);
}
END_TEST

START_TEST(e2_a_node_awaits_every_edge_and_the_same_one_twice)
{
	struct test_job job = start_job("inputs: [{name: x, dtype: int32, shape: [2]}]\nnodes:\n"
					"- {name: a, op: Neg, inputs: [x], device: CPU:0}\n"
					"- {name: b, op: Add, inputs: [a, a, ^a], device: CPU:1}\n"
					"outputs: {y: b}\n");
	struct rota_request *request = run_request(job.model, &VECTOR(ROTA_INT32, int32_t, 1, 2));

	assert_output(request, 0, VECTOR(ROTA_INT32, int32_t, -2, -4));
	rota_request_free(request);
	finish_job(&job);
}
END_TEST

START_TEST(e2_an_empty_graph_and_one_with_no_inputs_succeed)
{
	struct test_job job = start_job(_i ? "nodes:\n- {name: a, op: NoOp}\n"
					     "- {name: b, op: NoOp, inputs: [^a], device: CPU:1}\n"
					     "- {name: c, op: NoOp, device: CPU:2}\n"
					   : "{}");

	for (unsigned i = 0; i < 100; i++)
		rota_request_free(run_request(job.model, NULL));
	finish_job(&job);
}
END_TEST

/* The output is ready, but for a control edge; or it is ready, and another node has yet to run. */
START_TEST(e2_a_run_awaits_control_edges_and_nodes_that_no_output_needs)
{
	struct test_job job =
		start_job("inputs: [{name: x, dtype: int32, shape: [-1]}]\nnodes:\n"
			  "- {name: gate, op: NoOp, device: CPU:1}\n"
			  "- {name: a, op: Identity, inputs: [x, ^gate], device: CPU:0}\n"
			  "- {name: idle, op: Neg, inputs: [a], device: CPU:2}\n"
			  "outputs: {y: a}\n");

	pause_worker(&job, (unsigned)_i + 1);

	struct rota_request *request = submit_relay(&job, 0, RELAY_SMALL);

	if (_i)
		await(!rota_request_poll(request) && request->outputs[0]);
	assert_fails(rota_request_wait(request, 20 * ROTA_MS, &err), ROTA_DEADLINE_EXCEEDED, "");
	require(!request->outputs[0] == !_i);
	resume_worker(&job, (unsigned)_i + 1);
	assert_ok(rota_request_wait(request, 0, &err));
	assert_output(request, 0, counting(0, RELAY_SMALL));
	rota_request_free(request);
	finish_job(&job);
}
END_TEST

START_TEST(e3_a_graph_without_branches_or_loops_runs_on_plain_countdowns)
{
	struct test_job job = start_job(relay_text(1));

	require(!rota_plan_partition(job.model->plan, 0)->control_flow);
	run_relays(&job, 2);
	finish_job(&job);
}
END_TEST

/* Each op here could write over its input, if that were the run's own. */
START_TEST(e20_constants_and_inputs_are_never_overwritten)
{
	const size_t count = _i ? RELAY_LARGE : RELAY_SMALL;
	const struct rota_tensor value = counting(5, count);
	struct rota_graph *graph = graph_from(
		"inputs: [{name: x, dtype: int32, shape: [-1]}]\nnodes:\n"
		"- {name: i, op: Identity, inputs: [c]}\n- {name: n, op: Neg, inputs: [i]}\n"
		"- {name: r, op: AllReduce, inputs: [c], instance: t, device: CPU:1}\n"
		"- {name: s, op: AllReduce, inputs: [x], instance: t, device: CPU:2}\n"
		"- {name: m, op: Neg, inputs: [x], device: CPU:3}\n"
		"- {name: z, op: Add, inputs: [n, s]}\noutputs: {c: c, z: z}\n");

	assert_ok(rota_graph_add_node(
		graph, &(struct rota_node_def){ "c", "Const", .device = "CPU:0", .value = &value },
		&err));

	struct test_job job = start_job_of((const struct rota_graph *[]){ graph }, 1);
	struct rota_request *request = submit_relay(&job, 9, count);

	for (unsigned i = 0; i < 3; i++) {
		if (i)
			assert_ok(rota_request_submit(request, &err));
		assert_ok(rota_request_wait(request, 0, &err));
		assert_output(request, 0, counting(5, count));
		assert_output(request, 1, counting(9, count));
	}
	rota_request_free(request);
	rota_graph_free(graph);
	finish_job(&job);
}
END_TEST

/* CPU:3 shares no edge with the others, and CPU:2 would wait for ever. */
static const char fallible[] = "inputs:\n- {name: x, dtype: int32, shape: [-1]}\n"
			       "- {name: y, dtype: int32, shape: [-1]}\nnodes:\n"
			       "- {name: a, op: Neg, inputs: [x], device: CPU:0}\n"
			       "- {name: b, op: Mod, inputs: [a, y], device: CPU:1}\n"
			       "- {name: c, op: Add, inputs: [a, b], device: CPU:2}\n"
			       "- {name: d, op: Neg, inputs: [x], device: CPU:3}\n"
			       "outputs: {a: a, c: c, d: d}\n";

static struct rota_request *submit_fallible(const struct test_job *job, struct rota_tensor divisor)
{
	return submit_request(job->model, (struct rota_tensor[]){ counting(0, 1000), divisor });
}

START_TEST(e21_an_error_names_its_node_and_ends_only_its_own_run)
{
	struct test_job job = start_job(fallible);

	for (unsigned i = 0; i < 50; i++) {
		struct rota_request *zero = submit_fallible(&job, VECTOR(ROTA_INT32, int, 0));
		struct rota_request *good = submit_fallible(&job, VECTOR(ROTA_INT32, int, 7));
		struct rota_request *shape = submit_fallible(&job, VECTOR(ROTA_INT32, int, 1, 2));

		assert_fails(rota_request_wait(zero, 0, &err), ROTA_INVALID_ARGUMENT,
			     "g.yaml:6: Mod 'b' on CPU:1: ");
		require(strstr(err.message, "zero") && !rota_request_output(zero, 0));
		assert_fails(rota_request_wait(shape, 0, &err), ROTA_INVALID_ARGUMENT,
			     "int32[1000] and int32[2]");
		assert_ok(rota_request_wait(good, 0, &err));
		require(((const int32_t *)rota_request_output(good, 1)->data)[999] == -999 + 2);
		rota_request_free(zero);
		rota_request_free(good);
		rota_request_free(shape);
	}
	finish_job(&job);
}
END_TEST

START_TEST(e21_a_failed_run_completes_once_every_worker_has_ended_it)
{
	struct test_job job = start_job(fallible);

	pause_worker(&job, (unsigned)_i + 2);

	struct rota_request *request = submit_fallible(&job, VECTOR(ROTA_INT32, int, 0));

	await(rota_request_poll(request) || request->workers_left == 1);
	require(!rota_request_poll(request));
	rota_request_cancel(request); /* the first error stands */
	resume_worker(&job, (unsigned)_i + 2);
	assert_fails(rota_request_wait(request, 0, &err), ROTA_INVALID_ARGUMENT, "Mod 'b'");
	rota_request_free(request);
	finish_job(&job);
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;
	Suite *suite = suite_with_case("executor", &tests);

	tcase_add_loop_test(tests, e1_runs_share_the_plan_and_nothing_else, 0, 3);
	tcase_add_test(tests, e1_a_kernel_that_cannot_be_made_fails_the_start);
	tcase_add_test(tests, e2_a_node_awaits_every_edge_and_the_same_one_twice);
	tcase_add_loop_test(tests, e2_an_empty_graph_and_one_with_no_inputs_succeed, 0, 2);
	tcase_add_loop_test(tests, e2_a_run_awaits_control_edges_and_nodes_that_no_output_needs, 0,
			    2);
	tcase_add_test(tests, e3_a_graph_without_branches_or_loops_runs_on_plain_countdowns);
	tcase_add_loop_test(tests, e20_constants_and_inputs_are_never_overwritten, 0, 2);
	tcase_add_test(tests, e21_an_error_names_its_node_and_ends_only_its_own_run);
	tcase_add_loop_test(tests, e21_a_failed_run_completes_once_every_worker_has_ended_it, 0, 2);
	return suite;
}
