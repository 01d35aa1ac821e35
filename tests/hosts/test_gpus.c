/* GPU workers on several hosts, on the doubles, which cannot tell one host's GPU:0 from another's.
 */
#include <stdlib.h>

#include "tests/cuda/jobs.h"
#include "tests/support/hosts.h"

static struct rota_error err;

/* Rank 0, which makes NCCL's id, is on neither the leader's host nor the sequencer's. */
static const char graph[] =
	"name: g\ninputs: [{name: x, dtype: int32, shape: [-1]}]\nnodes:\n"
	"- {name: a, op: AllReduce, inputs: [x], instance: i, rank: 1, device: /task:1/gpu:1}\n"
	"- {name: b, op: AllReduce, inputs: [x], instance: i, rank: 0, device: /task:2/gpu:2}\n"
	"- {name: c, op: Add, inputs: [a, b], device: GPU:0}\n"
	"outputs: {c: c}\n";

static void assert_quadruples(struct rota_model *model)
{
	struct rota_tensor input = ramp(50000, 0), expected = ramp(50000, 0);

	for (int32_t i = 0; i < 50000; i++)
		((int32_t *)expected.data)[i] = 4 * i;
	assert_gives(model, &input, expected);
	assert_gives(model, INPUTS(INTS(1, 2)), INTS(4, 8));
	free(input.data);
	free(expected.data);
}

START_TEST(rule_k5_a_clique_forms_across_hosts_and_again_after_a_death)
{
	setenv("ROTA_DOUBLE_HOSTS", "3", true);

	struct test_job job = attach_to(&(struct test_job){
		.job = start_on_hosts(3, TEXTS(graph), OPTIONS(.cpu = false)) });
	const uint32_t incarnation = job.board->cliques[0].incarnation;

	assert_quadruples(job.model);
	stop_process(worker_pid(&job, 2));

	struct rota_request *request = submit_request(job.model, INPUTS(INTS(5)));

	kill_worker(&job, 2);
	assert_fails(rota_request_wait(request, PATIENCE_NS, &err), ROTA_UNAVAILABLE,
		     "worker /task:2/device:GPU:2 was killed");
	await_recovery(&job);
	assert_quadruples(job.model);
	require(job.board->cliques[0].incarnation > incarnation && !restarts_of(&job, 1));
	rota_client_close(job.client);
	rota_job_stop(job.job);
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;

	skip_without_ucx();
	rig_use_doubles(3);

	Suite *suite = suite_with_case("GPUs on several hosts", &tests);

	tcase_add_test(tests, rule_k5_a_clique_forms_across_hosts_and_again_after_a_death);
	return suite;
}
