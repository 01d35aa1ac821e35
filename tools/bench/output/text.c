#include "tools/bench/output/text.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

const char *const bench_verdict_words[] = {
	[BENCH_MET] = "met",
	[BENCH_MISSED] = "MISSED",
	[BENCH_UNKNOWN] = "-",
};

struct bench_text bench_format(const char *format, ...)
{
	struct bench_text out;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(out.text, sizeof(out.text), format, arguments);
	va_end(arguments);
	return out;
}

struct bench_text bench_number_text(double value, const char *suffix)
{
	if (!isfinite(value))
		return bench_format("-");
	return bench_format("%.*f%s", (value < 99.95) + (value < 9.995), value, suffix);
}

struct bench_text bench_time_text(double ns)
{
	static const char *const units[] = { " ns", " us", " ms", " s" };
	size_t unit = 0;

	for (; unit + 1 < ROTA_COUNT(units) && ns >= 999.5; unit++)
		ns /= 1000;
	return bench_number_text(ns, units[unit]);
}

struct bench_text bench_size_text(size_t bytes)
{
	static const char *const units[] = { "B", "KiB", "MiB", "GiB" };
	size_t unit = 0;

	if (bytes == 0)
		return bench_format("-");
	for (; unit + 1 < ROTA_COUNT(units) && bytes % 1024 == 0; unit++)
		bytes /= 1024;
	return bench_format("%zu %s", bytes, units[unit]);
}

struct bench_text bench_rate_text(double per_second)
{
	if (per_second >= 1e6)
		return bench_format("%gM/s", per_second / 1e6);
	return per_second >= 1e3 ? bench_format("%gk/s", per_second / 1e3)
				 : bench_format("%g/s", per_second);
}

struct bench_text bench_point_text(const struct bench_point *point)
{
	return point->rate ? bench_rate_text((double)point->rate) : bench_size_text(point->bytes);
}

struct bench_text bench_row_title(const struct bench_row *row)
{
	if (!row->point.rate && !row->point.bytes)
		return bench_format("%s", row->name);
	return bench_format("%s, %s", row->name, bench_point_text(&row->point).text);
}

struct bench_text bench_figure_text(const struct bench_figure *figure)
{
	if (!figure->name[0])
		return bench_format("-");
	return bench_format("%s %s", figure->name, bench_time_text(figure->ns[BENCH_P50]).text);
}

struct bench_text bench_sample_text(const struct bench_row *row)
{
	if (isnan(row->units_per_sample))
		return bench_format("-");
	return bench_format("%.0f %s%s", row->units_per_sample, row->unit,
			    row->units_per_sample > 1 ? "s" : "");
}

void bench_print_escaped(FILE *stream, const char *text)
{
	for (const char *at = text; *at; at++) {
		if (strchr("<>&\"'|`*[]\\", *at))
			fprintf(stream, "&#%d;", *at);
		else if (at > text && strcmp(at - 1, " us") == 0)
			fputs("µ", stream);
		else
			putc(*at, stream);
	}
}
