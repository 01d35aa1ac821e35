# The installed library: libcore, with only the public API exported.
lib_LTLIBRARIES = lib/librota.la
lib_librota_la_SOURCES =
lib_librota_la_LIBADD = libcore.la
# The version is libtool's current:revision:age, which follows the interface, not the release.
lib_librota_la_LDFLAGS = -version-info 0:0:0 -Wl,--version-script=$(top_srcdir)/lib/librota.map \
	-Wl,-Bsymbolic-functions
EXTRA_lib_librota_la_DEPENDENCIES = lib/librota.map
EXTRA_DIST += lib/librota.map

pkgconfig_DATA = lib/rota.pc
pkginclude_HEADERS = \
	lib/include/rota/client.h \
	lib/include/rota/collective.h \
	lib/include/rota/graph.h \
	lib/include/rota/interrupt.h \
	lib/include/rota/job.h \
	lib/include/rota/rank.h \
	lib/include/rota/rendezvous.h \
	lib/include/rota/rota.h \
	lib/include/rota/stage.h \
	lib/include/rota/status.h \
	lib/include/rota/tensor.h
