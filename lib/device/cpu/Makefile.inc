AM_CPPFLAGS += $(BLAS_CFLAGS)
libcore_la_LIBADD += -ldl
libcore_la_SOURCES += \
	lib/device/cpu/binary.c \
	lib/device/cpu/blas.c lib/device/cpu/blas.h \
	lib/device/cpu/blocks.c \
	lib/device/cpu/cpu.c lib/device/cpu/cpu.h \
	lib/device/cpu/mat_mul.c \
	lib/device/cpu/norm.c \
	lib/device/cpu/scalar.c \
	lib/device/cpu/unary.c \
	lib/device/device.h
