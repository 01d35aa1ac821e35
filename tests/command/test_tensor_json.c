#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/compiler.h"
#include "base/float16.h"
#include "tests/support/suite.h"
#include "tools/float_text.h"
#include "tools/tensor_json.h"

static const struct {
	struct rota_spec spec;
	const void *data;
	const char *json;
} examples[] = {
	{ { ROTA_BOOL, 1, { 2 } }, "\1\0", "[true, false]" },
	{ { ROTA_INT8, 2, { 2, 2 } },
	  (const int8_t[]){ -128, -1, 0, 127 },
	  "[[-128, -1], [0, 127]]" },
	{ { ROTA_UINT8, 0, { 0 } }, "\xff", "255" },
	{ { ROTA_INT16, 3, { 1, 1, 1 } }, (const int16_t[]){ -300 }, "[[[-300]]]" },
	{ { ROTA_UINT16, 0, { 0 } }, (const uint16_t[]){ 65535 }, "65535" },
	{ { ROTA_INT32, 0, { 0 } }, (const int32_t[]){ INT32_MIN }, "-2147483648" },
	{ { ROTA_UINT32, 0, { 0 } }, (const uint32_t[]){ UINT32_MAX }, "4294967295" },
	{ { ROTA_INT64, 1, { 2 } },
	  (const int64_t[]){ INT64_MIN, INT64_MAX },
	  "[-9223372036854775808, 9223372036854775807]" },
	{ { ROTA_UINT64, 0, { 0 } }, (const uint64_t[]){ UINT64_MAX }, "18446744073709551615" },
	{ { ROTA_FLOAT32, 2, { 2, 0 } }, NULL, "[[], []]" },
	{ { ROTA_FLOAT32, 2, { 0, 2 } }, NULL, "[]" },
	{ { ROTA_FLOAT32, 1, { 5 } },
	  (const float[]){ NAN, -NAN, INFINITY, -INFINITY, -0.0F },
	  "[NaN, NaN, Infinity, -Infinity, -0.0]" },
	{ { ROTA_FLOAT32, 1, { 6 } },
	  (const float[]){ 0.1F, 3, -12.5F, 100, 1e-45F, 3.4028235e38F },
	  "[0.1, 3.0, -12.5, 100.0, 1e-45, 3.4028235e+38]" },
	{ { ROTA_FLOAT64, 1, { 6 } },
	  (const double[]){ 1e-4, 1.5e-5, 1e15, 1e16, 1e23, 0.1 + 0.2 },
	  "[0.0001, 1.5e-05, 1000000000000000.0, 1e+16, 1e+23, 0.30000000000000004]" },
	{ { ROTA_FLOAT64, 1, { 2 } },
	  (const double[]){ 5e-324, -1.7976931348623157e308 },
	  "[5e-324, -1.7976931348623157e+308]" },
	{ { ROTA_FLOAT16, 1, { 4 } },
	  (const uint16_t[]){ 0x2e66, 0x7bff, 0x0001, 0xfc00 },
	  "[0.1, 65504.0, 6e-08, -Infinity]" },
	{ { ROTA_BFLOAT16, 1, { 3 } },
	  (const uint16_t[]){ 0x4049, 0x4481, 0x7fc0 },
	  "[3.14, 1032.0, NaN]" },
	{ { ROTA_BYTES, 1, { 3 } },
	  "\2\0\0\0hi\0\0\0\0\7\0\0\0\"\\\n\t\0\33\177",
	  "[\"hi\", \"\", \"\\\"\\\\\\n\\t\\u0000\\u001b\\u007f\"]" },
	{ { ROTA_BYTES, 0, { 0 } }, "\11\0\0\0é€😀", "\"é€😀\"" },
	/* Not UTF-8: a stray byte, an overlong form, a surrogate, too high, and cut short. */
	{ { ROTA_BYTES, 0, { 0 } },
	  "\15\0\0\0\x80\xc0\xaf\xed\xa0\x80\xf4\x90\x80\x80z\xe2\x82\xac",
	  "\"\\udc80\\udcc0\\udcaf\\udced\\udca0\\udc80\\udcf4\\udc90\\udc80\\udc80z\\udce2\\udc82"
	  "\"" },
};

