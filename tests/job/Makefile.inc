check_PROGRAMS += tests/job/test_executor
TESTS += tests/job/test_executor
