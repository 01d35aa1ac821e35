#include "tools/serve/json.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/error.h"
#include "base/scalar.h"
#include "tools/serve/json_text.h"
#include "tools/tensor_json.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum {
	USUAL_VALUES = 24
};

struct parser {
	char *text;
	const char *at; /* what is before this may have been overwritten */
	ROTA_ARRAY(struct json_value) values;
	struct rota_error *err;
};

static int read_value(struct parser *parser, const char *key, unsigned depth);

static int fail_expected(const struct parser *parser, const char *expected)
{
	if (!*parser->at)
		return rota_fail(parser->err, ROTA_INVALID_ARGUMENT,
				 "the request's JSON is malformed: it is cut short, or has a zero "
				 "byte");
	return rota_fail(parser->err, ROTA_INVALID_ARGUMENT,
			 "the request's JSON is malformed: expected %s at byte %td, found '%.20s'",
			 expected, parser->at - parser->text, parser->at);
}

static char *writable(const struct parser *parser)
{
	return parser->text + (parser->at - parser->text);
}

/* Passes @mark if it is next, and any space around it. */
static bool take(struct parser *parser, char mark)
{
	parser->at = json_skip_space(parser->at);
	if (*parser->at != mark)
		return false;
	parser->at = json_skip_space(parser->at + 1);
	return true;
}

static int read_string(struct parser *parser, struct json_value *value)
{
	char *text = writable(parser);
	char *end = json_read_string(&parser->at, text);

	if (!end)
		return fail_expected(parser, "one of JSON's escapes");
	*end = '\0';
	value->kind = JSON_STRING;
	value->text = text;
	value->size_bytes = (size_t)(end - text);
	return ROTA_OK;
}

static int skip_list(struct parser *parser, struct json_value *value)
{
	const char *at = parser->at;
	size_t depth = 0;

	do {
		depth += (*at == '[') - (*at == ']');
		at = *at == '"' ? json_skip_string(at) : at + 1;
	} while (depth && at && *(at += strcspn(at, "[]\"")));
	value->kind = JSON_LIST;
	value->text = parser->at;
	parser->at = depth ? "" : at;
	return depth ? fail_expected(parser, "a bracket") : ROTA_OK;
}

static bool is_word(const char *at, size_t length, const char *word)
{
	return length == strlen(word) && memcmp(at, word, length) == 0;
}

/* Loosely, since a number that is used gets read again, once its type is known. */
static bool is_number(const char *at, size_t length)
{
	const size_t sign = *at == '-';

	return (isdigit((unsigned char)at[sign]) && strspn(at, "0123456789+-.eE") == length) ||
	       is_word(at, length, "NaN") || is_word(at + sign, length - sign, "Infinity");
}

/* It moves back over the mark that it follows, to make room for a zero. */
static int read_word(struct parser *parser, struct json_value *value)
{
	const char *word = parser->at;
	const size_t length = strcspn(word, ",]} \t\r\n");
	char *text = writable(parser) - 1;

	if (is_number(word, length))
		value->kind = JSON_NUMBER;
	else if (is_word(word, length, "true") || is_word(word, length, "false"))
		value->kind = JSON_BOOL;
	else if (is_word(word, length, "null"))
		value->kind = JSON_NULL;
	else
		return fail_expected(parser, "a value");
	value->text = memmove(text, word, length);
	text[length] = '\0';
	parser->at += length;
	return ROTA_OK;
}

static int read_member(struct parser *parser, unsigned depth)
{
	struct json_value key = { 0 };

	if (*parser->at != '"')
		return fail_expected(parser, "a name in double quotes");

	int rc = read_string(parser, &key);

	if (rc)
		return rc;
	return take(parser, ':') ? read_value(parser, key.text, depth)
				 : fail_expected(parser, "a colon");
}

/* Of the newest value, whose bracket is next. */
static int read_items(struct parser *parser, enum json_kind kind, unsigned depth)
{
	const size_t index = parser->values.count - 1;
	const char closing = kind == JSON_OBJECT ? '}' : ']';
	int rc;

	if (depth > JSON_MAX_DEPTH)
		return rota_fail(parser->err, ROTA_INVALID_ARGUMENT,
				 "the request's JSON is nested more than %d deep", JSON_MAX_DEPTH);
	parser->values.items[index].kind = kind;
	parser->at = json_skip_space(parser->at + 1);
	if (take(parser, closing))
		return ROTA_OK;
	do
		rc = kind == JSON_OBJECT ? read_member(parser, depth)
					 : read_value(parser, NULL, depth);
	while (!rc && take(parser, ','));
	parser->values.items[index].inner_count = (unsigned)(parser->values.count - index - 1);
	return rc || take(parser, closing) ? rc : fail_expected(parser, "a comma or a bracket");
}

