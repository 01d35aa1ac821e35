/* The ranks' standard input, output and error, and their logs. */
#include "tests/launch/launch.h"

#define BOTH SH("echo out$RANK; echo err$RANK >&2")
#define LOGS "cd logs/run_*/ && grep -r . | sort"
#define TO_LOGS "--log-dir logs --rdzv-id run "

static const struct transcript transcripts[] = {
	{ LAUNCH "-n 2 " BOTH "2>err | sort; sort err", "out0\nout1\nerr0\nerr1\n" },
	/* Pipes and stdio cut these lines anywhere. */
	{ LAUNCH "-n 4 " SH(
		  "yes $(printf %03000d 0 | tr 0 $RANK) | head -n 2000") "2>&1 | sort | "
									 "uniq -c | awk '{ print "
									 "$1, length($2) }'",
	  "2000 3000\n2000 3000\n2000 3000\n2000 3000\n" },
	{ LAUNCH "-n 2 " SH("[ $RANK = 0 ] && { printf half; : > begun; " UNTIL(
		  "grep -q other out") "echo done; exit; }; " UNTIL("[ -e begun ]") "echo other") "> out"
												  "; cat out",
	  "other\nhalfdone\n" },
	{ LAUNCH "-n 2 printf unended", "unended\nunended" },
	/* One rank's bytes pass unchanged, and its prompts are not held back. */
	{ "cat \"$ROTA_PROGRAM\" | " LAUNCH "cat | cmp - \"$ROTA_PROGRAM\"", "" },
	{ LAUNCH "head -c 50000000 /dev/zero | wc -c", "50000000\n" },
	{ LAUNCH SH("printf Name:; " UNTIL("[ -s out ]")) "> out; cat out", "Name:" },
	{ LAUNCH
	  "-n 2 " SH("[ $RANK = 1 ] || printf \"\\r50%%\"; " UNTIL("[ -s out ]")) "> out; cat out",
	  "\r50%" },
	{ "seq 3 | " LAUNCH "-n 2 " SH("echo $RANK $(cat)") "| sort", "0 1 2 3\n1\n" },
	{ LAUNCH "-n 2 " BOTH "<&- 2>&- | sort", "out0\nout1\n" },
	/* Logs. */
	{ LAUNCH "-n 2 -r 3 " TO_LOGS BOTH "2>&1; " LOGS,
	  "attempt_0/0/stderr.log:err0\nattempt_0/0/stdout.log:out0\n"
	  "attempt_0/1/stderr.log:err1\nattempt_0/1/stdout.log:out1\n" },
	{ LAUNCH "-n 2 -r 0:1 -t 1:2 " TO_LOGS BOTH "2>&1 | LC_ALL=C sort; " LOGS,
	  "[default1]:err1\nerr0\nout1\nattempt_0/0/stdout.log:out0\nattempt_0/1/"
	  "stderr.log:err1\n" },
	{ LAUNCH "-n 2 -t 1 --local-ranks-filter 1 --role w " TO_LOGS BOTH "2>err; cat err; " LOGS,
	  "[w1]:out1\nerr1\nattempt_0/0/stdout.log:out0\nattempt_0/1/stdout.log:out1\n" },
	{ "TORCHELASTIC_LOG_LINE_PREFIX_TEMPLATE='${rank}/$local_rank ' " LAUNCH
	  "-t 1 --nnodes 2 --node-rank 1 --log-dir /dev/null seq 2; ls",
	  "1/0 1\n1/0 2\n" },
	{ LAUNCH "-t 1 seq 300000 > out; sed s/^/[default0]:/ torchelastic_*/*/*/0/stdout.log | "
		 "cmp - out && wc -l < out",
	  "300000\n" },
	{ LAUNCH
	  "-r 1 --max-restarts 1 " TO_LOGS SH("echo ${TORCHELASTIC_ERROR_FILE#*attempt}; [ "
					      "$TORCHELASTIC_RESTART_COUNT = 1 ]") "2>err; " LOGS,
	  "attempt_0/0/stdout.log:_0/0/error.json\nattempt_1/0/stdout.log:_1/0/error.json\n" },
	/* Output that cannot be delivered. */
	{ LAUNCH "echo lost 2>&1 >/dev/full; echo $?",
	  "rota launch: cannot write to standard output: No space left on device\n1\n" },
	{ "{ " LAUNCH "-n 2 yes 2>err; echo $? > status; } | head -n 1; cat err status",
	  "y\n141\n" },
};

START_TEST(output_arrives_as_it_should)
{
	check_transcript(&transcripts[_i]);
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;
	Suite *suite = launch_suite("output under rota launch", &tests);

	tcase_add_loop_test(tests, output_arrives_as_it_should, 0, ROTA_COUNT(transcripts));
	return suite;
}
