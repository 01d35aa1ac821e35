# ROTA_DEFINE_BINDIR
# Tells the library where the rota command is installed. It goes into config.h, which every
# object depends on, so configuring with another prefix rebuilds them.
AC_DEFUN([ROTA_DEFINE_BINDIR], [
rota_bindir=$(
	test "$prefix" = NONE && prefix=$ac_default_prefix
	test "$exec_prefix" = NONE && exec_prefix=$prefix
	eval "expanded=\"$bindir\""
	eval "echo \"$expanded\""
)
AC_DEFINE_UNQUOTED([ROTA_BINDIR], ["$rota_bindir"], [Where the rota command is installed.])
])
