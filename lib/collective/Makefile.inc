libcore_la_SOURCES += \
	lib/collective/direct.c lib/collective/exchange.c lib/collective/exchange.h \
	lib/collective/kinds.c lib/collective/kinds.h lib/collective/methods.h \
	lib/collective/relay.c lib/collective/split.c \
	lib/collective/roster.c lib/collective/roster.h \
	lib/collective/sequencer.c lib/collective/sequencer.h
