/* Starting a job, and one client's calls. */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/spec.h"
#include "tests/support/relay.h"

static const char ports[] = "name: ports\ninputs:\n"
			    "- {name: a, dtype: float32, shape: [2]}\n"
			    "- {name: s, dtype: bytes, shape: [-1]}\n"
			    "nodes:\n"
			    "- {name: b, op: Neg, inputs: [a], device: CPU:1}\n"
			    "- {name: t, op: Identity, inputs: [s], device: CPU:1}\n"
			    "- {name: u, op: Identity, inputs: [t], device: CPU:5}\n"
			    "outputs: {b: b, u: u, again: b, same: a}\n";

static struct rota_error err;

static int start(struct rota_job_options options)
{
	struct rota_job *job = NULL;
	int rc = rota_job_start(&options, &job, &err);

	require(!rc == !!job);
	rota_job_stop(job);
	return rc;
}

#define START(...) start((struct rota_job_options){ sizeof(struct rota_job_options), __VA_ARGS__ })

START_TEST(a_job_that_cannot_start_says_why_and_leaves_nothing)
{
	const unsigned descriptors = count_entries("/proc/self/fd");
	struct rota_graph *empty = graph_from("{}");
	struct rota_graph *wrong = graph_from("nodes: [{name: a, op: Neg, inputs: [b]}]");
	struct rota_graph *far = graph_from("nodes: [{name: a, op: NoOp, device: 'GPU:200'}]");
	const struct rota_graph *graphs[] = { empty, empty, wrong, far };
	char name[ROTA_MAX_JOB_NAME + 2] = "";

	assert_fails(start((struct rota_job_options){ 0 }), ROTA_INVALID_ARGUMENT, "size is 0");
	assert_fails(START(.cpu = true), ROTA_INVALID_ARGUMENT, "either graphs or ranks");
	assert_fails(START(.graphs = graphs, 1, 1), ROTA_INVALID_ARGUMENT, "either graphs or");
	assert_fails(START(.graphs = graphs, 65), ROTA_INVALID_ARGUMENT, "the limit is 64");
	assert_fails(START(.rank_count = 257), ROTA_INVALID_ARGUMENT, "the limit is 256");
	assert_fails(START(.name = memset(name, 'x', sizeof(name) - 1), .rank_count = 1),
		     ROTA_INVALID_ARGUMENT, "1 to 64 bytes");
	assert_fails(START(.graphs = graphs, 2), ROTA_INVALID_ARGUMENT,
		     "two graphs are called 'g'");
	assert_fails(START(.graphs = graphs + 1, 2), ROTA_INVALID_ARGUMENT, "g.yaml:1: node 'a'");
	assert_fails(START(.graphs = graphs + 3, 1), ROTA_FAILED_PRECONDITION, "GPU:200");
	assert_ok(START(.graphs = graphs + 3, 1, .cpu = true));
	setenv("ROTA_WAIT", "never", 1);
	assert_fails(START(.rank_count = 1), ROTA_INVALID_ARGUMENT, "ROTA_WAIT is 'never'");
	setenv("ROTA_RING_SLOTS", "1", 1);
	assert_fails(START(.rank_count = 1), ROTA_INVALID_ARGUMENT, "ROTA_RING_SLOTS is '1'");
	setenv("ROTA_PROGRAM", "/nonexistent", 1);
	assert_fails(START(.rank_count = 1), ROTA_NOT_FOUND, "cannot run /nonexistent");
	setenv("ROTA_PROGRAM", "/bin/true", 1);
	assert_fails(START(.rank_count = 1), ROTA_UNAVAILABLE, "supervisor has gone");
	for (size_t i = 1; i < ROTA_COUNT(graphs); i++)
		rota_graph_free((struct rota_graph *)graphs[i]);
	ck_assert_uint_eq(count_entries("/proc/self/fd"), descriptors);
	ck_assert_int_eq(waitpid(-1, NULL, WNOHANG), -1);
}
END_TEST

