check_LTLIBRARIES += tests/cliques/libtrials.la
tests_cliques_libtrials_la_SOURCES = \
	tests/cliques/op_tests.c \
	tests/cliques/program.c tests/cliques/program.h \
	tests/cliques/program_tests.c \
	tests/cliques/step_tests.c \
	tests/cliques/trials.h

check_PROGRAMS += tests/cliques/test_cpus
TESTS += tests/cliques/test_cpus
tests_cliques_test_cpus_LDADD = tests/cliques/libtrials.la $(LDADD)
check_PROGRAMS += tests/cliques/test_gpus
TESTS += tests/cliques/test_gpus
tests_cliques_test_gpus_LDADD = tests/cliques/libtrials.la tests/cuda/librig.la $(LDADD)
EXTRA_tests_cliques_test_gpus_DEPENDENCIES = $(cuda_doubles)
check_PROGRAMS += tests/cliques/test_resolution
TESTS += tests/cliques/test_resolution
tests_cliques_test_resolution_LDADD = tests/graph/libfixtures.la $(LDADD)
check_PROGRAMS += tests/cliques/test_commands
TESTS += tests/cliques/test_commands

EXTRA_DIST += docs/examples/sequence.safetensors docs/examples/sequence.yaml
