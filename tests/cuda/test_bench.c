/* The GPU rows of rota bench, on the doubles. They check their answers; no time is looked at. */
#include <sched.h>

#include "tests/command/example.h"
#include "tests/cuda/jobs.h"

#define BENCH "\"$ROTA_PROGRAM\" bench "

/* The last needs NCCL. */
static const struct example examples[] = {
	{ "ROTA_DOUBLE_GPUS=0 " BENCH "gpu 2>&1",
	  0,
	  { "skipped gpu_request: the NVIDIA driver finds no GPU", "skipped gpu_all_reduce: " } },
	{ "ROTA_DOUBLE_GPUS=1 " BENCH "gpu_all_reduce 2>&1",
	  0,
	  { "skipped gpu_all_reduce: it needs 2 GPUs, and the driver finds 1" } },
	{ BENCH "gpu_chain --seconds 0.001", 0, { "\ngpu_chain ", " launches " } },
	{ BENCH "gpu_all_reduce --bytes 1028", 0, { "\ngpu_all_reduce ", " NCCL " } },
};

START_TEST(rows_run_or_say_why_not)
{
	check_example(&examples[_i]);
}
END_TEST

Suite *test_suite(void)
{
	cpu_set_t allowed;
	TCase *tests;

	rig_use_doubles(2);
	if (sched_getaffinity(0, sizeof(allowed), &allowed) != 0 || CPU_COUNT(&allowed) < 2)
		suite_skip("rota bench needs two CPUs");

	Suite *suite = suite_with_case("rota bench on GPUs", &tests);

	tcase_add_loop_test(tests, rows_run_or_say_why_not, 0,
			    ROTA_COUNT(examples) - !rig_has_cliques(2, 2));
	return suite;
}
