/*
 * A member's device memory: a pool of its own, and one in windows, whose blocks it lends as it
 * does those of its arena.
 *
 * A window's descriptor goes to a peer by way of the supervisor, when a block in it is first meant
 * for that peer. The peer maps it, and says so in their link. Nobody waits for that: until then,
 * and for ever if either driver refuses, the tensor goes through the host.
 *
 * A window is never freed before its owner leaves, and a mapping keeps it even then. So a borrower
 * can finish a copy from an owner that has died, and unmaps when it holds nothing more of it.
 */
#ifndef ROTA_TRANSPORT_DEVICE_MEMORY_H
#define ROTA_TRANSPORT_DEVICE_MEMORY_H

#include "transport/control.h"
#include "transport/link.h"

struct rota_endpoint;

struct rota_device_memory {
	struct rota_device *device; /* NULL unless it is open */
	struct rota_heap heap;
	struct rota_heap window_heap;
	unsigned window_count;
	struct rota_device_window windows[ROTA_MAX_WINDOWS];
	size_t used_bytes[ROTA_MAX_WINDOWS]; /* that blocks have had, of each */
};

void rota_device_memory_open(struct rota_endpoint *endpoint, struct rota_device *device);

/* Frees every block, held or not, and unmaps every window. The device is still to be closed. */
void rota_device_memory_close(struct rota_endpoint *endpoint);

/* A value in device memory. With @to_lend it is in a window, if there is room. */
struct rota_value *rota_device_memory_make(struct rota_endpoint *endpoint, bool to_lend,
					   const struct rota_spec *spec, size_t size_bytes,
					   struct rota_error *err);

/* Whether @value is in either pool. */
bool rota_device_memory_holds(const struct rota_endpoint *endpoint, const struct rota_value *value);

/* Whether @value is in a window that the peer has mapped. If it has yet to, it is asked. */
bool rota_device_memory_reaches(struct rota_endpoint *endpoint, struct rota_link *link,
				const struct rota_value *value);

/* Maps the window that a peer offers, if the device will. */
void rota_device_memory_accept(struct rota_endpoint *endpoint, const struct rota_packet *packet,
			       const struct rota_fds *fds);

/* Whether the device can read @value in the arena of the peer that lent it. Pins it if need be. */
bool rota_device_memory_pin(struct rota_endpoint *endpoint, const struct rota_value *value);

/* Unmaps the windows, and unpins the blocks, of a peer from which nothing is borrowed any more. */
void rota_device_memory_forget(struct rota_endpoint *endpoint, struct rota_link *link);

#endif
