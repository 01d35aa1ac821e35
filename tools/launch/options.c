#include "tools/launch/options.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>

#include "base/clock.h"
#include "tools/command.h"
#include "topology/gpus.h"
#include "topology/machine.h"

enum {
	MAX_NODES = 1 << 20,
	MAX_PORT = 65535,
	DEFAULT_PORT = 29500,
	BOTH_STREAMS = 3,
	MAX_SECONDS = 365 * 24 * 3600,
};

static int expected(const struct launch_options *options, enum launch_flag flag, const char *what)
{
	return rota_command_misuse("%s takes %s, not '%s'", launch_flag_text(flag).text, what,
				   options->flags.values[flag]);
}

/* Reads a number of at most @limit, and moves *@text past it. */
static bool take_number(const char **text, unsigned limit, unsigned *out)
{
	const size_t digits = strspn(*text, "0123456789");
	const unsigned long long number = strtoull(*text, NULL, 10);

	if (!digits || number > limit)
		return false;
	*text += digits;
	*out = (unsigned)number;
	return true;
}

static bool take_mark(const char **text, char mark)
{
	if (**text != mark)
		return false;
	++*text;
	return true;
}

static bool is_number(const char *text, unsigned limit, unsigned *out)
{
	return take_number(&text, limit, out) && !*text;
}

static int count_devices(struct launch_options *options, const char *kind)
{
	const cpu_set_t cpus = rota_runnable_cpus();
	struct rota_gpu_list gpus = { 0 };
	struct rota_error err;

	if (strcmp(kind, "cpu") != 0 && rota_gpus_list(&gpus, &err) && strcmp(kind, "gpu") == 0)
		return rota_command_misuse("--nproc-per-node=gpu finds no GPU: %s", err.message);
	options->rank_count = gpus.count ?: (unsigned)CPU_COUNT(&cpus);
	if (options->rank_count > ROTA_MAX_DEVICES)
		return rota_command_misuse("--nproc-per-node=%s is %u ranks; the limit is %d", kind,
					   options->rank_count, ROTA_MAX_DEVICES);
	return ROTA_EXIT_OK;
}

static int read_rank_count(struct launch_options *options)
{
	const char *text = options->flags.values[FLAG_NPROC_PER_NODE];

	if (strcmp(text, "cpu") == 0 || strcmp(text, "gpu") == 0 || strcmp(text, "auto") == 0)
		return count_devices(options, text);
	if (!is_number(text, ROTA_MAX_DEVICES, &options->rank_count) || !options->rank_count)
		return expected(options, FLAG_NPROC_PER_NODE, "1 to 256, gpu, cpu or auto");
	return ROTA_EXIT_OK;
}

static int read_nodes(struct launch_options *options)
{
	const char *text = options->flags.values[FLAG_NNODES];
	unsigned most = 0;

	if (!take_number(&text, MAX_NODES, &options->node_count) || !options->node_count ||
	    (take_mark(&text, ':') && !(take_number(&text, MAX_NODES, &most) && most)) || *text)
		return expected(options, FLAG_NNODES, "a number of nodes");
	if (most && most != options->node_count)
		return rota_command_misuse("cannot honour --nnodes=%u:%u: a job's size is fixed",
					   options->node_count, most);
	if (!is_number(options->flags.values[FLAG_NODE_RANK], options->node_count - 1,
		       &options->node_rank))
		return expected(options, FLAG_NODE_RANK, "a number below that of --nnodes");
	return ROTA_EXIT_OK;
}

static int set_address(struct launch_options *options, const char *host, size_t length)
{
	if (length > 2 && host[0] == '[' && host[length - 1] == ']') {
		host++;
		length -= 2;
	}
	if (!length || length >= sizeof(options->master_address))
		return rota_command_misuse("the master's address has %zu bytes", length);
	memcpy(options->master_address, host, length);
	return ROTA_EXIT_OK;
}

