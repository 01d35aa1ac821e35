/* rota serve: starts a job, and serves its graphs until a signal comes or the job ends. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/process.h"
#include "tools/command.h"
#include "tools/count.h"
#include "tools/serve/server.h"
#include "tools/start.h"

static const char usage[] =
	"Usage: rota serve GRAPH... [--http ADDR:PORT] [OPTION]...\n\n"
	"Starts one job for all the graphs, and serves each under its name: over HTTP by the\n"
	"KServe v2 protocol, and to local programs that attach to the job. SIGTERM drains it.\n\n"
	"  --http ADDR:PORT        Where to listen (default 127.0.0.1:8000). Port 0 is any\n"
	"  --no-http               Serve only programs that attach\n"
	"  --name NAME             The job's name, which those attach to (default: made up)\n"
	"  --max-restarts N        Of one worker in a row (default 5)\n"
	"" ROTA_START_USAGE "\n"
	"  --max-requests N        In progress at once; more get 429 (default 1024)\n"
	"  --max-memory MIB        For their bodies, tensors and answers (default 1024)\n"
	"  --max-body MIB          Of one request (default 64)\n"
	"  --max-connections N     Open at once (default 4096)\n"
	"  --client-timeout SECONDS\n"
	"                          For a client to send or take each 64 KiB (default 30)\n"
	"  --drain-limit SECONDS   For requests to finish after SIGTERM (default 30)\n"
	"  --allow-client-shm      Let HTTP clients name shared memory to read and write\n";

enum {
	MOST_MEBIBYTES = 1 << 20,
	MOST_CONNECTIONS = 1 << 20,
	MOST_RESTARTS = 1000000,
};

struct command {
	struct rota_start start;
	struct serve_options options;
	const char *address; /* NULL for none */
	int64_t drain_limit_ns;
	bool help;
	struct server *server;
	struct rota_watch signals;
	struct rota_timer drain_timer;
	bool told_to_stop;
	bool out_of_time;
};

static int read_mebibytes(const char *option, uint64_t *out_bytes)
{
	int status = rota_command_count(option, optarg, MOST_MEBIBYTES, out_bytes);

	*out_bytes <<= 20;
	return status;
}

static int read_restarts(int *out)
{
	uint64_t count = 0;
	int status = strcmp(optarg, "0") == 0
			     ? ROTA_EXIT_OK
			     : rota_command_count("--max-restarts", optarg, MOST_RESTARTS, &count);

	*out = count ? (int)count : ROTA_NO_RESTARTS;
	return status;
}

static int take_option(struct command *command, int option)
{
	struct serve_options *options = &command->options;

	switch (option) {
	case 'a':
	case 'A':
		command->address = option == 'a' ? optarg : NULL;
		return ROTA_EXIT_OK;
	case 'n':
		command->start.job.name = optarg;
		return ROTA_EXIT_OK;
	case 'R':
		return read_restarts(&command->start.job.max_restarts);
	case 'r':
		return rota_command_count("--max-requests", optarg, ROTA_MAX_REQUESTS,
					  &options->max_requests);
	case 'm':
		return read_mebibytes("--max-memory", &options->max_memory_bytes);
	case 'b':
		return read_mebibytes("--max-body", &options->http.body_bytes);
	case 'c':
		return rota_command_count("--max-connections", optarg, MOST_CONNECTIONS,
					  &options->http.connections);
	case 't':
		return rota_command_seconds("--client-timeout", optarg,
					    &options->http.client_timeout_ns);
	case 'd':
		return rota_command_seconds("--drain-limit", optarg, &command->drain_limit_ns);
	case 's':
		options->allow_client_shm = true;
		return ROTA_EXIT_OK;
	case 'h':
		command->help = true;
		return ROTA_EXIT_OK;
	default:
		return rota_start_take_option(&command->start, option);
	}
}

