#include "tests/ops/reference.h"

#include <check.h>
#include <float.h>
#include <math.h>
#include <string.h>

#include "base/compiler.h"

_Static_assert(LDBL_MANT_DIG >= 64, "a long double must hold any 64-bit integer");

struct float_format {
	int fraction_bits;
	int highest_exponent;
};

static const struct float_format formats[ROTA_DTYPE_END] = {
	[ROTA_FLOAT16] = { 10, 15 },
	[ROTA_BFLOAT16] = { 7, 127 },
	[ROTA_FLOAT32] = { 23, 127 },
	[ROTA_FLOAT64] = { 52, 1023 },
};

uint64_t random_bits(void)
{
	static uint64_t state = 0x9e3779b97f4a7c15;

	state ^= state << 13;
	state ^= state >> 7;
	state ^= state << 17;
	return state;
}

size_t random_below(size_t limit)
{
	return (random_bits() >> 16) % limit;
}

long double random_between(long double low, long double high)
{
	return low + (high - low) * (long double)random_bits() / 0x1p64L;
}

static bool is_signed(enum rota_dtype dtype)
{
	return dtype >= ROTA_INT8 && dtype <= ROTA_INT64;
}

long double random_value(enum rota_dtype dtype)
{
	static const long double edges[] = { 0,		-0.0L,	  1,	   -1,	     INFINITY,
					     -INFINITY, NAN,	  0x1p7L,  0x1p31L,  -0x1p31L,
					     0x1p32L,	0x1p63L,  0x1p64L, -0x1p63L, 65504,
					     65520,	0x1p-24L, -0.5L };
	uint64_t bits = random_bits();

	switch (random_below(4)) {
	case 0:
		return round_to(dtype, edges[random_below(ROTA_COUNT(edges))]);
	case 1:
		return round_to(dtype, (long double)random_below(7) - 3);
	case 2:
		return round_to(dtype, random_between(-300, 300));
	default:
		return dtype == ROTA_BOOL ? bits & 1 : get_element(dtype, &bits, 0);
	}
}

static long double round_to_format(struct float_format format, long double x)
{
	int exponent;

	if (!isfinite(x) || x == 0)
		return x;
	exponent = ROTA_GREATER(ilogbl(x), 1 - format.highest_exponent) - format.fraction_bits;
	x = scalbnl(rintl(scalbnl(x, -exponent)), exponent);
	return x != 0 && ilogbl(x) > format.highest_exponent ? x * INFINITY : x;
}

long double round_to(enum rota_dtype dtype, long double x)
{
	long double limit;

	if (dtype == ROTA_BOOL)
		return x != 0;
	if (rota_dtype_is_float(dtype))
		return round_to_format(formats[dtype], x);
	limit = scalbnl(1, 8 * rota_dtype_sizes[dtype] - is_signed(dtype));
	x = isnan(x) ? 0 : fminl(fmaxl(truncl(x), is_signed(dtype) ? -limit : 0), limit - 1);
	return x == 0 ? 0 : x;
}

long double wrap_to(enum rota_dtype dtype, uint64_t x)
{
	int spare_bits = 64 - 8 * rota_dtype_sizes[dtype];

	if (is_signed(dtype))
		return (long double)((int64_t)(x << spare_bits) >> spare_bits);
	return (long double)(x << spare_bits >> spare_bits);
}

uint64_t bits_of_integer(long double x)
{
	return x < 0 ? (uint64_t)(int64_t)x : (uint64_t)x;
}

long double epsilon_of(enum rota_dtype dtype)
{
	return scalbnl(1, -formats[dtype].fraction_bits);
}

static long double decode(struct float_format format, uint64_t bits, int sign_at)
{
	uint64_t one = UINT64_C(1) << format.fraction_bits;
	uint64_t fraction = bits % one;
	int field = (int)(bits / one) & (2 * format.highest_exponent + 1);
	int exponent = ROTA_GREATER(field, 1) - format.highest_exponent - format.fraction_bits;
	long double x = scalbnl(field ? one + fraction : fraction, exponent);

	if (field > 2 * format.highest_exponent)
		x = fraction ? NAN : INFINITY;
	return bits >> sign_at ? -x : x;
}

static uint64_t encode(struct float_format format, long double x, int sign_at)
{
	uint64_t sign = (uint64_t)(signbit(x) != 0) << sign_at;
	uint64_t infinity = (uint64_t)(2 * format.highest_exponent + 1) << format.fraction_bits;
	int lowest = 1 - format.highest_exponent;
	int exponent;

	if (!isfinite(x))
		return sign | infinity | (isnan(x) ? UINT64_C(1) << (format.fraction_bits - 1) : 0);
	exponent = x == 0 ? lowest : ROTA_GREATER(ilogbl(x), lowest);
	/* A normal number's leading 1 carries into the exponent field. */
	return sign | (((uint64_t)(exponent - lowest) << format.fraction_bits) +
		       (uint64_t)scalbnl(fabsl(x), format.fraction_bits - exponent));
}

long double get_element(enum rota_dtype dtype, const void *array, size_t index)
{
	size_t bytes = rota_dtype_sizes[dtype];
	uint64_t bits = 0;

	memcpy(&bits, (const char *)array + index * bytes, bytes);
	if (rota_dtype_is_float(dtype))
		return decode(formats[dtype], bits, 8 * (int)bytes - 1);
	return wrap_to(dtype, bits);
}

void set_element(enum rota_dtype dtype, void *array, size_t index, long double x)
{
	size_t bytes = rota_dtype_sizes[dtype];
	long double held = round_to(dtype, x);
	uint64_t bits = rota_dtype_is_float(dtype)
				? encode(formats[dtype], held, 8 * (int)bytes - 1)
				: bits_of_integer(held);

	memcpy((char *)array + index * bytes, &bits, bytes);
}

bool same_value(long double a, long double b)
{
	return isnan(a) ? isnan(b) : a == b && !signbit(a) == !signbit(b);
}

void expect_value(const char *what, enum rota_dtype dtype, size_t index, long double found,
		  long double expected, long double tolerance)
{
	if (same_value(found, expected) || (tolerance > 0 && fabsl(found - expected) <= tolerance))
		return;
	ck_abort_msg("%s of %s: element %zu is %.21Lg, expected %.21Lg", what,
		     rota_dtype_names[dtype], index, found, expected);
}
