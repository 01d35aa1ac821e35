#include "tools/bench/contender.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "tools/bench/commands.h"
#include "tools/bench/peers.h"
#include "tools/bench/process.h"
#include "tools/bench/two_hosts.h"

enum {
	PATIENCE_SECONDS = 60,
};

/* What a contender said last. */
static char line[24 * BENCH_MAX_SAMPLES];

static bool is_restless(const struct bench_contender *contender)
{
	return contender->peer && contender->peer->restless;
}

static _Noreturn void become(const struct bench_contender *contender, const char *const *words,
			     int socket)
{
	char problem[256];

	/* Ctrl-C then reaches the harness alone, whose death ends each contender in its own way. */
	setpgid(0, 0);
	dup2(socket, STDIN_FILENO);
	dup2(socket, STDOUT_FILENO);
	closefrom(STDERR_FILENO + 1);
	if (contender->parked)
		setenv("ROTA_WAIT", "sleep", true);

	const char *obstacle = contender->on_two_hosts ? bench_make_hosts() : NULL;

	if (obstacle)
		_exit(bench_give_up(obstacle));
	if (!contender->peer)
		_exit(contender->subject->serve());
	if (!contender->peer->file)
		_exit(bench_serve_command(words, 1));
	setenv("PYTHONDONTWRITEBYTECODE", "1", true); /* beside the installed scripts */
	execvp(words[0], (char *const *)words);
	snprintf(problem, sizeof(problem), "cannot run %s: %s", words[0], strerror(errno));
	_exit(bench_give_up(problem));
}

static int spawn(struct bench_contender *contender, const char *const *words,
		 struct rota_error *err)
{
	const struct timeval patience = { .tv_sec = PATIENCE_SECONDS };
	int ends[2], rc = ROTA_OK;

	if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
		return rota_fail_errno(err, errno, "make a socket");
	setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	/* SIGTERM lets a launcher remove its files, but a stopped process would not act on it. */
	contender->pid = bench_fork(contender->peer && !is_restless(contender) ? SIGTERM : SIGKILL);
	if (contender->pid == 0)
		become(contender, words, ends[1]);
	contender->channel = contender->pid > 0 ? fdopen(ends[0], "r") : NULL;
	if (!contender->channel) {
		rc = rota_fail_errno(err, errno, "start a process");
		close(ends[0]);
	}
	close(ends[1]);
	return rc;
}

static void reap(struct bench_contender *contender)
{
	waitpid(contender->pid, NULL, 0);
	fclose(contender->channel);
	contender->channel = NULL;
}

static int abandon(struct bench_contender *contender, const char *problem, struct rota_error *err)
{
	bench_signal_family(contender->pid, SIGKILL);
	reap(contender);
	return rota_fail(err, ROTA_UNAVAILABLE, "%s", problem);
}

static bool line_begins_with(const char *word)
{
	return strncmp(line, word, strlen(word)) == 0;
}

/* Reads up to the line that begins with @word. Other lines are a library's own remarks. */
static int expect(struct bench_contender *contender, const char *word, struct rota_error *err)
{
	for (;;) {
		errno = 0;
		if (!fgets(line, sizeof(line), contender->channel)) {
			if (errno == EINTR)
				continue;
			return abandon(contender, errno == EAGAIN ? "it hangs" : "it exited", err);
		}
		line[strcspn(line, "\r\n")] = '\0';
		if (line_begins_with(word))
			break;
		if (line_begins_with("error "))
			return abandon(contender, line + strlen("error "), err);
		fprintf(stderr, "%s: %s\n", contender->name, line);
	}
	if (is_restless(contender))
		bench_signal_family(contender->pid, SIGSTOP);
	return ROTA_OK;
}

int bench_contender_start(struct bench_contender *contender, struct rota_error *err)
{
	struct bench_command_line command = { 0 };
	int rc = ROTA_OK;

	if (contender->peer)
		rc = bench_peer_command_line(contender->peer, contender->peer_work, &command, err);
	return rc ? rc : spawn(contender, command.words, err);
}

int bench_contender_await(struct bench_contender *contender, struct rota_error *err)
{
	int rc = expect(contender, "ready", err);

	if (rc)
		return rc;
	sscanf(line, "ready %31s", contender->version);
	bench_list_descendants(contender->pid, &contender->family);
	return ROTA_OK;
}

static int format_command(const struct bench_batch *batch)
{
	int length = sprintf(line, "%zu %zu %zu %" PRId64, batch->bytes, batch->samples,
			     batch->calls, batch->pause_ns);

	if (batch->rate)
		length += sprintf(line + length, " %" PRIu64 " %d", batch->rate, batch->poisson);
	line[length++] = '\n';
	return length;
}

int bench_contender_run(struct bench_contender *contender, const struct bench_batch *batch,
			double *out_ns, struct rota_error *err)
{
	const int length = format_command(batch);
	char *at = line + strlen("samples"), *end;
	int rc;

	if (is_restless(contender))
		bench_signal_family(contender->pid, SIGCONT);
	if (send(fileno(contender->channel), line, length, MSG_NOSIGNAL) != length)
		return abandon(contender, "it exited", err);
	rc = expect(contender, "samples", err);
	for (size_t i = 0; !rc && i < batch->samples; i++, at = end) {
		out_ns[i] = strtod(at, &end);
		if (end == at)
			return abandon(contender, "it gave too few samples", err);
	}
	return rc;
}

void bench_contender_end(struct bench_contender *contender)
{
	if (!contender->channel)
		return;
	if (is_restless(contender))
		bench_signal_family(contender->pid, SIGCONT);
	shutdown(fileno(contender->channel), SHUT_WR);
	/* The output ends when the last process that holds it has exited. */
	while (getc(contender->channel) != EOF)
		continue;
	if (!feof(contender->channel))
		bench_signal_family(contender->pid, SIGKILL);
	reap(contender);
}
