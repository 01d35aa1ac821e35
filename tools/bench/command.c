/* rota bench: does what the options ask for. */
#include <stdlib.h>
#include <string.h>

#include "tools/bench/catalogue.h"
#include "tools/bench/graph/graph.h"
#include "tools/bench/output/compare.h"
#include "tools/bench/run.h"
#include "tools/command.h"

static bool has_row(const struct bench_results *results, const char *name)
{
	for (size_t i = 0; i < results->count; i++)
		if (strcmp(results->items[i].name, name) == 0)
			return true;
	return false;
}

/* A row's own name brings no others, so that any set of them can be picked for a plot. */
static bool is_named(const struct bench_results *results, const struct bench_row *row,
		     const char *name)
{
	const struct bench *bench;

	if (has_row(results, name))
		return strcmp(row->name, name) == 0;
	for (size_t i = 0; (bench = bench_nth(i)); i++)
		if (strcmp(bench->name, row->name) == 0 && bench_answers_to(bench, name))
			return true;
	return false;
}

/* As in a run, --bytes leaves alone a benchmark that has one size. */
static bool has_wanted_size(const struct bench_values *sizes, const struct bench_results *results,
			    const struct bench_row *row)
{
	for (size_t i = 0; i < sizes->count; i++)
		if (sizes->items[i] == row->point.bytes)
			return true;
	for (size_t i = 0; i < results->count && sizes->count; i++)
		if (strcmp(results->items[i].name, row->name) == 0 &&
		    results->items[i].point.bytes != row->point.bytes)
			return false;
	return true;
}

static bool is_wanted(const struct bench_options *options, const struct bench_results *results,
		      const struct bench_row *row)
{
	bool named = options->name_count == 0;

	for (size_t i = 0; i < options->name_count; i++)
		named |= is_named(results, row, options->names[i]);
	return named && has_wanted_size(&options->sizes, results, row);
}

static int print_wanted(struct bench_options *options, const struct bench_results *results)
{
	struct rota_error err;
	int rc = bench_outputs_open(&options->outputs, &results->machine, &err);

	for (size_t i = 0; i < results->count && !rc; i++)
		if (is_wanted(options, results, &results->items[i]))
			rc = bench_outputs_add(&options->outputs, &results->items[i], &err);
	return bench_outputs_close(&options->outputs,
				   rc ? rota_command_report(&err) : ROTA_EXIT_OK);
}

static int check_names_are_in(const struct bench_options *options,
			      const struct bench_results *results)
{
	for (size_t i = 0; i < options->name_count; i++) {
		bool found = false;

		for (size_t j = 0; j < results->count; j++)
			found |= is_named(results, &results->items[j], options->names[i]);
		if (!found)
			return rota_command_misuse("%s has no row '%s'", options->from,
						   options->names[i]);
	}
	return ROTA_EXIT_OK;
}

static int reprint(struct bench_options *options)
{
	struct bench_results results;
	struct rota_error err;
	int status = bench_read_results(options->from, &results, &err)
			     ? rota_command_report(&err)
			     : check_names_are_in(options, &results);

	if (status == ROTA_EXIT_OK)
		status = print_wanted(options, &results);
	free(results.items);
	return status;
}

static int compare(char *const paths[2])
{
	struct bench_results before, after = { 0 };
	int status = ROTA_EXIT_OK;
	struct rota_error err;

	if (bench_read_results(paths[0], &before, &err) ||
	    bench_read_results(paths[1], &after, &err))
		status = rota_command_report(&err);
	else
		bench_print_comparison(stdout, &before, &after);
	free(before.items);
	free(after.items);
	return status;
}

static int perform(struct bench_options *options)
{
	switch (options->task) {
	case BENCH_TIME_ROWS:
		return bench_run(options, bench_nth);
	case BENCH_TIME_GRAPH:
		return bench_time_graph(options);
	case BENCH_SWEEP:
		return bench_sweep_run(&options->sweep);
	case BENCH_REPRINT:
		return reprint(options);
	case BENCH_COMPARE:
		return compare(options->names);
	default:
		bench_print_help();
		return ROTA_EXIT_OK;
	}
}

int rota_bench_main(int argc, char **argv)
{
	struct bench_options options;
	int status = bench_parse_options(argc, argv, &options);

	if (status == ROTA_EXIT_OK)
		status = perform(&options);
	free(options.inputs.items);
	return status;
}
