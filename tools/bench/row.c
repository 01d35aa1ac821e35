#include "tools/bench/row.h"

#include <math.h>
#include <string.h>

const double bench_curve_percents[BENCH_CURVE_POINTS] = { 50,	75,   90,   95,	   98,	 99,
							  99.5, 99.8, 99.9, 99.95, 99.99 };

static void clear(double *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++)
		numbers[i] = NAN;
}

struct bench_figure bench_no_figure(void)
{
	struct bench_figure figure = { .cpu_ns = NAN };

	clear(figure.ns, BENCH_PERCENTILES);
	clear(figure.curve_ns, BENCH_CURVE_POINTS);
	clear(figure.rounds_ns, BENCH_MAX_ROUNDS);
	return figure;
}

unsigned bench_rounds_of(const struct bench_figure *figure)
{
	unsigned count = 0;

	while (count < BENCH_MAX_ROUNDS && !isnan(figure->rounds_ns[count]))
		count++;
	return count;
}

double bench_one_two_five(int step)
{
	static const double leads[] = { 1, 2, 5 };
	const int decade = (int)floor(step / 3.0);

	return leads[step - 3 * decade] * pow(10, decade);
}

void bench_set_text(char *out, size_t size_bytes, const char *text)
{
	size_t length = text ? strnlen(text, size_bytes - 1) : 0;

	while (length > 0 && (text[length] & 0xc0) == 0x80)
		length--;
	for (size_t i = 0; i < length; i++)
		out[i] = (unsigned char)text[i] < ' ' || text[i] == 0x7f ? '?' : text[i];
	out[length] = '\0';
}
