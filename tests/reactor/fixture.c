#include "tests/reactor/fixture.h"

#include <stdio.h>
#include <sys/eventfd.h>

struct rota_reactor *reactor;
struct rota_error err;

static void open_io_uring(void)
{
	assert_ok(rota_reactor_open(ROTA_REACTOR_IO_URING, &reactor, &err));
}

static void open_epoll(void)
{
	assert_ok(rota_reactor_open(ROTA_REACTOR_EPOLL, &reactor, &err));
}

static void close_reactor(void)
{
	rota_reactor_close(reactor);
	reactor = NULL;
}

static void add_case(Suite *suite, const char *name, SFun open, const TTest *const *tests,
		     size_t count)
{
	TCase *tcase = tcase_create(name);

	tcase_add_checked_fixture(tcase, open, close_reactor);
	for (size_t i = 0; i < count; i++)
		tcase_add_test(tcase, tests[i]);
	suite_add_tcase(suite, tcase);
}

Suite *suite_over_backends(const char *name, const TTest *const *tests, size_t count)
{
	Suite *suite = suite_create(name);

	if (rota_reactor_open(ROTA_REACTOR_IO_URING, &reactor, &err) == ROTA_OK)
		add_case(suite, "io_uring", open_io_uring, tests, count);
	else
		printf("testing epoll only: %s\n", err.message);
	close_reactor();
	add_case(suite, "epoll", open_epoll, tests, count);
	return suite;
}

bool on_io_uring(void)
{
	return strcmp(rota_reactor_describe(reactor), "io_uring") == 0;
}

static void count_event(struct rota_watch *watch, uint32_t events)
{
	struct probe *probe = rota_container_of(watch, struct probe, watch);

	probe->fired++;
	probe->events = events;
}

void probe_watch(struct probe *probe, int fd, uint32_t events, bool edge)
{
	*probe = (struct probe){
		.watch = { .fd = fd, .events = events, .edge = edge, .ready = count_event },
	};
	assert_ok(rota_reactor_watch(reactor, &probe->watch, &err));
}

int open_eventfd(unsigned value)
{
	int fd = eventfd(value, EFD_CLOEXEC | EFD_NONBLOCK);

	ck_assert_int_ge(fd, 0);
	return fd;
}

void wait_for_count(const unsigned *counter, unsigned target)
{
	while (*counter < target)
		assert_ok(rota_reactor_wait(reactor, ROTA_NEVER, &err));
}

void look_once(void)
{
	assert_ok(rota_reactor_wait(reactor, 0, &err));
}
