libcore_la_SOURCES += \
	lib/base/array.c lib/base/array.h \
	lib/base/cache.h \
	lib/base/clock.h \
	lib/base/compiler.h \
	lib/base/digest.h \
	lib/base/error.c lib/base/error.h \
	lib/base/intern.c lib/base/intern.h \
	lib/base/interrupt.c lib/base/interrupt.h \
	lib/base/library.c lib/base/library.h \
	lib/base/list.h \
	lib/base/nearest.c lib/base/nearest.h \
	lib/base/process.c lib/base/process.h \
	lib/base/scalar.c lib/base/scalar.h \
	lib/base/spec.c lib/base/spec.h \
	lib/base/table.c lib/base/table.h \
	lib/base/thread.c lib/base/thread.h
