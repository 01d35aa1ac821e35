/* Which request goes to which handler. */
#ifndef ROTA_TOOLS_SERVE_ROUTES_H
#define ROTA_TOOLS_SERVE_ROUTES_H

#include "tools/serve/server.h"

/* Lasts until the handler returns. */
struct visit {
	struct server *server;
	struct http_connection *connection;
	const struct http_head *head;
	struct served_model *model; /* that the path names, or NULL */
	const char *region;	    /* likewise */
};

/* Each responds, or attaches an exchange. */
typedef void route_handler(const struct visit *visit);

void route_request(struct http_server *http, struct http_connection *connection,
		   const struct http_head *head);

#endif
