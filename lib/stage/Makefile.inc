libcore_la_SOURCES += lib/stage/kinds.c lib/stage/kinds.h
