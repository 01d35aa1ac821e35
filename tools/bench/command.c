/* rota bench: chooses the rows, and prints each as it is measured. */
#include <errno.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/nearest.h"
#include "tools/bench/harness.h"
#include "tools/bench/process.h"
#include "tools/bench/report.h"
#include "tools/bench/sweep/sweep.h"
#include "tools/command.h"
#include "tools/count.h"
#include "topology/gpus.h"

static const struct bench *const families[] = {
	bench_message_rows,  bench_collective_rows, bench_graph_rows,
	bench_priority_rows, bench_idle_rows,	    bench_recover_rows,
	bench_launch_rows,   bench_python_rows,	    bench_gpu_rows,
};

static const size_t default_sizes[] = { 8, 256, 4 << 10, 16 << 10, 256 << 10, 1 << 20, 16 << 20 };

struct run {
	char **names;
	size_t name_count;
	size_t sizes[64];
	size_t size_count;
	bool json;
	bool no_peers;
	bool help;
	cpu_set_t all_cpus; /* that the command was started on */
	struct bench_absences absences;
	struct bench_sweep sweep;
};

/* The benchmarks of all families, in order; NULL past the last. */
static const struct bench *nth_bench(size_t n)
{
	for (size_t i = 0; i < ROTA_COUNT(families); i++)
		for (const struct bench *bench = families[i]; bench->name; bench++)
			if (n-- == 0)
				return bench;
	return NULL;
}

static void print_help(void)
{
	const struct bench *bench;

	fputs("Usage: rota bench [NAME]... [--bytes N]... [--no-peers] [--json]\n"
	      "       rota bench COLLECTIVE... [nccl-tests' flags] [--json]\n\n"
	      "Times rota on two CPUs, beside the machine's floor and the peers that are "
	      "installed.\n\n"
	      "  --bytes N   A size for messages and collectives, in place of the usual seven\n"
	      "  --no-peers  Leave out MPI, oneTBB, Gloo, Ray and TensorFlow\n"
	      "  --json      Print one object a line\n\n"
	      "With any of these, it times rota alone on CPU ranks, in nccl-tests' columns:\n\n"
	      "  -b, -e SIZE     The least and the most bytes, such as 8 or 128M [32M]\n"
	      "  -i SIZE, -f N   The step between sizes [1M], or their factor\n"
	      "  -g N, -t N      Their product is the number of ranks [2]\n"
	      "  -d TYPE, -o OP  Such as half and max, or all [float, sum]\n"
	      "  -r ROOT         Or all [0]\n"
	      "  -n N, -w N      Calls to time [20], and to warm up with [1]\n"
	      "  -c 0            Do not check the answers\n\n"
	      "Names:",
	      stdout);
	for (size_t i = 0; (bench = nth_bench(i)); i++)
		if (i == 0 || strcmp(bench->name, nth_bench(i - 1)->name) != 0)
			printf(" %s", bench->name);
	puts("\n\nWhat needs Python is timed if $ROTA_BENCH_PYTHON (default python3) has its "
	     "packages.");
}

static bool answers_to(const struct bench *bench, const char *name)
{
	return strcmp(bench->name, name) == 0 || (bench->group && strcmp(bench->group, name) == 0);
}

static int check_name(const char *name)
{
	struct rota_nearest search = { .word = name };
	const struct bench *bench;

	for (size_t i = 0; (bench = nth_bench(i)); i++) {
		if (answers_to(bench, name))
			return ROTA_EXIT_OK;
		rota_nearest_consider(&search, bench->name);
	}
	return rota_command_misuse("unknown benchmark '%s'%s", name,
				   rota_nearest_hint(&search).text);
}

static bool is_chosen(const struct run *run, const struct bench *bench)
{
	for (size_t i = 0; i < run->name_count; i++)
		if (answers_to(bench, run->names[i]))
			return true;
	return run->name_count == 0;
}

static int add_size(struct run *run, const char *text)
{
	uint64_t bytes;

	if (rota_command_count("--bytes", text, BENCH_MAX_BYTES, &bytes))
		return ROTA_EXIT_USAGE;
	if (bytes % sizeof(float))
		return rota_command_misuse("--bytes takes a multiple of 4, not '%s'", text);
	if (run->size_count == ROTA_COUNT(run->sizes))
		return rota_command_misuse("more than %zu sizes", ROTA_COUNT(run->sizes));
	run->sizes[run->size_count++] = bytes;
	return ROTA_EXIT_OK;
}

