/* All-reduce between two processes, each with a GPU. */
#include <math.h>
#include <stdlib.h>

#include "ops/reduce.h"
#include "tests/cuda/rig.h"

/* Small, so that every type holds the results exactly; negative where the type allows. */
static double contribution(enum rota_dtype dtype, unsigned rank, size_t index)
{
	bool is_unsigned = dtype >= ROTA_UINT8 && dtype <= ROTA_UINT64;

	return (double)((index + rank) % (7 + 4 * rank)) - (is_unsigned ? 0 : 4);
}

static double reduce(enum rota_dtype dtype, enum rota_reduction reduction, double a, double b)
{
	const double results[] = {
		[ROTA_SUM] = a + b,
		[ROTA_PRODUCT] = a * b,
		[ROTA_MIN] = fmin(a, b),
		[ROTA_MAX] = fmax(a, b),
		[ROTA_MEAN] = rota_dtype_is_float(dtype) ? (a + b) / 2 : trunc((a + b) / 2),
	};

	return results[reduction];
}

static void check_all_reduce(struct rota_device *gpu, struct rota_device_clique *clique,
			     unsigned rank, const struct rota_spec *spec,
			     enum rota_reduction reduction)
{
	struct rota_tensor mine = rig_host_tensor(spec);
	struct rota_tensor separate = rig_gpu_tensor(gpu, spec);
	size_t count = rota_spec_count(spec);
	struct rota_tensor in;
	struct rota_tensor *out = reduction % 2 ? &in : &separate;
	struct rota_tensor found;
	struct rota_error err;

	for (size_t i = 0; i < count; i++)
		rig_set(&mine, i, contribution(spec->dtype, rank, i));
	in = rig_upload(gpu, &mine);
	assert_ok(rig_all_reduce(gpu, clique, &in, out, reduction, &err));
	found = rig_download(gpu, out);
	for (size_t i = 0; i < count; i++)
		if (rig_get(&found, i) != reduce(spec->dtype, reduction,
						 contribution(spec->dtype, 0, i),
						 contribution(spec->dtype, 1, i)))
			ck_abort_msg("reduction %d of %s: element %zu is %g", reduction,
				     rota_spec_text(spec).text, i, rig_get(&found, i));
	gpu->ops->free(gpu, in.data);
	gpu->ops->free(gpu, separate.data);
	free(mine.data);
	free(found.data);
}

static void reduce_everything(struct rota_device *gpu, struct rota_device_clique **cliques,
			      unsigned rank)
{
	static const int64_t counts[] = { 0, 1, 20001 };

	for (enum rota_dtype dtype = ROTA_INT8; dtype <= ROTA_FLOAT64; dtype++) {
		for (unsigned i = 0; gpu->ops->can_reduce(dtype) && i < 3 * ROTA_REDUCTION_END; i++)
			check_all_reduce(gpu, cliques[i % 2], rank,
					 &(struct rota_spec){ dtype, 1, { counts[i % 3] } }, i / 3);
	}
}

START_TEST(two_ranks_reduce_every_type)
{
	rig_run_two_ranks(2, reduce_everything);
}
END_TEST

START_TEST(nccl_reduces_all_numbers_but_16_bit_integers)
{
	for (enum rota_dtype dtype = ROTA_BOOL; dtype <= ROTA_BYTES; dtype++)
		ck_assert_int_eq(rota_cuda_ops.can_reduce(dtype), rota_dtype_is_number(dtype) &&
									  dtype != ROTA_INT16 &&
									  dtype != ROTA_UINT16);
}
END_TEST

/* Rank 0 is left with two collectives that can never finish. Closing must still return. */
static void reduce_alone(struct rota_device *gpu, struct rota_device_clique **cliques,
			 unsigned rank)
{
	struct rota_tensor tensor =
		rig_gpu_tensor(gpu, &(struct rota_spec){ ROTA_INT32, 1, { 4 } });
	struct rota_error err;

	for (unsigned i = 0; rank == 0 && i < 2; i++)
		assert_ok(rig_all_reduce(gpu, cliques[i], &tensor, &tensor, ROTA_SUM, &err));
	gpu->ops->free(gpu, tensor.data);
}

START_TEST(closing_ends_collectives_that_wait_for_a_peer)
{
	rig_run_two_ranks(2, reduce_alone);
}
END_TEST

TCase *clique_tests(void)
{
	TCase *tests = tcase_create("cliques");

	tcase_add_test(tests, two_ranks_reduce_every_type);
	tcase_add_test(tests, nccl_reduces_all_numbers_but_16_bit_integers);
	tcase_add_test(tests, closing_ends_collectives_that_wait_for_a_peer);
	return tests;
}
