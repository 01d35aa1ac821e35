/* Collectives over a range of sizes and any number of ranks, with nccl-tests' flags and columns. */
#ifndef ROTA_BENCH_SWEEP_H
#define ROTA_BENCH_SWEEP_H

#include "collective/kinds.h"

#define BENCH_SWEEP_LETTERS "b:e:i:f:t:g:o:d:r:n:w:c:"
#define BENCH_SWEEP_OPTION(name, letter)              \
	{                                             \
		name, required_argument, NULL, letter \
	}
#define BENCH_SWEEP_OPTIONS                                                                  \
	BENCH_SWEEP_OPTION("minbytes", 'b'), BENCH_SWEEP_OPTION("maxbytes", 'e'),            \
		BENCH_SWEEP_OPTION("stepbytes", 'i'), BENCH_SWEEP_OPTION("stepfactor", 'f'), \
		BENCH_SWEEP_OPTION("nthreads", 't'), BENCH_SWEEP_OPTION("ngpus", 'g'),       \
		BENCH_SWEEP_OPTION("op", 'o'), BENCH_SWEEP_OPTION("datatype", 'd'),          \
		BENCH_SWEEP_OPTION("root", 'r'), BENCH_SWEEP_OPTION("iters", 'n'),           \
		BENCH_SWEEP_OPTION("warmup_iters", 'w'), BENCH_SWEEP_OPTION("check", 'c')

enum {
	BENCH_SWEEP_ALL = -1, /* as a type, a reduction or a root */
	BENCH_SWEEP_MAX_ITERATIONS = 1000000,
};

struct bench_sweep {
	bool wanted; /* one of its flags was given */
	bool json;
	bool kinds[ROTA_COLLECTIVE_KIND_END];
	uint64_t min_bytes, max_bytes, step_bytes, step_factor;
	uint64_t threads, gpus; /* each 0 unless given; their product is the number of ranks */
	uint64_t iterations, warm_ups, check;
	int dtype, reduction, root;
};

/* One line of results: out of place, then in place. */
struct bench_sweep_row {
	struct rota_collective call;
	unsigned ranks;
	struct bench_sweep_figures {
		double mean_ns, p50_ns, p99_ns;
		double wrong; /* elements, over all ranks; NaN if they were not checked */
	} figures[2];
};

/* As nccl-tests has them. */
extern const char *const bench_sweep_type_names[ROTA_DTYPE_END];
extern const char *const bench_sweep_reduction_names[ROTA_REDUCTION_END];

/* flags.c: those that return an int return an exit status. */

struct bench_sweep bench_sweep_defaults(void);
int bench_sweep_set(struct bench_sweep *sweep, int letter, const char *text);
int bench_sweep_choose(struct bench_sweep *sweep, char *const *names, size_t name_count);
unsigned bench_sweep_ranks(const struct bench_sweep *sweep);

/* run.c */

int bench_sweep_run(const struct bench_sweep *sweep);

/* data.c */

/* Fills this rank's input. */
void bench_sweep_fill(const struct rota_collective *call, unsigned rank, unsigned ranks);

/* How many elements of this rank's output are not what they should be. */
size_t bench_sweep_count_wrong(const struct rota_collective *call, unsigned rank, unsigned ranks);

/* table.c */

struct bench_sweep_totals {
	double wrong;
	double bus_bandwidth;
	unsigned measurements;
};

void bench_sweep_print_heading(const struct bench_sweep *sweep, enum rota_collective_kind kind);
void bench_sweep_print_row(const struct bench_sweep *sweep, const struct bench_sweep_row *row,
			   struct bench_sweep_totals *totals);
void bench_sweep_print_totals(const struct bench_sweep *sweep, struct bench_sweep_totals totals);

#endif
