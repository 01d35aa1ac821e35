/* What the server counts, and tells Prometheus and perf_analyzer. */
#ifndef ROTA_TOOLS_SERVE_METRICS_H
#define ROTA_TOOLS_SERVE_METRICS_H

#include <stdint.h>

struct visit;

enum {
	COUNTED_STATUSES = 10,
	DURATION_BUCKETS = 20,
};

struct model_counts {
	uint64_t answers[COUNTED_STATUSES];
	uint64_t successes[DURATION_BUCKETS]; /* by duration */
	uint64_t success_ns;
	uint64_t failure_ns;
	unsigned in_progress;
};

void count_answer(struct model_counts *counts, int status, int64_t duration_ns);

void serve_metrics(const struct visit *visit);
void serve_statistics(const struct visit *visit);

#endif
