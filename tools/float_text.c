/*
 * Every decimal between the midpoints to a float's two neighbours reads back as that float. This
 * scales the midpoints to integers, exactly, and drops digits while an integer remains between
 * them. printf() has no such conversion, and searching with it takes over ten times as long.
 */
#include "tools/float_text.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

#include "base/compiler.h"

#define FIVES_PER_LIMB 27 /* 5^27 < 2^64 */
#define TWOS_PER_LIMB 63
#define LOG10_OF_2 0.30102999566398120
/* Plain notation is for magnitudes from 0.0001 up to this, which has 17 digits. */
#define PLAIN_LIMIT UINT64_C(10000000000000000)

typedef unsigned __int128 uint128;

static const struct layout {
	int fraction_bits;
	int exponent_bits;
} layouts[] = {
	[ROTA_FLOAT16] = { 10, 5 },
	[ROTA_BFLOAT16] = { 7, 8 },
	[ROTA_FLOAT32] = { 23, 8 },
	[ROTA_FLOAT64] = { 52, 11 },
};

/* An integer, least significant limb first. The largest is 2^56 * 5^326. */
struct big {
	uint64_t limbs[14];
	int count;
	bool inexact; /* something was rounded off */
};

struct factor {
	int twos;
	int fives;
	uint64_t limb; /* 5^fives, or 0 unless that and a shift down are all that it takes */
};

struct decimal {
	uint64_t digits;
	int exponent;
};

static void multiply(struct big *number, uint64_t factor)
{
	uint128 carry = 0;

	for (int i = 0; i < number->count; i++) {
		carry += (uint128)number->limbs[i] * factor;
		number->limbs[i] = (uint64_t)carry;
		carry >>= 64;
	}
	if (carry)
		number->limbs[number->count++] = (uint64_t)carry;
}

static void divide(struct big *number, uint64_t divisor)
{
	uint128 rest = 0;

	for (int i = number->count - 1; i >= 0; i--) {
		rest = rest << 64 | number->limbs[i];
		number->limbs[i] = (uint64_t)(rest / divisor);
		rest -= (uint128)number->limbs[i] * divisor;
	}
	number->count -= number->count > 1 && number->limbs[number->count - 1] == 0;
	number->inexact |= rest != 0;
}

static void shift_down_to_one_limb(struct big *number, int bits)
{
	uint128 kept = 0;

	for (int i = number->count - 1; i >= 0; i--) {
		if (i >= bits / 64)
			kept = kept << 64 | number->limbs[i];
		else
			number->inexact |= number->limbs[i] != 0;
	}
	number->inexact |= (kept & ((UINT64_C(1) << bits % 64) - 1)) != 0;
	number->limbs[0] = (uint64_t)(kept >> bits % 64);
	number->count = 1;
}

static uint64_t power_of_five(int exponent)
{
	uint64_t power = 1;

	for (uint64_t square = 5; exponent; exponent >>= 1, square *= square)
		power *= exponent & 1 ? square : 1;
	return power;
}

/* The floor of @value * 2^@twos * 5^@fives, which must fit in one limb. */
static uint64_t scale(uint64_t value, int twos, int fives, bool *inexact)
{
	struct big number;

	number.limbs[0] = value;
	number.count = 1;
	number.inexact = false;
	for (int left = fives; left > 0; left -= FIVES_PER_LIMB)
		multiply(&number, power_of_five(ROTA_LESSER(left, FIVES_PER_LIMB)));
	for (int left = twos; left > 0; left -= TWOS_PER_LIMB)
		multiply(&number, UINT64_C(1) << ROTA_LESSER(left, TWOS_PER_LIMB));
	for (int left = -fives; left > 0; left -= FIVES_PER_LIMB)
		divide(&number, power_of_five(ROTA_LESSER(left, FIVES_PER_LIMB)));
	if (twos < 0)
		shift_down_to_one_limb(&number, -twos);
	*inexact = number.inexact;
	return number.limbs[0];
}

/* The same, and for the usual magnitudes with one multiplication. */
static ROTA_ALWAYS_INLINE uint64_t scale_by(const struct factor *factor, uint64_t value,
					    bool *inexact)
{
	if (!factor->limb)
		return scale(value, factor->twos, factor->fives, inexact);

	const uint128 product = (uint128)value * factor->limb;

	*inexact = (product << (128 + factor->twos)) != 0;
	return (uint64_t)(product >> -factor->twos);
}

static struct factor factor_of(int twos, int fives)
{
	const bool is_small = twos < 0 && fives >= 0 && fives <= FIVES_PER_LIMB;

