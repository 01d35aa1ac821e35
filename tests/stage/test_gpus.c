/* Stages on GPU workers, against the test doubles. They prove nothing about hardware. */
#include "tests/cuda/jobs.h"
#include "tests/stage/ring.h"

START_TEST(overlapping_cliques_never_deadlock)
{
	struct test_job job = start_job_with(
		TEXTS(_i ? RING("GPU", "memory: host, ") : RING("GPU", "")), OPTIONS(.cpu = false));

	stir(&job, 16);
}
END_TEST

START_TEST(a_stage_on_the_host_sits_between_kernels_and_is_minded)
{
	struct test_job job =
		start_job_with(TEXTS("device: GPU:0\ninputs: [{name: x, " INT_VECTOR "}]\n"
				     "outputs: {y: {Neg: {Stage: {Neg: x}, memory: host, " DOES(
					     "double") ", " INT_VECTOR "}}}\n"),
			       OPTIONS(.cpu = false));

	finish_with(submit_request(job.model, &INTS(3, 4)), INTS(6, 8));
	rota_request_free(submit_held(job.model, INTS(-HOLD_IF_WANTED)));
	finish_with(submit_request(job.model, &INTS(5)), INTS(10));
	finish_staged_job(&job);
}
END_TEST

#define ON_HOST(job) "memory: host, " DOES(job)

START_TEST(stages_on_the_host_steer_a_loop_and_read_another_gpu_s_tensors)
{
	struct test_job job = start_on_gpus(
		"inputs: [{name: x, " INT_VECTOR "}, {name: n, " INT_SCALAR "}]\nnodes:\n"
		"  w:\n    device: GPU:0\n    init: {i: 1, a: x}\n    while: {Less: [i, n]}\n"
		"    next:\n"
		"      i: {Stage: i, " ON_HOST(
			"double") ", " INT_SCALAR "}\n"
				  "      a: {Stage: {Neg: a, device: GPU:1}, " ON_HOST(
					  "double") ", " INT_VECTOR "}\n"
						    "outputs: {y: w.a}\n");
	const struct rota_tensor x = ramp(50000, 100), y = ramp(50000, 100);

	for (int i = 0; i < 50000; i++)
		((int32_t *)y.data)[i] *= -8;
	for (int i = 0; i < 3; i++)
		finish_with(submit_request(job.model, INPUTS(x, INT(8))), y);
	free(x.data);
	free(y.data);
	finish_staged_job(&job);
}
END_TEST

START_TEST(the_plans_for_each_replica_share_the_weights_on_a_gpu)
{
	static const char header[] =
		"{\"w\":{\"dtype\":\"I32\",\"shape\":[524288],\"data_offsets\":[0,2097152]}}";
	const uint64_t header_bytes = strlen(header);
	const int fd = memfd_create("weights", MFD_CLOEXEC);
	char text[1024];

	require(write(fd, &header_bytes, 8) == 8 && dprintf(fd, "%s", header) > 0 &&
		ftruncate(fd, (off_t)header_bytes + 8 + (2 << 20)) == 0);
	snprintf(text, sizeof(text),
		 "inputs: [{name: x, " INT_VECTOR "}]\nnodes:\n"
		 "- {name: w, op: Const, file: /proc/self/fd/%d, tensor: w, device: GPU:0}\n"
		 "- {name: same, op: Equal, inputs: [w, w]}\n"
		 "- {name: s, op: Stage, inputs: [x], replicas: [CPU:0, CPU:1], %s}\n"
		 "outputs: {y: s}\n",
		 fd, DOES("double") ", " INT_VECTOR);
	setenv("ROTA_DOUBLE_MEMORY_MIB", "3", true);

	struct test_job job = start_on_gpus(text);
	struct rota_request *held = submit_held(job.model, INTS(HOLD));

	finish_with(submit_request(job.model, &INTS(4)), INTS(8));
	panel->is_open = true;
	finish_with(held, INTS(2 * HOLD));
	finish_staged_job(&job);
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;

	rig_use_doubles(3);

	Suite *suite = suite_with_panel("stages on GPUs", &tests);

	if (rig_has_cliques(3, 2))
		tcase_add_loop_test(tests, overlapping_cliques_never_deadlock, 0, 2);
	tcase_add_test(tests, a_stage_on_the_host_sits_between_kernels_and_is_minded);
	tcase_add_test(tests, the_plans_for_each_replica_share_the_weights_on_a_gpu);
	tcase_add_test(tests, stages_on_the_host_steer_a_loop_and_read_another_gpu_s_tensors);
	return suite;
}
