/* KServe v2 and its extensions, request by request. */
#include "tests/serve/client.h"
#include "tests/stage/staging.h"

#define X(members) "{'inputs': [{'name': 'x', " members "}]}"
#define INT32(shape, data) X("'datatype': 'INT32', 'shape': " shape ", 'data': " data)
#define WITH(members) \
	"{" members ", 'inputs': [{'name': 'x', 'datatype': 'INT32', 'shape': [1], 'data': [4]}]}"
#define ALL_THREE(members, text, half)                                                       \
	"{" members "'inputs': [{'data': " text ", 'name': 'text', 'datatype': 'BYTES', "    \
	"'shape': [2]}, {'name': 'flag', 'datatype': 'BOOL', 'shape': [], 'data': [true]}, " \
	"{'name': 'half', 'datatype': 'FP16', 'shape': [2, 2], 'data': " half "}]}"
#define TWO_WORDS "['a', 'b']"
#define COUNT_FROM_2                                                                      \
	"{'id': 'i', 'inputs': [{'name': 'n', 'datatype': 'INT64', 'shape': [], 'data': " \
	"[2]}, {'name': 'divisor', 'datatype': 'INT64', 'shape': [], 'data': [1]}]}"
#define EVENT(members) "data: {'model_name': 'count', 'model_version': '1', " members "}\n\n"

struct exchange {
	const char *path;
	const char *json;
	int status;
	const char *phrase;
};

static const struct exchange descriptions[] = {
	{ "/v2", NULL, 200, "{'name': 'rota', 'version': '0." },
	{ "/v2/health/live", NULL, 200, "{'live': true}" },
	{ "/v2/health/ready?probe=1", NULL, 200, "{'ready': true}" },
	{ NEGATE "/versions/1/ready", NULL, 200, "{'ready': true, 'name': 'negate'}" },
	{ NEGATE, NULL, 200,
	  "{'name': 'negate', 'versions': ['1'], 'platform': 'rota', 'inputs': [{'name': 'x', "
	  "'datatype': 'INT32', 'shape': [-1]}], 'outputs': [{'name': 'y', " },
	{ COUNT "/", NULL, 200, "'streams': [{'name': 'tick', 'datatype': 'INT64', 'shape': []}]" },
	{ AFAR, NULL, 200, "{'name': 'far \\'a\\\\way\\'/é'" },
	{ NEGATE "/config", NULL, 200,
	  "2147483647, 'input': [{'name': 'x', 'data_type': 'TYPE_INT32', 'dims': []}]" },
	{ MIXED "/config", NULL, 200,
	  "'max_batch_size': 0, 'input': [{'name': 'text', 'data_type': 'TYPE_STRING', 'dims': "
	  "[-1]" },
	{ "/v2/repository/index", "", 200, "{'name': 'mixed', 'version': '1', 'state': 'READY'}" },
	{ "/v2/models/stats", NULL, 200,
	  "}}, {'name': 'negate', 'version': '1', 'inference_count': 0" },
	{ "/metrics", NULL, 200, "\nrota_model_ready{model='far \\'a\\\\way\\'/é'} 1\n" },
	{ "/v2/models/negat", NULL, 404, "did you mean 'negate'?" },
	{ "/v2/models/%0d%0aX:%20%00", NULL, 404, "called '\\r\\nX: %00'" },
	{ NEGATE "/versions/2", NULL, 404, "only version 1" },
	{ "/v1", NULL, 404, "{'error': 'there is nothing at '/v1''}" },
	{ NEGATE "/infer", NULL, 405, "takes POST" },
	{ "/metrics", "{}", 405, "takes GET" },
	{ "/v2/systemsharedmemory/region/r/register", "{}", 403, "--allow-client-shm" },
	{ "/v2/systemsharedmemory/status", NULL, 200, "[]" },
	{ "/v2/cudasharedmemory/unregister", "", 200, "" },
	{ 0 },
};

