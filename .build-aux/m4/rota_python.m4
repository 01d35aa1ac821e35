# ROTA_PYTHON: finds the headers of Python 3.11 or later, for the binding.
# Sets $have_python and the conditional HAVE_PYTHON, and substitutes PYTHON_CPPFLAGS.
AC_DEFUN([ROTA_PYTHON], [
AC_ARG_WITH([python],
  [AS_HELP_STRING([--with-python@<:@=PROGRAM@:>@],
    [build the Python binding, with that Python's headers @<:@default: if python3 has them@:>@])],
  [], [with_python=check])
AS_CASE([$with_python], [yes|check], [rota_python=python3], [rota_python=$with_python])
have_python=no
AS_IF([test "$with_python" != no], [
  AC_MSG_CHECKING([for the headers of Python 3.11 or later])
  rota_python_headers=$("$rota_python" -c 'import sys, sysconfig
if sys.hexversion >= 0x030b0000: print(sysconfig.get_path("include"))' 2>&AS_MESSAGE_LOG_FD)
  AS_IF([test -f "$rota_python_headers/Python.h"],
    [have_python=yes PYTHON_CPPFLAGS="-isystem '$rota_python_headers'"])
  AC_MSG_RESULT([$have_python])
])
AS_IF([test "$have_python" = no && test "$with_python" != no && test "$with_python" != check],
  [AC_MSG_ERROR([$rota_python is older than 3.11, or lacks its headers (python3-dev)])])
AC_SUBST([PYTHON_CPPFLAGS])
AM_CONDITIONAL([HAVE_PYTHON], [test "$have_python" = yes])
])
