reactor_tests = tests/reactor/test_choice tests/reactor/test_pool tests/reactor/test_timers \
	tests/reactor/test_watches
check_PROGRAMS += $(reactor_tests)
TESTS += $(reactor_tests)

reactor_fixture = tests/reactor/fixture.c tests/reactor/fixture.h
tests_reactor_test_choice_SOURCES = tests/reactor/test_choice.c $(reactor_fixture)
tests_reactor_test_pool_SOURCES = tests/reactor/test_pool.c $(reactor_fixture)
tests_reactor_test_timers_SOURCES = tests/reactor/test_timers.c $(reactor_fixture)
tests_reactor_test_watches_SOURCES = tests/reactor/test_watches.c $(reactor_fixture)
