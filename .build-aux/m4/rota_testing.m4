# ROTA_COMPILER_OPTIONS: --enable-werror and --enable-sanitize, substituted as CHECKING_FLAGS.
# Also sets the conditional SANITIZE, $have_cxx, and WORKING_CXX to the C++ compiler if there is one.
AC_DEFUN([ROTA_COMPILER_OPTIONS], [
AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])],
  [], [enable_werror=no])
AC_ARG_ENABLE([sanitize], [AS_HELP_STRING([--enable-sanitize], [build with ASan and UBSan])],
  [], [enable_sanitize=no])

CHECKING_FLAGS=
AS_IF([test "$enable_sanitize" != no], [
  CHECKING_FLAGS="-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer"
  rota_saved_CFLAGS=$CFLAGS
  CFLAGS="$CFLAGS $CHECKING_FLAGS"
  AC_LINK_IFELSE([AC_LANG_PROGRAM()], [],
    [AC_MSG_ERROR([--enable-sanitize needs the ASan and UBSan libraries of $CC])])
  CFLAGS=$rota_saved_CFLAGS
])
AS_IF([test "$enable_werror" != no], [CHECKING_FLAGS="$CHECKING_FLAGS -Werror"])
AC_SUBST([CHECKING_FLAGS])
AM_CONDITIONAL([SANITIZE], [test "$enable_sanitize" != no])

AC_LANG_PUSH([C++])
AC_LINK_IFELSE([AC_LANG_PROGRAM()], [have_cxx=yes WORKING_CXX=$CXX], [have_cxx=no WORKING_CXX=])
AC_LANG_POP([C++])
AC_SUBST([WORKING_CXX])
])

# ROTA_CHECK: finds the test framework. Sets $have_check and the conditional HAVE_CHECK.
AC_DEFUN([ROTA_CHECK], [
AC_ARG_WITH([check],
  [AS_HELP_STRING([--with-check], [build the tests, with Check @<:@default: if found@:>@])],
  [], [with_check=check])
have_check=no
AS_IF([test "$with_check" != no],
  [PKG_CHECK_MODULES([CHECK], [check >= 0.15], [have_check=yes], [have_check=no])])
AS_IF([test "$with_check,$have_check" = yes,no],
  [AC_MSG_ERROR([--with-check needs Check 0.15 or later])])
AM_CONDITIONAL([HAVE_CHECK], [test "$have_check" = yes])
])
