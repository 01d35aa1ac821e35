/*
 * The board: the one segment that every process of a job maps. It says what the job is, what
 * of it is working, and who has each seat. The devices have the first seats, and clients the rest.
 *
 * Each host has a board of its own with all the seats, which the supervisors keep alike.
 */
#ifndef ROTA_TRANSPORT_BOARD_H
#define ROTA_TRANSPORT_BOARD_H

#include <stdalign.h>

#include <rota/client.h>
#include <rota/job.h>

#include "net/net.h"
#include "shm/doorbell.h"
#include "shm/segment.h"
#include "topology/placement.h"
#include "transport/health.h"

#define ROTA_BOARD_MAGIC UINT64_C(0x6472616f62746f72) /* "rotboard" */

enum {
	/* Of all that a job's processes share: board, links, messages and control packets. */
	ROTA_LAYOUT_VERSION = 1,
	ROTA_RING_SLOTS = 64,
	ROTA_HOST_NAME_BYTES = 64,
	ROTA_MAX_SEATS = ROTA_MAX_DEVICES + ROTA_MAX_CLIENTS,
	ROTA_BOARD_SUPERVISOR = ROTA_MAX_DEVICES, /* as the author of a failure */
};

/* What a member holds. It writes this before it sleeps, and now and then while busy. */
struct rota_usage {
	_Atomic uint64_t held_bytes; /* in blocks, shared or private */
	_Atomic uint64_t lent_bytes;
	_Atomic uint64_t arena_bytes; /* reserved, whether in use or idle */
	_Atomic uint64_t sleeps;
};

/* The first line changes only when a member sleeps, moves or is nudged, so it stays cached. */
struct rota_seat {
	alignas(ROTA_SHM_APART) struct rota_doorbell bell;
	_Atomic uint32_t attention;   /* anyone adds 1: something has happened outside the rings */
	_Atomic uint32_t incarnation; /* the supervisor's: unique in the job; 0 while empty */
	_Atomic int32_t pid;	      /* the supervisor's */
	/* The supervisor's: no earlier incarnation in this seat will touch shared memory again. */
	_Atomic uint32_t oldest_alive;
	_Atomic int32_t memory_fd; /* the supervisor's descriptor of its memory, for onlookers */
	_Atomic int32_t
		launched_pid;	 /* the supervisor's: the rank that it started, joined or not */
	_Atomic bool has_exited; /* that process */
	/* The rest is the member's. */
	_Atomic uint32_t cpu_plus_one; /* where it last waited */
	_Atomic bool on_all_cores;     /* it is running a multithreaded kernel */
	_Atomic bool has_backlog;      /* of callers, with no CPU to spare: nobody should spin */
	_Atomic int64_t left_ns;       /* when a rank left; 0 until then */
	alignas(ROTA_SHM_APART) struct rota_usage usage;
	alignas(ROTA_SHM_APART) _Atomic uint64_t cancelled[ROTA_MAX_REQUESTS / 64];
	_Atomic uint64_t kept_on_gpu[ROTA_MAX_GRAPHS]; /* a bit for each output */
};

/* The supervisor's. All is zero in a job of one host. */
struct rota_board_hosts {
	uint32_t count;
	uint32_t index;	    /* of this one. Host 0 leads, and has the clients */
	int64_t timeout_ns; /* a host that is silent for this long is lost */
	/* Unless this host leads: it has heard of every era and client up to this incarnation. */
	_Atomic uint32_t horizon;
	uint8_t secret[ROTA_NET_SECRET_BYTES];
	uint8_t of_devices[ROTA_MAX_DEVICES];
};

_Static_assert(ROTA_MAX_HOSTS - 1 <= UINT8_MAX, "a host's index fits in a byte");

