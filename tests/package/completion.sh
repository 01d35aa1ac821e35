#!/bin/bash
# Completion offers commands, options and names, and every command has a man page.
set -euo pipefail
# shellcheck source=tools/completions/rota
. "$ROTA_SOURCE/tools/completions/rota"

# offers WORDS ARGUMENT...: completing the last argument gives just those words.
offers() {
	local wanted=$1
	shift
	COMP_WORDS=("$ROTA_PROGRAM" "$@") COMP_CWORD=$#
	_rota
	[[ ${COMPREPLY[*]} == "$wanted" ]] || { echo "rota $*: offered '${COMPREPLY[*]}'" && exit 1; }
}

offers 'topo trace' t
offers status help sta
offers '--repeat' run g.yaml --re
offers 'all_gather all_reduce all_to_all' bench all_
offers '' run docs/

for command in $(_rota_words "$ROTA_PROGRAM" '' '' | grep -vx help); do
	grep -q '^\.SH OPTIONS' "$ROTA_BUILD/docs/man/rota-$command.1"
done
