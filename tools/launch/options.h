/* What the flags mean. */
#ifndef ROTA_LAUNCH_OPTIONS_H
#define ROTA_LAUNCH_OPTIONS_H

#include <limits.h>
#include <netdb.h>
#include <signal.h>

#include "tools/launch/flags.h"
#include "transport/device_set.h"

/* The strings point into the environment and the command line. */
struct launch_options {
	struct launch_flags flags;
	unsigned rank_count;	 /* on this node */
	struct rota_hosts hosts; /* that are one job: all the nodes, or only this */
	unsigned node_count;
	unsigned node_rank;
	unsigned max_restarts;
	char master_address[NI_MAXHOST];
	unsigned master_port; /* 0 for a free one in each attempt */
	char run_id[NAME_MAX - 7];
	int64_t shutdown_timeout_ns;
	sigset_t ending_signals;
	/* By local rank, with a bit for each of STDOUT_FILENO (1) and STDERR_FILENO (2). */
	uint8_t redirects[ROTA_MAX_DEVICES];
	uint8_t tees[ROTA_MAX_DEVICES];
	struct rota_device_set shown;
};

/* Fills in the rest from @options' flags. Returns an exit status. */
int launch_options_interpret(struct launch_options *options);

static inline unsigned launch_first_rank(const struct launch_options *options)
{
	return options->node_rank * options->rank_count;
}

#endif
