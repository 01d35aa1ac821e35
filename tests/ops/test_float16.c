/* The 16-bit conversions, over every value and every tie. */
#include <math.h>

#include "ops/formulas.h"
#include "tests/ops/reference.h"
#include "tests/support/suite.h"

struct half {
	enum rota_dtype dtype;
	float (*to_float)(uint16_t half);
	uint16_t (*from_float)(float value);
	uint16_t (*from_double)(double value);
	uint16_t (*from_int64)(int64_t value);
};

static const struct half halves[] = {
	{ ROTA_FLOAT16, rota_float16_to_float, rota_float16_from_float, rota_float16_from_double,
	  rota_cast_int64_to_float16 },
	{ ROTA_BFLOAT16, rota_bfloat16_to_float, rota_bfloat16_from_float,
	  rota_bfloat16_from_double, rota_cast_int64_to_bfloat16 },
};

static void expect_rounded(const struct half *half, uint16_t found, long double exact)
{
	expect_value("narrowing", half->dtype, found, get_element(half->dtype, &found, 0),
		     round_to(half->dtype, exact), 0);
}

START_TEST(every_value_widens_exactly_and_comes_back)
{
	const struct half *half = &halves[_i];

	for (uint32_t i = 0; i <= UINT16_MAX; i++) {
		uint16_t bits = (uint16_t)i;
		float wide = half->to_float(bits);

		expect_value("widening", half->dtype, i, wide, get_element(half->dtype, &bits, 0),
			     0);
		expect_rounded(half, half->from_float(wide), wide);
		expect_rounded(half, half->from_double(wide), wide);
	}
}
END_TEST

/* A wider type's neighbours of a tie are where rounding twice would go wrong. */
static void check_around(const struct half *half, double tie)
{
	float floats[] = { nextafterf((float)tie, -INFINITY), (float)tie,
			   nextafterf((float)tie, INFINITY) };
	double doubles[] = { nextafter(tie, -INFINITY), tie, nextafter(tie, INFINITY) };

	for (int i = 0; i < 3; i++) {
		expect_rounded(half, half->from_float(floats[i]), floats[i]);
		expect_rounded(half, half->from_double(doubles[i]), doubles[i]);
		if (fabs(tie) < 0x1p63)
			expect_rounded(half, half->from_int64((int64_t)tie + i - 1),
				       (long double)((int64_t)tie + i - 1));
	}
}

START_TEST(ties_and_their_neighbours_round_once)
{
	const struct half *half = &halves[_i];
	double gap = 0;

	for (uint16_t bits = 0; isfinite(half->to_float(bits)); bits++) {
		double low = half->to_float(bits);
		double high = half->to_float(bits + 1);

		if (isfinite(high))
			gap = high - low;
		check_around(half, low + gap / 2);
		check_around(half, -low - gap / 2);
	}
}
END_TEST

START_TEST(extremes_overflow_underflow_or_stay_nan)
{
	const struct half *half = &halves[_i];
	const double extremes[] = { 1e300, -1e300, 1e-300, -1e-300, 1e39, 1e-46 };

	for (size_t i = 0; i < sizeof(extremes) / sizeof(extremes[0]); i++)
		expect_rounded(half, half->from_double(extremes[i]), extremes[i]);
	expect_rounded(half, half->from_float(rota_float_from_bits(0x7f800001)), NAN);
	expect_rounded(half, half->from_float(rota_float_from_bits(0xffffffff)), NAN);
	expect_rounded(half, half->from_int64(INT64_MIN), INT64_MIN);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("float16");
	TCase *tcase = tcase_create("float16");

	tcase_add_loop_test(tcase, every_value_widens_exactly_and_comes_back, 0, 2);
	tcase_add_loop_test(tcase, ties_and_their_neighbours_round_once, 0, 2);
	tcase_add_loop_test(tcase, extremes_overflow_underflow_or_stay_nan, 0, 2);
	suite_add_tcase(suite, tcase);
	return suite;
}
