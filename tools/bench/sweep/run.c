/* The ranks of a sweep. This process is rank 0, and prints. */
#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <rota/rota.h>

#include "base/clock.h"
#include "base/error.h"
#include "tools/bench/process.h"
#include "tools/bench/summary.h"
#include "tools/bench/sweep/sweep.h"
#include "tools/command.h"

struct sweeper {
	const struct bench_sweep *sweep;
	struct rota_group *group;
	unsigned rank, ranks;
	char *buffers[2];
	double *samples_ns;
	uint32_t onward[ROTA_MAX_DEVICES];
	struct bench_sweep_totals totals;
	bool found_wrong;
	struct rota_error err;
};

/* Over the whole range if the choice is BENCH_SWEEP_ALL and the collective has a use for it. */
#define for_each_choice(variable, choice, applies, first, last)                       \
	for ((variable) = (choice) == BENCH_SWEEP_ALL ? (first) : (unsigned)(choice); \
	     !rc && (variable) <= ((choice) != BENCH_SWEEP_ALL ? (unsigned)(choice)   \
				   : (applies)		       ? (last)               \
							       : (first));                            \
	     (variable)++)

static void place_buffers(const struct sweeper *sweeper, struct rota_collective *call,
			  bool in_place)
{
	const struct rota_collective_def *def = &rota_collective_defs[call->kind];
	const size_t own = in_place && def->scatters != def->gathers
				   ? sweeper->rank * call->count * rota_dtype_bytes(call->dtype)
				   : 0;

	call->in = sweeper->buffers[0] + (def->gathers ? own : 0);
	call->out = sweeper->buffers[!in_place] + (def->scatters ? own : 0);
}

static int time_calls(struct sweeper *sweeper, const struct rota_collective *call)
{
	int rc = ROTA_OK;

	for (uint64_t i = 0; !rc && i < sweeper->sweep->warm_ups; i++)
		rc = rota_collective_run(sweeper->group, call, &sweeper->err);
	if (!rc)
		rc = rota_barrier(sweeper->group, &sweeper->err);

	int64_t then_ns = rota_now_ns();

	for (uint64_t i = 0; !rc && i < sweeper->sweep->iterations; i++) {
		rc = rota_collective_run(sweeper->group, call, &sweeper->err);

		const int64_t now_ns = rota_now_ns();

		sweeper->samples_ns[i] = (double)(now_ns - then_ns);
		then_ns = now_ns;
	}
	return rc;
}

/* The times are means over the ranks. */
static int measure(struct sweeper *sweeper, const struct rota_collective *call,
		   struct bench_sweep_figures *out)
{
	const size_t count = sweeper->sweep->iterations;
	double percentiles[BENCH_PERCENTILES], sums[4] = { [3] = NAN };
	int rc = ROTA_OK;

	bench_sweep_fill(call, sweeper->rank, sweeper->ranks);
	if (sweeper->sweep->check) {
		rc = rota_collective_run(sweeper->group, call, &sweeper->err);
		sums[3] = (double)bench_sweep_count_wrong(call, sweeper->rank, sweeper->ranks);
	}
	if (rc || (rc = time_calls(sweeper, call)))
		return rc;
	for (size_t i = 0; i < count; i++)
		sums[0] += sweeper->samples_ns[i] / (double)count;
	bench_find_percentiles(sweeper->samples_ns, count, percentiles);
	sums[1] = percentiles[BENCH_P50];
	sums[2] = percentiles[BENCH_P99];
	rc = rota_all_reduce(sweeper->group, sums, sums, 4, ROTA_FLOAT64, ROTA_SUM, &sweeper->err);
	*out = (struct bench_sweep_figures){ sums[0] / sweeper->ranks, sums[1] / sweeper->ranks,
					     sums[2] / sweeper->ranks, sums[3] };
	sweeper->found_wrong |= out->wrong > 0;
	return rc;
}

