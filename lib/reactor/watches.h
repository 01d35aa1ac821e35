/*
 * The watches in force. The kernel is never given a watch's address, only a token: a place in this
 * table and that place's generation. A completion that arrives after its watch was removed carries
 * an old generation, and is dropped.
 */
#ifndef ROTA_REACTOR_WATCHES_H
#define ROTA_REACTOR_WATCHES_H

#include "base/array.h"
#include "reactor/reactor.h"

/* Matches no registration, since generations start at 1. */
#define ROTA_NO_TOKEN UINT64_C(0)

/* A watch, as the kernel was told of it. */
struct rota_registration {
	struct rota_watch *watch; /* NULL while the place is free */
	uint64_t token;
	int fd;
	uint32_t events;
	bool edge;
	uint32_t next_free; /* a ticket: a place's index plus one, or 0 */
};

/* A zeroed table is empty. Adding may move every registration. */
struct rota_watches {
	ROTA_ARRAY(struct rota_registration) places;
	uint32_t first_free;
};

/* NULL if memory ran out. */
struct rota_registration *rota_watches_add(struct rota_watches *watches, struct rota_watch *watch);
void rota_watches_remove(struct rota_watches *watches, struct rota_registration *registration);

/* Both return NULL for what is not, or no longer, in the table. */
struct rota_registration *rota_watches_find(const struct rota_watches *watches,
					    const struct rota_watch *watch);
struct rota_registration *rota_watches_redeem(const struct rota_watches *watches, uint64_t token);

/* Runs the callback of the watch that @token stands for, and says whether there was one. */
bool rota_watches_fire(const struct rota_watches *watches, uint64_t token, uint32_t events);

#endif
