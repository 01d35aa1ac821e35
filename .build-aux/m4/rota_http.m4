# ROTA_HTTP: finds what `rota serve` needs. Sets $have_http and the conditional HAVE_HTTP.
#
# Debian 12 packages llhttp only as sources, which are then built here: LLHTTP_SOURCES is their
# folder. zlib is loaded at run time, so only its header is needed.
AC_DEFUN([ROTA_HTTP], [
AC_ARG_WITH([http],
  [AS_HELP_STRING([--with-http], [build rota serve, with llhttp and zlib @<:@default: if found@:>@])],
  [], [with_http=check])
have_http=no
LLHTTP_SOURCES=
AS_IF([test "$with_http" != no], [
  PKG_CHECK_MODULES([LLHTTP], [libllhttp >= 8.1], [have_http=yes], [
    for rota_folder in /usr/share/include/llhttp /usr/share/include /usr/include; do
      AS_IF([test -f $rota_folder/llhttp.h && test -f /usr/share/llhttp/llhttp.c],
        [have_http=yes LLHTTP_SOURCES=/usr/share/llhttp LLHTTP_CFLAGS="-isystem $rota_folder"
         break])
    done])
  AC_CHECK_HEADER([zlib.h], [], [have_http=no])
])
AS_IF([test "$with_http,$have_http" = yes,no],
  [AC_MSG_ERROR([--with-http needs llhttp 8.1 or later, and zlib])])
AS_IF([test "$have_http" = yes], [AC_DEFINE([HAVE_HTTP], [1], [rota serve is built.])])
AC_SUBST([LLHTTP_SOURCES])
AM_CONDITIONAL([HAVE_HTTP], [test "$have_http" = yes])
AM_CONDITIONAL([BUILD_LLHTTP], [test -n "$LLHTTP_SOURCES"])
])