static const struct exchange inferences[] = {
	{ NEGATE "/infer", INT32("[3]", "[1, -2147483647,\n2e1 ]"), 200,
	  "{'model_name': 'negate', 'model_version': '1', 'outputs': [{'name': 'y', "
	  "'datatype': 'INT32', 'shape': [3], 'data': [-1, 2147483647, -20]}]}" },
	{ NEGATE "/versions/1/infer", INT32("[0]", "[]"), 200, "'shape': [0], 'data': []" },
	{ NEGATE "/infer", WITH("'id': 'a\\'\\n', 'outputs': [], 'other': {'a': [1]}"), 200,
	  "'id': 'a\\'\\n', 'outputs': [{" },
	{ NEGATE "/infer",
	  WITH("'id': null, 'parameters': {'priority': 18446744073709551615, 'timeout': "
	       "9223372036854775807}"),
	  200, "[-4]" },
	{ MIXED "/infer",
	  ALL_THREE("", "['{[\\'\\u00e9\\u0000', '']", "[[0.1, 2], [NaN, -Infinity]]"), 200,
	  "['{[\\'é\\u0000', '']}, {'name': 'flag', 'datatype': 'BOOL', 'shape': [], 'data': "
	  "[true]}, "
	  "{'name': 'half', 'datatype': 'FP16', 'shape': [2, 2], 'data': [0.1, 2.0, NaN, "
	  "-Infinity]}" },
	{ MIXED "/infer", ALL_THREE("'outputs': [{'name': 'flag'}], ", TWO_WORDS, "[1, 2, 3, 4]"),
	  200, "'outputs': [{'name': 'flag', 'datatype': 'BOOL', 'shape': [], 'data': [true]}]}" },
	{ MIXED "/infer", ALL_THREE("", TWO_WORDS, "[[1, 2, 3], [4]]"), 400,
	  "2, but it has more than 2" },
	{ MIXED "/infer", ALL_THREE("", TWO_WORDS, "[1, 2, 3, 1e5]"), 400,
	  "out of range for float16" },
	{ MIXED "/infer", ALL_THREE("", "['a', 1]", "[1, 2, 3, 4]"), 400,
	  "'text': expected a string" },
	{ MIXED "/infer", ALL_THREE("", "['a', '\\x']", "[1, 2, 3, 4]"), 400, "JSON's escapes" },
	{ AFAR "/infer", X("'datatype': 'INT32', 'shape': [], 'data': [0]"), 400,
	  "Mod 'y' on CPU:1" },
	{ AFAR "/infer", INT32("[1]", "[4]"), 200, "'shape': [], 'data': [3]" },
	{ AFAR "/infer", INT32("[2]", "[4, 4]"), 400, "takes int32[], not int32[2]" },
	{ NEGATE "/infer", "", 400, "malformed" },
	{ NEGATE "/infer", "[]", 400, "expected a JSON object" },
	{ NEGATE "/infer", "{} {}", 400, "expected its end at byte 3" },
	{ NEGATE "/infer", "{'a': 1,}", 400, "expected a name in double quotes at byte 8" },
	{ NEGATE "/infer", "{'a' 1}", 400, "expected a colon" },
	{ NEGATE "/infer", "{'a':}", 400, "expected a value at byte 5, found '}'" },
	{ NEGATE "/infer", "{'a':None}", 400, "expected a value at byte 5, found 'None}'" },
	{ NEGATE "/infer", "{'a': [{} {}]}", 400, "expected a comma or a bracket" },
	{ NEGATE "/infer", "{'a': ['b", 400, "cut short" },
	{ NEGATE "/infer", "{'a\\", 400, "malformed" },
	{ NEGATE "/infer", "\ufeff" WITH("'a': [1, {'b': ']'}], 'c': {}, 'inputs': null") "\r\n",
	  200, "[-4]" },
	{ NEGATE "/infer", "{'inputs': [{'data': [1, 2", 400, "cut short" },
	{ NEGATE "/infer", "{}", 400, "input 'x' is missing; the graph takes int32[-1]" },
	{ NEGATE "/infer", "{'inputs': [0]}", 400, "'inputs' must be a list of objects" },
	{ NEGATE "/infer", "{'inputs': [{}]}", 400, "an input has no 'name'" },
	{ NEGATE "/infer", "{'inputs': [{'name': 'X'}]}", 400, "no input 'X'; did you mean 'x'?" },
	{ NEGATE "/infer", X("'datatype': 'int32'"), 400, "did you mean 'INT32'?" },
	{ NEGATE "/infer", X("'datatype': 'INT32', 'shape': [1]"), 400, "needs just one of" },
	{ NEGATE "/infer", INT32("[1.5]", "[1]"), 400, "'shape' must be a list" },
	{ NEGATE "/infer", INT32("[1, 1]", "[1]"), 400, "takes int32[-1], not int32[1, 1]" },
	{ NEGATE "/infer", INT32("[2]", "[1]"), 400, "a list of 2, but it has 1" },
	{ NEGATE "/infer", INT32("[2]", "[1 2]"), 400, "expected a comma" },
	{ NEGATE "/infer", INT32("[2]", "[1, ]"), 400, "expected a number" },
	{ NEGATE "/infer", INT32("[1]", "[2147483648]"), 400, "out of range for int32" },
	{ NEGATE "/infer", INT32("[1]", "[1.5]"), 400, "not a whole number" },
	{ NEGATE "/infer",
	  INT32("[1]", "[1]}, {'name': 'x', 'datatype': 'INT32', 'shape': [1], 'data': [1]"), 400,
	  "given twice" },
	{ NEGATE "/infer", WITH("'id': 1"), 400, "'id' must be a string" },
	{ NEGATE "/infer", WITH("'parameters': {'priority': -1}"), 400, "'priority' must be" },
	{ NEGATE "/infer", WITH("'parameters': {'sequence_id': 3}"), 501, "no sequences" },
	{ NEGATE "/infer", WITH("'outputs': [{'name': 'z'}]"), 400, "no output 'z'" },
	{ NEGATE "/infer", WITH("'outputs': [{'name': 'y'}, {'name': 'y'}]"), 400, "twice" },
	{ NEGATE "/infer", WITH("'outputs': [{'name': 'y', 'parameters': {'classification': 2}}]"),
	  501, "classification" },
	{ NEGATE "/infer",
	  X("'datatype': 'INT32', 'shape': [1], 'parameters': {'shared_memory_region': 'r'}"), 400,
	  "--allow-client-shm" },
	{ 0 },
};

