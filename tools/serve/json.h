/*
 * A request's JSON. json-c reads its outline, but would make an object of every element of a
 * tensor, at many times the cost in time and memory. So each member that is a list without
 * objects stays in the text, for lists.h to read into its place, and the outline has its offset.
 */
#ifndef ROTA_TOOLS_SERVE_JSON_H
#define ROTA_TOOLS_SERVE_JSON_H

#include <json.h>
#include <stdbool.h>
#include <stdio.h>

#include <rota/status.h>

enum {
	JSON_MAX_DEPTH = 32,
	JSON_MAX_OUTLINE_MARKS = 16384, /* commas and opening brackets */
};

struct json_document {
	const char *text;
	size_t size_bytes;
	struct json_object *root; /* an object; release it with json_object_put() */
};

/* A zero follows @text, which is borrowed. */
int json_read(const char *text, size_t size_bytes, struct json_document *out,
	      struct rota_error *err);

/* The opening bracket of @value, if it is a list that stayed in the text. Else NULL. */
const char *json_list(const struct json_document *document, const struct json_object *value);

/* Just past the string whose quote is at @at. NULL if it has no end. */
const char *json_skip_string(const char *at);

/* These read the member @key of @object, which may be NULL, and leave *@out if it has none. */
int json_get_text(const struct json_object *object, const char *key, const char **out,
		  struct rota_error *err);
int json_get_count(const struct json_object *object, const char *key, uint64_t *out,
		   struct rota_error *err);
int json_get_bool(const struct json_object *object, const char *key, bool *out,
		  struct rota_error *err);
int json_get_object(const struct json_object *object, const char *key, struct json_object **out,
		    struct rota_error *err);

/* Likewise for a list of objects. An empty one counts as none. */
int json_get_objects(const struct json_document *document, const char *key,
		     struct json_object **out, struct rota_error *err);

/* Prints @before as it is, and then @text as a string. */
void json_print_text(FILE *stream, const char *before, const char *text);

#endif
