/* A trace from start to file, for rota trace and for rota run --trace. */
#ifndef ROTA_TOOLS_TRACE_TRACE_H
#define ROTA_TOOLS_TRACE_TRACE_H

#include <stdio.h>

#include "onlooker/recording.h"

struct rota_trace {
	const char *path;
	FILE *file;
	struct rota_recording recording;
};

/* With a NULL @job, the user's only one. If it fails, there is nothing to finish. */
int rota_trace_begin(struct rota_trace *trace, const char *job, const char *path, size_t events,
		     struct rota_error *err);

/* Writes the file, and prints what it comes to on @summary. */
int rota_trace_finish(struct rota_trace *trace, FILE *summary, struct rota_error *err);

#endif
