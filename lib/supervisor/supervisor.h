/*
 * The supervisor: it places and starts a job's workers, replaces those that are lost, introduces
 * members to each other, and tells them who has gone. It is never on the path of a request, and
 * never blocks on a member.
 */
#ifndef ROTA_SUPERVISOR_SUPERVISOR_H
#define ROTA_SUPERVISOR_SUPERVISOR_H

#include <sys/types.h>

#include "supervisor/ranks.h"
#include "supervisor/recovery.h"

/* The other end of one socket: a worker, a rank or a client. Or a stand-in for another host's. */
struct rota_member {
	struct rota_supervisor *supervisor;
	struct rota_list place;
	struct rota_watch socket;
	struct rota_watch exit; /* a pidfd: a forked child may keep the socket open */
	pid_t pid;
	uint32_t seat;	      /* ROTA_ANY_SEAT until it has one */
	uint32_t incarnation; /* 0 until it has said hello */
	struct rota_fds fds;  /* its memory and eventfd; a stand-in's address, once known */
	struct rota_net_address *address; /* if it is this host's, and talks to others */
	struct rota_worker *worker;	  /* NULL unless it is one */
	bool welcomed;
	bool complete;
	bool gone; /* a rank stays, so that all it has sent can be read */
	struct rota_device_set
		unread; /* the seats whose introductions a client may not have read */
	uint32_t told[ROTA_MAX_SEATS]; /* who it believes to be in each seat */
};

struct rota_supervisor {
	struct rota_reactor *reactor;
	struct rota_board *board;
	struct rota_fds shared; /* the board, then the plans */
	const struct rota_plan *plans[ROTA_MAX_GRAPHS];
	struct rota_watch owner;
	struct rota_watch owner_exit;
	struct rota_watch listener;
	struct rota_watch signals; /* a signalfd */
	struct rota_timer retry;   /* of what could not be sent, accepted or started */
	struct rota_timer grace;   /* for workers to exit in */
	struct rota_timer heartbeat;
	struct rota_federation *federation; /* NULL in a job of one host */
	struct rota_list members;
	uint32_t last_incarnation;
	bool assembled; /* every rank has said hello */
	bool started;	/* the owner has had its answer */
	bool detached;	/* the owner has left the job to its ranks */
	bool stopping;
	struct rota_member *seated[ROTA_MAX_SEATS];
	struct rota_recovery recovery;
	struct rota_ranks ranks;
};

/* Runs the job that its owner asks for on @socket, until the owner goes. @launch may be NULL. */
int rota_supervise(int socket, const struct rota_launch *launch, struct rota_error *err);

/* Ends the job. What is left of its processes is killed. */
void rota_supervisor_stop(struct rota_supervisor *supervisor);

/* The failure of a job that the owner on @host has stopped. */
void rota_supervisor_describe_stop(const struct rota_supervisor *supervisor, unsigned host,
				   struct rota_error *out);

/* Ends the job's work: the first failure is what every member hears. */
void rota_supervisor_fail(struct rota_supervisor *supervisor, const struct rota_error *failure);

static inline bool rota_supervisor_has_failed(const struct rota_supervisor *supervisor)
{
	return atomic_load(&supervisor->board->failure_plus_one);
}

/* The number of a new member, era or clique. If there are none left, the job fails. */
uint32_t rota_supervisor_next_incarnation(struct rota_supervisor *supervisor);

/* Tells the owner, and lets clients in. */
void rota_supervisor_announce(struct rota_supervisor *supervisor);

void rota_supervisor_retry_soon(struct rota_supervisor *supervisor);

/* Stops a detached job that has no rank left. */
void rota_supervisor_stop_if_deserted(struct rota_supervisor *supervisor);

/* Calls @watch's callback when @pid exits, where the kernel can tell. */
void rota_supervisor_watch_exit(struct rota_supervisor *supervisor, struct rota_watch *watch,
				pid_t pid);

/* Stops watching, and closes the descriptor if there is one. */
void rota_supervisor_drop_watch(struct rota_supervisor *supervisor, struct rota_watch *watch);

/* members.c */

/* Takes over @socket. NULL if it cannot be watched, which the other end is told too. */
struct rota_member *rota_member_add(struct rota_supervisor *supervisor, int socket, pid_t pid,
				    struct rota_error *err);

/* Seats it. NULL if memory ran out. */
struct rota_member *rota_member_add_stand_in(struct rota_supervisor *supervisor, uint32_t seat,
					     uint32_t incarnation, pid_t pid);

/* Introduces the ranks once all have joined. */
void rota_supervisor_review_ranks(struct rota_supervisor *supervisor);

/* Fails a client, which keeps its seat, and so what it was lent, until it closes. */
void rota_member_cut_off(const struct rota_member *client, const struct rota_error *cause);

/* Acts on what the worker in @seat says of a client or a clique, or has the leader do so. */
void rota_supervisor_judge(struct rota_supervisor *supervisor, uint32_t seat,
			   struct rota_packet *packet);

/* Acts on the packets that it has sent, and says whether it is still there. */
bool rota_member_read(struct rota_member *member);

/* Empties its seat, if it has one. Others are told later. */
void rota_member_unseat(struct rota_member *member);

void rota_member_free(struct rota_member *member);

/* introductions.c */

/* Sends each member what it does not know yet, as far as its socket has room. */
void rota_supervisor_tell_all(struct rota_supervisor *supervisor);
void rota_supervisor_tell_devices(struct rota_supervisor *supervisor);
void rota_member_tell(struct rota_member *member);

/* Sends a packet from @member on to the peer that it names, if that one knows it and has room. */
void rota_member_pass_on(const struct rota_member *member, struct rota_packet *packet,
			 const struct rota_fds *fds);

/* Makes members look at the board, and wakes those that sleep. */
void rota_supervisor_nudge_all(struct rota_supervisor *supervisor);
void rota_member_nudge(const struct rota_member *member);

/* layout.c */

/* Makes the board for the plans or the ranks: the devices, their cores, and who talks to whom. */
int rota_supervisor_lay_out(struct rota_supervisor *supervisor, struct rota_fds *plans,
			    const struct rota_packet *request, struct rota_error *err);

#endif
