/* Workers, jobs and servers that die, regions that vanish, and the drain. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "client/client.h"
#include "client/loop.h"
#include "tests/command/example.h"
#include "tests/serve/client.h"
#include "tests/support/job.h"
#include "tests/support/random.h"
#include "tools/serve/server.h"

#define REGION "/v2/systemsharedmemory/region/r"
#define SERVE "\"$ROTA_PROGRAM\" serve \"$ROTA_SOURCE/tests/serve/graphs/negate.yaml\" "

/* Stops CPU:0, and leaves a request waiting for it. */
static FILE *hold_request(const struct test_server *server, const char *path, const char *json)
{
	FILE *connection = connect_to(server);

	stop_process(server_worker(server, "CPU:0"));
	send_request(connection, path, json);
	await(metric(server, IN_PROGRESS("negate")) == 1);
	return connection;
}

START_TEST(a_death_fails_its_requests_and_readiness_until_the_restart)
{
	const struct test_server server = start_server("--max-restarts 1");
	FILE *connection = hold_request(&server, NEGATE "/generate", "{'x': 1}");

	kill(server_worker(&server, "CPU:0"), SIGKILL);
	expect_response(read_response(connection), 503, "CPU:0");
	await(ask(&server, "/v2/health/ready", NULL).status == 200);
	expect_response(ask(&server, "/v2/health/live", NULL), 200, "");
	send_request(connection, NEGATE "/generate", "{'x': 2}");
	expect_response(read_response(connection), 200, "-2");

	send_request(connection, COUNT "/generate_stream", "{'n': 1e18, 'divisor': 1}");
	expect_response(read_head(connection), 200, "");
	kill(server_worker(&server, "CPU:0"), SIGKILL);

	bool failed = false;

	for (const char *event; (event = read_chunk(connection));)
		failed = strstr(event, "data: {\"error\": ") && strstr(event, "CPU:0");
	require(failed);
	expect_response(ask(&server, "/v2/health/ready", NULL), 503, "{'ready': false, 'error': '");
	expect_response(ask(&server, NEGATE "/ready", NULL), 503, "CPU:0");
	expect_response(ask(&server, NEGATE "/generate", "{'x': 1}"), 503, "CPU:0");
	ck_assert_int_eq(metric(&server, "model_ready{model=\"negate\"}"), 0);
	await(ask(&server, "/v2/health/live", NULL).status == 503);
	expect_response(ask(&server, AFAR "/ready", NULL), 200, "");
	expect_response(ask(&server, AFAR "/generate", "{'x': 4}"), 200, "'y': 3");
	fclose(connection);
	stop_server(&server);
}
END_TEST

enum {
	CLIENTS = 16,
	MOST_NUMBERS = 2000,
};

/* Returns how many succeeded. The @victim, if there is one, dies somewhere among the requests. */
static unsigned load_once(FILE *const *clients, uint64_t *seed, pid_t victim)
{
	static int32_t numbers[CLIENTS][MOST_NUMBERS];
	const unsigned fatal = random_below(seed, CLIENTS);
	size_t counts[CLIENTS];
	unsigned successes = 0;

	for (unsigned i = 0; i < CLIENTS; i++) {
		counts[i] = random_below(seed, MOST_NUMBERS);
		for (size_t j = 0; j < counts[i]; j++)
			numbers[i][j] = (int32_t)random_below(seed, INT32_MAX);
		send_numbers(clients[i], numbers[i], counts[i]);
		if (victim && i == fatal)
			kill(victim, SIGKILL);
	}
	for (unsigned i = 0; i < CLIENTS; i++) {
		const struct response response = read_response(clients[i]);

		if (response.status == 200)
			expect_negated(response, numbers[i], counts[i]);
		else
			expect_response(response, 503, "CPU:0");
		successes += response.status == 200;
	}
	return successes;
}

START_TEST(under_load_each_request_gets_its_answer_or_one_error)
{
	const struct test_server server = start_server("");
	FILE *clients[CLIENTS];
	uint64_t seed = 7;

	for (unsigned i = 0; i < CLIENTS; i++)
		clients[i] = connect_to(&server);
	for (int deaths = 0; deaths < 3; deaths++) {
		const pid_t victim = server_worker(&server, "CPU:0");

		load_once(clients, &seed, victim);
		await((load_once(clients, &seed, 0), has_exited(victim)));
		await(load_once(clients, &seed, 0) == CLIENTS);
	}
	await(metric(&server, IN_PROGRESS("negate")) == 0);
	stop_server(&server);
	for (unsigned i = 0; i < CLIENTS; i++) {
		expect_response(read_response(clients[i]), 0, "");
		fclose(clients[i]);
	}
}
END_TEST

START_TEST(the_end_of_the_job_is_told_to_clients_and_ends_the_server)
{
	const struct test_server server = start_server("2> /dev/null");
	FILE *connection = hold_request(&server, NEGATE "/generate", "{'x': 1}");

	kill(server_supervisor(&server), SIGKILL);
	expect_response(read_response(connection), 503, "supervisor");
	finish_server(&server, 1);
	fclose(connection);
}
END_TEST

