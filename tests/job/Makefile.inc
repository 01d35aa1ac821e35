check_PROGRAMS += tests/job/test_executor
TESTS += tests/job/test_executor
check_PROGRAMS += tests/job/test_client
TESTS += tests/job/test_client
check_PROGRAMS += tests/job/test_clients
TESTS += tests/job/test_clients
check_PROGRAMS += tests/job/test_cliques
TESTS += tests/job/test_cliques
check_PROGRAMS += tests/job/test_random_dags
TESTS += tests/job/test_random_dags
check_PROGRAMS += tests/job/test_resources
TESTS += tests/job/test_resources
tests_job_test_resources_LDFLAGS = -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc \
	-Wl,--wrap=reallocarray,--wrap=aligned_alloc,--wrap=posix_memalign,--wrap=fallocate
check_PROGRAMS += tests/job/test_scheduling
TESTS += tests/job/test_scheduling
check_PROGRAMS += tests/job/test_sharing
TESTS += tests/job/test_sharing
check_PROGRAMS += tests/job/test_structures
TESTS += tests/job/test_structures
