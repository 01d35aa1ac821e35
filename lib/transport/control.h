/*
 * The packets that pass, with descriptors, on the socket between the supervisor and each other
 * process. No request ever waits for one.
 */
#ifndef ROTA_TRANSPORT_CONTROL_H
#define ROTA_TRANSPORT_CONTROL_H

#include <stdbool.h>
#include <stdint.h>

#include <rota/job.h>

#include "device/device.h"

enum {
	ROTA_PACKET_MAX_FDS = ROTA_MAX_GRAPHS + 1,
	ROTA_CONTROL_FD = 3, /* where the supervisor and the workers find their sockets */
};

enum rota_packet_kind {
	/* In either direction. */
	ROTA_PACKET_FAILED = 1, /* with the error; a worker may blame the client in the seat */
	ROTA_PACKET_READY,	/* a worker, or the whole job, can take requests */
	ROTA_PACKET_CARDS,	/* packed: a host's card for its owner, and all of them in return */
	/* To the supervisor. */
	ROTA_PACKET_START,     /* from the job's owner, with the plans */
	ROTA_PACKET_DETACH,    /* from the owner, which then hangs up */
	ROTA_PACKET_SIGNAL,    /* from the owner, for the ranks that it has launched */
	ROTA_PACKET_HELLO,     /* with the member's memory and eventfd; a rank names its seat */
	ROTA_PACKET_CAUGHT_UP, /* a client has read its introductions, and can be sent more */
	/* Likewise, from a member with peers on other hosts. */
	ROTA_PACKET_ADDRESS,	 /* with that, packed */
	ROTA_PACKET_NOTICE,	 /* it has left, or failed the job */
	ROTA_PACKET_UNREACHABLE, /* the peer in this seat is, with the error */
	/* Likewise, of one incarnation of a GPU clique, whose number stands in for the seat. */
	ROTA_PACKET_CLIQUE_ID, /* from its rank 0 */
	ROTA_PACKET_CLIQUE_FORMED,
	ROTA_PACKET_CLIQUE_BROKEN, /* with the error */
	/* To the supervisor for the peer in this seat, and on to that one with the sender's. */
	ROTA_PACKET_WINDOW, /* with its descriptor */
	/* From the supervisor. */
	ROTA_PACKET_WELCOME,  /* to this seat, with the board and the plans */
	ROTA_PACKET_PEER,     /* in this seat, with its memory and eventfd, or its address */
	ROTA_PACKET_COMPLETE, /* the devices that are there have been introduced */
	ROTA_PACKET_GONE,     /* the peer in this seat has left the job */
	ROTA_PACKET_ENDED,    /* to the owner, with any error: a job of several hosts is over */
	/* Likewise, to an owner that has launched ranks. */
	ROTA_PACKET_RANK_FAILED, /* with the error, and its index if it is on this host */
	ROTA_PACKET_RANKS_ENDED,
};

#define ROTA_ANY_SEAT UINT32_MAX

/* What struct rota_job_options says of recovery, with the defaults filled in. */
struct rota_recovery_policy {
	uint32_t max_restarts;
	int64_t restart_delay_ns;
	int64_t stuck_limit_ns; /* or ROTA_NEVER */
};

struct rota_packet {
	uint32_t version; /* first in every release, and set by rota_control_send() */
	uint32_t kind;
	uint32_t seat;
	uint32_t incarnation;
	union {
		struct rota_error error;
		uint8_t clique_id[ROTA_CLIQUE_ID_BYTES];
		struct {
			struct rota_recovery_policy policy;
			uint32_t rank_count;
			uint32_t host_count; /* 0 or 1 for a job of one host */
			uint32_t host_index;
			char name[ROTA_MAX_JOB_NAME + 1];
		} start;
		struct {
			int32_t number;
			uint32_t ends_job;
		} signal;
		struct {
			uint64_t size_bytes;
			uint32_t number;
		} window;
	};
};

struct rota_fds {
	unsigned count;
	int items[ROTA_PACKET_MAX_FDS];
};

void rota_fds_close(struct rota_fds *fds);

/* Whether ROTA_CONTROL_FD is a socket from rota. If so, programs that this one runs do not get it.
 */
bool rota_control_take_inherited(void);

int rota_control_check_name(const char *job, struct rota_error *err);

/* A job's socket is abstract, so it leaves no file. Both ends check that the user is the same. */
int rota_control_listen(const char *job, int *out, struct rota_error *err);
int rota_control_connect(const char *job, int *out, struct rota_error *err);
bool rota_control_same_user(int socket, int *pid);

/* Never blocks. Returns 0 or a negative errno: -EAGAIN if the socket is full. @fds may be NULL. */
int rota_control_send(int socket, struct rota_packet *packet, const struct rota_fds *fds);

/* Likewise, for what the other end would otherwise wait for in vain. An error is such a packet. */
int rota_control_send_or_hang_up(int socket, struct rota_packet *packet);
int rota_control_send_error(int socket, uint32_t seat, uint32_t incarnation,
			    const struct rota_error *error);

/* What is too long for a packet goes with it, in a segment. */
int rota_control_pack(const void *data, size_t size_bytes, int *fd, struct rota_error *err);
int rota_control_unpack(int fd, void *out, size_t size_bytes, struct rota_error *err);
int rota_control_send_packed(int socket, enum rota_packet_kind kind, const void *data,
			     size_t size_bytes, struct rota_error *err);

/*
 * Returns 0, -EAGAIN, -EPIPE once the other end has closed, -EPROTO for another release's packet,
 * or -EMFILE for one that has lost descriptors, which is filled in all the same.
 */
int rota_control_receive(int socket, struct rota_packet *packet, struct rota_fds *fds);

/* Likewise, but waits: -EAGAIN means that @deadline_ns has passed. */
int rota_control_await(int socket, int64_t deadline_ns, struct rota_packet *packet,
		       struct rota_fds *fds);

/* Explains a failure of the two above to a process other than the supervisor. */
int rota_control_fail(int rc, struct rota_error *err);

#endif
