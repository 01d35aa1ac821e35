#include <poll.h>
#include <stdlib.h>

#include "tests/reactor/fixture.h"

struct alarm {
	struct rota_timer timer;
	int64_t due_ns;
	bool set;
};

static unsigned rung;
static int64_t latest_due_ns;

static void ring(struct rota_timer *timer)
{
	struct alarm *alarm = rota_container_of(timer, struct alarm, timer);

	ck_assert(alarm->set);
	ck_assert_int_ge(rota_now_ns(), alarm->due_ns);
	ck_assert_int_ge(alarm->due_ns, latest_due_ns);
	latest_due_ns = alarm->due_ns;
	alarm->set = false;
	rung++;
}

static void set_alarm(struct alarm *alarm, int64_t due_ns)
{
	alarm->timer.expired = ring;
	alarm->due_ns = due_ns;
	alarm->set = true;
	assert_ok(rota_reactor_set_timer(reactor, &alarm->timer, due_ns, &err));
}

START_TEST(a_wait_lasts_until_its_deadline)
{
	int64_t deadline_ns = rota_now_ns() + 2500 * ROTA_US;
	struct alarm never = { 0 };

	set_alarm(&never, ROTA_NEVER);
	assert_ok(rota_reactor_wait(reactor, deadline_ns, &err));
	ck_assert_int_ge(rota_now_ns(), deadline_ns);
	assert_ok(rota_reactor_wait(reactor, INT64_MIN, &err));
	ck_assert_uint_eq(rung, 0);
}
END_TEST

START_TEST(a_timer_ends_a_wait_and_fires_once)
{
	struct alarm alarm = { 0 };

	set_alarm(&alarm, rota_now_ns() + 2 * ROTA_MS);
	assert_ok(rota_reactor_wait(reactor, ROTA_NEVER - 1, &err));
	ck_assert_uint_eq(rung, 1);
	ck_assert(!rota_reactor_poll(reactor));
	rota_reactor_cancel_timer(reactor, &alarm.timer);
}
END_TEST

START_TEST(polling_runs_a_timer_that_is_due)
{
	struct alarm alarm = { 0 };

	set_alarm(&alarm, rota_now_ns() + 3600 * ROTA_SECOND);
	ck_assert(!rota_reactor_poll(reactor));
	set_alarm(&alarm, rota_now_ns());
	ck_assert(rota_reactor_poll(reactor));
	ck_assert_uint_eq(rung, 1);
}
END_TEST

START_TEST(timers_fire_in_order_after_random_moves_and_cancels)
{
	static struct alarm alarms[1000];
	int64_t start_ns = rota_now_ns();
	unsigned seed = 7;
	unsigned expected = 0;

	for (int step = 0; step < 20000; step++) {
		struct alarm *alarm = &alarms[rand_r(&seed) % ROTA_COUNT(alarms)];

		expected -= alarm->set;
		if (rand_r(&seed) % 3) {
			set_alarm(alarm, start_ns + rand_r(&seed) % 500 * (50 * ROTA_US));
			expected++;
		} else {
			rota_reactor_cancel_timer(reactor, &alarm->timer);
			alarm->set = false;
		}
	}
	wait_for_count(&rung, expected);
	assert_ok(rota_reactor_wait(reactor, start_ns + 25 * ROTA_MS, &err));
	ck_assert_uint_eq(rung, expected);
}
END_TEST

static void set_again(struct rota_timer *timer)
{
	rung++;
	assert_ok(rota_reactor_set_timer(reactor, timer, 0, &err));
}

START_TEST(a_timer_that_is_always_due_starves_nothing)
{
	struct rota_timer timer = { .expired = set_again };
	struct probe probe;

	probe_watch(&probe, open_eventfd(1), POLLIN, true);
	assert_ok(rota_reactor_set_timer(reactor, &timer, 0, &err));
	assert_ok(rota_reactor_wait(reactor, ROTA_NEVER, &err));
	ck_assert_uint_eq(rung, 1);
	ck_assert_uint_eq(probe.fired, 1);
}
END_TEST

Suite *test_suite(void)
{
	const TTest *tests[] = {
		a_wait_lasts_until_its_deadline,
		a_timer_ends_a_wait_and_fires_once,
		polling_runs_a_timer_that_is_due,
		timers_fire_in_order_after_random_moves_and_cancels,
		a_timer_that_is_always_due_starves_nothing,
	};

	return suite_over_backends("timers", tests, ROTA_COUNT(tests));
}
