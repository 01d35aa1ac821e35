/*
 * Carrying the ranks' output to the launcher's own, and to logs.
 *
 * Only whole lines are shown, so those of different ranks never mix. Writes block: a reader that is
 * slow holds up the ranks, as it would without the launcher, and nothing piles up in between.
 */
#ifndef ROTA_LAUNCH_OUTPUT_H
#define ROTA_LAUNCH_OUTPUT_H

#include <stddef.h>

#include "reactor/reactor.h"

enum {
	LAUNCH_LINE_BYTES = 256 << 10, /* a longer line is shown in parts */
	LAUNCH_TAIL_BYTES = 4096,
};

struct launch_console;

/* One rank's standard output or error. */
struct launch_stream {
	/* The user sets these. */
	struct rota_watch pipe;		/* its fd */
	struct launch_console *console; /* NULL if it is not shown */
	const char *prefix;		/* of each line that is shown, or NULL */
	int log;			/* or -1 */
	bool is_alone;			/* no other rank is shown */
	/* The rest is its own. */
	struct rota_reactor *reactor;
	struct rota_timer patience; /* with a line that has begun */
	char *line;		    /* LAUNCH_LINE_BYTES, of which few are usually touched */
	size_t line_bytes;
	size_t tail_bytes;
	char tail[LAUNCH_TAIL_BYTES]; /* the last that it has carried */
};

/* Call first. Any of the launcher's three standard descriptors that is closed gets /dev/null. */
void launch_output_init(void);

/* For STDOUT_FILENO or STDERR_FILENO. They are the same if both lead to one file. */
struct launch_console *launch_console_of(int fd);

int launch_stream_start(struct launch_stream *stream, struct rota_reactor *reactor,
			struct rota_error *err);

/* Carries what is left, and closes the pipe and the log. It need not have been started. */
void launch_stream_finish(struct launch_stream *stream);

/* The last @count lines of a stream, as far as its tail has them. Returns their size. */
size_t launch_stream_last_lines(const struct launch_stream *stream, unsigned count,
				const char **out);

/* Ends any open line on standard error, so that the launcher can speak. */
void launch_output_interrupt(void);

/* Whether any could not be written, which has been reported. */
bool launch_output_is_lost(void);

#endif
