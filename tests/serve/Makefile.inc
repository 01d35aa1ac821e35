EXTRA_DIST += tests/serve/graphs tests/serve/stock_clients.py tests/serve/stock_clients.sh

if HAVE_HTTP
check_LTLIBRARIES += tests/serve/libclient.la
tests_serve_libclient_la_SOURCES = tests/serve/client.c tests/serve/client.h
# Objects that the command is linked with too.
server_libraries = tools/serve/libserve.la tools/float_text.o tools/tensor_json.o

serve_tests = tests/serve/test_faults tests/serve/test_limits tests/serve/test_numbers \
	tests/serve/test_protocol tests/serve/test_wire
check_PROGRAMS += $(serve_tests)
TESTS += $(serve_tests)
tests_serve_test_faults_LDADD = tests/serve/libclient.la $(server_libraries) $(LDADD)
tests_serve_test_limits_LDADD = tests/serve/libclient.la $(LDADD)
tests_serve_test_numbers_LDADD = $(server_libraries) $(LDADD)
tests_serve_test_protocol_LDADD = tests/serve/libclient.la $(LDADD)
tests_serve_test_protocol_CPPFLAGS = $(stage_cppflags)
EXTRA_tests_serve_test_protocol_DEPENDENCIES = tests/stage/plugin.la
tests_serve_test_wire_LDADD = tests/serve/libclient.la $(LDADD) -lz
endif
