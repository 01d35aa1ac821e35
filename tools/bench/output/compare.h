/* Two runs side by side, with noise told from change. */
#ifndef ROTA_BENCH_OUTPUT_COMPARE_H
#define ROTA_BENCH_OUTPUT_COMPARE_H

#include <stdio.h>

#include "tools/bench/row.h"

enum bench_change {
	BENCH_SAME,	     /* within a tenth */
	BENCH_NOISE,	     /* the two runs' rounds mingle */
	BENCH_FEW_ROUNDS,    /* to say */
	BENCH_MACHINE_MOVED, /* what is not rota changed as much */
	BENCH_FASTER,
	BENCH_SLOWER,
	BENCH_CHANGES,
};

/* What became of rota's p50. */
enum bench_change bench_judge_change(const struct bench_row *before, const struct bench_row *after);

void bench_print_comparison(FILE *stream, const struct bench_results *before,
			    const struct bench_results *after);

#endif
