/* What flags and variables make of the ranks' programs, environment and CPUs. */
#include "tests/launch/launch.h"
#include "topology/machine.h"

#define ECHO(words) SH("echo " words) "| sort"
#define ECHO_AS_PYTHON ": > a.py; : > b; PYTHON_EXEC=echo "

static const struct transcript transcripts[] = {
	{ LAUNCH "-n 2 " ECHO("$RANK $LOCAL_RANK $WORLD_SIZE $MASTER_ADDR"),
	  "0 0 2 127.0.0.1\n1 1 2 127.0.0.1\n" },
	{ LAUNCH "--nproc_per_node=2 --nnodes 3:3 --node_rank 1 --master-addr head " ECHO(
		  "$RANK/$WORLD_SIZE $LOCAL_RANK/$LOCAL_WORLD_SIZE $GROUP_RANK/$GROUP_WORLD_SIZE "
		  "$MASTER_ADDR:$MASTER_PORT"),
	  "2/6 0/2 1/3 head:29500\n3/6 1/2 1/3 head:29500\n" },
	{ LAUNCH "--rdzv-endpoint [::1]:77 --rdzv-id run " ECHO(
		  "$MASTER_ADDR $MASTER_PORT $TORCHELASTIC_RUN_ID"),
	  "::1 77 run\n" },
	{ "PET_NPROC_PER_NODE=2 PET_ROLE=lost PET_MODULE=0 " LAUNCH
	  "--role won " ECHO("$ROLE_NAME"),
	  "won\nwon\n" },
	{ "RANK=9 TORCHELASTIC_USE_AGENT_STORE=True OMP_NUM_THREADS=3 " LAUNCH
	  "env | grep -E '^(RANK|OMP_NUM|.*AGENT_STORE)' | sort",
	  "OMP_NUM_THREADS=3\nRANK=0\nTORCHELASTIC_USE_AGENT_STORE=False\n" },
	{ "CUDA_VISIBLE_DEVICES='5, 3' " LAUNCH
	  "-n 2 --virtual-local-rank " ECHO("$RANK $LOCAL_RANK $CUDA_VISIBLE_DEVICES"),
	  "0 0 5\n1 0 3\n" },
	{ LAUNCH "-n 2 --standalone --master-port 1 " ECHO("$((MASTER_PORT > 1024))"), "1\n1\n" },
	{ "CUDA_VISIBLE_DEVICES= " LAUNCH "-n auto " SH("echo $WORLD_SIZE") "| grep -cx $(nproc) | "
									    "grep -cx $(nproc)",
	  "1\n" },
	{ LAUNCH "-n 2 echo -n2 '--rank=${local_rank}' | sort", "-n2 --rank=0\n-n2 --rank=1\n" },
	{ ECHO_AS_PYTHON LAUNCH "a.py -m", "-u a.py -m\n" },
	{ ECHO_AS_PYTHON LAUNCH "-m x.y 1", "-u -m x.y 1\n" },
	{ ECHO_AS_PYTHON LAUNCH "--run-path b", "-u b\n" },
	{ "printf '#!/bin/sh\\necho direct' > a.py; chmod +x a.py; " LAUNCH "--no-python ./a.py",
	  "direct\n" },
	/* More descriptors than the soft limit allows, which the ranks get back. */
	{ "ulimit -Sn 40; " LAUNCH "-n 24 " SH("ulimit -Sn") "| uniq -c | tr -d ' '", "2440\n" },
	{ "ls /proc/self/fd > own; " LAUNCH "ls /proc/self/fd | diff own -", "" },
	{ LAUNCH "-n 2 --no-pin sh -c \"unset OMP_NUM_THREADS; nproc\" | grep -cx $(nproc)",
	  "2\n" },
};

START_TEST(ranks_get_what_was_asked_for)
{
	unsetenv("OMP_NUM_THREADS");
	check_transcript(&transcripts[_i]);
}
END_TEST

