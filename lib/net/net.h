/*
 * Messages between the processes of a job's hosts, over UCX, which is loaded by the first call.
 *
 * A process is known by a name that is never used twice. A channel to a name carries messages
 * whole and in order, or breaks. It connects when it first sends. What arrives from a process that
 * has no channel yet is kept for it, and what lacks the job's secret is dropped unread.
 *
 * One thread at a time uses a net. Events run inside its calls; deliver and broken may send, and
 * close channels.
 */
#ifndef ROTA_NET_NET_H
#define ROTA_NET_NET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <rota/status.h>

enum {
	ROTA_NET_SECRET_BYTES = 16,
	ROTA_NET_MOST_HEADER_BYTES = 128,
};

struct rota_net;
struct rota_channel;

/* A later process under the same number has a greater incarnation. None has 0. */
struct rota_net_name {
	uint32_t number;
	uint32_t incarnation;
};

struct rota_net_address {
	uint32_t size_bytes;
	uint8_t bytes[4092];
};

/* Both parts are the sender's word, and neither is aligned. */
struct rota_net_message {
	const void *header;
	size_t header_bytes;
	void *data;
	size_t size_bytes;
};

/* An item is whatever holds a message's data for the net's user. */
struct rota_net_events {
	/* Sets @message->data and returns its item. NULL, with @err set, breaks the channel. */
	void *(*make_room)(void *context, struct rota_net_message *message, struct rota_error *err);
	/* Takes over the item of the next message from @peer. */
	void (*deliver)(void *peer, void *item);
	/* The item has been sent, or will never be sent or delivered. */
	void (*release)(void *item);
	/* At most once. Nothing is sent or delivered afterwards. */
	void (*broken)(void *peer, const struct rota_error *cause);
};

struct rota_net_config {
	struct rota_net_name self;
	uint32_t number_count; /* every name's number is below this */
	const uint8_t *secret; /* not copied, and not read before the first message */
	const struct rota_net_events *events;
	void *context;
};

/* Returns ROTA_FAILED_PRECONDITION if there is no UCX, or it finds no network. */
int rota_net_open(const struct rota_net_config *config, struct rota_net **out,
		  struct rota_net_address *address, struct rota_error *err);

/* Closes its channels too. NULL is ignored. */
void rota_net_close(struct rota_net *net);

/* Sends and receives what it can without waiting, and says whether anything happened. */
bool rota_net_progress(struct rota_net *net);

/* Has the descriptor become readable at the next event. False if there is progress to make first.
 */
bool rota_net_arm(struct rota_net *net);
int rota_net_descriptor(const struct rota_net *net);

/* @peer is for the events. The last channel under the name's number must have been closed. */
int rota_channel_open(struct rota_net *net, struct rota_net_name name,
		      const struct rota_net_address *address, void *peer, struct rota_channel **out,
		      struct rota_error *err);

/* Gives up what has yet to be sent or delivered. NULL is ignored. */
void rota_channel_close(struct rota_channel *channel);

/* Copies the header. The data is read until @item, which may be NULL, is released. */
void rota_channel_send(struct rota_channel *channel, const struct rota_net_message *message,
		       void *item);

#endif
