/* What the subcommands share. Results go to standard output, and all else to standard error. */
#ifndef ROTA_TOOLS_COMMAND_H
#define ROTA_TOOLS_COMMAND_H

#include <getopt.h>

#include <rota/status.h>

#include "base/compiler.h"

enum rota_exit {
	ROTA_EXIT_OK = 0,
	ROTA_EXIT_FAILED = 1, /* the job failed */
	ROTA_EXIT_USAGE = 2,  /* bad usage or input */
};

/* Each gets its own name as argv[0], answers --help, and returns an exit status. */
int rota_run_main(int argc, char **argv);
int rota_serve_main(int argc, char **argv);
int rota_plan_main(int argc, char **argv);
int rota_launch_main(int argc, char **argv);
int rota_status_main(int argc, char **argv);
int rota_trace_main(int argc, char **argv);
int rota_topo_main(int argc, char **argv);
int rota_bench_main(int argc, char **argv);
int rota_supervisor_main(int argc, char **argv);
int rota_worker_main(int argc, char **argv);
int rota_survey_main(int argc, char **argv);

/* Names the subcommand in the messages below. */
void rota_command_begin(const char *name);

/* Flushes standard output. Returns @status, or a failure if any output was lost. */
int rota_command_end(int status);

/* Prints @err, and returns the exit status that its code calls for. */
int rota_command_report(const struct rota_error *err);

/* Likewise, but returns @status: for when what failed decides it. A shortage is never misuse. */
int rota_command_report_as(int status, const struct rota_error *err);

/* Prints what is wrong and where help is, and returns ROTA_EXIT_USAGE. */
ROTA_PRINTF(1, 2) int rota_command_misuse(const char *format, ...);

/*
 * getopt_long() with rota's messages: the next option's value, -1 after the last, or '?' once a
 * bad one has been reported, for which the caller returns ROTA_EXIT_USAGE.
 */
int rota_command_option(int argc, char **argv, const char *letters, const struct option *options);

#endif