	return (struct factor){ twos, fives, is_small ? power_of_five(fives) : 0 };
}

/* Of @mantissa * 2^@power. The float below is half as far away when @lopsided. */
static struct decimal shortest(uint64_t mantissa, int power, bool lopsided)
{
	/* A quarter of a step scales to between 10 and 100, so at least one digit gets dropped. */
	int exponent = (int)floor((power - 2) * LOG10_OF_2) - 1;
	const struct factor factor = factor_of(power - 2 - exponent, -exponent);
	bool midpoints_read_back = mantissa % 2 == 0; /* since ties round to even */
	bool inexact;
	uint64_t unit = 1;
	uint64_t low = scale_by(&factor, 4 * mantissa - 2 + lopsided, &inexact);

	low += inexact || !midpoints_read_back;

	uint64_t high = scale_by(&factor, 4 * mantissa + 2, &inexact);

	high -= !inexact && !midpoints_read_back;

	uint64_t value = scale_by(&factor, 4 * mantissa, &inexact);

	for (; (low + 9) / 10 <= high / 10; unit *= 10, exponent++) {
		low = (low + 9) / 10;
		high /= 10;
	}

	uint64_t digits = value / unit;
	uint64_t rest = value % unit;

	digits += rest > unit / 2 || (rest == unit / 2 && (inexact || digits % 2));
	return (struct decimal){ ROTA_GREATER(low, ROTA_LESSER(digits, high)), exponent };
}

static int count_digits(uint64_t value)
{
	int count = 1;

	for (; value >= 10000; value /= 10000)
		count += 4;
	return count + (value >= 10) + (value >= 100) + (value >= 1000);
}

/* Exactly @count digits, which are the last of @value or have zeros before them. Returns the rest.
 */
static uint64_t fill_digits(char *out, uint64_t value, int count)
{
	for (; count--; value /= 10)
		out[count] = (char)('0' + value % 10);
	return value;
}

char *rota_unsigned_text(char *out, uint64_t value)
{
	const int count = count_digits(value);

	fill_digits(out, value, count);
	return out + count;
}

static char *put(char *out, const char *text)
{
	return mempcpy(out, text, strlen(text));
}

/* @whole digits, a point, and @fraction more. */
static char *put_digits(char *out, uint64_t digits, int whole, int fraction)
{
	fill_digits(out, fill_digits(out + whole + 1, digits, fraction), whole);
	out[whole] = '.';
	return out + whole + (fraction ? 1 + fraction : 0);
}

static char *put_decimal(char *out, struct decimal decimal)
{
	int count = count_digits(decimal.digits);
	int whole = count + decimal.exponent;

	if (whole > 16 || whole < -3) {
		int magnitude = whole > 0 ? whole - 1 : 1 - whole;

		out = put(put_digits(out, decimal.digits, 1, count - 1), whole > 0 ? "e+" : "e-");
		return put_digits(out, (uint64_t)magnitude, magnitude < 100 ? 2 : 3, 0);
	}
	for (; decimal.exponent >= 0; decimal.exponent--) /* a whole number ends in .0 */
		decimal.digits *= 10;
	return put_digits(out, decimal.digits, ROTA_GREATER(whole, 1), -decimal.exponent);
}

char *rota_float_text(char *out, enum rota_dtype dtype, uint64_t bits)
{
	struct layout layout = layouts[dtype];
	uint64_t hidden_bit = UINT64_C(1) << layout.fraction_bits;
	uint64_t fraction = bits & (hidden_bit - 1);
	int all_ones = (1 << layout.exponent_bits) - 1;
	int biased = (int)(bits >> layout.fraction_bits) & all_ones;
	uint64_t mantissa = biased ? hidden_bit | fraction : fraction;
	int power = ROTA_GREATER(biased, 1) - all_ones / 2 - layout.fraction_bits;

	if (biased == all_ones && fraction)
		return put(out, "NaN");
	if (bits >> (layout.fraction_bits + layout.exponent_bits))
		out = put(out, "-");
	if (biased == all_ones)
		return put(out, "Infinity");
	if (mantissa == 0)
		return put(out, "0.0");
	/* Rounding would not shorten a whole number: bfloat16's 1032 is 1032.0, not 1030.0. */
	if (power >= 0 && power < 64 && mantissa <= (PLAIN_LIMIT - 1) >> power)
		return put_decimal(out, (struct decimal){ mantissa << power, 0 });
	return put_decimal(out, shortest(mantissa, power, fraction == 0 && biased > 1));
}
