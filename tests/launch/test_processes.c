/* Signals, terminals, and that nothing outlives the launcher. */
#include <fcntl.h>
#include <signal.h>

#include "tests/launch/launch.h"
#include "tests/support/process.h"

#define TWO(script) "exec " LAUNCH "-n 2 " SH(script)
#define READY "echo $$ > rank$RANK; "
#define FOR_EVER UNTIL("false")
/* A helper that has left its rank's session, and been orphaned. */
#define WITH_HELPER                                                               \
	"(setsid sh -c \"echo \\$\\$ > helper$RANK; exec sleep 100\" &); " UNTIL( \
		"[ -s helper$RANK ]")

/* With @terminal, it is in the foreground there. Else its output is a pipe that nobody reads. */
static pid_t start(const char *command, const char *terminal)
{
	int ends[2];

	require(pipe2(ends, O_CLOEXEC) == 0);

	const pid_t launcher = start_child();

	if (launcher)
		return launcher;
	for (int signal_number = 1; signal_number < SIGRTMIN; signal_number++)
		signal(signal_number, SIG_DFL);
	require((terminal ? setsid() : setpgid(0, 0)) >= 0);

	const int console = terminal ? open(terminal, O_RDWR) : ends[1];

	for (int fd = terminal ? STDIN_FILENO : STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
		dup2(console, fd);
	execl("/bin/sh", "sh", "-c", command, NULL);
	_exit(1);
}

static pid_t read_pid(const char *name)
{
	FILE *file = fopen(name, "r");
	char text[32] = "";

	if (file && !fgets(text, sizeof(text), file))
		text[0] = '\0';
	if (file)
		fclose(file);
	return (pid_t)strtol(text, NULL, 10);
}

static pid_t start_ranks(const char *command, const char *terminal)
{
	const pid_t launcher = start(command, terminal);

	await(read_pid("rank0") && read_pid("rank1"));
	return launcher;
}

static int finish(pid_t launcher)
{
	int status;

	require(waitpid(launcher, &status, 0) == launcher);
	return status;
}

static bool exists(const char *name)
{
	return access(name, F_OK) == 0;
}

static bool all_have_gone(void)
{
	return has_exited(read_pid("rank0")) && has_exited(read_pid("rank1")) &&
	       has_exited(read_pid("helper0")) && has_exited(read_pid("helper1"));
}

static const int endings[] = { SIGTERM, SIGINT, SIGHUP, SIGQUIT };

START_TEST(a_signal_reaches_the_ranks_and_then_ends_the_launcher)
{
	setenv("SIGNAL", sigabbrev_np(endings[_i]), true);

	const pid_t launcher = start_ranks(
		"ulimit -c 0; exec " LAUNCH "-n 2 --max-restarts 3 " SH(
			WITH_HELPER "trap \": > got$RANK; exit 1\" $SIGNAL; " READY FOR_EVER),
		NULL);

	kill(launcher, endings[_i]);
	ck_assert_int_eq(finish(launcher), endings[_i]);
	require(exists("got0") && exists("got1") && all_have_gone());
}
END_TEST

START_TEST(other_signals_do_not_end_the_job)
{
	const pid_t launcher =
		start_ranks("trap '' HUP; " TWO("trap \"exit 0\" USR1; " READY
						"while :; do sleep 0.01 & wait; done"),
			    NULL);

	kill(launcher, SIGHUP);
	kill(launcher, SIGUSR1);
	ck_assert_int_eq(finish(launcher), 0);
}
END_TEST

START_TEST(a_second_interrupt_kills)
{
	const pid_t launcher = start_ranks(
		"exec " LAUNCH "-n 2 --shutdown-timeout 1000 " SH("trap \"\" INT; " READY FOR_EVER),
		NULL);

	await(kill(launcher, SIGINT) || has_exited(launcher));
	ck_assert_int_eq(finish(launcher), SIGINT);
}
END_TEST

static bool is_stopped(pid_t pid)
{
	return strstr(process_file(pid, "status"), "State:\tT") != NULL;
}

START_TEST(ranks_are_suspended_and_resumed_with_the_launcher)
{
	const pid_t launcher = start_ranks(TWO(READY "exec sleep 100"), NULL);

	kill(launcher, SIGTSTP);
	await(is_stopped(launcher) && is_stopped(read_pid("rank0")) &&
	      is_stopped(read_pid("rank1")));
	kill(launcher, SIGCONT);
	await(!is_stopped(read_pid("rank0")) && !is_stopped(read_pid("rank1")));
	stop_process(read_pid("rank1"));
	kill(launcher, SIGTERM);
	ck_assert_int_eq(finish(launcher), SIGTERM);
}
END_TEST

static bool has_shown(int terminal, const char *text)
{
	static char screen[4096];
	const size_t length = strlen(screen);

	return read(terminal, screen + length, sizeof(screen) - 1 - length) > 0 &&
	       strstr(screen, text);
}

START_TEST(any_rank_can_prompt_on_a_terminal_and_ctrl_c_ends_all)
{
	const int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);

	require(terminal >= 0 && unlockpt(terminal) == 0);

	const pid_t launcher =
		start_ranks(TWO(READY "[ $RANK = 0 ] || { printf Name:; read n; echo Hi $n; }; "
				      "exec sleep 100"),
			    ptsname(terminal));

	await(has_shown(terminal, "Name:"));
	require(write(terminal, "Ada\n", 4) == 4);
	await(has_shown(terminal, "Hi Ada"));
	require(write(terminal, "\3", 1) == 1);
	ck_assert_int_eq(finish(launcher), SIGINT);
}
END_TEST

