libcore_la_SOURCES += \
	lib/base/clock.h \
	lib/base/compiler.h \
	lib/base/error.c lib/base/error.h \
	lib/base/list.h \
	lib/base/spec.c lib/base/spec.h
