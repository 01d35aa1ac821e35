/* Collective ops on the doubles of GPUs, and the keys and ids of their cliques. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/cliques/recordings.h"
#include "tests/cliques/trials.h"
#include "tests/cuda/jobs.h"

#define BACKWARDS "name: backwards\nnodes: {all: {AllGather: [[1]], devices: [GPU:3, GPU:1]}}\n"

const bool trials_use_cpus = false;

static void assert_key(const struct test_job *job, unsigned clique, const char *expected)
{
	const struct rota_clique_key_text found =
		rota_clique_key_text(&job->board->cliques[clique].key);

	ck_assert_str_eq(found.text, expected);
}

/* An id of the double is a path under /proc, which names the process that made it. */
static void assert_id_is_from(const struct test_job *job, unsigned clique, unsigned seat)
{
	char start[32];

	snprintf(start, sizeof(start), "/proc/%d/", worker_pid(job, seat));
	require(!strncmp((const char *)job->board->cliques[clique].id, start, strlen(start)));
}

START_TEST(k2_keys_hold_the_job_s_numbers_for_devices_and_graphs_share_equal_keys)
{
	struct test_job job =
		start_trials(TEXTS(SUM_OVER("one", "GPU:1, GPU:3"), BACKWARDS,
				   SUM_OVER("two", "GPU:1, GPU:3"), SUM_OVER("host", "CPU:0")));

	ck_assert_uint_eq(job.board->clique_count, 2);
	assert_key(&job, 0, "1,2");
	assert_key(&job, 1, "2,1");
	finish_job(&job);
	assert_start_fails(SUM_OVER("absent", "GPU:0, GPU:99"), ROTA_FAILED_PRECONDITION, "GPU:99");
}
END_TEST

START_TEST(k5_the_first_member_makes_one_id_for_all_the_steps_of_a_clique)
{
	struct test_job job = start_trials(TEXTS(SUM_OVER("pair", "GPU:1, GPU:3"), BACKWARDS));
	uint8_t id[ROTA_CLIQUE_ID_BYTES];

	assert_id_is_from(&job, 0, 0);
	assert_id_is_from(&job, 1, 1);
	memcpy(id, job.board->cliques[0].id, sizeof(id));
	for (int32_t i = 0; i < 3; i++)
		assert_gives(job.model, INPUTS(INTS(i)), INTS(2 * i));
	ck_assert_mem_eq(id, job.board->cliques[0].id, sizeof(id));
	finish_job(&job);
}
END_TEST

START_TEST(k5_a_failure_to_make_an_id_at_the_start_is_the_job_s)
{
	setenv("ROTA_DOUBLE_FAILING_ID", "1", true);
	assert_start_fails(
		BACKWARDS, ROTA_UNAVAILABLE,
		"the clique GPU:3,GPU:1 failed on worker GPU:3: cannot make a clique's id");
}
END_TEST

/* The first id for the new incarnation fails. The job's own worker makes the next, unprompted. */
START_TEST(k5_k6_an_id_is_made_within_the_job_and_again_after_a_failure)
{
	setenv("ROTA_DOUBLE_FAILING_ID", "2", true);

	struct test_job job = start_trial(SUM_OVER("pair", "GPU:0, GPU:1"));
	uint8_t id[ROTA_CLIQUE_ID_BYTES];

	memcpy(id, job.board->cliques[0].id, sizeof(id));
	kill_worker(&job, 1);
	await_recovery(&job);
	assert_gives(job.model, INPUTS(INTS(4)), INTS(8));
	assert_id_is_from(&job, 0, 0);
	ck_assert_mem_ne(id, job.board->cliques[0].id, sizeof(id));
	ck_assert_uint_eq(restarts_of(&job, 0), 0);
	finish_job(&job);
}
END_TEST

START_TEST(c7_a_job_forms_its_clique_along_the_links)
{
	use_crossed_recording();

	struct test_job job = start_trial(SUM_OVER("ring", "GPU:0, GPU:1, GPU:2, GPU:3"));

	assert_key(&job, 0, "0,2,3,1");
	assert_gives(job.model, INPUTS(INTS(4)), INTS(16));
	finish_job(&job);
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;

	rig_use_doubles(MOST_WORKERS);
	if (!rig_has_cliques(MOST_WORKERS, 2))
		suite_skip("this build has no NCCL");

	Suite *suite = suite_with_case("collective ops on GPUs", &tests);

	tcase_add_test(tests,
		       k2_keys_hold_the_job_s_numbers_for_devices_and_graphs_share_equal_keys);
	tcase_add_test(tests, k5_the_first_member_makes_one_id_for_all_the_steps_of_a_clique);
	tcase_add_test(tests, k5_a_failure_to_make_an_id_at_the_start_is_the_job_s);
	tcase_add_test(tests, k5_k6_an_id_is_made_within_the_job_and_again_after_a_failure);
	if (suite_shared_folder())
		tcase_add_test(tests, c7_a_job_forms_its_clique_along_the_links);
	suite_add_tcase(suite, op_tests());
	suite_add_tcase(suite, step_tests());
	suite_add_tcase(suite, program_tests());
	return suite;
}
