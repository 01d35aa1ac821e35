#include "tools/bench/output/axis.h"

#include <math.h>

/* Times of 0 exist, as in `idle`, and JSON has three decimals. */
#define LEAST_SHOWN 1e-3

static double stretch(enum bench_scale scale, double value)
{
	if (scale == BENCH_SCALE_CORES)
		return value;
	return scale == BENCH_SCALE_PERCENT ? -log10(1 - value / 100) : log10(value);
}

bool bench_axis_can_show(const struct bench_axis *axis, double value)
{
	return isfinite(value) && value >= (axis->scale == BENCH_SCALE_CORES ? 0 : LEAST_SHOWN);
}

void bench_axis_cover(struct bench_axis *axis, double value)
{
	if (!bench_axis_can_show(axis, value))
		return;
	axis->least = axis->value_count ? fmin(axis->least, value) : value;
	axis->most = axis->value_count ? fmax(axis->most, value) : value;
	axis->value_count++;
}

/* The round values of a scale in order, which lie further apart for each degree of @coarseness. */
static double round_value(enum bench_scale scale, int coarseness, int step)
{
	switch (scale) {
	case BENCH_SCALE_SIZE:
		return exp2(step * (coarseness + 1));
	case BENCH_SCALE_PERCENT:
		return step > 0 ? 100 - pow(10, 2 - step) : 50;
	case BENCH_SCALE_CORES:
		return fmax(step, 0) * bench_one_two_five(coarseness - 3);
	default:
		return coarseness ? pow(10, step * coarseness) : bench_one_two_five(step);
	}
}

/* False if more ticks would be needed than fit. */
static bool lay_ticks(struct bench_axis *axis, int coarseness)
{
	enum {
		STEPS_BELOW_ONE = 12
	};
	const size_t room = axis->scale == BENCH_SCALE_SIZE ? BENCH_MAX_TICKS - 1 : BENCH_MAX_TICKS;
	int step = -STEPS_BELOW_ONE;

	while (round_value(axis->scale, coarseness, step + 1) <= axis->least * (1 + 1e-9))
		step++;
	for (axis->tick_count = 0; axis->tick_count < room; step++) {
		const double tick = round_value(axis->scale, coarseness, step);

		axis->ticks[axis->tick_count++] = tick;
		if (axis->tick_count > 1 && tick >= axis->most * (1 - 1e-9))
			return true;
	}
	return false;
}

void bench_axis_finish(struct bench_axis *axis)
{
	if (axis->value_count == 0)
		bench_axis_cover(axis, 50);
	if (axis->scale == BENCH_SCALE_CORES)
		axis->least = 0;
	for (int coarseness = 0; !lay_ticks(axis, coarseness); coarseness++)
		continue;
	axis->least = axis->ticks[0];
	axis->most = axis->ticks[axis->tick_count - 1];
}

double bench_axis_position(const struct bench_axis *axis, double value)
{
	const double start = stretch(axis->scale, axis->least);

	return (stretch(axis->scale, value) - start) / (stretch(axis->scale, axis->most) - start);
}

struct bench_text bench_axis_tick_text(const struct bench_axis *axis, double value)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	size_t unit = 0;

	switch (axis->scale) {
	case BENCH_SCALE_SIZE:
		return bench_size_text((size_t)value);
	case BENCH_SCALE_RATE:
		return bench_rate_text(value);
	case BENCH_SCALE_PERCENT:
		return bench_format("p%g", value);
	case BENCH_SCALE_CORES:
		return bench_format("%g", value);
	default:
		for (; unit + 1 < ROTA_COUNT(units) && value >= 1000; unit++)
			value /= 1000;
		return bench_format("%g %s", value, units[unit]);
	}
}

struct bench_text bench_axis_value_text(const struct bench_axis *axis, double value)
{
	if (axis->scale == BENCH_SCALE_TIME)
		return bench_time_text(value);
	return axis->scale == BENCH_SCALE_CORES ? bench_number_text(value, " cores")
						: bench_axis_tick_text(axis, value);
}
