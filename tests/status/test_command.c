/* The command's arguments, its treatment of names, and --watch. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "tests/status/look.h"
#include "tests/support/ranks.h"
#include "tests/support/relay.h"

#define BARE "\"$ROTA_PROGRAM\" status "
#define GIVEN_BACK "\033[?25h\033[?1049l"

static const struct example refusals[] = {
	{ BARE "\"absent-$$\" 2>&1", 2, { "no job called 'absent-" } },
	{ BARE "\"absent-$$\" --watch 2>&1", 2, { "no job called 'absent-" } },
	{ BARE "'' 2>&1", 2, { "a job's name has 1 to 64 bytes" } },
	{ BARE "a b 2>&1", 2, { "at most one job, not 2" } },
	{ BARE "a --interval 5 2>&1", 2, { "--interval needs --watch" } },
	{ BARE "a --watch --interval 0 2>&1", 2, { "--interval" } },
};

START_TEST(bad_arguments_are_refused)
{
	check_example(&refusals[_i]);
}
END_TEST

/* In a PID namespace of its own, where there are no jobs but the test's. */
#define ALONE(script) "unshare -r --pid --fork --kill-child --mount-proc sh -c '" script "'"

START_TEST(with_no_name_it_shows_every_job)
{
	check_example(&(struct example){
		ALONE(BARE
		      "; " BARE "--json; for i in 1 2; do "
		      "echo \"name: g$i\" | \"$ROTA_PROGRAM\" run /dev/stdin --repeat 4000000000 & "
		      "done; until [ $(" BARE "| grep -c \": ready\") = 2 ]; "
		      "do sleep 0.01; done; " BARE),
		0,
		{ "No jobs are running.\n{\"jobs\": []}\nJob ", "'g1' on CPU:0: ready",
		  "'g2' on CPU:0: ready" } });
}
END_TEST

START_TEST(names_stay_text)
{
	char name[ROTA_MAX_JOB_NAME];

	snprintf(name, sizeof(name), "%d\033]0;x\a\n\"\\\xff\xe2\x80\xae\xc3\xa9", getpid());

	struct test_job job =
		start_job_with(TEXTS(negation_text("n", "CPU:0")), OPTIONS(.name = name));

	look_at(job.job);
	setenv("LC_ALL", "C.UTF-8", true);
	await_output("", "\\x1b]0;x\\x07\\x0a\"\\\\xff\\xe2\\x80\\xae\xc3\xa9', supervisor");
	assert_json("j[\"name\"].encode(errors=\"surrogateescape\") == "
		    "__import__(\"os\").environb[b\"JOB\"]");
	finish_job(&job);
}
END_TEST

START_TEST(a_piped_watch_is_plain_and_ends_with_its_reader)
{
	struct rota_job *job = start_job_of_ranks(1);

	look_at(job);
	require(!strchr(check_example(&(struct example){
				STATUS "--watch --interval 1 | head -n 50", 0, { "\n\nJob '" } }),
			'\033'));
	check_example(&(struct example){ "trap '' PIPE; " STATUS "--watch --json --interval 1 "
					 "2> /dev/null | head -n 3 | grep -c '^{.*}$'",
					 0,
					 { "3\n" } });
	rota_job_stop(job);
}
END_TEST

struct terminal {
	int master;
	pid_t child;
	char shown[1 << 16]; /* since the last expect() */
};

static void resize(const struct terminal *terminal, unsigned short rows, unsigned short columns)
{
	require(ioctl(terminal->master, TIOCSWINSZ,
		      &(struct winsize){ .ws_row = rows, .ws_col = columns }) == 0);
}

/* In a process group of its own, whose parent is in the session, so that it can be suspended. */
static void watch_on(struct terminal *terminal, const char *interval_ms)
{
	terminal->master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
	require(terminal->master >= 0 && unlockpt(terminal->master) == 0);
	resize(terminal, 24, 120);

	const int slave = open(ptsname(terminal->master), O_RDWR | O_NOCTTY);

	require(slave >= 0);
	if ((terminal->child = start_child()))
		return;
	setpgid(0, 0);
	signal(SIGINT, SIG_DFL);
	signal(SIGTSTP, SIG_DFL);
	setenv("TERM", "xterm", true);
	dup2(slave, STDOUT_FILENO);
	dup2(slave, STDERR_FILENO);
	execl(getenv("ROTA_PROGRAM") ?: "", "rota", "status", getenv("JOB"), "--watch",
	      "--interval", interval_ms, NULL);
	_exit(1);
}

/* Reads up to the end of @text. */
static void expect(struct terminal *terminal, const char *text)
{
	struct pollfd readable = { terminal->master, POLLIN, 0 };
	size_t length = 0;

	do {
		require(length + 1 < sizeof(terminal->shown));
		require(poll(&readable, 1, PATIENCE_NS / ROTA_MS) == 1);
		require(read(terminal->master, &terminal->shown[length], 1) == 1);
		terminal->shown[++length] = '\0';
	} while (length < strlen(text) ||
		 strcmp(terminal->shown + length - strlen(text), text) != 0);
}

START_TEST(a_terminal_is_redrawn_to_fit_and_given_back)
{
	static struct terminal terminal;
	struct rota_job *job = start_job_of_ranks(8);
	int status;

	look_at(job);
	watch_on(&terminal, "3600000");
	expect(&terminal, "\033[?1049h");
	expect(&terminal, "\033[J");
	require(strstr(terminal.shown, "rank 7") && !strstr(terminal.shown, "more lines"));

	resize(&terminal, 7, 60); /* the table's rows now take two each */
	kill(terminal.child, SIGWINCH);
	expect(&terminal, "\033[J");
	require(strstr(terminal.shown, "MEMBER") && strstr(terminal.shown, "(8 more lines)"));

	kill(terminal.child, SIGTSTP);
	expect(&terminal, GIVEN_BACK);
	require(waitpid(terminal.child, &status, WUNTRACED) > 0 && WIFSTOPPED(status));
	kill(terminal.child, SIGCONT);
	expect(&terminal, "\033[?1049h");

	kill(terminal.child, SIGINT);
	expect(&terminal, GIVEN_BACK);
	require(waitpid(terminal.child, &status, 0) > 0 && status == W_EXITCODE(0, SIGINT));
	rota_job_stop(job);
}
END_TEST

START_TEST(a_watch_ends_with_its_job)
{
	static struct terminal terminal;
	struct rota_job *job = start_job_of_ranks(1);

	look_at(job);
	watch_on(&terminal, "50");
	expect(&terminal, "\033[J");
	rota_job_stop(job);
	expect(&terminal, GIVEN_BACK "rota status: the job has ended");
	finish_child(terminal.child);
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;
	Suite *suite = suite_with_case("rota status", &tests);

	tcase_add_loop_test(tests, bad_arguments_are_refused, 0, ROTA_COUNT(refusals));
	if (system(ALONE("true") " 2> /dev/null") == 0) /* NOLINT(cert-env33-c) */
		tcase_add_test(tests, with_no_name_it_shows_every_job);
	else
		puts("Not testing the list of all jobs: no PID namespace can be made here.");
	tcase_add_test(tests, names_stay_text);
	tcase_add_test(tests, a_piped_watch_is_plain_and_ends_with_its_reader);
	tcase_add_test(tests, a_terminal_is_redrawn_to_fit_and_given_back);
	tcase_add_test(tests, a_watch_ends_with_its_job);
	return suite;
}
