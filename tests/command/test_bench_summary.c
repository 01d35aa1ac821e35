/* How rota bench turns samples into figures, verdicts and changes. The samples here are made up. */
#include <math.h>

#include "base/compiler.h"
#include "tests/support/suite.h"
#include "tools/bench/output/compare.h"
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
	static struct bench bench = { .name = "made up", .unit = "call" };
	struct bench_row row;

	bench.target = target;
	bench_summarise(&bench, &(struct bench_point){ .bytes = 8 }, samples, &row);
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

START_TEST(a_percentile_needs_a_sample_beyond_it)
{
	static double ns[2000];
	struct bench_samples samples = { .rounds = 2, .per_round = 1000, .rota = { "rota", ns } };

	for (int i = 0; i < 2000; i++)
		ns[i] = 2000 - i;

	struct bench_row row = summarise(NULL, &samples);

	ck_assert_double_eq(row.rota.ns[BENCH_P99], 1981);
	ck_assert_double_eq(row.rota.ns[BENCH_P999], 1999);
	ck_assert_double_eq(row.rota.ns[BENCH_MAXIMUM], 2000);
	ck_assert_double_eq(row.rota.rounds_ns[0], 1501);
	ck_assert(isnan(row.rota.curve_ns[BENCH_CURVE_POINTS - 1]));
	ck_assert_int_eq(row.verdict, BENCH_UNKNOWN);
	samples.per_round = 499;
	ck_assert(isnan(summarise(NULL, &samples).rota.ns[BENCH_P999]));
}
END_TEST

/* Against five rounds from 98 to 102 ns, above a floor of 50 ns with the CPUs 60 ns apart. */
static const struct later_run {
	double ns[5];
	unsigned rounds;
	double floor_ns, cache_line_ns;
	enum bench_change change;
} later_runs[] = {
	{ { 104, 105, 106, 107, 108 }, 5, 50, 60, BENCH_SAME },
	{ { 128, 129, 130, 131, 132 }, 5, 50, 60, BENCH_SLOWER },
	{ { 68, 69, 70, 71, 72 }, 5, 50, 60, BENCH_FASTER },
	{ { 68, 69, 70, 71, 72 }, 5, 100, 240, BENCH_FASTER },
	{ { 90, 100, 130, 131, 200 }, 5, 50, 60, BENCH_NOISE },
	{ { 300, 300, 300 }, 3, 50, 60, BENCH_FEW_ROUNDS },
	{ { 128, 129, 130, 131, 132 }, 5, 64, 60, BENCH_MACHINE_MOVED },
	{ { 300, 301, 302, 303, 304 }, 5, 50, 240, BENCH_MACHINE_MOVED },
	{ { 900, 901, 902, 903, 904 }, 5, 100, 240, BENCH_SLOWER },
};

static struct bench_row row_of(struct later_run run)
{
	double floor_ns[ROTA_COUNT(run.ns)];
	struct bench_samples samples = {
		.rounds = run.rounds,
		.per_round = 1,
		.rota = { "rota", run.ns },
		.floor = { "floor", floor_ns },
	};

	for (unsigned i = 0; i < run.rounds; i++) {
		floor_ns[i] = run.floor_ns;
		samples.cache_line_ns[i] = run.cache_line_ns;
	}
	return summarise(NULL, &samples);
}

START_TEST(noise_is_told_from_change)
{
	const struct bench_row before =
		row_of((struct later_run){ { 98, 99, 100, 101, 102 }, 5, 50, .cache_line_ns = 60 });
	const struct bench_row after = row_of(later_runs[_i]);

	ck_assert_int_eq(bench_judge_change(&before, &after), later_runs[_i].change);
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
	tcase_add_test(cases, a_percentile_needs_a_sample_beyond_it);
	tcase_add_loop_test(cases, noise_is_told_from_change, 0, ROTA_COUNT(later_runs));
	suite_add_tcase(suite, cases);
	return suite;
}
