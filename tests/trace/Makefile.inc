check_PROGRAMS += tests/trace/test_trace
TESTS += tests/trace/test_trace
EXTRA_DIST += tests/trace/shape.py
tests_trace_test_trace_SOURCES = tests/trace/test_trace.c tools/float_text.c tools/tensor_json.c \
	tools/trace/summary.c tools/trace/timeline.c
tests_trace_test_trace_CPPFLAGS = $(stage_cppflags)
EXTRA_tests_trace_test_trace_DEPENDENCIES = tests/stage/plugin.la
