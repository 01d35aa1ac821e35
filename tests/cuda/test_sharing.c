/* Several workers on one GPU of the doubles. */
#include <stdlib.h>

#include "device/cuda/discover.h"
#include "tests/cuda/jobs.h"

START_TEST(test_each_gpu_is_listed_once_for_each_worker)
{
	struct rota_gpu gpus[8];
	struct rota_error err;
	unsigned count;

	setenv("ROTA_DOUBLE_GPUS", "2", true);
	assert_ok(rota_cuda_list_gpus(gpus, ROTA_COUNT(gpus), &count, &err));
	ck_assert_uint_eq(count, 4);
	ck_assert_str_ne(gpus[0].uuid, gpus[1].uuid);
	ck_assert_str_eq(gpus[0].uuid, gpus[2].uuid);
	ck_assert_str_eq(gpus[1].uuid, gpus[3].uuid);
}
END_TEST

static const char *const bad_counts[] = { "0", "-1", "9", "2x", "" };

START_TEST(test_a_bad_count_is_refused)
{
	struct rota_error err;
	struct rota_gpu gpu;
	unsigned count;

	setenv("ROTA_WORKERS_PER_GPU", bad_counts[_i], true);
	assert_fails(rota_cuda_list_gpus(&gpu, 1, &count, &err), ROTA_INVALID_ARGUMENT,
		     "ROTA_WORKERS_PER_GPU must be from 1 to 8");
}
END_TEST

/* NCCL's double, like NCCL, refuses two ranks on one GPU of one host. */
START_TEST(test_two_workers_on_one_gpu_form_a_clique)
{
	struct test_job job = start_on_gpus(sum_of_two);

	assert_gives(job.model, INPUTS(INTS(1, 2), INTS(3, 4)), INTS(4, 6));
	finish_job(&job);
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;

	rig_use_doubles(1);
	setenv("ROTA_WORKERS_PER_GPU", "2", true);

	Suite *suite = suite_with_case("a shared GPU", &tests);

	tcase_add_test(tests, test_each_gpu_is_listed_once_for_each_worker);
	tcase_add_loop_test(tests, test_a_bad_count_is_refused, 0, ROTA_COUNT(bad_counts));
	if (rig_has_cliques(2, 2))
		tcase_add_test(tests, test_two_workers_on_one_gpu_form_a_clique);
	return suite;
}
