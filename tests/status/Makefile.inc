status_tests = tests/status/test_command tests/status/test_damage tests/status/test_graphs \
	tests/status/test_ranks
check_PROGRAMS += $(status_tests)
TESTS += $(status_tests)
EXTRA_DIST += tests/status/look.h
tests_status_test_damage_SOURCES = tests/status/test_damage.c tools/float_text.c \
	tools/status_json.c tools/status_text.c tools/status_words.c tools/tensor_json.c