/* Each length of UTF-8, a pair whose low 16 bits are a surrogate, halves of pairs, and a byte that
 * is no text. */
#define ESCAPED \
	"'\\/\\\\u0041\\u0041\\u00E9\\u4e2d\\ud83d\\ude00\\ud876\\udc00\\ud83d\\n\\ude00\\udcff'"
#define UNESCAPED "'/\\\\u0041A\u00e9\u4e2d\U0001f600\U0002d800\ufffd\\n\ufffd\\udcff'"

static const struct exchange generations[] = {
	{ NEGATE "/generate", "{'x': 3, 'stream': false}", 200,
	  "{'model_name': 'negate', 'model_version': '1', 'y': -3}" },
	{ NEGATE "/generate", "{'parameters': {'x': [1, 2]}}", 200, "'y': [-1, -2]}" },
	{ MIXED "/generate", "{'text': 'a\\n\\ndata: b', 'flag': false, 'half': [1, 2, 3, 4]}", 200,
	  "'text': 'a\\n\\ndata: b', 'flag': false, 'half': [1.0, 2.0, 3.0, 4.0]}" },
	{ MIXED "/generate_stream", "{'text': 'a\\n\\ndata: b', 'flag': true, 'half': [[1, 2]]}",
	  200, "data: {'model_name': 'mixed', 'model_version': '1', 'text': 'a\\n\\ndata: b', " },
	{ MIXED "/generate", "{'text': " ESCAPED ", 'flag': 1, 'half': []}", 200, UNESCAPED },
	{ MIXED "/generate", "{'text': [" ESCAPED "], 'flag': 1, 'half': []}", 200, UNESCAPED },
	{ MIXED "/generate", "{'text': '\\u00e'}", 400, "malformed" },
	{ MIXED "/generate", "{'text': ['\\u00e']}", 400, "JSON's escapes" },
	{ MIXED "/generate", "{'text': 1}", 400, "takes bytes[-1], not a number" },
	{ MIXED "/generate", "{'half': [1, 2, 3]}", 400, "a list of 4, but it has 3" },
	{ COUNT "/generate", "{'n': 1, 'divisor': -9223372036854775809}", 400, "out of range" },
	{ COUNT "/generate", "{'n': 1000, 'divisor': 1}", 200, "'1', 'rest': 0}" },
	{ COUNT "/generate_stream", "{'n': 2, 'divisor': 1}", 200,
	  EVENT("'tick': 2") EVENT("'tick': 1") EVENT("'rest': 0") },
	{ COUNT "/generate_stream", "{'n': 1, 'divisor': 0}", 200,
	  "'tick': 1}\n\ndata: {'error': '" },
	{ COUNT "/generate_stream", "{'n': 0, 'divisor': 0}", 400, "Mod 'rest'" },
	{ COUNT "/infer_stream", COUNT_FROM_2, 200,
	  EVENT("'id': 'i', 'outputs': [{'name': 'tick', 'datatype': 'INT64', 'shape': [], 'data': "
		"[1]}]") },
	{ "/metrics", NULL, 200, "\nrota_requests_total{model='count',code='400'} 3\n" },
	{ "/metrics", NULL, 200, "\nrota_request_seconds_bucket{model='count',le='+Inf'} 3\n" },
	{ 0 },
};

