#include "tools/serve/lists.h"

#include <endian.h>
#include <float.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/scalar.h"
#include "base/spec.h"
#include "tools/serve/json_text.h"
#include "tools/tensor_json.h"

#define AFTER_NUMBER ",[] \t\r\n"

enum {
	EXACT_DIGITS = 19,	  /* that fit in 64 bits */
	MOST_EXACT_POWER = 22,	  /* of ten, in a double */
	MOST_NUMBER_BYTES = 1100, /* any double, written out in full */
};

struct reader {
	const char *at;
	int (*read_element)(struct reader *reader);
	enum rota_dtype dtype;
	char *data;
	http_bytes *strings;
	struct rota_error *err;
};

struct decimal {
	uint64_t digits;
	int exponent;
	bool negative;
};

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static const char *scan_digits(const char *at, uint64_t *value)
{
	uint64_t sum = *value;

	for (; is_digit(*at); at++)
		sum = sum * 10 + (uint64_t)(*at - '0');
	*value = sum;
	return at;
}

/* The end of a number of the usual kind, or NULL for any other. */
static const char *scan_decimal(const char *at, struct decimal *out)
{
	*out = (struct decimal){ .negative = *at == '-' };

	const char *first = at + out->negative;
	uint64_t power = 0;

	at = scan_digits(first, &out->digits);
	if (at == first || at - first > EXACT_DIGITS)
		return NULL;
	if (*at == '.') {
		const char *point = at++;

		for (; !out->digits && *at == '0'; at++)
			first = at;
		at = scan_digits(at, &out->digits);
		if (at - first > EXACT_DIGITS + 1 || at - point > MOST_NUMBER_BYTES)
			return NULL;
		out->exponent = (int)(point + 1 - at);
	}
	if (*at != 'e' && *at != 'E')
		return at;

	const char *sign = at + 1;

	first = sign + (*sign == '-' || *sign == '+');
	at = scan_digits(first, &power);
	if (at == first || at - first > 3)
		return NULL;
	out->exponent += *sign == '-' ? -(int)power : (int)power;
	return at;
}

/* Rounded twice at most, and once if the digits fit in a double. */
static double value_of(const struct decimal *decimal)
{
	static const double powers[MOST_EXACT_POWER + 1] = {
		1e0,  1e1,  1e2,  1e3,	1e4,  1e5,  1e6,  1e7,	1e8,  1e9,  1e10, 1e11,
		1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
	};
	const double digits =
		decimal->negative ? -(double)decimal->digits : (double)decimal->digits;

	return decimal->exponent < 0 ? digits / powers[-decimal->exponent]
				     : digits * powers[decimal->exponent];
}

/* The double's error changes the float only if it is all but halfway between two. */
static bool store_float32(double value, void *out)
{
	const uint64_t halfway = UINT64_C(1) << (DBL_MANT_DIG - FLT_MANT_DIG - 1);
	const uint64_t margin = 4;
	const float single = (float)value;
	uint64_t bits;

	memcpy(&bits, &value, sizeof(bits));
	memcpy(out, &single, sizeof(single));
	return (bits - halfway + margin) % (2 * halfway) > 2 * margin && single <= FLT_MAX &&
	       single >= -FLT_MAX;
}

static bool store_integer(const struct decimal *decimal, enum rota_dtype dtype, void *out)
{
	const size_t size_bytes = rota_dtype_sizes[dtype];
	const bool is_signed = dtype <= ROTA_INT64;
	const uint64_t value = htole64(decimal->negative ? -decimal->digits : decimal->digits);

	memcpy(out, &value, size_bytes);
	return !decimal->exponent && (is_signed || !decimal->negative) &&
	       decimal->digits <= UINT64_MAX >> (64 - 8 * size_bytes + is_signed);
}

/* False if it is not sure to give what rota_scalar_parse() would. */
static bool store_quickly(const struct decimal *decimal, enum rota_dtype dtype, void *out)
{
	if (abs(decimal->exponent) > MOST_EXACT_POWER)
		return false;
	if (dtype == ROTA_FLOAT32)
		return store_float32(value_of(decimal), out);
	if (dtype == ROTA_FLOAT64) {
		memcpy(out, &(double){ value_of(decimal) }, sizeof(double));
		return decimal->digits <= UINT64_C(1) << DBL_MANT_DIG;
	}
	return dtype >= ROTA_INT8 && dtype <= ROTA_UINT64 && store_integer(decimal, dtype, out);
}

static int fail_expected(const struct reader *reader, const char *expected)
{
	return rota_fail(reader->err, ROTA_INVALID_ARGUMENT, "expected %s, found '%.20s'", expected,
			 reader->at);
}

static int read_any_number(struct reader *reader, void *out)
{
	const size_t length = strcspn(reader->at, AFTER_NUMBER);
	char text[MOST_NUMBER_BYTES];

	if (!length || length >= sizeof(text))
		return fail_expected(reader, "a number");
	*(char *)mempcpy(text, reader->at, length) = '\0';
	reader->at += length;
	return rota_scalar_parse(text, reader->dtype, out, reader->err);
}

