/* What the reactor needs of the kernel. Failures are negative errno values. */
#ifndef ROTA_REACTOR_BACKEND_H
#define ROTA_REACTOR_BACKEND_H

#include "reactor/watches.h"

struct rota_reactor_backend {
	const char *name;
	int (*open)(const struct rota_watches *watches, void **out_state);
	/* Only releases this process's share, so a forked child may call it. */
	void (*close)(void *state);
	int (*add)(void *state, const struct rota_registration *registration);
	/* On return the kernel has let go of the descriptor. */
	void (*remove)(void *state, const struct rota_registration *registration);
	/* Fires what is known without asking the kernel, and says whether there was anything. */
	bool (*poll)(void *state);
	/*
	 * Sleeps once, for at most @timeout_ns (0 to ROTA_NEVER), and fires what is ready. Returns
	 * whether a callback ran, or -EINTR for a signal, or a failure.
	 */
	int (*wait)(void *state, int64_t timeout_ns);
};

extern const struct rota_reactor_backend rota_reactor_uring;
extern const struct rota_reactor_backend rota_reactor_epoll;

#endif
