/* What short-form graphs compute, with the input n = 5. */
#include "tests/short/header.h"
#include "tests/support/job.h"

#define COUNT_TO_N "init: {i: 0}, while: {Less: [i, n]}, next: {i: {Add: [i, 1]}}"
#define THREE "devices: [CPU:0, CPU:1, CPU:2]"

static const struct {
	const char *nodes;
	int32_t y;
} cases[] = {
	{ " y: {Sub: [1, {Mul: [n, -3]}]}", 16 },
	{ " y: b\n b: a\n a: {Add: [n, ten]}\n ten: 10", 15 },
	{ " y: {Add: [{value: 2, dtype: int32}, ^a, n]}\n a: {Neg: n}", 7 },
	{ " y: {Cast: {Div: [{Cast: n, dtype: float32}, .5]}, dtype: int32}", 10 },
	/* An inner name hides an outer one. */
	{ " a: {Neg: n}\n g: {nodes: {a: {Add: [n, 1]}, h: {nodes: {b: a}}}}\n y: {Mul: [g.h.b, "
	  "a]}",
	  -30 },
	{ " y: {if: {Less: [n, 3]}, then: 1, else: {if: {Equal: [n, 5]}, then: n, else: 3}}", 5 },
	{ " y: {Add: [n, {if: false, then: 1, else: 2}]}", 7 },
	/* The branch that is not taken would fail, although it uses only outer values. */
	{ " zero: {Sub: [n, n]}\n y: {if: {Equal: [zero, 0]}, then: n, else: {Mod: [7, zero]}}",
	  5 },
	{ " y: {if: true, then: n, else: {if: true, then: {Mod: [7, 0]}, else: 1}}", 5 },
	{ " c: {if: {Less: [n, 9]}, then: {nodes: {a: 1, b: {Neg: n}}}, else: {nodes: {a: n, b: "
	  "2}}}\n"
	  " y: {Sub: [c.a, c.b]}",
	  6 },
	{ " w: {" COUNT_TO_N "}\n y: w.i", 5 },
	/* Variables change together. */
	{ " w:\n  init: {i: 0, a: 0, b: {Sub: [n, 4]}}\n  while: {Less: [i, n]}\n  "
	  "parallel_iterations: 1\n"
	  "  next: {i: {Add: [i, 1]}, a: b, b: {Add: [a, b]}}\n y: w.b",
	  8 },
	/* A body that never runs, a condition with no variable in it, and a constant next value. */
	{ " w: {init: {i: n}, while: {Less: [n, 0]}, nodes: {bad: {Mod: [n, 0]}}, next: {i: 1}}\n "
	  "y: w.i",
	  5 },
	{ " w: {init: {go: true, v: 0}, while: go, next: {go: false, v: n}}\n y: w.v", 5 },
	{ " c: {if: {Less: [n, 0]}, then: {init: {i: 0}, while: true, next: {i: i}}, else: "
	  "{" COUNT_TO_N "}}\n y: c.i",
	  5 },
	{ " a: {Neg: n, device: CPU:1}\n w: {init: {i: 0}, while: {Less: [i, n]}, next: {i: {Add: "
	  "[i, 2, ^a], device: CPU:0}}}\n y: w.i",
	  6 },
	{ " o:\n  init: {j: 0, sum: 0}\n  while: {Less: [j, 3]}\n  nodes: {w: {" COUNT_TO_N
	  ", device: CPU:1}}\n"
	  "  next: {j: {Add: [j, 1]}, sum: {Add: [sum, w.i]}}\n  device: CPU:0\n y: o.sum",
	  15 },
	{ " y: {AllReduce: n, reduction: product, " THREE "}", 125 },
	{ " y: {AllReduce: n, instance: t, device: CPU:0}\n z: {AllReduce: {Add: [n, 1]}, "
	  "instance: t, device: CPU:1}",
	  11 },
	{ " w: {init: {i: 0}, while: {Less: [{AllReduce: i}, n]}, next: {i: {Add: [i, 1]}}, " THREE
	  "}\n y: w.i@2",
	  2 },
	{ " y: {if: {Less: [0, n]}, then: {AllReduce: 2}, else: {AllReduce: n}, " THREE "}", 6 },
};

static struct rota_request *run_with_five(const struct test_job *job)
{
	return run_request(job->model, &SCALAR(ROTA_INT32, int32_t, 5));
}