START_TEST(a_name_is_taken_only_while_its_job_runs)
{
	struct test_job job = start_job("{}");
	char *name = strdup(rota_job_name(job.job));
	struct rota_client *client;

	assert_fails(START(.name = name, .rank_count = 1), ROTA_ALREADY_EXISTS, "running already");
	finish_job(&job);
	assert_fails(rota_client_open(name, &client, &err), ROTA_NOT_FOUND, "no job called");
	assert_fails(rota_client_open(NULL, &client, &err), ROTA_INVALID_ARGUMENT, "a job's name");
	assert_ok(START(.name = name, .rank_count = 1));
	free(name);
}
END_TEST

static struct rota_request *run_ports(struct rota_model *model, uint32_t length)
{
	char *string = calloc(1, sizeof(length) + length);
	const struct rota_tensor inputs[] = {
		VECTOR(ROTA_FLOAT32, float, 1, 2),
		{ memcpy(string, &length, sizeof(length)),
		  sizeof(length) + length,
		  { ROTA_BYTES, 1, { 1 } } },
	};
	struct rota_request *request = run_request(model, inputs);

	assert_output(request, 0, VECTOR(ROTA_FLOAT32, float, -1, -2));
	assert_output(request, 1, inputs[1]);
	assert_output(request, 2, VECTOR(ROTA_FLOAT32, float, -1, -2));
	assert_output(request, 3, inputs[0]);
	free(string);
	return request;
}

START_TEST(graphs_share_a_job_and_are_found_by_name)
{
	struct rota_graph *graphs[] = { graph_from(relay_text(3)), graph_from(ports) };
	struct test_job job = start_job_of((const struct rota_graph *const *)graphs, 2);
	struct rota_model *model;

	rota_graph_free(graphs[0]);
	rota_graph_free(graphs[1]);
	ck_assert_uint_eq(job.board->device_count, 4);
	assert_fails(rota_client_model(job.client, NULL, &model, &err), ROTA_NOT_FOUND, "2 graphs");
	assert_fails(rota_client_model(job.client, "port", &model, &err), ROTA_NOT_FOUND,
		     "did you mean 'ports'?");
	assert_ok(rota_client_model(job.client, "ports", &model, &err));

	const struct rota_signature *signature = rota_model_signature(model);

	require(signature->input_count == 2 && signature->output_count == 4);
	ck_assert_str_eq(signature->outputs[2].name, "again");
	ck_assert_str_eq(rota_spec_text(&signature->inputs[1].spec).text, "bytes[-1]");
	for (uint32_t length = 0; length < 3000000; length = length * 3 + 1) {
		struct rota_request *relay = submit_relay(&job, 0, RELAY_LARGE);

		rota_request_free(run_ports(model, length));
		assert_ok(rota_request_wait(relay, 0, &err));
		assert_output(relay, 0, counting(3, RELAY_LARGE));
		rota_request_free(relay);
	}
	finish_job(&job);
}
END_TEST

