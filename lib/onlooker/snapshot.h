/*
 * A snapshot: a private copy of how a job stands, taken from outside it. Taking one writes nothing
 * that the job shares, and waits for none of its processes.
 *
 * Every number in it has been checked, and every string ends. The strings are the user's bytes,
 * so whoever shows them must escape them. The parts are read one after another, and in a busy job
 * they need not be of one instant.
 */
#ifndef ROTA_ONLOOKER_SNAPSHOT_H
#define ROTA_ONLOOKER_SNAPSHOT_H

#include "onlooker/processes.h"
#include "transport/bulletin.h"

enum {
	ROTA_VIEW_NAME_BYTES = 128 /* a longer name is cut short */
};

enum rota_graph_state {
	ROTA_GRAPH_READY,
	ROTA_GRAPH_STARTING,
	ROTA_GRAPH_RECOVERING,
	ROTA_GRAPH_DOWN, /* for good */
};

struct rota_graph_view {
	char name[ROTA_VIEW_NAME_BYTES];
	char path[2 * ROTA_VIEW_NAME_BYTES]; /* empty for a built graph */
	enum rota_graph_state state;
	uint32_t era; /* 0 unless it is ready */
	struct rota_device_set workers;
	struct rota_error cause; /* if it is recovering or down */
};

enum rota_clique_state {
	ROTA_CLIQUE_FORMED,
	ROTA_CLIQUE_FORMING,
	ROTA_CLIQUE_DOWN,
};

struct rota_clique_view {
	struct rota_device_set members;
	const struct rota_graph_view *graph; /* for CPUs; GPU cliques are shared between graphs */
	enum rota_clique_state state;
	uint32_t incarnation; /* 0 while it is down */
};

struct rota_node_view {
	const char *op; /* NULL if there is no node */
	const struct rota_graph_view *graph;
	uint32_t line; /* or 0 */
	char name[ROTA_VIEW_NAME_BYTES];
};

struct rota_iteration_view {
	uint64_t number;
	char loop[ROTA_VIEW_NAME_BYTES];
};

struct rota_wait_view {
	/*
	 * What it awaits are seats of the job. Its envelope has a step, of a client's seat; or else
	 * it has a call, which rota_call_text() describes.
	 */
	struct rota_wait_record record;
	int64_t lasted_ns;
	const struct rota_graph_view *graph; /* NULL for a rank */
	struct rota_node_view node;
	struct rota_iteration_view loops[ROTA_BULLETIN_LOOPS]; /* outermost first */
};

enum rota_member_state {
	ROTA_MEMBER_RUNNING,
	ROTA_MEMBER_ASLEEP, /* in rota, with nothing to do but wait */
	ROTA_MEMBER_STARTING,
	ROTA_MEMBER_JOINING, /* a rank that waits for the absent ones */
	ROTA_MEMBER_LEFT,
	/* From here on it is a fault, whether or not anyone waits for it. */
	ROTA_MEMBER_ABSENT,
	ROTA_MEMBER_STOPPED,
	ROTA_MEMBER_RESTARTING,
	ROTA_MEMBER_DEAD,
};

struct rota_member_view {
	uint32_t seat;
	uint32_t incarnation; /* 0 while the seat is empty */
	pid_t pid;	      /* 0 if it has no process */
	unsigned host;	      /* of one on another, only what its supervisor reports is known */
	enum rota_member_state state;
	/* A worker's or a rank's. */
	struct rota_device_id device;
	struct rota_placement placement;
	struct rota_device_set talks;
	/* A worker's. */
	uint32_t restarts;
	char last_loss[sizeof(((struct rota_worker_record *)0)->last_loss)];
	struct rota_node_view node;	/* that it is running */
	struct rota_node_view gpu_node; /* that its GPU is */
	bool gpu_in_collective;
	/* Anyone's. */
	bool has_counts; /* the next two are known: it has published them lately */
	uint32_t steps;	 /* in progress; or a client's requests, or a rank's collectives */
	uint32_t ready_steps;
	uint64_t unread;
	bool is_current; /* it has not run since it said all this; else unread may be too high */
	uint64_t held_bytes;
	uint64_t lent_bytes;
	uint64_t reserved_bytes;
	/* Those of a rank that is stopped or dead are what it was in. */
	ROTA_ARRAY(struct rota_wait_view) waits;
	bool has_more_waits;
};

struct rota_snapshot {
	struct rota_job_address job;
	bool supervisor_is_stopped;
	bool has_ranks;
	struct rota_error failure; /* if it has failed for good */
	unsigned host_count;	   /* 0 for a job of one */
	unsigned host;		   /* this one */
	char host_names[ROTA_MAX_HOSTS][ROTA_HOST_NAME_BYTES];
	unsigned graph_count;
	unsigned device_count;
	unsigned seat_count; /* the devices' seats come first; a client's may be empty */
	struct rota_member_view *members; /* by seat */
	ROTA_ARRAY(struct rota_clique_view) cliques;
	struct rota_graph_view graphs[ROTA_MAX_GRAPHS];
};

/*
 * Returns ROTA_NOT_FOUND (the job has ended, or has only just begun), ROTA_FAILED_PRECONDITION (it
 * is of another release, or PID namespace) or ROTA_PERMISSION_DENIED.
 */
int rota_snapshot_take(const struct rota_job_address *job, struct rota_snapshot **out,
		       struct rota_error *err);
void rota_snapshot_free(struct rota_snapshot *snapshot);

static inline bool rota_seat_is_worker(const struct rota_snapshot *snapshot, unsigned seat)
{
	return !snapshot->has_ranks && seat < snapshot->device_count;
}

static inline bool rota_member_is_halted(const struct rota_member_view *member)
{
	return member->state >= ROTA_MEMBER_LEFT;
}

static inline bool rota_wait_has_step(const struct rota_wait_view *wait)
{
	return wait->record.kind < ROTA_AWAITS_CALL;
}

static inline bool rota_wait_is_for(const struct rota_wait_view *wait, unsigned seat)
{
	if (wait->record.awaits_client)
		return seat == wait->record.envelope.step.seat;
	return seat < ROTA_MAX_DEVICES && rota_device_set_has(&wait->record.awaited, seat);
}

static inline bool rota_waits_share_step(const struct rota_wait_view *a,
					 const struct rota_wait_view *b)
{
	return memcmp(&a->record.envelope.step, &b->record.envelope.step,
		      sizeof(struct rota_step_id)) == 0;
}

#endif
