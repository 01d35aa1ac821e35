libcore_la_SOURCES += \
	lib/executor/compute.c \
	lib/executor/device_collective.c \
	lib/executor/device_nodes.c \
	lib/executor/device_queue.c lib/executor/device_queue.h \
	lib/executor/executor.c lib/executor/executor.h \
	lib/executor/gathering.c \
	lib/executor/gpu_cliques.c lib/executor/gpu_cliques.h \
	lib/executor/loop.c lib/executor/loop.h \
	lib/executor/member.h \
	lib/executor/messages.c \
	lib/executor/program.c lib/executor/program.h \
	lib/executor/queue.c lib/executor/queue.h \
	lib/executor/run.c lib/executor/spread.h \
	lib/executor/stage/batch.c \
	lib/executor/stage/calls.c \
	lib/executor/stage/choosing.c \
	lib/executor/stage/collectives.c \
	lib/executor/stage/loading.c lib/executor/stage/stages.h \
	lib/executor/stage/minder.c lib/executor/stage/minder.h \
	lib/executor/stage/rows.c \
	lib/executor/stage/shards.c lib/executor/stage/shards.h \
	lib/executor/stage/stacking.c \
	lib/executor/step.c lib/executor/step.h \
	lib/executor/stream.c \
	lib/executor/transfer.c \
	lib/executor/verdicts.c \
	lib/executor/waits.c