START_TEST(a_bad_input_is_refused_by_name)
{
	struct test_job job = start_job(ports);
	struct rota_tensor tensor = VECTOR(ROTA_FLOAT32, float, 1, 2);
	struct rota_request *request;
	void *data;

	assert_ok(rota_request_new(job.model, &request, &err));
	assert_fails(rota_request_wait(request, 0, &err), ROTA_FAILED_PRECONDITION,
		     "has not been submitted");
	require(!rota_request_poll(request) && !rota_request_output(request, 0));
	assert_fails(rota_request_input(request, 2, NULL, &data, &err), ROTA_INVALID_ARGUMENT,
		     "graph 'ports' has 2 inputs");
	assert_fails(rota_request_input(request, 1, NULL, &data, &err), ROTA_INVALID_ARGUMENT,
		     "input 's': bytes have no fixed size");
	assert_fails(rota_request_copy_input(request, 0, &VECTOR(ROTA_FLOAT32, float, 1), &err),
		     ROTA_INVALID_ARGUMENT,
		     "input 'a': the graph takes float32[2], not float32[1]");
	assert_fails(rota_request_copy_input(request, 0, &VECTOR(ROTA_INT32, int, 1, 2), &err),
		     ROTA_INVALID_ARGUMENT, "not int32[2]");
	assert_ok(rota_request_copy_input(request, 0, &tensor, &err));
	tensor.size_bytes--;
	assert_fails(rota_request_copy_input(request, 0, &tensor, &err), ROTA_INVALID_ARGUMENT,
		     "input 'a': ");
	tensor.spec.dtype = ROTA_BYTES;
	assert_fails(rota_request_copy_input(request, 1, &tensor, &err), ROTA_INVALID_ARGUMENT,
		     "input 's': ");
	assert_fails(rota_request_submit(request, &err), ROTA_FAILED_PRECONDITION,
		     "input 's' has not been set");
	rota_request_free(request);
	request = run_ports(job.model, 1);
	require(!rota_request_output(request, 4) && !rota_request_take_output(request, 4));
	rota_request_free(request);
	finish_job(&job);
}
END_TEST

START_TEST(a_request_keeps_its_inputs_and_takes_any_size)
{
	struct test_job job = start_job(relay_text(2));
	struct rota_request *request;
	void *data;

	assert_ok(rota_request_new(job.model, &request, &err));
	assert_fails(rota_request_input(request, 0, NULL, &data, &err), ROTA_INVALID_ARGUMENT,
		     "int32[-1]");
	for (size_t count = 0; count < 100000; count += 1 + count / 70 * 40) {
		const struct rota_tensor input = counting((int32_t)count, count);

		assert_ok(rota_request_input(request, 0, &input.spec, &data, &err));
		memcpy(data, input.data, input.size_bytes);
		for (unsigned again = 0; again < 2; again++) {
			assert_ok(rota_request_submit(request, &err));
			assert_ok(rota_request_wait(request, 0, &err));
			assert_output(request, 0, counting((int32_t)count + 2, count));
		}
	}
	assert_ok(rota_request_input(request, 0, &(struct rota_spec){ ROTA_INT32, 1, { 1 << 23 } },
				     &data, &err));
	((int32_t *)data)[(1 << 23) - 1] = 40;
	assert_ok(rota_request_submit(request, &err));
	await(rota_request_poll(request));
	require(((const int32_t *)rota_request_output(request, 0)->data)[(1 << 23) - 1] == 42);
	rota_request_free(request);
	finish_job(&job);
}
END_TEST

START_TEST(a_running_request_can_only_be_waited_for)
{
	struct test_job job = start_job(relay_text(2));

	pause_worker(&job, 1);

	struct rota_request *request = submit_relay(&job, 0, RELAY_SMALL);

	assert_fails(rota_request_wait(request, ROTA_MS, &err), ROTA_DEADLINE_EXCEEDED,
		     "still running after 1 ms");
	require(!rota_request_poll(request) && !rota_request_output(request, 0));
	assert_fails(rota_request_submit(request, &err), ROTA_FAILED_PRECONDITION, "still running");
	assert_fails(rota_request_copy_input(request, 0, &VECTOR(ROTA_INT32, int, 1), &err),
		     ROTA_FAILED_PRECONDITION, "still running");
	resume_worker(&job, 1);
	finish_relay(&job, request, 0, RELAY_SMALL);
	finish_job(&job);
}
END_TEST

