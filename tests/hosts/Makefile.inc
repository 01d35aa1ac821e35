hosts_tests = tests/hosts/test_ranks
check_PROGRAMS += $(hosts_tests)
TESTS += $(hosts_tests)

tests_hosts_test_ranks_LDADD = tests/rank/libtrial.la $(LDADD)
