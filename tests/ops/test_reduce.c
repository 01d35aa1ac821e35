/* Reductions against the reference, bit for bit, for each type and vector level. */
#include <math.h>

#include "tests/ops/kernels.h"

enum {
	MOST_INPUTS = 256,
	MOST_OUTPUTS = 3,
};

struct trial {
	unsigned in_count;
	unsigned out_count;
	size_t count;
};

/* One step of a fold, in the type that @dtype accumulates in. */
static long double combine(enum rota_reduction reduction, enum rota_dtype dtype, long double a,
			   long double b)
{
	bool sum = reduction != ROTA_PRODUCT;

	if (isnan(a) || isnan(b))
		return NAN;
	if (reduction == ROTA_MIN)
		return b < a ? b : a;
	if (reduction == ROTA_MAX)
		return b > a ? b : a;
	if (dtype == ROTA_FLOAT64)
		return sum ? (double)a + (double)b : (double)a * (double)b;
	if (rota_dtype_is_float(dtype))
		return sum ? (float)a + (float)b : (float)a * (float)b;
	return wrap_to(dtype, sum ? bits_of_integer(a) + bits_of_integer(b)
				  : bits_of_integer(a) * bits_of_integer(b));
}

/* Of @count values, whose sum is @total if they are floats and @exact if they are integers. */
static long double mean_of(enum rota_dtype dtype, long double total, __int128 exact, unsigned count)
{
	const __int128 quotient = exact / count;

	if (!rota_dtype_is_float(dtype))
		return (long double)quotient;
	return dtype == ROTA_FLOAT64 ? (double)total / count : (float)total / (float)count;
}

static void *misaligned_array(size_t size_bytes)
{
	struct rota_spec spec = { ROTA_UINT8, 1, { (int64_t)size_bytes } };

	return new_tensor(spec)->data;
}

static void check_reduce(rota_reduce_fn *reduce, enum rota_reduction reduction,
			 enum rota_dtype dtype, struct trial trial)
{
	size_t size_bytes = trial.count * rota_dtype_sizes[dtype];
	long double expected[2 * ROTA_CHUNK];
	__int128 exact[2 * ROTA_CHUNK] = { 0 };
	void *in[MOST_INPUTS];
	void *out[MOST_OUTPUTS];
	size_t shared = random_below(trial.in_count);

	for (unsigned k = 0; k < trial.in_count; k++) {
		in[k] = misaligned_array(size_bytes);
		for (size_t i = 0; i < trial.count; i++) {
			/* With many inputs, extremes would make every result NaN. */
			long double x = trial.in_count > 8
						? round_to(dtype, random_between(0.5, 1.6))
						: random_value(dtype);

			set_element(dtype, in[k], i, x);
			expected[i] = k ? combine(reduction, dtype, expected[i], x) : x;
			exact[i] += rota_dtype_is_float(dtype) ? 0 : (__int128)x;
			if (reduction == ROTA_MEAN && k + 1 == trial.in_count)
				expected[i] = mean_of(dtype, expected[i], exact[i], trial.in_count);
		}
	}
	for (unsigned k = 0; k < trial.out_count; k++)
		out[k] = k < trial.in_count && random_below(2) ? in[(shared + k) % trial.in_count]
							       : misaligned_array(size_bytes);

	reduce(out, trial.out_count, (const void *const *)in, trial.in_count, trial.count);
	for (unsigned k = 0; k < trial.out_count; k++)
		for (size_t i = 0; i < trial.count; i++)
			expect_value(rota_reduction_names[reduction], dtype, i,
				     get_element(dtype, out[k], i), round_to(dtype, expected[i]),
				     0);
}

START_TEST(reductions_match)
{
	const struct trial trials[] = {
		{ 1, 2, 9 },	       { 2, 1, 0 },   { 2, 1, 2 },
		{ 2, 2, 1 },	       { 2, 1, 203 }, { 2, 2, ROTA_CHUNK + 43 },
		{ 2, 3, 70 },	       { 3, 1, 2 },   { 4, 3, ROTA_CHUNK + 1 },
		{ MOST_INPUTS, 2, 5 },
	};
	const struct rota_type_loops *types = rota_loops_at(_i)->types;

	open_cpu(_i, 1);
	for (enum rota_dtype dtype = ROTA_INT8; dtype <= ROTA_FLOAT64; dtype++)
		for (enum rota_reduction op = ROTA_SUM; op <= ROTA_MEAN; op++)
			for (size_t i = 0; i < ROTA_COUNT(trials); i++)
				check_reduce(types[dtype].reduce[op], op, dtype, trials[i]);
}
END_TEST

START_TEST(only_numbers_reduce)
{
	ck_assert(rota_reduce_for(ROTA_INT16, ROTA_MIN) ==
		  rota_loops_best()->types[ROTA_INT16].reduce[ROTA_MIN]);
	ck_assert(!rota_reduce_for(0, ROTA_SUM));
	ck_assert(!rota_reduce_for(ROTA_BOOL, ROTA_SUM));
	ck_assert(!rota_reduce_for(ROTA_BYTES, ROTA_SUM));
	ck_assert(!rota_reduce_for(ROTA_FLOAT32, (enum rota_reduction)ROTA_REDUCTION_END));
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("reduce");
	TCase *tcase = tcase_create("look-up");

	add_level_test(suite, reductions_match);
	tcase_add_test(tcase, only_numbers_reduce);
	suite_add_tcase(suite, tcase);
	return suite;
}
