/*
 * Everything that completes later: descriptors, deadlines, and work done on other threads.
 * It runs on io_uring, or on epoll where that is refused. One thread uses a reactor, and every
 * callback runs on it, inside rota_reactor_poll() or rota_reactor_wait(). A callback may make any
 * call but rota_reactor_close(). A forked child may only unwatch and close.
 */
#ifndef ROTA_REACTOR_REACTOR_H
#define ROTA_REACTOR_REACTOR_H

#include <stdbool.h>
#include <stdint.h>

#include <rota/status.h>

struct rota_reactor;

enum rota_reactor_kind {
	ROTA_REACTOR_DEFAULT, /* as $ROTA_REACTOR says: auto (if unset), io_uring or epoll */
	ROTA_REACTOR_IO_URING,
	ROTA_REACTOR_EPOLL, /* the only kind that may pass from thread to thread */
};

/* The caller owns watches, timers and tasks, zeroes them, and sets the fields named here. */
struct rota_watch {
	int fd;		 /* a pipe, socket, eventfd or the like, with no other watch on it */
	uint32_t events; /* POLLIN, POLLOUT; POLLERR, POLLHUP and POLLRDHUP come unasked */
	/*
	 * Fire once for each new event, not for as long as the descriptor is ready. An eventfd
	 * watched so need never be read, which saves a system call on every wake-up.
	 */
	bool edge;
	void (*ready)(struct rota_watch *watch, uint32_t events);
	uint32_t ticket; /* the reactor's */
};

struct rota_timer {
	void (*expired)(struct rota_timer *timer);
	int64_t deadline_ns; /* the reactor's, like the next */
	uint32_t position;
};

struct rota_task {
	void (*work)(struct rota_task *task); /* on a thread of the pool; may block */
	void (*done)(struct rota_task *task); /* afterwards, on the reactor's thread */
	struct rota_task *next;		      /* the reactor's */
};

int rota_reactor_open(enum rota_reactor_kind kind, struct rota_reactor **out,
		      struct rota_error *err);

/* Waits for tasks that are running. No callback runs. NULL is ignored. */
void rota_reactor_close(struct rota_reactor *reactor);

/* "io_uring", "epoll", or "epoll (io_uring: <why it was refused>)". */
const char *rota_reactor_describe(const struct rota_reactor *reactor);

/* Starts watching, or takes note of changed events. */
int rota_reactor_watch(struct rota_reactor *reactor, struct rota_watch *watch,
		       struct rota_error *err);

/* After this the watch never fires, and may be freed and its descriptor closed. Idempotent. */
void rota_reactor_unwatch(struct rota_reactor *reactor, struct rota_watch *watch);

/* Sets or moves a timer. It fires once. */
int rota_reactor_set_timer(struct rota_reactor *reactor, struct rota_timer *timer,
			   int64_t deadline_ns, struct rota_error *err);
void rota_reactor_cancel_timer(struct rota_reactor *reactor, struct rota_timer *timer);

/* Runs @task on the pool, which grows so that no task waits behind a blocked one. */
int rota_reactor_offload(struct rota_reactor *reactor, struct rota_task *task,
			 struct rota_error *err);

/*
 * Runs the callbacks that are due, and says whether there were any. With nothing due it makes no
 * system call, so under epoll it sees tasks and timers but not descriptors.
 */
bool rota_reactor_poll(struct rota_reactor *reactor);

/* Likewise, but never descriptors. So any thread may call it, while the reactor's own makes none.
 */
bool rota_reactor_stand_in(struct rota_reactor *reactor);

/* Like a poll, but it sees descriptors too, which under epoll takes a system call. */
void rota_reactor_look(struct rota_reactor *reactor);

/*
 * Sleeps until a callback has run, a signal arrives, or @deadline_ns (which may be ROTA_NEVER); all
 * three are ROTA_OK. With a deadline that has passed it still looks at every descriptor once.
 */
int rota_reactor_wait(struct rota_reactor *reactor, int64_t deadline_ns, struct rota_error *err);

#endif
