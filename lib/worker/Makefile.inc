libcore_la_SOURCES += lib/worker/worker.c lib/worker/worker.h
