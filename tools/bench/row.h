/* Results, as a run makes them and as a JSON file holds them. A missing number is NaN. */
#ifndef ROTA_BENCH_ROW_H
#define ROTA_BENCH_ROW_H

#include "tools/bench/bench.h"

enum {
	BENCH_CURVE_POINTS = 11,
	BENCH_CURVE_P90 = 2,
};

extern const double bench_curve_percents[BENCH_CURVE_POINTS];

/* One contender's times for one unit of work. */
struct bench_figure {
	char name[32]; /* empty: it did not run */
	char version[32];
	double ns[BENCH_PERCENTILES]; /* over all rounds */
	double curve_ns[BENCH_CURVE_POINTS];
	double rounds_ns[BENCH_MAX_ROUNDS]; /* the p50 of each */
	double cpu_ns;			    /* of all its processes */
};

/* What tells one benchmark's rows apart. */
struct bench_point {
	size_t bytes;
	uint64_t rate; /* 0 for a closed loop */
	bool poisson;
};

enum bench_verdict {
	BENCH_MET,
	BENCH_MISSED,
	BENCH_UNKNOWN, /* there is no target, or it needs a peer that did not run */
};

struct bench_row {
	char name[96];
	struct bench_point point;
	bool parked;
	char unit[32];
	size_t samples;
	double units_per_sample;
	double cache_line_ns; /* to pass one between the two CPUs, while the row was timed */
	struct bench_figure rota, floor, best_peer, peers[BENCH_MAX_PEERS];
	double speedup;	 /* the best peer's p50 over rota's: the median of the rounds' ratios */
	double of_limit; /* rota's time over the tightest of the target's limits, likewise */
	char target[128];
	enum bench_verdict verdict;
	char command[256]; /* that times it again */
};

enum bench_fact {
	BENCH_CPU,
	BENCH_TOPOLOGY,
	BENCH_CPUS_USED,
	BENCH_SYSTEM,
	BENCH_RELEASE,
	BENCH_DATE,
	BENCH_FACTS,
};

struct bench_machine {
	char facts[BENCH_FACTS][160];
};

/* A zeroed one is empty; free() its items. */
struct bench_results {
	struct bench_machine machine;
	struct bench_row *items;
	size_t count;
	size_t capacity;
};

struct bench_figure bench_no_figure(void);

/* How many rounds @figure has. */
unsigned bench_rounds_of(const struct bench_figure *figure);

/* Round numbers: 1, 2, 5, 10, 20 and so on, where step 0 is 1. */
double bench_one_two_five(int step);

/* Copies as many whole characters as fit, with '?' for each that a terminal obeys. NULL is "". */
void bench_set_text(char *out, size_t size_bytes, const char *text);
#define BENCH_SET_TEXT(array, text) bench_set_text(array, sizeof(array), text)

#endif
