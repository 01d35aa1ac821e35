rank_tests = \
	tests/rank/test_collective_faults \
	tests/rank/test_collectives \
	tests/rank/test_groups \
	tests/rank/test_membership \
	tests/rank/test_rules \
	tests/rank/test_sharing \
	tests/rank/test_tensors \
	tests/rank/test_threads
check_PROGRAMS += $(rank_tests)
TESTS += $(rank_tests)

check_LTLIBRARIES += tests/rank/libtrial.la
tests_rank_libtrial_la_SOURCES = tests/rank/trial.c tests/rank/trial.h
tests_rank_test_collective_faults_LDADD = tests/rank/libtrial.la $(LDADD)
tests_rank_test_collectives_LDADD = tests/rank/libtrial.la $(LDADD)
tests_rank_test_groups_LDADD = tests/rank/libtrial.la $(LDADD)
