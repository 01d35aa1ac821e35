/* The reactor on epoll, for kernels and sandboxes that refuse io_uring. */
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/compiler.h"
#include "reactor/backend.h"

_Static_assert(EPOLLIN == POLLIN && EPOLLOUT == POLLOUT && EPOLLERR == POLLERR &&
		       EPOLLHUP == POLLHUP,
	       "events pass through untranslated");

enum {
	EVENTS_PER_WAIT = 64
};

struct epoll {
	int fd;
	const struct rota_watches *watches;
	bool milliseconds_only; /* epoll_pwait2(), from Linux 5.11, was refused too */
};

static int epoll_open(const struct rota_watches *watches, void **out_state)
{
	int fd = epoll_create1(EPOLL_CLOEXEC);
	struct epoll *epoll;

	if (fd < 0)
		return -errno;
	epoll = malloc(sizeof(*epoll));
	if (!epoll) {
		close(fd);
		return -ENOMEM;
	}
	*epoll = (struct epoll){ .fd = fd, .watches = watches };
	*out_state = epoll;
	return 0;
}

static void epoll_close(void *state)
{
	struct epoll *epoll = state;

	close(epoll->fd);
	free(epoll);
}

static int epoll_add(void *state, const struct rota_registration *registration)
{
	const struct epoll *epoll = state;
	struct epoll_event event = {
		/* io_uring reports EPOLLRDHUP unasked, and the two must agree. */
		.events = registration->events | EPOLLRDHUP | (registration->edge ? EPOLLET : 0),
		.data.u64 = registration->token,
	};

	return epoll_ctl(epoll->fd, EPOLL_CTL_ADD, registration->fd, &event) < 0 ? -errno : 0;
}

static void epoll_remove(void *state, const struct rota_registration *registration)
{
	const struct epoll *epoll = state;

	epoll_ctl(epoll->fd, EPOLL_CTL_DEL, registration->fd, NULL);
}

static bool epoll_poll(void *state)
{
	(void)state;
	return false;
}

static int milliseconds_covering(int64_t timeout_ns)
{
	int64_t timeout_ms = timeout_ns / ROTA_MS + (timeout_ns % ROTA_MS != 0);

	return timeout_ns == ROTA_NEVER ? -1 : (int)ROTA_LESSER(timeout_ms, INT_MAX);
}

static int sleep_once(struct epoll *epoll, struct epoll_event *events, int64_t timeout_ns)
{
	if (timeout_ns != ROTA_NEVER && !epoll->milliseconds_only) {
		struct timespec timeout = { timeout_ns / ROTA_SECOND, timeout_ns % ROTA_SECOND };
		int count = epoll_pwait2(epoll->fd, events, EVENTS_PER_WAIT, &timeout, NULL);

		if (count >= 0 || (errno != ENOSYS && errno != EPERM))
			return count;
		epoll->milliseconds_only = true;
	}
	return epoll_wait(epoll->fd, events, EVENTS_PER_WAIT, milliseconds_covering(timeout_ns));
}

static int epoll_sleep(void *state, int64_t timeout_ns)
{
	struct epoll *epoll = state;
	struct epoll_event events[EVENTS_PER_WAIT];
	int count = sleep_once(epoll, events, timeout_ns);
	bool fired = false;

	if (count < 0)
		return -errno;
	for (int i = 0; i < count; i++)
		fired |= rota_watches_fire(epoll->watches, events[i].data.u64, events[i].events);
	return fired;
}

const struct rota_reactor_backend rota_reactor_epoll = {
	.name = "epoll",
	.open = epoll_open,
	.close = epoll_close,
	.add = epoll_add,
	.remove = epoll_remove,
	.poll = epoll_poll,
	.wait = epoll_sleep,
};
