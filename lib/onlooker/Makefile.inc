libcore_la_SOURCES += \
	lib/onlooker/blame.c lib/onlooker/blame.h \
	lib/onlooker/graphs.c \
	lib/onlooker/members.c \
	lib/onlooker/processes.c lib/onlooker/processes.h \
	lib/onlooker/reading.h \
	lib/onlooker/recording.c lib/onlooker/recording.h \
	lib/onlooker/snapshot.c lib/onlooker/snapshot.h \
	lib/onlooker/waits.c
