/* Between the channels, which keep order and check what arrives, and UCX, which carries it. */
#ifndef ROTA_NET_WIRE_H
#define ROTA_NET_WIRE_H

#include "base/list.h"
#include "net/net.h"

struct rota_wire;
struct rota_connection;

/* What goes before the user's header. */
struct rota_net_stamp {
	uint8_t secret[ROTA_NET_SECRET_BYTES];
	struct rota_net_name from;
	struct rota_net_name to;
	uint64_t number; /* counts the channel's messages from 0 */
};

/* One message on its way out or in. */
struct rota_parcel {
	struct rota_list place; /* in its channel's inbox or outbox, or among the spares */
	struct rota_channel *channel;
	void *item;
	bool is_inward;
	bool is_moving; /* the wire has it */
	struct rota_net_stamp stamp;
	uint8_t header[ROTA_NET_MOST_HEADER_BYTES];
};

struct rota_wire_ops {
	int (*open)(struct rota_net *net, struct rota_wire **out, struct rota_net_address *address,
		    struct rota_error *err);
	/* Parcels that are still moving are never finished. */
	void (*close)(struct rota_wire *wire);
	bool (*progress)(struct rota_wire *wire);
	/* False if there is progress to make first. */
	bool (*arm)(struct rota_wire *wire);
	int (*descriptor)(const struct rota_wire *wire);
	int (*connect)(struct rota_wire *wire, struct rota_channel *channel, const void *address,
		       struct rota_connection **out, struct rota_error *err);
	void (*disconnect)(struct rota_wire *wire, struct rota_connection *connection);
	/* The message's header is the parcel's stamp and header. */
	void (*send)(struct rota_connection *connection, struct rota_parcel *parcel,
		     const struct rota_net_message *message);
};

/* Without UCX it has only an open, which fails. */
extern const struct rota_wire_ops rota_ucx;

/* For the wire. Sets @message->data, unless it returns NULL for a message that is not wanted. */
struct rota_parcel *rota_net_admit(struct rota_net *net, struct rota_net_message *message);

/* The wire has done with the parcel. @failure is NULL if its data has been moved. */
void rota_parcel_finish(struct rota_parcel *parcel, const char *failure);

void rota_channel_break(struct rota_channel *channel, const char *failure);

#endif
