# ROTA_PEERS: finds the libraries that `rota bench` times rota beside. None is required.
#
# Sets $have_openmpi, $have_mpich and $have_tbb to yes or no, with the conditionals HAVE_OPENMPI,
# HAVE_MPICH and HAVE_TBB. Their flags come from pkg-config, not from the mpicc wrappers, so that
# one compiler builds every contender.
AC_DEFUN([ROTA_PEERS], [
_ROTA_MPI_PEER([OPENMPI], [openmpi], [ompi-c], [mpirun.openmpi], [orterun])
_ROTA_MPI_PEER([MPICH], [mpich], [mpich], [mpiexec.hydra], [mpiexec.mpich])

PKG_CHECK_MODULES([TBB], [tbb >= 2021], [have_tbb=yes], [have_tbb=no])
AS_IF([test "$have_tbb" = yes], [
  AC_LANG_PUSH([C++])
  rota_saved_CPPFLAGS=$CPPFLAGS
  CPPFLAGS="$CPPFLAGS $TBB_CFLAGS"
  AC_CHECK_HEADER([tbb/version.h], [], [have_tbb=no], [/* nothing else */])
  CPPFLAGS=$rota_saved_CPPFLAGS
  AC_LANG_POP([C++])
])
AM_CONDITIONAL([HAVE_TBB], [test "$have_tbb" = yes])
])

# _ROTA_MPI_PEER(NAME, name, MODULE, LAUNCHER, OTHER-LAUNCHER). Plain mpirun could be either MPI's.
AC_DEFUN([_ROTA_MPI_PEER], [
AC_PATH_PROGS([$1_LAUNCHER], [$4 $5])
PKG_CHECK_MODULES([$1], [$3], [have_$2=yes], [have_$2=no])
AS_IF([test -z "$$1_LAUNCHER"], [have_$2=no])
AC_DEFINE_UNQUOTED([BENCH_$1_LAUNCHER], ["${$1_LAUNCHER:-$4}"], [What starts the $2 peer.])
AM_CONDITIONAL([HAVE_$1], [test "$have_$2" = yes])
])
