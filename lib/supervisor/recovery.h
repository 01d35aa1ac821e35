/*
 * Keeping a job's workers and GPU cliques in service. Whatever happens to one is only noted; then
 * rota_recovery_review() works out what follows from how things stand.
 */
#ifndef ROTA_SUPERVISOR_RECOVERY_H
#define ROTA_SUPERVISOR_RECOVERY_H

#include "base/list.h"
#include "reactor/reactor.h"
#include "supervisor/children.h"
#include "transport/board.h"
#include "transport/control.h"

struct rota_supervisor;

/* Why a worker or a clique was last lost, and when it may be tried again. */
struct rota_outage {
	struct rota_error cause;
	uint64_t number; /* counts the job's outages; 0 if it has had none */
	unsigned in_a_row;
	bool is_for_good;
	int64_t retry_ns;
	int64_t ended_ns; /* 0 while it lasts */
};

/* How long one of a worker's signs of life has stayed the same. */
struct rota_silence {
	uint64_t sign;
	int64_t lasted_ns;
};

/* One process. It outlasts its place in the seat until it has been reaped. */
struct rota_worker {
	struct rota_member *member;
	struct rota_list place;
	struct rota_child child;
	struct rota_task vigil; /* waits for its lifeline */
	int vigil_result;
	bool has_vigil;
	bool is_ready;
	bool is_lost;
	bool is_dying; /* its own thread has ended, and the kernel is taking the rest apart */
	struct rota_silence loop, device, abort, stop;
};

/* A device's seat. */
struct rota_post {
	struct rota_worker *worker; /* until it can no longer write to the seat */
	struct rota_outage outage;
	bool has_lifeline;
	/* If the seat is another host's, as that says. */
	bool is_ready_afar;
	uint64_t outages_afar;
};

struct rota_formation {
	struct rota_device_set needs; /* the clique's members, and their sequencer */
	uint64_t graphs;	      /* a bit for each that uses it */
	uint32_t incarnation;	      /* 0 if there is none */
	struct rota_device_set unformed;
	struct rota_outage outage;
};

struct rota_recovery {
	struct rota_recovery_policy policy;
	struct rota_list workers;
	struct rota_timer resumption; /* for the first back-off to end */
	struct rota_timer watchdog;
	int64_t watched_ns;
	uint64_t outage_count;
	uint64_t published_outages[ROTA_MAX_GRAPHS]; /* whose cause the board has */
	struct rota_post posts[ROTA_MAX_DEVICES];
	struct rota_formation formations[ROTA_MAX_GPU_CLIQUES];
};

/* recovery.c */

/* Ends and begins eras, tells the members, and starts the workers and cliques that are due. */
void rota_recovery_review(struct rota_supervisor *supervisor);

/* Before the job has started, this fails it. @remedy is, say, "restarted". */
void rota_outage_begin(struct rota_supervisor *supervisor, struct rota_outage *outage,
		       const struct rota_error *cause, const char *remedy);

/* Whether it may be tried now. If it may be later, there is a review then. */
bool rota_outage_is_due(struct rota_supervisor *supervisor, const struct rota_outage *outage);

bool rota_post_is_ready(const struct rota_post *post);

/* workers.c */

/* Starts one in each seat that is free and due. */
void rota_workers_start(struct rota_supervisor *supervisor);

void rota_worker_note_ready(struct rota_worker *worker);

/* Fails its graphs now, kills it if need be, and has it replaced. The first cause stands. */
void rota_worker_lose(struct rota_worker *worker, const struct rota_error *cause);

/* Loses it if it is seen to be exiting. */
void rota_worker_check_alive(struct rota_worker *worker);

/* Accounts for the children that have exited. */
void rota_workers_reap(struct rota_supervisor *supervisor);

void rota_workers_kill(struct rota_supervisor *supervisor);
void rota_worker_free(struct rota_worker *worker);

/* cliques.c */

bool rota_formation_is_ready(const struct rota_formation *formation);

/* Gives up the cliques that have lost a worker, and starts those that can form. */
void rota_cliques_review(struct rota_supervisor *supervisor);

/* Puts that on the board, and says whether it has changed. Their eras must have ended first. */
bool rota_cliques_publish(struct rota_supervisor *supervisor);

/* Acts on a packet about a clique from the worker in @seat. */
void rota_cliques_hear(struct rota_supervisor *supervisor, uint32_t seat,
		       struct rota_packet *packet);

/* watchdog.c */

int rota_watchdog_start(struct rota_supervisor *supervisor, struct rota_error *err);

#endif
