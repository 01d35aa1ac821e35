libcore_la_SOURCES += \
	lib/collective/all_reduce.c lib/collective/all_reduce.h \
	lib/collective/roster.c lib/collective/roster.h \
	lib/collective/sequencer.c lib/collective/sequencer.h
