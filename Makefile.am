ACLOCAL_AMFLAGS = -I .build-aux/m4

AM_CPPFLAGS = -include $(top_builddir)/lib/config.h -I$(top_srcdir) -I$(top_srcdir)/lib \
	-I$(top_srcdir)/lib/include $(DEPS_CFLAGS) $(CHECK_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread -fvisibility=hidden -fno-semantic-interposition -Wall -Wextra \
	-Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla $(CHECKING_FLAGS)
AM_CXXFLAGS = -pthread -Wall -Wextra $(CHECKING_FLAGS)
AM_DISTCHECK_CONFIGURE_FLAGS = --enable-werror --with-check

# Each folder's Makefile.inc adds to these.
BUILT_SOURCES = lib/config.h
CLEANFILES =
EXTRA_DIST = README.md docs/examples/halves.yaml docs/examples/countdown.yaml \
	.ci/run .clang-format .clang-tidy .mypy.ini \
	.ruff.toml lib/include/.clang-tidy
EXTRA_PROGRAMS =
TESTS =
bin_PROGRAMS =
check_LTLIBRARIES =
check_PROGRAMS =
noinst_LTLIBRARIES = libcore.la
libcore_la_SOURCES =
libcore_la_LIBADD = $(DEPS_LIBS) -lm

# What a test program links with.
LDADD = tests/support/libsupport.la libcore.la $(CHECK_LIBS)

# Reference data too large for the project lies beside it; tests that need it skip without it.
shared_folder = $(abs_top_srcdir)/../shared
built_program = $(abs_top_builddir)/tools/rota
AM_TESTS_ENVIRONMENT = export ROTA_PROGRAM='$(built_program)' ROTA_SOURCE='$(abs_top_srcdir)' \
	ROTA_SHARED="$${ROTA_SHARED:-$(shared_folder)}" PYTHON="$${PYTHON:-python3}" \
	ROTA_BUILD='$(abs_top_builddir)' ROTA_CC='$(CC)' ROTA_CXX='$(WORKING_CXX)';

# What must be there before a single target is made, or two makes share the folder.
.PHONY: built-sources
built-sources: $(BUILT_SOURCES)

# Nothing in an ordinary build notices a header or a page of the manual that no list names.
dist-hook:
	cd $(top_srcdir) && find docs lib shm tests tools \( -name '*.h' -o -path 'docs/*.md' -o -name '*.svg' \) \
		! -name config.h ! -path '*/.*' -print0 | \
		tar --null -T - -cf - | tar -xf - -C '$(abs_top_builddir)/$(distdir)'

include shm/Makefile.inc
include lib/Makefile.inc
include lib/base/Makefile.inc
include lib/topology/Makefile.inc
include lib/reactor/Makefile.inc
include lib/ops/Makefile.inc
include lib/device/cpu/Makefile.inc
include lib/device/cuda/Makefile.inc
include lib/plan/Makefile.inc
include lib/graph/Makefile.inc
include lib/executor/Makefile.inc
include lib/net/Makefile.inc
include lib/transport/Makefile.inc
include lib/rendezvous/Makefile.inc
include lib/collective/Makefile.inc
include lib/rank/Makefile.inc
include lib/stage/Makefile.inc
include lib/worker/Makefile.inc
include lib/client/Makefile.inc
include lib/supervisor/Makefile.inc
include lib/onlooker/Makefile.inc
include tools/Makefile.inc
include tools/bench/Makefile.inc
include tools/launch/Makefile.inc
include tools/serve/Makefile.inc
include lib/python/Makefile.inc
include docs/Makefile.inc
include tests/support/Makefile.inc
include tests/shm/Makefile.inc
include tests/model/Makefile.inc
include tests/topology/Makefile.inc
include tests/reactor/Makefile.inc
include tests/ops/Makefile.inc
include tests/cuda/Makefile.inc
include tests/cuda/kit/Makefile.inc
include tests/graph/Makefile.inc
include tests/rank/Makefile.inc
include tests/flow/Makefile.inc
include tests/short/Makefile.inc
include tests/job/Makefile.inc
include tests/cliques/Makefile.inc
include tests/stage/Makefile.inc
include tests/faults/Makefile.inc
include tests/fuzz/Makefile.inc
include tests/command/Makefile.inc
include tests/status/Makefile.inc
include tests/trace/Makefile.inc
include tests/launch/Makefile.inc
include tests/hosts/Makefile.inc
include tests/serve/Makefile.inc
include tests/package/Makefile.inc
include tests/python/Makefile.inc
include tests/adapters/Makefile.inc
