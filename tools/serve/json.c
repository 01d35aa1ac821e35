#include "tools/serve/json.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/error.h"
#include "base/scalar.h"
#include "tools/float_text.h"
#include "tools/tensor_json.h"

#define SPACE " \t\r\n"

enum {
	EXACT_DIGITS = 18 /* json-c would clamp a longer integer, but keeps a decimal's text */
};

struct outliner {
	const char *text;
	const char *at;
	const char *copied;	 /* the text before this is in the outline */
	const char *next_object; /* no list that opens before this is free of objects */
	unsigned marks;
	ROTA_ARRAY(char) outline;
	bool out_of_memory;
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

/* At the list's closing bracket, or at its first object. NULL if it has neither. */
static const char *scan_list(const char *at)
{
	for (size_t depth = 0; at;) {
		at += strcspn(at, "[]{\"");
		if (!*at)
			return NULL;
		depth += (*at == '[') - (*at == ']');
		if (*at == '{' || !depth)
			break;
		at = *at == '"' ? json_skip_string(at) : at + 1;
	}
	return at;
}

/* Brings the outline up to @end, and adds @extra. */
static void copy_until(struct outliner *outliner, const char *end, const char *extra)
{
	const size_t size_bytes = (size_t)(end - outliner->copied);

	if (!rota_array_reserve(&outliner->outline, size_bytes + strlen(extra) + 1) ||
	    !outliner->outline.items) {
		outliner->out_of_memory = true;
		return;
	}

	char *out = outliner->outline.items + outliner->outline.count;

	out = stpcpy(mempcpy(out, outliner->copied, size_bytes), extra);
	outliner->outline.count = (size_t)(out - outliner->outline.items);
	outliner->copied = end;
}

static void pass_list(struct outliner *outliner, const char *list)
{
	const char *end = scan_list(list);
	char offset[ROTA_NUMBER_TEXT_BYTES];

	if (end && *end == '{') {
		outliner->next_object = end;
		return;
	}
	outliner->at = end;
	if (!end)
		return;
	*rota_unsigned_text(offset, (uint64_t)(list - outliner->text)) = '\0';
	copy_until(outliner, list + 1, offset);
	outliner->copied = end;
	outliner->marks++;
}

static void pass_value(struct outliner *outliner)
{
	const char *value = outliner->at + strspn(outliner->at, SPACE);
	const char *digits = value + (*value == '-');
	const char *end = digits + strspn(digits, "0123456789");

	if (*value == '[' && value > outliner->next_object)
		pass_list(outliner, value);
	else if (end - digits > EXACT_DIGITS && !strchr(".eE", *end))
		copy_until(outliner, end, ".0");
}

static int fail_syntax(const char *problem, struct rota_error *err)
{
	return rota_fail(err, ROTA_INVALID_ARGUMENT, "the request's JSON is malformed: %s",
			 problem);
}

static int make_outline(struct outliner *outliner, size_t size_bytes, struct rota_error *err)
{
	while (outliner->at && *outliner->at && outliner->marks <= JSON_MAX_OUTLINE_MARKS) {
		const char c = *outliner->at++;

		outliner->marks += c == ',' || c == '[' || c == '{';
		if (c == '"')
			outliner->at = json_skip_string(outliner->at - 1);
		else if (c == ':')
			pass_value(outliner);
		else if (c == '\'') /* json-c would take it, and see other strings than we do */
			return fail_syntax("a string needs double quotes", err);
	}
	if (outliner->marks > JSON_MAX_OUTLINE_MARKS)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "the request's JSON has over %d values apart from its tensors",
				 JSON_MAX_OUTLINE_MARKS);
	if (outliner->at != outliner->text + size_bytes)
		return fail_syntax("it is cut short, or has a zero byte", err);
	copy_until(outliner, outliner->at, "");
	return outliner->out_of_memory || outliner->outline.count >= INT_MAX ? rota_fail_memory(err)
									     : ROTA_OK;
}

static int parse(const char *text, size_t size_bytes, struct json_object **out,
		 struct rota_error *err)
{
	struct json_tokener *tokener = json_tokener_new_ex(JSON_MAX_DEPTH);

