AC_INIT([rota], [0.1.0])
AC_CONFIG_SRCDIR([shm/segment.c])
AC_CONFIG_AUX_DIR([.build-aux])
AC_CONFIG_MACRO_DIR([.build-aux/m4])
AC_CONFIG_HEADERS([lib/config.h])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects -Wall])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AC_PROG_CXX
AM_PROG_AR
LT_INIT([disable-static])
PKG_INSTALLDIR
ROTA_COMPILER_OPTIONS

PKG_CHECK_MODULES([DEPS], [liburing >= 2.3 hwloc >= 2.4 yaml-0.1 json-c], [],
  [AC_MSG_ERROR([$DEPS_PKG_ERRORS

On Debian or Ubuntu, tools/setup installs what is missing.])])
ROTA_CHECK

ROTA_BLAS
ROTA_CUDA
ROTA_HTTP
ROTA_HOSTS
ROTA_PYTHON
ROTA_ONNX
ROTA_PEERS
ROTA_DEFINE_BINDIR
AM_CONDITIONAL([CROSS_COMPILING], [test "$cross_compiling" = yes])

AC_CONFIG_FILES([Makefile lib/rota.pc])
AC_OUTPUT

AC_MSG_NOTICE([rota $VERSION is configured

  prefix               $prefix
  compiler             $CC $CFLAGS
  warnings as errors   $enable_werror
  ASan and UBSan       $enable_sanitize
  GPUs                 CUDA: $have_cuda, NCCL: $have_nccl
  rota serve           $have_http
  several hosts        UCX: $have_ucx, PMIx: $have_pmix
  Python binding       $have_python
  ONNX Runtime         loaded at run time; its header, for a test: $have_onnx_header
  tests                Check: $have_check, C++: $have_cxx
  benchmark peers      Open MPI: $have_openmpi, MPICH: $have_mpich, oneTBB: $have_tbb
])
