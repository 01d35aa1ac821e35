/* The device table on the test doubles: the hardware's suite, and what only doubles can stage. */
#include <stdio.h>
#include <stdlib.h>

#include "device/cuda/discover.h"
#include "tests/cuda/rig.h"
#include "tests/support/process.h"

enum {
	GPU_COUNT = 3
};

static const struct rota_spec vector = { ROTA_FLOAT32, 1, { 4 } };
static struct rota_error err;

START_TEST(gpus_are_described)
{
	struct rota_gpu gpus[GPU_COUNT + 1];
	unsigned count;

	assert_ok(rota_cuda_list_gpus(gpus, GPU_COUNT + 1, &count, &err));
	ck_assert_uint_eq(count, GPU_COUNT);
	ck_assert_str_eq(gpus[1].name, "Test double");
	ck_assert_str_eq(gpus[1].uuid, "GPU-01112131-4151-6171-8191-a1b1c1d1e1f1");
	ck_assert_str_eq(gpus[1].pci_bus_id, "0000:A1:00.0");
	ck_assert_uint_eq(gpus[1].memory_bytes, 1 << 30);
	assert_ok(rota_cuda_list_gpus(gpus, 1, &count, &err));
	ck_assert_uint_eq(count, 1);
}
END_TEST

START_TEST(a_driver_without_gpus_says_what_hides_them)
{
	struct rota_gpu gpu;
	unsigned count;

	setenv("ROTA_DOUBLE_GPUS", "0", true);
	setenv("CUDA_VISIBLE_DEVICES", "", true);
	assert_fails(rota_cuda_list_gpus(&gpu, 1, &count, &err), ROTA_FAILED_PRECONDITION,
		     "no GPU with CUDA_VISIBLE_DEVICES=''");
}
END_TEST

START_TEST(a_gpu_that_is_not_there_is_refused)
{
	struct rota_device_config config = { .index = GPU_COUNT };
	struct rota_device *gpu;

	assert_fails(rota_cuda_ops.open(&config, &gpu, &err), ROTA_FAILED_PRECONDITION,
		     "there is no GPU:3");
}
END_TEST

static bool is_mapped(const char *library)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[4096];
	bool found = false;

	ck_assert_ptr_nonnull(maps);
	while (fgets(line, sizeof(line), maps))
		found = found || strstr(line, library);
	fclose(maps);
	return found;
}

static struct rota_kernel prepare(struct rota_device *gpu, enum rota_op op,
				  const struct rota_spec *spec)
{
	static const struct rota_op_attributes attributes;
	struct rota_kernel_request request = { op, &attributes, { spec, spec }, spec };
	struct rota_kernel kernel;

	assert_ok(gpu->ops->prepare(gpu, &request, &kernel, &err));
	return kernel;
}

START_TEST(cublas_and_nccl_load_only_when_needed)
{
	struct rota_device *gpu = rig_open(&rota_cuda_ops, 0);

	prepare(gpu, ROTA_OP_MAT_MUL, &(struct rota_spec){ ROTA_INT32, 2, { 2, 2 } });
	ck_assert(!is_mapped("libcublas"));
	prepare(gpu, ROTA_OP_MAT_MUL, &(struct rota_spec){ ROTA_FLOAT32, 2, { 2, 2 } });
	ck_assert(is_mapped("libcublas"));
	ck_assert(!is_mapped("libnccl"));
	gpu->ops->close(gpu);
}
END_TEST

START_TEST(a_fault_is_an_error_and_not_a_hang)
{
	struct rota_device *gpu;
	struct rota_tensor tensor;
	struct rota_kernel kernel;
	uint64_t reached;
	uint64_t mark;
	int gate;

	setenv("ROTA_DOUBLE_FAULTY_GPU", "1", true);
	gpu = rig_open(&rota_cuda_ops, 1);
	tensor = rig_gpu_tensor(gpu, &vector);
	kernel = prepare(gpu, ROTA_OP_NEG, &vector);
	assert_ok(rig_finish(gpu, &err));
	/* The mark is queued before the fault, so only poll can find it. */
	gate = rig_hold(gpu);
	assert_ok(kernel.launch(&kernel, (const struct rota_tensor *[]){ &tensor }, &tensor, &err));
	assert_ok(gpu->ops->mark(gpu, &mark, &err));
	rig_release(gate);
	while (gpu->ops->poll(gpu, &reached, &err) == ROTA_OK)
		ck_assert_uint_lt(reached, mark);
	assert_fails(gpu->ops->poll(gpu, &reached, &err), ROTA_INTERNAL,
		     "CUDA_ERROR_ILLEGAL_ADDRESS");
	gpu->ops->free(gpu, tensor.data);
	gpu->ops->close(gpu);
}
END_TEST