START_TEST(tensors_print_as_json)
{
	struct rota_tensor tensor = { .data = (void *)examples[_i].data,
				      .spec = examples[_i].spec };
	char *json;
	size_t length;
	FILE *stream = open_memstream(&json, &length);

	rota_json_print_tensor(stream, &tensor);
	fclose(stream);
	ck_assert_str_eq(json, examples[_i].json);
	free(json);
}
END_TEST

static double value_of(enum rota_dtype dtype, uint64_t bits)
{
	double value;

	if (dtype == ROTA_FLOAT16)
		return rota_float16_to_float((uint16_t)bits);
	if (dtype == ROTA_BFLOAT16)
		return rota_bfloat16_to_float((uint16_t)bits);
	if (dtype == ROTA_FLOAT32)
		return rota_float_from_bits((uint32_t)bits);
	memcpy(&value, &bits, sizeof(value));
	return value;
}

static double read_as(enum rota_dtype dtype, const char *text)
{
	if (dtype == ROTA_FLOAT16)
		return rota_float16_to_float(rota_float16_from_double(strtod(text, NULL)));
	if (dtype == ROTA_BFLOAT16)
		return rota_bfloat16_to_float(rota_bfloat16_from_double(strtod(text, NULL)));
	return dtype == ROTA_FLOAT32 ? strtof(text, NULL) : strtod(text, NULL);
}

static int significant_digits(const char *text)
{
	int count = 0;

	for (text += strspn(text, "-0."); *text && *text != 'e'; text++)
		count += *text != '.';
	return count;
}

/* The C library is the judge: the text reads back, and printf() has none shorter or nearer. */
static void check_float(enum rota_dtype dtype, uint64_t bits)
{
	double value = value_of(dtype, bits);
	char text[ROTA_NUMBER_TEXT_BYTES];
	char rival[64];

	if (!isfinite(value))
		return;
	*rota_float_text(text, dtype, bits) = '\0';
	if (read_as(dtype, text) != value)
		ck_abort_msg("%a printed as %s", value, text);
	if (fabs(value) < 1e16 && value == floor(value)) {
		if (strtod(text, NULL) != value)
			ck_abort_msg("the whole number %.0f printed as %s", value, text);
		return;
	}

	int digits = significant_digits(text);

	snprintf(rival, sizeof(rival), "%.*e", digits - 2, value);
	if (digits > 1 && read_as(dtype, rival) == value)
		ck_abort_msg("%s is shorter than %s", rival, text);
	snprintf(rival, sizeof(rival), "%.*e", digits - 1, value);
	if (digits > 1 && read_as(dtype, rival) == value &&
	    strtod(rival, NULL) != strtod(text, NULL))
		ck_abort_msg("%s is nearer than %s", rival, text);
}

START_TEST(every_16_bit_float_prints_shortest)
{
	for (uint64_t bits = 0; bits <= UINT16_MAX; bits++) {
		check_float(ROTA_FLOAT16, bits);
		check_float(ROTA_BFLOAT16, bits);
	}
}
END_TEST

START_TEST(powers_of_two_and_their_neighbours_print_shortest)
{
	for (uint64_t exponent = 1; exponent < 2048; exponent++) {
		for (int step = -1; step <= 1; step++) {
			check_float(ROTA_FLOAT64, (exponent << 52) + step);
			if (exponent < 256)
				check_float(ROTA_FLOAT32, (exponent << 23) + step);
		}
	}
}
END_TEST

START_TEST(random_floats_print_shortest)
{
	unsigned short seed[3] = { 1, 2, 3 };

	for (int round = 0; round < 100000; round++) {
		uint64_t low = (uint32_t)jrand48(seed);

		check_float(ROTA_FLOAT32, low);
		check_float(ROTA_FLOAT64, (uint64_t)jrand48(seed) << 32 | low);
	}
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("tensors as JSON");
	TCase *tests = tcase_create("all");

	tcase_add_loop_test(tests, tensors_print_as_json, 0, ROTA_COUNT(examples));
	tcase_add_test(tests, every_16_bit_float_prints_shortest);
	tcase_add_test(tests, powers_of_two_and_their_neighbours_print_shortest);
	tcase_add_test(tests, random_floats_print_shortest);
	suite_add_tcase(suite, tests);
	return suite;
}