struct rota_board {
	/* The supervisor writes these before anyone else maps the board. */
	struct rota_segment_header header;
	char name[ROTA_MAX_JOB_NAME + 1]; /* if it was launched */
	uint32_t device_count;
	uint32_t graph_count;
	uint32_t clique_count; /* of GPUs */
	uint32_t has_ranks;    /* the devices are the user's processes, not workers */
	uint32_t never_spin;
	uint32_t ring_slots;		   /* of each ring of messages: 2 to ROTA_RING_SLOTS */
	_Atomic uint32_t seats_used;	   /* the supervisor's: no later seat was ever taken */
	_Atomic uint32_t failure_plus_one; /* the author whose failure came first */
	struct rota_board_hosts hosts;
	_Atomic uint64_t tracer; /* a tracer's: see rota_trace_name(); 0 if there is none */
	struct rota_device_id devices[ROTA_MAX_DEVICES];
	struct rota_placement placements[ROTA_MAX_DEVICES];
	struct rota_error failures[ROTA_MAX_DEVICES + 1]; /* each has one author */
	struct rota_seat seats[ROTA_MAX_SEATS];
	struct rota_worker_record workers[ROTA_MAX_DEVICES];
	struct rota_graph_record graphs[ROTA_MAX_GRAPHS];
	struct rota_clique_record cliques[ROTA_MAX_GPU_CLIQUES];
	struct rota_stage_record stages[ROTA_MAX_STAGES];
	char host_names[ROTA_MAX_HOSTS][ROTA_HOST_NAME_BYTES];
};

struct rota_seat_text {
	char text[64];
};

struct rota_host_text {
	char text[ROTA_HOST_NAME_BYTES + 20];
};

/* @rank_count is 0 for a job of graphs. */
int rota_board_create(unsigned rank_count, int *fd, struct rota_board **out,
		      struct rota_error *err);
int rota_board_map(int fd, struct rota_board **out, struct rota_error *err);

/* Fails the job for good, unless it has failed. The author then nudges every member. */
void rota_board_fail(struct rota_board *board, unsigned author, const struct rota_error *failure);

/* ROTA_OK, or the job's failure. */
int rota_board_failure(const struct rota_board *board, struct rota_error *err);

/* The seat of @device, or the number of devices if the job has no such device. */
unsigned rota_board_find(const struct rota_board *board, struct rota_device_id device);

/* Whether the members in two seats have a link. */
bool rota_board_talks(const struct rota_board *board, unsigned seat, unsigned other);

/* Such as "worker GPU:1", "rank 3" or "client 4711", which is a pid. */
struct rota_seat_text rota_seat_text(const struct rota_board *board, unsigned seat);

/* Such as "host 1 (gpu17)". */
struct rota_host_text rota_host_text(const struct rota_board *board, unsigned host);

static inline unsigned rota_board_host_of(const struct rota_board *board, unsigned seat)
{
	return seat < board->device_count ? board->hosts.of_devices[seat] : 0;
}

/* Whether whoever has @seat is on another host. */
static inline bool rota_board_is_far(const struct rota_board *board, unsigned seat)
{
	return rota_board_host_of(board, seat) != board->hosts.index;
}

/* Pairs with the member's acquire in rota_endpoint_attend(). Ring its doorbell afterwards. */
static inline void rota_seat_draw_attention(struct rota_seat *seat)
{
	atomic_fetch_add(&seat->attention, 1);
}

static inline struct rota_stage_record *rota_board_stage(struct rota_board *board, unsigned graph,
							 size_t index)
{
	return &board->stages[board->graphs[graph].first_stage + index];
}

static inline bool rota_is_kept_on_gpu(uint64_t outputs, unsigned index)
{
	return index < ROTA_MAX_GPU_OUTPUTS && outputs >> index & 1;
}

static inline bool rota_seat_cancelled(const struct rota_seat *seat, unsigned request)
{
	return atomic_load_explicit(&seat->cancelled[request / 64], memory_order_relaxed) >>
		       request % 64 &
	       1;
}

#endif
