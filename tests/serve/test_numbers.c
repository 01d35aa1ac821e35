/* The quick reading of numbers gives exactly what the careful one does. */
#include <math.h>

#include "base/float16.h"
#include "base/scalar.h"
#include "base/spec.h"
#include "tests/support/random.h"
#include "tests/support/suite.h"
#include "tools/serve/lists.h"

enum {
	TRIALS = 20000
};

static void compare(const char *text, enum rota_dtype dtype)
{
	uint64_t expected = 0, found = 0;
	char list[128];

	snprintf(list, sizeof(list), "[%s]", text);

	const int rc = rota_scalar_parse(text, dtype, &expected, NULL);

	if (list_read_numbers(list, &(struct rota_spec){ .dtype = dtype }, &found, NULL) != rc ||
	    (!rc && found != expected))
		ck_abort_msg("%s is read differently as %s", text, rota_dtype_name(dtype));
}

static char *add_digits(char *end, uint64_t *seed, unsigned most)
{
	const char *digits = random_below(seed, 4) ? "0123456789" : "00000009";

	for (unsigned left = random_below(seed, most + 1); left; left--)
		*end++ = digits[random_below(seed, strlen(digits))];
	*end = '\0';
	return end;
}

START_TEST(any_decimal_in_any_type)
{
	static const char *const exponents[] = { "e", "E-", "e+", "e-" };
	uint64_t seed = 1;
	char text[96];

	for (int i = 0; i < TRIALS; i++) {
		char *end = stpcpy(text, random_below(&seed, 2) ? "-" : "");

		end = add_digits(end, &seed, random_below(&seed, 2) ? 3 : 21);
		if (random_below(&seed, 2))
			end = add_digits(stpcpy(end, "."), &seed, 24);
		if (!random_below(&seed, 3))
			add_digits(stpcpy(end, exponents[random_below(&seed, 4)]), &seed, 2);
		for (enum rota_dtype dtype = ROTA_BOOL; dtype < ROTA_BYTES; dtype++)
			compare(text, dtype);
	}
}
END_TEST

/* Rounding to a double first would get half of these wrong. */
START_TEST(decimals_that_are_all_but_halfway_between_floats)
{
	uint64_t seed = 2;
	char text[96];

	for (int i = 0; i < TRIALS; i++) {
		const float low = rota_float_from_bits(random_below(&seed, ROTA_FLOAT_INFINITY));
		const double halfway = ((double)low + nextafterf(low, INFINITY)) / 2;

		for (int digits = 15; digits <= 20; digits++) {
			snprintf(text, sizeof(text), "%.*g", digits, halfway);
			compare(text, ROTA_FLOAT32);
		}
	}
}
END_TEST

START_TEST(integers_at_their_limits)
{
	char text[32];

	for (unsigned bits = 0; bits < 64; bits++) {
		for (int step = -1; step <= 1; step++) {
			snprintf(text, sizeof(text), "-%lu", (2UL << bits) + (unsigned long)step);
			for (enum rota_dtype dtype = ROTA_INT8; dtype < ROTA_BYTES; dtype++) {
				compare(text, dtype);
				compare(text + 1, dtype);
			}
		}
	}
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;
	Suite *suite = suite_with_case("numbers in JSON", &tests);

	tcase_add_test(tests, any_decimal_in_any_type);
	tcase_add_test(tests, decimals_that_are_all_but_halfway_between_floats);
	tcase_add_test(tests, integers_at_their_limits);
	return suite;
}
