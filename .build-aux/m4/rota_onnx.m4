# ROTA_ONNX: finds ONNX Runtime's C header. rota needs none, since it declares what it calls and
# loads the library at run time; with the header, a test checks those declarations.
#
# Sets $have_onnx_header and the conditional HAVE_ONNX_HEADER, and substitutes ONNX_CPPFLAGS.
AC_DEFUN([ROTA_ONNX], [
AC_ARG_WITH([onnxruntime],
  [AS_HELP_STRING([--with-onnxruntime@<:@=DIR@:>@],
    [test against the ONNX Runtime header under DIR/include @<:@default: if found@:>@])],
  [], [with_onnxruntime=check])
AS_CASE([$with_onnxruntime],
  [yes | check], [rota_prefixes="$CONDA_PREFIX /usr/local /usr"],
  [no], [rota_prefixes=],
  [rota_prefixes=$with_onnxruntime])
have_onnx_header=no
AC_MSG_CHECKING([for onnxruntime_c_api.h])
for rota_prefix in $rota_prefixes; do
  for rota_folder in include include/onnxruntime include/onnxruntime/core/session; do
    AS_IF([test $have_onnx_header = no && test -f "$rota_prefix/$rota_folder/onnxruntime_c_api.h"],
      [have_onnx_header=yes ONNX_CPPFLAGS="-idirafter $rota_prefix/$rota_folder"])
  done
done
AC_MSG_RESULT([$have_onnx_header])
AS_CASE([$have_onnx_header,$with_onnxruntime], [yes,* | no,no | no,check], [],
  [AC_MSG_ERROR([--with-onnxruntime needs onnxruntime_c_api.h, as in conda's onnxruntime-cpp])])
AC_SUBST([ONNX_CPPFLAGS])
AM_CONDITIONAL([HAVE_ONNX_HEADER], [test "$have_onnx_header" = yes])
])
