/* Admission, memory, connections, slow clients and backpressure. */
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/process.h"
#include "tests/serve/client.h"

#define ENDLESS "{'n': 9223372036854775807, 'divisor': 1}"

static int32_t zeros[1 << 20];

static bool has_answer(FILE *connection)
{
	return poll(&(struct pollfd){ fileno(connection), POLLIN, 0 }, 1, 0) > 0;
}

/* Whether it has not run at all for a while. */
static bool is_asleep(pid_t pid)
{
	const long before = process_number(pid, "status", "\nvoluntary_ctxt_switches:");
	const bool slept = strstr(process_file(pid, "status"), "State:\tS");

	usleep(50000);
	return slept && strstr(process_file(pid, "status"), "State:\tS") &&
	       process_number(pid, "status", "\nvoluntary_ctxt_switches:") == before;
}

START_TEST(excess_is_refused_and_every_place_returns)
{
	const struct test_server server = start_server("--max-requests 4");
	const pid_t worker = server_worker(&server, "CPU:0");
	FILE *clients[200];

	stop_process(worker);
	for (size_t i = 0; i < ROTA_COUNT(clients); i++) {
		clients[i] = connect_to(&server);
		send_numbers(clients[i], zeros, 10000);
		if (i < 4)
			await(metric(&server, IN_PROGRESS("negate")) == (long)i + 1);
		else if (i % 2)
			expect_response(read_response(clients[i]), 429, "--max-requests");
		if (i % 2 == 0)
			fclose(clients[i]);
	}
	/* The worker still has the requests of those that left. */
	await(metric(&server, "requests_total{model=\"negate\",code=\"499\"}") == 2);
	ck_assert_int_eq(metric(&server, IN_PROGRESS("negate")), 4);
	kill(worker, SIGCONT);
	expect_negated(read_response(clients[1]), zeros, 10000);
	expect_negated(read_response(clients[3]), zeros, 10000);
	await(metric(&server, IN_PROGRESS("negate")) == 0);
	for (size_t i = 1; i < 8; i += 2)
		send_numbers(clients[i], zeros, 1);
	for (size_t i = 1; i < ROTA_COUNT(clients); i += 2) {
		if (i < 8)
			expect_negated(read_response(clients[i]), zeros, 1);
		fclose(clients[i]);
	}
	stop_server(&server);
}
END_TEST

START_TEST(requests_and_answers_share_one_budget_of_memory)
{
	const struct test_server server = start_server("--max-memory 2");
	FILE *first = connect_to(&server), *second = connect_to(&server);

	send_numbers(first, NULL, 500000);
	await(metric(&server, "request_memory_bytes") > 1900000);
	send_numbers(second, zeros, 200000);
	expect_response(read_response(second), 429, "--max-memory");
	send_numbers(second, zeros, 1000);
	expect_negated(read_response(second), zeros, 1000);
	send_bytes(first, zeros, 4 * 500000);
	expect_response(read_response(first), 413, "output 'y': ");
	send_numbers(first, zeros, 600000);
	expect_response(read_response(first), 413, "input 'x': ");
	send_numbers(second, zeros, 200000);
	expect_negated(read_response(second), zeros, 200000);
	await(metric(&server, "request_memory_bytes") == 0);
	fclose(first);
	fclose(second);
	stop_server(&server);
}
END_TEST

START_TEST(a_thousand_connections_are_held_and_then_cost_no_cpu)
{
	static FILE *clients[1000];

	setenv("ROTA_REACTOR", _i ? "epoll" : "auto", 1);

	const struct test_server server = start_server("");
	const pid_t worker = server_worker(&server, "CPU:0");

	rota_raise_descriptor_limit();
	stop_process(worker);
	for (int32_t i = 0; i < 1000; i++) {
		clients[i] = connect_to(&server);
		send_numbers(clients[i], &i, 1);
	}
	await(metric(&server, IN_PROGRESS("negate")) == 1000);
	kill(worker, SIGCONT);
	for (int32_t i = 0; i < 1000; i++)
		expect_negated(read_response(clients[i]), &i, 1);
	await(is_asleep(server.pid));
	stop_server(&server);
	for (int i = 0; i < 1000; i++) {
		expect_response(read_response(clients[i]), 0, "");
		fclose(clients[i]);
	}
}
END_TEST

