# `make gpu-kit` makes a folder that tests and times rota on a machine where nothing can be built.
EXTRA_DIST += tests/cuda/kit/pack.sh tests/cuda/kit/run
.PHONY: gpu-kit

if HAVE_CUDA
kit_programs = tests/cuda/kit/probe tests/cuda/kit/own_probe tests/cuda/kit/own_rota \
	tests/cuda/kit/own_test_hardware
EXTRA_PROGRAMS += $(kit_programs)
CLEANFILES += $(kit_programs)
tests_cuda_kit_probe_LDADD = libcore.la
tests_cuda_kit_probe_SOURCES = tests/cuda/kit/probe.c tests/cuda/kit/probe.h \
	tests/cuda/kit/probe_costs.c tests/cuda/kit/probe_export.c

# The same programs for a machine whose glibc is too old. They cannot be started through the
# folder's loader instead, since rota starts its workers from /proc/self/exe.
own_loader = -Wl,--dynamic-linker=own/lib/ld.so
tests_cuda_kit_own_probe_LDADD = $(tests_cuda_kit_probe_LDADD)
tests_cuda_kit_own_probe_LDFLAGS = $(own_loader)
tests_cuda_kit_own_probe_SOURCES = $(tests_cuda_kit_probe_SOURCES)
tests_cuda_kit_own_rota_LDADD = $(tools_rota_LDADD)
tests_cuda_kit_own_rota_LDFLAGS = $(own_loader)
tests_cuda_kit_own_rota_SOURCES = $(tools_rota_SOURCES)
tests_cuda_kit_own_test_hardware_LDADD = $(tests_cuda_test_hardware_LDADD)
tests_cuda_kit_own_test_hardware_LDFLAGS = $(own_loader)
tests_cuda_kit_own_test_hardware_SOURCES = tests/cuda/test_hardware.c

gpu-kit: $(kit_programs) tools/rota tests/cuda/test_hardware $(cuda_doubles)
	$(AM_V_GEN)STRIP='$(STRIP)' $(top_srcdir)/tests/cuda/kit/pack.sh rota-gpu-kit \
		$(top_srcdir) "$${ROTA_SHARED:-$(shared_folder)}"
else
gpu-kit:
	@echo 'This build has no CUDA support: configure it --with-cuda.' >&2; exit 1
endif

mostlyclean-local:
	rm -rf rota-gpu-kit
