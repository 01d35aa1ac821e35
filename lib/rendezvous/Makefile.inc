libcore_la_SOURCES += \
	lib/rendezvous/key_text.c lib/rendezvous/key_text.h \
	lib/rendezvous/keys.c lib/rendezvous/matching.c lib/rendezvous/rendezvous.h
