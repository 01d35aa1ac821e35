# ROTA_BLAS
#
# Finds OpenBLAS's cblas.h and substitutes BLAS_CFLAGS. The library is loaded at run time, so
# nothing links with it.
AC_DEFUN([ROTA_BLAS], [PKG_CHECK_MODULES([BLAS], [openblas])])
