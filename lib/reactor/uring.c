/*
 * The reactor on io_uring. An edge watch is a multishot poll; any other is a single poll, armed
 * again after its callback.
 *
 * The ring defers its work until this thread asks for it, so an event never interrupts a running
 * kernel. Instead it raises IORING_SQ_TASKRUN, which a spinning thread can see with one load.
 */
#include <errno.h>
#include <fcntl.h>
#include <liburing.h>
#include <poll.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/compiler.h"
#include "reactor/backend.h"

#define RESUBMIT_NS ROTA_MS

enum {
	/* Few, since rings count against RLIMIT_MEMLOCK. The kernel keeps what overflows. */
	SUBMISSION_ENTRIES = 32,
	MOST_WORK_BATCHES = 256, /* each is the deferred work of at least 20 events */
};

struct uring {
	struct io_uring ring;
	const struct rota_watches *watches;
	ROTA_ARRAY(uint64_t) lapsed; /* tokens of multishot polls that an overflow has ended */
	int failure; /* why a watch could not be armed again; every later wait reports it */
};

static void uring_close(void *state)
{
	struct uring *uring = state;

	io_uring_queue_exit(&uring->ring);
	free(uring->lapsed.items);
	free(uring);
}

static int uring_open(const struct rota_watches *watches, void **out_state)
{
	struct uring *uring = calloc(1, sizeof(*uring));
	int rc;

	if (!uring)
		return -ENOMEM;
	uring->watches = watches;
	rc = io_uring_queue_init(SUBMISSION_ENTRIES, &uring->ring,
				 IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN |
					 IORING_SETUP_TASKRUN_FLAG | IORING_SETUP_SUBMIT_ALL);
	if (rc < 0) {
		free(uring);
		return rc;
	}
	/* A sandbox may allow making a ring but not using it. */
	rc = io_uring_get_events(&uring->ring);
	if (rc < 0) {
		uring_close(uring);
		return rc;
	}
	*out_state = uring;
	return 0;
}

/* What the kernel has no memory for just now stays queued, and goes with a later call. */
static int submit(struct uring *uring)
{
	int rc = io_uring_submit(&uring->ring);

	return rc == -EAGAIN ? 0 : ROTA_LESSER(rc, 0);
}

static int next_entry(struct uring *uring, struct io_uring_sqe **out)
{
	int rc = io_uring_sq_space_left(&uring->ring) ? 0 : io_uring_submit(&uring->ring);

	if (rc < 0)
		return rc;
	*out = io_uring_get_sqe(&uring->ring);
	return *out ? 0 : -EAGAIN;
}

static int queue_poll(struct uring *uring, const struct rota_registration *registration)
{
	struct io_uring_sqe *entry;
	int rc = next_entry(uring, &entry);

	if (rc < 0)
		return rc;
	if (registration->edge)
		io_uring_prep_poll_multishot(entry, registration->fd, registration->events);
	else
		io_uring_prep_poll_add(entry, registration->fd, registration->events);
	io_uring_sqe_set_data64(entry, registration->token);
	return 0;
}

static int uring_add(void *state, const struct rota_registration *registration)
{
	struct uring *uring = state;
	/* The ring would report a bad descriptor only later, as a completion. */
	int rc = fcntl(registration->fd, F_GETFD) < 0 ? -errno : queue_poll(uring, registration);

	return rc ? rc : submit(uring);
}

/*
 * Runs the deferred work. The kernel raises its flag just after it queues work, so if the work
 * runs in between, the flag is left up with nothing to lower it. So lower it first.
 */
static int run_deferred(struct io_uring *ring)
{
	__atomic_fetch_and(ring->sq.kflags, ~IORING_SQ_TASKRUN, __ATOMIC_SEQ_CST);
	return io_uring_submit_and_get_events(ring);
}

static void uring_remove(void *state, const struct rota_registration *registration)
{
	struct uring *uring = state;
	struct io_uring_sqe *entry;

	if (next_entry(uring, &entry) < 0)
		return;
	/* Not POLL_REMOVE, which leaves a multishot poll armed if it has an event pending. */
	io_uring_prep_cancel64(entry, registration->token, 0);
	io_uring_sqe_set_data64(entry, ROTA_NO_TOKEN);
	/* The poll holds the file open until its deferred work has run, which takes its turn. */
	for (unsigned left = MOST_WORK_BATCHES; left; left--)
		if (run_deferred(&uring->ring) < 0 ||
		    !(IO_URING_READ_ONCE(*uring->ring.sq.kflags) & IORING_SQ_TASKRUN))
			return;
}

