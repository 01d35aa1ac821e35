#include "tools/serve/json_text.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum {
	UNIT_BYTES = 6, /* as in \u00e9 */
	HIGH_SURROGATES = 0xd800,
	LOW_SURROGATES = 0xdc00,
	SURROGATE_BITS = 10,
	REPLACEMENT = 0xfffd,
};

const char *json_skip_string(const char *at)
{
	for (at++;; at += 2) {
		at += strcspn(at, "\"\\");
		if (*at == '"')
			return at + 1;
		if (!at[0] || !at[1])
			return NULL;
	}
}

/* The UTF-16 code unit that is escaped at @at, or -1. */
static int32_t read_unit(const char *at)
{
	int32_t unit = 0;

	if (at[0] != '\\' || at[1] != 'u')
		return -1;
	for (int i = 2; i < UNIT_BYTES; i++) {
		const char letter = (char)(at[i] | ' ');

		if (at[i] >= '0' && at[i] <= '9')
			unit = unit << 4 | (at[i] - '0');
		else if (letter >= 'a' && letter <= 'f')
			unit = unit << 4 | (letter - 'a' + 10);
		else
			return -1;
	}
	return unit;
}

static bool is_among(int32_t unit, int32_t surrogates)
{
	return unit >= surrogates && unit < surrogates + (1 << SURROGATE_BITS);
}

static char *put_utf8(char *out, int32_t code)
{
	static const uint8_t leads[] = { 0, 0xc0, 0xe0, 0xf0 };
	int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

	*out++ = (char)(leads[more] | code >> 6 * more);
	while (more--)
		*out++ = (char)(0x80 | (code >> 6 * more & 0x3f));
	return out;
}

static char *unescape_character(const char **at, char *out)
{
	const int32_t unit = read_unit(*at);

	if (unit < 0)
		return NULL;
	*at += UNIT_BYTES;
	if (unit >= LOW_SURROGATES + 0x80 && unit <= LOW_SURROGATES + 0xff) {
		*out = (char)(unit - LOW_SURROGATES);
		return out + 1;
	}
	if (!is_among(unit, HIGH_SURROGATES))
		return put_utf8(out, is_among(unit, LOW_SURROGATES) ? REPLACEMENT : unit);

	const int32_t low = read_unit(*at);

	if (!is_among(low, LOW_SURROGATES))
		return put_utf8(out, REPLACEMENT);
	*at += UNIT_BYTES;
	return put_utf8(out, 0x10000 + ((unit - HIGH_SURROGATES) << SURROGATE_BITS) +
				     (low - LOW_SURROGATES));
}

static char *unescape(const char **at, char *out)
{
	static const char letters[] = "\"\\/bfnrt";
	static const char meanings[] = "\"\\/\b\f\n\r\t";
	const char *letter = memchr(letters, (*at)[1], sizeof(letters) - 1);

	if (!letter)
		return unescape_character(at, out);
	*at += 2;
	*out = meanings[letter - letters];
	return out + 1;
}

char *json_read_string(const char **at, char *out)
{
	for (++*at; out;) {
		const size_t plain_bytes = strcspn(*at, "\"\\");

		out = (char *)memmove(out, *at, plain_bytes) + plain_bytes;
		*at += plain_bytes;
		if (**at == '"') {
			++*at;
			break;
		}
		out = **at ? unescape(at, out) : NULL;
	}
	return out;
}
