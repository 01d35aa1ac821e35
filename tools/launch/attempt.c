#include "tools/launch/attempt.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "supervisor/meeting.h"
#include "tools/launch/environment.h"
#include "tools/launch/hosts.h"
#include "tools/launch/output.h"
#include "tools/launch/signals.h"
#include "transport/control.h"

/* Ranks that take longer than this to stop would leave the user wondering. */
#define NOTICE_NS (2 * ROTA_SECOND)

enum {
	REPORTED_LINES = 10,
	FALLBACK_PORT = 29500,
};

struct rank {
	struct launch_words arguments, environment, prefix;
	struct launch_stream output, errors;
};

struct attempt {
	const struct launch_run *run;
	struct launch_circumstances circumstances;
	struct rota_rank_command commands[ROTA_MAX_DEVICES];
	int port_holder;
	pid_t keeper;
	struct rota_reactor *reactor;
	struct rota_watch supervisor;
	struct rota_timer notice;
	bool ranks_have_ended, is_over;
	struct rota_error problem; /* with the job itself */
	struct rota_packet blame;  /* if its kind is set */
	unsigned rank_count;	   /* that have been prepared */
	struct rank ranks[];
};

/* A socket that is bound but does not listen keeps the port from all but a server that names it. */
static unsigned hold_free_port(struct attempt *attempt)
{
	struct sockaddr_in address = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	socklen_t size_bytes = sizeof(address);
	const int holder = attempt->port_holder = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	/* With no network, whatever uses the port will say so. */
	if (holder < 0 || bind(holder, (struct sockaddr *)&address, size_bytes) ||
	    setsockopt(holder, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) ||
	    getsockname(holder, (struct sockaddr *)&address, &size_bytes))
		return FALLBACK_PORT;
	return ntohs(address.sin_port);
}

static void make_prefix(const struct launch_options *options, unsigned local_rank,
			struct launch_words *out)
{
	const char *template = getenv("TORCHELASTIC_LOG_LINE_PREFIX_TEMPLATE");
	const char *role = options->flags.values[FLAG_ROLE];
	char rank[16], local[16];
	const struct launch_macro macros[] = {
		{ "${role_name}", role },
		{ "${rank}", rank },
		{ "${local_rank}", local },
		{ "$role_name", role },
		{ "$rank", rank },
		{ "$local_rank", local },
		{ 0 },
	};

	snprintf(rank, sizeof(rank), "%u", launch_first_rank(options) + local_rank);
	snprintf(local, sizeof(local), "%u", local_rank);
	launch_words_add_expanded(
		out, template && *template ? template : "[${role_name}${local_rank}]:", macros);
}

static int prepare_stream(struct attempt *attempt, unsigned index, int fd,
			  const struct launch_folder *logs, struct rota_error *err)
{
	const struct launch_options *options = &attempt->run->options;
	struct rank *rank = &attempt->ranks[index];
	struct launch_stream *stream = fd == STDOUT_FILENO ? &rank->output : &rank->errors;
	const bool is_teed = options->tees[index] & fd;
	const bool is_logged = is_teed || options->redirects[index] & fd;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC))
		return rota_fail_errno(err, errno, "cannot make a pipe for a rank's output");
	stream->pipe.fd = ends[0];
	attempt->commands[index].streams[fd] = ends[1];
	stream->is_alone = options->rank_count == 1;
	stream->prefix = is_teed ? rank->prefix.list.items[0] : NULL;
	if (rota_device_set_has(&options->shown, index) && (is_teed || !is_logged))
		stream->console = launch_console_of(fd);
	return is_logged ? launch_logs_open(logs, fd, &stream->log, err) : ROTA_OK;
}

/* All may read a terminal, for a debugger's sake. Other input would be split among them by chance.
 */
static int prepare_input(unsigned index, struct rota_rank_command *command, struct rota_error *err)
{
	if (index == 0 || isatty(STDIN_FILENO))
		return ROTA_OK;
	command->streams[STDIN_FILENO] = open("/dev/null", O_RDONLY | O_CLOEXEC);
	return command->streams[STDIN_FILENO] < 0
		       ? rota_fail_errno(err, errno, "cannot open /dev/null")
		       : ROTA_OK;
}

