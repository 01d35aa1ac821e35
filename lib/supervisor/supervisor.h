/*
 * The supervisor: it places and starts a job's workers, introduces members to each other, and
 * tells them who has gone. It is never on the path of a request, and never blocks on a member.
 */
#ifndef ROTA_SUPERVISOR_SUPERVISOR_H
#define ROTA_SUPERVISOR_SUPERVISOR_H

#include <sys/types.h>

#include "base/list.h"
#include "reactor/reactor.h"
#include "transport/board.h"
#include "transport/control.h"

/* The other end of one socket: a worker, a rank or a client. */
struct rota_member {
	struct rota_supervisor *supervisor;
	struct rota_list place;
	struct rota_watch socket;
	struct rota_watch exit; /* a pidfd: a forked child may keep the socket open */
	pid_t pid;
	uint32_t seat;	      /* ROTA_ANY_SEAT until it has one */
	uint32_t incarnation; /* 0 until it has said hello */
	struct rota_fds fds;  /* its memory and eventfd */
	bool is_worker;
	bool welcomed;
	bool complete;
	bool ready;
	bool gone;			  /* a device stays, so that all it has sent can be read */
	struct rota_clique_offer offer;	  /* a worker's latest */
	struct rota_device_set unoffered; /* the members that have yet to be sent it */
	uint32_t told[ROTA_MAX_SEATS];	  /* who it believes to be in each seat */
};

struct rota_supervisor {
	struct rota_reactor *reactor;
	struct rota_board *board;
	struct rota_fds shared; /* the board, then the plans */
	struct rota_watch owner;
	struct rota_watch owner_exit;
	struct rota_watch listener;
	struct rota_watch children; /* a signalfd */
	struct rota_timer retry;    /* of what could not be sent or accepted */
	struct rota_timer grace;    /* for workers to exit in */
	struct rota_list members;
	uint32_t last_incarnation;
	unsigned workers_alive;
	unsigned workers_ready;
	bool assembled; /* every device has said hello */
	bool started;	/* the owner has had its answer */
	bool stopping;
	struct rota_member *seated[ROTA_MAX_SEATS];
	bool talks[ROTA_MAX_DEVICES][ROTA_MAX_DEVICES];
};

/* Runs the job that its owner asks for on @socket, until the owner goes. */
int rota_supervise(int socket, struct rota_error *err);

/* Ends the job's work: the first failure is what every member hears. */
void rota_supervisor_fail(struct rota_supervisor *supervisor, const struct rota_error *failure);

/* Tells the owner, and lets clients in. */
void rota_supervisor_announce(struct rota_supervisor *supervisor);

void rota_supervisor_retry_soon(struct rota_supervisor *supervisor);

/* Calls @watch's callback when @pid exits, where the kernel can tell. */
void rota_supervisor_watch_exit(struct rota_supervisor *supervisor, struct rota_watch *watch,
				pid_t pid);

/* Stops watching, and closes the descriptor if there is one. */
void rota_supervisor_drop_watch(struct rota_supervisor *supervisor, struct rota_watch *watch);

/* members.c */

/* Takes over @socket. NULL if it cannot be watched. */
struct rota_member *rota_member_add(struct rota_supervisor *supervisor, int socket, pid_t pid,
				    struct rota_error *err);

/* Acts on the packets that it has sent, and says whether it is still there. */
bool rota_member_read(struct rota_member *member);

void rota_member_free(struct rota_member *member);

/* introductions.c */

/* Sends each member what it does not know yet, as far as its socket has room. */
void rota_supervisor_tell_all(struct rota_supervisor *supervisor);
void rota_supervisor_tell_devices(struct rota_supervisor *supervisor);
void rota_member_tell(struct rota_member *member);

/* workers.c */

int rota_supervisor_start_workers(struct rota_supervisor *supervisor, struct rota_error *err);

/* Kills the workers that have not exited after a short while. */
void rota_supervisor_hurry_workers(struct rota_supervisor *supervisor);

/* layout.c */

/* Makes the board for the plans or the ranks: the devices, their cores, and who talks to whom. */
int rota_supervisor_lay_out(struct rota_supervisor *supervisor, struct rota_fds *plans,
			    unsigned rank_count, struct rota_error *err);

#endif
