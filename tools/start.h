/* Starting a job of graph files, and the flags for that which rota run and rota serve share. */
#ifndef ROTA_TOOLS_START_H
#define ROTA_TOOLS_START_H

#include <rota/job.h>

struct rota_start {
	char *const *paths;
	unsigned path_count; /* at most ROTA_MAX_GRAPHS */
	uint64_t workers;
	struct rota_job_options job; /* less its size, graphs and hosts */
	struct rota_hosts hosts;     /* if a launcher has started it */
};

/* Past any letter, so that a command's own options are free to use those. */
enum rota_start_option {
	ROTA_OPTION_CPU = 0x100,
	ROTA_OPTION_WORKERS,
	ROTA_OPTION_STUCK_LIMIT,
};

/* For a command's table of options, and for its help. */
/* clang-format off */
#define ROTA_START_OPTIONS \
	{ "cpu", no_argument, NULL, ROTA_OPTION_CPU }, \
	{ "workers", required_argument, NULL, ROTA_OPTION_WORKERS }, \
	{ "stuck-limit", required_argument, NULL, ROTA_OPTION_STUCK_LIMIT }
/* clang-format on */

#define ROTA_START_USAGE                                                                         \
	"  --cpu                   Run GPU:n as CPU:n\n"                                         \
	"  --workers N             Use N in place of the graph's own 'workers'\n"                \
	"  --stuck-limit SECONDS   Kill a worker that is stopped, or in one kernel, this long\n" \
	"                          (default 60)\n"

/*
 * Call it before doing what only host 0 should. Under mpirun or srun, any other host takes its part
 * in the job here, until that ends. True if the command has nothing left but to exit with *@status.
 */
bool rota_start_follow(struct rota_start *start, int *status);

/* These return an exit status, having reported any failure. */

/* Takes what rota_command_option() returned, if the command does not know it. */
int rota_start_take_option(struct rota_start *start, int option);

int rota_start_job(const struct rota_start *start, struct rota_job **out);

/* In place of that, so that no other host waits for this one. */
int rota_start_refuse(const struct rota_start *start, const struct rota_error *cause);

#endif