static const struct exchange *const conversations[] = { descriptions, inferences, generations };

/* No refusal costs the connection. */
START_TEST(each_request_gets_its_answer_on_one_connection)
{
	const struct test_server server = start_server("");
	FILE *connection = connect_to(&server);

	for (const struct exchange *each = conversations[_i]; each->path; each++) {
		send_request(connection, each->path, each->json);
		expect_response(read_response(connection), each->status, each->phrase);
	}
	fclose(connection);
	stop_server(&server);
}
END_TEST

START_TEST(binary_tensors_mix_with_json_in_the_order_given)
{
	static const char json[] =
		"{'inputs': [{'name': 'flag', 'datatype': 'BOOL', 'shape': [], 'parameters': "
		"{'binary_data_size': 1}}, {'name': 'half', 'datatype': 'FP16', 'shape': [1, 2], "
		"'data': [1, 2]}, {'name': 'text', 'datatype': 'BYTES', 'shape': [2], "
		"'parameters': "
		"{'binary_data_size': 10}}], 'parameters': {'binary_data_output': true}, "
		"'outputs': "
		"[{'name': 'half'}, {'name': 'text', 'parameters': {'binary_data': false}}, "
		"{'name': 'flag'}]}";
	const struct test_server server = start_server("");
	FILE *connection = connect_to(&server);

	send_binary(connection, MIXED "/infer", json, "\7\2\0\0\0\n\xff\0\0\0\0", 11);

	const struct response response = read_response(connection);

	expect_response(response, 200, "'data': ['\\n\\udcff', '']");
	ck_assert_mem_eq(response.body + response.body_bytes - 7, "]}\0\x3c\0\x40\1", 7);
	send_binary(connection, MIXED "/infer", json, "\7\3\0\0\0\n\xff\0\0\0\0", 11);
	expect_response(read_response(connection), 400, "input 'text': the strings of bytes[2]");
	fclose(connection);
	stop_server(&server);
}
END_TEST

