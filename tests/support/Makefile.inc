check_LTLIBRARIES += tests/support/libsupport.la
tests_support_libsupport_la_CPPFLAGS = $(AM_CPPFLAGS) -DDEFAULT_PROGRAM='"$(built_program)"' \
	-DDEFAULT_SOURCE='"$(abs_top_srcdir)"' -DDEFAULT_SHARED='"$(shared_folder)"'
tests_support_libsupport_la_SOURCES = tests/support/suite.c tests/support/suite.h
tests_support_libsupport_la_SOURCES += tests/support/refuse.c tests/support/refuse.h
tests_support_libsupport_la_SOURCES += tests/support/hosts.c tests/support/hosts.h
tests_support_libsupport_la_SOURCES += tests/support/job.c tests/support/job.h
tests_support_libsupport_la_SOURCES += tests/support/process.c tests/support/process.h
tests_support_libsupport_la_SOURCES += tests/support/random.h
tests_support_libsupport_la_SOURCES += tests/support/relay.c tests/support/relay.h
tests_support_libsupport_la_SOURCES += tests/support/ranks.c tests/support/ranks.h
tests_support_libsupport_la_SOURCES += tests/support/soak.c tests/support/soak.h
tests_support_libsupport_la_SOURCES += tests/support/soak_client.c tests/support/soak_client.h

EXTRA_DIST += tests/support/sanitized.sh tests/support/test_sanitized.sh
if SANITIZE
LOG_COMPILER = $(top_srcdir)/tests/support/sanitized.sh
TESTS += tests/support/test_sanitized.sh
endif

if !HAVE_CHECK
$(tests_support_libsupport_la_OBJECTS): missing-check
missing-check:
	@echo 'The tests need Check: run tools/setup, then configure again.' >&2; exit 1
endif
