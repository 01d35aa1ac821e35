/* The rota command: finds the subcommand and runs it. */
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "base/nearest.h"
#include "supervisor/job.h"
#include "tools/command.h"

struct command {
	const char *name;
	int (*main)(int argc, char **argv);
	const char *summary;
	bool hidden;
};

static int help_main(int argc, char **argv);

static const struct command commands[] = {
	{ "run", rota_run_main, "Run a graph and print its outputs", false },
	{ "serve", rota_serve_main, "Serve graphs over HTTP, by the KServe v2 protocol", false },
	{ "plan", rota_plan_main, "Check a graph, and show its partitions, edges and cliques",
	  false },
	{ "launch", rota_launch_main, "Start pinned ranks of any program, as torchrun does",
	  false },
	{ "status", rota_status_main, "Show running jobs, and who in them waits for whom", false },
	{ "trace", rota_trace_main, "Record a running job's timeline, and its critical paths",
	  false },
	{ "topo", rota_topo_main, "Show devices, links, and where workers would be pinned", false },
	{ "bench", rota_bench_main, "Time rota beside the machine's floor and its peers", false },
	{ "help", help_main, "Show this list, or a command's options", false },
	{ "supervisor", rota_supervisor_main, NULL, true },
	{ "worker", rota_worker_main, NULL, true },
	{ "survey", rota_survey_main, NULL, true },
};

static void print_usage(FILE *stream)
{
	fputs("Usage: rota COMMAND [ARGUMENT]...\n"
	      "       rota --help | --version\n\n"
	      "Runs a dataflow graph across pinned worker processes, one per device.\n\n"
	      "Commands:\n",
	      stream);
	for (size_t i = 0; i < ROTA_COUNT(commands); i++)
		if (!commands[i].hidden)
			fprintf(stream, "  %-8s%s\n", commands[i].name, commands[i].summary);
	fputs("\nExit status: 0 success, 1 the job failed, 2 bad usage or input.\n", stream);
}

static int refuse_unknown(const char *name)
{
	struct rota_nearest search = { .word = name };

	if (name[0] == '-')
		return rota_command_misuse("unknown option '%s'", name);
	for (size_t i = 0; i < ROTA_COUNT(commands); i++)
		if (!commands[i].hidden)
			rota_nearest_consider(&search, commands[i].name);
	return rota_command_misuse("unknown command '%s'%s", name, rota_nearest_hint(&search).text);
}

static int run_command(int argc, char **argv)
{
	for (size_t i = 0; i < ROTA_COUNT(commands); i++) {
		if (strcmp(commands[i].name, argv[0]) != 0)
			continue;
		if (commands[i].main != help_main)
			rota_command_begin(commands[i].name);
		return commands[i].main(argc, argv);
	}
	return refuse_unknown(argv[0]);
}

static bool asks_for_help(const char *argument)
{
	return strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0;
}

static int help_main(int argc, char **argv)
{
	char flag[] = "--help";

	if (argc > 2)
		return rota_command_misuse("help takes one command, not %d", argc - 1);
	if (argc == 2 && !asks_for_help(argv[1]))
		return run_command(2, (char *[]){ argv[1], flag, NULL });
	print_usage(stdout);
	return ROTA_EXIT_OK;
}

static int dispatch(int argc, char **argv)
{
	if (argc < 1) {
		print_usage(stderr);
		return ROTA_EXIT_USAGE;
	}
	if (asks_for_help(argv[0]))
		return help_main(argc, argv);
	if (strcmp(argv[0], "--version") == 0) {
		printf("rota %s\n", rota_version());
		return ROTA_EXIT_OK;
	}
	return run_command(argc, argv);
}

int main(int argc, char **argv)
{
	rota_job_use_this_program();
	return rota_command_end(dispatch(argc - 1, argv + 1));
}
