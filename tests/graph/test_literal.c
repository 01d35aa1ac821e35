/* Tensors written as text. */
#include <math.h>
#include <stdlib.h>

#include "graph/literal.h"
#include "tests/graph/fixtures.h"

#define VECTOR(dtype)                 \
	{                             \
		dtype, 1,             \
		{                     \
			ROTA_ANY_SIZE \
		}                     \
	}
#define VALUES(type, ...) (const type[]){ __VA_ARGS__ }, sizeof((const type[]){ __VA_ARGS__ })

static const struct {
	const char *text;
	struct rota_spec expected;
	const char *spec;
	const void *data;
	size_t size_bytes;
} accepted[] = {
	{ "7", { ROTA_INT32, 0, { 0 } }, "int32[]", VALUES(int32_t, 7) },
	{ " [[1,2],\n [3, 4]] ",
	  { ROTA_UINT8, 2, { -1, 2 } },
	  "uint8[2, 2]",
	  VALUES(uint8_t, 1, 2, 3, 4) },
	{ "- [1]\n- [2]", { ROTA_INT8, 2, { 2, 1 } }, "int8[2, 1]", VALUES(int8_t, 1, 2) },
	{ "[]", { ROTA_INT8, 3, { -1, 2, -1 } }, "int8[0, 2, 0]", "", 0 },
	{ "[-128, +127, -0]", VECTOR(ROTA_INT8), "int8[3]", VALUES(int8_t, -128, 127, 0) },
	{ "[2.0, 1e3, 1.5E+1, 1200e-2, 0e99999999999999999999, 0xfF, 010]", VECTOR(ROTA_INT16),
	  "int16[7]", VALUES(int16_t, 2, 1000, 15, 12, 0, 255, 10) },
	{ "[-9223372036854775808, 9007199254740993.0]", VECTOR(ROTA_INT64), "int64[2]",
	  VALUES(int64_t, INT64_MIN, 9007199254740993) },
	{ "[18446744073709551615]", VECTOR(ROTA_UINT64), "uint64[1]",
	  VALUES(uint64_t, UINT64_MAX) },
	{ "[true, False, 1, 0]", VECTOR(ROTA_BOOL), "bool[4]", VALUES(uint8_t, 1, 0, 1, 0) },
	{ "[1., .5, -0.0, 1e-60, 3.4028235e38]", VECTOR(ROTA_FLOAT32), "float32[5]",
	  VALUES(float, 1, 0.5F, -0.0F, 0, 0x1.fffffep127F) },
	/* Just above halfway between two floats, which a double could not tell. */
	{ "[1.00000005960464477539062501]", VECTOR(ROTA_FLOAT32), "float32[1]",
	  VALUES(float, 0x1.000002p0F) },
	{ "[Infinity, -.inf, inf, NaN, .nan, 5e-324]", VECTOR(ROTA_FLOAT64), "float64[6]",
	  VALUES(double, INFINITY, -INFINITY, INFINITY, NAN, NAN, 0x1p-1074) },
	{ "[1, -65504, 0.1]", VECTOR(ROTA_FLOAT16), "float16[3]",
	  VALUES(uint16_t, 0x3c00, 0xfbff, 0x2e66) },
	{ "[1, 0.1]", VECTOR(ROTA_BFLOAT16), "bfloat16[2]", VALUES(uint16_t, 0x3f80, 0x3dcd) },
	{ "[\"a\\u0000\", \"\\u00e9\", 1.50]", VECTOR(ROTA_BYTES), "bytes[3]",
	  "\2\0\0\0a\0\2\0\0\0\xc3\xa9\4\0\0\0"
	  "1.50",
	  20 },
};

START_TEST(values_are_exact)
{
	struct rota_tensor tensor;
	struct rota_error err;

	assert_ok(rota_literal_parse(accepted[_i].text, &accepted[_i].expected, &tensor, &err));
	assert_tensor_is(tensor, accepted[_i].spec, accepted[_i].data, accepted[_i].size_bytes);
	free(tensor.data);
}
END_TEST

static const struct {
	const char *text;
	enum rota_dtype dtype;
	const char *message;
} refused[] = {
	{ "[128]", ROTA_INT8, "128 is out of range for int8" },
	{ "[-129]", ROTA_INT8, "-129 is out of range for int8" },
	{ "[-1]", ROTA_UINT64, "-1 is out of range for uint64" },
	{ "[18446744073709551616]", ROTA_UINT64, "is out of range for uint64" },
	{ "[0x10000000000000000]", ROTA_UINT64, "is out of range for uint64" },
	{ "[1e99999999999999999999]", ROTA_INT64, "is out of range for int64" },
	{ "[1.5]", ROTA_INT32, "1.5 is not a whole number, as int32 needs" },
	{ "[1e-99999999999999999999]", ROTA_INT32, "is not a whole number" },
	{ "[NaN]", ROTA_INT32, "expected an integer, found 'NaN'" },
	{ "[1_000]", ROTA_INT32, "expected an integer, found '1_000'" },
	{ "[2]", ROTA_BOOL, "expected true or false, found '2'" },
	{ "[1e39]", ROTA_FLOAT32, "1e39 is out of range for float32" },
	{ "[65520]", ROTA_FLOAT16, "65520 is out of range for float16" },
	{ "[1 2]", ROTA_FLOAT32, "expected a number, found '1 2'" },
	{ "['1,5']", ROTA_FLOAT32, "expected a number, found '1,5'" },
	{ "[1e]", ROTA_FLOAT32, "expected a number, found '1e'" },
	{ "[.]", ROTA_FLOAT32, "expected a number, found '.'" },
	{ "[\"\\e\"]", ROTA_FLOAT32, "expected a number, found '?'" },
	{ "[\"1\\0\"]", ROTA_FLOAT32, "a value holds a NUL" },
	{ "[1, null]", ROTA_FLOAT32, "expected a single value, found null" },
	{ "{a: 1}", ROTA_FLOAT32, "expected a single value, found a mapping" },
	{ "[1, [2]]", ROTA_INT8, "ragged lists: found a list where the first had a single value" },
	{ "[[1], 2]", ROTA_INT8, "ragged lists: found a single value where the first had a list" },
	{ "[[], [1]]", ROTA_INT8, "ragged lists: found a list of 1 where the first had 0" },
	{ "[[[[[[[[[1]]]]]]]]]", ROTA_INT8, "more dimensions than the limit of 8" },
	{ "[[1, 2]]", ROTA_INT8, "expected int8[-1], found int8[1, 2]" },
	{ "[1, 2", ROTA_INT8, "did not find expected ',' or ']'" },
	{ "", ROTA_INT8, "the text is empty" },
};

START_TEST(what_the_type_cannot_hold_is_refused)
{
	const struct rota_spec expected = VECTOR(refused[_i].dtype);
	struct rota_tensor tensor;
	struct rota_error err;

	assert_fails(rota_literal_parse(refused[_i].text, &expected, &tensor, &err),
		     ROTA_INVALID_ARGUMENT, refused[_i].message);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("literals");
	TCase *tests = tcase_create("all");

	tcase_add_loop_test(tests, values_are_exact, 0, ROTA_COUNT(accepted));
	tcase_add_loop_test(tests, what_the_type_cannot_hold_is_refused, 0, ROTA_COUNT(refused));
	suite_add_tcase(suite, tests);
	return suite;
}
