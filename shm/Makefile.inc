libcore_la_SOURCES += shm/segment.c shm/segment.h
