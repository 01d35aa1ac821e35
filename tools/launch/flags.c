#include "tools/launch/flags.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tools/command.h"

enum {
	FIRST_LONG_OPTION = 256, /* past every letter */
};

struct definition {
	const char *name;
	const char *fallback;
	const char *honoured; /* if not NULL, the only values that are, each between spaces */
	const char *refusal;  /* why no other is */
	char letter;
	bool is_switch;
};

static const char no_plugins[] = "rota loads none of torchrun's Python plug-ins";
static const char no_filters[] = "use --tee, and search the logs";

static const struct definition definitions[FLAG_COUNT] = {
	[FLAG_NPROC_PER_NODE] = { "nproc-per-node", "1", .letter = 'n' },
	[FLAG_NNODES] = { "nnodes", "1" },
	[FLAG_NODE_RANK] = { "node-rank", "0" },
	[FLAG_MASTER_ADDR] = { "master-addr", "127.0.0.1" },
	[FLAG_MASTER_PORT] = { "master-port" },
	[FLAG_LOCAL_ADDR] = { "local-addr" },
	[FLAG_STANDALONE] = { "standalone", .is_switch = true },
	[FLAG_RDZV_BACKEND] = { "rdzv-backend", "static", " static c10d ",
				"rota has the static rendezvous, and c10d on one node" },
	[FLAG_RDZV_ENDPOINT] = { "rdzv-endpoint" },
	[FLAG_RDZV_ID] = { "rdzv-id", "none" },
	[FLAG_RDZV_CONF] = { "rdzv-conf", NULL, "",
			     "launchers do not meet, so there is no rendezvous to configure" },
	[FLAG_MAX_RESTARTS] = { "max-restarts", "0" },
	[FLAG_MONITOR_INTERVAL] = { "monitor-interval", "0" },
	[FLAG_START_METHOD] = { "start-method", NULL, " spawn ", "each rank is a new program" },
	[FLAG_ROLE] = { "role", "default" },
	[FLAG_SIGNALS_TO_HANDLE] = { "signals-to-handle", "SIGTERM,SIGINT,SIGHUP,SIGQUIT" },
	[FLAG_SHUTDOWN_TIMEOUT] = { "shutdown-timeout" },
	[FLAG_MODULE] = { "module", .letter = 'm', .is_switch = true },
	[FLAG_NO_PYTHON] = { "no-python", .is_switch = true },
	[FLAG_RUN_PATH] = { "run-path", .is_switch = true },
	[FLAG_LOG_DIR] = { "log-dir" },
	[FLAG_REDIRECTS] = { "redirects", "0", .letter = 'r' },
	[FLAG_TEE] = { "tee", "0", .letter = 't' },
	[FLAG_LOCAL_RANKS_FILTER] = { "local-ranks-filter" },
	[FLAG_LOGS_SPECS] = { "logs-specs", NULL, " default ", no_plugins },
	[FLAG_DUPLICATE_STDOUT_FILTERS] = { "duplicate-stdout-filters", NULL, "", no_filters },
	[FLAG_DUPLICATE_STDERR_FILTERS] = { "duplicate-stderr-filters", NULL, "", no_filters },
	[FLAG_EVENT_LOG_HANDLER] = { "event-log-handler", NULL, " null ", no_plugins },
	[FLAG_NUMA_BINDING] = { "numa-binding", NULL, " exclusive ",
				"ranks get cores of their own near their GPUs, as with "
				"'exclusive'" },
	[FLAG_VIRTUAL_LOCAL_RANK] = { "virtual-local-rank", .is_switch = true },
	[FLAG_NO_PIN] = { "no-pin", .is_switch = true },
	[FLAG_QUIET] = { "quiet", .letter = 'q', .is_switch = true },
	[FLAG_HELP] = { "help", .letter = 'h', .is_switch = true },
};

