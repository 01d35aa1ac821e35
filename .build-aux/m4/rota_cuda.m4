# ROTA_CUDA: finds the CUDA toolkit and NCCL. Only nvcc and the headers matter here, since the
# libraries are loaded at run time.
#
# Sets $have_cuda and $have_nccl to yes or no, with HAVE_CUDA and HAVE_NCCL for make and for C, and
# substitutes CUDA_DIR, CUDA_CPPFLAGS, CUBLAS_MAJOR and NVCC.
AC_DEFUN([ROTA_CUDA], [
AC_ARG_WITH([cuda],
  [AS_HELP_STRING([--with-cuda@<:@=DIR@:>@], [run on GPUs, with the CUDA toolkit in DIR
                   @<:@default: if found@:>@])],
  [], [with_cuda=check])
AC_ARG_WITH([nccl],
  [AS_HELP_STRING([--with-nccl@<:@=DIR@:>@], [reduce across GPUs, with DIR/include/nccl.h
                   @<:@default: if found@:>@])],
  [], [with_nccl=check])
AC_ARG_VAR([NVCCFLAGS], [extra flags for nvcc, such as -ccbin g++-12])

have_cuda=no
have_nccl=no
rota_saved_CPPFLAGS=$CPPFLAGS
AS_IF([test "$with_cuda" != no], [_ROTA_CUDA_TOOLKIT])
AS_IF([test "$have_cuda" = yes && test "$with_nccl" != no], [_ROTA_CUDA_NCCL])
CPPFLAGS=$rota_saved_CPPFLAGS

AS_CASE([$have_cuda,$with_cuda], [yes,*], [], [no,no | no,check], [CUDA_CPPFLAGS=],
  [AC_MSG_ERROR([--with-cuda needs a working nvcc, cuda.h and cublas_v2.h from CUDA 12 or later])])
AS_CASE([$have_nccl,$with_nccl], [yes,* | no,no | no,check], [],
  [AC_MSG_ERROR([--with-nccl needs the CUDA toolkit, and nccl.h from NCCL 2.18 or later])])

AC_SUBST([CUDA_DIR])
AC_SUBST([CUDA_CPPFLAGS])
AC_SUBST([CUBLAS_MAJOR])
AS_IF([test "$have_cuda" = yes], [AC_DEFINE([HAVE_CUDA], [1], [Define to run on GPUs.])])
AS_IF([test "$have_nccl" = yes], [AC_DEFINE([HAVE_NCCL], [1], [Define to reduce across GPUs.])])
AM_CONDITIONAL([HAVE_CUDA], [test "$have_cuda" = yes])
AM_CONDITIONAL([HAVE_NCCL], [test "$have_nccl" = yes])
])

# _ROTA_CUDA_INCLUDE(PREFIX). Naming /usr/include would upset the compiler's own search order.
AC_DEFUN([_ROTA_CUDA_INCLUDE], [
AS_IF([test "$1" != /usr], [CUDA_CPPFLAGS="-isystem $1/include $CUDA_CPPFLAGS"])
CPPFLAGS="$rota_saved_CPPFLAGS $CUDA_CPPFLAGS"
])

AC_DEFUN([_ROTA_CUDA_TOOLKIT], [
AS_CASE([$with_cuda],
  [yes | check], [rota_nvcc_path=${CUDA_HOME:+$CUDA_HOME/bin:}$PATH:/usr/local/cuda/bin],
  [rota_nvcc_path=$with_cuda/bin])
AC_PATH_PROG([NVCC], [nvcc], [], [$rota_nvcc_path])
AS_IF([test -n "$NVCC"], [
  CUDA_DIR=${NVCC%/bin/nvcc}
  _ROTA_CUDA_INCLUDE([$CUDA_DIR])
  AC_MSG_CHECKING([for CUDA 12 or later, with cuBLAS])
  AC_COMPUTE_INT([CUBLAS_MAJOR], [CUDA_VERSION >= 12000 ? CUBLAS_VER_MAJOR : 0], [[
#include <cublas_v2.h>
#include <cuda.h>
  ]], [CUBLAS_MAJOR=0])
  echo '__global__ void probe(void) {}' > conftest.cu
  AS_IF([test "$CUBLAS_MAJOR" != 0 &&
         $NVCC $NVCCFLAGS -ptx -o conftest.ptx conftest.cu >&AS_MESSAGE_LOG_FD 2>&1],
    [have_cuda=yes])
  rm -f conftest.cu conftest.ptx
  AC_MSG_RESULT([$have_cuda])
])
])

AC_DEFUN([_ROTA_CUDA_NCCL], [
AS_CASE([$with_nccl], [yes | check], [], [_ROTA_CUDA_INCLUDE([$with_nccl])])
AC_MSG_CHECKING([for NCCL 2.18 or later])
AC_COMPILE_IFELSE([AC_LANG_SOURCE([[
#include <nccl.h>
_Static_assert(NCCL_VERSION_CODE >= NCCL_VERSION(2, 18, 0), "too old");
]])], [have_nccl=yes])
AC_MSG_RESULT([$have_nccl])
])
