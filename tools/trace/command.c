/* rota trace: records what a running job does. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>

#include "base/error.h"
#include "tools/command.h"
#include "tools/count.h"
#include "tools/trace/timeline.h"
#include "tools/trace/trace.h"
#include "transport/control.h"

#define LOOK_EVERY_NS (2 * ROTA_MS)

enum {
	DEFAULT_MS = 1000,
	LONGEST_MS = 24 * 3600 * 1000,
};

static const char usage[] =
	"Usage: rota trace [JOB] [--output FILE] [--ms N] [--events N]\n\n"
	"Records what JOB, or your only job, does: nodes, batches, transfers, collectives and "
	"sleep.\n"
	"Writes a timeline that Perfetto opens, and prints the critical paths of its requests.\n\n"
	"  -o, --output FILE  The default is rota-trace.json\n"
	"  --ms N             Stop after N milliseconds, or at Ctrl-C; the default is 1000\n"
	"  --events N         Or once a process has recorded about N; the default is 262144\n";

static int find_job(const char *name, struct rota_job_address *out, struct rota_error *err)
{
	rota_job_list jobs = { 0 };
	int rc = name ? rota_control_check_name(name, err) : ROTA_OK;

	if (!rc)
		rc = rota_jobs_find(name, &jobs, err);
	if (!rc && jobs.count == 1)
		*out = jobs.items[0];
	else if (!rc && jobs.count)
		rc = rota_fail(err, ROTA_INVALID_ARGUMENT,
			       "%zu jobs are running; name one of those that rota status shows",
			       jobs.count);
	else if (!rc && name)
		rc = rota_fail(err, ROTA_NOT_FOUND, "no job called '%s' is running", name);
	else if (!rc)
		rc = rota_fail(err, ROTA_NOT_FOUND, "no job is running");
	free(jobs.items);
	return rc;
}

int rota_trace_begin(struct rota_trace *trace, const char *job, const char *path, size_t events,
		     struct rota_error *err)
{
	struct rota_job_address address;
	int rc = find_job(job, &address, err);

	if (rc)
		return rc;
	trace->path = path;
	rc = rota_recording_start(&trace->recording, &address, events, err);
	if (rc)
		rota_error_prefix(err, "job '%s': ", address.name);
	else if (!(trace->file = fopen(path, "we")))
		rc = rota_fail_errno(err, errno, "%s", path);
	if (rc)
		rota_recording_close(&trace->recording);
	return rc;
}

int rota_trace_finish(struct rota_trace *trace, FILE *summary, struct rota_error *err)
{
	struct rota_timeline timeline;

	rota_recording_stop(&trace->recording);

	int rc = rota_timeline_read(&timeline, &trace->recording, err);

	if (!rc)
		rota_timeline_print_json(&timeline, trace->file);
	if ((ferror(trace->file) | fclose(trace->file)) && !rc)
		rc = rota_fail_errno(err, errno, "%s", trace->path);
	if (!rc)
		rc = rota_timeline_print_summary(&timeline, summary, err);
	rota_timeline_free(&timeline);
	rota_recording_close(&trace->recording);
	return rc;
}

static int record(const char *job, const char *path, uint64_t ms, size_t events)
{
	struct rota_trace trace;
	struct rota_error err;
	sigset_t endings;

	sigemptyset(&endings);
	sigaddset(&endings, SIGINT);
	sigaddset(&endings, SIGTERM);
	sigprocmask(SIG_BLOCK, &endings, NULL);
	if (rota_trace_begin(&trace, job, path, events, &err))
		return rota_command_report(&err);

	const int64_t until_ns = rota_now_ns() + (int64_t)ms * ROTA_MS;

	while (sigtimedwait(&endings, NULL, &(struct timespec){ .tv_nsec = LOOK_EVERY_NS }) < 0 &&
	       rota_now_ns() < until_ns && !rota_recording_is_over(&trace.recording))
		continue;
	rota_recording_stop(&trace.recording);
	sigprocmask(SIG_UNBLOCK, &endings, NULL);
	return rota_trace_finish(&trace, stdout, &err) ? rota_command_report(&err) : ROTA_EXIT_OK;
}

int rota_trace_main(int argc, char **argv)
{
	static const struct option known[] = {
		{ "output", required_argument, NULL, 'o' },
		{ "ms", required_argument, NULL, 'm' },
		{ "events", required_argument, NULL, 'e' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	const char *path = "rota-trace.json";
	uint64_t ms = DEFAULT_MS, events = 0;

	for (int option; (option = rota_command_option(argc, argv, "ho:", known)) != -1;) {
		if (option == 'h') {
			fputs(usage, stdout);
			return ROTA_EXIT_OK;
		}
		if (option == 'o')
			path = optarg;
		else if (option == 'm' ? rota_command_count("--ms", optarg, LONGEST_MS, &ms)
				       : option != 'e' ||
						 rota_command_count("--events", optarg,
								    ROTA_MAX_TRACE_EVENTS, &events))
			return ROTA_EXIT_USAGE;
	}
	if (argc - optind > 1)
		return rota_command_misuse("expected at most one job, not %d", argc - optind);
	return record(optind < argc ? argv[optind] : NULL, path, ms, events);
}
