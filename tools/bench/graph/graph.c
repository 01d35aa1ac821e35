#include "tools/bench/graph/graph.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "tools/bench/floors.h"
#include "tools/bench/graph/client.h"
#include "tools/bench/output/text.h"
#include "tools/bench/process.h"
#include "tools/bench/run.h"
#include "tools/command.h"

enum {
	ROUNDS = 15,
	RATES = 5,
	FEWEST_ARRIVALS = 20, /* in a row, for a rate to be worth timing */
	MOST_PER_SECOND = 2000000,
	WAKING_NS = 30000, /* roughly: it only sizes a batch */
};

enum row {
	CLOSED,
	CLOSED_PARKED,
	OPEN,
	OPEN_PARKED,
	ROWS
};

/* A contender's function takes no argument: it inherits these. */
static const struct bench_options *asked;
static struct bench_acquaintance known;
static struct bench rows[ROWS];

static int serve_closed_loop(void)
{
	return bench_serve_graph(asked, &known, false);
}

static int serve_open_loop(void)
{
	return bench_serve_graph(asked, &known, true);
}

static const struct bench *nth_row(size_t n)
{
	return n < ROWS ? &rows[n] : NULL;
}

/* In a child, since contenders are forked from this process, and a client does not survive that. */
static int get_acquainted(void)
{
	struct bench_acquaintance *shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE,
						 MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	const pid_t child = shared == MAP_FAILED ? -1 : bench_fork(SIGKILL);
	struct rota_error err;
	int status = 0;

	if (child == 0)
		_exit(bench_try_graph(asked, shared));
	if (child < 0 || waitpid(child, &status, 0) < 0) {
		(void)rota_fail_errno(&err, errno, "start a process");
		return rota_command_report(&err);
	}
	known = *shared;
	munmap(shared, sizeof(*shared));
	if (WIFEXITED(status))
		return WEXITSTATUS(status);
	rota_error_set(&err, ROTA_UNAVAILABLE, "the client was killed by signal %d",
		       WTERMSIG(status));
	return rota_command_report(&err);
}

/* The highest of 1, 2, 5, 10 and so on that a closed loop keeps up with, so that runs compare. */
static void choose_rates(uint64_t out[RATES + 1])
{
	const double most = fmin((double)ROTA_SECOND / (double)known.request_ns, MOST_PER_SECOND);
	const double least = fmax(FEWEST_ARRIVALS * (double)ROTA_SECOND / (double)asked->row_ns, 1);
	int top = 0;
	size_t count = 0;

	while (bench_one_two_five(top + 1) <= most)
		top++;
	for (int step = top - RATES + 1; step <= top; step++)
		if (bench_one_two_five(step) >= least && bench_one_two_five(step) <= most)
			out[count++] = llround(bench_one_two_five(step));
	out[count] = 0;
	if (count == 0 && asked->rates.count == 0)
		fprintf(stderr,
			"rota bench: skipped the open loop: a request takes %s, so it needs more "
			"--seconds, or a --rate\n",
			bench_time_text((double)known.request_ns).text);
}

/* In an open loop the rate sets it, unless that is more than the graph could work off in time. */
static size_t samples_for(bool open_loop, bool parked)
{
	const int64_t batch_ns = asked->row_ns / (open_loop ? BENCH_MIN_ROUNDS : ROUNDS);
	const int64_t fit = batch_ns / (known.request_ns + (parked && !open_loop ? WAKING_NS : 0));

	return ROTA_GREATER(ROTA_LESSER(fit, BENCH_MAX_SAMPLES), 1);
}

static void make_rows(void)
{
	static const char *const suffixes[ROWS] = { "", "_parked", "_load", "_load_parked" };
	static const struct bench_subject floors[ROWS] = {
		[CLOSED] = { "two hops", bench_serve_ring, 1 },
		[CLOSED_PARKED] = { "futexes", bench_serve_futexes, 1 },
		[OPEN] = { "two hops", bench_serve_ring, 1 },
	};
	static struct bench_text names[ROWS];
	static uint64_t rates[RATES + 1];

	choose_rates(rates);
	for (enum row i = CLOSED; i < ROWS; i++) {
		const bool open = i >= OPEN, parked = i == CLOSED_PARKED || i == OPEN_PARKED;

		names[i] = bench_format("%s%s", known.name, suffixes[i]);
		rows[i] = (struct bench){
			.name = names[i].text,
			.unit = "request",
			.min_bytes = known.input_bytes,
			.rates = open ? rates : NULL,
			.parked = parked,
			.schedule = { ROUNDS, samples_for(open, parked), 1 },
			.rota = { "rota", open ? serve_open_loop : serve_closed_loop, 1 },
			.floor = floors[i],
		};
		/* A batch's size is limited, and means nothing to these contenders. */
		rows[i].rota.fixed_bytes = rows[i].floor.fixed_bytes = sizeof(float);
	}
}

int bench_time_graph(struct bench_options *options)
{
	asked = options;

	const int status = get_acquainted();

	if (status)
		return status;
	make_rows();
	return bench_run(options, nth_row);
}
