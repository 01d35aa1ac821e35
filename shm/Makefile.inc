libcore_la_SOURCES += \
	shm/arena.c shm/arena.h \
	shm/doorbell.h \
	shm/heap.c shm/heap.h \
	shm/loans.c shm/loans.h \
	shm/ring.c shm/ring.h shm/ring_progress.h \
	shm/segment.c shm/segment.h
