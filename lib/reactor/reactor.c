#include "reactor/reactor.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/error.h"
#include "reactor/backend.h"
#include "reactor/pool.h"
#include "reactor/timers.h"

struct rota_reactor {
	const struct rota_reactor_backend *backend;
	void *state;
	struct rota_timers timers;
	struct rota_pool pool;
	struct rota_watches watches;
	struct rota_watch pool_bell; /* has no callback: it only ends a sleep */
	pid_t owner;
	char description[128];
};

/* Leaves *@kind as ROTA_REACTOR_DEFAULT for "auto". */
static int read_environment(enum rota_reactor_kind *kind, struct rota_error *err)
{
	const char *name = getenv("ROTA_REACTOR");

	if (!name || !*name || strcmp(name, "auto") == 0)
		return ROTA_OK;
	if (strcmp(name, rota_reactor_uring.name) == 0)
		*kind = ROTA_REACTOR_IO_URING;
	else if (strcmp(name, rota_reactor_epoll.name) == 0)
		*kind = ROTA_REACTOR_EPOLL;
	else
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "ROTA_REACTOR is '%s'; expected auto, io_uring or epoll", name);
	return ROTA_OK;
}

static int try_backend(struct rota_reactor *reactor, const struct rota_reactor_backend *backend)
{
	int rc = backend->open(&reactor->watches, &reactor->state);

	if (rc == 0) {
		reactor->backend = backend;
		snprintf(reactor->description, sizeof(reactor->description), "%s", backend->name);
	}
	return rc;
}

static const char *explain_refusal(int errnum)
{
	/* An older kernel does not know the ring's flags. */
	return errnum == EINVAL ? "needs Linux 6.1 or later" : strerror(errnum);
}

static int open_backend(struct rota_reactor *reactor, enum rota_reactor_kind kind,
			struct rota_error *err)
{
	int refusal = 0;
	int rc;

	if (kind != ROTA_REACTOR_EPOLL) {
		refusal = -try_backend(reactor, &rota_reactor_uring);
		if (!refusal)
			return ROTA_OK;
	}
	if (kind == ROTA_REACTOR_IO_URING)
		return rota_fail(err, ROTA_UNAVAILABLE,
				 "io_uring was asked for but is refused here (%s); "
				 "ROTA_REACTOR=auto uses epoll instead",
				 explain_refusal(refusal));
	rc = try_backend(reactor, &rota_reactor_epoll);
	if (rc < 0)
		return rota_fail_errno(err, -rc, "create an epoll instance");
	if (refusal)
		snprintf(reactor->description, sizeof(reactor->description), "epoll (io_uring: %s)",
			 explain_refusal(refusal));
	return ROTA_OK;
}

int rota_reactor_open(enum rota_reactor_kind kind, struct rota_reactor **out,
		      struct rota_error *err)
{
	int rc = kind == ROTA_REACTOR_DEFAULT ? read_environment(&kind, err) : ROTA_OK;
	struct rota_reactor *reactor;
	int bell_fd;

	if (rc)
		return rc;
	bell_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (bell_fd < 0)
		return rota_fail_errno(err, errno, "create the reactor's eventfd");
	reactor = calloc(1, sizeof(*reactor));
	if (!reactor) {
		close(bell_fd);
		return rota_fail_memory(err);
	}
	reactor->owner = getpid();
	reactor->pool_bell = (struct rota_watch){ .fd = bell_fd, .events = POLLIN, .edge = true };
	rota_pool_init(&reactor->pool, bell_fd);
	rc = open_backend(reactor, kind, err);
	if (!rc)
		rc = rota_reactor_watch(reactor, &reactor->pool_bell, err);
	if (rc) {
		rota_reactor_close(reactor);
		return rc;
	}
	*out = reactor;
	return ROTA_OK;
}

/* A forked child shares the kernel's side with its parent, and has none of the pool's threads. */
static bool is_inherited(const struct rota_reactor *reactor)
{
	return getpid() != reactor->owner;
}

/* A closed ring lets go of its files only some time later, so take them back first. */
static void withdraw_watches(struct rota_reactor *reactor)
{
	for (size_t i = 0; i < reactor->watches.places.count; i++)
		if (reactor->watches.places.items[i].watch)
			reactor->backend->remove(reactor->state, &reactor->watches.places.items[i]);
}

