/* nccl-tests' table, with p99 after each half; or JSON. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "tools/bench/collective_work.h"
#include "tools/bench/sweep/sweep.h"

#define LEFT "%c%11s  %12s  %8s  %6s  %6s"
#define HALF "  %9s  %7s  %7s  %6s  %9s"

void bench_sweep_print_heading(const struct bench_sweep *sweep, enum rota_collective_kind kind)
{
	if (sweep->json)
		return;
	printf("# %s on %u CPU ranks, warmup iters: %" PRIu64 " iters: %" PRIu64 "\n#\n",
	       bench_collective_names[kind], bench_sweep_ranks(sweep), sweep->warm_ups,
	       sweep->iterations);
	printf("#%81s%46s\n", "out-of-place", "in-place");
	printf(LEFT HALF HALF "\n", '#', "size", "count", "type", "redop", "root", "time", "algbw",
	       "busbw", "#wrong", "p99", "time", "algbw", "busbw", "#wrong", "p99");
	printf(LEFT HALF HALF "\n", '#', "(B)", "(elements)", "", "", "", "(us)", "(GB/s)",
	       "(GB/s)", "", "(us)", "(us)", "(GB/s)", "(GB/s)", "", "(us)");
}

static double bus_factor(enum rota_collective_kind kind, unsigned ranks)
{
	const struct rota_collective_def *def = &rota_collective_defs[kind];
	const double others = (ranks - 1.0) / ranks;

	if (kind == ROTA_ALL_REDUCE)
		return 2 * others;
	return def->scatters || def->gathers ? others : 1;
}

static void print_half(const struct bench_sweep_figures *figures, double bandwidth, double bus)
{
	printf("  %9.2f  %7.2f  %7.2f", figures->mean_ns / 1e3, bandwidth, bus);
	if (isnan(figures->wrong))
		printf("  %6s", "N/A");
	else
		printf("  %6.0f", figures->wrong);
	printf("  %9.2f", figures->p99_ns / 1e3);
}

static void print_json(const struct bench_sweep_row *row, size_t size_bytes, bool in_place)
{
	const struct rota_collective *call = &row->call;
	const struct rota_collective_def *def = &rota_collective_defs[call->kind];
	const struct bench_sweep_figures *figures = &row->figures[in_place];

	printf("{\"name\":\"%s\",\"bytes\":%zu,\"p50_ns\":%.3f,\"p99_ns\":%.3f,\"mean_ns\":%.3f,"
	       "\"ranks\":%u,\"type\":\"%s\",\"redop\":\"%s\",\"root\":%d,\"in_place\":%s,"
	       "\"wrong\":",
	       bench_collective_names[call->kind], size_bytes, figures->p50_ns, figures->p99_ns,
	       figures->mean_ns, row->ranks, bench_sweep_type_names[call->dtype],
	       def->reduces ? bench_sweep_reduction_names[call->reduction] : "none",
	       def->rooted ? (int)call->root : -1, in_place ? "true" : "false");
	if (isnan(figures->wrong))
		puts("null}");
	else
		printf("%.0f}\n", figures->wrong);
}

void bench_sweep_print_row(const struct bench_sweep *sweep, const struct bench_sweep_row *row,
			   struct bench_sweep_totals *totals)
{
	const struct rota_collective *call = &row->call;
	const struct rota_collective_def *def = &rota_collective_defs[call->kind];
	const size_t size_bytes = call->count * rota_dtype_bytes(call->dtype) *
				  (def->scatters || def->gathers ? row->ranks : 1);

	if (!sweep->json)
		printf("%12zu  %12zu  %8s  %6s  %6d", size_bytes, call->count,
		       bench_sweep_type_names[call->dtype],
		       def->reduces ? bench_sweep_reduction_names[call->reduction] : "none",
		       def->rooted ? (int)call->root : -1);
	for (int in_place = 0; in_place < 2; in_place++) {
		const double bandwidth = (double)size_bytes / row->figures[in_place].mean_ns;
		const double bus = bandwidth * bus_factor(call->kind, row->ranks);

		if (sweep->json)
			print_json(row, size_bytes, in_place);
		else
			print_half(&row->figures[in_place], bandwidth, bus);
		totals->wrong += fmax(row->figures[in_place].wrong, 0);
		totals->bus_bandwidth += bus;
		totals->measurements++;
	}
	if (!sweep->json)
		putchar('\n');
	fflush(stdout);
}

void bench_sweep_print_totals(const struct bench_sweep *sweep, struct bench_sweep_totals totals)
{
	if (!sweep->json)
		printf("# Out of bounds values : %.0f %s\n# Avg bus bandwidth    : %g\n#\n",
		       totals.wrong, totals.wrong > 0 ? "FAILED" : "OK",
		       totals.bus_bandwidth / totals.measurements);
}
