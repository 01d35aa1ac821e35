#include "tools/bench/options.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/nearest.h"
#include "tools/bench/catalogue.h"
#include "tools/command.h"
#include "tools/count.h"

#define DEFAULT_ROW_NS (300 * ROTA_MS)
#define DEFAULT_GRAPH_ROW_NS ROTA_SECOND

enum {
	MAX_RATE = 100000000,
	MAX_ROW_SECONDS = 60,
};

static const char usage[] =
	"Usage: rota bench [NAME]... [--bytes N]... [--no-peers] [LOAD] [OUTPUT]\n"
	"       rota bench GRAPH [--input NAME=JSON|@FILE.npy]... [--no-check] [LOAD] [OUTPUT]\n"
	"       rota bench --from FILE.json [NAME]... [--bytes N]... [OUTPUT]\n"
	"       rota bench --compare OLD.json NEW.json\n"
	"       rota bench COLLECTIVE... [nccl-tests' flags] [--json]\n\n"
	"Times rota on two CPUs, beside the machine's floor and the peers that are installed.\n"
	"With no NAME it times every row. With a graph file it times that, on all the CPUs.\n\n"
	"  --bytes N               A size for messages and collectives, in place of the usual "
	"seven\n"
	"  --no-peers              Time only rota and the floors\n"
	"  --from FILE.json        Time nothing, and give the rows of an earlier run\n"
	"  --compare               Say which rows changed by more than noise\n\n"
	"For a GRAPH:\n"
	"  --input NAME=VALUE      As for rota run. An input that is not given is all ones\n"
	"  --no-check              Allow answers that differ from the first\n" ROTA_START_USAGE
	"\nLOAD:\n"
	"  --seconds S             About the longest that a row takes [0.3; for a GRAPH, 1]\n"
	"  --rate N                Requests a second in the open loop, in place of the usual "
	"rates\n"
	"  --arrivals KIND         poisson or fixed [poisson]\n\n"
	"OUTPUT:\n"
	"  --json, --markdown      Print one object a line, or a Markdown table\n"
	"  --save FILE.json        Also write the JSON to a file\n"
	"  --html FILE.html        Also write a report with charts\n"
	"  --svg FILE.svg          Also write one small plot of rota beside its peers\n\n"
	"With any of nccl-tests' flags, it times rota alone on CPU ranks, in their columns:\n"
	"  -b, -e SIZE             The least and the most bytes, such as 8 or 128M [32M]\n"
	"  -i SIZE, -f N           The step between sizes [1M], or their factor\n"
	"  -g N, -t N              Their product is the number of ranks [2]\n"
	"  -d TYPE, -o OP          Such as half and max, or all [float, sum]\n"
	"  -r ROOT                 Or all [0]\n"
	"  -n N, -w N              Calls to time [20], and to warm up with [1]\n"
	"  -c 0                    Do not check the answers\n\n"
	"What needs Python runs under the first in $ROTA_BENCH_PYTHON (a list like $PATH; default\n"
	"python3) that has its package.\n\n"
	"Names:";

static const struct option known[] = {
	{ "bytes", required_argument, NULL, 'B' },
	{ "no-peers", no_argument, NULL, 'N' },
	{ "from", required_argument, NULL, 'F' },
	{ "compare", no_argument, NULL, 'C' },
	{ "input", required_argument, NULL, 'I' },
	{ "no-check", no_argument, NULL, 'K' },
	{ "seconds", required_argument, NULL, 'T' },
	{ "rate", required_argument, NULL, 'R' },
	{ "arrivals", required_argument, NULL, 'A' },
	{ "json", no_argument, NULL, 'J' },
	{ "markdown", no_argument, NULL, 'M' },
	{ "save", required_argument, NULL, 'S' },
	{ "html", required_argument, NULL, 'H' },
	{ "svg", required_argument, NULL, 'V' },
	{ "help", no_argument, NULL, 'h' },
	ROTA_START_OPTIONS,
	BENCH_SWEEP_OPTIONS,
	{ 0 },
};

static const struct {
	const char *words;
	const char *letters; /* of the options that it takes; a GRAPH also takes the job's */
} tasks[] = {
	[BENCH_TIME_ROWS] = { "the built-in rows", "BNTRAJMSHV" },
	[BENCH_TIME_GRAPH] = { "a graph", "NIKTRAJMSHV" },
	[BENCH_SWEEP] = { "nccl-tests' flags", "NJ" BENCH_SWEEP_LETTERS },
	[BENCH_REPRINT] = { "--from", "FBJMSHV" },
	[BENCH_COMPARE] = { "--compare", "C" },
};