/* One test, since each part takes a second. */
START_TEST(slow_clients_are_cut_off_and_idle_ones_give_way)
{
	const struct test_server server = start_server("--client-timeout 1");
	const struct test_server full = start_server("--max-connections 1");
	FILE *head = connect_to(&server), *body = connect_to(&server);
	FILE *deaf = connect_to(&server), *idle = connect_to(&server), *only = connect_to(&full);

	send_text(only, "GET /v2 HTTP/1.1\r\n");
	expect_response(ask(&full, "/v2", NULL), 503, "all its connections'}");
	send_text(only, "\r\n");
	expect_response(read_response(only), 200, "");

	send_request(deaf, COUNT "/generate_stream", ENDLESS);
	send_numbers(body, NULL, 1000);
	send_text(head, "GET /v2 HTTP/1.1\r\nA: ");
	await((send_text(head, "a"), usleep(10000), has_answer(head)));
	expect_response(read_response(head), 408, "stalled for 1 s");
	expect_response(read_response(body), 408, "stalled for 1 s");
	await(metric(&server, "requests_total{model=\"count\",code=\"499\"}") == 1);
	await(metric(&server, IN_PROGRESS("count")) + metric(&server, IN_PROGRESS("negate")) == 0);
	send_request(idle, "/v2", NULL);
	expect_response(read_response(idle), 200, "");

	await(ask(&full, "/v2", NULL).status == 200);
	expect_response(read_response(only), 0, "");
	for (FILE **each = (FILE *[]){ head, body, deaf, idle, only, NULL }; *each; each++)
		fclose(*each);
	stop_server(&full);
	stop_server(&server);
}
END_TEST

START_TEST(a_loop_pauses_for_its_reader_and_stops_when_that_goes)
{
	const struct test_server server = start_server("");
	const pid_t worker = server_worker(&server, "CPU:0");
	FILE *connection = connect_to(&server);
	char json[1200], tick[64];
	int waiting_bytes;

	/* A long id fills the socket with few events. */
	snprintf(json, sizeof(json), "{'id': '%1000s', 'n': 1000000000, 'divisor': 1}", "");
	send_request(connection, COUNT "/generate_stream", json);
	expect_response(read_head(connection), 200, "");
	await(is_asleep(worker) && is_asleep(server.pid));
	expect_response(ask(&server, NEGATE "/generate", "{'x': 1}"), 200, "-1");
	require(ioctl(fileno(connection), FIONREAD, &waiting_bytes) == 0 && waiting_bytes > 0);
	for (int i = 0; i < 8000; i++) { /* more than the sockets hold */
		snprintf(tick, sizeof(tick), "\"tick\": %d}\n\n", 1000000000 - i);
		require(strstr(read_chunk(connection), tick));
	}
	fclose(connection);
	await(metric(&server, IN_PROGRESS("count")) == 0);

	connection = connect_to(&server);
	send_request(connection, COUNT "/generate", ENDLESS);
	await(metric(&server, IN_PROGRESS("count")) == 1);
	fclose(connection);
	await(metric(&server, IN_PROGRESS("count")) == 0);
	await(is_asleep(worker));
	stop_server(&server);
}
END_TEST

static struct response ask_hastily(FILE *connection)
{
	send_binary(
		connection, NEGATE "/infer",
		"{'parameters': {'timeout': 1000}, 'inputs': [{'name': 'x', 'datatype': 'INT32', "
		"'shape': [200000], 'parameters': {'binary_data_size': 800000}}]}",
		zeros, 800000);
	return read_response(connection);
}

START_TEST(timeouts_hold_and_do_not_pile_up_while_a_worker_is_stopped)
{
	const struct test_server server = start_server("--max-memory 1 --max-requests 2");
	const pid_t worker = server_worker(&server, "CPU:0");
	FILE *connection = connect_to(&server);

	send_request(connection, COUNT "/generate",
		     "{'n': 1e18, 'divisor': 1, 'parameters': {'timeout': 5000}}");
	expect_response(read_response(connection), 504, "deadline");
	stop_process(worker);
	expect_response(ask_hastily(connection), 504, "no answer from");
	ask_hastily(connection);
	ask_hastily(connection);
	expect_response(ask_hastily(connection), 503, "requests that timed out");
	kill(worker, SIGCONT);
	await(ask(&server, NEGATE "/generate", "{'x': 1}").status == 200);
	fclose(connection);
	stop_server(&server);
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;
	Suite *suite = suite_with_case("the server's limits", &tests);

	tcase_add_test(tests, excess_is_refused_and_every_place_returns);
	tcase_add_test(tests, requests_and_answers_share_one_budget_of_memory);
	tcase_add_loop_test(tests, a_thousand_connections_are_held_and_then_cost_no_cpu, 0, 2);
	tcase_add_test(tests, slow_clients_are_cut_off_and_idle_ones_give_way);
	tcase_add_test(tests, a_loop_pauses_for_its_reader_and_stops_when_that_goes);
	tcase_add_test(tests, timeouts_hold_and_do_not_pile_up_while_a_worker_is_stopped);
	return suite;
}
