/* Jobs of graphs on several hosts: their answers, and what follows a loss. */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "client/client.h"
#include "tests/support/hosts.h"

#define DOUBLE(value) SCALAR(ROTA_FLOAT64, double, value)
#define INPUTS(...) ((const struct rota_tensor[]){ __VA_ARGS__ })

static struct rota_error err;

/* Each turn of its loop crosses hosts 1 and 2, one branch is dead, and host 0 has only a client. */
static const char collatz[] = "name: collatz\ndevice: /task:1/cpu:0\n"
			      "inputs: [{name: start, dtype: float64, shape: []}]\n"
			      "nodes:\n  walk:\n    init: {n: start, steps: 0}\n"
			      "    while: {Less: [0, {Mul: [{Sub: [n, 1]}, {Sub: [n, 1]}]}]}\n"
			      "    nodes:\n      step:\n        if: {Equal: [{Mod: [n, 2]}, 0]}\n"
			      "        then: {Div: [n, 2]}\n"
			      "        else: {Add: [{Mul: [n, 3]}, 1], device: /task:2/cpu:0}\n"
			      "      reached: {Emit: step}\n"
			      "    next: {n: step, steps: {Add: [steps, 1]}}\n"
			      "outputs: {steps: walk.steps}\n";

/* It never ends, and no worker of host 0 could pass on a cancellation. */
static const char endless[] = "name: endless\ndevice: /task:1/cpu:0\nnodes:\n  loop:\n"
			      "    init: {n: 1.0}\n    while: {Less: [0, n]}\n"
			      "    next: {n: {Add: [n, 1], device: /task:2/cpu:0}}\n"
			      "outputs: {n: loop.n}\n";

static const char sum[] = "name: sum\nworkers: 6\ndevices: CPU\n"
			  "inputs: [{name: x, dtype: int32, shape: [-1]}]\n"
			  "nodes: {total: {AllReduce: x}, table: {Configure: []}}\n"
			  "outputs: {y: {Identity: total, device: CPU:5}, table: table}\n";

static struct test_job start(unsigned host_count, const char *const *texts)
{
	return attach_to(&(struct test_job){
		.job = start_on_hosts(host_count, texts, OPTIONS(.cpu = true)) });
}

static void stop(struct test_job *job, unsigned host_count)
{
	rota_client_close(job->client);
	rota_job_stop(job->job);
	for (unsigned host = 1; host < host_count; host++)
		assert_ok(await_end_on(host, &err));
}

/* 27 takes more steps than a stream's window has room for. */
static void walk_from_27(struct rota_model *model)
{
	struct rota_request *request = prepare_request(model, INPUTS(DOUBLE(27)));
	struct rota_emission emission;

	/* By the other hosts' clocks, this deadline has passed. */
	rota_request_set_time_limit(request, PATIENCE_NS);
	assert_ok(rota_request_submit(request, &err));
	for (int n = 27; n != 1; rota_tensor_release(emission.tensor)) {
		n = n % 2 ? 3 * n + 1 : n / 2;
		assert_ok(rota_request_next(request, PATIENCE_NS, &emission, &err));
		assert_same_tensor(emission.tensor, DOUBLE(n));
	}
	assert_ok(rota_request_wait(request, PATIENCE_NS, &err));
	rota_request_free(request);
}

/* A new client's first step can reach a host before the news of that client does. */
START_TEST(loops_branches_and_streams_cross_hosts_for_each_new_client)
{
	struct test_job job = start(3, TEXTS(collatz));

	for (int i = 0; i < 3; i++) {
		walk_from_27(job.model);
		rota_client_close(job.client);
		job = attach_to(&job);
	}
	assert_fails(rota_client_open(job_name_on(2), &(struct rota_client *){ NULL }, &err),
		     ROTA_FAILED_PRECONDITION, "clients attach on host 0 (");
	stop(&job, 3);
}
END_TEST

START_TEST(workers_are_dealt_to_the_hosts_and_reduce_together)
{
	static int32_t x[100000], y[ROTA_COUNT(x)];
	struct test_job job = start(3, TEXTS(sum));

	for (size_t i = 0; i < ROTA_COUNT(x); i++)
		y[i] = 6 * (x[i] = (int32_t)i);
	for (unsigned seat = 0; seat < 6; seat++)
		require(rota_devices_equal(
			job.board->devices[seat],
			(struct rota_device_id){ ROTA_DEVICE_CPU, seat % 2, seat / 2 }));
	for (int64_t count = 1; count <= (int64_t)ROTA_COUNT(x); count *= 10) {
		struct rota_tensor tensor = { x, count * sizeof(*x), { ROTA_INT32, 1, { count } } };
		struct rota_request *request = run_request(job.model, &tensor);

		tensor.data = y;
		assert_output(request, 0, tensor);
		tensor = VECTOR(ROTA_INT32, int32_t, 0, 1, 2, 3, 4, 5);
		tensor.spec = (struct rota_spec){ ROTA_INT32, 2, { 3, 2 } };
		assert_output(request, 1, tensor);
		rota_request_free(request);
	}
	stop(&job, 3);
}
END_TEST

