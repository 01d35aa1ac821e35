/* rota bench, as a user runs it. Only the form of its rows is checked, never a time. */
#include <json.h>
#include <sched.h>

#include "tests/command/example.h"

#define BENCH "\"$ROTA_PROGRAM\" bench "
#define BRIEFLY BENCH "--seconds 0.001 "
#define EXAMPLES "\"$ROTA_SOURCE\"/docs/examples/"

#define ON_COUNTING_GRAPH(options)                                                                \
	"file=$(mktemp) && trap 'rm $file' EXIT && "                                              \
	"echo \"{name: counting, inputs: [{name: x, dtype: int32, shape: []}], outputs: {y: n}, " \
	"\""                                                                                      \
	"\"nodes: {n: {Stage: x, dtype: int32, shape: [], device: 'CPU:0', \""                    \
	"\"plugin: '$ROTA_BUILD/tests/command/.libs/counting_stage.so'}}}\" > $file && " BRIEFLY  \
	"$file --rate 50000 " options " 2>&1"

static const struct example examples[] = {
	{ BENCH "--help",
	  0,
	  { "Names: message message_parked message_copy hand_over barrier all_reduce" } },
	{ BENCH "all_gather -b 3 -e 3K -f 32 -g 3 -d half -n 2",
	  0,
	  { "busbw  #wrong        p99", "\n        3072           512      half    none      -1 ",
	    "# Out of bounds values : 0 OK\n# Avg bus bandwidth" } },
	{ BENCH "collectives -b 5K -e 5K -t 3 -d all -o all -r all -n 1 -w 0 | grep -c ' 0 OK'",
	  0,
	  { "8\n" } },
	{ BENCH "reduce -b 8 -e 8 -o avg -r 1 --json",
	  0,
	  { "{\"name\":\"reduce\",\"bytes\":8,\"p50_ns\":",
	    "\"redop\":\"avg\",\"root\":1,\"in_place\":true,\"wrong\":0}" } },
	{ BENCH "all_reduce -d flaot 2>&1",
	  2,
	  { "-d does not take 'flaot'; did you mean 'float'?" } },
	{ BENCH "all_reduce -b 1T 2>&1", 2, { "-b takes a size from 1 to 64G" } },
	{ BENCH "all_reduce -e 8 2>&1", 2, { "-b is 33554432, which is more than -e, 8" } },
	{ BENCH "broadcast -r 2 2>&1", 2, { "-r is 2, but there are 2 ranks" } },
	{ BENCH "chain -n 5 2>&1", 2, { "'chain' is no collective" } },
	{ BRIEFLY "collectives --bytes 1028 --no-peers", 0, { "\nbarrier ", "\npermute " } },
	{ BENCH "resume", 0, { "\nresume ", "serving again in 50 ms" } },
	{ BENCH "mesage 2>&1", 2, { "unknown benchmark 'mesage'; did you mean 'message'?" } },
	{ BENCH "--bytes 6 2>&1", 2, { "a multiple of 4, not '6'" } },
	{ BENCH "--bytes 268435460 2>&1", 2, { "from 1 to 268435456" } },
#ifdef HAVE_HTTP
	{ BRIEFLY "http_json http_binary --bytes 4096 --no-peers",
	  0,
	  { "\nhttp_json ", "\nhttp_binary " } },
#endif
	{ BRIEFLY "launch --no-peers", 0, { "\nlaunch ", " spawn " } },
	{ BRIEFLY "message --bytes 8 --no-peers", 0, { "best peer", "\nmessage ", " ring " } },
	{ "ROTA_BENCH_PYTHON=/nonexistent:/nor/this " BRIEFLY "request 2>&1",
	  0,
	  { "\nrequest ", "rota bench: skipped Ray: " } },
	{ BRIEFLY "load load_parked --rate 30000 --arrivals fixed --json",
	  0,
	  { "\"rate\":30000,\"poisson\":false,\"parked\":false",
	    "\"poisson\":false,\"parked\":true",
	    "\"rota bench load --rate 30000 --arrivals fixed\"" } },
	{ BENCH "chain --rate 5 2>&1", 2, { "an open loop such as load" } },
	{ BENCH "load --arrivals bursty 2>&1", 2, { "poisson or fixed, not 'bursty'" } },
	{ BENCH "--seconds nan 2>&1", 2, { "--seconds takes a number from 0.001 to 60" } },
	{ BENCH "chain --input x=1 2>&1", 2, { "--input does not go with the built-in rows" } },
	{ BENCH "chain --html /nonexistent/a 2>&1", 2, { "cannot write /nonexistent/a: " } },
	{ BRIEFLY EXAMPLES "halves.yaml --rate 5000 2>&1",
	  0,
	  { "'x' is not given, so it is float32[1, 2] of ones", "\nhalves_parked ",
	    "\nhalves_load_parked    5k/s " } },
	{ BRIEFLY EXAMPLES "countdown.yaml --input start=3 --rate 900000 --markdown",
	  0,
	  { "\n| countdown, 4 B | ", "countdown.yaml --input 'start=3' --rate 900000` |\n" } },
	{ ON_COUNTING_GRAPH(""),
	  1,
	  { "counting: rota: an answer differs from the first",
	    "counting_load: rota: an answer differs" } },
	{ ON_COUNTING_GRAPH("--no-check"), 0, { "\ncounting_load_parked " } },
	{ BENCH EXAMPLES "halves.yaml --input y=1 2>&1", 2, { "the graph has no input 'y'" } },
	{ BENCH "absent.yaml 2>&1", 2, { "absent.yaml" } },
	{ BENCH "absent.yaml chain 2>&1", 2, { "give one graph file" } },
};

