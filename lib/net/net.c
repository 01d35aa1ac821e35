/* The wire's callbacks only take notes. What follows from them is done when it has returned. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "net/wire.h"

struct rota_channel {
	struct rota_net *net;
	struct rota_list place;	    /* in its number's list; once closed, in the net's */
	struct rota_list due_place; /* while it may have something to deliver or report */
	struct rota_net_name name;
	void *peer; /* NULL before it is opened, and after it is closed */
	void *address;
	struct rota_connection *connection;
	uint64_t sent;
	uint64_t delivered;
	struct rota_list inbox; /* in order of number */
	struct rota_list outbox;
	bool is_reported;
	struct rota_error failure;
};

struct number {
	struct rota_list channels;
	uint32_t last_opened; /* an incarnation */
};

struct rota_net {
	struct rota_net_config config;
	struct rota_wire *wire;
	struct rota_list due;
	struct rota_list closed;
	struct rota_list spare_parcels;
	bool is_closing; /* the wire still reads meanwhile */
	struct number numbers[];
};

static struct rota_parcel *parcel_at(struct rota_list *place)
{
	return rota_container_of(place, struct rota_parcel, place);
}

static struct rota_channel *channel_at(struct rota_list *place)
{
	return rota_container_of(place, struct rota_channel, place);
}

static void make_due(struct rota_channel *channel)
{
	if (rota_list_empty(&channel->due_place))
		rota_list_append(&channel->net->due, &channel->due_place);
}

static void fail(struct rota_channel *channel, const struct rota_error *cause)
{
	if (!channel->failure.code)
		channel->failure = *cause;
	make_due(channel);
}

void rota_channel_break(struct rota_channel *channel, const char *failure)
{
	struct rota_error cause;

	rota_error_set(&cause, ROTA_UNAVAILABLE, "%s", failure);
	fail(channel, &cause);
}

/* It goes before @place. NULL, with the channel broken, if memory ran out. */
static struct rota_parcel *add_parcel(struct rota_channel *channel, struct rota_list *place)
{
	struct rota_list *spares = &channel->net->spare_parcels;
	struct rota_parcel *parcel;

	if (!rota_list_empty(spares)) {
		parcel = parcel_at(spares->previous);
		rota_list_remove(&parcel->place);
	} else if (!(parcel = malloc(sizeof(*parcel)))) {
		rota_channel_break(channel, "out of memory");
		return NULL;
	}
	parcel->channel = channel;
	parcel->item = NULL;
	parcel->is_moving = true;
	rota_list_append(place, &parcel->place);
	return parcel;
}

/* Returns its item. */
static void *recycle(struct rota_parcel *parcel)
{
	rota_list_remove(&parcel->place);
	rota_list_append(&parcel->channel->net->spare_parcels, &parcel->place);
	return parcel->item;
}

static void release(const struct rota_net *net, void *item)
{
	if (item)
		net->config.events->release(item);
}

void rota_parcel_finish(struct rota_parcel *parcel, const char *failure)
{
	struct rota_channel *channel = parcel->channel;

	parcel->is_moving = false;
	if (failure)
		rota_channel_break(channel, failure);
	if (parcel->is_inward)
		make_due(channel);
	if (!parcel->is_inward || failure)
		release(channel->net, recycle(parcel));
}

/* NULL if memory ran out, or the name is of a process that has come and gone. */
static struct rota_channel *find_channel(struct rota_net *net, struct rota_net_name name)
{
	struct number *number = &net->numbers[name.number];

	rota_list_for_each(place, &number->channels)
		if (channel_at(place)->name.incarnation == name.incarnation)
			return channel_at(place);

	struct rota_channel *channel =
		name.incarnation > number->last_opened ? calloc(1, sizeof(*channel)) : NULL;

	if (!channel)
		return NULL;
	channel->net = net;
	channel->name = name;
	rota_list_init(&channel->due_place);
	rota_list_init(&channel->inbox);
	rota_list_init(&channel->outbox);
	rota_list_append(&number->channels, &channel->place);
	return channel;
}

