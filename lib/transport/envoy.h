/*
 * A member's envoy stands in for its peers on other hosts.
 *
 * A link to such a peer is like any other, but its far end is in this process: there the envoy
 * takes each message from the ring and puts it on the net, and writes each that comes from the net
 * into the other ring. It has an arena of its own, from which it lends what has arrived. So loans,
 * spills and doorbells work as they do within a host, and a link's users need not know.
 *
 * The envoy works on the member's thread, whenever that sends, polls or sleeps. The net moves only
 * while it is called, so once the member has been away for a few milliseconds, a thread of the
 * envoy's takes over. A lock keeps the two apart, and no link within a host touches it.
 */
#ifndef ROTA_TRANSPORT_ENVOY_H
#define ROTA_TRANSPORT_ENVOY_H

#include <stdbool.h>
#include <stdint.h>

#include <rota/status.h>

struct rota_endpoint;
struct rota_envelope;
struct rota_envoy;
struct rota_link;
struct rota_span;

/* Gives the endpoint one if it has peers on other hosts, and tells the supervisor its address. */
int rota_envoy_open(struct rota_endpoint *endpoint, struct rota_error *err);

/* After its links have been closed. NULL is ignored. */
void rota_envoy_close(struct rota_envoy *envoy);

/*
 * Call it with each poll of the links. It looks at the net less often while that is quiet. Says
 * whether anything moved, if only part of a message.
 */
bool rota_envoy_poll(struct rota_envoy *envoy);

/* Has the next poll look at the net. */
void rota_envoy_hurry(struct rota_envoy *envoy);

/* Between these two, the net's events end a wait in the endpoint's reactor. */
int rota_envoy_before_sleep(struct rota_envoy *envoy, struct rota_error *err);
void rota_envoy_after_sleep(struct rota_envoy *envoy);

/*
 * Waits until each peer has answered once, or is beyond reach. UCX 1.13, if built with assertions,
 * aborts a process whose peer goes away in the middle of connecting.
 */
void rota_envoy_await_contact(struct rota_envoy *envoy);

/* Likewise, until all that was sent has reached the peers' rings. For a rank, exit() calls it. */
void rota_envoy_finish(struct rota_envoy *envoy);

/* Makes a link to the peer whose address is packed in @address_fd. A span is its envoy's part. */
int rota_span_open(struct rota_envoy *envoy, uint32_t seat, uint32_t incarnation, int address_fd,
		   struct rota_link **out, struct rota_error *err);

/* Sends what the link's ring holds. */
void rota_span_forward(struct rota_span *span);

/* Likewise, and then @envelope with no tensor. Works from any thread. */
void rota_span_send_aside(struct rota_span *span, const struct rota_envelope *envelope);

/* Nothing more is sent or delivered. */
void rota_span_shut(struct rota_span *span);

/* The link is being closed. */
void rota_span_close(struct rota_span *span);

#endif
