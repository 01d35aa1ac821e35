/*
 * Triton's system shared memory extension. A region is read and written through its descriptor and
 * never mapped, so a client that shrinks it causes an error, and not a SIGBUS. One that is
 * unregistered lasts until the calls that use it have ended.
 */
#ifndef ROTA_TOOLS_SERVE_REGIONS_H
#define ROTA_TOOLS_SERVE_REGIONS_H

#include "tools/serve/json.h"
#include "tools/serve/routes.h"

struct region {
	char *name;
	char *key;
	int fd;
	unsigned holders;
	uint64_t offset;
	uint64_t size_bytes;
};

struct region_slice {
	struct region *region;
	uint64_t offset; /* in the region */
	uint64_t size_bytes;
};

/* Holds the slice that a tensor's @parameters name. If they name none, its region is NULL. */
int region_find_slice(const struct server *server, const struct json_value *parameters,
		      struct region_slice *out, struct rota_error *err);

/* NULL is ignored. */
void region_release(struct region *region);

int region_read(const struct region_slice *slice, void *data, struct rota_error *err);
int region_write(const struct region_slice *slice, const struct rota_tensor *tensor,
		 struct rota_error *err);

void regions_close(struct server *server);

route_handler serve_regions, serve_register, serve_unregister;

#endif
