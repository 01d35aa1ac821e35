#include "tools/tensor_json.h"

#include <endian.h>
#include <string.h>

#include "base/spec.h"
#include "tools/float_text.h"

/* The length of the well-formed UTF-8 character at @text; 0 if there is none. */
static size_t character_length(const unsigned char *text, size_t available)
{
	static const uint32_t least[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };

	if (text[0] < 0x80)
		return 1;

	size_t length = text[0] >= 0xf0 ? 4 : text[0] >= 0xe0 ? 3 : 2;
	uint32_t code = text[0] & (0xffU >> length);

	if (text[0] < 0xc0 || length > available)
		return 0;
	for (size_t i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (text[i] & 0x3f);
	}
	if (code < least[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return 0;
	return length;
}

static void print_ascii(FILE *stream, char c)
{
	static const char special[] = "\"\\\n\r\t";
	static const char letters[] = "\"\\nrt";
	const char *found = c ? strchr(special, c) : NULL;

	if (found)
		fprintf(stream, "\\%c", letters[found - special]);
	else if (c < ' ' || c == 0x7f)
		fprintf(stream, "\\u%04x", c);
	else
		putc_unlocked(c, stream);
}

void rota_json_print_string(FILE *stream, const char *text, size_t length)
{
	const unsigned char *bytes = (const unsigned char *)text;

	putc_unlocked('"', stream);
	for (size_t at = 0; at < length;) {
		size_t size = character_length(bytes + at, length - at);

		if (size == 0)
			fprintf(stream, "\\udc%02x", bytes[at]);
		else if (size == 1)
			print_ascii(stream, text[at]);
		else if (bytes[at] == 0xc2 && bytes[at + 1] < 0xa0) /* a terminal may obey these */
			fprintf(stream, "\\u%04x", bytes[at + 1]);
		else
			fwrite_unlocked(text + at, 1, size, stream);
		at += size ? size : 1;
	}
	putc_unlocked('"', stream);
}

/* The bits of the element at @data, which need not be aligned. */
static uint64_t load_bits(const char *data, size_t size)
{
	union {
		uint16_t u16;
		uint32_t u32;
		uint64_t u64;
	} element;

	/* Copies of a constant size are plain loads. */
	if (size == 1)
		return (uint8_t)*data;
	if (size == 2)
		return memcpy(&element, data, 2), element.u16;
	if (size == 4)
		return memcpy(&element, data, 4), element.u32;
	return memcpy(&element, data, 8), element.u64;
}

static char *number_text(char *out, enum rota_dtype dtype, uint64_t bits)
{
	uint64_t sign_bit = UINT64_C(1) << (8 * rota_dtype_sizes[dtype] - 1);

	if (dtype == ROTA_BOOL)
		return stpcpy(out, bits ? "true" : "false");
	if (rota_dtype_is_float(dtype))
		return rota_float_text(out, dtype, bits);
	if (dtype <= ROTA_INT64 && (bits & sign_bit))
		return rota_unsigned_text(stpcpy(out, "-"), 2 * sign_bit - bits);
	return rota_unsigned_text(out, bits);
}

/* These three return the end of the data that they printed. */
static const char *print_strings(FILE *stream, int64_t count, const char *data)
{
	for (int64_t i = 0; i < count; i++) {
		uint32_t length = le32toh((uint32_t)load_bits(data, sizeof(length)));

		if (i > 0)
			fputs_unlocked(", ", stream);
		rota_json_print_string(stream, data + sizeof(length), length);
		data += sizeof(length) + length;
	}
	return data;
}

/* Many at a time, since a call of stdio costs as much as a number. */
static const char *print_numbers(FILE *stream, enum rota_dtype dtype, int64_t count,
				 const char *data)
{
	char text[4096], *end = text;

	for (int64_t left = count; left--; data += rota_dtype_sizes[dtype]) {
		end = number_text(end, dtype, load_bits(data, rota_dtype_sizes[dtype]));
		if (left)
			end = mempcpy(end, ", ", 2);
		if (!left || text + sizeof(text) - end < 2 * ROTA_NUMBER_TEXT_BYTES) {
			fwrite_unlocked(text, 1, (size_t)(end - text), stream);
			end = text;
		}
	}
	return data;
}

static const char *print_axis(FILE *stream, const struct rota_spec *spec, uint32_t axis,
			      const char *data)
{
	const int64_t count = spec->rank ? spec->dims[axis] : 1;

	if (spec->rank)
		putc_unlocked('[', stream);
	if (axis + 1 >= spec->rank)
		data = spec->dtype == ROTA_BYTES ? print_strings(stream, count, data)
						 : print_numbers(stream, spec->dtype, count, data);
	for (int64_t i = 0; axis + 1 < spec->rank && i < count; i++) {
		if (i > 0)
			fputs_unlocked(", ", stream);
		data = print_axis(stream, spec, axis + 1, data);
	}
	if (spec->rank)
		putc_unlocked(']', stream);
	return data;
}

void rota_json_print_tensor(FILE *stream, const struct rota_tensor *tensor)
{
	print_axis(stream, &tensor->spec, 0, tensor->data);
}