START_TEST(a_client_may_have_its_limit_of_requests_in_flight)
{
	static struct rota_request *requests[ROTA_MAX_REQUESTS];
	struct test_job job = start_job(relay_text(3));

	pause_worker(&job, 1);
	for (int i = 0; i < ROTA_MAX_REQUESTS; i++)
		requests[i] = submit_relay(&job, i, (size_t)i % 100);
	assert_fails(rota_request_new(job.model, &requests[0], &err), ROTA_RESOURCE_EXHAUSTED,
		     "holds 4096 requests");
	resume_worker(&job, 1);
	for (int i = ROTA_MAX_REQUESTS; i--;)
		finish_relay(&job, requests[i], i, (size_t)i % 100);
	finish_job(&job);
}
END_TEST

START_TEST(a_taken_output_outlives_the_request_the_client_and_the_job)
{
	const size_t count = _i ? RELAY_LARGE : RELAY_SMALL;
	const unsigned descriptors = count_entries("/proc/self/fd");
	struct test_job job = start_job(relay_text(1)), other = attach_to(&job);
	struct rota_request *request = submit_relay(&other, 100, count);

	assert_ok(rota_request_wait(request, 0, &err));

	const struct rota_tensor *output = rota_request_take_output(request, 0);

	require(!rota_request_output(request, 0));
	run_relays(&other, 10);
	rota_client_close(other.client);
	run_relays(&job, 10);
	stop_job(&job);
	assert_same_tensor(output, counting(101, count));
	rota_tensor_release(output);
	ck_assert_uint_eq(count_entries("/proc/self/fd"), descriptors);
}
END_TEST

START_TEST(a_forked_child_is_refused_and_disturbs_nothing)
{
	struct test_job job = start_job(relay_text(2));
	struct rota_request *request = submit_relay(&job, 0, RELAY_LARGE), *other;
	pid_t child = start_child();

	if (!child) {
		assert_fails(rota_request_new(job.model, &other, &err), ROTA_FAILED_PRECONDITION,
			     "before fork()");
		assert_fails(rota_request_wait(request, 0, &err), ROTA_FAILED_PRECONDITION,
			     "fork()");
		rota_request_cancel(request);
		rota_request_free(request);
		rota_client_close(job.client);
		rota_job_stop(job.job);
		exit(0);
	}
	finish_child(child);
	finish_relay(&job, request, 0, RELAY_LARGE);
	run_relays(&job, 2);
	finish_job(&job);
}
END_TEST

/* The worker that is stopped cannot exit, so it is killed. */
START_TEST(stopping_the_job_fails_what_is_in_flight)
{
	struct test_job job = start_job(relay_text(2));

	pause_worker(&job, 1);

	struct rota_request *request = submit_relay(&job, 0, RELAY_LARGE);

	rota_job_stop(job.job);
	job.job = NULL;
	require(has_exited(worker_pid(&job, 0)) && has_exited(worker_pid(&job, 1)));
	assert_fails(rota_request_wait(request, 0, &err), ROTA_UNAVAILABLE, "has been stopped");
	assert_fails(rota_request_submit(request, &err), ROTA_UNAVAILABLE, "has been stopped");
	rota_request_free(request);
	stop_job(&job);
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;
	Suite *suite = suite_with_case("a job and its client", &tests);

	tcase_add_test(tests, a_job_that_cannot_start_says_why_and_leaves_nothing);
	tcase_add_test(tests, a_name_is_taken_only_while_its_job_runs);
	tcase_add_test(tests, graphs_share_a_job_and_are_found_by_name);
	tcase_add_test(tests, a_bad_input_is_refused_by_name);
	tcase_add_test(tests, a_request_keeps_its_inputs_and_takes_any_size);
	tcase_add_test(tests, a_running_request_can_only_be_waited_for);
	tcase_add_test(tests, a_client_may_have_its_limit_of_requests_in_flight);
	tcase_add_loop_test(tests, a_taken_output_outlives_the_request_the_client_and_the_job, 0,
			    2);
	tcase_add_test(tests, a_forked_child_is_refused_and_disturbs_nothing);
	tcase_add_test(tests, stopping_the_job_fails_what_is_in_flight);
	return suite;
}
