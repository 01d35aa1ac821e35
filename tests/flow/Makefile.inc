flow_tests = \
	tests/flow/test_commands \
	tests/flow/test_frames \
	tests/flow/test_long_loops \
	tests/flow/test_random_programs \
	tests/flow/test_rules \
	tests/flow/test_simplify
check_PROGRAMS += $(flow_tests)
TESTS += $(flow_tests) tests/flow/conformance.sh
EXTRA_DIST += tests/flow/conformance.sh
flow_steps = tests/flow/graphs.h tests/flow/steps.c tests/flow/steps.h
tests_flow_test_frames_LDADD = $(graph_test_libraries)
tests_flow_test_long_loops_SOURCES = tests/flow/test_long_loops.c $(flow_steps)
tests_flow_test_random_programs_SOURCES = tests/flow/test_random_programs.c \
	tests/flow/author.c tests/flow/author.h tests/flow/evaluate.c tests/flow/invent.c \
	tests/flow/program.h
tests_flow_test_random_programs_LDADD = $(graph_test_libraries)
tests_flow_test_rules_SOURCES = tests/flow/test_rules.c $(flow_steps)
tests_flow_test_simplify_SOURCES = tests/flow/test_simplify.c $(flow_steps)
tests_flow_test_simplify_LDADD = $(graph_test_libraries)
