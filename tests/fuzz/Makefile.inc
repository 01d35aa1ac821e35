check_LTLIBRARIES += tests/fuzz/libtargets.la
tests_fuzz_libtargets_la_SOURCES = tests/fuzz/fuzz.c tests/fuzz/fuzz.h
tests_fuzz_libtargets_la_SOURCES += tests/fuzz/graph.c
tests_fuzz_libtargets_la_SOURCES += tests/fuzz/members.c tests/fuzz/peers.c tests/fuzz/peers.h
tests_fuzz_libtargets_la_SOURCES += tests/fuzz/names.c
tests_fuzz_libtargets_la_SOURCES += tests/fuzz/tensors.c
# Objects that the command is linked with too.
fuzz_libraries = tests/fuzz/libtargets.la tools/float_text.o tools/tensor_json.o
if HAVE_HTTP
tests_fuzz_libtargets_la_SOURCES += tests/fuzz/server.c
fuzz_libraries += tools/serve/libserve.la
endif
fuzz_wraps = -Wl,--wrap=rota_endpoint_pause,--wrap=rota_control_connect
fuzz_wraps += -Wl,--wrap=rota_safetensors_open,--wrap=rota_stage_find_ops

check_PROGRAMS += tests/fuzz/test_corpus
TESTS += tests/fuzz/test_corpus
tests_fuzz_test_corpus_LDFLAGS = $(fuzz_wraps)
tests_fuzz_test_corpus_LDADD = $(fuzz_libraries) $(LDADD)

# Only tests/fuzz/run builds this, with clang.
EXTRA_PROGRAMS += tests/fuzz/fuzzer
tests_fuzz_fuzzer_LDFLAGS = -XCClinker -fsanitize=fuzzer $(fuzz_wraps)
tests_fuzz_fuzzer_LDADD = $(fuzz_libraries) libcore.la

EXTRA_DIST += tests/fuzz/corpus tests/fuzz/run tests/fuzz/seeds.py