static int parse_arguments(struct run *run, int argc, char **argv)
{
	static const struct option options[] = {
		{ "bytes", required_argument, NULL, 'B' },
		{ "no-peers", no_argument, NULL, 'N' },
		{ "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		BENCH_SWEEP_OPTIONS,
		{ 0 },
	};
	int option;

	while ((option = rota_command_option(argc, argv, "h" BENCH_SWEEP_LETTERS, options)) != -1) {
		if (option == '?' || (option == 'B' && add_size(run, optarg)) ||
		    (strchr(BENCH_SWEEP_LETTERS, option) &&
		     bench_sweep_set(&run->sweep, option, optarg)))
			return ROTA_EXIT_USAGE;
		run->no_peers |= option == 'N';
		run->json |= option == 'j';
		run->help |= option == 'h';
	}
	run->names = argv + optind;
	run->name_count = argc - optind;
	for (size_t i = 0; i < run->name_count; i++)
		if (check_name(run->names[i]))
			return ROTA_EXIT_USAGE;
	run->sweep.json = run->json;
	if (run->sweep.wanted && run->size_count)
		return rota_command_misuse("with nccl-tests' flags, give the sizes with -b and -e");
	if (run->sweep.wanted)
		return bench_sweep_choose(&run->sweep, run->names, run->name_count);
	if (run->size_count == 0) {
		memcpy(run->sizes, default_sizes, sizeof(default_sizes));
		run->size_count = ROTA_COUNT(default_sizes);
	}
	return ROTA_EXIT_OK;
}

static size_t choose_sizes(const struct run *run, const struct bench *bench, size_t *out)
{
	size_t count = 0;

	if (bench->max_bytes == 0)
		out[count++] = bench->min_bytes;
	for (size_t i = 0; i < run->size_count; i++)
		if (run->sizes[i] >= bench->min_bytes && run->sizes[i] <= bench->max_bytes)
			out[count++] = run->sizes[i];
	return count;
}

/* One line of a terminal, which the next row overwrites. A NULL @name clears it. */
static void show_progress(const char *name)
{
	if (!isatty(STDERR_FILENO))
		return;
	fputs("\r\033[K", stderr);
	if (name)
		fprintf(stderr, "timing %s...", name);
}

static bool has_gpus_for(const struct bench *bench)
{
	struct rota_gpu_list gpus;
	struct rota_error err;
	int rc = rota_gpus_list(&gpus, &err);

	if (!rc && gpus.count < bench->gpus)
		rc = rota_fail(&err, ROTA_FAILED_PRECONDITION,
			       "it needs %u GPUs, and the driver finds %u", bench->gpus,
			       gpus.count);
	if (rc)
		fprintf(stderr, "rota bench: skipped %s: %s\n", bench->name, err.message);
	return !rc;
}

static int time_bench(struct run *run, const struct bench *bench, struct rota_error *err)
{
	size_t sizes[ROTA_COUNT(run->sizes)], count = choose_sizes(run, bench, sizes);
	struct bench_harness harness;
	struct bench_row row;
	int rc;

	if (count == 0 || (bench->gpus && !has_gpus_for(bench)))
		return ROTA_OK;
	/* The driver and NCCL have threads of their own. These rows come last. */
	if (bench->gpus && sched_setaffinity(0, sizeof(run->all_cpus), &run->all_cpus))
		return rota_fail_errno(err, errno, "bind to all the CPUs");
	show_progress(bench->name);
	rc = bench_harness_open(&harness, bench, run->no_peers ? NULL : &run->absences, err);
	if (rc && bench->rota.program) {
		show_progress(NULL);
		fprintf(stderr, "rota bench: skipped %s: %s\n", bench->name, err->message);
		return ROTA_OK;
	}
	for (size_t i = 0; i < count && !rc; i++) {
		rc = bench_harness_measure(&harness, sizes[i], &row, err);
		if (rc)
			break;
		show_progress(NULL);
		(run->json ? bench_print_json : bench_print_row)(&row);
		fflush(stdout);
		show_progress(bench->name);
	}
	bench_harness_close(&harness);
	show_progress(NULL);
	return rc;
}

/* A benchmark that fails does not stop the others. A missed target is a result, not a failure. */
static int time_all(struct run *run)
{
	const struct bench *bench;
	int status = ROTA_EXIT_OK;
	struct rota_error err;

	sched_getaffinity(0, sizeof(run->all_cpus), &run->all_cpus);
	if (bench_confine(&err))
		return rota_command_report(&err);
	if (!run->json)
		bench_print_heading();
	fflush(stdout);
	for (size_t i = 0; (bench = nth_bench(i)); i++) {
		if (is_chosen(run, bench) && time_bench(run, bench, &err)) {
			rota_error_prefix(&err, "%s: ", bench->name);
			rota_command_report(&err);
			status = ROTA_EXIT_FAILED;
		}
	}
	for (size_t i = 0; i < run->absences.count; i++)
		fprintf(stderr, "rota bench: skipped %s: %s\n", run->absences.entries[i].peer->name,
			run->absences.entries[i].reason.message);
	return status;
}

int rota_bench_main(int argc, char **argv)
{
	struct run run = { .sweep = bench_sweep_defaults() };
	int status = parse_arguments(&run, argc, argv);

	if (status)
		return status;
	if (!run.help)
		return run.sweep.wanted ? bench_sweep_run(&run.sweep) : time_all(&run);
	print_help();
	return ROTA_EXIT_OK;
}