static int read_number(struct reader *reader)
{
	struct decimal decimal;
	const char *end = scan_decimal(reader->at, &decimal);
	void *out = reader->data;

	reader->data += rota_dtype_sizes[reader->dtype];
	if (!end || (*end != ',' && *end != ']' && *end > ' ') ||
	    !store_quickly(&decimal, reader->dtype, out))
		return read_any_number(reader, out);
	reader->at = end;
	return ROTA_OK;
}

int append_string_element(http_bytes *out, const char *text, size_t size_bytes,
			  struct rota_error *err)
{
	const uint32_t length = htole32((uint32_t)size_bytes);

	if (!rota_array_reserve(out, sizeof(length) + size_bytes))
		return rota_fail_memory(err);
	memcpy(mempcpy(out->items + out->count, &length, sizeof(length)), text, size_bytes);
	out->count += sizeof(length) + size_bytes;
	return ROTA_OK;
}

static int read_string(struct reader *reader)
{
	const char *end = *reader->at == '"' ? json_skip_string(reader->at) : NULL;
	http_bytes *strings = reader->strings;
	uint32_t length;

	if (!end || end - reader->at > INT_MAX)
		return fail_expected(reader, "a string");
	if (!rota_array_reserve(strings, sizeof(length) + (size_t)(end - reader->at)))
		return rota_fail_memory(reader->err);

	char *const text = strings->items + strings->count + sizeof(length);
	const char *out = json_read_string(&reader->at, text);

	if (!out)
		return fail_expected(reader, "one of JSON's escapes");
	length = htole32((uint32_t)(out - text));
	memcpy(text - sizeof(length), &length, sizeof(length));
	strings->count = (size_t)(out - strings->items);
	return ROTA_OK;
}

/* Passes @mark, which is due after @found items of a list that must have @count. */
static int pass(struct reader *reader, char mark, int64_t found, int64_t count)
{
	reader->at = json_skip_space(reader->at);
	if (*reader->at == mark) {
		reader->at = json_skip_space(reader->at + 1);
		return ROTA_OK;
	}
	if (mark == '[')
		return fail_expected(reader, "a list");
	if (*reader->at != ',' && *reader->at != ']' && count)
		return fail_expected(reader, "a comma or a bracket");
	return rota_fail(reader->err, ROTA_INVALID_ARGUMENT,
			 "the shape calls for a list of %" PRId64 ", but it has %s%" PRId64, count,
			 mark == ']' ? "more than " : "", found);
}

static int read_axes(struct reader *reader, const int64_t *dims, uint32_t rank)
{
	int rc = pass(reader, '[', 0, dims[0]);

	for (int64_t i = 0; !rc && i < dims[0]; i++) {
		if (i && reader->at[0] == ',' && reader->at[1] > ' ')
			reader->at++;
		else if (i || *reader->at == ']')
			rc = pass(reader, ',', i, dims[0]);
		if (!rc)
			rc = rank > 1 ? read_axes(reader, dims + 1, rank - 1)
				      : reader->read_element(reader);
	}
	return rc ? rc : pass(reader, ']', dims[0], dims[0]);
}

static int read_list(struct reader *reader, const struct rota_spec *spec)
{
	const int64_t count = (int64_t)rota_spec_count(spec);

	return spec->rank > 1 && *json_skip_space(reader->at + 1) == '['
		       ? read_axes(reader, spec->dims, spec->rank)
		       : read_axes(reader, &count, 1);
}

int list_read_numbers(const char *list, const struct rota_spec *spec, void *data,
		      struct rota_error *err)
{
	return read_list(&(struct reader){ list, read_number, spec->dtype, data, NULL, err }, spec);
}

int list_read_strings(const char *list, const struct rota_spec *spec, http_bytes *out,
		      struct rota_error *err)
{
	return read_list(&(struct reader){ list, read_string, ROTA_BYTES, NULL, out, err }, spec);
}

static int64_t count_items(const char *list)
{
	int64_t count = *json_skip_space(list + 1) != ']';
	const char *at = list + 1;

	for (size_t depth = 1; depth && at && *at;
	     at = *at == '"' ? json_skip_string(at) : at + 1) {
		depth += (*at == '[') - (*at == ']');
		count += depth == 1 && *at == ',';
	}
	return count;
}

int list_measure(const char *list, struct rota_spec *spec, struct rota_error *err)
{
	for (spec->rank = 0; *list == '['; list = json_skip_space(list + 1)) {
		if (spec->rank == ROTA_MAX_RANK)
			return rota_fail(err, ROTA_INVALID_ARGUMENT,
					 "lists are nested more than %d deep", ROTA_MAX_RANK);
		spec->dims[spec->rank++] = count_items(list);
	}
	return ROTA_OK;
}

void list_print_flat(FILE *stream, const struct rota_tensor *tensor)
{
	struct rota_tensor flat = *tensor;

	flat.spec.dims[0] = (int64_t)rota_spec_count(&tensor->spec);
	flat.spec.rank = 1;
	rota_json_print_tensor(stream, &flat);
}
