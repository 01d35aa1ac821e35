/* A rank's environment: the launcher's, and what torchrun would add to it. */
#ifndef ROTA_LAUNCH_ENVIRONMENT_H
#define ROTA_LAUNCH_ENVIRONMENT_H

#include <rota/status.h>

#include "tools/launch/options.h"
#include "tools/launch/words.h"

/* What may differ from one attempt to the next, or one rank to the next. */
struct launch_circumstances {
	const char *job;
	unsigned restart_count;
	unsigned master_port;
	unsigned local_rank;
	const char *log_folder; /* the rank's; empty if there is none */
};

int launch_environment_make(const struct launch_options *options,
			    const struct launch_circumstances *circumstances,
			    struct launch_words *out, struct rota_error *err);

#endif