static void arm_again(struct uring *uring, const struct rota_registration *registration)
{
	int rc = registration ? queue_poll(uring, registration) : 0;

	if (rc < 0)
		uring->failure = rc;
}

static bool complete(struct uring *uring, uint64_t token, int result, bool still_armed)
{
	bool fired = rota_watches_fire(uring->watches, token, result < 0 ? POLLERR : result);
	const struct rota_registration *registration;

	if (still_armed)
		return fired;
	/* The callback may have removed the watch, or moved the table. */
	registration = rota_watches_redeem(uring->watches, token);
	if (!registration || !registration->edge || !rota_array_push(&uring->lapsed, token))
		arm_again(uring, registration);
	return fired;
}

/*
 * A poll of a descriptor that is ready completes at once. Arming more than there is room for would
 * end them again, for ever.
 */
static void revive_lapsed(struct uring *uring)
{
	if (io_uring_cq_has_overflow(&uring->ring) || io_uring_cq_ready(&uring->ring))
		return;
	while (uring->lapsed.count && io_uring_sq_space_left(&uring->ring))
		arm_again(uring, rota_watches_redeem(uring->watches,
						     uring->lapsed.items[--uring->lapsed.count]));
}

/* Takes only what is there on entry, so that a descriptor that stays ready cannot hold it here. */
static bool reap(struct uring *uring)
{
	struct io_uring *ring = &uring->ring;
	struct io_uring_cqe *entry;
	bool fired = false;

	for (unsigned left = io_uring_cq_ready(ring); left > 0; left--) {
		uint64_t token;
		int result;
		bool still_armed;

		if (io_uring_peek_cqe(ring, &entry) != 0)
			break;
		token = entry->user_data;
		result = entry->res;
		still_armed = entry->flags & IORING_CQE_F_MORE;
		io_uring_cqe_seen(ring, entry);
		fired |= complete(uring, token, result, still_armed);
	}
	revive_lapsed(uring);
	return fired;
}

static bool needs_kernel(const struct io_uring *ring)
{
	return (IO_URING_READ_ONCE(*ring->sq.kflags) &
		(IORING_SQ_TASKRUN | IORING_SQ_CQ_OVERFLOW)) ||
	       io_uring_sq_ready(ring);
}

static ROTA_COLD bool collect(struct uring *uring)
{
	if (needs_kernel(&uring->ring))
		run_deferred(&uring->ring);
	return reap(uring);
}

static bool uring_poll(void *state)
{
	struct uring *uring = state;

	if (rota_likely(!needs_kernel(&uring->ring) && !io_uring_cq_ready(&uring->ring) &&
			!uring->lapsed.count))
		return false;
	return collect(uring);
}

static int uring_wait(void *state, int64_t timeout_ns)
{
	struct uring *uring = state;
	int rc = uring->failure;

	/* Apart from the sleep: a call that submits anything does not report a signal. */
	if (rc == 0 && io_uring_sq_ready(&uring->ring))
		rc = submit(uring);
	if (rc < 0)
		return rc;
	if (io_uring_sq_ready(&uring->ring))
		timeout_ns = ROTA_LESSER(timeout_ns, RESUBMIT_NS);
	if (uring->lapsed.count)
		timeout_ns = 0;

	struct __kernel_timespec timeout = { timeout_ns / ROTA_SECOND, timeout_ns % ROTA_SECOND };
	struct io_uring_getevents_arg limit = {
		.ts = timeout_ns == ROTA_NEVER ? 0 : (uintptr_t)&timeout,
	};

	rc = io_uring_enter2(uring->ring.ring_fd, 0, timeout_ns > 0,
			     IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG, (void *)&limit,
			     sizeof(limit));
	if (rc < 0 && rc != -ETIME)
		return rc;
	return reap(uring);
}

const struct rota_reactor_backend rota_reactor_uring = {
	.name = "io_uring",
	.open = uring_open,
	.close = uring_close,
	.add = uring_add,
	.remove = uring_remove,
	.poll = uring_poll,
	.wait = uring_wait,
};