static int read_endpoint(struct launch_options *options, const char *endpoint)
{
	const char *colon = strrchr(endpoint, ':');

	if (!colon || !is_number(colon + 1, MAX_PORT, &options->master_port))
		return expected(options, FLAG_RDZV_ENDPOINT, "HOST:PORT");
	return set_address(options, endpoint, (size_t)(colon - endpoint));
}

static int read_master(struct launch_options *options)
{
	const char *const *values = options->flags.values;
	const char *port = values[FLAG_MASTER_PORT], *address = values[FLAG_MASTER_ADDR];

	if (values[FLAG_RDZV_ENDPOINT])
		return read_endpoint(options, values[FLAG_RDZV_ENDPOINT]);
	options->master_port = options->node_count > 1 ? DEFAULT_PORT : 0;
	if (port && !is_number(port, MAX_PORT, &options->master_port))
		return expected(options, FLAG_MASTER_PORT, "a port's number");
	if (!port && options->node_count == 1)
		address = values[FLAG_LOCAL_ADDR] ?: address;
	return set_address(options, address, strlen(address));
}

static bool is_static(const struct launch_options *options)
{
	return strcmp(options->flags.values[FLAG_RDZV_BACKEND], "static") == 0;
}

/* With one node there is nobody to meet, so c10d comes down to choosing a port. */
static int read_rendezvous(struct launch_options *options)
{
	const char *const *values = options->flags.values;
	const char *address = values[FLAG_LOCAL_ADDR] ?: "127.0.0.1";

	if (!is_static(options) && options->node_count > 1)
		return rota_command_misuse(
			"cannot honour %s with several nodes: give each its --node-rank, with "
			"--master-addr and --master-port",
			values[FLAG_STANDALONE] ? "--standalone" : "--rdzv-backend=c10d");
	if (!is_static(options))
		return set_address(options, address, strlen(address));
	if (read_master(options))
		return ROTA_EXIT_USAGE;
	if (options->node_count > 1 && !options->master_port)
		return rota_command_misuse("several nodes cannot agree on port 0");
	return ROTA_EXIT_OK;
}

static void make_uuid(char *text, size_t size_bytes)
{
	uint16_t parts[8];

	if (getrandom(parts, sizeof(parts), GRND_NONBLOCK) != sizeof(parts))
		for (unsigned i = 0; i < ROTA_COUNT(parts); i++)
			parts[i] = (uint16_t)(rota_now_ns() >> 8 * i);
	snprintf(text, size_bytes, "%04x%04x-%04x-4%03x-%04x-%04x%04x%04x", parts[0], parts[1],
		 parts[2], parts[3] & 0xfff, 0x8000 | (parts[4] & 0x3fff), parts[5], parts[6],
		 parts[7]);
}

/* As in torchrun, a run that has no address to keep to gets an id of its own. */
static int read_run_id(struct launch_options *options)
{
	const char *id = options->flags.values[FLAG_RDZV_ID];

	if (strlen(id) >= sizeof(options->run_id) || strchr(id, '/'))
		return expected(options, FLAG_RDZV_ID, "a name that a folder could have");
	if (options->flags.values[FLAG_STANDALONE] ||
	    (is_static(options) && !options->master_port && strcmp(id, "none") == 0))
		make_uuid(options->run_id, sizeof(options->run_id));
	else
		snprintf(options->run_id, sizeof(options->run_id), "%s", id);
	return ROTA_EXIT_OK;
}

static bool is_duration(const char *text, int64_t *out_ns)
{
	char *end;
	const double seconds = strtod(text, &end);

	if (end == text || *end || !(seconds >= 0 && seconds <= MAX_SECONDS))
		return false;
	*out_ns = (int64_t)(seconds * ROTA_SECOND);
	return true;
}