START_TEST(graphs_give_their_results)
{
	char text[1024];
	struct test_job job;

	snprintf(text, sizeof(text), INPUT_N "%s\noutputs: {y: y}", cases[_i].nodes);
	job = start_job(text);
	assert_output(run_with_five(&job), 0, SCALAR(ROTA_INT32, int32_t, cases[_i].y));
	stop_job(&job);
}
END_TEST

START_TEST(the_outputs_may_state_every_node)
{
	struct test_job job = start_job(INPUT_N "outputs: {y: {Neg: n}}\ndevice: CPU:1");

	assert_output(run_with_five(&job), 0, SCALAR(ROTA_INT32, int32_t, -5));
	stop_job(&job);
}
END_TEST

/* With six workers, one has an empty shard. */
START_TEST(shards_add_up_on_any_number_of_workers)
{
	char text[512];
	struct test_job job;

	snprintf(text, sizeof(text),
		 INPUT_N " part: {Add: [{tensor: w, shard: -1}, n]}\n"
			 " gram: {AllReduce: {MatMul: [part, part], transpose_b: true}}\n"
			 "outputs: {y: gram}\nworkers: %d\ndevices: GPU",
		 _i);
	job = start_job(with_weights(text));
	assert_tensor(*rota_request_output(run_with_five(&job), 0), "int32[2, 2]",
		      ((int32_t[]){ 330, 530, 530, 855 }));
	stop_job(&job);
}
END_TEST

START_TEST(a_shard_cuts_the_slice_and_a_copy_can_be_chosen)
{
	struct test_job job = start_job(with_weights(
		INPUT_N
		" w: {tensor: w, slice: \"1:, 1:\", shard: 1, devices: [CPU:2, CPU:0, CPU:1]}\n"
		"outputs: {first: w@0, last: {Mul: [w@2, 2]}}"));
	struct rota_request *request = run_with_five(&job);

	assert_tensor(*rota_request_output(request, 0), "int32[1, 2]", ((int32_t[]){ 7, 8 }));
	assert_tensor(*rota_request_output(request, 1), "int32[1, 1]", ((int32_t[]){ 20 }));
	stop_job(&job);
}
END_TEST

START_TEST(a_branch_emits_only_when_it_is_taken)
{
	struct test_job job = start_job(INPUT_N " w: {" COUNT_TO_N ", device: CPU:0,\n"
						"  nodes: {odd: {if: {Equal: [{Mod: [i, 2]}, 1]}, "
						"then: {Emit: i, device: CPU:1}}}}");
	struct rota_request *request = submit_request(job.model, &SCALAR(ROTA_INT32, int32_t, 5));
	struct rota_emission emission;
	struct rota_error err;

	ck_assert_str_eq(rota_model_signature(job.model)->streams[0].name, "w.odd.then");
	for (int32_t i = 1; i < 5; i += 2) {
		assert_ok(rota_request_next(request, 0, &emission, &err));
		assert_same_tensor(emission.tensor, SCALAR(ROTA_INT32, int32_t, i));
		rota_tensor_release(emission.tensor);
	}
	assert_ok(rota_request_next(request, 0, &emission, &err));
	ck_assert_ptr_null(emission.tensor);
	stop_job(&job);
}
END_TEST

START_TEST(a_failure_at_run_time_has_the_users_line_and_name)
{
	struct test_job job = start_job(INPUT_N " w:\n  init: {i: n}\n  while: true\n  next:\n"
						"   i: {Sub: [i,\n    {Add: [1, {Mod: [0, i]}]}]}");
	struct rota_request *request = submit_request(job.model, &SCALAR(ROTA_INT32, int32_t, 5));
	struct rota_error err;

	assert_fails(rota_request_wait(request, 0, &err), ROTA_INVALID_ARGUMENT, "'w.i/Mod'");
	ck_assert_msg(strstr(err.message, "g.yaml:8"), "%s", err.message);
	stop_job(&job);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("short results");
	TCase *tests = tcase_create("all");

	tcase_add_loop_test(tests, graphs_give_their_results, 0, ROTA_COUNT(cases));
	tcase_add_test(tests, the_outputs_may_state_every_node);
	tcase_add_loop_test(tests, shards_add_up_on_any_number_of_workers, 1, 7);
	tcase_add_test(tests, a_shard_cuts_the_slice_and_a_copy_can_be_chosen);
	tcase_add_test(tests, a_branch_emits_only_when_it_is_taken);
	tcase_add_test(tests, a_failure_at_run_time_has_the_users_line_and_name);
	suite_add_tcase(suite, tests);
	return suite;
}