START_TEST(a_reader_that_is_stuck_holds_up_the_ranks_but_not_their_end)
{
	const pid_t launcher = start_ranks(TWO(READY "exec yes"), NULL);

	await(process_number(read_pid("rank0"), "io", "wchar:") > 60000 &&
	      strstr(process_file(read_pid("rank0"), "status"), "State:\tS"));
	ck_assert_int_lt(process_number(launcher, "io", "rchar:"), 2 << 20);
	kill(launcher, SIGTERM);
	ck_assert_int_eq(finish(launcher), SIGTERM);
}
END_TEST

START_TEST(helpers_end_with_a_job_that_succeeds)
{
	ck_assert_int_eq(finish(start(TWO(WITH_HELPER READY), NULL)), 0);
	require(all_have_gone());
}
END_TEST

/* Such as the tee in bash's `rota launch > >(tee log)`. */
START_TEST(the_launchers_other_children_are_spared)
{
	ck_assert_int_eq(finish(start("sleep 100 & echo $! > other; " TWO("true"), NULL)), 0);
	require(!has_exited(read_pid("other")));
	kill(read_pid("other"), SIGKILL);
}
END_TEST

START_TEST(nothing_survives_a_sigkill)
{
	const pid_t launcher = start_ranks(TWO(WITH_HELPER READY "exec yes"), NULL);
	const pid_t keeper = find_child(launcher, "rota keeper");
	const pid_t supervisor = find_child(keeper, "rota supervisor");
	const pid_t victims[] = { launcher, -launcher, keeper, supervisor };

	require(keeper && supervisor);
	kill(victims[_i], SIGKILL);
	await(all_have_gone() && has_exited(keeper) && has_exited(supervisor));
	kill_child(launcher);
}
END_TEST

START_TEST(a_lost_supervisor_is_reported)
{
	check_example(&(struct example){ LAUNCH SH("kill -9 $PPID; sleep 100") "2>&1",
					 1,
					 { "supervisor or keeper was killed" } });
}
END_TEST

/* Every process of the job inherits one pipe, which so ends when the last of them does. */
START_TEST(nothing_survives_a_signal_during_the_start)
{
	int witness[2];
	char byte;

	require(pipe(witness) == 0);

	const pid_t launcher = start("exec " LAUNCH "-n 6 " SH("sleep 100 & exec sleep 100"), NULL);

	close(witness[1]);
	await(find_child(launcher, ""));
	usleep((unsigned)_i * 150);
	kill(launcher, _i % 2 ? SIGKILL : SIGTERM);
	ck_assert_int_eq(finish(launcher), _i % 2 ? SIGKILL : SIGTERM);
	ck_assert_int_eq(read(witness[0], &byte, 1), 0);
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;
	Suite *suite = launch_suite("processes under rota launch", &tests);

	tcase_add_loop_test(tests, a_signal_reaches_the_ranks_and_then_ends_the_launcher, 0,
			    ROTA_COUNT(endings));
	tcase_add_test(tests, other_signals_do_not_end_the_job);
	tcase_add_test(tests, a_second_interrupt_kills);
	tcase_add_test(tests, ranks_are_suspended_and_resumed_with_the_launcher);
	tcase_add_test(tests, any_rank_can_prompt_on_a_terminal_and_ctrl_c_ends_all);
	tcase_add_test(tests, a_reader_that_is_stuck_holds_up_the_ranks_but_not_their_end);
	tcase_add_test(tests, helpers_end_with_a_job_that_succeeds);
	tcase_add_test(tests, the_launchers_other_children_are_spared);
	tcase_add_loop_test(tests, nothing_survives_a_sigkill, 0, 4);
	tcase_add_test(tests, a_lost_supervisor_is_reported);
	tcase_add_loop_test(tests, nothing_survives_a_signal_during_the_start, 0, 16);
	return suite;
}
