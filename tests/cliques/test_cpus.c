/* Collective ops on CPU workers. */
#include "tests/cliques/trials.h"
#include "tests/support/relay.h"

const bool trials_use_cpus = true;

/* The loan ends when the consumer has read the buffer, or has dropped it with a cancelled step. */
START_TEST(c13_a_buffer_stays_lent_until_its_consumer_releases_it)
{
	struct test_job job = start_trial(
		"inputs: [{name: x, dtype: int32, shape: [-1]}]\ndevices: [CPU:0, CPU:1, CPU:2]\n"
		"nodes: {copy: {Broadcast: x}}\noutputs: {y: copy@2}\n");
	const struct rota_tensor x = counting(1, 4096);
	struct rota_error err;

	pause_worker(&job, 2);

	struct rota_request *request = submit_request(job.model, &x);

	await(job.board->seats[0].usage.lent_bytes >= x.size_bytes);
	if (_i)
		rota_request_cancel(request);
	require(!rota_request_poll(request) || _i);
	resume_worker(&job, 2);
	ck_assert_int_eq(rota_request_wait(request, PATIENCE_NS, &err),
			 _i ? ROTA_CANCELLED : ROTA_OK);
	if (!_i)
		assert_output(request, 0, x);
	rota_request_free(request);
	finish_job(&job);
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;
	Suite *suite = suite_with_case("collective ops on CPUs", &tests);

	tcase_add_loop_test(tests, c13_a_buffer_stays_lent_until_its_consumer_releases_it, 0, 2);
	suite_add_tcase(suite, op_tests());
	suite_add_tcase(suite, step_tests());
	suite_add_tcase(suite, program_tests());
	return suite;
}
