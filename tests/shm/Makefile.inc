shm_tests = tests/shm/test_memory tests/shm/test_ring
check_PROGRAMS += $(shm_tests)
TESTS += $(shm_tests)
