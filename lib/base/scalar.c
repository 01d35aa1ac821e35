#include "base/scalar.h"

#include <endian.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/error.h"
#include "base/float16.h"
#include "base/nearest.h"
#include "base/spec.h"

#define DIGITS "0123456789"

/* Beyond the length of any text, so that clamping an exponent to it changes no result. */
#define FAR_EXPONENT (INT64_C(1) << 40)

enum outcome {
	PARSED,
	MALFORMED,
	FRACTIONAL,
	OUT_OF_RANGE,
};

/* An unsigned decimal, such as 12.5e3, taken apart. */
struct decimal {
	const char *digits; /* and the point */
	const char *digits_end;
	int64_t whole_digits; /* before the point, once the exponent has moved it */
};

static const char *skip_sign(const char *text)
{
	return text + (*text == '-' || *text == '+');
}

static bool scan_decimal(const char *text, struct decimal *out)
{
	size_t whole = strspn(text, DIGITS);
	const char *at = text + whole;
	size_t fraction = *at == '.' ? strspn(++at, DIGITS) : 0;

	at += fraction;
	*out = (struct decimal){ text, at, (int64_t)whole };
	if (*at == 'e' || *at == 'E') {
		size_t length = strspn(skip_sign(++at), DIGITS);
		int64_t exponent = strtoll(at, NULL, 10);

		if (!length)
			return false;
		out->whole_digits +=
			ROTA_GREATER(ROTA_LESSER(exponent, FAR_EXPONENT), -FAR_EXPONENT);
		at = skip_sign(at) + length;
	}
	return whole + fraction && !*at;
}

static bool append_digit(uint64_t *number, unsigned base, int digit)
{
	return !__builtin_mul_overflow(*number, base, number) &&
	       !__builtin_add_overflow(*number, digit, number);
}

static enum outcome parse_hexadecimal(const char *text, uint64_t *out)
{
	if (!*text || text[strspn(text, DIGITS "abcdefABCDEF")])
		return MALFORMED;
	for (; *text; text++)
		if (!append_digit(out, 16, *text <= '9' ? *text - '0' : (*text | ' ') - 'a' + 10))
			return OUT_OF_RANGE;
	return PARSED;
}

/* Takes 2.0 and 1e3 too, and never goes through a float, which would round. */
static enum outcome parse_magnitude(const char *text, uint64_t *out)
{
	struct decimal decimal;

	*out = 0;
	if (!strncmp(text, "0x", 2))
		return parse_hexadecimal(text + 2, out);
	if (!scan_decimal(text, &decimal))
		return MALFORMED;
	for (const char *at = decimal.digits; at < decimal.digits_end; at++) {
		if (*at == '.')
			continue;
		if (decimal.whole_digits-- <= 0) {
			if (*at != '0')
				return FRACTIONAL;
		} else if (!append_digit(out, 10, *at - '0')) {
			return OUT_OF_RANGE;
		}
	}
	for (; *out && decimal.whole_digits > 0; decimal.whole_digits--)
		if (!append_digit(out, 10, 0))
			return OUT_OF_RANGE;
	return PARSED;
}

static enum outcome parse_integer(const char *text, enum rota_dtype dtype, void *out)
{
	size_t size_bytes = rota_dtype_sizes[dtype];
	bool is_signed = dtype <= ROTA_INT64;
	uint64_t most = UINT64_MAX >> (64 - 8 * size_bytes + is_signed);
	uint64_t value;
	enum outcome outcome = parse_magnitude(skip_sign(text), &value);

	if (outcome)
		return outcome;
	if (*text == '-')
		most = is_signed ? most + 1 : 0;
	if (value > most)
		return OUT_OF_RANGE;
	value = htole64(*text == '-' ? -value : value);
	memcpy(out, &value, size_bytes);
	return PARSED;
}

/* JSON's NaN and Infinity, YAML's .nan and .inf, and NumPy's nan and inf. */
static bool parse_non_finite(const char *text, double *out)
{
	const char *word = skip_sign(text);

	word += *word == '.';
	if (!strcasecmp(word, "nan"))
		*out = NAN;
	else if (!strcasecmp(word, "inf") || !strcmp(word, "Infinity") || !strcmp(word, "infinity"))
		*out = *text == '-' ? -INFINITY : INFINITY;
	else
		return false;
	return true;
}

/* Returns the value as stored. */
static double store_float(double value, enum rota_dtype dtype, void *out)
{
	float single = (float)value;
	uint16_t half;

	switch (dtype) {
	case ROTA_FLOAT16:
		half = rota_float16_from_double(value);
		memcpy(out, &half, sizeof(half));
		return rota_float16_to_float(half);
	case ROTA_BFLOAT16:
		half = rota_bfloat16_from_double(value);
		memcpy(out, &half, sizeof(half));
		return rota_bfloat16_to_float(half);
	case ROTA_FLOAT32:
		memcpy(out, &single, sizeof(single));
		return single;
	default:
		memcpy(out, &value, sizeof(value));
		return value;
	}
}

static enum outcome parse_float(const char *text, enum rota_dtype dtype, void *out)
{
	struct decimal decimal;
	locale_t locale;
	double value;

	if (!scan_decimal(skip_sign(text), &decimal)) {
		if (!parse_non_finite(text, &value))
			return MALFORMED;
		store_float(value, dtype, out);
		return PARSED;
	}
	/* The C locale is built in, so this neither allocates nor fails. */
	locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
	value = dtype == ROTA_FLOAT32 ? strtof_l(text, NULL, locale) : strtod_l(text, NULL, locale);
	freelocale(locale);
	return isinf(store_float(value, dtype, out)) ? OUT_OF_RANGE : PARSED;
}

static enum outcome parse_bool(const char *text, uint8_t *out)
{
	*out = !strcasecmp(text, "true") || !strcmp(text, "1");
	return *out || !strcasecmp(text, "false") || !strcmp(text, "0") ? PARSED : MALFORMED;
}

int rota_scalar_parse(const char *text, enum rota_dtype dtype, void *out, struct rota_error *err)
{
	const char *type = rota_dtype_names[dtype];
	enum outcome outcome;

	if (dtype == ROTA_BOOL)
		outcome = parse_bool(text, out);
	else if (rota_dtype_is_float(dtype))
		outcome = parse_float(text, dtype, out);
	else
		outcome = parse_integer(text, dtype, out);

	switch (outcome) {
	case PARSED:
		return ROTA_OK;
	case FRACTIONAL:
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "%.100s is not a whole number, as %s needs", text, type);
	case OUT_OF_RANGE:
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "%.100s is out of range for %s", text,
				 type);
	default:
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "expected %s, found '%.100s'",
				 dtype == ROTA_BOOL	      ? "true or false"
				 : rota_dtype_is_float(dtype) ? "a number"
							      : "an integer",
				 text);
	}
}

int rota_dtype_parse(const char *text, enum rota_dtype *out, struct rota_error *err)
{
	*out = (enum rota_dtype)rota_name_index(text, rota_dtype_names, ROTA_DTYPE_END);
	if (rota_dtype_valid(*out))
		return ROTA_OK;
	return rota_fail(err, ROTA_INVALID_ARGUMENT, "unknown dtype '%.100s'%s", text,
			 rota_nearest_among(text, rota_dtype_names, ROTA_DTYPE_END).text);
}

void rota_tensor_tidy_bools(const struct rota_tensor *tensor)
{
	uint8_t *bytes = tensor->data;

	if (tensor->spec.dtype == ROTA_BOOL)
		for (size_t i = 0; i < tensor->size_bytes; i++)
			bytes[i] = bytes[i] != 0;
}
