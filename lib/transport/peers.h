/* For endpoint.c. */
#ifndef ROTA_TRANSPORT_PEERS_H
#define ROTA_TRANSPORT_PEERS_H

#include "transport/endpoint.h"

/* Opens a link to the peer that @packet introduces, and takes over @fds if it can. */
void rota_endpoint_add_peer(struct rota_endpoint *endpoint, const struct rota_packet *packet,
			    struct rota_fds *fds);

void rota_endpoint_remove_peer(struct rota_endpoint *endpoint, struct rota_link *link);

/* Stops reading the link. */
void rota_endpoint_shut(struct rota_endpoint *endpoint, struct rota_link *link);

/* Takes back what was lent to peers that have exited, and closes their links once it can. */
void rota_endpoint_sweep(struct rota_endpoint *endpoint);

#endif
