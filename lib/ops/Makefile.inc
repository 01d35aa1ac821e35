libcore_la_SOURCES += \
	lib/base/float16.h \
	lib/ops/broadcast.h \
	lib/ops/collectives.c lib/ops/collectives.h \
	lib/ops/formulas.h \
	lib/ops/loops.c lib/ops/loops.h \
	lib/ops/op.c lib/ops/op.h \
	lib/ops/reduce.c lib/ops/reduce.h

# The inner loops, with the flags that let them vectorise at -O2. None changes a result: nothing
# reads errno or the floating-point exception flags, and OpenMP's run time is not used.
noinst_LTLIBRARIES += lib/ops/libloops.la
libcore_la_LIBADD += lib/ops/libloops.la
lib_ops_libloops_la_CFLAGS = $(AM_CFLAGS) -fopenmp-simd -fno-trapping-math -fno-math-errno
lib_ops_libloops_la_SOURCES = \
	lib/ops/loops_avx2.c \
	lib/ops/loops_avx512.c \
	lib/ops/loops_baseline.c \
	lib/ops/loops_template.h
