/* A chart's axes: where a value lies along one, and where its ticks are. */
#ifndef ROTA_BENCH_OUTPUT_AXIS_H
#define ROTA_BENCH_OUTPUT_AXIS_H

#include "tools/bench/output/text.h"

enum bench_scale {
	BENCH_SCALE_TIME,    /* logarithmic */
	BENCH_SCALE_SIZE,    /* likewise */
	BENCH_SCALE_RATE,    /* likewise */
	BENCH_SCALE_PERCENT, /* each further 9 is as wide as the last */
	BENCH_SCALE_CORES,   /* linear */
};

enum {
	BENCH_MAX_TICKS = 8
};

/* It starts with only its scale set. */
struct bench_axis {
	enum bench_scale scale;
	size_t value_count;
	double least, most;
	double ticks[BENCH_MAX_TICKS];
	size_t tick_count;
};

/* False for a value that is missing, or that the scale has no place for. */
bool bench_axis_can_show(const struct bench_axis *axis, double value);

/* Widens the axis to include @value, if it can be shown. */
void bench_axis_cover(struct bench_axis *axis, double value);

/* Widens it to round values, and chooses the ticks. */
void bench_axis_finish(struct bench_axis *axis);

/* From 0 at the least value to 1 at the most. */
double bench_axis_position(const struct bench_axis *axis, double value);

struct bench_text bench_axis_tick_text(const struct bench_axis *axis, double value);
struct bench_text bench_axis_value_text(const struct bench_axis *axis, double value);

#endif