#ifdef HAVE_NCCL
static void reduce_unequal_counts(struct rota_device *gpu, struct rota_device_clique **cliques,
				  unsigned rank)
{
	struct rota_tensor tensor =
		rig_gpu_tensor(gpu, &(struct rota_spec){ ROTA_INT32, 1, { 4 + rank } });
	/* Or the launch itself might meet the error, which the check is meant to find. */
	int gate = rig_hold(gpu);

	assert_ok(rig_all_reduce(gpu, cliques[0], &tensor, &tensor, ROTA_SUM, &err));
	rig_release(gate);
	await(gpu->ops->clique_check(gpu, cliques[0], NULL));
	assert_fails(gpu->ops->clique_check(gpu, cliques[0], &err), ROTA_INTERNAL,
		     "the ranks disagree");
}

START_TEST(an_error_of_nccl_breaks_the_clique)
{
	rig_run_two_ranks(1, reduce_unequal_counts);
}
END_TEST

static void reduce_out_of_order(struct rota_device *gpu, struct rota_device_clique **cliques,
				unsigned rank)
{
	struct rota_tensor tensor = rig_gpu_tensor(gpu, &vector);
	int gate = rig_hold(gpu);

	assert_ok(rig_all_reduce(gpu, cliques[rank], &tensor, &tensor, ROTA_SUM, &err));
	assert_ok(rig_all_reduce(gpu, cliques[!rank], &tensor, &tensor, ROTA_SUM, &err));
	rig_release(gate);
	await(gpu->ops->clique_check(gpu, cliques[rank], NULL));
	assert_fails(gpu->ops->clique_check(gpu, cliques[rank], &err), ROTA_UNAVAILABLE,
		     "in another order");
}

START_TEST(launches_in_different_orders_are_caught)
{
	setenv("ROTA_DOUBLE_STALL_MS", "50", true);
	rig_run_two_ranks(2, reduce_out_of_order);
}
END_TEST

START_TEST(a_clique_that_cannot_form_keeps_the_reason)
{
	struct rota_device *gpu = rig_open(&rota_cuda_ops, 0);
	struct rota_device_clique *clique, *failed;
	struct rota_clique_request request = rig_clique_request(0, 1);

	assert_ok(gpu->ops->clique_id(gpu, request.id, &err));
	assert_ok(gpu->ops->clique_open(gpu, &request, &clique, &err));
	assert_fails(gpu->ops->clique_open(gpu, &request, &failed, &err), ROTA_INTERNAL,
		     "cannot form a clique: NCCL: local error: a GPU, rank or id is used twice");
	gpu->ops->clique_close(gpu, failed);
	gpu->ops->clique_close(gpu, clique);
	gpu->ops->close(gpu);
}
END_TEST

START_TEST(the_users_choice_of_interface_stands)
{
	struct rota_device *gpu;

	setenv("NCCL_SOCKET_IFNAME", "mine", true);
	gpu = rig_open(&rota_cuda_ops, 0);
	ck_assert_pstr_eq(getenv("NCCL_SOCKET_IFNAME"), "mine");
	gpu->ops->close(gpu);
}
END_TEST
#endif

Suite *test_suite(void)
{
	Suite *suite;
	TCase *staged;

	rig_use_doubles(GPU_COUNT);
	suite = suite_create("cuda doubles");
	staged = tcase_create("staged");
	tcase_add_test(staged, gpus_are_described);
	tcase_add_test(staged, a_driver_without_gpus_says_what_hides_them);
	tcase_add_test(staged, a_gpu_that_is_not_there_is_refused);
	tcase_add_test(staged, cublas_and_nccl_load_only_when_needed);
	tcase_add_test(staged, a_fault_is_an_error_and_not_a_hang);
#ifdef HAVE_NCCL
	tcase_add_test(staged, an_error_of_nccl_breaks_the_clique);
	tcase_add_test(staged, launches_in_different_orders_are_caught);
	tcase_add_test(staged, a_clique_that_cannot_form_keeps_the_reason);
	tcase_add_test(staged, the_users_choice_of_interface_stands);
	suite_add_tcase(suite, clique_tests());
#endif
	suite_add_tcase(suite, staged);
	suite_add_tcase(suite, queue_tests());
	suite_add_tcase(suite, kernel_tests());
	return suite;
}
