libcore_la_SOURCES += \
	lib/supervisor/children.c lib/supervisor/children.h \
	lib/supervisor/cliques.c \
	lib/supervisor/culprit.c \
	lib/supervisor/hosts.c lib/supervisor/hosts.h \
	lib/supervisor/introductions.c \
	lib/supervisor/job.c lib/supervisor/job.h \
	lib/supervisor/keeper.c lib/supervisor/keeper.h \
	lib/supervisor/launch.c lib/supervisor/launch.h \
	lib/supervisor/layout.c \
	lib/supervisor/meeting.c lib/supervisor/meeting.h \
	lib/supervisor/members.c \
	lib/supervisor/mirror.c \
	lib/supervisor/publish.c \
	lib/supervisor/ranks.c lib/supervisor/ranks.h \
	lib/supervisor/recovery.c lib/supervisor/recovery.h \
	lib/supervisor/supervisor.c lib/supervisor/supervisor.h \
	lib/supervisor/watchdog.c \
	lib/supervisor/workers.c
