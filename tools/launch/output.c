#include "tools/launch/output.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "tools/launch/signals.h"

/* After this long, someone may be waiting to see a prompt or a progress bar. */
#define PATIENCE_NS (100 * ROTA_MS)

enum {
	READS_PER_TURN = 8,
	DEFAULT_PIPE_BYTES = 64 << 10,
	LARGEST_PIPE_BYTES = 1 << 20, /* that a rank can ask for without privilege */
	STALLS_WHILE_ENDING = 2,
};

struct launch_console {
	int fd; /* -1 once it has failed */
	bool is_terminal;
	const struct launch_stream *in_mid_line; /* only ever compared */
};

static struct launch_console consoles[2];
static bool consoles_are_one, is_lost;

void launch_output_init(void)
{
	struct stat output, errors;

	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			(void)open("/dev/null", O_RDWR); /* which takes the lowest free number */
	consoles[0] = (struct launch_console){ STDOUT_FILENO, isatty(STDOUT_FILENO), NULL };
	consoles[1] = (struct launch_console){ STDERR_FILENO, isatty(STDERR_FILENO), NULL };
	consoles_are_one = !fstat(STDOUT_FILENO, &output) && !fstat(STDERR_FILENO, &errors) &&
			   output.st_dev == errors.st_dev && output.st_ino == errors.st_ino;
}

struct launch_console *launch_console_of(int fd)
{
	return &consoles[fd == STDERR_FILENO || consoles_are_one];
}

bool launch_output_is_lost(void)
{
	return is_lost;
}

/* Fails with errno. A reader that has stopped reading cannot keep a job that is told to end. */
static bool write_all(int fd, const char *bytes, size_t size_bytes)
{
	for (unsigned stalls = 0; size_bytes;) {
		const ssize_t written = write(fd, bytes, size_bytes);

		if (written >= 0) {
			bytes += written;
			size_bytes -= (size_t)written;
			stalls = 0;
		} else if (errno == EAGAIN && poll(&(struct pollfd){ fd, POLLOUT, 0 }, 1, -1) > 0) {
			continue;
		} else if (errno != EINTR ||
			   (launch_signals_ending() && ++stalls == STALLS_WHILE_ENDING)) {
			return false;
		}
	}
	return true;
}

static void report_loss(const char *what)
{
	is_lost = true;
	if (!launch_signals_ending())
		fprintf(stderr, "rota launch: cannot write to %s: %s\n", what, strerror(errno));
}

static void put(struct launch_console *console, const char *bytes, size_t size_bytes)
{
	if (console->fd < 0 || write_all(console->fd, bytes, size_bytes))
		return;
	report_loss(console->fd == STDOUT_FILENO ? "standard output" : "standard error");
	console->fd = -1;
}

static void end_line(struct launch_console *console)
{
	if (console->in_mid_line)
		put(console, "\n", 1);
	console->in_mid_line = NULL;
}

void launch_output_interrupt(void)
{
	end_line(launch_console_of(STDERR_FILENO));
}

/* Gathers many lines for each write. */
static void put_with_prefix(const struct launch_stream *stream, size_t size_bytes)
{
	static char batch[2 * LAUNCH_LINE_BYTES];
	const size_t prefix_bytes = strnlen(stream->prefix, LAUNCH_LINE_BYTES);
	const char *const end = stream->line + size_bytes;
	bool begins_line = !stream->console->in_mid_line;
	char *next = batch;

	for (const char *line = stream->line; line < end; begins_line = true) {
		const char *newline = memchr(line, '\n', (size_t)(end - line));
		const size_t line_bytes = (size_t)((newline ? newline + 1 : end) - line);

		if ((size_t)(next - batch) + prefix_bytes + line_bytes > sizeof(batch)) {
			put(stream->console, batch, (size_t)(next - batch));
			next = batch;
		}
		next = mempcpy(next, stream->prefix, begins_line ? prefix_bytes : 0);
		next = mempcpy(next, line, line_bytes);
		line += line_bytes;
	}
	put(stream->console, batch, (size_t)(next - batch));
}

/* Shows the first @size_bytes of what is held. */
static void show(struct launch_stream *stream, size_t size_bytes)
{
	struct launch_console *console = stream->console;

	if (!size_bytes)
		return;
	if (console->in_mid_line != stream)
		end_line(console);
	if (stream->prefix)
		put_with_prefix(stream, size_bytes);
	else
		put(console, stream->line, size_bytes);
	console->in_mid_line = stream->line[size_bytes - 1] == '\n' ? NULL : stream;
	stream->line_bytes -= size_bytes;
	memmove(stream->line, stream->line + size_bytes, stream->line_bytes);
	rota_reactor_cancel_timer(stream->reactor, &stream->patience);
	stream->patience.expired = NULL;
}

