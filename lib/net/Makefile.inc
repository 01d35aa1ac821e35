libcore_la_SOURCES += lib/net/net.c lib/net/net.h lib/net/pmix.h lib/net/wire.h

if HAVE_UCX
AM_CPPFLAGS += $(UCX_CFLAGS)
libcore_la_SOURCES += lib/net/ucx.c
else
libcore_la_SOURCES += lib/net/no_ucx.c
endif

if HAVE_PMIX
AM_CPPFLAGS += $(PMIX_CPPFLAGS)
libcore_la_SOURCES += lib/net/pmix.c
else
libcore_la_SOURCES += lib/net/no_pmix.c
endif
