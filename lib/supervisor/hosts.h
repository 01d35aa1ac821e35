/*
 * A supervisor's dealings with those of the job's other hosts.
 *
 * Each starts, watches and replaces its own members, and publishes how their seats stand. The
 * others seat a stand-in for each, and introduce it as they would one of their own. The leader
 * alone has clients, begins eras and forms cliques, and it passes on what each host publishes, so
 * that all hear of things in one order. Heartbeats go between every two.
 *
 * A follower's loss of a worker can cross the leader's word that an era has begun. So that word
 * comes with a digest of who was in the seats, and holds only while they are.
 */
#ifndef ROTA_SUPERVISOR_HOSTS_H
#define ROTA_SUPERVISOR_HOSTS_H

#include "base/array.h"
#include "supervisor/supervisor.h"

enum rota_news_kind {
	/* Between any two. */
	ROTA_NEWS_HEARTBEAT,
	ROTA_NEWS_GOODBYE,
	ROTA_NEWS_GOODBYE_HEARD,
	/* To the leader, and from it. */
	ROTA_NEWS_FAILURE, /* the subject is its author */
	ROTA_NEWS_END,	   /* the job is over; the error's code is 0 if the leader has stopped it */
	ROTA_NEWS_SEAT,
	/* To the leader. */
	ROTA_NEWS_PACKET, /* from the worker whose seat is the subject */
	ROTA_NEWS_METER,  /* the subject is a stage of the board's */
	/* From the leader. */
	ROTA_NEWS_GRAPH,
	ROTA_NEWS_CLIQUE,
	ROTA_NEWS_HORIZON, /* which is the subject */
	ROTA_NEWS_KINDS,
};

struct rota_seat_news {
	uint32_t incarnation; /* 0 if the seat is empty */
	int32_t pid;
	/* Of a rank. */
	uint8_t has_left;
	uint8_t is_gone;
	uint8_t has_exited;
	int32_t status;
	/* Of a worker. */
	uint32_t state;
	uint32_t restarts;
	uint64_t outage_number;
	char last_loss[sizeof(((struct rota_worker_record *)0)->last_loss)];
	struct rota_error cause;	 /* of its outage, or of a rank's failure */
	struct rota_net_address address; /* empty until it has one */
};

struct rota_graph_news {
	uint64_t seating; /* the digest */
	uint32_t era;
	uint32_t down_for_good;
	struct rota_error cause;
};

struct rota_clique_news {
	uint64_t seating;
	uint32_t incarnation;
	uint32_t offered;
	uint32_t formed;
	uint8_t id[ROTA_CLIQUE_ID_BYTES];
};

/* What a stage holds is left out: it would be stale, and mislead the choice of a replica. */
struct rota_meter_news {
	uint64_t rows, batches, failures, queue_ns, compute_ns;
};

struct rota_news {
	uint32_t kind;
	uint32_t subject;
	union {
		struct rota_error error;
		struct rota_seat_news seat;
		struct rota_packet packet;
		struct rota_meter_news meter;
		struct rota_graph_news graph;
		struct rota_clique_news clique;
	};
};

struct rota_host {
	struct rota_supervisor *supervisor;
	struct rota_channel *channel; /* NULL for this host, and for one that is lost */
	unsigned silent_beats;
	bool has_parted;
};

/* A member cannot reach a peer. It is dropped if either goes soon, as one that has died does. */
struct rota_complaint {
	struct rota_net_name member, peer;
	unsigned beats;
	struct rota_error cause;
};

struct rota_federation {
	struct rota_net *net;
	struct rota_watch arrivals;
	ROTA_ARRAY(struct rota_complaint) complaints;
	bool has_met;
	bool has_told_failure;
	bool has_ended;
	uint32_t horizon; /* that the leader has published */
	struct rota_host hosts[ROTA_MAX_HOSTS];
	/* The last that this host has published, or heard. */
	struct rota_graph_news graphs[ROTA_MAX_GRAPHS];
	struct rota_clique_news cliques[ROTA_MAX_GPU_CLIQUES];
	struct rota_meter_news meters[ROTA_MAX_STAGES];
	struct rota_seat_news seats[ROTA_MAX_SEATS];
};

/* hosts.c */

/* The steps of meeting.c. */
int rota_hosts_open(struct rota_supervisor *supervisor, struct rota_net_address *address,
		    struct rota_error *err);
int rota_hosts_connect(struct rota_supervisor *supervisor, unsigned host,
		       const struct rota_net_address *address, struct rota_error *err);
int rota_hosts_start(struct rota_supervisor *supervisor, struct rota_error *err);

/* Before each wait: publishes what has changed, and acts on what has come. */
void rota_hosts_converse(struct rota_supervisor *supervisor);

/* The leader sends it to every other host but @source. A follower sends its own to the leader. */
void rota_hosts_spread(struct rota_supervisor *supervisor, const struct rota_news *news,
		       unsigned source);

/* Ends the job on every host, unless it has ended. @cause is NULL if the leader has stopped it. */
void rota_hosts_end(struct rota_supervisor *supervisor, const struct rota_error *cause,
		    unsigned source);

void rota_hosts_note_complaint(struct rota_member *member, const struct rota_packet *packet);

/* Says goodbye, and waits a moment to be heard. */
void rota_hosts_close(struct rota_supervisor *supervisor);

/* publish.c */

void rota_news_publish(struct rota_supervisor *supervisor);

/* On a follower, with each heartbeat. */
void rota_news_publish_meters(struct rota_supervisor *supervisor);

uint64_t rota_seating_digest(const struct rota_board *board, const struct rota_device_set *seats);

/* mirror.c */

/* Acts on news from @host, other than of the first three kinds. False if it makes no sense. */
bool rota_news_apply(struct rota_supervisor *supervisor, unsigned host, struct rota_news *news);

/* On a follower: puts on the board those of the leader's eras and cliques that still hold. */
void rota_news_follow_leader(struct rota_supervisor *supervisor);

#endif
