libcore_la_SOURCES += \
	lib/supervisor/introductions.c \
	lib/supervisor/job.c lib/supervisor/job.h \
	lib/supervisor/layout.c \
	lib/supervisor/members.c \
	lib/supervisor/supervisor.c lib/supervisor/supervisor.h \
	lib/supervisor/workers.c
