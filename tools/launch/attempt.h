/* One attempt: a job of its own, from the start of its ranks until all its processes have gone. */
#ifndef ROTA_LAUNCH_ATTEMPT_H
#define ROTA_LAUNCH_ATTEMPT_H

#include "supervisor/launch.h"
#include "tools/launch/logs.h"
#include "tools/launch/pinning.h"
#include "tools/launch/program.h"

/* What every attempt shares. */
struct launch_run {
	struct launch_options options;
	struct launch_program program;
	struct launch_pinning pinning;
	struct launch_folder logs;
	struct rota_launch job; /* all but its commands */
};

/* If a rank fails, that is reported and *@has_failed is set. An error is of the launcher's own. */
int launch_attempt(const struct launch_run *run, unsigned restart_count, bool *has_failed,
		   struct rota_error *err);

#endif
