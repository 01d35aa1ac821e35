libcore_la_SOURCES += \
	lib/rank/calls.c lib/rank/group.c lib/rank/group.h lib/rank/launched.c \
	lib/rank/progress.c lib/rank/rank.c \
	lib/rank/rank.h lib/rank/receive.c lib/rank/send.c lib/rank/stalls.c lib/rank/waits.c lib/rank/work.c
