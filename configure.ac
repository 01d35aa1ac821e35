AC_INIT([rota], [0.1.0])
AC_CONFIG_SRCDIR([shm/segment.c])
AC_CONFIG_AUX_DIR([.build-aux])
AC_CONFIG_MACRO_DIR([.build-aux/m4])
AC_CONFIG_HEADERS([lib/config.h])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects -Wall])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_CXX
AC_USE_SYSTEM_EXTENSIONS
AM_PROG_AR
LT_INIT([disable-static])

PKG_CHECK_MODULES([DEPS], [liburing >= 2.1 hwloc >= 2.4 yaml-0.1 json-c])
PKG_CHECK_MODULES([CHECK], [check])

ROTA_CUDA
ROTA_PEERS
ROTA_DEFINE_BINDIR

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