static int prepare_rank(struct attempt *attempt, unsigned index, struct rota_error *err)
{
	const struct launch_run *run = attempt->run;
	struct launch_circumstances circumstances = attempt->circumstances;
	struct rota_rank_command *command = &attempt->commands[index];
	struct rank *rank = &attempt->ranks[index];
	struct launch_folder logs;

	rank->output.pipe.fd = rank->output.log = rank->errors.pipe.fd = rank->errors.log = -1;
	circumstances.local_rank = index;
	circumstances.log_folder = logs.path;
	launch_program_arguments(&run->program, &run->options.flags, index, &rank->arguments);
	make_prefix(&run->options, index, &rank->prefix);
	if (rank->arguments.is_short || rank->prefix.is_short)
		return rota_fail_memory(err);

	int rc = launch_logs_make_rank(&run->logs, circumstances.restart_count, index, &logs, err);

	if (!rc)
		rc = launch_environment_make(&run->options, &circumstances, &rank->environment,
					     err);
	command->arguments = rank->arguments.list.items;
	command->environment = rank->environment.list.items;
	for (int fd = STDOUT_FILENO; !rc && fd <= STDERR_FILENO; fd++)
		rc = prepare_stream(attempt, index, fd, &logs, err);
	return rc ? rc : prepare_input(index, command, err);
}

/* A signal either comes before the job, and there is none, or finds a supervisor to go to. */
static int start_job(struct attempt *attempt, struct rota_error *err)
{
	struct rota_launch job = attempt->run->job;
	sigset_t all, before;
	int rc = ROTA_OK;

	job.commands = attempt->commands;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);
	if (launch_signals_ending())
		rc = rota_fail(err, ROTA_CANCELLED, "interrupted");
	else
		rc = rota_launch_start(&job, &attempt->keeper, &attempt->supervisor.fd, err);
	launch_signals_route(attempt->supervisor.fd);
	sigprocmask(SIG_SETMASK, &before, NULL);
	return rc;
}

static int start_ranks(struct attempt *attempt, struct rota_error *err)
{
	const struct launch_options *options = &attempt->run->options;
	int rc = launch_hosts_share_port(options, &attempt->circumstances.master_port, err);

	if (rc)
		return rc;
	while (!rc && attempt->rank_count < options->rank_count)
		rc = prepare_rank(attempt, attempt->rank_count++, err);
	if (!rc)
		rc = start_job(attempt, err);
	if (!rota_hosts_are_several(&options->hosts) || launch_signals_ending())
		return rc;
	if (rc)
		rota_meeting_decline(&options->hosts, err);
	return rc ? rc : rota_meeting_attend(&options->hosts, attempt->supervisor.fd, err);
}

static void give_notice(struct rota_timer *timer)
{
	const struct attempt *attempt = rota_container_of(timer, struct attempt, notice);

	launch_output_interrupt();
	fprintf(stderr, "rota launch: %s; the others have %g s to stop\n",
		attempt->blame.error.message,
		(double)attempt->run->options.shutdown_timeout_ns / ROTA_SECOND);
}

static void hear(struct attempt *attempt, const struct rota_packet *packet)
{
	if (packet->kind == ROTA_PACKET_FAILED && !attempt->problem.code) {
		attempt->problem = packet->error;
	} else if (packet->kind == ROTA_PACKET_RANKS_ENDED) {
		attempt->ranks_have_ended = true;
	} else if (packet->kind == ROTA_PACKET_RANK_FAILED) {
		attempt->blame = *packet;
		attempt->notice.expired = give_notice;
		(void)rota_reactor_set_timer(attempt->reactor, &attempt->notice,
					     rota_now_ns() + NOTICE_NS, NULL);
	}
}

static void supervisor_ready(struct rota_watch *watch, uint32_t events)
{
	struct attempt *attempt = rota_container_of(watch, struct attempt, supervisor);
	struct rota_packet packet;
	struct rota_fds none;
	int rc;

	(void)events;
	while ((rc = rota_control_receive(watch->fd, &packet, &none)) == 0)
		hear(attempt, &packet);
	attempt->is_over = rc != -EAGAIN;
}