void launch_flags_print_help(void)
{
	fputs("Usage: rota launch [OPTION]... PROGRAM [ARGUMENT]...\n\n"
	      "Starts pinned ranks of a program, with torchrun's flags and environment.\n"
	      "A .py file runs under $PYTHON_EXEC, or else python3.\n\n"
	      "  -n, --nproc-per-node N    Ranks on this node: a number, gpu, cpu or auto [1]\n"
	      "  -m, --module              PROGRAM is a Python module\n"
	      "  --run-path, --no-python   PROGRAM is a Python script, or is not\n"
	      "  -q, --quiet               Do not show the placement\n"
	      "  --no-pin                  Let each rank run on any CPU\n"
	      "  --virtual-local-rank      Show each rank only its GPU, and LOCAL_RANK=0\n\n"
	      "  --max-restarts N          How often to start all ranks again after a failure [0]\n"
	      "  --signals-to-handle LIST  Those that end the job "
	      "[SIGTERM,SIGINT,SIGHUP,SIGQUIT]\n"
	      "  --shutdown-timeout S      Seconds from that signal until SIGKILL [30]\n\n"
	      "  --log-dir FOLDER          Where logs go [a new temporary folder]\n"
	      "  -r, --redirects STREAMS   Log these: 1 output, 2 errors, 3 both, or as in "
	      "0:1,1:3\n"
	      "  -t, --tee STREAMS         Log these and show them, with a prefix\n"
	      "  --local-ranks-filter 0,1  Show the output of these ranks only\n"
	      "  --role NAME               For that prefix, and ROLE_NAME [default]\n\n"
	      "  --nnodes N, --node-rank I How many nodes run this command, and which this is\n"
	      "  --master-addr HOST        Where rank 0 is [127.0.0.1]\n"
	      "  --master-port PORT        Its port [a free one; 29500 with several nodes]\n"
	      "  --rdzv-endpoint HOST:PORT Both of those\n"
	      "  --rdzv-id ID              Names the run, and its logs\n"
	      "  --standalone              One node, and a free port\n\n"
	      "Underscores may stand for hyphens, and PET_MAX_RESTARTS and the like for flags.\n",
	      stdout);
}

struct launch_flag_text launch_flag_text(enum launch_flag flag)
{
	struct launch_flag_text out;

	snprintf(out.text, sizeof(out.text), "--%s", definitions[flag].name);
	return out;
}

static struct launch_flag_text with_underscores(const char *prefix, const char *name, bool upper)
{
	struct launch_flag_text out;

	snprintf(out.text, sizeof(out.text), "%s%s", prefix, name);
	for (char *at = out.text; *at; at++)
		*at = (char)(*at == '-' ? '_' : upper ? toupper(*at) : *at);
	return out;
}

static const char *value_unless_given(enum launch_flag flag)
{
	const struct definition *definition = &definitions[flag];
	const char *value = flag < FLAG_NO_PIN
				    ? getenv(with_underscores("PET_", definition->name, true).text)
				    : NULL;

	if (!value || !*value || (definition->is_switch && strcmp(value, "0") == 0))
		return definition->fallback;
	return value;
}

static enum launch_flag flag_of(int option)
{
	enum launch_flag flag = 0;

	if (option >= FIRST_LONG_OPTION)
		return option - FIRST_LONG_OPTION;
	while (definitions[flag].letter != option)
		flag++;
	return flag;
}

static int read_options(int argc, char **argv, struct launch_flags *out)
{
	struct launch_flag_text other_spellings[FLAG_COUNT];
	struct option options[2 * FLAG_COUNT + 1] = { 0 };

	for (int flag = 0; flag < FLAG_COUNT; flag++) {
		other_spellings[flag] = with_underscores("", definitions[flag].name, false);
		options[flag] =
			(struct option){ definitions[flag].name, !definitions[flag].is_switch, NULL,
					 FIRST_LONG_OPTION + flag };
		options[FLAG_COUNT + flag] = options[flag];
		options[FLAG_COUNT + flag].name = other_spellings[flag].text;
	}
	for (int option; (option = rota_command_option(argc, argv, "+n:mr:t:qh", options)) != -1;) {
		if (option == '?')
			return ROTA_EXIT_USAGE;

		const enum launch_flag flag = flag_of(option);

		if (definitions[flag].is_switch)
			out->values[flag] = "1";
		else
			out->values[flag] = *optarg ? optarg : definitions[flag].fallback;
	}
	out->words = argv + optind;
	return ROTA_EXIT_OK;
}

static bool is_honoured(const struct definition *definition, const char *value)
{
	if (!value || !definition->honoured)
		return true;

	const char *found = strchr(value, ' ') ? NULL : strstr(definition->honoured, value);

	return found && found[-1] == ' ' && found[strlen(value)] == ' ';
}

int launch_flags_read(int argc, char **argv, struct launch_flags *out)
{
	for (int flag = 0; flag < FLAG_COUNT; flag++)
		out->values[flag] = value_unless_given(flag);
	if (read_options(argc, argv, out))
		return ROTA_EXIT_USAGE;
	if (out->values[FLAG_STANDALONE])
		out->values[FLAG_RDZV_BACKEND] = "c10d";
	for (int flag = 0; flag < FLAG_COUNT; flag++)
		if (!is_honoured(&definitions[flag], out->values[flag]))
			return rota_command_misuse("cannot honour --%s=%s: %s",
						   definitions[flag].name, out->values[flag],
						   definitions[flag].refusal);
	return ROTA_EXIT_OK;
}
