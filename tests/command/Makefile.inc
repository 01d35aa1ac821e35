check_PROGRAMS += tests/command/test_tensor_json
TESTS += tests/command/test_tensor_json
tests_command_test_tensor_json_SOURCES = tests/command/test_tensor_json.c tools/float_text.c \
	tools/tensor_json.c
check_PROGRAMS += tests/command/test_topo
TESTS += tests/command/test_topo
check_PROGRAMS += tests/command/test_plan
TESTS += tests/command/test_plan
EXTRA_DIST += tests/command/example.h
check_PROGRAMS += tests/command/test_bench_summary
TESTS += tests/command/test_bench_summary
tests_command_test_bench_summary_LDADD = tools/bench/libbench.la $(LDADD)
check_PROGRAMS += tests/command/test_bench
TESTS += tests/command/test_bench
check_PROGRAMS += tests/command/test_run
TESTS += tests/command/test_run
