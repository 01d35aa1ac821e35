libcore_la_SOURCES += \
	lib/rank/collectives.c lib/rank/progress.c lib/rank/rank.c lib/rank/rank.h \
	lib/rank/receive.c lib/rank/send.c
