libcore_la_SOURCES += \
	lib/base/float16.h \
	lib/ops/broadcast.h \
	lib/ops/formulas.h \
	lib/ops/op.c lib/ops/op.h \
	lib/ops/reduce.h
