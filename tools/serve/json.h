/*
 * A request's JSON, read in place. json-c would make an object of every element of a tensor, took
 * a fifth of the server's time even without those, and clamps long integers. Here a number stays
 * text until its type is known, and so does a whole list, for lists.h to read into its tensor.
 */
#ifndef ROTA_TOOLS_SERVE_JSON_H
#define ROTA_TOOLS_SERVE_JSON_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include <rota/status.h>

enum {
	JSON_MAX_DEPTH = 32,
	JSON_MAX_VALUES = 16384,
};

enum json_kind {
	JSON_NULL,
	JSON_BOOL,
	JSON_NUMBER,
	JSON_STRING,
	JSON_LIST, /* which has not been read: its text is its opening bracket */
	JSON_OBJECT,
	JSON_OBJECTS, /* a list that begins with one */
};

/* Values lie in the order of the text, so each is followed by those within it. */
struct json_value {
	enum json_kind kind;
	unsigned inner_count; /* at any depth */
	const char *key;      /* if it is a member */
	const char *text;     /* a scalar's ends with a zero, and a string's has no escapes */
	size_t size_bytes;    /* of a string */
};

#define json_for_each(item, parent)                        \
	for (const struct json_value *item = (parent) + 1; \
	     item <= (parent) + (parent)->inner_count; item += 1 + item->inner_count)

/* A zero ends @text, which is overwritten and borrowed. free() *@root, which is an object. */
int json_read(char *text, size_t size_bytes, struct json_value **root, struct rota_error *err);

/* The last of that name. NULL if it is null or absent, or if @object is NULL or no object. */
const struct json_value *json_member(const struct json_value *object, const char *key);

/* Whether that member is there, and is not false, 0 or "". */
bool json_is_set(const struct json_value *object, const char *key);

/* The opening bracket of that member, if it is a JSON_LIST. Else NULL. */
const char *json_list(const struct json_value *object, const char *key);

/* These leave *@out if there is no such member. */
int json_get_text(const struct json_value *object, const char *key, const char **out,
		  struct rota_error *err);
int json_get_count(const struct json_value *object, const char *key, uint64_t *out,
		   struct rota_error *err);
int json_get_bool(const struct json_value *object, const char *key, bool *out,
		  struct rota_error *err);
int json_get_object(const struct json_value *object, const char *key, const struct json_value **out,
		    struct rota_error *err);

/* Likewise for a list of objects, where none at all gives an empty one. */
int json_get_objects(const struct json_value *object, const char *key,
		     const struct json_value **out, struct rota_error *err);

/* Such as "a number". */
const char *json_kind_name(enum json_kind kind);

/* Prints @before as it is, and then @text as a string. */
void json_print_text(FILE *stream, const char *before, const char *text);

#endif
