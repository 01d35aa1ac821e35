/* rota bench's reports and comparisons, from JSON that is made up. */
#include "tests/command/example.h"

#define BENCH "\"$ROTA_PROGRAM\" bench "
#define GIVEN(json) "printf '%s\\n' '" json "' | "
#define FROM(json) GIVEN(json) BENCH "--from /dev/stdin "

#define PEER(name) "{\"name\":\"" name "\",\"p50_ns\":900,\"percentiles_ns\":{\"50\":900}}"
#define ROW(name, bytes, more) \
	"{\"name\":\"" name "\",\"bytes\":" #bytes ",\"p50_ns\":300,\"p99_ns\":1500" more "}\n"
#define BESIDE(peer) ",\"speedup\":3,\"best_peer\":" PEER(peer) ",\"peers\":[" PEER(peer) "]"
#define SINGLE ",\"samples\":500,\"units_per_sample\":1,\"percentiles_ns\":{\"50\":300,\"99\":1500}"
#define USUAL                                                                 \
	ROW("message", 8, BESIDE("MPI") ",\"machine\":{\"cpu\":\"Z80\"}")     \
	ROW("message", 4096, BESIDE("MPI") ",\"of_limit\":1.5,\"met\":false") \
	ROW("request", 16, SINGLE) ROW("load", 16, ",\"rate\":2000,\"cpu_ns\":1e5,\"poisson\":true")
#define MARKUP "<x>|\\u001b"
#define HOSTILE_FIELDS                                                                       \
	SINGLE BESIDE(MARKUP) ",\"unit\":\"" MARKUP "\",\"target\":\"" MARKUP                \
			      "\",\"command\":\"" MARKUP "\",\"machine\":{\"cpu\":\"" MARKUP \
			      "\",\"cpus_used\":\"" MARKUP "\"}"
#define HOSTILE ROW(MARKUP, 8, HOSTILE_FIELDS) ROW(MARKUP, 16, HOSTILE_FIELDS)
#define EXTREME                                                                                  \
	"{\"name\":\"a\",\"bytes\":1,\"p50_ns\":0.001,\"peers\":7,\"floor\":[],\"machine\":3}\n" \
	"{\"name\":\"a\",\"bytes\":1e15,\"p50_ns\":1e15,\"p99_ns\":-1,\"samples\":1e99}\n"       \
	"{\"name\":\"b\",\"rate\":1,\"p50_ns\":0,\"cpu_ns\":0}\n"                                \
	"{\"name\":\"b\",\"rate\":1e15,\"p50_ns\":1,\"cpu_ns\":1e15}"
#define ROUNDS(name, ns)                                                                    \
	"{\"name\":\"" name "\",\"p50_ns\":" #ns ",\"rounds_p50_ns\":[" #ns "," #ns "," #ns \
	"," #ns "," #ns "]}\n"

static const struct example examples[] = {
	{ FROM(USUAL), 0, { "Z80", "\nmessage                8 B   300 ns  1.50 us ", " 2k/s " } },
	{ FROM(USUAL) "--markdown",
	  0,
	  { "Z80.\n",
	    "\n| message, 4 KiB | 300 ns | 1.50 µs |  | MPI 900 ns | 3.00x | **1.50** |" } },
	{ FROM(USUAL) "--json | " BENCH "--from /dev/stdin --json message --bytes 4096",
	  0,
	  { "{\"name\":\"message\",\"bytes\":4096,\"p50_ns\":300.000,", "\"met\":false",
	    "\"peers\":[{\"name\":\"MPI\"," } },
	{ FROM(USUAL) "message request --bytes 8 --json | wc -l", 0, { "2\n" } },
	{ FROM(USUAL) "--html /dev/stdout",
	  0,
	  { "MPI at 4 KiB: 900 ns", "rota at p99: 1.50 µs", "load at 2k/s: 0.20 cores" } },
	{ FROM(USUAL) "--svg /dev/stdout", 0, { ">message, 8 B<", ">MPI 900 ns<", ">3.00x<" } },
	{ FROM(USUAL) "--html /dev/full 2>&1", 1, { "cannot write /dev/full" } },
	{ FROM(USUAL ROW("hand_over", 4096, "")
		       ROW("permute", 8, "")) "message collectives --json | cut -c10-16",
	  0,
	  { "message\nmessage\npermute\n" } },
	{ FROM(USUAL) "chain 2>&1", 2, { "has no row 'chain'" } },
	{ FROM(USUAL "{}") "2>&1",
	  2,
	  { "/dev/stdin:5: expected a line from `rota bench --json`" } },
	{ BENCH "--from /dev/null 2>&1", 2, { "/dev/null has no rows" } },
	{ BENCH "--compare /dev/null 2>&1", 2, { "--compare takes two JSON files" } },
	{ GIVEN(ROUNDS("a", 100) ROUNDS("b", 5)) "{ " GIVEN(ROUNDS("a", 200) ROUNDS("c", 5)) BENCH
	  "--compare /dev/fd/3 /dev/stdin; } 3<&0",
	  0,
	  { "+100%", "SLOWER\nc ", "only in the old\n\n0 faster, 1 slower" } },
};

START_TEST(results_are_given_in_each_form)
{
	check_example(&examples[_i]);
}
END_TEST

START_TEST(text_from_a_file_is_never_markup)
{
	const char *output = check_example(&(struct example){
		FROM(HOSTILE) "--markdown --html /dev/stdout --svg /dev/stdout",
		0,
		{ "<b>&#60;x&#62;&#124;?</b>", "| &#60;x&#62;&#124;?, 8 B |" } });

	ck_assert_ptr_null(strstr(output, "<x>"));
	ck_assert_ptr_null(strchr(output, '\033'));
}
END_TEST

START_TEST(extreme_figures_stay_on_the_chart)
{
	const char *output = check_example(
		&(struct example){ FROM(EXTREME) "--html /dev/stdout", 0, { "<polyline" } });

	ck_assert_ptr_null(strstr(output, "nan"));
	ck_assert_ptr_null(strstr(output, "cx='-"));
	ck_assert_ptr_null(strstr(output, "cy='-"));
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;
	Suite *suite = suite_with_case("bench output", &tests);

	tcase_add_loop_test(tests, results_are_given_in_each_form, 0, ROTA_COUNT(examples));
	tcase_add_test(tests, text_from_a_file_is_never_markup);
	tcase_add_test(tests, extreme_figures_stay_on_the_chart);
	return suite;
}