static void lose_patience(struct rota_timer *timer)
{
	struct launch_stream *stream = rota_container_of(timer, struct launch_stream, patience);

	show(stream, stream->line_bytes);
}

/* A progress bar never ends its line, but goes back to its start. Half of a "\r\n" is not that. */
static size_t ready_bytes(const struct launch_stream *stream, size_t new_bytes)
{
	const char *news = stream->line + stream->line_bytes - new_bytes;
	const char *end = memrchr(news, '\n', new_bytes);

	if (end)
		return (size_t)(end + 1 - stream->line);
	if (stream->line_bytes == LAUNCH_LINE_BYTES || memrchr(news, '\r', new_bytes - 1))
		return stream->line_bytes;
	return 0;
}

static void keep_tail(struct launch_stream *stream, const char *news, size_t new_bytes)
{
	const size_t taken = ROTA_LESSER(new_bytes, sizeof(stream->tail));
	const size_t kept = ROTA_LESSER(stream->tail_bytes, sizeof(stream->tail) - taken);

	memmove(stream->tail, stream->tail + stream->tail_bytes - kept, kept);
	memcpy(stream->tail + kept, news + new_bytes - taken, taken);
	stream->tail_bytes = kept + taken;
}

static void take_in(struct launch_stream *stream, size_t new_bytes)
{
	const char *news = stream->line + stream->line_bytes;

	keep_tail(stream, news, new_bytes);
	if (stream->log >= 0 && !write_all(stream->log, news, new_bytes)) {
		report_loss("a log");
		close(stream->log);
		stream->log = -1;
	}
	if (!stream->console)
		return;
	stream->line_bytes += new_bytes;
	show(stream, ready_bytes(stream, new_bytes));
}

/* Returns what read() does. */
static ssize_t carry(struct launch_stream *stream)
{
	const ssize_t size_bytes = read(stream->pipe.fd, stream->line + stream->line_bytes,
					LAUNCH_LINE_BYTES - stream->line_bytes);

	/* A rank that fills its pipe gets a larger one, and so fewer switches. */
	if (size_bytes == DEFAULT_PIPE_BYTES)
		fcntl(stream->pipe.fd, F_SETPIPE_SZ, LAUNCH_LINE_BYTES);
	if (size_bytes > 0)
		take_in(stream, (size_t)size_bytes);
	return size_bytes;
}

static void pipe_ready(struct rota_watch *watch, uint32_t events)
{
	struct launch_stream *stream = rota_container_of(watch, struct launch_stream, pipe);
	ssize_t size_bytes = 1;

	(void)events;
	for (unsigned i = 0; size_bytes > 0 && i < READS_PER_TURN; i++)
		size_bytes = carry(stream);
	if (size_bytes == 0)
		rota_reactor_unwatch(stream->reactor, watch);
	if (!stream->line_bytes || stream->patience.expired ||
	    !(stream->console->is_terminal || stream->is_alone))
		return;
	stream->patience.expired = lose_patience;
	(void)rota_reactor_set_timer(stream->reactor, &stream->patience,
				     rota_now_ns() + PATIENCE_NS, NULL);
}

int launch_stream_start(struct launch_stream *stream, struct rota_reactor *reactor,
			struct rota_error *err)
{
	stream->line = malloc(LAUNCH_LINE_BYTES);
	if (!stream->line)
		return rota_fail_memory(err);
	stream->reactor = reactor;
	stream->pipe.events = POLLIN;
	stream->pipe.ready = pipe_ready;
	fcntl(stream->pipe.fd, F_SETFL, O_NONBLOCK);
	return rota_reactor_watch(reactor, &stream->pipe, err);
}

void launch_stream_finish(struct launch_stream *stream)
{
	if (stream->line) {
		/* No more than can be there, in case a process outside the job has the pipe. */
		for (ssize_t left = LARGEST_PIPE_BYTES, got; left > 0 && (got = carry(stream)) > 0;)
			left -= got;
		show(stream, stream->line_bytes);
		rota_reactor_unwatch(stream->reactor, &stream->pipe);
	}
	free(stream->line);
	if (stream->pipe.fd >= 0)
		close(stream->pipe.fd);
	if (stream->log >= 0)
		close(stream->log);
}

size_t launch_stream_last_lines(const struct launch_stream *stream, unsigned count,
				const char **out)
{
	size_t end = stream->tail_bytes, start;

	while (end && stream->tail[end - 1] == '\n')
		end--;
	for (start = end; start; start--)
		if (stream->tail[start - 1] == '\n' && --count == 0)
			break;
	*out = stream->tail + start;
	return end - start;
}