void bench_print_help(void)
{
	const struct bench *bench;
	size_t column = strlen("Names:");

	fputs(usage, stdout);
	for (size_t i = 0; (bench = bench_nth(i)); i++) {
		if (i > 0 && strcmp(bench->name, bench_nth(i - 1)->name) == 0)
			continue;
		if (column + strlen(bench->name) > 86)
			column = printf("\n      ") - 1;
		column += printf(" %s", bench->name);
	}
	putchar('\n');
}

static int add_value(struct bench_values *values, const char *option, uint64_t limit)
{
	if (values->count == BENCH_MAX_VALUES)
		return rota_command_misuse("%s is given more than %d times", option,
					   BENCH_MAX_VALUES);
	return rota_command_count(option, optarg, limit, &values->items[values->count++]);
}

static int add_size(struct bench_values *sizes)
{
	if (add_value(sizes, "--bytes", BENCH_MAX_BYTES))
		return ROTA_EXIT_USAGE;
	if (sizes->items[sizes->count - 1] % sizeof(float))
		return rota_command_misuse("--bytes takes a multiple of 4, not '%s'", optarg);
	return ROTA_EXIT_OK;
}

static int set_seconds(int64_t *out_ns)
{
	char *end;
	const double seconds = strtod(optarg, &end);

	if (*end || !(seconds >= 0.001 && seconds <= MAX_ROW_SECONDS))
		return rota_command_misuse("--seconds takes a number from 0.001 to %d, not '%s'",
					   MAX_ROW_SECONDS, optarg);
	*out_ns = (int64_t)(seconds * ROTA_SECOND);
	return ROTA_EXIT_OK;
}

static int set_arrivals(bool *fixed)
{
	*fixed = strcmp(optarg, "fixed") == 0;
	if (!*fixed && strcmp(optarg, "poisson") != 0)
		return rota_command_misuse("--arrivals takes poisson or fixed, not '%s'", optarg);
	return ROTA_EXIT_OK;
}

static int set_output(struct bench_outputs *outputs, enum bench_destination destination,
		      const struct bench_format *format)
{
	outputs->to[destination] =
		(struct bench_output){ format,
				       .path = destination == BENCH_TO_STDOUT ? NULL : optarg };
	return ROTA_EXIT_OK;
}

static int take_option(struct bench_options *options, int option)
{
	switch (option) {
	case 'B':
		return add_size(&options->sizes);
	case 'R':
		return add_value(&options->rates, "--rate", MAX_RATE);
	case 'T':
		return set_seconds(&options->row_ns);
	case 'A':
		return set_arrivals(&options->fixed_arrivals);
	case 'I':
		return rota_inputs_add(&options->inputs, optarg);
	case 'J':
		return set_output(&options->outputs, BENCH_TO_STDOUT, &bench_json_format);
	case 'M':
		return set_output(&options->outputs, BENCH_TO_STDOUT, &bench_markdown_format);
	case 'S':
		return set_output(&options->outputs, BENCH_TO_JSON, &bench_json_format);
	case 'H':
		return set_output(&options->outputs, BENCH_TO_HTML, &bench_html_format);
	case 'V':
		return set_output(&options->outputs, BENCH_TO_SVG, &bench_svg_format);
	case 'F':
		options->from = optarg;
		return ROTA_EXIT_OK;
	case 'N':
	case 'K':
	case 'C':
	case 'h':
		return ROTA_EXIT_OK;
	default:
		if (option < ROTA_OPTION_CPU && strchr(BENCH_SWEEP_LETTERS, option))
			return bench_sweep_set(&options->sweep, option, optarg);
		return rota_start_take_option(&options->start, option);
	}
}

static size_t index_of(int option)
{
	size_t i = 0;

	while (known[i].name && known[i].val != option)
		i++;
	return i;
}

static bool is_for_the_graph(int option)
{
	return option >= ROTA_OPTION_CPU || option == 'I' || option == 'K';
}

/* So that a row can say what to type to time it again. */
static void note_graph_option(struct bench_options *options, const struct option *option)
{
	const size_t length = strlen(options->graph_words);

	snprintf(options->graph_words + length, sizeof(options->graph_words) - length,
		 option->has_arg ? " --%s '%s'" : " --%s", option->name, optarg);
}