/* The drain ends by itself, by a second signal, or at its limit. */
START_TEST(a_signal_lets_requests_finish)
{
	const struct test_server server = start_server(_i == 2 ? "--drain-limit 1" : "");
	FILE *idle = connect_to(&server);
	FILE *busy = hold_request(&server, NEGATE "/generate", "{'x': 1}");

	kill(server.pid, SIGTERM);
	expect_response(read_response(idle), 0, "");
	if (_i == 0)
		kill(server_worker(&server, "CPU:0"), SIGCONT);
	else if (_i == 1)
		kill(server.pid, SIGINT);

	const struct response response = read_response(busy);

	expect_response(response, _i ? 503 : 200, _i ? "has been stopped" : "-1");
	require(strstr(response.head, "Connection: close"));
	finish_server(&server, 0);
	fclose(idle);
	fclose(busy);
}
END_TEST

#define SHARED(offset, size)                                                          \
	"'parameters': {'shared_memory_region': 'r', 'shared_memory_offset': " offset \
	", 'shared_memory_byte_size': " size "}"
#define X(shape, members) \
	"'inputs': [{'name': 'x', 'datatype': 'INT32', 'shape': " shape ", " members "}]"
#define IN_AND_OUT(size) \
	"{" X("[2]", SHARED("0", "8")) ", 'outputs': [{'name': 'y', " SHARED("8", size) "}]}"

static const char *const bad_requests[][2] = {
	{ "{" X("[2]", SHARED("9", "8")) "}", "outside the 16 of 'r'" },
	{ "{" X("[2]", SHARED("18446744073709551612", "8")) "}", "outside" },
	{ "{" X("[2]", SHARED("8", "18446744073709551612")) "}", "outside" },
	{ "{" X("[2]", SHARED("18446744073709551616", "8")) "}", "a whole number" },
	{ "{" X("[2]", SHARED("-8", "8")) "}", "0 or more" },
	{ "{" X("[3]", SHARED("0", "8")) "}", "int32[3] takes 12 bytes, not 8" },
	{ "{" X("[4611686018427387906]", SHARED("0", "8")) "}", "input 'x': " },
	{ "{" X("[-1]", "'data': []") "}", "input 'x': " },
	{ "{" X("[1000000000]", "'data': [1]") "}", "too short" },
	{ "{" X("[2]", "'parameters': {'binary_data_size': 8}") "}", "its binary tensors 8" },
	{ IN_AND_OUT("7"), "output 'y': it has 8 bytes" },
};

static struct response register_region(const struct test_server *server, const char *key,
				       const char *offset)
{
	char json[200];

	snprintf(json, sizeof(json), "{'key': '%s', 'offset': %s, 'byte_size': 16}", key, offset);
	return ask(server, REGION "/register", json);
}

START_TEST(a_busy_region_outlives_its_name_and_bounds_are_checked)
{
	const struct test_server server = start_server("--allow-client-shm");
	int32_t numbers[5] = { 9, 1, 2 };
	char key[96];

	snprintf(key, sizeof(key), "/rota-test-%s", server.job);

	const int fd = shm_open(key, O_RDWR | O_CREAT | O_EXCL, 0600);

	require(write(fd, numbers, sizeof(numbers)) == sizeof(numbers));
	expect_response(register_region(&server, key, "5"), 400, "outside the 20");
	expect_response(register_region(&server, key, "18446744073709551608"), 400, "outside");
	expect_response(register_region(&server, key, "4"), 200, "");
	shm_unlink(key);
	expect_response(register_region(&server, key, "4"), 400, "registered already");
	expect_response(ask(&server, REGION "/status", NULL), 200,
			"'offset': 4, 'byte_size': 16}]");
	for (size_t i = 0; i < ROTA_COUNT(bad_requests); i++)
		expect_response(ask(&server, NEGATE "/infer", bad_requests[i][0]), 400,
				bad_requests[i][1]);
	require(ftruncate(fd, 8) == 0);
	expect_response(ask(&server, NEGATE "/infer", IN_AND_OUT("8")), 400, "has shrunk");
	require(pwrite(fd, numbers, sizeof(numbers), 0) == sizeof(numbers));

	FILE *connection = hold_request(&server, NEGATE "/infer", IN_AND_OUT("8"));

	expect_response(ask(&server, REGION "/unregister", ""), 200, "");
	expect_response(ask(&server, NEGATE "/infer", IN_AND_OUT("8")), 400, "no region is called");
	expect_response(register_region(&server, key, "4"), 400, "cannot open");
	kill(server_worker(&server, "CPU:0"), SIGCONT);
	expect_response(read_response(connection), 200, "'shape': [2]}]");
	require(pread(fd, numbers, sizeof(numbers), 0) == sizeof(numbers));
	ck_assert_mem_eq(numbers, ((int32_t[]){ 9, 1, 2, -1, -2 }), sizeof(numbers));
	await(count_descriptors(server.pid, key) == 0);
	fclose(connection);
	stop_server(&server);
}
END_TEST

