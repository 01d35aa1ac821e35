/* A stage with a copy on each host. */
#include "tests/stage/staging.h"
#include "tests/support/hosts.h"

#define SUM_ON_EACH "{Stage: x, devices: CPU, batch: 8, " DOES("sum") ", " INT_VECTOR "}"

START_TEST(copies_reduce_together_and_the_leader_reads_their_meters)
{
	static const char graph[] = "name: g\nworkers: 2\ninputs: [{name: x, " INT_VECTOR "}]\n"
				    "nodes: {s: " SUM_ON_EACH "}\noutputs: {y: s@1}\n";
	struct rota_request *requests[10];

	setenv("ROTA_HOST_TIMEOUT", "5", true); /* meters travel with the heartbeats */

	struct test_job job = attach_to(
		&(struct test_job){ .job = start_on_hosts(2, TEXTS(graph), OPTIONS(.cpu = true)) });

	for (int i = 0; i < 10; i++)
		requests[i] = submit_request(job.model, &INTS(i));
	for (int i = 0; i < 10; i++)
		finish_with(requests[i], INTS(2 * i));
	await(meter_of(job.model, 1).rows == 10);

	const struct rota_stage_meter far = meter_of(job.model, 1);

	ck_assert_str_eq(far.device, "/task:1/device:CPU:0");
	rota_client_close(job.client);
	rota_job_stop(job.job);
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;

	skip_without_ucx();

	Suite *suite = suite_with_panel("stages on several hosts", &tests);

	tcase_add_test(tests, copies_reduce_together_and_the_leader_reads_their_meters);
	return suite;
}
