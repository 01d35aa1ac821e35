/* LayerNorm and RMSNorm against the reference. */
#include <math.h>

#include "tests/ops/kernels.h"

static void check_row(const struct call *call, size_t first, size_t width)
{
	enum rota_dtype dtype = call->output->spec.dtype;
	long double step = epsilon_of(dtype == ROTA_FLOAT64 ? dtype : ROTA_FLOAT32);
	bool centred = call->op == ROTA_OP_LAYER_NORM;
	long double mean = 0;
	long double variance = 0;
	long double deviation;

	for (size_t i = 0; centred && i < width; i++)
		mean += element_of(call->inputs[0], first + i) / width;
	for (size_t i = 0; i < width; i++) {
		long double distance = element_of(call->inputs[0], first + i) - mean;

		variance += distance * distance / width;
	}
	deviation = sqrtl(variance + call->attributes.epsilon);
	for (size_t i = 0; i < width; i++) {
		long double x = element_of(call->inputs[0], first + i);
		long double exact = (x - mean) / deviation * element_of(call->inputs[1], i) +
				    (centred ? element_of(call->inputs[2], i) : 0);

		expect_value(rota_ops[call->op].name, dtype, first + i,
			     element_of(call->output, first + i), exact,
			     fabsl(exact) * epsilon_of(dtype) +
				     16 * step * (1 + fabsl(mean) / deviation));
	}
}

static void check_norm(enum rota_op op, struct rota_spec spec, long double low, long double high)
{
	size_t width = spec.dims[spec.rank - 1];
	struct rota_spec vector = { spec.dtype, 1, { (int64_t)width } };
	struct call call = { .op = op, .attributes.epsilon = 1e-3F };
	struct rota_error err;

	call.any_size = random_below(2);
	call.in_place = random_below(2);
	call.inputs[0] = uniform_tensor(spec, low, high);
	call.inputs[1] = uniform_tensor(vector, -2, 2);
	call.inputs[2] = uniform_tensor(vector, -2, 2);
	assert_ok(run_call(&call, &err));
	for (size_t first = 0; first < rota_spec_count(&spec); first += width)
		check_row(&call, first, width);
}

START_TEST(norms_match)
{
	const int64_t widths[] = { 1, 2, 31, ROTA_CHUNK, 768, 2 * ROTA_CHUNK + 1 };

	open_cpu(_i, 1);
	for (enum rota_op op = ROTA_OP_LAYER_NORM; op <= ROTA_OP_RMS_NORM; op++) {
		for (enum rota_dtype dtype = ROTA_FLOAT16; dtype <= ROTA_FLOAT64; dtype++) {
			for (size_t i = 0; i < ROTA_COUNT(widths); i++) {
				struct rota_spec row = { dtype, 1, { widths[i] } };
				struct rota_spec rows = { dtype, 3, { 2, 2, widths[i] } };

				check_norm(op, rows, -3, 5);
				/* Squares that overflow float16, and a variance that is epsilon. */
				check_norm(op, row, -1000, 1000);
				check_norm(op, row, 0, 0);
			}
		}
	}
}
END_TEST

START_TEST(long_rows_and_large_means_keep_their_variance)
{
	open_cpu(_i, 1);
	check_norm(ROTA_OP_LAYER_NORM, (struct rota_spec){ ROTA_FLOAT32, 1, { 100000 } }, 999,
		   1001);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("norm");

	add_level_test(suite, norms_match);
	add_level_test(suite, long_rows_and_large_means_keep_their_variance);
	return suite;
}