/* Only the server is started anew, which takes a fraction of the time of a job. */
static pid_t start_front(const char *job, int *port)
{
	struct server *server;
	struct rota_error err;
	char address[16];
	int fd;

	snprintf(address, sizeof(address), "%d", *port);
	assert_ok(http_bind(address, &fd, &err));
	require(listen(fd, 1) == 0);
	*port = (int)strtol(strchr(http_address_of(fd).text, ':') + 1, NULL, 10);

	const pid_t child = start_child();

	if (child) {
		close(fd);
		return child;
	}
	assert_ok(server_open(job, &serve_defaults, &server, &err));
	assert_ok(http_listen(&server->http, fd, &err));
	for (;;)
		assert_ok(server_turn(server, &err));
}

START_TEST(a_killed_server_starts_again_on_its_port)
{
	struct test_job job =
		start_job("name: negate\ninputs: [{name: x, dtype: int32, shape: [-1]}]\n"
			  "nodes: {y: {Neg: x}}\noutputs: {y: y}");
	struct test_server server = { 0 };

	for (int32_t i = 0; i < 100; i++) {
		const pid_t front = start_front(rota_job_name(job.job), &server.port);
		FILE *gone = connect_to(&server);

		/* Its descriptor is reused while its answer may be on the way. */
		send_numbers(gone, &(int32_t){ -1 }, 1);
		fclose(gone);

		FILE *connection = connect_to(&server);

		send_numbers(connection, &i, 1);
		expect_negated(read_response(connection), &i, 1);
		kill_child(front);
		fclose(connection);
	}
	stop_job(&job);
}
END_TEST

START_TEST(local_programs_attach_by_the_name_that_was_given)
{
	struct rota_client *client;
	struct rota_model *model;
	struct rota_error err;
	char flags[64];

	snprintf(flags, sizeof(flags), "--name served-%d %s", getpid(), _i ? "--no-http" : "");

	const struct test_server server = start_server(flags);

	require(strstr(flags, server.job) && (server.port == 0) == _i);
	assert_ok(rota_client_open(server.job, &client, &err));
	assert_ok(rota_client_model(client, "negate", &model, &err));
	require(rota_client_model_at(client, 3) == model && !rota_client_model_at(client, 4));
	assert_output(run_request(model, &VECTOR(ROTA_INT32, int32_t, 5)), 0,
		      VECTOR(ROTA_INT32, int32_t, -5));
	rota_client_close(client);
	stop_server(&server);
}
END_TEST

/* Beside a busy program, each yield would cost a request a whole time slice. */
START_TEST(a_server_that_has_been_kept_off_its_cpu_sleeps_instead_of_yielding)
{
	const struct test_server server = start_server("--no-http");
	struct rota_reactor *reactor;
	struct rota_client *client;
	struct rota_error err;

	assert_ok(rota_client_open_for_loop(server.job, &client, &reactor, &err));

	struct rota_waiter *waiter = &client->endpoint->waiter;
	const uint32_t sleeps = waiter->sleeps;
	struct rota_wait wait = ROTA_WAIT_UNTIL(rota_deadline_after(50 * ROTA_MS));

	waiter->contended_until_ns = rota_deadline_after(3600 * ROTA_SECOND);
	require(!rota_endpoint_pause(client->endpoint, &wait) || waiter->sleeps == sleeps + 1);
	rota_client_close(client);
	stop_server(&server);
}
END_TEST

static const struct example mistakes[] = {
	{ "\"$ROTA_PROGRAM\" serve 2>&1", 2, { "from 1 to 64 graph files" } },
	{ SERVE "--http localhost 2>&1", 2, { "such as 0.0.0.0:8000", "not 'localhost'" } },
	{ SERVE "--http ::1:80 2>&1", 2, { "[::1]:8000" } },
	{ SERVE "--max-requests 4097 2>&1", 2, { "from 1 to 4096" } },
	{ SERVE "/nonexistent.yaml --http 0 2>&1", 2, { "/nonexistent.yaml" } },
};

START_TEST(a_mistake_is_named)
{
	check_example(&mistakes[_i]);
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;
	Suite *suite = suite_with_case("the server's faults", &tests);

	tcase_add_test(tests, a_death_fails_its_requests_and_readiness_until_the_restart);
	tcase_add_test(tests, under_load_each_request_gets_its_answer_or_one_error);
	tcase_add_test(tests, the_end_of_the_job_is_told_to_clients_and_ends_the_server);
	tcase_add_loop_test(tests, a_signal_lets_requests_finish, 0, 3);
	tcase_add_test(tests, a_busy_region_outlives_its_name_and_bounds_are_checked);
	tcase_add_test(tests, a_killed_server_starts_again_on_its_port);
	tcase_add_loop_test(tests, local_programs_attach_by_the_name_that_was_given, 0, 2);
	tcase_add_test(tests, a_server_that_has_been_kept_off_its_cpu_sleeps_instead_of_yielding);
	tcase_add_loop_test(tests, a_mistake_is_named, 0, ROTA_COUNT(mistakes));
	return suite;
}
