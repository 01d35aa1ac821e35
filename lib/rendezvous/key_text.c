#include "rendezvous/key_text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

enum field_index {
	SOURCE,
	INCARNATION,
	DESTINATION,
	NAME,
	POSITION,
	FIELD_COUNT,
};

struct field {
	const char *text;
	size_t length;
};

static const char *const field_names[FIELD_COUNT] = {
	"source", "incarnation", "destination", "name", "frame:iteration",
};

int rota_key_format(char *text, size_t size_bytes, const struct rota_key_parts *parts)
{
	return snprintf(text, size_bytes, "%s;%016" PRIx64 ";%s;%s;%" PRIu64 ":%" PRIu64,
			parts->source, parts->incarnation, parts->destination, parts->name,
			parts->frame, parts->iteration);
}

static int split(const char *text, struct field fields[FIELD_COUNT], struct rota_error *err)
{
	size_t count = 0;

	for (bool more = true; more; count++) {
		size_t length = strcspn(text, ";");

		if (count < FIELD_COUNT)
			fields[count] = (struct field){ text, length };
		more = text[length] != '\0';
		text += length + 1;
	}
	if (count != FIELD_COUNT)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "it has %zu of the 5 fields of "
				 "source;incarnation;destination;name;frame:iteration",
				 count);
	return ROTA_OK;
}

static int parse_field(enum field_index index, struct field field, struct rota_parsed_key *out,
		       struct rota_error *err)
{
	if (!field.length)
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "it is empty");
	if (index == SOURCE || index == DESTINATION)
		return rota_device_name_parse(field.text, field.length,
					      index == SOURCE ? &out->source : &out->destination,
					      err);
	if (index != INCARNATION)
		return ROTA_OK;
	if (field.length > 16 || strspn(field.text, "0123456789abcdefABCDEF") != field.length)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "it is not 1 to 16 hexadecimal digits");
	out->incarnation = strtoull(field.text, NULL, 16);
	return ROTA_OK;
}

int rota_key_parse(const char *text, struct rota_parsed_key *out, struct rota_error *err)
{
	struct field fields[FIELD_COUNT];

	if (strnlen(text, ROTA_MAX_KEY_BYTES + 1) > ROTA_MAX_KEY_BYTES)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "it is longer than the limit of %d bytes", ROTA_MAX_KEY_BYTES);

	int rc = split(text, fields, err);

	for (enum field_index i = SOURCE; !rc && i < FIELD_COUNT; i++) {
		rc = parse_field(i, fields[i], out, err);
		if (rc)
			rota_error_prefix(err, "%s: ", field_names[i]);
	}
	return rc;
}