static const char *const refusals[][2] = {
	{ "", "expected a program" },
	{ "-n 0 true", "--nproc-per-node takes 1 to 256" },
	{ "-n 257 true", "not '257'" },
	{ "-n xpu true", "not 'xpu'" },
	{ "-n gpu true", "finds no GPU" },
	{ "--nnodes 1:4 true", "cannot honour --nnodes=1:4" },
	{ "--nnodes 2: true", "--nnodes takes" },
	{ "--nnodes 2 --node-rank 2 true", "--node-rank takes" },
	{ "--nnodes 2 --rdzv_backend c10d true", "cannot honour --rdzv-backend=c10d" },
	{ "--nnodes 2 --master-port 0 true", "port 0" },
	{ "--rdzv-backend etcd true", "cannot honour --rdzv-backend=etcd" },
	{ "--rdzv-backend stat true", "cannot honour --rdzv-backend=stat" },
	{ "--rdzv-conf timeout=1 true", "cannot honour --rdzv-conf" },
	{ "--rdzv-endpoint host true", "HOST:PORT" },
	{ "--rdzv-id ../up true", "--rdzv-id takes" },
	{ "--master-port 65536 true", "--master-port takes" },
	{ "--start-method fork true", "cannot honour --start-method" },
	{ "--logs-specs mine true", "cannot honour --logs-specs" },
	{ "--event_log_handler console true", "cannot honour --event-log-handler" },
	{ "--duplicate-stdout-filters loss true", "cannot honour --duplicate-stdout-filters" },
	{ "--numa-binding socket true", "cannot honour --numa-binding" },
	{ "--max-restarts -1 true", "--max-restarts takes" },
	{ "--shutdown-timeout nan true", "--shutdown-timeout takes" },
	{ "--signals-to-handle SIGKILL true", "--signals-to-handle takes" },
	{ "-r 4 true", "--redirects takes" },
	{ "-t 0:1, true", "--tee takes" },
	{ "--local-ranks-filter 0,x true", "--local-ranks-filter takes" },
	{ "--log-dir /dev/zero true", "cannot make the log folder /dev/zero" },
	{ "-m --no-python x", "exclude each other" },
	{ "-n 2 --virtual-local-rank true", "no GPU for local rank 1" },
	{ "missing.py", "cannot read missing.py" },
	{ "./missing", "cannot run ./missing: No such file" },
	{ "/tmp", "Is a directory" },
	{ "--frobnicate true", "--frobnicate" },
};

START_TEST(bad_usage_is_refused_by_name)
{
	char command[256];

	setenv("CUDA_VISIBLE_DEVICES", "", true);
	snprintf(command, sizeof(command), LAUNCH "%s 2>&1", refusals[_i][0]);
	check_example(&(struct example){ command, 2, { refusals[_i][1] } });
}
END_TEST

START_TEST(ranks_run_where_the_launcher_says)
{
	const cpu_set_t cpus = rota_runnable_cpus();

	check_example(
		&(struct example){ .command = "\"$ROTA_PROGRAM\" launch -n 2 " SH(
					   "echo $RANK $(sed -n s/^Cpus_allowed_list://p "
					   "/proc/$$/status)") "2>err | "
							       "sort > real; sed -E 's/.* rank (.) "
							       "on CPUs ([-0-9,]*[0-9]).*/\\1 "
							       "\\2/' err | cmp - real" });
	if (CPU_COUNT(&cpus) > 1)
		check_transcript(&(struct transcript){ "cut -c3- real | uniq | wc -l", "2\n" });
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;
	Suite *suite = launch_suite("flags of rota launch", &tests);

	tcase_add_loop_test(tests, ranks_get_what_was_asked_for, 0, ROTA_COUNT(transcripts));
	tcase_add_loop_test(tests, bad_usage_is_refused_by_name, 0, ROTA_COUNT(refusals));
	tcase_add_test(tests, ranks_run_where_the_launcher_says);
	return suite;
}