/* Any --monitor-interval is met, since an exit is noticed at once. */
static int read_lifecycle(struct launch_options *options)
{
	const char **values = options->flags.values;

	if (!values[FLAG_SHUTDOWN_TIMEOUT])
		values[FLAG_SHUTDOWN_TIMEOUT] = getenv("TORCH_ELASTIC_SHUTDOWN_TIMEOUT") ?: "30";
	if (!is_duration(values[FLAG_SHUTDOWN_TIMEOUT], &options->shutdown_timeout_ns))
		return expected(options, FLAG_SHUTDOWN_TIMEOUT, "seconds");
	if (!is_duration(values[FLAG_MONITOR_INTERVAL], &(int64_t){ 0 }))
		return expected(options, FLAG_MONITOR_INTERVAL, "seconds");
	if (!is_number(values[FLAG_MAX_RESTARTS], INT_MAX, &options->max_restarts))
		return expected(options, FLAG_MAX_RESTARTS, "a whole number");
	return ROTA_EXIT_OK;
}

static int read_signals(struct launch_options *options)
{
	static const int choices[] = {
		SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGXCPU
	};
	const char *text = options->flags.values[FLAG_SIGNALS_TO_HANDLE];

	sigemptyset(&options->ending_signals);
	for (size_t length; *(text += strspn(text, ", ")); text += length) {
		int signal = 0;

		length = strcspn(text, ", ");
		for (size_t i = 0; i < ROTA_COUNT(choices); i++)
			if (length == strlen("SIG") + strlen(sigabbrev_np(choices[i])) &&
			    strncmp(text, "SIG", 3) == 0 &&
			    strncmp(text + 3, sigabbrev_np(choices[i]), length - 3) == 0)
				signal = choices[i];
		if (!signal)
			return expected(
				options, FLAG_SIGNALS_TO_HANDLE,
				"some of SIGTERM,SIGINT,SIGHUP,SIGQUIT,SIGUSR1,SIGUSR2,SIGXCPU");
		sigaddset(&options->ending_signals, signal);
	}
	return ROTA_EXIT_OK;
}

/* "3" for all ranks, or "0:1,1:2". */
static int read_streams(struct launch_options *options, enum launch_flag flag, uint8_t *out)
{
	const char *text = options->flags.values[flag];
	unsigned rank, streams;
	bool is_valid;

	if (is_number(text, BOTH_STREAMS, &streams)) {
		memset(out, (int)streams, options->rank_count);
		return ROTA_EXIT_OK;
	}
	do {
		is_valid = take_number(&text, ROTA_MAX_DEVICES - 1, &rank) &&
			   take_mark(&text, ':') && take_number(&text, BOTH_STREAMS, &streams);
		if (is_valid)
			out[rank] = (uint8_t)streams;
	} while (is_valid && take_mark(&text, ','));
	return is_valid && !*text ? ROTA_EXIT_OK
				  : expected(options, flag, "0 to 3, or the likes of 0:1,1:3");
}

static int read_filter(struct launch_options *options)
{
	const char *text = options->flags.values[FLAG_LOCAL_RANKS_FILTER];
	unsigned rank;
	bool is_valid;

	if (!text) {
		memset(&options->shown, 0xff, sizeof(options->shown));
		return ROTA_EXIT_OK;
	}
	while ((is_valid = take_number(&text, ROTA_MAX_DEVICES - 1, &rank))) {
		rota_device_set_add(&options->shown, rank);
		if (!take_mark(&text, ','))
			break;
	}
	return is_valid && !*text
		       ? ROTA_EXIT_OK
		       : expected(options, FLAG_LOCAL_RANKS_FILTER, "local ranks, such as 0,2");
}

int launch_options_interpret(struct launch_options *options)
{
	if (!options->flags.words[0])
		return rota_command_misuse("expected a program to run");
	if (read_rank_count(options) || read_nodes(options) || read_rendezvous(options) ||
	    read_run_id(options) || read_lifecycle(options) || read_signals(options) ||
	    read_streams(options, FLAG_REDIRECTS, options->redirects) ||
	    read_streams(options, FLAG_TEE, options->tees) || read_filter(options))
		return ROTA_EXIT_USAGE;
	return ROTA_EXIT_OK;
}
