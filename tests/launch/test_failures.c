/* Joining a launched job, and what is reported and restarted when a rank fails. */
#include "tests/launch/launch.h"

#define ACTOR "\"${ROTA_PROGRAM%/*}/../tests/launch/actor\" "
#define STATUS "\"$ROTA_PROGRAM\" status $ROTA_JOB "

static const struct example examples[] = {
	{ LAUNCH "-n 3 " ACTOR, 0, { "sum 6\nsum 6\nsum 6\n" } },
	{ LAUNCH "-n 2 --virtual-local-rank " ACTOR, 0, { "sum 3\nsum 3\n" } },
	{ "ROTA_REACTOR=epoll " LAUNCH "-n 2 " SH(ACTOR "; true"), 0, { "sum 3\nsum 3\n" } },
	/* A join that could give a wrong sum, or never end. */
	{ ACTOR "2>&1", 1, { "start this program with rota launch" } },
	{ LAUNCH "-n 2 --nnodes 2 " ACTOR "2>&1", 1, { "only 2 of the 4 ranks are on this node" } },
	{ LAUNCH "env WORLD_SIZE=2 LOCAL_WORLD_SIZE=2 " ACTOR "2>&1",
	  1,
	  { "WORLD_SIZE is 2, but" } },
	{ LAUNCH "env RANK=-1 " ACTOR "2>&1", 1, { "RANK is '-1'" } },
	{ LAUNCH "-n 2 " SH("[ $RANK = 1 ] || " ACTOR) "2>&1",
	  1,
	  { "not every rank will join: rank 1 exited with status 0" } },
	{ LAUNCH "-n 2 " SH("[ $RANK = 0 ] && exec " ACTOR "; " UNTIL(STATUS "| grep -q joining")
				    STATUS) "2>&1",
	  1,
	  { "At fault: rank 1 has not joined", "not every rank will join" } },
	/* Ranks that never join are not at fault. */
	{ LAUNCH "-n 2 " SH("[ $RANK = 1 ] || { " UNTIL(STATUS "| grep -q left") STATUS
			    "| sed s/$$/PID/; }"),
	  0,
	  { "Nothing is stuck", "rank 0   PID", " running " } },
	/* The first failure. */
	{ LAUNCH "-n 3 " ACTOR "crash 2>&1",
	  1,
	  { "launch: rank 1 (pid ",
	    "killed by signal 11 (SIGSEGV) in all-reduce (sum) of float32[16], "
	    "call 3 of a group of 3\n" } },
	{ LAUNCH "-n 2 " ACTOR "leave 2>&1",
	  1,
	  { "launch: rank 1 (pid ", "exited with status 7 after barrier, call 2" } },
	{ LAUNCH "-n 2 " ACTOR "abort 2>&1",
	  1,
	  { "launch: rank 1 (pid ", "it had aborted the job: the loss is NaN" } },
	{ LAUNCH "-n 2 --nnodes 3 --node-rank 2 -r 2 " SH(
		  "[ $RANK = 4 ] && exec sleep 100; seq 5000 >&2; exit 3") "2>&1",
	  1,
	  { "launch: rank 5 (pid ", ") exited with status 3\n",
	    "ended with:\n  | 4991\n  | 4992\n" } },
	/* The rest are asked to stop, and then made to. */
	{ LAUNCH "-n 2 " SH("[ $RANK = 1 ] && { " UNTIL(
		  "[ -e ready ]") "kill -9 $$; }; "
				  "trap \"echo saved; exit 5\" TERM; : > ready; " UNTIL(
					  "false")) "2>&1",
	  1,
	  { "saved\n", "launch: rank 1 (pid ", "signal 9 (SIGKILL)" } },
	{ LAUNCH "-n 2 --shutdown-timeout 0.05 " SH("[ $RANK = 1 ] && { " UNTIL(
		  "[ -e ready ]") "exit 4; }; "
				  "trap \"\" TERM; : > ready; sleep 100") "2>&1",
	  1,
	  { "exited with status 4" } },
	/* Each attempt is a new job. */
	{ LAUNCH "-n 2 --max-restarts 5 " SH("[ $TORCHELASTIC_RESTART_COUNT = 2 ] && exec " ACTOR
					     "; exec " ACTOR "crash") "2>&1",
	  0,
	  { "restart 2 of 5\nsum 3\nsum 3\n" } },
	{ LAUNCH "--max_restarts=1 " SH("echo try $TORCHELASTIC_RESTART_COUNT; false") "2>/dev/null"
										       "; echo $?",
	  0,
	  { "try 0\ntry 1\n1\n" } },
	{ "echo text > odd; chmod +x odd; " LAUNCH "--max-restarts 3 ./odd 2>err; s=$?; cat err; "
	  "grep -c . err; exit $((s != 0))",
	  1,
	  { "cannot execute ./odd: Exec format error\n1\n" } },
};

START_TEST(a_job_ends_as_it_should)
{
	check_example(&examples[_i]);
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;
	Suite *suite = launch_suite("failures under rota launch", &tests);

	tcase_add_loop_test(tests, a_job_ends_as_it_should, 0, ROTA_COUNT(examples));
	return suite;
}
