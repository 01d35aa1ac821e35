#include "tools/bench/report.h"

#include <math.h>
#include <stdio.h>

#define COLUMNS "%-16s %7s %9s %9s  %-13s %9s %-9s %9s %-12s %7s %8s  %-6s  %s\n"

struct cell {
	char text[32];
};

static const struct {
	const char *word;
	const char *json;
} verdicts[] = {
	[BENCH_MET] = { "met", "true" },
	[BENCH_MISSED] = { "MISSED", "false" },
	[BENCH_UNKNOWN] = { "-", "null" },
};

/* Three significant digits, and no exponent. */
static struct cell number_cell(double value, const char *suffix)
{
	struct cell cell = { "-" };
	int decimals = (value < 100) + (value < 10);

	if (!isnan(value))
		snprintf(cell.text, sizeof(cell.text), "%.*f%s", decimals, value, suffix);
	return cell;
}

static struct cell time_cell(double ns)
{
	if (ns >= 1e6)
		return number_cell(ns / 1e6, " ms");
	return ns >= 1e3 ? number_cell(ns / 1e3, " us") : number_cell(ns, " ns");
}

static struct cell size_cell(size_t bytes)
{
	static const char *const units[] = { "B", "KiB", "MiB" };
	struct cell cell = { "-" };
	size_t unit = 0;

	if (bytes == 0)
		return cell;
	for (; unit < 2 && bytes % 1024 == 0; unit++)
		bytes /= 1024;
	snprintf(cell.text, sizeof(cell.text), "%zu %s", bytes, units[unit]);
	return cell;
}

static struct cell sample_cell(const struct bench_row *row)
{
	struct cell cell;

	snprintf(cell.text, sizeof(cell.text), "%.0f %s%s", row->units_per_sample, row->bench->unit,
		 row->units_per_sample > 1 ? "s" : "");
	return cell;
}

void bench_print_heading(void)
{
	printf(COLUMNS, "name", "size", "p50", "p99", "each mean of", "floor", "", "best peer", "",
	       "speedup", "of limit", "result", "target");
}

void bench_print_row(const struct bench_row *row)
{
	printf(COLUMNS, row->bench->name, size_cell(row->bytes).text,
	       time_cell(row->rota.ns[BENCH_P50]).text, time_cell(row->rota.ns[BENCH_P99]).text,
	       sample_cell(row).text, time_cell(row->floor.ns[BENCH_P50]).text,
	       row->floor.name ? row->floor.name : "", time_cell(row->best_peer.ns[BENCH_P50]).text,
	       row->best_peer.name ? row->best_peer.name : "", number_cell(row->speedup, "x").text,
	       number_cell(row->of_limit, "").text, verdicts[row->verdict].word,
	       row->bench->target->words);
}

static void print_number(const char *key, double value)
{
	if (isfinite(value))
		printf(",\"%s\":%.3f", key, value);
	else
		printf(",\"%s\":null", key);
}

/* Every string is a literal from the tables, and none needs escaping. */
static void print_figure(const struct bench_figure *figure)
{
	if (!figure->name) {
		fputs("null", stdout);
		return;
	}
	printf("{\"name\":\"%s\"", figure->name);
	print_number("p50_ns", figure->ns[BENCH_P50]);
	print_number("p99_ns", figure->ns[BENCH_P99]);
	putchar('}');
}

void bench_print_json(const struct bench_row *row)
{
	const char *separator = "";

	printf("{\"name\":\"%s\",\"bytes\":%zu", row->bench->name, row->bytes);
	print_number("p50_ns", row->rota.ns[BENCH_P50]);
	print_number("p99_ns", row->rota.ns[BENCH_P99]);
	printf(",\"unit\":\"%s\",\"units_per_sample\":%.0f,\"samples\":%zu,\"floor\":",
	       row->bench->unit, row->units_per_sample, row->samples);
	print_figure(&row->floor);
	fputs(",\"best_peer\":", stdout);
	print_figure(&row->best_peer);
	fputs(",\"peers\":[", stdout);
	for (size_t i = 0; i < BENCH_MAX_PEERS; i++) {
		if (!row->peers[i].name)
			continue;
		fputs(separator, stdout);
		print_figure(&row->peers[i]);
		separator = ",";
	}
	putchar(']');
	print_number("speedup", row->speedup);
	print_number("of_limit", row->of_limit);
	printf(",\"target\":\"%s\",\"met\":%s}\n", row->bench->target->words,
	       verdicts[row->verdict].json);
}
