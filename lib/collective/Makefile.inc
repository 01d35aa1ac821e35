libcore_la_SOURCES += \
	lib/collective/assignment.c lib/collective/assignment.h \
	lib/collective/call.c lib/collective/call.h \
	lib/collective/clique.c lib/collective/clique.h \
	lib/collective/ring.c lib/collective/ring.h \
	lib/collective/direct.c lib/collective/exchange.c lib/collective/exchange.h \
	lib/collective/kinds.c lib/collective/kinds.h lib/collective/methods.h \
	lib/collective/relay.c lib/collective/split.c lib/collective/tiers.c \
	lib/collective/roster.c lib/collective/roster.h \
	lib/collective/sequencer.c lib/collective/sequencer.h
