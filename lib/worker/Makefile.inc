libcore_la_SOURCES += lib/worker/gpu.c lib/worker/gpu.h lib/worker/worker.c lib/worker/worker.h
