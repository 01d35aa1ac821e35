libcore_la_SOURCES += \
	lib/transport/board.c lib/transport/board.h \
	lib/transport/bulletin.c lib/transport/bulletin.h \
	lib/transport/control.c lib/transport/control.h \
	lib/transport/device_memory.c lib/transport/device_memory.h \
	lib/transport/device_set.h \
	lib/transport/disposal.c lib/transport/disposal.h \
	lib/transport/endpoint.c lib/transport/endpoint.h \
	lib/transport/envoy.c lib/transport/envoy.h \
	lib/transport/guard.c lib/transport/guard.h \
	lib/transport/health.c lib/transport/health.h \
	lib/transport/link.c lib/transport/link.h \
	lib/transport/message.h \
	lib/transport/peers.c lib/transport/peers.h \
	lib/transport/span.c lib/transport/span.h \
	lib/transport/store.c lib/transport/store.h \
	lib/transport/trace.c lib/transport/trace.h \
	lib/transport/waiting.c lib/transport/waiting.h
