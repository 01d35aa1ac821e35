libcore_la_SOURCES += lib/device/cuda/discover.h
EXTRA_DIST += lib/device/cuda/kernels.cu

if HAVE_CUDA
AM_CPPFLAGS += $(CUDA_CPPFLAGS)
libcore_la_LIBADD += -ldl
libcore_la_SOURCES += \
	lib/device/cuda/blas.c lib/device/cuda/blas.h \
	lib/device/cuda/clique.h \
	lib/device/cuda/device.c \
	lib/device/cuda/discover.c \
	lib/device/cuda/driver.c lib/device/cuda/driver.h \
	lib/device/cuda/gpu.h \
	lib/device/cuda/graphs.c lib/device/cuda/graphs.h \
	lib/device/cuda/guest.c \
	lib/device/cuda/kernels.h \
	lib/device/cuda/launch.c lib/device/cuda/launch.h \
	lib/device/cuda/staging.c lib/device/cuda/staging.h \
	lib/device/cuda/windows.c lib/device/cuda/windows.h
nodist_libcore_la_SOURCES = lib/device/cuda/kernels_ptx.c
CLEANFILES += lib/device/cuda/kernels.ptx lib/device/cuda/kernels_ptx.c
if HAVE_NCCL
libcore_la_SOURCES += lib/device/cuda/clique.c
else
libcore_la_SOURCES += lib/device/cuda/no_nccl.c
endif
else
libcore_la_SOURCES += lib/device/cuda/no_cuda.c
endif

# PTX for nvcc's default architecture, which the driver compiles for that GPU or any later one.
lib/device/cuda/kernels.ptx: lib/device/cuda/kernels.cu lib/device/cuda/kernels.h \
		lib/base/float16.h lib/include/rota/tensor.h lib/ops/broadcast.h \
		lib/ops/formulas.h lib/ops/op.h
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(NVCC) $(NVCCFLAGS) -ptx -I$(top_srcdir)/lib \
		-I$(top_srcdir)/lib/include -o $@ $(top_srcdir)/lib/device/cuda/kernels.cu

lib/device/cuda/kernels_ptx.c: lib/device/cuda/kernels.ptx
	$(AM_V_GEN){ echo 'const char rota_cuda_ptx[] =' && \
		sed 's/[\\"]/\\&/g; s/.*/"&\\n"/' lib/device/cuda/kernels.ptx && echo ';'; } > $@