/* It takes as long whichever bytes of the secret are wrong. */
static bool is_from_member(const struct rota_net *net, const struct rota_net_stamp *stamp)
{
	uint8_t difference = 0;

	for (size_t i = 0; i < sizeof(stamp->secret); i++)
		difference |= stamp->secret[i] ^ net->config.secret[i];
	return !difference && stamp->from.number < net->config.number_count &&
	       !memcmp(&stamp->to, &net->config.self, sizeof(stamp->to));
}

static struct rota_parcel *add_to_inbox(struct rota_channel *channel, uint64_t number)
{
	struct rota_list *next = &channel->inbox;

	while (next->previous != &channel->inbox &&
	       parcel_at(next->previous)->stamp.number > number)
		next = next->previous;

	struct rota_parcel *parcel = add_parcel(channel, next);

	if (parcel) {
		parcel->is_inward = true;
		parcel->stamp.number = number;
	}
	return parcel;
}

struct rota_parcel *rota_net_admit(struct rota_net *net, struct rota_net_message *message)
{
	struct rota_net_stamp stamp;
	struct rota_error err;

	if (net->is_closing || message->header_bytes < sizeof(stamp))
		return NULL;
	memcpy(&stamp, message->header, sizeof(stamp));
	message->header = (const char *)message->header + sizeof(stamp);
	message->header_bytes -= sizeof(stamp);

	struct rota_channel *channel =
		is_from_member(net, &stamp) ? find_channel(net, stamp.from) : NULL;
	struct rota_parcel *parcel =
		channel && !channel->failure.code ? add_to_inbox(channel, stamp.number) : NULL;

	if (!parcel)
		return NULL;
	parcel->item = net->config.events->make_room(net->config.context, message, &err);
	if (parcel->item)
		return parcel;
	recycle(parcel);
	fail(channel, &err);
	return NULL;
}

static bool can_deliver(const struct rota_channel *channel)
{
	return channel->peer && !channel->is_reported && !rota_list_empty(&channel->inbox) &&
	       !parcel_at(channel->inbox.next)->is_moving &&
	       parcel_at(channel->inbox.next)->stamp.number == channel->delivered;
}

/* What came before a failure is delivered before it. */
static void serve(struct rota_channel *channel)
{
	const struct rota_net_events *events = channel->net->config.events;

	while (can_deliver(channel)) {
		channel->delivered++;
		events->deliver(channel->peer, recycle(parcel_at(channel->inbox.next)));
	}
	if (channel->peer && channel->failure.code && !channel->is_reported) {
		channel->is_reported = true;
		events->broken(channel->peer, &channel->failure);
	}
}

/* Says whether it is empty. */
static bool clear(struct rota_net *net, struct rota_list *parcels)
{
	rota_list_for_each(place, parcels)
		if (!net->wire || !parcel_at(place)->is_moving)
			release(net, recycle(parcel_at(place)));
	return rota_list_empty(parcels);
}

static void free_if_still(struct rota_channel *channel)
{
	if (!clear(channel->net, &channel->inbox) || !clear(channel->net, &channel->outbox))
		return;
	rota_list_remove(&channel->place);
	rota_list_remove(&channel->due_place);
	free(channel->address);
	free(channel);
}

bool rota_net_progress(struct rota_net *net)
{
	bool any = rota_ucx.progress(net->wire);

	for (; !rota_list_empty(&net->due); any = true) {
		struct rota_channel *channel =
			rota_container_of(net->due.next, struct rota_channel, due_place);

		rota_list_remove(&channel->due_place);
		serve(channel);
	}
	rota_list_for_each(place, &net->closed)
		free_if_still(channel_at(place));
	return any;
}

bool rota_net_arm(struct rota_net *net)
{
	return !rota_net_progress(net) && rota_ucx.arm(net->wire);
}