static int parse_options(int argc, char **argv, struct command *command)
{
	static const struct option known[] = {
		{ "http", required_argument, NULL, 'a' },
		{ "no-http", no_argument, NULL, 'A' },
		{ "name", required_argument, NULL, 'n' },
		{ "max-restarts", required_argument, NULL, 'R' },
		ROTA_START_OPTIONS,
		{ "max-requests", required_argument, NULL, 'r' },
		{ "max-memory", required_argument, NULL, 'm' },
		{ "max-body", required_argument, NULL, 'b' },
		{ "max-connections", required_argument, NULL, 'c' },
		{ "client-timeout", required_argument, NULL, 't' },
		{ "drain-limit", required_argument, NULL, 'd' },
		{ "allow-client-shm", no_argument, NULL, 's' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	int status = ROTA_EXIT_OK;

	for (int option; !status && (option = rota_command_option(argc, argv, "h", known)) != -1;)
		status = take_option(command, option);
	if (status || command->help)
		return status;
	if (argc == optind || argc - optind > ROTA_MAX_GRAPHS)
		return rota_command_misuse("expected from 1 to %d graph files, not %d",
					   ROTA_MAX_GRAPHS, argc - optind);
	command->start.paths = argv + optind;
	command->start.path_count = (unsigned)(argc - optind);
	return ROTA_EXIT_OK;
}

static void time_is_up(struct rota_timer *timer)
{
	struct command *command = rota_container_of(timer, struct command, drain_timer);

	command->out_of_time = true;
	command->server->http.has_work = true;
}

/* A second signal does not wait for the drain. */
static void signal_came(struct rota_watch *watch, uint32_t events)
{
	struct command *command = rota_container_of(watch, struct command, signals);
	struct http_server *http = &command->server->http;
	struct signalfd_siginfo signal;

	(void)events;
	if (read(watch->fd, &signal, sizeof(signal)) < 0)
		return;
	command->out_of_time |=
		command->told_to_stop ||
		rota_reactor_set_timer(http->reactor, &command->drain_timer,
				       rota_deadline_after(command->drain_limit_ns), NULL);
	command->told_to_stop = true;
	http->has_work = true;
}

/* Until now a signal ends the process, and the job with it. */
static int watch_signals(struct command *command, struct rota_error *err)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGINT);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	command->signals.fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
	if (command->signals.fd < 0)
		return rota_fail_errno(err, errno, "cannot watch for signals");
	return rota_reactor_watch(command->server->http.reactor, &command->signals, err);
}

static void announce(const struct server *server, const char *job)
{
	fputs("Serving", stdout);
	for (unsigned i = 0; i < server->model_count; i++)
		printf("%s %s", i ? "," : "", server->models[i].signature->name);
	printf(" as job %s", job);
	if (server->http.listener.fd >= 0)
		printf(" at http://%s", http_address_of(server->http.listener.fd).text);
	putchar('\n');
	fflush(stdout);
}

static int serve_until_stopped(struct command *command, struct rota_error *err)
{
	struct server *server = command->server;
	struct rota_error cause;
	int rc = ROTA_OK;

	while (!rc && !command->told_to_stop)
		rc = server_turn(server, err);
	http_drain(&server->http);
	while (!rc && server->http.connection_count && !command->out_of_time)
		rc = server_turn(server, err);
	rota_error_set(&cause, ROTA_UNAVAILABLE, "%s",
		       rc ? err->message : "the server has been stopped");
	server_fail_calls(server, &cause);
	return rc;
}

/* Takes over @socket, if there is one. */
static int serve(struct command *command, const char *job, int socket, struct rota_error *err)
{
	int rc = server_open(job, &command->options, &command->server, err);

	if (rc)
		return rc;
	if (command->address)
		rc = http_listen(&command->server->http, socket, err);
	if (!rc)
		rc = watch_signals(command, err);
	if (!rc) {
		announce(command->server, job);
		rc = serve_until_stopped(command, err);
	}
	server_close(command->server);
	return rc;
}

/* It binds first, so that a port in use is reported before a model has taken minutes to load. */
static int run(struct command *command)
{
	struct rota_job *job;
	struct rota_error err;
	int socket = -1;

	if (command->address && http_bind(command->address, &socket, &err))
		return rota_start_refuse(&command->start, &err);

	int status = rota_start_job(&command->start, &job);

	if (status)
		return status;
	rota_raise_descriptor_limit();
	if (serve(command, rota_job_name(job), socket, &err))
		status = rota_command_report_as(ROTA_EXIT_FAILED, &err);
	rota_job_stop(job);
	return status;
}

int rota_serve_main(int argc, char **argv)
{
	struct command command = {
		.options = serve_defaults,
		.address = "127.0.0.1:8000",
		.drain_limit_ns = 30 * ROTA_SECOND,
		.signals = { .events = POLLIN, .ready = signal_came },
		.drain_timer.expired = time_is_up,
	};
	int status = parse_options(argc, argv, &command);

	if (status == ROTA_EXIT_OK && command.help)
		fputs(usage, stdout);
	else if (status == ROTA_EXIT_OK && !rota_start_follow(&command.start, &status))
		status = run(&command);
	return status;
}