	if (!tokener)
		return rota_fail_memory(err);
	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT | JSON_TOKENER_VALIDATE_UTF8);
	*out = json_tokener_parse_ex(tokener, text, (int)size_bytes + 1);

	const enum json_tokener_error problem = json_tokener_get_error(tokener);

	json_tokener_free(tokener);
	if (problem != json_tokener_success)
		return fail_syntax(json_tokener_error_desc(problem), err);
	if (!json_object_is_type(*out, json_type_object))
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "the request must be a JSON object");
	return ROTA_OK;
}

int json_read(const char *text, size_t size_bytes, struct json_document *out,
	      struct rota_error *err)
{
	struct outliner outliner = { text, text, text, .next_object = text };
	int rc = make_outline(&outliner, size_bytes, err);

	*out = (struct json_document){ text, size_bytes, NULL };
	if (!rc)
		rc = parse(outliner.outline.items, outliner.outline.count, &out->root, err);
	free(outliner.outline.items);
	return rc;
}

const char *json_list(const struct json_document *document, const struct json_object *value)
{
	if (!json_object_is_type(value, json_type_array) || json_object_array_length(value) != 1)
		return NULL;

	const struct json_object *item = json_object_array_get_idx(value, 0);
	const uint64_t offset = json_object_is_type(item, json_type_int)
					? json_object_get_uint64(item)
					: UINT64_MAX;

	return offset < document->size_bytes && document->text[offset] == '['
		       ? document->text + offset
		       : NULL;
}

static int fail_type(const char *key, const char *expected, struct rota_error *err)
{
	return rota_fail(err, ROTA_INVALID_ARGUMENT, "'%s' must be %s", key, expected);
}

int json_get_text(const struct json_object *object, const char *key, const char **out,
		  struct rota_error *err)
{
	struct json_object *value = json_object_object_get(object, key);

	if (!value)
		return ROTA_OK;
	if (!json_object_is_type(value, json_type_string) ||
	    strlen(json_object_get_string(value)) != (size_t)json_object_get_string_len(value))
		return fail_type(key, "a string, with no zero in it", err);
	*out = json_object_get_string(value);
	return ROTA_OK;
}

int json_get_count(const struct json_object *object, const char *key, uint64_t *out,
		   struct rota_error *err)
{
	struct json_object *value = json_object_object_get(object, key);

	if (json_object_is_type(value, json_type_int) && json_object_get_int64(value) >= 0)
		*out = json_object_get_uint64(value);
	else if (value &&
		 (!json_object_is_type(value, json_type_double) ||
		  rota_scalar_parse(json_object_get_string(value), ROTA_UINT64, out, NULL)))
		return fail_type(key, "a whole number, 0 or more", err);
	return ROTA_OK;
}

int json_get_bool(const struct json_object *object, const char *key, bool *out,
		  struct rota_error *err)
{
	const struct json_object *value = json_object_object_get(object, key);

	if (json_object_is_type(value, json_type_boolean))
		*out = json_object_get_boolean(value);
	else if (value)
		return fail_type(key, "true or false", err);
	return ROTA_OK;
}

int json_get_object(const struct json_object *object, const char *key, struct json_object **out,
		    struct rota_error *err)
{
	struct json_object *value = json_object_object_get(object, key);

	if (json_object_is_type(value, json_type_object))
		*out = value;
	else if (value)
		return fail_type(key, "an object", err);
	return ROTA_OK;
}

int json_get_objects(const struct json_document *document, const char *key,
		     struct json_object **out, struct rota_error *err)
{
	struct json_object *value = json_object_object_get(document->root, key);
	const char *list = json_list(document, value);

	if (!value || (list && list[1 + strspn(list + 1, SPACE)] == ']'))
		return ROTA_OK;

	bool fits = json_object_is_type(value, json_type_array);

	for (size_t i = 0; fits && i < json_object_array_length(value); i++)
		fits = json_object_is_type(json_object_array_get_idx(value, i), json_type_object);
	if (!fits)
		return fail_type(key, "a list of objects", err);
	*out = value;
	return ROTA_OK;
}

void json_print_text(FILE *stream, const char *before, const char *text)
{
	fputs(before, stream);
	rota_json_print_string(stream, text, strlen(text));
}