static struct rota_request *run_for_a_while(struct rota_model *model)
{
	struct rota_request *request = submit_request(model, NULL);

	assert_fails(rota_request_wait(request, 20 * ROTA_MS, &err), ROTA_DEADLINE_EXCEEDED,
		     "still running");
	return request;
}

static void await_sleep(pid_t pid)
{
	await(strstr(process_file(pid, "status"), "State:\tS"));
}

START_TEST(a_cancellation_or_a_deadline_ends_a_step_on_other_hosts)
{
	struct test_job job = start(3, TEXTS(endless));
	struct rota_request *request = run_for_a_while(job.model);

	rota_request_cancel(request);
	assert_fails(rota_request_wait(request, PATIENCE_NS, &err), ROTA_CANCELLED, "cancelled");
	/* The cancellation does not outlive its step. */
	rota_request_set_time_limit(request, 50 * ROTA_MS);
	assert_ok(rota_request_submit(request, &err));
	assert_fails(rota_request_wait(request, PATIENCE_NS, &err), ROTA_DEADLINE_EXCEEDED,
		     "deadline has passed");
	await_sleep(worker_pid(&job, 0));
	rota_request_free(request);
	stop(&job, 3);
}
END_TEST

START_TEST(a_node_that_fails_on_one_host_ends_the_step_on_all)
{
	struct test_job job = start(
		2, TEXTS("name: g\ninputs: [{name: x, dtype: int32, shape: [-1]}]\nnodes:\n"
			 "  far: {Add: [x, {value: [1, 2], dtype: int32}], device: /task:1/cpu:0}\n"
			 "outputs: {y: {Neg: far, device: CPU:0}}\n"));
	struct rota_request *request =
		submit_request(job.model, INPUTS(VECTOR(ROTA_INT32, int32_t, 1, 2, 3)));

	assert_fails(rota_request_wait(request, PATIENCE_NS, &err), ROTA_INVALID_ARGUMENT,
		     "Add 'far' on /task:1/device:CPU:0");
	request = run_request(job.model, INPUTS(VECTOR(ROTA_INT32, int32_t, 1, 2)));
	assert_output(request, 0, VECTOR(ROTA_INT32, int32_t, -2, -4));
	stop(&job, 2);
}
END_TEST

START_TEST(a_worker_on_another_host_is_replaced)
{
	struct test_job job = start(3, TEXTS(endless, collatz));

	for (unsigned seat = 0; seat < 2; seat++) {
		struct rota_request *request = run_for_a_while(job.model);
		const pid_t survivor = worker_pid(&job, !seat);

		kill_worker(&job, seat);
		assert_fails(rota_request_wait(request, PATIENCE_NS, &err), ROTA_UNAVAILABLE,
			     seat ? "worker /task:2/device:CPU:0 was killed by signal 9"
				  : "worker /task:1/device:CPU:0 was killed by signal 9");
		rota_request_free(request);
		await_recovery(&job);
		walk_from_27(model_of(&job, "collatz"));
		require(restarts_of(&job, seat) == 1 && worker_pid(&job, !seat) == survivor);
	}
	stop(&job, 3);
}
END_TEST

/* A supervisor that is stopped falls silent, as one behind a cut link does. */
START_TEST(a_lost_host_fails_the_steps_in_flight_by_name)
{
	setenv("ROTA_HOST_TIMEOUT", _i == 2 ? "2" : "", true);

	struct test_job job = start(3, TEXTS(endless));
	struct rota_request *request = run_for_a_while(job.model);
	const pid_t victim = _i ? supervisor_on(2) : owner_on(2);
	const char *cause = _i ? ") is lost to host " : "the job has been stopped on host 2 (";

	require(victim && kill(victim, _i == 2 ? SIGSTOP : SIGKILL) == 0);
	assert_fails(rota_request_wait(request, PATIENCE_NS, &err), ROTA_UNAVAILABLE, cause);
	require(strstr(err.message, "host 2 ("));
	assert_fails(await_end_on(1, &err), ROTA_UNAVAILABLE, cause);
	rota_client_close(job.client);
	rota_job_stop(job.job);
}
END_TEST

