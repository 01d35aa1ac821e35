/* rota status --watch: one screen on a terminal, and one view after another anywhere else. */
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/error.h"
#include "tools/command.h"
#include "tools/status.h"

#define TAKE_SCREEN "\033[?1049h\033[?25l" /* the alternate one, with no cursor */
#define GIVE_SCREEN_BACK "\033[?25h\033[?1049l"
#define GO_HOME "\033[H"
#define CLEAR_REST_OF_LINE "\033[K"
#define CLEAR_REST_OF_SCREEN "\033[J"

struct watch {
	const struct rota_status_options *options;
	bool has_screen;
	sigset_t signals; /* blocked, and taken between views; none without a screen */
	unsigned views;
};

static bool can_take_screen(const struct rota_status_options *options)
{
	const char *terminal = getenv("TERM");

	return !options->json && isatty(STDOUT_FILENO) && terminal && *terminal &&
	       strcmp(terminal, "dumb") != 0;
}

static void put_now(const char *text)
{
	fputs(text, stdout);
	fflush(stdout);
}

static void take_screen(struct watch *watch)
{
	static const int wanted[] = { SIGWINCH, SIGTSTP, SIGINT, SIGQUIT, SIGTERM, SIGHUP };
	struct sigaction action;

	for (size_t i = 0; i < ROTA_COUNT(wanted); i++)
		if (sigaction(wanted[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
			sigaddset(&watch->signals, wanted[i]);
	sigprocmask(SIG_BLOCK, &watch->signals, NULL);
	put_now(TAKE_SCREEN);
}

/* Lets the signal stop or end the process as usual, but with the terminal as it was found. */
static void obey(const struct watch *watch, int signal)
{
	put_now(GIVE_SCREEN_BACK);
	raise(signal);
	sigprocmask(SIG_UNBLOCK, &watch->signals, NULL);
	sigprocmask(SIG_BLOCK, &watch->signals, NULL);
	put_now(TAKE_SCREEN);
}

static size_t count_lines(const char *text)
{
	size_t count = 0;

	for (; *text; text++)
		count += *text == '\n';
	return count;
}

/* Long lines wrap. No character is wider than it has bytes, so the screen never scrolls. */
static void draw(const char *view)
{
	struct winsize size = { 0 };

	ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);

	const size_t columns = size.ws_col ?: 80;
	size_t rows_left = size.ws_row ?: 24;

	fputs(GO_HOME, stdout);
	for (size_t length; *view; view += length + (view[length] == '\n')) {
		length = strcspn(view, "\n");
		if (length / columns + 1 >= rows_left)
			break;
		rows_left -= length / columns + 1;
		/* After a full row, the cursor is still on its last character. */
		printf("%.*s%s" CLEAR_REST_OF_LINE "\n", (int)length, view,
		       length && length % columns == 0 ? " " : "");
	}
	if (*view) {
		char more[48];

		snprintf(more, sizeof(more), "(%zu more lines)", count_lines(view));
		printf("%.*s", (int)columns - 1, more);
	}
	fputs(CLEAR_REST_OF_SCREEN, stdout);
}

/* A job that cannot be read says so in the view, which goes on. */
static int show(struct watch *watch, struct rota_error *err)
{
	char *view = NULL;
	size_t size_bytes;
	FILE *stream = open_memstream(&view, &size_bytes);

	if (!stream)
		return rota_fail_memory(err);

	int rc = rota_status_print(stream, watch->options, err);

	if (fclose(stream) || !view)
		rc = rota_fail_memory(err);
	else if (rc == ROTA_UNAVAILABLE)
		rc = ROTA_OK;
	if (!rc && watch->has_screen)
		draw(view);
	else if (!rc)
		printf("%s%s", watch->views && !watch->options->json ? "\n" : "", view);
	watch->views += !rc;
	free(view);
	return rc;
}

static void rest(const struct watch *watch)
{
	const int64_t interval_ns = watch->options->interval_ns;
	const struct timespec interval = { interval_ns / ROTA_SECOND, interval_ns % ROTA_SECOND };
	const int signal = sigtimedwait(&watch->signals, NULL, &interval);

	if (signal > 0 && signal != SIGWINCH)
		obey(watch, signal);
}

int rota_status_watch(const struct rota_status_options *options)
{
	struct watch watch = { .options = options, .has_screen = can_take_screen(options) };
	struct rota_error err;
	int rc;

	sigemptyset(&watch.signals);
	if (watch.has_screen) {
		setvbuf(stdout, NULL, _IOFBF, 0); /* a view in few writes does not flicker */
		take_screen(&watch);
	}
	while (!(rc = show(&watch, &err)) && fflush(stdout) == 0)
		rest(&watch);
	if (watch.has_screen)
		put_now(GIVE_SCREEN_BACK);
	if (rc != ROTA_NOT_FOUND || !watch.views)
		return rc ? rota_command_report(&err) : ROTA_EXIT_FAILED;
	fputs("rota status: the job has ended\n", stderr);
	return ROTA_EXIT_OK;
}
