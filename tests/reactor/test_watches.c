#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/reactor/fixture.h"
#include "tests/support/refuse.h"

enum {
	CROWD = 300 /* several times what a ring, or one epoll_wait(), holds */
};

static void open_sockets(int ends[2])
{
	ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
}

static void assert_child_succeeds(pid_t child)
{
	int status;

	ck_assert_int_eq(waitpid(child, &status, 0), child);
	ck_assert_int_eq(status, 0);
}

START_TEST(a_level_watch_fires_for_as_long_as_it_is_ready)
{
	struct probe probe;
	eventfd_t value;

	probe_watch(&probe, open_eventfd(0), POLLIN, false);
	look_once();
	ck_assert_uint_eq(probe.fired, 0);
	eventfd_write(probe.watch.fd, 1);
	wait_for_count(&probe.fired, 3);
	ck_assert_uint_eq(probe.events, POLLIN);
	eventfd_read(probe.watch.fd, &value);
	look_once();
	ck_assert_uint_eq(probe.fired, 3);
}
END_TEST

START_TEST(an_edge_watch_fires_once_a_write_and_need_not_be_read)
{
	struct probe probe;

	probe_watch(&probe, open_eventfd(0), POLLIN, true);
	for (unsigned writes = 1; writes <= 1000; writes++) {
		eventfd_write(probe.watch.fd, 1);
		wait_for_count(&probe.fired, writes);
		look_once();
		ck_assert_uint_eq(probe.fired, writes);
	}
}
END_TEST

START_TEST(an_edge_watch_sees_a_write_made_before_it_began)
{
	struct probe probe;

	probe_watch(&probe, open_eventfd(1), POLLIN, true);
	look_once();
	ck_assert_uint_eq(probe.fired, 1);
}
END_TEST

START_TEST(events_can_change_and_a_hang_up_comes_unasked)
{
	struct probe probe;
	int ends[2];

	open_sockets(ends);
	probe_watch(&probe, ends[0], POLLOUT, false);
	wait_for_count(&probe.fired, 1);
	ck_assert_uint_eq(probe.events, POLLOUT);
	probe.watch.events = 0;
	assert_ok(rota_reactor_watch(reactor, &probe.watch, &err));
	look_once();
	ck_assert_uint_eq(probe.fired, 1);
	close(ends[1]);
	wait_for_count(&probe.fired, 2);
	ck_assert(probe.events & POLLHUP);
}
END_TEST

START_TEST(a_bad_descriptor_is_refused_at_once)
{
	struct rota_watch watch = { .fd = open_eventfd(0), .events = POLLIN };

	close(watch.fd);
	assert_fails(rota_reactor_watch(reactor, &watch, &err), ROTA_INTERNAL,
		     "Bad file descriptor");
	rota_reactor_unwatch(reactor, &watch);
}
END_TEST

static struct rota_watch *rivals[2];
static struct probe heir;
static unsigned rivals_fired;

static void free_both_rivals(struct rota_watch *watch, uint32_t events)
{
	(void)watch;
	(void)events;
	rivals_fired++;
	for (size_t i = 0; i < ROTA_COUNT(rivals); i++) {
		rota_reactor_unwatch(reactor, rivals[i]);
		close(rivals[i]->fd);
		free(rivals[i]);
	}
	/* It takes over a rival's place in the table, and a rival's descriptor number. */
	probe_watch(&heir, open_eventfd(0), POLLIN, false);
}

START_TEST(a_late_event_reaches_neither_a_freed_watch_nor_its_heir)
{
	for (size_t i = 0; i < ROTA_COUNT(rivals); i++) {
		rivals[i] = calloc(1, sizeof(*rivals[i]));
		ck_assert_ptr_nonnull(rivals[i]);
		rivals[i]->fd = open_eventfd(1);
		rivals[i]->events = POLLIN;
		rivals[i]->ready = free_both_rivals;
		assert_ok(rota_reactor_watch(reactor, rivals[i], &err));
	}
	wait_for_count(&rivals_fired, 1);
	look_once();
	ck_assert_uint_eq(rivals_fired, 1);
	ck_assert_uint_eq(heir.fired, 0);
}
END_TEST

static void assert_peer_is_closed(int fd)
{
	struct pollfd end = { .fd = fd };

	ck_assert_int_eq(poll(&end, 1, 0), 1);
	ck_assert(end.revents & POLLHUP);
}

START_TEST(a_socket_really_closes_after_unwatch_though_events_are_pending)
{
	static struct probe crowd[CROWD];
	struct probe probe;
	int ends[2];

	for (size_t i = 0; i < CROWD; i++)
		probe_watch(&crowd[i], open_eventfd(0), POLLIN, true);
	open_sockets(ends);
	probe_watch(&probe, ends[0], POLLIN, true);
	for (size_t i = 0; i < CROWD; i++)
		eventfd_write(crowd[i].watch.fd, 1);
	ck_assert_int_eq(write(ends[1], "x", 1), 1);
	rota_reactor_unwatch(reactor, &probe.watch);
	rota_reactor_unwatch(reactor, &probe.watch);
	close(ends[0]);
	assert_peer_is_closed(ends[1]);
	for (size_t i = 0; i < CROWD; i++)
		wait_for_count(&crowd[i].fired, 1);
	ck_assert_uint_eq(probe.fired, 0);
}
END_TEST

START_TEST(a_socket_really_closes_after_the_reactor_does)
{
	struct probe probe;
	int ends[2];

	open_sockets(ends);
	probe_watch(&probe, ends[0], POLLIN, false);
	rota_reactor_close(reactor);
	reactor = NULL;
	close(ends[0]);
	assert_peer_is_closed(ends[1]);
}
END_TEST