/* Both ends complain, within a heartbeat of each other. */
START_TEST(a_clients_broken_connection_costs_no_worker)
{
	setenv("ROTA_HOST_TIMEOUT", "2", true);

	struct test_job job = start(3, TEXTS(collatz));

	walk_from_27(job.model);
	break_own_connections();

	struct rota_request *request = prepare_request(job.model, INPUTS(DOUBLE(27)));

	assert_fails(rota_request_submit(request, &err)
			     ?: rota_request_wait(request, PATIENCE_NS, &err),
		     ROTA_UNAVAILABLE, " cannot reach ");

	struct test_job other = attach_to(&job);

	usleep(400000);
	walk_from_27(other.model);
	require(!restarts_of(&job, 0) && !restarts_of(&job, 1));
	rota_client_close(other.client);
	stop(&job, 3);
}
END_TEST

#define ADD(number, device)                                       \
	"name: g\ninputs: [{name: x, dtype: int32, shape: []}]\n" \
	"outputs: {y: {Add: [x, " #number "], device: " device "}}\n"

static const struct {
	const char *texts[2];
	int code;
	const char *message;
} refusals[] = {
	{ { ADD(1, "CPU:0"), ADD(2, "CPU:0") },
	  ROTA_FAILED_PRECONDITION,
	  "): its graph 'g' differs from that of host 0 (" },
	{ { ADD(1, "CPU:0"), ADD(1, "CPU:1") }, ROTA_FAILED_PRECONDITION, "its graph 'g' differs" },
	{ { ADD(1, "CPU:0"), ADD(1, "/task:2/cpu:0") },
	  ROTA_INVALID_ARGUMENT,
	  "g.yaml:3: /task:2/device:CPU:0 is on host 2, but the job has 2 hosts" },
	{ { ADD(1, "/task:1/gpu:99"), ADD(1, "/task:1/gpu:99") },
	  ROTA_FAILED_PRECONDITION,
	  "/task:1/device:GPU:99 is not available" },
};

START_TEST(what_one_host_cannot_run_is_refused_on_all)
{
	const struct rota_hosts hosts = become_hosts(2);
	struct rota_job *job;

	assert_fails(try_start_job(TEXTS(refusals[_i].texts[hosts.index]), OPTIONS(.hosts = &hosts),
				   &job, &err),
		     refusals[_i].code, refusals[_i].message);
	if (hosts.index)
		exit(0);
	ck_assert_ptr_eq(strstr(err.message, "host 1 ("), err.message);
	finish_child(owner_on(1));
}
END_TEST

static rota_host_gather *true_gather;

/* A card begins with the release, in every release. */
static int gather_as_another_release(void *context, const void *mine, void *all, size_t size_bytes,
				     struct rota_error *error)
{
	const int rc = true_gather(context, mine, all, size_bytes, error);

	memcpy((char *)all + size_bytes, "9.9.9", sizeof("9.9.9"));
	return rc;
}

START_TEST(another_release_is_refused_by_name)
{
	struct rota_hosts hosts = become_hosts(2);
	struct rota_job *job;

	true_gather = hosts.gather;
	hosts.gather = gather_as_another_release;
	assert_fails(try_start_job(TEXTS(ADD(1, "CPU:0")), OPTIONS(.hosts = &hosts), &job, &err),
		     ROTA_FAILED_PRECONDITION,
		     hosts.index ? "runs 9.9.9" : "): it runs rota 9.9.9, but host 0 (");
	if (hosts.index)
		exit(0);
	finish_child(owner_on(1));
}
END_TEST

START_TEST(a_job_of_one_host_loads_neither_library)
{
	struct test_job job = start_job(ADD(1, "CPU:0"));

	for (int i = 0; i < 2; i++) {
		const char *maps = process_file(i ? job.supervisor : worker_pid(&job, 0), "maps");

		require(strstr(maps, "libc.so") && !strstr(maps, "libucp") &&
			!strstr(maps, "libpmix"));
	}
	stop_job(&job);
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;

	skip_without_ucx();

	Suite *suite = suite_with_case("graphs on several hosts", &tests);

	tcase_add_test(tests, loops_branches_and_streams_cross_hosts_for_each_new_client);
	tcase_add_test(tests, workers_are_dealt_to_the_hosts_and_reduce_together);
	tcase_add_test(tests, a_cancellation_or_a_deadline_ends_a_step_on_other_hosts);
	tcase_add_test(tests, a_node_that_fails_on_one_host_ends_the_step_on_all);
	tcase_add_test(tests, a_worker_on_another_host_is_replaced);
	tcase_add_loop_test(tests, a_lost_host_fails_the_steps_in_flight_by_name, 0, 3);
	tcase_add_test(tests, a_clients_broken_connection_costs_no_worker);
	tcase_add_loop_test(tests, what_one_host_cannot_run_is_refused_on_all, 0,
			    ROTA_COUNT(refusals));
	tcase_add_test(tests, another_release_is_refused_by_name);
	tcase_add_test(tests, a_job_of_one_host_loads_neither_library);
	return suite;
}
