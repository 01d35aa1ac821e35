# ROTA_HOSTS: finds UCX and PMIx, for jobs of several hosts. Only their headers matter here, since
# the libraries are loaded at run time.
#
# Sets $have_ucx and $have_pmix to yes or no, with HAVE_UCX and HAVE_PMIX for make and for C, and
# substitutes UCX_CFLAGS and PMIX_CPPFLAGS.
AC_DEFUN([ROTA_HOSTS], [
_ROTA_HOSTS_LIBRARY([UCX], [ucx], [1.13], [send messages between hosts])
_ROTA_HOSTS_LIBRARY([PMIX], [pmix], [3], [run under mpirun and srun])
# Its headers would not pass our warnings.
AC_SUBST([PMIX_CPPFLAGS], [$(echo " $PMIX_CFLAGS" | sed 's/ -I/ -isystem /g')])
])

# _ROTA_HOSTS_LIBRARY(NAME, name, VERSION, PURPOSE)
AC_DEFUN([_ROTA_HOSTS_LIBRARY], [
AC_ARG_WITH([$2], [AS_HELP_STRING([--with-$2], [$4 @<:@default: if found@:>@])],
  [], [with_$2=check])
have_$2=no
AS_IF([test "$with_$2" != no], [PKG_CHECK_MODULES([$1], [$2 >= $3], [have_$2=yes], [:])])
AS_CASE([$have_$2,$with_$2],
  [yes,*], [AC_DEFINE([HAVE_$1], [1], [Whether $2's headers were found.])],
  [no,no | no,check], [],
  [AC_MSG_ERROR([--with-$2 needs $2 $3 or later, where pkg-config finds it])])
AM_CONDITIONAL([HAVE_$1], [test "$have_$2" = yes])
])