static int follow_job(struct attempt *attempt, struct rota_error *err)
{
	int rc = rota_reactor_open(ROTA_REACTOR_DEFAULT, &attempt->reactor, err);

	if (!rc)
		rc = rota_reactor_watch(attempt->reactor, &attempt->supervisor, err);
	for (unsigned i = 0; !rc && i < attempt->rank_count; i++) {
		rc = launch_stream_start(&attempt->ranks[i].output, attempt->reactor, err);
		if (!rc)
			rc = launch_stream_start(&attempt->ranks[i].errors, attempt->reactor, err);
	}
	while (!rc && !attempt->is_over)
		rc = rota_reactor_wait(attempt->reactor, ROTA_NEVER, err);
	if (!rc && attempt->problem.code)
		rc = rota_fail_as(err, &attempt->problem);
	if (!rc && !attempt->ranks_have_ended)
		rc = rota_fail(err, ROTA_UNAVAILABLE,
			       "the job's supervisor or keeper was killed, and the ranks with it");
	return rc;
}

static void end_job(struct attempt *attempt)
{
	launch_signals_route(-1);
	if (attempt->supervisor.fd >= 0) {
		shutdown(attempt->supervisor.fd, SHUT_RDWR);
		(void)TEMP_FAILURE_RETRY(waitpid(attempt->keeper, NULL, 0));
	}
	for (unsigned i = 0; i < attempt->rank_count; i++) {
		launch_stream_finish(&attempt->ranks[i].output);
		launch_stream_finish(&attempt->ranks[i].errors);
	}
	rota_reactor_close(attempt->reactor);
}

static void report_failure(const struct attempt *attempt)
{
	const char *line = "";
	const size_t size_bytes =
		attempt->blame.seat < attempt->rank_count
			? launch_stream_last_lines(&attempt->ranks[attempt->blame.seat].errors,
						   REPORTED_LINES, &line)
			: 0;

	launch_output_interrupt();
	fprintf(stderr, "rota launch: %s\n", attempt->blame.error.message);
	if (size_bytes)
		fputs("rota launch: its standard error ended with:\n", stderr);
	for (const char *const end = line + size_bytes; line < end;) {
		const char *line_end = memchr(line, '\n', (size_t)(end - line)) ?: end;

		fprintf(stderr, "  | %.*s\n", (int)(line_end - line), line);
		line = line_end + 1;
	}
}

static void release(struct attempt *attempt)
{
	for (unsigned i = 0; i < attempt->rank_count; i++) {
		for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
			if (attempt->commands[i].streams[fd] > STDERR_FILENO)
				close(attempt->commands[i].streams[fd]);
		launch_words_free(&attempt->ranks[i].arguments);
		launch_words_free(&attempt->ranks[i].environment);
		launch_words_free(&attempt->ranks[i].prefix);
	}
	if (attempt->supervisor.fd >= 0)
		close(attempt->supervisor.fd);
	if (attempt->port_holder >= 0)
		close(attempt->port_holder);
	free(attempt);
}

int launch_attempt(const struct launch_run *run, unsigned restart_count, bool *has_failed,
		   struct rota_error *err)
{
	const unsigned count = run->options.rank_count;
	struct attempt *attempt = calloc(1, sizeof(*attempt) + count * sizeof(struct rank));

	if (!attempt)
		return rota_fail_memory(err);
	attempt->run = run;
	attempt->port_holder = -1;
	attempt->supervisor = (struct rota_watch){ -1, POLLIN, .ready = supervisor_ready };
	attempt->circumstances.job = run->job.name;
	attempt->circumstances.restart_count = restart_count;
	attempt->circumstances.master_port = run->options.master_port ?: hold_free_port(attempt);

	int rc = start_ranks(attempt, err);

	if (!rc)
		rc = follow_job(attempt, err);
	end_job(attempt);
	*has_failed = !rc && attempt->blame.kind;
	if (*has_failed)
		report_failure(attempt);
	release(attempt);
	return rc;
}
