libcore_la_SOURCES += \
	lib/client/arrears.c \
	lib/client/client.c lib/client/client.h \
	lib/client/gpu.c \
	lib/client/loop.h \
	lib/client/readiness.c \
	lib/client/replicas.c \
	lib/client/request.c \
	lib/client/results.c \
	lib/client/sharing.c \
	lib/client/waits.c \
	lib/client/watching.c
