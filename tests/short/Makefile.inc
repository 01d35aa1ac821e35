short_tests = \
	tests/short/test_configure \
	tests/short/test_examples \
	tests/short/test_lowering \
	tests/short/test_mistakes \
	tests/short/test_random_programs \
	tests/short/test_results
check_PROGRAMS += $(short_tests)
TESTS += $(short_tests)
tests_short_test_configure_LDADD = $(graph_test_libraries)
tests_short_test_lowering_LDADD = $(graph_test_libraries)
tests_short_test_mistakes_LDADD = $(graph_test_libraries)
tests_short_test_results_LDADD = $(graph_test_libraries)

EXTRA_DIST += docs/examples/collatz.yaml docs/examples/growth.yaml
