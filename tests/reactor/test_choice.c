/* Which back end a reactor gets, above all in sandboxes that refuse io_uring. */
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#include "tests/reactor/fixture.h"
#include "tests/support/refuse.h"

static const struct {
	int errnum;
	const char *reason;
} refusals[] = {
	{ EPERM, "Operation not permitted" },	/* Docker */
	{ ENOSYS, "Function not implemented" }, /* gVisor */
	{ EINVAL, "needs Linux 6.1 or later" },
};

static void assert_reactor_works(void)
{
	int64_t deadline_ns = rota_now_ns() + 1500 * ROTA_US;
	struct probe probe;

	probe_watch(&probe, open_eventfd(0), POLLIN, true);
	assert_ok(rota_reactor_wait(reactor, deadline_ns, &err));
	ck_assert_int_ge(rota_now_ns(), deadline_ns);
	eventfd_write(probe.watch.fd, 1);
	look_once();
	ck_assert_uint_eq(probe.fired, 1);
	rota_reactor_close(reactor);
}

START_TEST(f24_auto_falls_back_to_epoll_and_says_why)
{
	char expected[128];

	unsetenv("ROTA_REACTOR");
	refuse_system_call(SYS_io_uring_setup, refusals[_i].errnum);
	assert_ok(rota_reactor_open(ROTA_REACTOR_DEFAULT, &reactor, &err));
	snprintf(expected, sizeof(expected), "epoll (io_uring: %s)", refusals[_i].reason);
	ck_assert_str_eq(rota_reactor_describe(reactor), expected);
	assert_reactor_works();
}
END_TEST

START_TEST(f24_forced_io_uring_fails_and_says_why)
{
	refuse_system_call(SYS_io_uring_setup, refusals[_i].errnum);
	assert_fails(rota_reactor_open(ROTA_REACTOR_IO_URING, &reactor, &err), ROTA_UNAVAILABLE,
		     refusals[_i].reason);
	setenv("ROTA_REACTOR", "io_uring", 1);
	assert_fails(rota_reactor_open(ROTA_REACTOR_DEFAULT, &reactor, &err), ROTA_UNAVAILABLE,
		     "ROTA_REACTOR=auto uses epoll");
	ck_assert_ptr_null(reactor);
}
END_TEST

START_TEST(a_ring_that_cannot_be_entered_counts_as_refused)
{
	setenv("ROTA_REACTOR", "auto", 1);
	refuse_system_call(SYS_io_uring_enter, EPERM);
	assert_ok(rota_reactor_open(ROTA_REACTOR_DEFAULT, &reactor, &err));
	ck_assert_ptr_nonnull(strstr(rota_reactor_describe(reactor), "epoll (io_uring: "));
	assert_reactor_works();
}
END_TEST

START_TEST(epoll_keeps_deadlines_without_epoll_pwait2)
{
	refuse_system_call(SYS_epoll_pwait2, ENOSYS);
	assert_ok(rota_reactor_open(ROTA_REACTOR_EPOLL, &reactor, &err));
	assert_reactor_works();
}
END_TEST

START_TEST(the_environment_chooses_only_the_default)
{
	setenv("ROTA_REACTOR", "epoll", 1);
	assert_ok(rota_reactor_open(ROTA_REACTOR_DEFAULT, &reactor, &err));
	ck_assert_str_eq(rota_reactor_describe(reactor), "epoll");
	rota_reactor_close(reactor);
	setenv("ROTA_REACTOR", "kqueue", 1);
	assert_fails(rota_reactor_open(ROTA_REACTOR_DEFAULT, &reactor, &err), ROTA_INVALID_ARGUMENT,
		     "'kqueue'; expected auto, io_uring or epoll");
	assert_ok(rota_reactor_open(ROTA_REACTOR_EPOLL, &reactor, &err));
	rota_reactor_close(reactor);
}
END_TEST

START_TEST(with_both_refused_the_error_names_epoll)
{
	unsetenv("ROTA_REACTOR");
	refuse_system_call(SYS_io_uring_setup, EMFILE);
	refuse_system_call(SYS_epoll_create1, EMFILE);
	assert_fails(rota_reactor_open(ROTA_REACTOR_DEFAULT, &reactor, &err),
		     ROTA_RESOURCE_EXHAUSTED, "epoll instance: Too many open files");
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("choice");
	TCase *tcase = tcase_create("choice");

	tcase_add_loop_test(tcase, f24_auto_falls_back_to_epoll_and_says_why, 0,
			    ROTA_COUNT(refusals));
	tcase_add_loop_test(tcase, f24_forced_io_uring_fails_and_says_why, 0, ROTA_COUNT(refusals));
	tcase_add_test(tcase, a_ring_that_cannot_be_entered_counts_as_refused);
	tcase_add_test(tcase, epoll_keeps_deadlines_without_epoll_pwait2);
	tcase_add_test(tcase, the_environment_chooses_only_the_default);
	tcase_add_test(tcase, with_both_refused_the_error_names_epoll);
	suite_add_tcase(suite, tcase);
	return suite;
}