START_TEST(json_nests_and_branches_only_so_far)
{
	static const char *const pieces[][2] = { { "{'a':", "nested more than 32 deep" },
						 { "{},0,", "over 16384 values" } };
	const struct test_server server = start_server("");
	static char json[1 << 16];

	for (size_t i = 0; i < ROTA_COUNT(pieces); i++) {
		char *end = stpcpy(json, "{'inputs': [");

		for (int left = 10000; left; left--)
			end = stpcpy(end, pieces[i][0]);
		expect_response(ask(&server, NEGATE "/infer", json), 400, pieces[i][1]);
	}
	stop_server(&server);
}
END_TEST

#define DOUBLE "/v2/models/double"
#define OF_STAGE(name) "stage_" name "{model=\"double\",stage=\"y\",device=\"CPU:0\"}"

/* Serves one graph more, whose stage is the test plug-in. */
static struct test_server start_with_stage(const char *keys)
{
	const int fd = memfd_create("graph", MFD_CLOEXEC);
	char path[64];

	dprintf(fd,
		"name: double\ninputs: [{name: x, " INT_VECTOR "}]\n"
		"nodes: {y: {Stage: x, %s, " DOES("double") ", " INT_VECTOR "}}\noutputs: {y: y}",
		keys);
	snprintf(path, sizeof(path), "/proc/%d/fd/%d", getpid(), fd);
	return start_server(path);
}

START_TEST(priorities_order_a_queue_and_its_stage_is_metered)
{
	static const int priorities[] = { 0, 0, 5, 1 }, in_order[] = { HOLD, 3, 2, 1 };
	const struct test_server server = start_with_stage("device: 'CPU:0'");
	FILE *clients[4];
	char json[80];

	for (int i = 0; i < 4; i++) {
		snprintf(json, sizeof(json), "{'x': %d, 'parameters': {'priority': %d}}",
			 i ? i : HOLD, priorities[i]);
		clients[i] = connect_to(&server);
		send_request(clients[i], DOUBLE "/generate", json);
		await(panel->held && metric(&server, IN_PROGRESS("double")) == i + 1);
	}
	panel->is_open = true;
	for (int i = 0; i < 4; i++) {
		expect_response(read_response(clients[i]), 200, "'y': ");
		fclose(clients[i]);
	}
	ck_assert_mem_eq(panel->firsts, in_order, sizeof(in_order));
	expect_response(ask(&server, DOUBLE "/generate", "{'x': -13}"), 400, "unlucky");
	await(metric(&server, OF_STAGE("rows_total")) == 5);
	await(metric(&server, OF_STAGE("failures_total")) == 1);
	expect_response(ask(&server, "/metrics", NULL), 200, OF_STAGE("queue_seconds_total"));
	require(!strstr(ask(&server, "/metrics", NULL).body,
			OF_STAGE("compute_seconds_total") " 0.000000000"));
	expect_response(ask(&server, DOUBLE "/stats", NULL), 200,
			"'inference_count': 4, 'execution_count': 5");
	stop_server(&server);
}
END_TEST

START_TEST(replicas_are_one_model)
{
	const struct test_server server = start_with_stage("replicas: ['CPU:0', 'CPU:1']");
	const char *first = strstr(ask(&server, "/v2/repository/index", "").body, "double");

	require(first && !strstr(first + 1, "double"));
	expect_response(ask(&server, DOUBLE "/generate", "{'x': 4}"), 200, "'y': 8");
	expect_response(ask(&server, "/metrics", NULL), 200, "device='CPU:1'} ");
	stop_server(&server);
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;
	Suite *suite = suite_with_panel("the KServe protocol", &tests);

	tcase_add_loop_test(tests, each_request_gets_its_answer_on_one_connection, 0,
			    ROTA_COUNT(conversations));
	tcase_add_test(tests, binary_tensors_mix_with_json_in_the_order_given);
	tcase_add_test(tests, json_nests_and_branches_only_so_far);
	tcase_add_test(tests, priorities_order_a_queue_and_its_stage_is_metered);
	tcase_add_test(tests, replicas_are_one_model);
	return suite;
}
