/* Log folders, laid out as torchrun's are: LOG_DIR/RUN_ID_XXXXXX/attempt_N/LOCAL_RANK/stdout.log */
#ifndef ROTA_LAUNCH_LOGS_H
#define ROTA_LAUNCH_LOGS_H

#include <rota/status.h>

#include "tools/launch/options.h"

/* An empty path stands for no logs. */
struct launch_folder {
	char path[PATH_MAX];
};

/* Makes the run's folder, if the flags call for one. */
int launch_logs_make_run(const struct launch_options *options, struct launch_folder *out,
			 struct rota_error *err);

int launch_logs_make_rank(const struct launch_folder *run, unsigned attempt, unsigned local_rank,
			  struct launch_folder *out, struct rota_error *err);

/* Creates the log of STDOUT_FILENO or STDERR_FILENO. *@out is -1 if there is no folder. */
int launch_logs_open(const struct launch_folder *rank, int stream, int *out,
		     struct rota_error *err);

#endif