START_TEST(random_writes_and_removals_lose_and_invent_no_event)
{
	static struct probe crowd[CROWD];
	unsigned seed = 1;

	for (size_t i = 0; i < CROWD; i++)
		probe_watch(&crowd[i], open_eventfd(0), POLLIN, i % 2);
	for (int round = 0; round < 20; round++) {
		bool written[CROWD];
		eventfd_t value;

		for (size_t i = 0; i < CROWD; i++) {
			if (rand_r(&seed) % 4 == 0) {
				rota_reactor_unwatch(reactor, &crowd[i].watch);
				assert_ok(rota_reactor_watch(reactor, &crowd[i].watch, &err));
			}
			crowd[i].fired = 0;
			written[i] = rand_r(&seed) % 3 != 0;
			if (written[i])
				eventfd_write(crowd[i].watch.fd, 1);
		}
		for (size_t i = 0; i < CROWD; i++)
			wait_for_count(&crowd[i].fired, written[i]);
		for (size_t i = 0; i < CROWD; i++) {
			ck_assert_int_eq(crowd[i].fired > 0, written[i]);
			eventfd_read(crowd[i].watch.fd, &value);
		}
		/* Events from before those reads may still be on their way. */
		for (size_t i = 0; i < CROWD; i++)
			look_once();
	}
}
END_TEST

START_TEST(polling_sees_descriptors_on_io_uring_only)
{
	struct probe probe;

	probe_watch(&probe, open_eventfd(0), POLLIN, false);
	ck_assert(!rota_reactor_poll(reactor));
	eventfd_write(probe.watch.fd, 1);
	for (unsigned polls = 1; polls <= 3; polls++) {
		ck_assert_int_eq(rota_reactor_poll(reactor), on_io_uring());
		ck_assert_uint_eq(probe.fired, on_io_uring() ? polls : 0);
	}
}
END_TEST

START_TEST(an_idle_poll_makes_no_system_call)
{
	enum rota_reactor_kind kind = on_io_uring() ? ROTA_REACTOR_IO_URING : ROTA_REACTOR_EPOLL;
	pid_t child = fork();

	if (child == 0) {
		struct probe probe;
		bool ran = false;

		assert_ok(rota_reactor_open(kind, &reactor, &err));
		probe_watch(&probe, open_eventfd(1), POLLIN, true);
		wait_for_count(&probe.fired, 1);
		forbid_system_calls();
		for (int i = 0; i < 1000; i++)
			ran |= rota_reactor_poll(reactor);
		syscall(SYS_exit_group, ran);
	}
	assert_child_succeeds(child);
}
END_TEST

START_TEST(a_forked_child_that_tidies_up_leaves_the_parent_alone)
{
	struct probe probe;
	pid_t child;

	probe_watch(&probe, open_eventfd(0), POLLIN, true);
	child = fork();
	if (child == 0) {
		rota_reactor_unwatch(reactor, &probe.watch);
		rota_reactor_close(reactor);
		_exit(0);
	}
	assert_child_succeeds(child);
	eventfd_write(probe.watch.fd, 1);
	look_once();
	ck_assert_uint_eq(probe.fired, 1);
}
END_TEST

static volatile sig_atomic_t signalled;

static void note_signal(int number)
{
	signalled = number;
}

START_TEST(a_signal_ends_a_wait)
{
	struct sigaction action = { .sa_handler = note_signal, .sa_flags = SA_RESTART };
	struct itimerval often = { .it_interval.tv_usec = 5000, .it_value.tv_usec = 5000 };

	sigaction(SIGALRM, &action, NULL);
	setitimer(ITIMER_REAL, &often, NULL);
	assert_ok(rota_reactor_wait(reactor, ROTA_NEVER, &err));
	setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
	ck_assert_int_eq(signalled, SIGALRM);
}
END_TEST

START_TEST(a_crowd_of_edge_watches_that_stay_ready_falls_quiet)
{
	static struct probe probes[CROWD];
	unsigned fired = 0, before;

	for (size_t i = 0; i < CROWD; i++)
		probe_watch(&probes[i], open_eventfd(1), POLLIN, true);
	do {
		before = fired;
		for (int look = 0; look < CROWD; look++)
			look_once();
		fired = 0;
		for (size_t i = 0; i < CROWD; i++)
			fired += probes[i].fired;
		require(fired <= 3 * CROWD);
	} while (fired != before);
	for (size_t i = 0; i < CROWD; i++) {
		eventfd_write(probes[i].watch.fd, 1);
		wait_for_count(&probes[i].fired, probes[i].fired + 1);
	}
}
END_TEST

Suite *test_suite(void)
{
	const TTest *tests[] = {
		a_level_watch_fires_for_as_long_as_it_is_ready,
		an_edge_watch_fires_once_a_write_and_need_not_be_read,
		an_edge_watch_sees_a_write_made_before_it_began,
		events_can_change_and_a_hang_up_comes_unasked,
		a_bad_descriptor_is_refused_at_once,
		a_late_event_reaches_neither_a_freed_watch_nor_its_heir,
		a_socket_really_closes_after_unwatch_though_events_are_pending,
		a_socket_really_closes_after_the_reactor_does,
		random_writes_and_removals_lose_and_invent_no_event,
		a_crowd_of_edge_watches_that_stay_ready_falls_quiet,
		polling_sees_descriptors_on_io_uring_only,
		an_idle_poll_makes_no_system_call,
		a_forked_child_that_tidies_up_leaves_the_parent_alone,
		a_signal_ends_a_wait,
	};

	return suite_over_backends("watches", tests, ROTA_COUNT(tests));
}
