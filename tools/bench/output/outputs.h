/* Where a run's results go: standard output in one form, and files in others. */
#ifndef ROTA_BENCH_OUTPUT_OUTPUTS_H
#define ROTA_BENCH_OUTPUT_OUTPUTS_H

#include "tools/bench/output/formats.h"

enum bench_destination {
	BENCH_TO_STDOUT,
	BENCH_TO_JSON,
	BENCH_TO_HTML,
	BENCH_TO_SVG,
	BENCH_DESTINATIONS,
};

/* Set the formats that are wanted, and the paths of those that are files. */
struct bench_outputs {
	struct bench_output {
		const struct bench_format *format;
		const char *path;
		FILE *stream;
	} to[BENCH_DESTINATIONS];
	struct bench_results results;
};

/* Makes the files, so that a bad path is known before the timing. Close them whatever happens. */
int bench_outputs_open(struct bench_outputs *outputs, const struct bench_machine *machine,
		       struct rota_error *err);

int bench_outputs_add(struct bench_outputs *outputs, const struct bench_row *row,
		      struct rota_error *err);

/* Returns @status, or a failure if a file could not be written. */
int bench_outputs_close(struct bench_outputs *outputs, int status);

#endif
