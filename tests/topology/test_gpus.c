/* The child that lists GPUs, with stand-ins for the driver. This proves nothing about hardware. */
#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "tests/support/suite.h"
#include "topology/gpus.h"

#define PATIENCE_NS (30 * ROTA_SECOND)

static struct rota_gpu_list list;
static bool lister_ran_here;

static int list_as_many_as_fit(struct rota_gpu *gpus, unsigned capacity, unsigned *count,
			       struct rota_error *err)
{
	(void)err;
	lister_ran_here = true;
	for (*count = 0; *count < capacity; ++*count)
		snprintf(gpus[*count].name, sizeof(gpus->name), "number %u", *count);
	return ROTA_OK;
}

static enum {
	REFUSE,
	DIE,
	HANG
} way;

static int fail_in_some_way(struct rota_gpu *gpus, unsigned capacity, unsigned *count,
			    struct rota_error *err)
{
	(void)gpus, (void)capacity, (void)count;
	if (way == DIE)
		raise(SIGKILL);
	if (way == HANG)
		pause();
	return rota_fail(err, ROTA_FAILED_PRECONDITION, "no driver");
}

static void assert_no_child_is_left(void)
{
	ck_assert(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
}

START_TEST(the_list_comes_from_another_process)
{
	struct rota_error err;

	signal(SIGCHLD, _i ? SIG_IGN : SIG_DFL);
	assert_ok(rota_gpus_list_with(list_as_many_as_fit, PATIENCE_NS, &list, &err));
	ck_assert(!lister_ran_here);
	ck_assert_uint_eq(list.count, ROTA_MAX_GPUS);
	ck_assert_str_eq(list.gpus[63].name, "number 63");
}
END_TEST

START_TEST(a_driver_that_refuses_crashes_or_hangs_is_an_error)
{
	struct rota_error err;

	way = REFUSE;
	assert_fails(rota_gpus_list_with(fail_in_some_way, PATIENCE_NS, &list, &err),
		     ROTA_FAILED_PRECONDITION, "no driver");
	way = DIE;
	assert_fails(rota_gpus_list_with(fail_in_some_way, PATIENCE_NS, &list, &err),
		     ROTA_UNAVAILABLE, "Killed");
	way = HANG;
	assert_fails(rota_gpus_list_with(fail_in_some_way, 20 * ROTA_MS, &list, &err),
		     ROTA_DEADLINE_EXCEEDED, "within 0.02 s");
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("listing GPUs");
	TCase *tests = tcase_create("all");

	tcase_add_checked_fixture(tests, NULL, assert_no_child_is_left);
	tcase_add_loop_test(tests, the_list_comes_from_another_process, 0, 2);
	tcase_add_test(tests, a_driver_that_refuses_crashes_or_hangs_is_an_error);
	suite_add_tcase(suite, tests);
	return suite;
}