static int sweep_sizes(struct sweeper *sweeper, struct rota_collective call)
{
	const struct bench_sweep *sweep = sweeper->sweep;
	const struct rota_collective_def *def = &rota_collective_defs[call.kind];
	const size_t unit_bytes =
		rota_dtype_bytes(call.dtype) * (def->scatters || def->gathers ? sweeper->ranks : 1);
	struct bench_sweep_row row = { call, .ranks = sweeper->ranks };
	int rc = ROTA_OK;

	for (uint64_t size = sweep->min_bytes; !rc && size <= sweep->max_bytes;
	     size = sweep->step_factor > 1 ? size * sweep->step_factor : size + sweep->step_bytes) {
		row.call.count = call.kind == ROTA_BARRIER ? 0 : size / ROTA_GREATER(unit_bytes, 1);
		for (int in_place = 0; !rc && in_place < 2; in_place++) {
			place_buffers(sweeper, &row.call, in_place);
			rc = measure(sweeper, &row.call, &row.figures[in_place]);
		}
		if (!rc && sweeper->rank == 0)
			bench_sweep_print_row(sweep, &row, &sweeper->totals);
		if (call.kind == ROTA_BARRIER)
			break;
	}
	return rc;
}

static int sweep_kind(struct sweeper *sweeper, enum rota_collective_kind kind)
{
	const struct bench_sweep *sweep = sweeper->sweep;
	const struct rota_collective_def *def = &rota_collective_defs[kind];
	struct rota_collective call = { kind, .destinations = sweeper->onward };
	int rc = ROTA_OK;

	sweeper->totals = (struct bench_sweep_totals){ 0 };
	if (sweeper->rank == 0)
		bench_sweep_print_heading(sweep, kind);
	for_each_choice(call.dtype, sweep->dtype, kind != ROTA_BARRIER, ROTA_INT8, ROTA_FLOAT64)
		for_each_choice(call.reduction, sweep->reduction, def->reduces, ROTA_SUM, ROTA_MEAN)
			for_each_choice(call.root, sweep->root, def->rooted, 0, sweeper->ranks - 1)
				rc = sweep_sizes(sweeper, call);
	if (!rc && sweeper->rank == 0)
		bench_sweep_print_totals(sweep, sweeper->totals);
	return rc;
}

static int sweep_as_rank(struct sweeper *sweeper, const char *job)
{
	const struct bench_sweep *sweep = sweeper->sweep;
	struct rota_rank *rank = NULL;
	int rc = rota_rank_join(job, sweeper->rank, 60 * ROTA_SECOND, &rank, &sweeper->err);

	if (rc)
		return rc;
	sweeper->group = rota_rank_group(rank);
	for (unsigned i = 0; i < sweeper->ranks; i++)
		sweeper->onward[i] = (i + 1) % sweeper->ranks;
	sweeper->samples_ns = calloc(sweep->iterations, sizeof(double));
	for (int i = 0; i < 2; i++)
		sweeper->buffers[i] = aligned_alloc(4096, (sweep->max_bytes / 4096 + 1) * 4096);
	if (!sweeper->samples_ns || !sweeper->buffers[0] || !sweeper->buffers[1])
		rc = rota_fail_memory(&sweeper->err);
	for (unsigned kind = 0; !rc && kind < ROTA_COLLECTIVE_KIND_END; kind++)
		if (sweep->kinds[kind])
			rc = sweep_kind(sweeper, kind);
	if (rc)
		rota_rank_abort(rank, rc, sweeper->err.message, NULL);
	rota_rank_leave(rank);
	free(sweeper->samples_ns);
	free(sweeper->buffers[0]);
	free(sweeper->buffers[1]);
	return rc;
}

int bench_sweep_run(const struct bench_sweep *sweep)
{
	struct sweeper sweeper = { sweep, .ranks = bench_sweep_ranks(sweep) };
	const struct rota_job_options options = { sizeof(options), .rank_count = sweeper.ranks };
	struct rota_job *job = NULL;
	int rc = rota_job_start(&options, &job, &sweeper.err);

	for (sweeper.rank = sweeper.ranks - 1; !rc && sweeper.rank; sweeper.rank--) {
		const pid_t child = bench_fork(SIGKILL);

		if (child == 0)
			_exit(sweep_as_rank(&sweeper, rota_job_name(job)) != ROTA_OK);
		if (child < 0)
			rc = rota_fail_errno(&sweeper.err, errno, "cannot start rank %u",
					     sweeper.rank);
	}
	if (!rc)
		rc = sweep_as_rank(&sweeper, rota_job_name(job));
	rota_job_stop(job);
	while (wait(NULL) > 0)
		continue;
	if (rc)
		return rota_command_report(&sweeper.err);
	return sweeper.found_wrong ? ROTA_EXIT_FAILED : ROTA_EXIT_OK;
}