int rota_net_descriptor(const struct rota_net *net)
{
	return rota_ucx.descriptor(net->wire);
}

int rota_channel_open(struct rota_net *net, struct rota_net_name name,
		      const struct rota_net_address *address, void *peer, struct rota_channel **out,
		      struct rota_error *err)
{
	if (name.number >= net->config.number_count || !address->size_bytes ||
	    address->size_bytes > sizeof(address->bytes) ||
	    name.incarnation <= net->numbers[name.number].last_opened)
		return rota_fail(err, ROTA_INTERNAL, "its name or address makes no sense");

	struct rota_channel *channel = find_channel(net, name);

	if (!channel || !(channel->address = malloc(address->size_bytes)))
		return rota_fail_memory(err);
	memcpy(channel->address, address->bytes, address->size_bytes);
	channel->peer = peer;
	make_due(channel);
	net->numbers[name.number].last_opened = name.incarnation;
	/* Those that came and went unannounced. */
	rota_list_for_each(place, &net->numbers[name.number].channels)
		if (channel_at(place)->name.incarnation < name.incarnation)
			rota_channel_close(channel_at(place));
	*out = channel;
	return ROTA_OK;
}

void rota_channel_close(struct rota_channel *channel)
{
	if (!channel)
		return;
	channel->peer = NULL;
	rota_list_remove(&channel->place);
	rota_list_append(&channel->net->closed, &channel->place);
	if (channel->connection)
		rota_ucx.disconnect(channel->net->wire, channel->connection);
}

static bool is_connected(struct rota_channel *channel)
{
	struct rota_error err;

	if (!channel->failure.code && !channel->connection &&
	    rota_ucx.connect(channel->net->wire, channel, channel->address, &channel->connection,
			     &err))
		fail(channel, &err);
	return !channel->failure.code;
}

void rota_channel_send(struct rota_channel *channel, const struct rota_net_message *message,
		       void *item)
{
	const struct rota_net_config *config = &channel->net->config;
	struct rota_parcel *parcel =
		is_connected(channel) ? add_parcel(channel, &channel->outbox) : NULL;

	if (!parcel) {
		release(channel->net, item);
		return;
	}
	parcel->item = item;
	parcel->is_inward = false;
	memcpy(parcel->stamp.secret, config->secret, sizeof(parcel->stamp.secret));
	parcel->stamp.from = config->self;
	parcel->stamp.to = channel->name;
	parcel->stamp.number = channel->sent++;
	memcpy(parcel->header, message->header, message->header_bytes);
	rota_ucx.send(channel->connection, parcel,
		      &(struct rota_net_message){ &parcel->stamp,
						  sizeof(parcel->stamp) + message->header_bytes,
						  message->data, message->size_bytes });
}

int rota_net_open(const struct rota_net_config *config, struct rota_net **out,
		  struct rota_net_address *address, struct rota_error *err)
{
	struct rota_net *net =
		calloc(1, sizeof(*net) + config->number_count * sizeof(net->numbers[0]));

	if (!net)
		return rota_fail_memory(err);
	net->config = *config;
	rota_list_init(&net->due);
	rota_list_init(&net->closed);
	rota_list_init(&net->spare_parcels);
	for (uint32_t i = 0; i < config->number_count; i++)
		rota_list_init(&net->numbers[i].channels);

	int rc = rota_ucx.open(net, &net->wire, address, err);

	if (rc)
		free(net);
	else
		*out = net;
	return rc;
}

void rota_net_close(struct rota_net *net)
{
	if (!net)
		return;
	net->is_closing = true;
	for (uint32_t i = 0; i < net->config.number_count; i++)
		rota_list_for_each(place, &net->numbers[i].channels)
			rota_channel_close(channel_at(place));
	rota_ucx.close(net->wire);
	net->wire = NULL;
	rota_list_for_each(place, &net->closed)
		free_if_still(channel_at(place));
	rota_list_for_each(place, &net->spare_parcels)
		free(parcel_at(place));
	free(net);
}
