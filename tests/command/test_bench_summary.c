/* How rota bench turns samples into figures and verdicts. The samples here are made up. */
#include <math.h>

#include "tests/support/suite.h"
#include "tools/bench/summary.h"

static const struct bench_target half_above_floor = {
	"", { { BENCH_P50, .floors = 0.5, .peers = 0.5 } }
};

static const struct bench_target tail_and_floor = {
	"", { { BENCH_P99, .peers = 0.1 }, { BENCH_P50, .floors = 1, .ns = 50 } }
};

static struct bench_row summarise(const struct bench_target *target,
				  const struct bench_samples *samples)
{
	static struct bench bench;
	struct bench_row row;

	bench.target = target;
	bench_summarise(&bench, 8, samples, &row);
	return row;
}

START_TEST(only_times_of_one_round_are_compared)
{
	/* In the last round, the machine slowed down after the peer had run. */
	const struct bench_samples samples = {
		.rounds = 3,
		.per_round = 1,
		.rota = { "rota", (double[]){ 120, 480, 480 } },
		.floor = { "floor", (double[]){ 100, 400, 100 } },
		.peers = { { "peer", (double[]){ 200, 800, 200 } } },
	};
	struct bench_row row = summarise(&half_above_floor, &samples);

	ck_assert_double_eq(row.rota.ns[BENCH_P50], 480);
	ck_assert_double_eq(row.best_peer.ns[BENCH_P50], 200);
	ck_assert_double_eq_tol(row.speedup, 200.0 / 120, 1e-9);
	ck_assert_double_eq_tol(row.of_limit, 120.0 / 150, 1e-9);
	ck_assert_int_eq(row.verdict, BENCH_MET);
}
END_TEST

START_TEST(the_fastest_peer_sets_the_limit)
{
	const struct bench_samples samples = {
		.rounds = 1,
		.per_round = 1,
		.rota = { "rota", (double[]){ 160 } },
		.floor = { "floor", (double[]){ 100 } },
		.peers = { { "slow", (double[]){ 900 } },
			   { NULL, NULL },
			   { "fast", (double[]){ 200 } },
			   { "middling", (double[]){ 400 } } },
	};
	struct bench_row row = summarise(&half_above_floor, &samples);

	ck_assert_str_eq(row.best_peer.name, "fast");
	ck_assert_int_eq(row.verdict, BENCH_MISSED);
}
END_TEST

START_TEST(a_slow_tail_misses_a_limit_on_p99)
{
	const struct bench_samples samples = {
		.rounds = 1,
		.per_round = 3,
		.rota = { "rota", (double[]){ 600, 110, 110 } },
		.floor = { "floor", (double[]){ 100, 100, 100 } },
		.peers = { { "peer", (double[]){ 2000, 3000, 2000 } } },
	};
	struct bench_row row = summarise(&tail_and_floor, &samples);

	ck_assert_double_eq_tol(row.of_limit, 2, 1e-9);
	ck_assert_int_eq(row.verdict, BENCH_MISSED);
}
END_TEST

START_TEST(without_its_peer_a_target_can_be_missed_but_not_met)
{
	double rota_ns = 120;
	const struct bench_samples samples = {
		.rounds = 1,
		.per_round = 1,
		.rota = { "rota", &rota_ns },
		.floor = { "floor", (double[]){ 100 } },
	};
	struct bench_row row = summarise(&tail_and_floor, &samples);

	ck_assert(isnan(row.speedup));
	ck_assert_int_eq(row.verdict, BENCH_UNKNOWN);
	rota_ns = 151;
	ck_assert_int_eq(summarise(&tail_and_floor, &samples).verdict, BENCH_MISSED);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("bench summary");
	TCase *cases = tcase_create("verdicts");

	tcase_add_test(cases, only_times_of_one_round_are_compared);
	tcase_add_test(cases, the_fastest_peer_sets_the_limit);
	tcase_add_test(cases, a_slow_tail_misses_a_limit_on_p99);
	tcase_add_test(cases, without_its_peer_a_target_can_be_missed_but_not_met);
	suite_add_tcase(suite, cases);
	return suite;
}