static const struct {
	const char *name;
	int bytes;
} rows[] = {
	{ "message", 8 },      { "message", 1028 }, { "message_copy", 1028 },
	{ "hand_over", 1028 }, { "all_reduce", 8 }, { "all_reduce", 1028 },
	{ "fan", 4 },	       { "pipeline", 16 },  { "idle", 0 },
	{ "wake", 4 },
};

static struct json_object *field(struct json_object *row, const char *key, enum json_type type)
{
	struct json_object *value;

	ck_assert_msg(json_object_object_get_ex(row, key, &value), "no %s", key);
	ck_assert_msg(json_object_is_type(value, type), "%s has the wrong type", key);
	return value;
}

START_TEST(options_and_the_table)
{
	check_example(&examples[_i]);
}
END_TEST

START_TEST(json_has_one_object_for_each_row)
{
	const char *line = check_example(
		&(struct example){ .command = BRIEFLY "--no-peers --json --bytes 8 --bytes 1028 "
						      "message all_reduce fan pipeline idle" });

	for (size_t i = 0; i < ROTA_COUNT(rows); i++) {
		struct json_object *row = json_tokener_parse(line);

		ck_assert_msg(row, "not JSON: %.2000s", line);
		ck_assert_str_eq(json_object_get_string(field(row, "name", json_type_string)),
				 rows[i].name);
		ck_assert_int_eq(json_object_get_int(field(row, "bytes", json_type_int)),
				 rows[i].bytes);
		ck_assert_double_le(json_object_get_double(field(row, "p50_ns", json_type_double)),
				    json_object_get_double(field(row, "p99_ns", json_type_double)));
		field(row, "target", json_type_string);
		field(row, "best_peer", json_type_null);
		json_object_put(row);
		line += strcspn(line, "\n");
		line += *line == '\n';
	}
	ck_assert_str_eq(line, "");
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite;
	TCase *tests;
	cpu_set_t allowed;

	if (sched_getaffinity(0, sizeof(allowed), &allowed) != 0 || CPU_COUNT(&allowed) < 2)
		suite_skip("rota bench needs two CPUs");
	suite = suite_create("rota bench");
	tests = tcase_create("all");
	tcase_add_loop_test(tests, options_and_the_table, 0, ROTA_COUNT(examples));
	tcase_add_test(tests, json_has_one_object_for_each_row);
	tcase_set_timeout(tests, 240); /* it runs every row, slowly on a loaded machine */
	suite_add_tcase(suite, tests);
	return suite;
}
