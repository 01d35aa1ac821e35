/* rota run, as a user runs it. */
#include "tests/command/example.h"

#define RUN "\"$ROTA_PROGRAM\" run "
#define HALVES RUN "\"$ROTA_SOURCE/docs/examples/halves.yaml\" "
#define PIPED(text) "printf '%s' '" text "' | " RUN "/dev/stdin "
#define ECHO(dtype, shape) \
	PIPED("inputs: [{name: x, dtype: " dtype ", shape: " shape "}]\noutputs: {y: x}")
#define MOD_ON_GPU                                                    \
	PIPED("inputs: [{name: x, dtype: int8, shape: []}]\nnodes:\n" \
	      "- {name: a, op: Mod, inputs: [x, x], device: GPU:200}\noutputs: {a: a, x: x}")
/* A version 1 file: the magic, a header of 64 bytes, and the data. */
#define WITH_NPY(type, shape, data, command)                                                \
	"f=$(mktemp); printf '\\223NUMPY\\1\\0\\100\\0%-63s\\n" data "' \"{'descr': '" type \
	"', 'fortran_order': False, 'shape': " shape "}\" >$f; " command                    \
	"--input x=@$f 2>&1; s=$?; rm $f; exit $s"
#define ONE_AND_TWO "\\0\\0\\200\\77\\0\\0\\0\\100"

/* The whole of standard output and standard error. */
static const char *const successes[][2] = {
	{ HALVES "--input 'x=[[1, 2]]' 2>&1", "{\"y\": [[5.0, 4.0]]}\n" },
	{ HALVES "--repeat 1000 --input='x=[[1,2],[0.5,0]]' 2>&1",
	  "{\"y\": [[5.0, 4.0], [0.5, 1.0]]}\n" },
	{ WITH_NPY("<f4", "(1, 2)", ONE_AND_TWO, HALVES), "{\"y\": [[5.0, 4.0]]}\n" },
	{ MOD_ON_GPU "--cpu --input x=-3 2>&1", "{\"a\": 0, \"x\": -3}\n" },
	{ PIPED("{}") "2>&1", "{}\n" },
	{ ECHO("bool", "[2]") "--input 'x=[true, false]' 2>&1", "{\"y\": [true, false]}\n" },
	{ ECHO("int64", "[-1]") "--input 'x=[]' 2>&1", "{\"y\": []}\n" },
	{ ECHO("uint64", "[]") "--input x=18446744073709551615 2>&1",
	  "{\"y\": 18446744073709551615}\n" },
	{ ECHO("bytes", "[2]") "--input 'x=[\"a=b\", \"\"]' 2>&1", "{\"y\": [\"a=b\", \"\"]}\n" },
	/* With no standard input or error, the job's descriptors take their numbers. */
	{ HALVES "--input 'x=[[1, 2]]' <&- 2>&-", "{\"y\": [[5.0, 4.0]]}\n" },
};

START_TEST(a_success_prints_one_json_object_and_nothing_else)
{
	ck_assert_str_eq(check_example(&(struct example){ .command = successes[_i][0] }),
			 successes[_i][1]);
}
END_TEST

static const struct example others[] = {
	{ RUN "--help", 0, { "Usage: rota run GRAPH" } },
	{ RUN "2>&1", 2, { "expected one graph file, not 0", "rota run --help" } },
	{ RUN "/nonexistent.yaml 2>&1", 2, { "/nonexistent.yaml: No such file" } },
	{ PIPED("nodes:\n- {name: a, op: Noop}") "2>&1",
	  2,
	  { "/dev/stdin:2: node 'a': unknown op" } },
	{ PIPED("nodes:\n- {name: a, op: Neg, inputs: [a]}") "2>&1",
	  2,
	  { "/dev/stdin:2: ", "cycle" } },
	{ MOD_ON_GPU "--input x=1 2>&1", 2, { "GPU:200", "--cpu" } },
	{ HALVES "--bogus 2>&1", 2, { "'--bogus'" } },
	{ HALVES "--repeat 0 2>&1", 2, { "--repeat", "not '0'" } },
	{ HALVES "2>&1", 2, { "input 'x' is missing", "float32[-1, 2]" } },
	{ HALVES "--input x 2>&1", 2, { "--input takes NAME=JSON" } },
	{ HALVES "--input x=1 --input x=2 2>&1", 2, { "input 'x' is given twice" } },
	{ HALVES "--input X=1 2>&1", 2, { "no input 'X'; did you mean 'x'?" } },
	{ HALVES "--input 'x=[[1, 2, 3]]' 2>&1", 2, { "input 'x': ", "float32[-1, 2]" } },
	{ HALVES "--input 'x=[[1, 2' 2>&1", 2, { "input 'x': " } },
	{ HALVES "--input x=@/nonexistent.npy 2>&1", 2, { "input 'x': /nonexistent.npy" } },
	{ WITH_NPY("<f8", "(1, 1)", ONE_AND_TWO, HALVES),
	  2,
	  { "float64[1, 1]", "astype('float32')" } },
	{ WITH_NPY("<f4", "(2, 2)", ONE_AND_TWO, HALVES), 2, { "input 'x': ", "cut short" } },
	{ "ROTA_WAIT=x " HALVES "2>&1", 2, { "ROTA_WAIT is 'x'" } },
	{ MOD_ON_GPU "--cpu --input x=0 2>&1", 1, { "/dev/stdin:3: Mod 'a' on CPU:200: " } },
	{ HALVES "--input 'x=[[1, 2]]' 2>&1 >/dev/full", 1, { "cannot write to standard output" } },
	{ "\"$ROTA_PROGRAM\" worker CPU:0 2>&1 3>&-", 2, { "only rota itself" } },
};

START_TEST(the_exit_status_tells_bad_input_from_a_failed_job)
{
	const char *output = check_example(&others[_i]);

	ck_assert_msg(!strstr(output, "Sanitizer"), "%.2000s", output);
}
END_TEST

START_TEST(a_failure_prints_nothing_on_standard_output)
{
	ck_assert_str_eq(
		check_example(&(struct example){ MOD_ON_GPU "--cpu --input x=0 2>&-", 1, { 0 } }),
		"");
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;
	Suite *suite = suite_with_case("rota run", &tests);

	tcase_add_loop_test(tests, a_success_prints_one_json_object_and_nothing_else, 0,
			    ROTA_COUNT(successes));
	tcase_add_loop_test(tests, the_exit_status_tells_bad_input_from_a_failed_job, 0,
			    ROTA_COUNT(others));
	tcase_add_test(tests, a_failure_prints_nothing_on_standard_output);
	return suite;
}
