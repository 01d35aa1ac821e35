/* CUDA graphs on the doubles, which can also fail them and count them. */
#include <stdio.h>
#include <stdlib.h>

#include "device/cuda/graphs.h"
#include "tests/cuda/graph_tests.h"
#include "tests/cuda/jobs.h"

static void set_number(const char *name, int value)
{
	char text[16];

	snprintf(text, sizeof(text), "%d", value);
	setenv(name, text, true);
}

START_TEST(test_a_graph_that_fails_gives_way_to_plain_launches)
{
	set_number("ROTA_DOUBLE_GRAPH_FAULT", _i);
	ck_assert_uint_eq(repeat_formula(true), 0);
}
END_TEST

START_TEST(test_a_bad_choice_is_refused)
{
	struct rota_device *gpu;
	struct rota_error err;

	setenv("ROTA_CUDA_GRAPHS", "yes", true);
	assert_fails(
		rota_cuda_ops.open(&(struct rota_device_config){ 0, .core_count = 1 }, &gpu, &err),
		ROTA_INVALID_ARGUMENT, "ROTA_CUDA_GRAPHS must be 0 or 1, not 'yes'");
}
END_TEST

/* Each pair of buffers makes another run, and comes often enough to be captured. */
START_TEST(test_old_graphs_make_room_for_new_ones)
{
	struct formula formula = open_formula(true);
	struct rota_tensor tensors[2][34];
	const size_t count = ROTA_COUNT(tensors[0]);
	struct rota_error err;
	uint64_t mark;

	ck_assert_uint_gt(count * count, ROTA_CUDA_MOST_GRAPHS);
	set_number("ROTA_DOUBLE_MOST_GRAPHS", ROTA_CUDA_MOST_GRAPHS);
	for (size_t i = 0; i < 2 * count; i++)
		tensors[i % 2][i / 2] = formula_tensor(&formula);
	for (size_t i = 0; i < count * count; i++) {
		struct rota_tensor *x = &tensors[0][i % count], *y = &tensors[1][i / count];

		for (int sighting = 0; sighting < 9; sighting++) {
			queue_formula(&formula, x, y);
			assert_ok(formula.gpu->ops->mark(formula.gpu, &mark, &err));
		}
		if (i % count == 0)
			check_formula(&formula, x, y, (int)i / 8);
	}
	ck_assert_uint_ge(count_replays(&formula), count * count - 1);
	for (size_t i = 0; i < 2 * count; i++)
		formula.gpu->ops->free(formula.gpu, tensors[i % 2][i / 2].data);
	close_formula(&formula);
}
END_TEST

static const char diamonds[] = "inputs: [{name: x, dtype: int32, shape: [2]}]\n"
			       "nodes:\n"
			       "- {name: a, op: Add, inputs: [x, x], device: GPU:0}\n"
			       "- {name: b, op: Neg, inputs: [a]}\n"
			       "- {name: c, op: Add, inputs: [a, x]}\n"
			       "- {name: d, op: Sub, inputs: [c, b]}\n"
			       "- {name: e, op: Add, inputs: [d, a]}\n"
			       "- {name: f, op: Sub, inputs: [e, x]}\n"
			       "outputs: {y: f}\n";

/* Without graphs these would be 1,800 launches. */
START_TEST(test_the_pools_buffers_recur_so_that_requests_are_replayed)
{
	set_number("ROTA_DOUBLE_MOST_PLAIN_LAUNCHES", 600);

	struct test_job job = start_on_gpus(diamonds);

	for (int i = 0; i < 300; i++)
		assert_gives(job.model, INPUTS(INTS(i, 1)), INTS(6 * i, 6));
	finish_job(&job);
}
END_TEST

START_TEST(test_a_fault_in_a_replay_fails_the_request)
{
	char path[] = "/tmp/rota-faulty-XXXXXX";
	FILE *faulty = fdopen(mkstemp(path), "w");

	require(faulty);
	setenv("ROTA_DOUBLE_FAULTY_GPU", path, true);

	struct test_job job = start_on_gpus(diamonds);

	for (int i = 0; i < 100; i++)
		assert_gives(job.model, INPUTS(INTS(i, 1)), INTS(6 * i, 6));
	fputs("0", faulty);
	fclose(faulty);
	assert_request_fails(job.model, INPUTS(INTS(1, 1)), ROTA_UNAVAILABLE, "GPU:0 is lost");
	remove(path);
	stop_job(&job);
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;

	rig_use_doubles(1);

	Suite *suite = suite_with_case("cuda graphs", &tests);

	tcase_add_loop_test(tests, test_a_graph_that_fails_gives_way_to_plain_launches, 1, 5);
	tcase_add_test(tests, test_a_bad_choice_is_refused);
	tcase_add_test(tests, test_old_graphs_make_room_for_new_ones);
	tcase_add_test(tests, test_the_pools_buffers_recur_so_that_requests_are_replayed);
	tcase_add_test(tests, test_a_fault_in_a_replay_fails_the_request);
	suite_add_tcase(suite, graph_tests());
	return suite;
}
