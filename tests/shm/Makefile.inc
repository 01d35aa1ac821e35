shm_tests = tests/shm/test_interruptions tests/shm/test_memory tests/shm/test_ring
check_PROGRAMS += $(shm_tests)
TESTS += $(shm_tests)
tests_shm_test_interruptions_SOURCES = tests/shm/test_interruptions.c tests/shm/tracer.c \
	tests/shm/tracer.h tests/shm/trio.c tests/shm/trio.h
# With lazy binding, only the first run would take a path through the procedure linkage table.
tests_shm_test_interruptions_LDFLAGS = -Wl,-z,now
