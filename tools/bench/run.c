#include "tools/bench/run.h"

#include <errno.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/error.h"
#include "tools/bench/catalogue.h"
#include "tools/bench/harness.h"
#include "tools/bench/machine.h"
#include "tools/bench/output/text.h"
#include "tools/bench/progress.h"
#include "tools/command.h"
#include "topology/gpus.h"
#include "topology/machine.h"

static const struct bench_values usual_sizes = {
	{ 8, 256, 4 << 10, 16 << 10, 256 << 10, 1 << 20, 16 << 20 },
	7,
};

struct run {
	struct bench_options *options;
	const struct bench *(*nth)(size_t n);
	cpu_set_t all_cpus; /* that the command was started on */
	struct bench_conditions conditions;
	struct bench_progress progress;
};

struct points {
	struct bench_point items[BENCH_MAX_VALUES];
	size_t count;
};

static bool is_of_a_graph(const struct run *run)
{
	return run->options->task == BENCH_TIME_GRAPH;
}

static struct points points_by_rate(const struct bench_options *options, const struct bench *bench)
{
	const uint64_t *rates = options->rates.count ? options->rates.items : bench->rates;
	struct points points = { 0 };

	for (; points.count < BENCH_MAX_VALUES && rates[points.count]; points.count++)
		points.items[points.count] =
			(struct bench_point){ bench->min_bytes, rates[points.count],
					      !options->fixed_arrivals };
	return points;
}

static struct points points_of(const struct run *run, const struct bench *bench)
{
	const struct bench_options *options = run->options;
	const struct bench_values *sizes = options->sizes.count ? &options->sizes : &usual_sizes;
	struct points points = { 0 };

	if (!is_of_a_graph(run) && !bench_is_chosen(bench, options->names, options->name_count))
		return points;
	if (bench->rates)
		return points_by_rate(options, bench);
	if (bench->max_bytes == 0)
		points.items[points.count++].bytes = bench->min_bytes;
	for (size_t i = 0; i < sizes->count; i++)
		if (sizes->items[i] >= bench->min_bytes && sizes->items[i] <= bench->max_bytes)
			points.items[points.count++].bytes = sizes->items[i];
	return points;
}

static void write_command(const struct run *run, const struct bench *bench, struct bench_row *row)
{
	struct bench_text point = { "" };
	char command[2 * sizeof(row->command)];

	if (bench->rates)
		point = bench_format(" --rate %" PRIu64 "%s", row->point.rate,
				     row->point.poisson ? "" : " --arrivals fixed");
	else if (bench->max_bytes)
		point = bench_format(" --bytes %zu", row->point.bytes);
	snprintf(command, sizeof(command), "rota bench %.100s%s%s",
		 is_of_a_graph(run) ? run->options->names[0] : bench->name,
		 run->options->graph_words, point.text);
	BENCH_SET_TEXT(row->command, command);
}

static void report_skipped(const char *name, const struct rota_error *reason)
{
	bench_progress_clear();
	fprintf(stderr, "rota bench: skipped %s: %s\n", name, reason->message);
}

static bool has_gpus_for(const struct bench *bench)
{
	struct rota_gpu_list gpus;
	struct rota_error err;
	int rc = rota_gpus_list(&gpus, &err);

	if (!rc && gpus.count < bench->gpus)
		rc = rota_fail(&err, ROTA_FAILED_PRECONDITION,
			       "it needs %u GPUs, and the driver finds %u", bench->gpus,
			       gpus.count);
	if (rc)
		report_skipped(bench->name, &err);
	return !rc;
}

static int use_all_cpus(const struct run *run, struct rota_error *err)
{
	if (sched_setaffinity(0, sizeof(run->all_cpus), &run->all_cpus) != 0)
		return rota_fail_errno(err, errno, "bind to all the CPUs");
	return ROTA_OK;
}

static int time_point(struct run *run, struct bench_harness *harness,
		      const struct bench_point *point, struct rota_error *err)
{
	struct bench_row row = { .point = *point };
	int rc;

	BENCH_SET_TEXT(row.name, harness->bench->name);
	bench_progress_show(&run->progress, bench_row_title(&row).text);
	rc = bench_harness_measure(harness, point, &row, err);
	bench_progress_clear();
	run->progress.done++;
	if (rc)
		return rc;
	write_command(run, harness->bench, &row);
	return bench_outputs_add(&run->options->outputs, &row, err);
}

static int time_bench(struct run *run, const struct bench *bench, const struct points *points,
		      struct rota_error *err)
{
	struct bench_harness harness;
	int rc;

	if (points->count == 0 || (bench->gpus && !has_gpus_for(bench)))
		return ROTA_OK;
	/* The driver and NCCL have threads of their own. These rows come last. */
	if (bench->gpus && (rc = use_all_cpus(run, err)))
		return rc;
	bench_progress_show(&run->progress, bench_format("starting %s", bench->name).text);
	rc = bench_harness_open(&harness, bench, &run->conditions, err);
	if (rc && (bench->rota.program || bench->on_two_hosts)) {
		report_skipped(bench->name, err);
		return ROTA_OK;
	}
	for (size_t i = 0; i < points->count && !rc; i++)
		rc = time_point(run, &harness, &points->items[i], err);
	bench_harness_close(&harness);
	bench_progress_clear();
	return rc;
}

/* A benchmark that fails does not stop the others. A missed target is a result, not a failure. */
static int time_all(struct run *run)
{
	const struct bench_absences *absences = &run->conditions.absences;
	const struct bench *bench;
	int status = ROTA_EXIT_OK;
	struct rota_error err;

	for (size_t i = 0; (bench = run->nth(i)); i++)
		run->progress.total += points_of(run, bench).count;
	for (size_t i = 0; (bench = run->nth(i)); i++) {
		const struct points points = points_of(run, bench);
		const size_t done_after = run->progress.done + points.count;

		if (time_bench(run, bench, &points, &err)) {
			rota_error_prefix(&err, "%s: ", bench->name);
			status = rota_command_report_as(ROTA_EXIT_FAILED, &err);
		}
		run->progress.done = done_after;
	}
	for (size_t i = 0; i < absences->count; i++)
		report_skipped(absences->entries[i].peer->name, &absences->entries[i].reason);
	return status;
}

static int prepare(struct run *run, struct rota_error *err)
{
	struct bench_machine machine;
	int rc = bench_confine(err);

	if (!rc)
		rc = bench_start_gauge(&run->conditions, err);
	if (!rc && is_of_a_graph(run))
		rc = use_all_cpus(run, err);
	if (!rc)
		rc = bench_describe_machine(&machine, err);
	return rc ? rc : bench_outputs_open(&run->options->outputs, &machine, err);
}

int bench_run(struct bench_options *options, const struct bench *(*nth)(size_t n))
{
	struct run run = {
		.options = options,
		.nth = nth,
		.all_cpus = rota_runnable_cpus(),
		.conditions = { .row_ns = options->row_ns, .no_peers = options->no_peers },
		.progress.began_ns = rota_now_ns(),
	};
	struct rota_error err;
	const int status = prepare(&run, &err) ? rota_command_report(&err) : time_all(&run);

	bench_contender_end(&run.conditions.gauge);
	return bench_outputs_close(&options->outputs, status);
}
