launch_tests = tests/launch/test_failures tests/launch/test_flags tests/launch/test_output \
	tests/launch/test_processes
check_PROGRAMS += $(launch_tests) tests/launch/actor
TESTS += $(launch_tests) tests/launch/torchrun.sh
EXTRA_DIST += tests/launch/launch.h tests/launch/torchrun.sh
tests_launch_actor_LDADD = libcore.la
EXTRA_tests_launch_test_failures_DEPENDENCIES = tests/launch/actor$(EXEEXT)
