/* Rows as JSON, one object a line. Each names its machine, so lines can be picked and joined. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "tools/bench/output/formats.h"
#include "tools/bench/output/json_keys.h"
#include "tools/tensor_json.h"

static void print_members(FILE *stream, const struct bench_key *keys, const void *object);

static void print_number(FILE *stream, double value, int decimals)
{
	if (isfinite(value))
		fprintf(stream, "%.*f", decimals, value);
	else
		fputs("null", stream);
}

static void print_text(FILE *stream, const char *text)
{
	if (text[0])
		rota_json_print_string(stream, text, strlen(text));
	else
		fputs("null", stream);
}

/* Those that are there are the first. With @percents, each has one as its key. */
static void print_numbers(FILE *stream, const double *values, size_t count, const double *percents)
{
	putc(percents ? '{' : '[', stream);
	for (size_t i = 0; i < count && !isnan(values[i]); i++) {
		fputs(i ? "," : "", stream);
		if (percents)
			fprintf(stream, "\"%g\":", percents[i]);
		print_number(stream, values[i], 3);
	}
	putc(percents ? '}' : ']', stream);
}

static void print_figure(FILE *stream, const struct bench_figure *figure)
{
	if (!figure->name[0]) {
		fputs("null", stream);
		return;
	}
	putc('{', stream);
	print_members(stream, bench_figure_keys, figure);
	putc('}', stream);
}

static void print_peers(FILE *stream, const struct bench_figure *peers)
{
	size_t printed = 0;

	putc('[', stream);
	for (size_t i = 0; i < BENCH_MAX_PEERS; i++) {
		if (!peers[i].name[0])
			continue;
		fputs(printed++ ? "," : "", stream);
		print_figure(stream, &peers[i]);
	}
	putc(']', stream);
}

static void print_value(FILE *stream, enum bench_key_type type, const void *value)
{
	static const char *const verdicts[] = {
		[BENCH_MET] = "true",
		[BENCH_MISSED] = "false",
		[BENCH_UNKNOWN] = "null",
	};

	switch (type) {
	case BENCH_KEY_TEXT:
		print_text(stream, value);
		break;
	case BENCH_KEY_COUNT:
		fprintf(stream, "%" PRIu64, *(const uint64_t *)value);
		break;
	case BENCH_KEY_NUMBER:
	case BENCH_KEY_WHOLE:
		print_number(stream, *(const double *)value, type == BENCH_KEY_WHOLE ? 0 : 3);
		break;
	case BENCH_KEY_FLAG:
		fputs(*(const bool *)value ? "true" : "false", stream);
		break;
	case BENCH_KEY_VERDICT:
		fputs(verdicts[*(const enum bench_verdict *)value], stream);
		break;
	case BENCH_KEY_CURVE:
		print_numbers(stream, value, BENCH_CURVE_POINTS, bench_curve_percents);
		break;
	case BENCH_KEY_ROUNDS:
		print_numbers(stream, value, BENCH_MAX_ROUNDS, NULL);
		break;
	case BENCH_KEY_FIGURE:
		print_figure(stream, value);
		break;
	case BENCH_KEY_PEERS:
		print_peers(stream, value);
		break;
	}
}

static void print_members(FILE *stream, const struct bench_key *keys, const void *object)
{
	for (const struct bench_key *key = keys; key->name; key++) {
		fprintf(stream, "%s\"%s\":", key == keys ? "" : ",", key->name);
		print_value(stream, key->type, (const char *)object + key->offset);
	}
}

static void print_row(FILE *stream, const struct bench_machine *machine,
		      const struct bench_row *row)
{
	putc('{', stream);
	print_members(stream, bench_row_keys, row);
	fputs(",\"machine\":{", stream);
	print_members(stream, bench_machine_keys, machine);
	fputs("}}\n", stream);
}

const struct bench_format bench_json_format = { .row = print_row };
