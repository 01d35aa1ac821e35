/* The command line as text: torchrun's flags in both spellings, and its PET_ variables. */
#ifndef ROTA_LAUNCH_FLAGS_H
#define ROTA_LAUNCH_FLAGS_H

#include <stdbool.h>

enum launch_flag {
	FLAG_NPROC_PER_NODE,
	FLAG_NNODES,
	FLAG_NODE_RANK,
	FLAG_MASTER_ADDR,
	FLAG_MASTER_PORT,
	FLAG_LOCAL_ADDR,
	FLAG_STANDALONE,
	FLAG_RDZV_BACKEND,
	FLAG_RDZV_ENDPOINT,
	FLAG_RDZV_ID,
	FLAG_RDZV_CONF,
	FLAG_MAX_RESTARTS,
	FLAG_MONITOR_INTERVAL,
	FLAG_START_METHOD,
	FLAG_ROLE,
	FLAG_SIGNALS_TO_HANDLE,
	FLAG_SHUTDOWN_TIMEOUT,
	FLAG_MODULE,
	FLAG_NO_PYTHON,
	FLAG_RUN_PATH,
	FLAG_LOG_DIR,
	FLAG_REDIRECTS,
	FLAG_TEE,
	FLAG_LOCAL_RANKS_FILTER,
	FLAG_LOGS_SPECS,
	FLAG_DUPLICATE_STDOUT_FILTERS,
	FLAG_DUPLICATE_STDERR_FILTERS,
	FLAG_EVENT_LOG_HANDLER,
	FLAG_NUMA_BINDING,
	FLAG_VIRTUAL_LOCAL_RANK,
	/* rota's own, which have no variable. */
	FLAG_NO_PIN,
	FLAG_QUIET,
	FLAG_HELP,
	FLAG_COUNT,
};

struct launch_flags {
	const char *values[FLAG_COUNT]; /* NULL if it is unset, or empty, and has no default */
	char **words;			/* the program and its arguments; ends with NULL */
};

struct launch_flag_text {
	char text[40];
};

/* Refuses what rota cannot honour whatever the other flags say. Returns an exit status. */
int launch_flags_read(int argc, char **argv, struct launch_flags *out);

/* Such as "--max-restarts". */
struct launch_flag_text launch_flag_text(enum launch_flag flag);

void launch_flags_print_help(void);

#endif
