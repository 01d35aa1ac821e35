check_LTLIBRARIES += tests/graph/libfixtures.la
tests_graph_libfixtures_la_SOURCES = tests/graph/fixtures.c tests/graph/fixtures.h
graph_test_libraries = tests/graph/libfixtures.la $(LDADD)

graph_tests = \
	tests/graph/test_builder \
	tests/graph/test_collectives \
	tests/graph/test_errors \
	tests/graph/test_file \
	tests/graph/test_literal \
	tests/graph/test_mutations \
	tests/graph/test_npy \
	tests/graph/test_partition \
	tests/graph/test_placement \
	tests/graph/test_random_graphs \
	tests/graph/test_weights
check_PROGRAMS += $(graph_tests)
TESTS += $(graph_tests)
tests_graph_test_builder_LDADD = $(graph_test_libraries)
tests_graph_test_collectives_LDADD = $(graph_test_libraries)
tests_graph_test_errors_LDADD = $(graph_test_libraries)
tests_graph_test_file_LDADD = $(graph_test_libraries)
tests_graph_test_literal_LDADD = $(graph_test_libraries)
tests_graph_test_mutations_LDADD = $(graph_test_libraries)
tests_graph_test_npy_LDADD = $(graph_test_libraries)
tests_graph_test_partition_LDADD = $(graph_test_libraries)
tests_graph_test_placement_LDADD = $(graph_test_libraries)
tests_graph_test_random_graphs_LDADD = $(graph_test_libraries)
tests_graph_test_weights_LDADD = $(graph_test_libraries)