void rota_reactor_close(struct rota_reactor *reactor)
{
	if (!reactor)
		return;
	if (!is_inherited(reactor))
		rota_pool_deinit(&reactor->pool);
	if (reactor->backend) {
		if (!is_inherited(reactor))
			withdraw_watches(reactor);
		reactor->backend->close(reactor->state);
	}
	close(reactor->pool_bell.fd);
	free(reactor->watches.places.items);
	free(reactor->timers.heap.items);
	free(reactor);
}

const char *rota_reactor_describe(const struct rota_reactor *reactor)
{
	return reactor->description;
}

int rota_reactor_watch(struct rota_reactor *reactor, struct rota_watch *watch,
		       struct rota_error *err)
{
	struct rota_registration *registration = rota_watches_find(&reactor->watches, watch);
	int rc;

	if (registration && registration->fd == watch->fd &&
	    registration->events == watch->events && registration->edge == watch->edge)
		return ROTA_OK;
	rota_reactor_unwatch(reactor, watch);
	registration = rota_watches_add(&reactor->watches, watch);
	if (!registration)
		return rota_fail_memory(err);
	rc = reactor->backend->add(reactor->state, registration);
	if (rc < 0) {
		rota_watches_remove(&reactor->watches, registration);
		return rota_fail_errno(err, -rc, "watch descriptor %d with %s", watch->fd,
				       reactor->backend->name);
	}
	return ROTA_OK;
}

void rota_reactor_unwatch(struct rota_reactor *reactor, struct rota_watch *watch)
{
	struct rota_registration *registration = rota_watches_find(&reactor->watches, watch);

	if (!registration)
		return;
	if (!is_inherited(reactor))
		reactor->backend->remove(reactor->state, registration);
	rota_watches_remove(&reactor->watches, registration);
}

int rota_reactor_set_timer(struct rota_reactor *reactor, struct rota_timer *timer,
			   int64_t deadline_ns, struct rota_error *err)
{
	if (!rota_timers_set(&reactor->timers, timer, deadline_ns))
		return rota_fail_memory(err);
	return ROTA_OK;
}

void rota_reactor_cancel_timer(struct rota_reactor *reactor, struct rota_timer *timer)
{
	rota_timers_cancel(&reactor->timers, timer);
}

int rota_reactor_offload(struct rota_reactor *reactor, struct rota_task *task,
			 struct rota_error *err)
{
	return rota_pool_start(&reactor->pool, task, err);
}

static ROTA_ALWAYS_INLINE bool run_tasks_and_timers(struct rota_reactor *reactor)
{
	bool ran = rota_pool_has_finished(&reactor->pool) && rota_pool_complete(&reactor->pool);

	if (rota_timers_earliest_ns(&reactor->timers) != ROTA_NEVER)
		ran |= rota_timers_expire(&reactor->timers, rota_now_ns());
	return ran;
}

bool rota_reactor_poll(struct rota_reactor *reactor)
{
	bool ran = reactor->backend->poll(reactor->state);

	return run_tasks_and_timers(reactor) || ran;
}

bool rota_reactor_stand_in(struct rota_reactor *reactor)
{
	return run_tasks_and_timers(reactor);
}

void rota_reactor_look(struct rota_reactor *reactor)
{
	if (reactor->backend == &rota_reactor_epoll)
		reactor->backend->wait(reactor->state, 0);
	rota_reactor_poll(reactor);
}

static int64_t time_until(int64_t deadline_ns)
{
	int64_t now_ns;

	if (deadline_ns == ROTA_NEVER)
		return ROTA_NEVER;
	now_ns = rota_now_ns();
	return deadline_ns > now_ns ? deadline_ns - now_ns : 0;
}

/* Asks the kernel even when a timer is due already, so that timers cannot starve descriptors. */
int rota_reactor_wait(struct rota_reactor *reactor, int64_t deadline_ns, struct rota_error *err)
{
	for (;;) {
		int64_t timer_ns = rota_timers_earliest_ns(&reactor->timers);
		int rc = reactor->backend->wait(reactor->state,
						time_until(ROTA_LESSER(deadline_ns, timer_ns)));

		if (rc < 0 && rc != -EINTR)
			return rota_fail_errno(err, -rc, "wait on %s", reactor->backend->name);
		if (run_tasks_and_timers(reactor) || rc != 0 || time_until(deadline_ns) == 0)
			return ROTA_OK;
	}
}
