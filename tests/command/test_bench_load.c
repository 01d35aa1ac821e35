/* rota bench's open loop, on a made-up server. Times are bounded only from below. */
#include <math.h>

#include "base/clock.h"
#include "base/compiler.h"
#include "tests/support/suite.h"
#include "tools/bench/load.h"

enum {
	CALLS = 40,
	WINDOW = 4,
	RATE = 100000,
	GAP_NS = ROTA_SECOND / RATE,
	STALL_NS = 5 * ROTA_MS,
};

static const struct bench_batch batch = { .samples = CALLS, .calls = 1, .rate = RATE };
static uint32_t sent, received, checked;

START_TEST(arrivals_have_the_rate_and_the_spread)
{
	static int64_t due_ns[BENCH_MAX_SAMPLES];
	const struct bench_batch long_batch = { .samples = BENCH_MAX_SAMPLES,
						.rate = RATE,
						.poisson = _i };
	double squares = 0;

	bench_plan_arrivals(&long_batch, 7, due_ns);
	for (size_t i = 1; i < BENCH_MAX_SAMPLES; i++)
		squares += pow((double)(due_ns[i] - due_ns[i - 1]) / GAP_NS - 1, 2);
	ck_assert_double_eq_tol((double)due_ns[BENCH_MAX_SAMPLES - 1] / GAP_NS / BENCH_MAX_SAMPLES,
				1, 0.03);
	/* An exponential gap's deviation equals its mean. */
	ck_assert_double_eq_tol(sqrt(squares / BENCH_MAX_SAMPLES), long_batch.poisson, 0.03);
}
END_TEST

static const char *stall_once(const struct bench_call *call)
{
	if (call->sequence == 1)
		bench_sleep_ns(STALL_NS);
	return NULL;
}

START_TEST(a_stall_counts_against_every_call_that_it_held_up)
{
	struct bench_call call = { 0 };
	int64_t ns[CALLS];

	ck_assert_ptr_null(
		bench_offer_load(&(struct bench_server){ .work = stall_once }, &call, &batch, ns));
	for (int i = 0; i < CALLS; i++)
		ck_assert_int_ge(ns[i], STALL_NS - i * GAP_NS);
}
END_TEST

static const char *note_send(const struct bench_call *call)
{
	ck_assert_uint_eq(call->sequence, ++sent);
	ck_assert_uint_le(sent - received, WINDOW);
	return NULL;
}

/* A loop that waited for each answer before it sent again would never end. */
static const char *answer_when_full(const struct bench_call *call, int64_t timeout_ns,
				    bool *answered)
{
	(void)timeout_ns;
	ck_assert_uint_eq(call->sequence, received + 1);
	*answered = sent - received == WINDOW || sent == CALLS;
	received += *answered;
	return NULL;
}

static const char *fail_the_last(const struct bench_call *call)
{
	ck_assert_uint_eq(call->sequence, ++checked);
	return checked == CALLS ? "wrong" : NULL;
}

START_TEST(calls_overlap_up_to_the_window_and_each_is_checked)
{
	const struct bench_flights flights = { WINDOW, note_send, answer_when_full };
	const struct bench_server server = { .check = fail_the_last, .flights = &flights };
	struct bench_call call = { 0 };
	int64_t ns[CALLS];

	ck_assert_pstr_eq(bench_offer_load(&server, &call, &batch, ns), "wrong");
	ck_assert_uint_eq(checked, CALLS);
	ck_assert_int_ge(ns[0], (WINDOW - 1) * GAP_NS);
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;
	Suite *suite = suite_with_case("bench load", &tests);

	tcase_add_loop_test(tests, arrivals_have_the_rate_and_the_spread, 0, 2);
	tcase_add_test(tests, a_stall_counts_against_every_call_that_it_held_up);
	tcase_add_test(tests, calls_overlap_up_to_the_window_and_each_is_checked);
	return suite;
}