static int read_value(struct parser *parser, const char *key, unsigned depth)
{
	if (parser->values.count == JSON_MAX_VALUES)
		return rota_fail(parser->err, ROTA_INVALID_ARGUMENT,
				 "the request's JSON has over %d values apart from its tensors",
				 JSON_MAX_VALUES);
	if (!rota_array_push(&parser->values, (struct json_value){ .key = key }))
		return rota_fail_memory(parser->err);

	struct json_value *value = &parser->values.items[parser->values.count - 1];

	switch (*parser->at) {
	case '"':
		return read_string(parser, value);
	case '{':
		return read_items(parser, JSON_OBJECT, depth + 1);
	case '[':
		return *json_skip_space(parser->at + 1) == '{'
			       ? read_items(parser, JSON_OBJECTS, depth + 1)
			       : skip_list(parser, value);
	default:
		return read_word(parser, value);
	}
}

static int read_root(struct parser *parser, size_t size_bytes)
{
	/* Windows begins files with one. */
	if (strncmp(parser->at, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
		parser->at += strlen(BYTE_ORDER_MARK);
	parser->at = json_skip_space(parser->at);
	if (*parser->at != '{')
		return fail_expected(parser, "a JSON object, in UTF-8,");
	if (!rota_array_reserve(&parser->values, USUAL_VALUES))
		return rota_fail_memory(parser->err);

	int rc = read_value(parser, NULL, 0);

	return rc || parser->at == parser->text + size_bytes ? rc
							     : fail_expected(parser, "its end");
}

int json_read(char *text, size_t size_bytes, struct json_value **root, struct rota_error *err)
{
	struct parser parser = { text, text, .err = err };
	int rc = read_root(&parser, size_bytes);

	if (rc)
		free(parser.values.items);
	*root = rc ? NULL : parser.values.items;
	return rc;
}

const struct json_value *json_member(const struct json_value *object, const char *key)
{
	const struct json_value *found = NULL;

	if (!object || object->kind != JSON_OBJECT)
		return NULL;
	json_for_each(member, object)
		if (*member->key == *key && strcmp(member->key, key) == 0)
			found = member;
	return found && found->kind != JSON_NULL ? found : NULL;
}

bool json_is_set(const struct json_value *object, const char *key)
{
	const struct json_value *value = json_member(object, key);

	if (!value || value->kind > JSON_STRING)
		return value;
	if (value->kind == JSON_STRING)
		return value->size_bytes;
	return *value->text != 'f' && strcmp(value->text, "0") != 0;
}

const char *json_list(const struct json_value *object, const char *key)
{
	const struct json_value *value = json_member(object, key);

	return value && value->kind == JSON_LIST ? value->text : NULL;
}

static int fail_type(const char *key, const char *expected, struct rota_error *err)
{
	return rota_fail(err, ROTA_INVALID_ARGUMENT, "'%s' must be %s", key, expected);
}

int json_get_text(const struct json_value *object, const char *key, const char **out,
		  struct rota_error *err)
{
	const struct json_value *value = json_member(object, key);

	if (!value)
		return ROTA_OK;
	if (value->kind != JSON_STRING || strlen(value->text) != value->size_bytes)
		return fail_type(key, "a string, with no zero in it", err);
	*out = value->text;
	return ROTA_OK;
}

int json_get_count(const struct json_value *object, const char *key, uint64_t *out,
		   struct rota_error *err)
{
	const struct json_value *value = json_member(object, key);

	if (value &&
	    (value->kind != JSON_NUMBER || rota_scalar_parse(value->text, ROTA_UINT64, out, NULL)))
		return fail_type(key, "a whole number, 0 or more", err);
	return ROTA_OK;
}

int json_get_bool(const struct json_value *object, const char *key, bool *out,
		  struct rota_error *err)
{
	const struct json_value *value = json_member(object, key);

	if (!value)
		return ROTA_OK;
	if (value->kind != JSON_BOOL)
		return fail_type(key, "true or false", err);
	*out = *value->text == 't';
	return ROTA_OK;
}

int json_get_object(const struct json_value *object, const char *key, const struct json_value **out,
		    struct rota_error *err)
{
	const struct json_value *value = json_member(object, key);

	if (!value)
		return ROTA_OK;
	if (value->kind != JSON_OBJECT)
		return fail_type(key, "an object", err);
	*out = value;
	return ROTA_OK;
}

int json_get_objects(const struct json_value *object, const char *key,
		     const struct json_value **out, struct rota_error *err)
{
	static const struct json_value none = { .kind = JSON_OBJECTS };
	const struct json_value *value = json_member(object, key);

	*out = &none;
	if (!value || (value->kind == JSON_LIST && *json_skip_space(value->text + 1) == ']'))
		return ROTA_OK;

	bool fits = value->kind == JSON_OBJECTS;

	json_for_each(item, value)
		fits &= item->kind == JSON_OBJECT;
	if (!fits)
		return fail_type(key, "a list of objects", err);
	*out = value;
	return ROTA_OK;
}

const char *json_kind_name(enum json_kind kind)
{
	static const char *const names[] = {
		[JSON_NULL] = "null",
		[JSON_BOOL] = "true or false",
		[JSON_NUMBER] = "a number",
		[JSON_STRING] = "a string",
		[JSON_LIST] = "a list",
		[JSON_OBJECT] = "an object",
		[JSON_OBJECTS] = "a list of objects",
	};

	return names[kind];
}

void json_print_text(FILE *stream, const char *before, const char *text)
{
	fputs(before, stream);
	rota_json_print_string(stream, text, strlen(text));
}
