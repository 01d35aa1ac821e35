/* How far a run has come, on one line of a terminal. Elsewhere the rows themselves show it. */
#ifndef ROTA_BENCH_PROGRESS_H
#define ROTA_BENCH_PROGRESS_H

#include <stddef.h>
#include <stdint.h>

struct bench_progress {
	size_t done, total; /* rows */
	int64_t began_ns;
};

void bench_progress_show(const struct bench_progress *progress, const char *activity);

/* Before anything else is printed. */
void bench_progress_clear(void);

#endif
