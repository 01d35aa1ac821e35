libcore_la_SOURCES += \
	lib/reactor/backend.h lib/reactor/epoll.c lib/reactor/uring.c \
	lib/reactor/pool.c lib/reactor/pool.h \
	lib/reactor/reactor.c lib/reactor/reactor.h \
	lib/reactor/timers.c lib/reactor/timers.h \
	lib/reactor/watches.c lib/reactor/watches.h
