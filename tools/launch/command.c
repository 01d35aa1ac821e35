/* rota launch: starts ranks of a program, and starts them again if they fail and it may. */
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/process.h"
#include "net/pmix.h"
#include "supervisor/job.h"
#include "tools/command.h"
#include "tools/launch/attempt.h"
#include "tools/launch/hosts.h"
#include "tools/launch/output.h"
#include "tools/launch/signals.h"

static size_t command_line_bytes;

/* With the launcher's command line, a pkill -f meant for it would leave nobody to clear up. */
static void on_fork(const char *title)
{
	launch_signals_restore();
	memset(program_invocation_name, 0, command_line_bytes);
	snprintf(program_invocation_name, command_line_bytes, "%s", title);
}

static int prepare(struct launch_run *run, struct rota_error *err)
{
	const struct launch_options *options = &run->options;

	run->job = (struct rota_launch){
		.program = run->program.path,
		.rank_count = options->rank_count,
		.hosts = &options->hosts,
		.first_rank = launch_first_rank(options),
		.placements = run->pinning.placements,
		.shutdown_timeout_ns = options->shutdown_timeout_ns,
		/* The launcher needs a few descriptors for each rank. */
		.descriptor_limit = rota_raise_descriptor_limit(),
		.on_fork = on_fork,
	};
	rota_job_invent_name(run->job.name);

	int rc = launch_pinning_choose(options, &run->pinning, err);

	if (!rc)
		rc = launch_logs_make_run(options, &run->logs, err);
	if (rc || options->flags.values[FLAG_QUIET])
		return rc;
	launch_pinning_show(options, &run->pinning);
	if (run->logs.path[0])
		fprintf(stderr, "rota launch: logs are in %s\n", run->logs.path);
	return ROTA_OK;
}

static int make_attempts(const struct launch_run *run)
{
	struct rota_error err;
	bool has_failed;

	for (unsigned restarts = 0;; restarts++) {
		const int rc = launch_attempt(run, restarts, &has_failed, &err);

		if (launch_signals_ending())
			return ROTA_EXIT_FAILED;
		if (rc) {
			launch_output_interrupt();
			return rota_command_report(&err);
		}
		if (!has_failed || restarts == run->options.max_restarts)
			return has_failed || launch_output_is_lost() ? ROTA_EXIT_FAILED
								     : ROTA_EXIT_OK;
		fprintf(stderr, "rota launch: restart %u of %u\n", restarts + 1,
			run->options.max_restarts);
	}
}

int rota_launch_main(int argc, char **argv)
{
	static struct launch_run run;
	struct rota_error err;

	launch_output_init();
	if (launch_flags_read(argc, argv, &run.options.flags))
		return ROTA_EXIT_USAGE;
	if (run.options.flags.values[FLAG_HELP]) {
		launch_flags_print_help();
		return ROTA_EXIT_OK;
	}
	/* If it were left ignored, no child's status could be had. */
	signal(SIGCHLD, SIG_DFL);
	if (launch_options_interpret(&run.options) ||
	    launch_program_find(&run.options.flags, &run.program))
		return ROTA_EXIT_USAGE;
	command_line_bytes = (size_t)(strchr(argv[argc - 1], '\0') + 1 - program_invocation_name);
	if (launch_hosts_find(&run.options, &err) || prepare(&run, &err))
		return rota_command_report(&err);
	launch_signals_catch(&run.options.ending_signals);

	const int status = make_attempts(&run);

	rota_pmix_close();
	launch_signals_obey();
	return status;
}
