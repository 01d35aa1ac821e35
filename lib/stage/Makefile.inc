libcore_la_SOURCES += lib/stage/kinds.c lib/stage/kinds.h
libcore_la_SOURCES += lib/stage/terms.c lib/stage/terms.h
