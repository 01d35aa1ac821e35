rank_tests = \
	tests/rank/test_all_reduce \
	tests/rank/test_membership \
	tests/rank/test_rules \
	tests/rank/test_tensors \
	tests/rank/test_threads
check_PROGRAMS += $(rank_tests)
TESTS += $(rank_tests)
