/* What the files of rota status share. */
#ifndef ROTA_TOOLS_STATUS_H
#define ROTA_TOOLS_STATUS_H

#include <stdio.h>

#include "onlooker/blame.h"

struct rota_status_options {
	const char *job; /* NULL for all */
	bool json;
	bool watch;
	int64_t interval_ns;
};

/* status.c */

/* Returns ROTA_NOT_FOUND, or ROTA_UNAVAILABLE if in some job's place it could only say why not. */
int rota_status_print(FILE *stream, const struct rota_status_options *options,
		      struct rota_error *err);

/* status_words.c: what both forms call things. */

extern const char *const rota_graph_state_names[];
extern const char *const rota_clique_state_names[];
extern const char *const rota_member_state_names[];

/* Such as "worker GPU:1", "rank 3" or "client 4711". */
struct rota_seat_text rota_member_text(const struct rota_snapshot *snapshot, unsigned seat);

/* Prints a user's bytes, with \xNN for those that a terminal would not show as text. */
void rota_print_escaped(FILE *stream, const char *text);

void rota_print_duration(FILE *stream, int64_t duration_ns);
void rota_print_node(FILE *stream, const struct rota_node_view *node);

/* Says who is at fault, in one line without its end. */
void rota_print_verdict(FILE *stream, const struct rota_snapshot *snapshot,
			const struct rota_blame *blame);

/* status_text.c and status_json.c */

void rota_snapshot_print_text(FILE *stream, const struct rota_snapshot *snapshot);
void rota_snapshot_print_json(FILE *stream, const struct rota_snapshot *snapshot);
void rota_unreadable_print_text(FILE *stream, const struct rota_job_address *job,
				const struct rota_error *why);
void rota_unreadable_print_json(FILE *stream, const struct rota_job_address *job,
				const struct rota_error *why);

/* status_watch.c: returns an exit status. */
int rota_status_watch(const struct rota_status_options *options);

#endif