static const struct bench *find_bench(const char *name)
{
	const struct bench *bench;

	for (size_t i = 0; (bench = bench_nth(i)) && !bench_answers_to(bench, name); i++)
		continue;
	return bench;
}

static bool is_graph(const char *name)
{
	return !find_bench(name) && (strpbrk(name, "./") || access(name, F_OK) == 0);
}

static enum bench_task choose_task(const struct bench_options *options, const bool *given)
{
	if (given[index_of('h')])
		return BENCH_HELP;
	if (given[index_of('C')])
		return BENCH_COMPARE;
	if (options->from)
		return BENCH_REPRINT;
	if (options->sweep.wanted)
		return BENCH_SWEEP;
	for (size_t i = 0; i < options->name_count; i++)
		if (is_graph(options->names[i]))
			return BENCH_TIME_GRAPH;
	return BENCH_TIME_ROWS;
}

static int check_options_apply(enum bench_task task, const bool *given)
{
	for (size_t i = 0; known[i].name; i++) {
		const int option = known[i].val;
		const bool applies = option >= ROTA_OPTION_CPU
					     ? task == BENCH_TIME_GRAPH
					     : strchr(tasks[task].letters, option) != NULL;

		if (given[i] && !applies)
			return rota_command_misuse("--%s does not go with %s", known[i].name,
						   tasks[task].words);
	}
	return ROTA_EXIT_OK;
}

static int refuse_name(const char *name)
{
	struct rota_nearest search = { .word = name };
	const struct bench *bench;

	for (size_t i = 0; (bench = bench_nth(i)); i++)
		rota_nearest_consider(&search, bench->name);
	return rota_command_misuse("unknown benchmark '%s'%s", name,
				   rota_nearest_hint(&search).text);
}

static int check_names(const struct bench_options *options)
{
	bool open_loop = false;
	const struct bench *bench;

	for (size_t i = 0; i < options->name_count; i++)
		if (!find_bench(options->names[i]))
			return refuse_name(options->names[i]);
	for (size_t i = 0; (bench = bench_nth(i)); i++)
		open_loop |=
			bench->rates && bench_is_chosen(bench, options->names, options->name_count);
	if (!open_loop && (options->rates.count || options->fixed_arrivals))
		return rota_command_misuse(
			"--rate and --arrivals are for a graph, or for a row with "
			"an open loop such as load");
	return ROTA_EXIT_OK;
}

static int finish(struct bench_options *options)
{
	switch (options->task) {
	case BENCH_TIME_GRAPH:
		options->start.paths = options->names;
		options->start.path_count = 1;
		return options->name_count == 1
			       ? ROTA_EXIT_OK
			       : rota_command_misuse("give one graph file, and no row's name");
	case BENCH_COMPARE:
		return options->name_count == 2
			       ? ROTA_EXIT_OK
			       : rota_command_misuse("--compare takes two JSON files");
	case BENCH_SWEEP:
		options->sweep.json =
			options->outputs.to[BENCH_TO_STDOUT].format == &bench_json_format;
		return check_names(options) ? ROTA_EXIT_USAGE
					    : bench_sweep_choose(&options->sweep, options->names,
								 options->name_count);
	case BENCH_TIME_ROWS:
		return check_names(options);
	default:
		return ROTA_EXIT_OK;
	}
}

int bench_parse_options(int argc, char **argv, struct bench_options *out)
{
	bool given[ROTA_COUNT(known)] = { 0 };
	int option;

	*out = (struct bench_options){
		.start.job.max_restarts = ROTA_NO_RESTARTS,
		.outputs.to[BENCH_TO_STDOUT].format = &bench_table_format,
		.sweep = bench_sweep_defaults(),
	};
	while ((option = rota_command_option(argc, argv, "h" BENCH_SWEEP_LETTERS, known)) != -1) {
		given[index_of(option)] = true;
		if (is_for_the_graph(option))
			note_graph_option(out, &known[index_of(option)]);
		if (take_option(out, option))
			return ROTA_EXIT_USAGE;
	}
	out->names = argv + optind;
	out->name_count = argc - optind;
	out->no_peers = given[index_of('N')];
	out->no_check = given[index_of('K')];
	out->task = choose_task(out, given);
	if (!out->row_ns)
		out->row_ns = out->task == BENCH_TIME_GRAPH ? DEFAULT_GRAPH_ROW_NS : DEFAULT_ROW_NS;
	if (out->task == BENCH_HELP)
		return ROTA_EXIT_OK;
	return check_options_apply(out->task, given) ? ROTA_EXIT_USAGE : finish(out);
}
