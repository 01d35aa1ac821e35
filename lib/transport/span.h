/* What the envoy's files share. All that is here needs the envoy's lock, unless it says not. */
#ifndef ROTA_TRANSPORT_SPAN_H
#define ROTA_TRANSPORT_SPAN_H

#include "base/list.h"
#include "net/net.h"
#include "transport/endpoint.h"

/* The envoy's part of a link to another host. */
struct rota_span {
	struct rota_envoy *envoy;
	struct rota_list place;
	struct rota_net_name peer;
	struct rota_link *end;	      /* the far end of the member's link */
	struct rota_channel *channel; /* NULL once it is shut or broken */
	bool is_closed;
	/* See span.c for why they ask. */
	uint64_t questions_asked;
	uint64_t answers_heard;
	uint64_t questions_heard;
	uint64_t answers_given;
	size_t unasked_messages;
	size_t unasked_bytes;
};

struct rota_envoy {
	struct rota_endpoint *endpoint;
	struct rota_list place; /* among the process's, which have a lock of their own */
	pthread_mutex_t lock;
	struct rota_net *net;
	struct rota_list spans;
	bool has_chores; /* some span owes an answer, or is waiting to be freed */
	bool is_finishing;
	struct rota_outbox outbox;
	struct rota_store store;
	int memory_fd;
	/* The member's own. */
	struct rota_watch arrivals;
	unsigned quiet_looks;
	unsigned polls_to_skip;
	/* For the courier, which is the envoy's thread. */
	pthread_t courier;
	int bell_fd;
	bool has_courier;
	bool courier_stands_in; /* and must be woken when the member is back */
	bool member_sleeps;
	_Atomic uint32_t visits; /* by the member; read with no lock, like the next */
	_Atomic bool is_closing;
};

extern const struct rota_net_events rota_span_events;

/* These take and release the lock for the member, which is thereby seen to be back. */
void rota_envoy_enter(struct rota_envoy *envoy);
void rota_envoy_leave(struct rota_envoy *envoy);

/* Sends what the ring holds, as far as the peer has room. */
void rota_span_drain(struct rota_span *span);

/* Asks to hear when all that was sent has arrived. */
void rota_span_ask_for_receipt(struct rota_span *span);

/* It may free the span. Says whether there are more for later. */
bool rota_span_do_chores(struct rota_span *span);

void rota_span_free(struct rota_span *span);

#endif
