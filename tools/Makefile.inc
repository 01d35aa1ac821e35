# Linked with the library's objects, not with librota: it starts sooner and is no libtool wrapper.
bin_PROGRAMS += tools/rota
tools_rota_LDADD = libcore.la
tools_rota_SOURCES = tools/main.c tools/command.c tools/command.h
