launch_tests = tests/launch/test_failures tests/launch/test_flags tests/launch/test_output \
	tests/launch/test_processes
check_PROGRAMS += $(launch_tests) tests/launch/actor
launch_scripts = tests/launch/gpus.sh tests/launch/torchrun.sh
TESTS += $(launch_tests) $(launch_scripts)
EXTRA_DIST += $(launch_scripts) tests/launch/launch.h
tests_launch_actor_LDADD = libcore.la
EXTRA_tests_launch_test_failures_DEPENDENCIES = tests/launch/actor$(EXEEXT)
