/* Rows from a JSON file. A key that is missing, or of another type, is a figure that is missing. */
#include <errno.h>
#include <json.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/error.h"
#include "tools/bench/output/formats.h"
#include "tools/bench/output/json_keys.h"
#include "tools/bench/output/text.h"

enum {
	MAX_LINE_BYTES = 1 << 16,
	MAX_ROWS = 4096,
};

/* No time or size is larger, and so every figure fits a column and an axis. */
#define MAX_NUMBER 1e15

static void read_members(struct json_object *json, const struct bench_key *keys, void *object);

static struct json_object *member(struct json_object *json, const char *name)
{
	return json_object_is_type(json, json_type_object) ? json_object_object_get(json, name)
							   : NULL;
}

static struct json_object *element(struct json_object *json, size_t index)
{
	return json_object_is_type(json, json_type_array) ? json_object_array_get_idx(json, index)
							  : NULL;
}

static double number_of(struct json_object *json)
{
	const bool is_number = json_object_is_type(json, json_type_double) ||
			       json_object_is_type(json, json_type_int);
	const double value = is_number ? json_object_get_double(json) : NAN;

	return value >= 0 && value <= MAX_NUMBER ? value : NAN;
}

static const char *text_of(struct json_object *json)
{
	return json_object_is_type(json, json_type_string) ? json_object_get_string(json) : NULL;
}

static enum bench_verdict verdict_of(struct json_object *json)
{
	if (!json_object_is_type(json, json_type_boolean))
		return BENCH_UNKNOWN;
	return json_object_get_boolean(json) ? BENCH_MET : BENCH_MISSED;
}

static void read_value(struct json_object *json, const struct bench_key *key, void *value)
{
	struct bench_figure *figures = value;
	double *numbers = value;

	switch (key->type) {
	case BENCH_KEY_TEXT:
		bench_set_text(value, key->size_bytes, text_of(json));
		break;
	case BENCH_KEY_COUNT:
		*(uint64_t *)value = (uint64_t)fmax(number_of(json), 0);
		break;
	case BENCH_KEY_NUMBER:
	case BENCH_KEY_WHOLE:
		*numbers = number_of(json);
		break;
	case BENCH_KEY_FLAG:
		*(bool *)value = verdict_of(json) == BENCH_MET;
		break;
	case BENCH_KEY_VERDICT:
		*(enum bench_verdict *)value = verdict_of(json);
		break;
	case BENCH_KEY_CURVE:
		for (size_t i = 0; i < BENCH_CURVE_POINTS; i++)
			numbers[i] = number_of(
				member(json, bench_format("%g", bench_curve_percents[i]).text));
		break;
	case BENCH_KEY_ROUNDS:
		for (size_t i = 0; i < BENCH_MAX_ROUNDS; i++)
			numbers[i] = number_of(element(json, i));
		break;
	case BENCH_KEY_FIGURE:
		read_members(json, bench_figure_keys, figures);
		break;
	case BENCH_KEY_PEERS:
		for (size_t i = 0; i < BENCH_MAX_PEERS; i++)
			read_members(element(json, i), bench_figure_keys, &figures[i]);
		break;
	}
}

static void read_members(struct json_object *json, const struct bench_key *keys, void *object)
{
	for (const struct bench_key *key = keys; key->name; key++)
		read_value(member(json, key->name), key, (char *)object + key->offset);
}

static int add_row(const char *line, struct bench_results *results, struct rota_error *err)
{
	struct json_object *json = json_tokener_parse(line);
	struct bench_row row = { .rota.name = "rota" };

	read_members(json, bench_row_keys, &row);
	if (results->count == 0)
		read_members(member(json, "machine"), bench_machine_keys, &results->machine);
	json_object_put(json);
	if (!row.name[0] || isnan(row.rota.ns[BENCH_P50]))
		return rota_fail(
			err, ROTA_INVALID_ARGUMENT,
			"expected a line from `rota bench --json`, with a name and p50_ns");
	if (results->count == MAX_ROWS)
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "more than %d rows", MAX_ROWS);
	return rota_array_push(results, row) ? ROTA_OK : rota_fail_memory(err);
}

static int read_lines(FILE *file, const char *path, struct bench_results *out,
		      struct rota_error *err)
{
	static char line[MAX_LINE_BYTES];

	for (unsigned number = 1; fgets(line, sizeof(line), file); number++) {
		int rc = line[strspn(line, " \t\r")] == '\n' ? ROTA_OK : add_row(line, out, err);

		if (rc) {
			rota_error_prefix(err, "%s:%u: ", path, number);
			return rc;
		}
	}
	if (ferror(file))
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "cannot read %s: %s", path,
				 strerror(errno));
	return out->count ? ROTA_OK : rota_fail(err, ROTA_INVALID_ARGUMENT, "%s has no rows", path);
}

int bench_read_results(const char *path, struct bench_results *out, struct rota_error *err)
{
	FILE *file = fopen(path, "re");
	int rc;

	*out = (struct bench_results){ 0 };
	if (!file)
		return rota_fail_errno(err, errno, "cannot open %s", path);
	rc = read_lines(file, path, out, err);
	fclose(file);
	return rc;
}
