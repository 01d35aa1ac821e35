/* rota status: this user's running jobs, and who in them waits for whom. */
#include "tools/status.h"

#include <locale.h>
#include <stdlib.h>

#include "base/error.h"
#include "tools/command.h"
#include "tools/count.h"
#include "transport/control.h"

enum {
	DEFAULT_INTERVAL_MS = 1000,
	LONGEST_INTERVAL_MS = 3600 * 1000,
};

static const char usage[] =
	"Usage: rota status [JOB] [--json] [--watch [--interval MS]]\n\n"
	"Shows JOB, or all of your running jobs: workers or ranks, clients, queues, arenas,\n"
	"cliques, who waits for whom, and who is at fault. It only reads their shared memory,\n"
	"so it works on a job that is hung.\n\n"
	"  --json         Print one JSON object, on one line\n"
	"  --watch        Go on until interrupted, or until JOB ends\n"
	"  --interval MS  Look every MS milliseconds; the default is 1000\n";

/* One that has ended since it was found is left out. */
static int print_job(FILE *stream, const struct rota_job_address *job, bool json, size_t *count,
		     struct rota_error *err)
{
	struct rota_snapshot *snapshot = NULL;
	const int rc = rota_snapshot_take(job, &snapshot, err);

	if (rc == ROTA_NOT_FOUND)
		return ROTA_OK;
	if ((*count)++)
		fputs(json ? ", " : "\n", stream);
	if (rc)
		(json ? rota_unreadable_print_json : rota_unreadable_print_text)(stream, job, err);
	else
		(json ? rota_snapshot_print_json : rota_snapshot_print_text)(stream, snapshot);
	rota_snapshot_free(snapshot);
	return rc;
}

static int print_jobs(FILE *stream, const rota_job_list *jobs, bool json, size_t *count,
		      struct rota_error *err)
{
	struct rota_error why;
	int rc = ROTA_OK;

	fputs(json ? "{\"jobs\": [" : "", stream);
	for (size_t i = 0; i < jobs->count; i++)
		if (print_job(stream, &jobs->items[i], json, count, &why) && !rc)
			rc = rota_fail(err, ROTA_UNAVAILABLE,
				       "cannot read the job of supervisor %d",
				       jobs->items[i].supervisor);
	if (json)
		fputs("]}\n", stream);
	else if (!*count)
		fputs("No jobs are running.\n", stream);
	return rc;
}

int rota_status_print(FILE *stream, const struct rota_status_options *options,
		      struct rota_error *err)
{
	size_t job_count = 0;
	rota_job_list jobs;
	int rc = rota_jobs_find(options->job, &jobs, err);

	if (!rc && (jobs.count || !options->job))
		rc = print_jobs(stream, &jobs, options->json, &job_count, err);
	free(jobs.items);
	if (!rc && options->job && !job_count)
		return rota_fail(err, ROTA_NOT_FOUND, "no job called '%s' is running",
				 options->job);
	return rc;
}

static int show(const struct rota_status_options *options)
{
	struct rota_error err;

	setlocale(LC_CTYPE, ""); /* which says what is printable */
	if (options->job && rota_control_check_name(options->job, &err))
		return rota_command_report(&err);
	if (options->watch)
		return rota_status_watch(options);
	return rota_status_print(stdout, options, &err) ? rota_command_report(&err) : ROTA_EXIT_OK;
}

int rota_status_main(int argc, char **argv)
{
	static const struct option known[] = {
		{ "json", no_argument, NULL, 'j' },
		{ "watch", no_argument, NULL, 'w' },
		{ "interval", required_argument, NULL, 'i' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	struct rota_status_options options = { 0 };
	uint64_t interval_ms = 0;

	for (int option; (option = rota_command_option(argc, argv, "h", known)) != -1;) {
		if (option == 'h') {
			fputs(usage, stdout);
			return ROTA_EXIT_OK;
		}
		if (option == 'j')
			options.json = true;
		else if (option == 'w')
			options.watch = true;
		else if (option != 'i' || rota_command_count("--interval", optarg,
							     LONGEST_INTERVAL_MS, &interval_ms))
			return ROTA_EXIT_USAGE;
	}
	if (argc - optind > 1)
		return rota_command_misuse("expected at most one job, not %d", argc - optind);
	if (interval_ms && !options.watch)
		return rota_command_misuse("--interval needs --watch");
	options.job = optind < argc ? argv[optind] : NULL;
	options.interval_ns = (int64_t)(interval_ms ?: DEFAULT_INTERVAL_MS) * ROTA_MS;
	return show(&options);
}
