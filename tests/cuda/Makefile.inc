check_LTLIBRARIES += tests/cuda/librig.la
tests_cuda_librig_la_CPPFLAGS = $(AM_CPPFLAGS) \
	-DDOUBLES_FOLDER='"$(abs_top_builddir)/tests/cuda/doubles/.libs"'
tests_cuda_librig_la_SOURCES = \
	tests/cuda/clique_tests.c \
	tests/cuda/conformance_tests.c \
	tests/cuda/flow_tests.c \
	tests/cuda/job_tests.c \
	tests/cuda/jobs.c tests/cuda/jobs.h \
	tests/cuda/kernel_tests.c \
	tests/cuda/queue_tests.c \
	tests/cuda/rig.c tests/cuda/rig.h

cuda_tests = tests/cuda/test_device tests/cuda/test_hardware tests/cuda/test_job
cuda_tests += tests/cuda/test_client tests/cuda/test_windows
check_PROGRAMS += $(cuda_tests)
TESTS += $(cuda_tests)
tests_cuda_test_device_LDADD = tests/cuda/librig.la $(LDADD)
EXTRA_tests_cuda_test_device_DEPENDENCIES = $(cuda_doubles)
tests_cuda_test_job_LDADD = tests/cuda/librig.la $(LDADD)
EXTRA_tests_cuda_test_job_DEPENDENCIES = $(cuda_doubles)
tests_cuda_test_client_LDADD = tests/cuda/librig.la $(LDADD)
EXTRA_tests_cuda_test_client_DEPENDENCIES = $(cuda_doubles)
tests_cuda_test_windows_LDADD = tests/cuda/librig.la $(LDADD)
EXTRA_tests_cuda_test_windows_DEPENDENCIES = $(cuda_doubles)
tests_cuda_test_hardware_LDADD = tests/cuda/librig.la $(LDADD)
cuda_tests += tests/cuda/test_bench
tests_cuda_test_bench_LDADD = tests/cuda/librig.la $(LDADD)
EXTRA_tests_cuda_test_bench_DEPENDENCIES = $(cuda_doubles)
cuda_tests += tests/cuda/test_conformance tests/cuda/test_sharing
tests_cuda_test_conformance_LDADD = tests/cuda/librig.la $(LDADD)
EXTRA_tests_cuda_test_conformance_DEPENDENCIES = $(cuda_doubles)
tests_cuda_test_sharing_LDADD = tests/cuda/librig.la $(LDADD)
EXTRA_tests_cuda_test_sharing_DEPENDENCIES = $(cuda_doubles)

# The doubles bear the real libraries' names. check_LTLIBRARIES are never installed; -rpath only
# makes libtool build them as shared libraries.
cuda_doubles =
check_LTLIBRARIES += $(cuda_doubles)
double_cflags = $(AM_CFLAGS) -fvisibility=default
double_ldflags = -rpath /nowhere -shared -version-number

if HAVE_CUDA
tests_cuda_librig_la_SOURCES += tests/cuda/graph_tests.c tests/cuda/graph_tests.h
cuda_tests += tests/cuda/test_graphs
tests_cuda_test_graphs_LDADD = tests/cuda/librig.la $(LDADD)
EXTRA_tests_cuda_test_graphs_DEPENDENCIES = $(cuda_doubles)

cuda_tests += tests/cuda/test_toolkit
tests_cuda_test_toolkit_CPPFLAGS = $(AM_CPPFLAGS) -DCUDA_DIR='"$(CUDA_DIR)"'

cuda_doubles += tests/cuda/doubles/libcuda.la tests/cuda/doubles/libcublas.la
tests_cuda_doubles_libcuda_la_CFLAGS = $(double_cflags)
tests_cuda_doubles_libcuda_la_LDFLAGS = $(double_ldflags) 1
tests_cuda_doubles_libcuda_la_LIBADD = -lm
tests_cuda_doubles_libcuda_la_SOURCES = \
	tests/cuda/doubles/double.h \
	tests/cuda/doubles/driver.c \
	tests/cuda/doubles/graph.c \
	tests/cuda/doubles/memory.c \
	tests/cuda/doubles/module.c \
	tests/cuda/doubles/refusal.h \
	tests/cuda/doubles/sharing.c \
	tests/cuda/doubles/stream.c
tests_cuda_doubles_libcublas_la_CFLAGS = $(double_cflags)
tests_cuda_doubles_libcublas_la_LDFLAGS = $(double_ldflags) $(CUBLAS_MAJOR)
tests_cuda_doubles_libcublas_la_LIBADD = tests/cuda/doubles/libcuda.la
tests_cuda_doubles_libcublas_la_SOURCES = tests/cuda/doubles/cublas.c
endif

if HAVE_NCCL
cuda_tests += tests/cuda/test_recovery
tests_cuda_test_recovery_LDADD = tests/cuda/librig.la $(LDADD)
EXTRA_tests_cuda_test_recovery_DEPENDENCIES = $(cuda_doubles)

cuda_doubles += tests/cuda/doubles/libnccl.la
tests_cuda_doubles_libnccl_la_CFLAGS = $(double_cflags)
tests_cuda_doubles_libnccl_la_LDFLAGS = $(double_ldflags) 2
tests_cuda_doubles_libnccl_la_LIBADD = tests/cuda/doubles/libcuda.la
tests_cuda_doubles_libnccl_la_SOURCES = \
	tests/cuda/doubles/nccl.c tests/cuda/doubles/nccl.h tests/cuda/doubles/nccl_work.c
endif
